//! Loops that are hard on tuples, banks or budgets come out no longer than greedy's.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use regalloc_harness::amdgpu::{Counts, Gpu, Listing, kernels};
use regalloc_harness::{Scratch, llvm, machine_code};
use regalloc_simulator::Start;

use crate::{Case, stages};

/// Says whether one turn of our loop is as it should be, beside one of greedy's.
type Verdict = fn(Counts, Counts) -> bool;

/// The jump out of a loop is a small share of each turn.
const NO_LONGER: Verdict = |ours, greedy| ours.instructions.round() <= greedy.instructions.round();
const IN_PLACE: Verdict = |ours, greedy| NO_LONGER(ours, greedy) && ours.moves == 0.0;
const NO_SCRATCH: Verdict = |ours, _| ours.scratch == 0.0;

/// A file of `programs/loops`, further flags, and the processors.
const LOOPS: [(&str, &[&str], &[&str], Verdict); 10] = [
    ("mfma_accumulators.cl", &["-O3"], &["gfx908"], NO_SCRATCH),
    ("many_accumulators.cl", &[], &["gfx942"], NO_LONGER),
    ("mfma_accumulators.cl", &["-O3"], &["gfx90a", "gfx942", "gfx950"], IN_PLACE),
    ("mfma_pipeline.hip", &["-O3"], &["gfx942"], NO_LONGER),
    ("mfma_pipeline.hip", &["-O3", "-DASM"], &["gfx942"], NO_LONGER),
    ("mfma_tile.cl", &[], &["gfx908", "gfx942"], NO_LONGER),
    ("scalar_tuples.cl", &[], &["gfx900"], NO_LONGER),
    ("wmma_tight.cl", &[], &["gfx1100"], NO_LONGER),
    ("wide_constants.cl", &[], &["gfx900", "gfx1201"], NO_LONGER),
    ("narrow_values.cl", &[], &["gfx1100", "gfx1151"], NO_SCRATCH),
];

pub fn cases() -> Vec<Case> {
    let on_each = LOOPS.into_iter().flat_map(|(file, flags, cpus, verdict)| {
        cpus.iter().map(move |&cpu| Case {
            name: format!("loops::{file}{}::{cpu}", flags.concat()),
            in_sample: true,
            test: Box::new(move |scratch| {
                compile(scratch, file, flags, Gpu::new(cpu))?;
                compare(scratch, Gpu::new(cpu), verdict)?;
                ignores_debug_information(scratch, file, flags, Gpu::new(cpu))
            }),
        })
    });
    on_each.collect()
}

fn compile(scratch: &Scratch, file: &str, flags: &[&str], gpu: Gpu) -> Result<()> {
    let source =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels/programs/loops").join(file);
    let clang = match file.ends_with(".hip") {
        true => llvm::tool("clang")
            .args(["-nogpulib", "-nogpuinc", "--cuda-device-only", "-emit-llvm"])
            .arg(format!("--offload-arch={}", gpu.cpu))
            .arg(source),
        false => {
            gpu.clang(&source).args(["-cl-std=CL2.0", "-mllvm", "-amdgpu-internalize-symbols"])
        }
    };
    scratch.run(clang.args(flags).args(["-S", "-o", "module.ll"]))?;
    scratch.run(gpu.cut(Path::new("module.ll")).args(["-o", "cut.mir"])).map(drop)
}

fn compare(scratch: &Scratch, gpu: Gpu, verdict: Verdict) -> Result<()> {
    stages::allocate_and_verify(scratch, gpu, Start::AnyThreads)?;
    let measure = |llc, name| -> Result<_> {
        Listing::make(gpu, llc, name, &scratch.directory)?;
        let listing = Listing::read(name, &scratch.directory)?;
        let kernel = kernels(&listing.text).pop().context("no kernel")?;
        let turn = listing.execution(&kernel)?.hottest_loop.context("no loop")?;
        Ok((turn, kernel.figure("Occupancy")?))
    };
    let ours = measure(gpu.resume_allocated(Path::new("allocated.mir")), "ours")?;
    let greedy = measure(gpu.llc(Path::new("module.ll")), "greedy")?;
    ensure!(
        verdict(ours.0, greedy.0) && ours.1 >= greedy.1,
        "a turn and the waves are {ours:?}, against {greedy:?}"
    );
    Ok(())
}

/// LLVM's own code may differ with `-g`, so the debug instructions are taken out of its MIR.
fn ignores_debug_information(
    scratch: &Scratch,
    file: &str,
    flags: &[&str],
    gpu: Gpu,
) -> Result<()> {
    compile(scratch, file, &[flags, &["-g"]].concat(), gpu)?;
    let without_debug = |mir: &str| {
        Vec::from_iter(mir.lines().filter(|it| !it.trim_start().starts_with("DBG_"))).join("\n")
    };
    let cut = scratch.read("cut.mir")?;
    ensure!(cut.contains("DBG_VALUE"), "there is no debug instruction");
    fs::write(scratch.directory.join("bare.mir"), without_debug(&cut))?;
    let [with, without] =
        ["cut.mir", "bare.mir"].map(|mir| scratch.allocate(mir).map(|it| without_debug(&it.0)));
    ensure!(machine_code(&with?).eq(machine_code(&without?)), "debug instructions change the code");
    Ok(())
}
