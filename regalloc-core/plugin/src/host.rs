//! Ways of running the compiler in which it loads us and never calls.
//!
//! LLVM tells a plug-in of nothing but the pipelines that it builds. That it will build none can
//! only be seen from the command line.

use std::io::{Write, stderr};
use std::{env, fs};

/// With these, nobody expects code.
const NO_CODE: [&str; 4] = ["-E", "-M", "-MM", "-fsyntax-only"];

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

fn bypass(arguments: &[String]) -> Option<&'static str> {
    let has = |flags: &[&str]| arguments.iter().any(|it| flags.contains(&it.as_str()));
    let last_lto = arguments.iter().filter_map(|argument| match argument.split('=').next()? {
        "-flto" => Some(true),
        "-fno-lto" => Some(false),
        _ => None,
    });
    if { last_lto }.next_back() == Some(true) && !has(&NO_CODE) {
        Some(
            "with -flto the linker generates the code, so nothing is allocated here. Give the \
             plug-in to the linker instead: -fuse-ld=lld -Wl,--load-pass-plugin=LIBRARY",
        )
    } else if has(&["-enable-new-pm", "--enable-new-pm"]) {
        Some("the new pass manager takes no plug-ins for code generation, so nothing is allocated")
    } else {
        None
    }
}
