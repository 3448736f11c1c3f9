//! Builds real programs with LLVM 22, for the end-to-end tests and the benchmark.
//!
//! A [`Program`] of the corpus becomes one module of optimised bitcode. llc compiles that up to
//! register allocation and prints it as MIR, from where either allocator can take over:
//!
//! ```text
//! sources -> bitcode -+-> clang ---------------------------------> the reference output
//!                     +-> llc -> MIR -+-> llc with greedy -------> the baseline
//!                                     +-> our allocator -> llc --> what is under test
//! ```
//!
//! All but the last line is independent of our allocator, and kept in the [`Cache`]. The
//! [`amdgpu`] module does the same for OpenCL kernels.

pub mod amdgpu;
mod build;
pub mod built;
mod cache;
mod cases;
mod command_line;
mod corpus;
pub mod flags;
mod goal;
mod level;
pub mod llvm;
pub mod loops;
mod machines;
mod platform;
mod scratch;
pub mod shapes;
mod speed;
pub mod statistics;
mod table;
mod tool;
mod usage;

pub use build::{Build, Corpus, Sources, WebAssembly};
pub use cache::{Cache, fingerprint};
pub use cases::Case;
pub use command_line::{Subject, exit_code, target_directory};
pub use corpus::{Group, HELD_OUT, LOOPS, PROGRAMS, Program};
pub use goal::Goal;
pub use level::Level;
pub use machines::{MACHINES, Machine};
pub use platform::{CROSS, Cross, Platform};
pub use scratch::{Scratch, machine_code, require_in_mir};
pub use speed::{Race, Speed};
pub use table::{Pair, Table};
pub use tool::{Printed, Tool};
pub use usage::Totals;
