//! The directory of one test, and the level that it is built for.

use std::ops::Deref;
use std::path::Path;

use anyhow::Result;
use regalloc_harness::{Level, Scratch, llvm};

pub const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

pub struct Workspace {
    scratch: Scratch,
    pub level: Level,
}

impl Deref for Workspace {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Workspace {
    pub fn with(name: &str, level: Level, test: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let directory = Path::new(SCRATCH).join("end_to_end").join(name.replace("::", "."));
        let scratch = Scratch { directory, allocator: env!("CARGO_BIN_EXE_regalloc-x86_64") };
        scratch.for_test(|scratch| test(&Self { scratch, level }))
    }

    /// Takes the last allocation through LLVM's verifier to an executable named `program`.
    pub fn verify_and_link(&self) -> Result<()> {
        // LLVM's own assembler loses the labels of `asm goto` when it resumes from text.
        let flags = ["-verify-machineinstrs", "-no-integrated-as", "-o", "program.s"];
        self.run(llvm::resume_allocated(Path::new("allocated.mir")).args(flags))?;
        self.run(llvm::link("program.s")).map(drop)
    }
}
