//! The targets that come with the allocator, each behind a cargo feature of its name.

/// x86-64, from SSE2 to AVX-512.
#[cfg(feature = "x86_64")]
pub mod x86_64 {
    regalloc_macros::target!("x86_64/target.toml");
}
