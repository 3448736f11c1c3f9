//! Small programs that each hold one awkward feature under register pressure.
//!
//! Each goes through `alloc`, where the MIR on both sides can be inspected and verified, and with
//! `--full` also through `compile` as a user's would.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regalloc_harness::{Platform, Printed, Scratch, Tool, llvm, require_in_mir};

use crate::targets::Target;
use crate::{Case, verify};

/// A loop that fails to unroll, and so takes the pressure away, is a warning.
const FLAGS: [&str; 6] = ["-O2", "-fPIC", "-ffp-contract=off", "-Wall", "-Wextra", "-Werror"];

/// A program of `tests/end_to_end/programs`.
pub struct Feature {
    name: &'static str,
    /// What the MIR must mention, as often as it is listed, or LLVM has optimised the point away.
    evidence: &'static [&'static str],
    flags: &'static [&'static str],
    /// Where the platform's own would undo `flags`.
    llc_flags: &'static [&'static str],
    in_sample: bool,
    /// What tells apart the tests of one program.
    variant: &'static str,
    emulator: Emulator,
}

/// How qemu 7.2 runs a program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Emulator {
    Default,
    /// As this `-cpu`.
    Cpu(&'static str),
    /// It cannot, so the program is only built and verified.
    Lacking,
}

impl Feature {
    pub const fn new(name: &'static str, evidence: &'static [&'static str]) -> Self {
        Self {
            name,
            evidence,
            flags: &[],
            llc_flags: &[],
            in_sample: false,
            variant: "",
            emulator: Emulator::Default,
        }
    }

    pub const fn with(self, flags: &'static [&'static str]) -> Self {
        Self { flags, ..self }
    }

    pub const fn with_llc(self, llc_flags: &'static [&'static str]) -> Self {
        Self { llc_flags, ..self }
    }

    pub const fn in_sample(self) -> Self {
        Self { in_sample: true, ..self }
    }

    pub const fn variant(self, variant: &'static str) -> Self {
        Self { variant, ..self }
    }

    pub const fn on(self, emulator: Emulator) -> Self {
        Self { emulator, ..self }
    }

    fn source(&self) -> PathBuf {
        let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/end_to_end/programs");
        programs.join(self.name).with_extension("c")
    }

    fn configure(&self, clang: Tool) -> Tool {
        clang.args(FLAGS).args(self.flags)
    }

    /// Builds `input`, and returns what it prints if it can run.
    fn output(
        &self,
        scratch: &Scratch,
        platform: Platform,
        input: &Path,
    ) -> Result<Option<Printed>> {
        // Most flags mean nothing for assembly or an object.
        const QUIET: &str = "-Qunused-arguments";
        let program = match self.emulator {
            Emulator::Default => platform.program(),
            Emulator::Cpu(cpu) => {
                Tool::new(format!("qemu-{}", platform.target())).args(["-cpu", cpu, "./program"])
            }
            Emulator::Lacking => {
                // There may be no C library for its ABI either.
                let clang = llvm::tool("clang").arg(platform.clang_flag()).arg(input);
                scratch.run(self.configure(clang).args([QUIET, "-c", "-o", "unlinked.o"]))?;
                return Ok(None);
            }
        };
        scratch.run(self.configure(platform.link(input)).arg(QUIET))?;
        scratch.run(program).map(Some)
    }

    fn behaves_as_the_reference(
        &self,
        scratch: &Scratch,
        platform: Platform,
        ours: &str,
    ) -> Result<()> {
        let Some(ours) = self.output(scratch, platform, Path::new(ours))? else { return Ok(()) };
        let reference = self.output(scratch, platform, &self.source())?.context("no reference")?;
        ours.expect(&reference.stdout)
    }
}

/// Those whose evidence is the same on every target.
static COMMON: [Feature; 6] = [
    Feature::new("irreducible_loops", &[]),
    Feature::new("computed_goto", &["ir-block-address-taken"]),
    Feature::new("setjmp", &["exposesReturnsTwice: true"]),
    Feature::new("frames", &["variable-sized", "alignment: 128", "isFrameAddressTaken: true"])
        .in_sample(),
    Feature::new("stack_arguments", &["%fixed-stack."]),
    Feature::new("debug_info", &["DBG_"]).with(&["-g"]),
];

pub fn cases(target: &'static Target) -> impl Iterator<Item = Case> {
    COMMON.iter().chain(target.features).flat_map(|feature| {
        let name = format!("{}{}", feature.name, feature.variant);
        let runs = feature.emulator != Emulator::Lacking;
        let alloc = Case {
            name: format!("features::{name}"),
            runs,
            in_sample: feature.in_sample,
            test: Box::new(|scratch, platform| through_alloc(feature, scratch, platform)),
        };
        let compile = Case {
            name: format!("compile::{name}"),
            runs,
            in_sample: feature.name == "stack_arguments",
            test: Box::new(|scratch, platform| through_compile(feature, scratch, platform)),
        };
        [alloc, compile]
    })
}

fn through_alloc(feature: &Feature, scratch: &Scratch, platform: Platform) -> Result<()> {
    let clang = llvm::tool("clang").arg(platform.clang_flag()).arg(feature.source());
    scratch.run(feature.configure(clang).args(["-c", "-emit-llvm", "-o", "ir.bc"]))?;
    scratch
        .run(platform.cut(Path::new("ir.bc")).args(feature.llc_flags).args(["-o", "cut.mir"]))?;
    require_in_mir(&scratch.read("cut.mir")?, feature.evidence)?;

    let (_, stats) = scratch.allocate("cut.mir")?;
    ensure!(stats["spills"].as_u64() > Some(0), "the program is under no pressure");
    verify(scratch, platform, feature.llc_flags)?;
    feature.behaves_as_the_reference(scratch, platform, "program.s")
}

fn through_compile(feature: &Feature, scratch: &Scratch, platform: Platform) -> Result<()> {
    let compile = Tool::new("compile").arg(feature.source()).args(["-o", "program.o", "--"]);
    scratch.regalloc(feature.configure(compile))?;
    feature.behaves_as_the_reference(scratch, platform, "program.o")
}
