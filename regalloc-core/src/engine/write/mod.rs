//! Applies the edits to the function, which gives an [`Allocation`](crate::ir::Allocation).
//!
//! Each instruction is copied with registers in place of its virtual ones, or in the other form
//! that an edit gives it. Each inserted move is written from the description's template for it.

mod alternatives;
mod blocks;
mod inserted;
mod instructions;
mod output;
mod parked;
mod splits;

pub(crate) use blocks::write;
