//! AMDGPU: what the plug-in leaves does in the simulator what it did before, and has the
//! descriptor that LLVM would have given it.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use regalloc_harness::amdgpu::{
    Corpus, Gpu, MATRIX_SUITES, SUITES, Suite, Unit, compare_descriptors,
};
use regalloc_harness::{Case, Scratch, llvm};

use crate::rig::{Rig, shared, target_directory};

/// Text loses part of this one's descriptor.
const GFX1100: Gpu = Gpu::new("gfx1100");

const SAMPLE: [&str; 8] = [
    "opencl::opencl-gfx942-gemm-16-8-8::gfx942",
    "own::loops/narrow_values::gfx1100",
    "own::loops/wide_constants::gfx90a",
    "opencl::darktable-gfx900-tight-colorreconstruction::gfx900",
    "opencl::darktable-gfx1101-tight-blurs::gfx1100",
    "own::calls::gfx90a",
    "own::waterfalls::gfx900",
    "own::whole_wave::gfx1100",
];

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for unit in SUITES.iter().chain(&MATRIX_SUITES).flat_map(Suite::units) {
        let twin = (unit.suite.gpu.cpu == "gfx1101").then_some(GFX1100);
        for gpu in [unit.suite.gpu].into_iter().chain(twin) {
            cases.push(Case::new(format!("opencl::{unit}::{gpu}"), move |it| real(it, unit, gpu)));
        }
    }
    for name in [
        "branches",
        "calls",
        "divergent_calls",
        "halves",
        "waterfalls",
        "whole_wave",
        "loops/narrow_values",
        "loops/wide_constants",
    ] {
        for gpu in [Gpu::new("gfx900"), Gpu::new("gfx90a"), GFX1100] {
            cases.push(Case::new(format!("own::{name}::{gpu}"), move |it| own(it, name, gpu)));
        }
    }
    let name = |case: Case| Case {
        in_sample: SAMPLE.contains(&case.name.as_str()),
        name: format!("kernels::{}", case.name),
        ..case
    };
    cases.into_iter().map(name).collect()
}

fn real(scratch: &Scratch, unit: Unit, gpu: Gpu) -> Result<()> {
    let ir = fs::read_to_string(Corpus::open(target_directory()?)?.ir(unit)?)?;
    fs::write(scratch.directory.join("module.ll"), ir.replace(unit.suite.gpu.cpu, gpu.cpu))?;
    is_allocated_correctly(scratch, gpu)
}

fn own(scratch: &Scratch, name: &str, gpu: Gpu) -> Result<()> {
    // Where AGPRs share the file, LLVM doubles the number.
    let budget = if gpu.cpu == "gfx90a" { "-DTIGHT=20" } else { "-DTIGHT=40" };
    let clang = gpu.clang(&shared(&format!("kernels/programs/{name}.cl")));
    let clang = clang.args(["-cl-std=CL2.0", budget]);
    scratch.run(clang.clone().args(["-S", "-o", "module.ll"]))?;
    is_allocated_correctly(scratch, gpu)?;
    let object = clang.args(["-g", "-c", "-Xclang", "-emit-obj", "-o", "kernel.o"]);
    scratch.allocate_all(scratch.in_clang(object)).map(drop)
}

fn is_allocated_correctly(scratch: &Scratch, gpu: Gpu) -> Result<()> {
    let ir = Path::new("module.ll");
    scratch.run(gpu.cut(ir).args(["-o", "before.mir"]))?;
    let stop = gpu.llc(ir).args(["-stop-before=si-lower-sgpr-spills", "-o", "after.mir"]);
    scratch.allocate_all(scratch.in_llc(stop))?;
    let (before, after) = (scratch.read("before.mir")?, scratch.read("after.mir")?);
    let coverage = regalloc_simulator::compare(&before, &after, gpu.threads)?;
    ensure!(coverage.blocks_reached * 4 >= coverage.blocks * 3, "too few blocks ran");

    // With llc's own defaults, so callers know what their callees leave alone.
    let llc = llvm::tool("llc").args(["-O2", &format!("-mcpu={}", gpu.cpu)]).arg(ir);
    scratch.allocate_all(scratch.in_llc(llc.clone().args(["-o", "ours.s"])))?;
    scratch.run(gpu.assemble(Path::new("ours.s")))?;
    compare_descriptors(&scratch.read("ours.s")?, &scratch.run(llc.args(["-o", "-"]))?.stdout)
}
