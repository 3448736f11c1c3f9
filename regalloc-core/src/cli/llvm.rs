//! Finding and running LLVM's programs.

use super::failure::{self, Blame, Failure};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// MIR and the names of passes change with every release.
const VERSION: u32 = 22;

pub(super) struct Tool(PathBuf);

impl Tool {
    /// Finds `name` in `folder`, or else on the search path. `package` is Debian's name for it.
    pub fn find(name: &str, package: &str, folder: Option<&Path>) -> Result<Self, Failure> {
        let place = folder.map_or("on PATH".into(), |folder| format!("in {}", folder.display()));
        let mut problem = format!("found neither {name}-{VERSION} nor {name} {place}");
        for file in [format!("{name}-{VERSION}"), name.to_owned()] {
            let path = folder.unwrap_or(Path::new("")).join(file);
            match major_version(&path) {
                Some(VERSION) => return Ok(Self(path)),
                Some(other) => problem = format!("{} is version {other}", path.display()),
                None => {}
            }
        }
        let advice = format!(
            "Install it (on Debian or Ubuntu: apt-get install {package}-{VERSION}), or name the \
             folder of its programs with --llvm"
        );
        let message = format!("`compile` needs LLVM {VERSION}, but {problem}. {advice}");
        Err(Failure::new(Blame::Input, message))
    }

    pub fn command(&self) -> Command {
        Command::new(&self.0)
    }
}

fn major_version(program: &Path) -> Option<u32> {
    let output = Command::new(program).arg("--version").output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    text.split_once("version ")?.1.split('.').next()?.parse().ok()
}

/// Runs `command` on `input` and returns what it printed. Its messages are passed on, and `blame`
/// reads them if it fails.
pub(super) fn run(
    command: &mut Command,
    input: &[u8],
    blame: fn(&str) -> Blame,
) -> Result<Vec<u8>, Failure> {
    let program = command.get_program().display().to_string();
    let output = nameless_file(input).and_then(|file| command.stdin(Stdio::from(file)).output());
    let Output { status, stdout, stderr } = output
        .map_err(|error| Failure::new(Blame::Input, format!("cannot run {program}: {error}")))?;
    let messages = String::from_utf8_lossy(&stderr);
    if !messages.is_empty() {
        failure::say(messages.trim_end());
    }
    if !status.success() {
        return Err(Failure::new(blame(&messages), format!("{program} failed ({status})")));
    }
    Ok(stdout)
}

/// Having no name, the file cannot be left behind, however this process ends.
fn nameless_file(bytes: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}
