//! Running outside programs, with errors that show the command and what it said.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// How much of a failed command's complaint is shown. LLVM's verifier prints whole functions, and
/// the cause comes last.
const SHOWN_LINES: usize = 40;

/// A command line. Unlike a [`Command`] it can be cloned and hashed, so it serves as a cache key.
#[derive(Clone, Hash)]
pub struct Tool {
    words: Vec<OsString>,
}

/// What a command that succeeded printed.
pub struct Printed {
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Tool {
    /// A command without arguments.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self { words: vec![program.as_ref().into()] }
    }

    /// Appends an argument.
    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    /// Appends arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.words.extend(arguments.into_iter().map(|argument| argument.as_ref().into()));
        self
    }

    /// Passes this command to one that runs it, such as valgrind.
    pub fn under(self, wrapper: Tool) -> Self {
        wrapper.args(self.words)
    }

    /// Ends the command if it loops for ever, as a miscompiled program may.
    pub fn with_deadline(self) -> Self {
        self.under(Tool::new("timeout").args(["--verbose", "--foreground", "600"]))
    }

    /// Runs the command in `directory`. It is an error if it fails. The plug-in is strict unless the
    /// command itself says otherwise, so that nothing passes on the strength of LLVM's allocator.
    pub fn run(&self, directory: &Path) -> Result<Printed> {
        let output = Command::new(&self.words[0])
            .args(&self.words[1..])
            .env("REGALLOC_FALLBACK", "0")
            .current_dir(directory)
            .stdin(Stdio::null())
            .output()
            .with_context(|| format!("cannot start `{self}`; tests/run installs the tools"))?;
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        ensure!(
            output.status.success(),
            "`{self}` failed in {} ({})\n{}",
            directory.display(),
            output.status,
            last_lines(&stderr)
        );
        Ok(Printed { stdout: String::from_utf8_lossy(&output.stdout).into_owned(), stderr })
    }
}

impl Printed {
    /// Fails, showing the first difference, unless the standard output is `reference`.
    pub fn expect(&self, reference: &str) -> Result<()> {
        ensure!(!reference.is_empty(), "the reference build prints nothing to compare");
        for (number, (got, wanted)) in (1..).zip(self.stdout.lines().zip(reference.lines())) {
            ensure!(got == wanted, "line {number} of the output is\n  {got}\nand not\n  {wanted}");
        }
        let (got, wanted) = (self.stdout.len(), reference.len());
        ensure!(self.stdout == reference, "the output has {got} bytes and not {wanted}");
        Ok(())
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.words.join(OsStr::new(" ")).display().fmt(formatter)
    }
}

fn last_lines(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
}
