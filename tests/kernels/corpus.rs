//! The kernels of the benchmark, through `regalloc-amdgpu alloc`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use regalloc_harness::Scratch;
use regalloc_harness::amdgpu::{Corpus, MATRIX_SUITES, SUITES, Suite, Unit, compare_descriptors};
use regalloc_simulator::Start;

use crate::{Case, SCRATCH, stages};

/// Every processor has a file in the sample, which takes those whose names end like this.
const SAMPLE: [&str; 15] = [
    "gfx900-demosaic_vng",
    "gfx1101-demosaic_rcd",
    "gfx900-tight-demosaic_vng",
    "gfx900-tight-colorreconstruction",
    "gfx1101-tight-demosaic_markesteijn",
    "gfx1101-tight-blurs",
    "gfx900-m03200-pure",
    "gfx942-m17400_a3-optimized",
    "gfx1101-m00000_a3-optimized",
    "opencl-gfx908-attention-32-1-2-2",
    "opencl-gfx90a-gemm-16-8-8",
    "opencl-gfx950-fp8_gemm-32-4-4",
    "opencl-gfx1201-attention_backward-16-2-1-8",
    "triton-gfx942-attention_backward-32-128-128-4-2",
    "triton-gfx1100-attention-64-32-64-4",
];

pub fn cases() -> Vec<Case> {
    let case = |unit: Unit| Case {
        name: format!("opencl::{}::{}", unit.suite, unit.file),
        in_sample: SAMPLE.iter().any(|end| unit.to_string().ends_with(end)),
        test: Box::new(move |scratch| is_allocated_correctly(unit, scratch)),
    };
    // Text loses the dynamic LDS of Triton's norm, so the tests of the plug-in take that.
    let suits_text = |unit: &Unit| !unit.file.starts_with("norm-1-");
    SUITES
        .iter()
        .chain(&MATRIX_SUITES)
        .flat_map(Suite::units)
        .filter(suits_text)
        .map(case)
        .collect()
}

fn is_allocated_correctly(unit: Unit, scratch: &Scratch) -> Result<()> {
    let corpus = Corpus::open(Path::new(SCRATCH).parent().context("no target directory")?)?;
    fs::copy(corpus.mir(unit)?, scratch.directory.join("cut.mir"))?;
    let start = if unit.suite.is_matrix() { Start::WholeWave } else { Start::AnyThreads };
    stages::allocate_and_verify(scratch, unit.suite.gpu, start)?;
    let straight = fs::read_to_string(corpus.straight_assembly(unit)?)?;
    compare_descriptors(&scratch.read("ours.s")?, &straight)
}
