//! The output: a location for each operand, and the edits to make between instructions.
//!
//! These enums are exhaustive on purpose. A caller that skipped a case would write wrong code.

use core::ops::Range;

use super::{Reg, RegSet, VReg};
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

/// Where a value is that no instruction needs in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// In a register or on the stack.
    In(Location),
    /// Nowhere, since it is what this [constant](super::Function::add_constant) makes.
    Constant(InstId),
}

/// Where a [tracked](super::Function::track) virtual register is as each of some instructions starts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Whereabouts {
    /// The virtual register.
    pub vreg: VReg,
    /// The numbers of the instructions.
    pub insts: Range<usize>,
    /// Its place.
    pub place: Place,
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
    /// For each value that the function locates.
    pub(super) places: Vec<Place>,
    /// The instructions that locate any, in order, each with its part of `places`.
    pub(super) locating: Vec<(InstId, Span)>,
    pub(super) whereabouts: Vec<Whereabouts>,
    pub(super) callee_saved: RegSet,
    pub(super) clobbered: RegSet,
}

impl Allocation {
    /// The location of each of an instruction's operands. With `None` the instruction is to be
    /// left out: it cannot be reached, or it is a constant that is not needed there.
    #[inline]
    pub fn locations(&self, inst: InstId) -> Option<&[Location]> {
        Some(&self.locations[(*self.insts.get(inst.index())?)?.range()])
    }

    /// The place of each value that an instruction [locates](super::Function::locate) or has as a
    /// [root](super::Function::add_roots), in the order in which they were given. It holds
    /// throughout the instruction.
    pub fn located(&self, inst: InstId) -> &[Place] {
        let found = self.locating.binary_search_by_key(&inst, |it| it.0);
        found.map_or(&[], |it| &self.places[self.locating[it].1.range()])
    }

    /// Where the tracked virtual registers are while they are live, sorted by register and then by
    /// instruction. The ranges of one register do not overlap.
    pub fn whereabouts(&self) -> &[Whereabouts] {
        &self.whereabouts
    }

    /// The [callee-saved](super::Description::set_callee_saved) registers that the code uses or
    /// clobbers, which its prologue must save.
    pub fn saved(&self) -> RegSet {
        let written = self.edits.iter().map(|&(_, edit)| match edit {
            Edit::Move { to, .. } => to,
            Edit::Repeat { to, .. } => Location::Reg(to),
        });
        let regs = self.locations.iter().copied().chain(written).filter_map(|it| match it {
            Location::Reg(reg) => Some(reg),
            Location::Stack(_) => None,
        });
        let untouched = self.callee_saved - self.clobbered - regs.collect();
        self.callee_saved - untouched
    }

    /// The edits in the order to make them, block after block: those ahead of a block's
    /// instructions, then those on its edges.
    pub fn edits(&self) -> &[(Point, Edit)] {
        &self.edits
    }

    /// The size of the part of the frame that [`Location::Stack`] counts from, with the
    /// [reserved](super::Function::reserve_stack) bytes at its start.
    pub fn frame_bytes(&self) -> u32 {
        self.frame_bytes
    }

    /// All locations, the edits and the size of the frame, for tests of the checker to damage.
    #[doc(hidden)]
    pub fn parts_mut(&mut self) -> (&mut [Location], &mut Vec<(Point, Edit)>, &mut u32) {
        (&mut self.locations, &mut self.edits, &mut self.frame_bytes)
    }

    /// Likewise the places of all that is located.
    #[doc(hidden)]
    pub fn places_mut(&mut self) -> &mut [Place] {
        &mut self.places
    }
}
