//! Puts a bare function to the engine, in one pass that reuses the memory of the last.

mod blocks;
mod insts;
mod located;
mod lowered;
mod outline;

pub(super) use blocks::Lowerer;
pub(super) use insts::exchanged;
pub(super) use lowered::{Lowered, Site};
