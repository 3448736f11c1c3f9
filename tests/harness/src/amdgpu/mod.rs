//! OpenCL kernels for AMDGPU: real ones from Debian's packages, and what LLVM makes of them.
//!
//! Each source file becomes a module of its own, with the device libraries inlined. That keeps MIR
//! files small, and lets a test take a few of them.

mod assembly;
mod corpus;
mod descriptors;
mod gpu;

pub use assembly::{Kernel, kernels};
pub use corpus::{Corpus, SUITES, Suite, Unit};
pub use descriptors::compare_descriptors;
pub use gpu::Gpu;
