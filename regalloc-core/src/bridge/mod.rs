//! What it takes to stand in for LLVM's allocator, however a function arrives.
//!
//! The MIR reader has text, and the compiler plug-in has LLVM's own objects. Each turns what it has
//! into operands, and leaves the rest to this module, so that the two cannot disagree:
//!
//! | Way in | |
//! |---|---|
//! | [`FunctionFacts`] | What the target's policy asks about |
//! | [`complete_inst`], [`Access`] | An instruction's implicit operands and traits |
//! | [`preserved_by`] | What survives a call |
//! | [`Outline`] | Where blocks end, where calls unwind to, and which edges can be split |
//!
//! On the way out, [`Output`] says what each allocated instruction inherits, and what else LLVM
//! must be told.
//!
//! This is no part of the stable interface. It is public for the plug-in, which is released with it.

mod edges;
mod facts;
mod inheritance;
mod insts;
mod jump_tables;
mod masks;
mod outline;
mod output;
mod parts;
#[cfg(feature = "plugin")]
pub(crate) mod rescaling;
#[cfg(feature = "plugin")]
pub(crate) mod rounds;
mod unwinding;

pub use edges::{branch_targets, fall_through, last_inst};
pub use facts::{Attribute, Features, FunctionFacts};
pub use inheritance::{Inheritance, SlotAccess};
pub use insts::{Access, Place, complete_inst, refuse_undescribed_mask_writes};
pub use jump_tables::JumpTable;
pub use masks::preserved_by;
pub use outline::{Outline, Piece, PieceKind};
pub use output::Output;
pub use parts::resolve_parts;
