//! What it takes to stand in for LLVM's allocator.

/// How to stop llc before its allocator and resume it after.
#[derive(Debug)]
pub struct HandOff {
    /// The triple to compile for.
    pub triple: &'static str,
    /// The first components of the triples that are this target's.
    pub architectures: &'static [&'static str],
    /// Flags for clang.
    pub clang_flags: &'static [&'static str],
    /// The clang flag that takes the processor's name, up to and including its `=`.
    pub clang_cpu_flag: &'static str,
    /// Flags for both runs of llc.
    pub llc_flags: &'static [&'static str],
    /// The flag that stops the first run.
    pub cut: &'static str,
    /// The flag that starts the second run.
    pub resume: &'static str,
}
