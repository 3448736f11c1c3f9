//! A register allocator that knows no machine: everything it needs is in a [`tables::Target`].

#![forbid(unsafe_code)]

mod check;
mod engine;
mod entity;
mod error;
pub mod ir;
pub mod tables;
pub mod typed;

pub use check::{CheckError, CheckErrorKind, Checker, check};
pub use engine::Allocator;
pub use error::{Error, ErrorKind};
