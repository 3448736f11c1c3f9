//! Kernels for AMDGPU: real ones from Debian's packages, matrix kernels of our own, and what LLVM
//! makes of them.
//!
//! Each source file becomes a module of its own, with the device libraries inlined. That keeps MIR
//! files small, and lets a test take a few of them.

mod assembly;
mod corpus;
mod descriptors;
mod execution;
mod gpu;
mod matrix;

pub use assembly::{Kernel, kernels};
pub use corpus::{Corpus, MATRIX_SUITES, SUITES, Suite, Unit};
pub use descriptors::compare_descriptors;
pub use execution::{Counts, Execution, Listing};
pub use gpu::Gpu;
pub use matrix::triton;
