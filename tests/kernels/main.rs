//! Kernels whose every register `regalloc-amdgpu` chose do, in the simulator, what they did before.
//!
//! The tests that need LLVM run with `--include-ignored`: a fixed sample, or all of them if
//! `REGALLOC_TEST_FULL` is set.

mod corpus;
mod features;
mod frames;
mod loops;
mod planted;
mod refusals;
mod stages;

use std::path::Path;
use std::process::ExitCode;

use regalloc_harness::Case;

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

fn main() -> ExitCode {
    let cases =
        [corpus::cases(), features::cases(), frames::cases(), loops::cases(), refusals::cases()];
    let (root, allocator) =
        (Path::new(SCRATCH).join("kernels"), env!("CARGO_BIN_EXE_regalloc-amdgpu"));
    Case::run_all(cases.into_iter().flatten(), planted::trials(), &root, allocator)
}
