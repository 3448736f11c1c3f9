//! What every kernel has to pass.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use regalloc_harness::Scratch;
use regalloc_harness::amdgpu::Gpu;
use regalloc_simulator::{Coverage, Start, compare_from};

/// Allocates `cut.mir` with the checker on, simulates the result, and takes it through LLVM's verifier
/// to `ours.s` and the assembler. Returns the totals of `--stats`.
pub fn allocate_and_verify(scratch: &Scratch, gpu: Gpu, start: Start) -> Result<serde_json::Value> {
    let mir = Path::new("cut.mir");
    let (allocated, stats) = scratch.allocate(mir)?;
    let original = fs::read_to_string(scratch.directory.join(mir))?;
    require_coverage(scratch, compare_from(&original, &allocated, gpu.threads, start)?)?;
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
