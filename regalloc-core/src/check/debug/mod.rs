//! Where the values that debug instructions name are, once the function is allocated.
//!
//! The allocator passes over debug instructions, so they cannot change the code.
//! [`Checker::locate`] then works out from the finished code what should stand in their place:
//!
//! ```text
//! %0 = LOAD ...          $rax = LOAD ...
//! VALUE %0, "x"          VALUE $rax, "x"        Input
//!                        STORE slot 0, $rax
//!                        VALUE slot 0, "x"      Moved, ahead of the call that overwrites $rax
//! CALL f                 CALL f
//! ...                    STORE slot 0, $rcx
//!                        VALUE nowhere, "x"     Lost
//! ```
//!
//! A variable has the value that its operand had at the instruction, whatever becomes of that
//! virtual register. A statement holds until the variable's next. At the start of a block, it
//! holds on if it is the same on every way in.

// To the checker, a debug instruction is a copy into names of its own (`assignments`). A place
// for those is guessed along one path (`guesses`) and then proved along all, like any read. So
// a bad guess can lose a location, but never give a wrong one.

mod assignments;
mod following;
mod guesses;
mod search;
mod tenants;

use super::subject::Subject;
use super::{CheckError, Checker};
use crate::ir::{AllocatedInst, Allocation, BlockId, Function, InstId, Operand, SlotId};
use crate::prelude::*;
use crate::tables::{RegId, Traits};
use assignments::Assignments;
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
    locations: Locations,
}

type Locations = SmallVec<[Location; 2]>;

impl Statement {
    /// One for each register operand of the instruction. If one is nowhere, all are.
    pub fn locations(&self) -> &[Location] {
        &self.locations
    }
}

impl Checker<'_> {
    /// The statements that take the place of all debug instructions of `allocation`, sorted by
    /// block and position.
    ///
    /// `variable` is asked once for each debug instruction. One that has none is stated once and
    /// not followed. This does not check the allocation, though it may come upon a fault.
    pub fn locate(
        &mut self,
        function: &Function,
        allocation: &Allocation,
        variable: impl FnMut(InstId) -> Option<Variable>,
    ) -> Result<Vec<Statement>, CheckError> {
        if !function.insts.iter().any(|inst| inst.traits.contains(Traits::DEBUG)) {
            return Ok(Vec::new());
        }
        let subject = &Subject::new(&self.machine, function, allocation);
        let assignments = Assignments::new(subject, variable);
        let mut statements = following::statements(subject, &mut self.state, &assignments)?;
        statements.sort_by_key(|statement| (statement.block, statement.position));
        Ok(statements)
    }
}

/// The slot that an instruction reads or writes.
fn slot_named_by(subject: &Subject, inst: &AllocatedInst) -> Option<SlotId> {
    subject.allocation.operands_of(inst).iter().find_map(|operand| match *operand {
        Operand::Slot(slot) => Some(slot),
        _ => None,
    })
}

/// The debug instructions of a block, each with the position just after the last instruction of
/// the input before it. What is inserted from there on serves the next one.
fn debug_insts<'a>(
    subject: &Subject<'a>,
    block: BlockId,
) -> impl Iterator<Item = (InstId, usize)> + use<'a> {
    let (function, mut earliest) = (subject.function, 0);
    subject.allocation.insts_of(block).iter().enumerate().filter_map(move |(position, inst)| {
        let id = inst.origin.in_place_of()?;
        let is_debug = function.insts.get(id.index())?.traits.contains(Traits::DEBUG);
        earliest = if is_debug { earliest } else { position + 1 };
        is_debug.then_some((id, earliest))
    })
}
