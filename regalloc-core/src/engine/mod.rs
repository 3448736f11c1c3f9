//! The allocator: spill, then colour, on SSA.
//!
//! Values may be permuted before any instruction, so a function can be coloured whenever each
//! instruction on its own has room. The spiller sees to that, and the colourer then only has to
//! keep the permutations few, with a local search to finish.
//!
//! A function passes through `analyse`, `spill`, `assign`, `edits` and `write`, in that order. Each
//! depends only on those before it, and on the folders that they share.

mod allocator;
mod analyse;
mod assign;
mod attempts;
mod banks;
mod collections;
mod edits;
mod events;
#[cfg(feature = "cli")]
pub(crate) mod explain;
mod halves;
mod machine;
mod phases;
mod pipeline;
mod placement;
mod rewrites;
mod spill;
mod techniques;
mod threads;
mod write;

pub use allocator::Allocator;
pub(crate) use analyse::every_use_is_defined;
pub(crate) use assign::{Move, Place, Source};
pub(crate) use edits::{Located, Transfer};
pub(crate) use events::{Event, Events};
pub use techniques::Technique;
