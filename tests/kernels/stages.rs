//! What every kernel has to pass.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use regalloc_harness::Scratch;
use regalloc_harness::amdgpu::{Gpu, Kernel, kernels};
use regalloc_simulator::{Coverage, compare};

/// The fields of a kernel descriptor that follow from allocation.
const COUNTS: [&str; 6] = [
    "next_free_vgpr",
    "next_free_sgpr",
    "accum_offset",
    "reserve_vcc",
    "private_segment_fixed_size",
    "inst_pref_size",
];

/// Allocates `mir` with the checker on, simulates the result, and takes it through LLVM's verifier
/// to `ours.s` and the assembler. Returns the totals of `--stats`.
pub fn allocate_and_verify(scratch: &Scratch, gpu: Gpu, mir: &Path) -> Result<serde_json::Value> {
    let (allocated, stats) = scratch.allocate(mir)?;
    let original = fs::read_to_string(scratch.directory.join(mir))?;
    require_coverage(scratch, compare(&original, &allocated, gpu.threads)?)?;
    let llc = gpu.resume_allocated(Path::new("allocated.mir"));
    let warnings = scratch.run(llc.args(["-verify-machineinstrs", "-o", "ours.s"]))?.stderr;
    ensure!(warnings.is_empty(), "llc warned:\n{warnings}");
    scratch.run(gpu.assemble(Path::new("ours.s")))?;
    Ok(stats)
}

/// A simulation that saw little would show little.
fn require_coverage(scratch: &Scratch, coverage: Coverage) -> Result<()> {
    let name = scratch.directory.file_name().unwrap_or_default().display();
    eprintln!("{name}: {coverage}");
    ensure!(coverage.blocks_reached * 4 >= coverage.blocks * 3, "too few blocks ran");
    ensure!(coverage.words_compared * 10 >= coverage.words * 9, "too much was undefined");
    Ok(())
}

/// Fails unless the two assembly files have the same kernels, with descriptors that differ only
/// in what allocation decides.
pub fn compare_descriptors(ours: &str, straight: &str) -> Result<()> {
    let (ours, straight) = (kernels(ours), kernels(straight));
    ensure!(!straight.is_empty(), "there is no kernel");
    ensure!(ours.len() == straight.len(), "{} kernels and not {}", ours.len(), straight.len());
    for (ours, straight) in ours.iter().zip(&straight) {
        let (got, wanted) = (fixed_fields(ours), fixed_fields(straight));
        let wrong = got.iter().find(|field| !wanted.contains(field));
        let missing = wanted.iter().find(|field| !got.contains(field));
        ensure!(got == wanted, "the descriptor of {} has {wrong:?} and not {missing:?}", ours.name);
        let has_scratch = |name| ours.descriptor().any(|field| field.0 == name && field.1 != "0");
        ensure!(
            !has_scratch("private_segment_fixed_size")
                || SCRATCH_SWITCHES.into_iter().any(has_scratch),
            "{} has a stack, which its descriptor does not enable",
            ours.name
        );
    }
    Ok(())
}

/// One of these is set if a kernel has a stack, as it does once it spills.
const SCRATCH_SWITCHES: [&str; 2] =
    ["enable_private_segment", "system_sgpr_private_segment_wavefront_offset"];

fn fixed_fields<'a>(kernel: &Kernel<'a>) -> Vec<(&'a str, &'a str)> {
    let is_fixed = |name| !COUNTS.contains(&name) && !SCRATCH_SWITCHES.contains(&name);
    kernel.descriptor().filter(|field| is_fixed(field.0)).collect()
}
