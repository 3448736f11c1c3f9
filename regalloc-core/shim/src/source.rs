//! The shim's source, and what a C++ compiler needs to build it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

/// MIR, the names of passes and LLVM's headers change with every release.
pub const LLVM_VERSION: u32 = 22;

/// The file to compile where the allocator is linked in.
pub const LINKED: &str = "shim.cpp";
/// The file to compile where it is another process.
pub const REMOTE: &str = "remote.cpp";
/// The environment variable that has the file descriptor of the socket to that process.
pub const CHANNEL: &str = "REGALLOC_CHANNEL";

macro_rules! files {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../cpp/", $name)))),*] };
}

/// The name and text of each file.
pub const SOURCE: &[(&str, &str)] = &files![
    "apply.cpp" "bypass.cpp" "debug.cpp" "describe.cpp" "facts.cpp" "ledger.cpp" "machine.cpp"
    "message.h" "options.cpp" "pass.cpp" "pipeline.cpp" "records.h" "remarks.cpp" "remote.cpp"
    "repairs.cpp" "shim.cpp" "shim.h" "stack_maps.cpp" "tail_calls.cpp" "texts.cpp"
];

/// Writes the source into a folder.
pub fn write_source(folder: &Path) -> io::Result<()> {
    SOURCE.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
}

/// How to build against an installed LLVM.
pub struct Llvm {
    /// Flags for the compiler.
    pub flags: Vec<String>,
    /// The folder of the shared library.
    pub libraries: PathBuf,
    /// Its name, as the linker takes it.
    pub library: String,
}

impl Llvm {
    /// Asks an `llvm-config`. An error says what to install.
    pub fn ask(llvm_config: &Path) -> Result<Self, String> {
        let ask = |question| ask(llvm_config, question);
        let version = ask("--version")?;
        if version.split('.').next() != Some(&LLVM_VERSION.to_string()) {
            let program = llvm_config.display();
            return Err(format!("LLVM {LLVM_VERSION} is needed, but {program} is {version}"));
        }
        let headers = ask("--includedir")?;
        if !Path::new(&headers).join("llvm/Pass.h").exists() {
            return Err(lacking(&format!("{headers} has no llvm/Pass.h")));
        }
        // As a system header, LLVM is spared our warnings.
        let mut flags = vec!["-fvisibility=hidden".into(), "-isystem".into(), headers];
        flags.extend(ask("--cxxflags")?.split_whitespace().map(String::from));
        flags.extend((ask("--assertion-mode")? == "OFF").then(|| "-DNDEBUG".into()));
        let (libraries, library) = (ask("--libdir")?.into(), format!("LLVM-{LLVM_VERSION}"));
        Ok(Self { flags, libraries, library })
    }
}

fn ask(program: &Path, question: &str) -> Result<String, String> {
    match Command::new(program).arg(question).output() {
        Ok(output) if output.status.success() => {
            Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
        }
        _ => Err(lacking(&format!("cannot run `{} {question}`", program.display()))),
    }
}

fn lacking(problem: &str) -> String {
    format!(
        "{problem}. Install LLVM {LLVM_VERSION}'s headers (on Debian or Ubuntu: apt-get install \
         llvm-{LLVM_VERSION}-dev)"
    )
}
