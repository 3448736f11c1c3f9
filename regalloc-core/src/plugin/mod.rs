//! Allocates the functions that the [shim](regalloc_shim) sends from inside LLVM, for a plug-in and
//! for `compile` alike:
//!
//! ```text
//! MachineFunction -> request -> import -> engine -> checker -> export -> edits -> MachineFunction
//! '---- shim -----------'       '------------- this module -----------'    '------- shim -------'
//! ```
//!
//! All that this shares with the MIR reader is in [`bridge`](crate::bridge).
//!
//! This is no part of the stable interface.

mod debug;
mod export;
mod failure;
mod import;
mod learning;
mod numbers;
mod options;
mod pipeline;
mod session;
mod target_info;

pub use options::Options;
pub use pipeline::{Observer, Sighting};
pub use session::{Session, Tally};
