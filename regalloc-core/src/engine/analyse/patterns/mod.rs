//! What an instruction asks of the allocator, worked out once for all that look like it.
//!
//! Two instructions have the same *pattern* if they differ only in their numbers, their symbols and
//! which virtual registers of a class they name. A program of any size has a thousand or so. The
//! first instance is checked against the description and studied at leisure; the others cost one
//! walk over their operands and one look-up, and no later pass of the analysis walks them again.
//!
//! ```text
//!     %7:gr32 = ADD32ri %7, 12, implicit-def $eflags      reads operand 1, in any register,
//!     %9:gr32 = ADD32ri %9, -1, implicit-def $eflags      and writes operand 0 in the same one
//! ```

mod accesses;
mod copies;
mod key;
mod notes;
mod pattern;
mod sample;
mod table;

pub(crate) use key::Key;
pub(crate) use notes::has_only_own_operands;
pub(crate) use pattern::{Access, Kind, Part, Pattern, PatternFlags};
pub(crate) use table::{PatternId, Patterns};
