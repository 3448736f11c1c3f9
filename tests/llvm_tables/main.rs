//! Holds the bundled descriptions against LLVM's own tables.
//!
//! The comparison works for any target. A target's module says which subtarget to ask, and what it
//! leaves out.

#[cfg(feature = "aarch64")]
mod aarch64;
#[cfg(feature = "amdgpu")]
mod amdgpu;
#[cfg(any(feature = "aarch64", feature = "riscv64", feature = "x86_64"))]
mod cpus;
#[cfg(feature = "riscv64")]
mod riscv64;
#[cfg(any(feature = "aarch64", feature = "amdgpu", feature = "riscv64", feature = "x86_64"))]
mod typed;
#[cfg(feature = "x86_64")]
mod x86_64;

use regalloc_comparison::{compare, probe};
