//! MIR in and out, and the command line, on x86-64 unless a module says otherwise.

mod alloc;
#[cfg(feature = "amdgpu")]
mod amdgpu;
mod bad_input;
#[cfg(unix)]
mod compile;
mod describe;
mod edges;
#[cfg(unix)]
mod explain;
mod hazards;
#[cfg(target_os = "linux")]
mod limits;
mod parts;
mod reader;
mod rewrites;
mod shapes;
mod ssa;
mod writer;

use regalloc_core::ir::Function;
use regalloc_core::mir;
use regalloc_targets::x86_64::TARGET;
use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};
use tempfile::TempDir;

const EXAMPLE: &str = include_str!("../../examples/wave.mir");

/// A document for a function `f`. With an empty `header`, the body starts on line 4.
fn document(header: &str, body: &str) -> String {
    let body: String = body.lines().map(|line| format!("  {}\n", line.trim())).collect();
    format!("---\nname: f\n{header}body: |\n{body}...\n")
}

fn parse(text: &str) -> Function {
    mir::parse(&TARGET, text).unwrap_or_else(|error| panic!("{error}\n{text}")).remove(0)
}

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "`{wanted}` is not in:\n{text}");
}

/// An empty folder to run the binary in.
struct Folder(TempDir);

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, text) in files {
            fs::write(folder.0.path().join(name), text).unwrap();
        }
        folder
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn run(&self, arguments: &[&str]) -> Run {
        self.run_program(env!("CARGO_BIN_EXE_regalloc-x86_64"), arguments, "")
    }

    /// Temporary files go into the folder too, so that a stray one shows.
    fn run_program(&self, program: &str, arguments: &[&str], stdin: &str) -> Run {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.0.path()).env("TMPDIR", self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        Run {
            status: output.status.code().expect("no signal ends it"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Run {
    /// The output of a run that must succeed without a word.
    #[track_caller]
    fn quiet(self) -> String {
        assert_eq!((self.status, self.stderr.as_str()), (0, ""));
        self.stdout
    }

    #[track_caller]
    fn fails(self, status: i32, message: &str) {
        assert_has(&self.stderr, message);
        assert_eq!(self.status, status, "{}", self.stderr);
    }
}

/// What `alloc` prints for `text`.
#[track_caller]
fn allocated(text: &str) -> String {
    Folder::with(&[("in.mir", text)]).run(&["alloc", "in.mir"]).quiet()
}
