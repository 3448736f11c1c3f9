//! Small programs that each hold one awkward feature under register pressure.
//!
//! Each goes through `alloc`, where the MIR on both sides can be inspected and verified, and with
//! `--full` also through `compile` as a user's would.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use regalloc_harness::{Platform, Scratch, Tool, llvm, require_in_mir};

use crate::targets::Target;
use crate::{Case, verify_and_link};

/// A loop that fails to unroll, and so takes the pressure away, is a warning.
const FLAGS: [&str; 6] = ["-O2", "-fPIC", "-ffp-contract=off", "-Wall", "-Wextra", "-Werror"];

/// A program of `tests/end_to_end/programs`.
pub struct Feature {
    name: &'static str,
    /// What the MIR must mention, as often as it is listed, or LLVM has optimised the point away.
    evidence: &'static [&'static str],
    flags: &'static [&'static str],
    in_sample: bool,
}

impl Feature {
    pub const fn new(name: &'static str, evidence: &'static [&'static str]) -> Self {
        Self { name, evidence, flags: &[], in_sample: false }
    }

    pub const fn with(self, flags: &'static [&'static str]) -> Self {
        Self { flags, ..self }
    }

    pub const fn in_sample(self) -> Self {
        Self { in_sample: true, ..self }
    }

    fn source(&self) -> PathBuf {
        let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/end_to_end/programs");
        programs.join(self.name).with_extension("c")
    }

    fn configure(&self, clang: Tool) -> Tool {
        clang.args(FLAGS).args(self.flags)
    }

    fn reference_output(&self, scratch: &Scratch, platform: Platform) -> Result<String> {
        scratch.run(self.configure(platform.link(self.source())))?;
        Ok(scratch.run(platform.program())?.stdout)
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
        let alloc = Case {
            name: format!("features::{}", feature.name),
            in_sample: feature.in_sample,
            test: Box::new(|scratch, platform| through_alloc(feature, scratch, platform)),
        };
        let compile = Case {
            name: format!("compile::{}", feature.name),
            in_sample: feature.name == "stack_arguments",
            test: Box::new(|scratch, platform| through_compile(feature, scratch, platform)),
        };
        [alloc, compile]
    })
}

fn through_alloc(feature: &Feature, scratch: &Scratch, platform: Platform) -> Result<()> {
    let reference = feature.reference_output(scratch, platform)?;
    let clang = llvm::tool("clang").arg(platform.clang_flag()).arg(feature.source());
    scratch.run(feature.configure(clang).args(["-c", "-emit-llvm", "-o", "ir.bc"]))?;
    scratch.run(platform.cut(Path::new("ir.bc")).args(["-o", "cut.mir"]))?;
    require_in_mir(&scratch.read("cut.mir")?, feature.evidence)?;

    let (_, stats) = scratch.allocate("cut.mir")?;
    ensure!(stats["spills"].as_u64() > Some(0), "the program is under no pressure");
    verify_and_link(scratch, platform)?;
    scratch.run(platform.program())?.expect(&reference)
}

fn through_compile(feature: &Feature, scratch: &Scratch, platform: Platform) -> Result<()> {
    let reference = feature.reference_output(scratch, platform)?;
    let compile = Tool::new("compile").arg(feature.source()).args(["-o", "program.o", "--"]);
    scratch.regalloc(feature.configure(compile))?;
    scratch.run(platform.link("program.o"))?;
    scratch.run(platform.program())?.expect(&reference)
}
