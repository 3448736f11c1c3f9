//! Finding LLVM's programs.

use crate::cli::failure::{Blame, Failure};
use regalloc_shim::LLVM_VERSION;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(super) struct Tool {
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
        let message = format!("`compile` needs LLVM {LLVM_VERSION}, but {problem}. {advice}");
        Err(Failure::new(Blame::Input, message))
    }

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
