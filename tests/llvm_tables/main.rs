//! Holds the bundled descriptions against LLVM's own tables.
//!
//! The comparison works for any target. A target's module says which subtarget to ask, and what it
//! leaves out.

#[cfg(feature = "aarch64")]
mod aarch64;
#[cfg(feature = "amdgpu")]
mod amdgpu;
#[cfg(feature = "riscv64")]
mod riscv64;
#[cfg(feature = "x86_64")]
mod x86_64;

use regalloc_comparison::{compare, probe};

/// The function attributes that bear on a frame pointer or a base pointer.
#[cfg(any(feature = "aarch64", feature = "x86_64"))]
const FRAME_ATTRIBUTES: [&str; 10] = [
    "",
    r#""frame-pointer"="none""#,
    r#""frame-pointer"="all""#,
    r#""frame-pointer"="non-leaf""#,
    r#""frame-pointer"="non-leaf-no-reserve""#,
    r#""frame-pointer"="reserved""#,
    r#""stackrealign""#,
    r#""no-realign-stack""#,
    "alignstack(8)",
    "alignstack(64)",
];
