//! The boundary: after this, the engine trusts the function's numbering and structure.
//!
//! Every field of a [`Function`](crate::ir::Function) is public, so nothing is assumed here: a
//! table is indexed only by a number that has been checked against it. An instruction is valid if
//! its pattern is known. So one walk validates the function, gives each instruction its pattern,
//! and notes which blocks read and write each variable.

mod declarations;
mod definitions;
mod mentions;
mod operands;
mod scanner;

pub(crate) use declarations::validate_setup;
pub(crate) use definitions::every_use_is_defined;
pub(crate) use mentions::{Mention, Mentions};
pub(crate) use scanner::Scanner;
