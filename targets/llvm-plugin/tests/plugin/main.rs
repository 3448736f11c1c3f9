//! Ordinary builds with the plug-in loaded give programs that work, or say why they cannot.
//!
//! The tests run with `--include-ignored`: a fixed sample, or all of them if `REGALLOC_TEST_FULL`
//! is set.

mod assembly;
mod caches;
mod compile;
mod corpus;
mod debug_info;
mod fallback;
mod features;
mod flags;
mod gpu_builds;
mod hazards;
mod installer;
mod kernels;
mod machines;
mod messages;
mod processors;
mod remarks;
mod rig;
mod rust;
mod stack_maps;
mod undescribed;
mod unusual;
mod unwinding;
mod verdicts;
mod windows;

use std::env;
use std::path::Path;
use std::process::ExitCode;

use regalloc_harness::Case;

fn main() -> ExitCode {
    let cases = [
        assembly::cases(),
        caches::cases(),
        compile::cases(),
        corpus::cases(),
        debug_info::cases(),
        fallback::cases(),
        features::cases(),
        flags::cases(),
        gpu_builds::cases(),
        hazards::cases(),
        installer::cases(),
        kernels::cases(),
        machines::cases(),
        messages::cases(),
        processors::cases(),
        remarks::cases(),
        rust::cases(),
        stack_maps::cases(),
        undescribed::cases(),
        unusual::cases(),
        unwinding::cases(),
        windows::cases(),
    ];
    let this = env::current_exe().expect("the test knows where it is");
    let library = this.with_file_name("libregalloc_llvm.so").display().to_string();
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("plugin");
    Case::run_all(cases.into_iter().flatten(), [], &root, library.leak())
}
