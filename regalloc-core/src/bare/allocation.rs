//! The output: a location for each operand, and the edits to make between instructions.
//!
//! These enums are exhaustive on purpose. A caller that skipped a case would write wrong code.

use super::Reg;
use crate::ir::{BlockId, InstId, Span};
use crate::prelude::*;
use crate::tables::BankId;

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// In a register.
    Reg(Reg),
    /// On the stack, this many bytes into the allocator's part of the frame. The offset is a
    /// multiple of the value's size.
    Stack(u32),
}

/// Where an [`Edit`] goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    /// Just ahead of this instruction.
    Before(InstId),
    /// In a new block on the edge at this position among a block's. That happens only where the
    /// edge leads to a join, from a branch that has other edges, operands or clobbers.
    Edge(BlockId, usize),
}

/// An instruction for the caller to insert. It must leave any condition flags as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// Copies a whole register of `bank`. At most one of the two places is on the stack.
    Move {
        /// What is read.
        from: Location,
        /// What is written.
        to: Location,
        /// The bank of the register.
        bank: BankId,
    },
    /// Repeats an instruction that was added by [`add_constant`](super::Function::add_constant).
    Repeat {
        /// The instruction.
        inst: InstId,
        /// Where its result goes this time.
        to: Reg,
    },
}

/// An allocated function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Allocation {
    /// For each instruction that is kept, its part of `locations`.
    pub(super) insts: Vec<Option<Span>>,
    pub(super) locations: Vec<Location>,
    pub(super) edits: Vec<(Point, Edit)>,
    pub(super) frame_bytes: u32,
}

impl Allocation {
    /// The location of each of an instruction's operands. With `None` the instruction is to be
    /// left out: it cannot be reached, or it is a constant that is not needed there.
    #[inline]
    pub fn locations(&self, inst: InstId) -> Option<&[Location]> {
        Some(&self.locations[(*self.insts.get(inst.index())?)?.range()])
    }

    /// The edits in the order to make them, block after block: those ahead of a block's
    /// instructions, then those on its edges.
    pub fn edits(&self) -> &[(Point, Edit)] {
        &self.edits
    }

    /// The size of the part of the frame that [`Location::Stack`] counts from.
    pub fn frame_bytes(&self) -> u32 {
        self.frame_bytes
    }

    /// All locations, the edits and the size of the frame, for tests of the checker to damage.
    #[doc(hidden)]
    pub fn parts_mut(&mut self) -> (&mut [Location], &mut Vec<(Point, Edit)>, &mut u32) {
        (&mut self.locations, &mut self.edits, &mut self.frame_bytes)
    }
}
