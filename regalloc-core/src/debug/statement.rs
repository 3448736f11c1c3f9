//! What is asked about a debug instruction, and what is answered.

use crate::ir::{BlockId, InstId, SlotId};
use crate::tables::RegId;
use core::ops::Range;
use smallvec::SmallVec;

/// What a debug instruction gives a value to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// Tells it from the function's other variables.
    pub id: u32,
    /// The part that is meant. It loses its value when any of these bits get another.
    pub bits: Range<u32>,
    /// The numbers of the input's blocks that it is followed into.
    pub scope: Range<usize>,
}

impl Variable {
    /// The whole of a variable whose scope is the whole function.
    pub fn new(id: u32) -> Self {
        Self { id, bits: 0..u32::MAX, scope: 0..usize::MAX }
    }
}

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Location {
    /// In this register, which has the shape of the operand.
    Register(RegId),
    /// In a spill slot.
    Slot {
        /// The slot.
        slot: SlotId,
        /// Where in the slot the value starts.
        offset: u16,
        /// Its size.
        bytes: u16,
    },
    /// In no one register or slot.
    Nowhere,
}

/// Why a [`Statement`] is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The input has the instruction here.
    Input,
    /// The variable must now be looked for elsewhere.
    Moved,
    /// The variable is nowhere.
    Lost,
    /// The variable is nowhere, and was last in registers, which are now overwritten or free to
    /// be. A reader that follows writes to registers for itself may ignore this.
    Overwritten,
}

/// A debug instruction to be written into the allocated code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statement {
    /// The block of the allocation.
    pub block: BlockId,
    /// How many of the block's allocated instructions go before it.
    pub position: usize,
    /// The instruction of the input.
    pub inst: InstId,
    /// Why it is here.
    pub cause: Cause,
    pub(super) locations: Locations,
}

pub(super) type Locations = SmallVec<[Location; 2]>;

impl Statement {
    /// One for each register operand of the instruction. If one is nowhere, all are.
    pub fn locations(&self) -> &[Location] {
        &self.locations
    }
}
