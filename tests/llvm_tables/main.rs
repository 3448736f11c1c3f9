//! Holds the bundled descriptions against LLVM's own tables.
//!
//! The comparison works for any target. A target's module says which subtarget to ask, and what it
//! leaves out.

#[cfg(feature = "aarch64")]
mod aarch64;
#[cfg(feature = "amdgpu")]
mod amdgpu;
#[cfg(feature = "arm")]
mod arm;
#[cfg(any(feature = "aarch64", feature = "arm", feature = "riscv64", feature = "x86_64"))]
mod cpus;
#[cfg(feature = "riscv64")]
mod riscv64;
#[cfg(any(feature = "aarch64", feature = "amdgpu", feature = "riscv64", feature = "x86_64"))]
mod typed;
#[cfg(feature = "x86_64")]
mod x86_64;

use regalloc_core::cli::compare;
use regalloc_core::cli::probe::{self, Probe};
use regalloc_core::tables::Target;

/// A subtarget of a target.
fn subtarget(target: &Target, cpu: &str, features: &str) -> Probe {
    Probe::of(target, None, cpu, features).unwrap()
}

/// Its default one, in which functions name their own processors.
fn usual(target: &Target) -> Probe {
    subtarget(target, target.policy.default_cpu, "")
}
