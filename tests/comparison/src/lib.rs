//! Holds a description against LLVM's own tables.
//!
//! A description is written by hand, and a slip in it is one that the checker would share. So
//! [`probe`] asks LLVM the same questions, and [`compare`] lists every answer that differs. Both
//! work for any target. [`main`] makes a command of them, which `tests/compare-with-llvm` builds
//! around a description.

mod command;
pub mod compare;
pub mod probe;

pub use command::main;
