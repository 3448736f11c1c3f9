//! The targets that come with the allocator, each behind a cargo feature of its name.
//!
//! The feature `typed` adds each target's enums of registers and instructions to its tables.

#![no_std]

#[doc(hidden)]
pub use regalloc_macros::target;

/// Declares the typed API of `x86_64`, `aarch64`, `amdgpu` or `riscv64` in the invoking module, for
/// some of its opcodes. It needs none of this crate's features, and builds far faster than they do.
///
/// ```
/// mod machine {
///     regalloc_targets::only!(riscv64: ADD, PseudoRET);
/// }
///
/// // The allocator's own instructions come too.
/// assert!(machine::Opcode::ALL.contains(&machine::Opcode::LD));
/// assert!(machine::Opcode::ALL.iter().all(|opcode| opcode.name() != "MUL"));
/// ```
#[macro_export]
macro_rules! only {
    (x86_64: $($opcode:ident),+ $(,)?) => { $crate::target!("x86_64/target.toml", $($opcode),+); };
    (aarch64: $($opcode:ident),+ $(,)?) => { $crate::target!("aarch64/target.toml", $($opcode),+); };
    (amdgpu: $($opcode:ident),+ $(,)?) => { $crate::target!("amdgpu/target.toml", $($opcode),+); };
    (riscv64: $($opcode:ident),+ $(,)?) => { $crate::target!("riscv64/target.toml", $($opcode),+); };
}

/// x86-64, from SSE2 to AVX-512 and APX.
#[cfg(feature = "x86_64")]
pub mod x86_64 {
    #[cfg(feature = "typed")]
    regalloc_macros::target!("x86_64/target.toml");
    #[cfg(not(feature = "typed"))]
    regalloc_macros::tables!("x86_64/target.toml");
}

/// AArch64, with floating point, NEON and SVE.
#[cfg(feature = "aarch64")]
pub mod aarch64 {
    #[cfg(feature = "typed")]
    regalloc_macros::target!("aarch64/target.toml");
    #[cfg(not(feature = "typed"))]
    regalloc_macros::tables!("aarch64/target.toml");
}

/// AMD's compute GPUs, from gfx900 to gfx1101.
#[cfg(feature = "amdgpu")]
pub mod amdgpu {
    #[cfg(feature = "typed")]
    regalloc_macros::target!("amdgpu/target.toml");
    #[cfg(not(feature = "typed"))]
    regalloc_macros::tables!("amdgpu/target.toml");
}

/// 32-bit Arm and Thumb-2, with VFP and NEON. It has no typed instructions.
#[cfg(feature = "arm")]
pub mod arm {
    regalloc_macros::tables!("arm/target.toml");
}

/// 64-bit RISC-V, with vectors.
#[cfg(feature = "riscv64")]
pub mod riscv64 {
    #[cfg(feature = "typed")]
    regalloc_macros::target!("riscv64/target.toml");
    #[cfg(not(feature = "typed"))]
    regalloc_macros::tables!("riscv64/target.toml");
}

#[cfg(all(doctest, feature = "x86_64", feature = "typed"))]
#[doc = include_str!("../docs/library.md")]
mod library_manual {}

#[cfg(doctest)]
#[doc = include_str!("../docs/runtimes.md")]
mod runtimes_manual {}
