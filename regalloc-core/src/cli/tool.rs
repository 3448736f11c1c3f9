//! Finding and running LLVM's programs.

use crate::cli::failure::{Blame, Failure};
use regalloc_shim::LLVM_VERSION;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

/// One of them.
pub struct Tool {
    /// Where it is.
    pub path: PathBuf,
    /// Such as `22.1.8`.
    pub version: String,
}

impl Tool {
    /// Finds `name` in `folder`, or else on the search path. `package` is Debian's name for it.
    pub fn find(name: &str, package: &str, folder: Option<&Path>) -> Result<Self, Failure> {
        let place = folder.map_or("on PATH".into(), |folder| format!("in {}", folder.display()));
        let mut problem = format!("found neither {name}-{LLVM_VERSION} nor {name} {place}");
        for file in [format!("{name}-{LLVM_VERSION}"), name.to_owned()] {
            let path = folder.unwrap_or(Path::new("")).join(file);
            match version(&path) {
                Some((LLVM_VERSION, version)) => return Ok(Self { path, version }),
                Some((other, _)) => problem = format!("{} is version {other}", path.display()),
                None => {}
            }
        }
        let advice = format!(
            "Install it (on Debian or Ubuntu: apt-get install {package}-{LLVM_VERSION}), or name \
             the folder of its programs with --llvm"
        );
        let message = format!("this command needs LLVM {LLVM_VERSION}, but {problem}. {advice}");
        Err(Failure::new(Blame::Input, message))
    }

    /// It, with no arguments.
    pub fn command(&self) -> Command {
        Command::new(&self.path)
    }
}

/// The major version, and the whole.
fn version(program: &Path) -> Option<(u32, String)> {
    let output = Command::new(program).arg("--version").output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let version =
        text.split_once("version ").map_or(&*text, |it| it.1).split_whitespace().next()?;
    Some((version.split('.').next()?.parse().ok()?, version.to_owned()))
}

/// What a program prints, given `input`, or else why it failed.
pub fn filter(command: &mut Command, input: &str) -> Result<String, String> {
    let output = nameless_file(input.as_bytes()).and_then(|it| command.stdin(it).output());
    let program = Path::new(command.get_program()).file_name().unwrap_or_default().display();
    let output = output.map_err(|error| format!("cannot run {program}: {error}"))?;
    let [printed, said] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    match output.status.success() {
        true => Ok(printed.into_owned()),
        false => Err(format!("{program} failed ({})\n{}", output.status, said.trim_end())),
    }
}

/// Having no name, the file cannot be left behind, however this process ends.
pub(super) fn nameless_file(bytes: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}
