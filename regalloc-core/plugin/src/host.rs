//! Ways of running the compiler in which it loads us and never calls, or may not call next time.
//!
//! LLVM tells a plug-in of nothing but the pipelines that it builds. That it will build none can
//! only be seen from the command line.

use std::io::{Write, stderr};
use std::{env, fs};

/// With these, nobody expects code.
const NO_CODE: [&str; 4] = ["-E", "-M", "-MM", "-fsyntax-only"];

/// With these, the code is for a GPU beside the host.
const DEVICE: [&str; 4] = [
    "-fcuda-is-device",
    "-fopenmp-is-target-device",
    "--cuda-device-only",
    "--offload-device-only",
];

const LTO: &str = "with -flto the linker generates the code, so nothing is allocated unless the link has \
                   a flag of its own. `regalloc-llvm lto` prints it";
const DEVICE_LINK: &str = "the device's linker generates its code, so nothing is allocated for the device \
                           unless that link has a flag of its own. `regalloc-llvm offload` prints it";
const BITCODE: &str = "clang stops at bitcode here, so nothing is allocated. In place of -fembed-bitcode, \
                       whose second step loads no plug-in, use -Xclang -fembed-bitcode=all";
const NEW_MANAGER: &str =
    "the new pass manager takes no plug-ins for code generation, so nothing is allocated";
const BLIND_CACHE: &str = "the ThinLTO cache does not see --load-pass-plugin, and mixes our code with \
                           that of LLVM's allocator. `regalloc-llvm lto` prints a flag that it sees";

pub fn warn_if_bypassed() {
    let arguments = env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
    if let Some(warning) = bypass(&arguments.flat_map(expand).collect::<Vec<_>>()) {
        // If standard error is closed there is nobody to tell.
        let _ = writeln!(stderr(), "warning: regalloc: {warning}");
    }
}

/// The words of a response file, or else the argument itself.
fn expand(argument: String) -> Vec<String> {
    match argument.strip_prefix('@').and_then(|file| fs::read_to_string(file).ok()) {
        Some(text) => text.split_whitespace().map(|it| it.replace(['"', '\''], "")).collect(),
        None => vec![argument],
    }
}

/// The arguments are those of clang's driver, of its compiler proper, of llc or of lld.
fn bypass(arguments: &[String]) -> Option<&'static str> {
    let has = |flags: &[&str]| arguments.iter().any(|it| flags.contains(&it.as_str()));
    let mentions = |text: &str| arguments.iter().any(|it| it.contains(text));
    let switches = arguments.iter().filter_map(|argument| match argument.split('=').next()? {
        "-flto" => Some(true),
        "-fno-lto" => Some(false),
        _ => None,
    });
    let is_lto = { switches }.next_back() == Some(true);
    // With the second, as under -save-temps, a later step goes on with us.
    let stops_at_bitcode = has(&["-emit-llvm-bc"]) && !has(&["-disable-llvm-passes"]);
    let is_for_device = has(&DEVICE) && !has(&["-S"]);
    let warnings = [
        (is_for_device && (is_lto || stops_at_bitcode || has(&["-fgpu-rdc"])), DEVICE_LINK),
        (is_lto && !mentions("-load="), LTO),
        (stops_at_bitcode, BITCODE),
        (has(&["-enable-new-pm", "--enable-new-pm"]), NEW_MANAGER),
        (mentions("thinlto-cache-dir") && !mentions("-load="), BLIND_CACHE),
    ];
    warnings.into_iter().find(|it| it.0 && !has(&NO_CODE)).map(|it| it.1)
}
