//! The directory of one test, and the steps that every test takes in it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use regalloc_harness::{Cache, Level, Printed, Tool, llvm};

pub const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

pub struct Workspace {
    pub directory: PathBuf,
    pub level: Level,
}

impl Workspace {
    /// Runs `test` in a fresh directory, which is kept only if the test fails.
    pub fn with(name: &str, level: Level, test: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let directory = Path::new(SCRATCH).join("end_to_end").join(name.replace("::", "."));
        Cache::empty_directory(&directory)?;
        let workspace = Self { directory, level };
        test(&workspace).with_context(|| format!("see {}", workspace.directory.display()))?;
        Ok(fs::remove_dir_all(workspace.directory)?)
    }

    pub fn run(&self, tool: Tool) -> Result<Printed> {
        tool.with_deadline().run(&self.directory)
    }

    pub fn read(&self, file: &str) -> Result<String> {
        fs::read_to_string(self.directory.join(file)).with_context(|| format!("cannot read {file}"))
    }

    /// Runs a command of ours, which must not warn: not of an undescribed opcode, nor of anything.
    pub fn regalloc(&self, command: Tool) -> Result<()> {
        let printed = self.run(command.under(Tool::new(env!("CARGO_BIN_EXE_regalloc-x86_64"))))?;
        ensure!(printed.stderr.is_empty(), "regalloc-x86_64 warned:\n{}", printed.stderr);
        Ok(())
    }

    /// Allocates `mir` with the checker on, and returns the result and the totals of `--stats`.
    pub fn allocate(&self, mir: impl AsRef<Path>) -> Result<(String, serde_json::Value)> {
        let outputs = ["-o", "allocated.mir", "--stats", "stats.json"];
        self.regalloc(Tool::new("alloc").arg(mir.as_ref()).args(outputs))?;
        let mut stats: serde_json::Value = serde_json::from_str(&self.read("stats.json")?)?;
        ensure!(stats["total"]["check_ns"].as_u64() > Some(0), "the checker did not run");
        let allocated = self.read("allocated.mir")?;
        if let Some(line) = machine_code(&allocated).find(|line| names_a_virtual_register(line)) {
            bail!("a virtual register is left in\n{line}");
        }
        Ok((allocated, stats["total"].take()))
    }

    /// Takes the last allocation through LLVM's verifier to an executable named `program`.
    pub fn verify_and_link(&self) -> Result<()> {
        // LLVM's own assembler loses the labels of `asm goto` when it resumes from text.
        let flags = ["-verify-machineinstrs", "-no-integrated-as", "-o", "program.s"];
        self.run(llvm::resume_allocated(Path::new("allocated.mir")).args(flags))?;
        self.run(llvm::link("program.s")).map(drop)
    }
}

/// The lines of the machine functions, without the IR that precedes them.
pub fn machine_code(mir: &str) -> impl Iterator<Item = &str> {
    mir.lines().skip_while(|line| !line.starts_with("name:"))
}

/// llc numbers virtual registers, as in `%7`. Inline assembly, in quotes, may hold anything.
fn names_a_virtual_register(line: &str) -> bool {
    let unquoted = line.split('"').step_by(2);
    let mut after_sigils = unquoted.flat_map(|text| text.split('%').skip(1));
    after_sigils.any(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
}
