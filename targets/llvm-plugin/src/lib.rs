//! A plug-in that makes clang, llc and lld allocate registers for the bundled targets.
//!
//! It takes its memory from its host's allocator. One of its own could not rely on the thread that
//! loads the library to be the main one, or to last.

use regalloc_targets::{aarch64, amdgpu, arm, riscv64, x86_64};

regalloc_plugin::plugin!(
    x86_64::TARGET,
    aarch64::TARGET,
    amdgpu::TARGET,
    arm::TARGET,
    riscv64::TARGET
);
