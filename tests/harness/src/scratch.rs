//! The directory of one test, and the steps that the tests of every target take in it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::{Cache, Printed, Tool};

/// A directory to work in, and the allocator under test.
pub struct Scratch {
    /// The directory.
    pub directory: PathBuf,
    /// The allocator's executable.
    pub allocator: &'static str,
}

impl Scratch {
    /// Runs `test` with the directory empty, and keeps that only if the test fails.
    pub fn for_test(self, test: impl FnOnce(Self) -> Result<()>) -> Result<()> {
        let directory = self.directory.clone();
        Cache::empty_directory(&directory)?;
        test(self).with_context(|| format!("see {}", directory.display()))?;
        Ok(fs::remove_dir_all(directory)?)
    }

    /// Runs a tool here.
    pub fn run(&self, tool: Tool) -> Result<Printed> {
        tool.with_deadline().run(&self.directory)
    }

    /// Reads a file here.
    pub fn read(&self, file: &str) -> Result<String> {
        fs::read_to_string(self.directory.join(file)).with_context(|| format!("cannot read {file}"))
    }

    /// Runs a command of ours, which must not warn.
    pub fn regalloc(&self, command: Tool) -> Result<()> {
        let printed = self.run(command.under(Tool::new(self.allocator)))?;
        ensure!(printed.stderr.is_empty(), "the allocator warned:\n{}", printed.stderr);
        Ok(())
    }

    /// Allocates `mir` with the checker on, and returns the result and the totals of `--stats`.
    /// It obeys `REGALLOC_MAX_REGISTERS`, as the plug-in does.
    pub fn allocate(&self, mir: impl AsRef<Path>) -> Result<(String, serde_json::Value)> {
        let outputs = ["-o", "allocated.mir", "--stats", "stats.json"];
        let most =
            std::env::var("REGALLOC_MAX_REGISTERS").map(|it| format!("--max-registers={it}"));
        self.regalloc(Tool::new("alloc").arg(mir.as_ref()).args(outputs).args(most))?;
        let mut stats: serde_json::Value = serde_json::from_str(&self.read("stats.json")?)?;
        ensure!(stats["total"]["check_ns"].as_u64() > Some(0), "the checker did not run");
        ensure!(stats["total"]["undescribed"] == 0, "the description lacks an opcode of the MIR");
        let allocated = self.read("allocated.mir")?;
        if let Some(line) = machine_code(&allocated).find(|line| names_a_virtual_register(line)) {
            bail!("a virtual register is left in\n{line}");
        }
        Ok((allocated, stats["total"].take()))
    }
}

/// The lines of the machine functions, without the IR that precedes them.
pub fn machine_code(mir: &str) -> impl Iterator<Item = &str> {
    mir.lines().skip_while(|line| !line.starts_with("name:"))
}

/// Fails unless the machine functions mention each text on as many lines as it is listed.
pub fn require_in_mir(mir: &str, evidence: &[&str]) -> Result<()> {
    for text in evidence {
        let wanted = evidence.iter().filter(|&other| other == text).count();
        let found = machine_code(mir).filter(|line| line.contains(text)).count();
        ensure!(found >= wanted, "the MIR has `{text}` {found} times, and not {wanted} or more");
    }
    Ok(())
}

/// llc numbers virtual registers, as in `%7`. Inline assembly, in quotes, may hold anything.
fn names_a_virtual_register(line: &str) -> bool {
    let unquoted = line.split('"').step_by(2);
    let mut after_sigils = unquoted.flat_map(|text| text.split('%').skip(1));
    after_sigils.any(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
}
