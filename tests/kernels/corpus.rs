//! The kernels of darktable and hashcat, through `regalloc-amdgpu alloc`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use regalloc_harness::Scratch;
use regalloc_harness::amdgpu::{Corpus, SUITES, Suite, Unit, compare_descriptors};

use crate::{Case, SCRATCH, stages};

/// Every suite has a file in the sample, which takes those whose names end like this.
const SAMPLE: [&str; 9] = [
    "gfx900-demosaic_vng",
    "gfx1101-demosaic_rcd",
    "gfx900-tight-demosaic_vng",
    "gfx900-tight-colorreconstruction",
    "gfx1101-tight-demosaic_markesteijn",
    "gfx1101-tight-blurs",
    "gfx900-m03200-pure",
    "gfx942-m17400_a3-optimized",
    "gfx1101-m00000_a3-optimized",
];

pub fn cases() -> Vec<Case> {
    let case = |unit: Unit| Case {
        name: format!("opencl::{}::{}", unit.suite, unit.file),
        in_sample: SAMPLE.iter().any(|end| unit.to_string().ends_with(end)),
        test: Box::new(move |scratch| is_allocated_correctly(unit, scratch)),
    };
    SUITES.iter().flat_map(Suite::units).map(case).collect()
}

fn is_allocated_correctly(unit: Unit, scratch: &Scratch) -> Result<()> {
    let corpus = Corpus::open(Path::new(SCRATCH).parent().context("no target directory")?)?;
    fs::copy(corpus.mir(unit)?, scratch.directory.join("cut.mir"))?;
    stages::allocate_and_verify(scratch, unit.suite.gpu, Path::new("cut.mir"))?;
    let straight = fs::read_to_string(corpus.straight_assembly(unit)?)?;
    compare_descriptors(&scratch.read("ours.s")?, &straight)
}
