//! A register allocator that knows no machine: everything it needs is in a [`tables::Target`].
//!
//! | To allocate | Start at |
//! |---|---|
//! | A described target's instructions, as in a JIT | [`typed`] |
//! | Your own IR, by its operands' constraints alone | [`bare`] |
//! | LLVM's MIR | `mir`, behind the feature of that name |
//! | Untyped instructions, which the others come down to | [`ir`] and [`Allocator`] |

#![cfg_attr(not(any(feature = "std", test)), no_std)]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod bare;
#[cfg(feature = "mir")]
#[doc(hidden)]
pub mod bridge;
mod check;
#[cfg(feature = "cli")]
pub mod cli;
pub mod debug;
mod engine;
mod entity;
mod error;
pub mod ir;
#[cfg(feature = "mir")]
pub mod mir;
#[cfg(feature = "plugin")]
#[doc(hidden)]
pub mod plugin;
mod prelude;
pub mod tables;
pub mod typed;

pub use check::{CheckError, CheckErrorKind, Checker, check};
pub use engine::Allocator;
#[doc(hidden)]
pub use engine::Technique;
pub use error::{Conflict, Entity, Error, ErrorKind, Expected, Limit, Malformed};
