//! Where a value is that no instruction needs in a register.

use core::ops::Range;

use super::Machine;
use super::function::{Lowered, Source};
use crate::ir::{InstId, Operand, Register, SlotId};

/// Where a [located](super::Pushed::locate) value or a [variable](Variable) is.
#[derive(Clone, Copy, Debug)]
pub enum Place<M: Machine> {
    /// In a register.
    Reg(M::Reg),
    /// At the start of a slot, which the [`Frame`](super::Frame) locates.
    Slot(SlotId),
    /// Nowhere, since it is what this pushed instruction makes from numbers and symbols alone.
    Constant(InstId),
}

/// Where a [described](super::Builder::describe) variable is as each of some instructions starts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Variable<M: Machine> {
    /// The number that it was given.
    pub number: u32,
    /// Positions among [`Code::insts`](super::Code::insts).
    pub insts: Range<usize>,
    /// A register or a slot.
    pub place: Place<M>,
}

impl<M: Machine> Place<M> {
    /// What an allocated operand says.
    pub(super) fn of(operand: &Operand, lowered: &Lowered) -> Option<Self> {
        match *operand {
            Operand::Slot(slot) => Some(Self::Slot(slot)),
            Operand::Constant(inst) => match lowered.sources[inst] {
                Source::Pushed(inst) => Some(Self::Constant(inst)),
                _ => None,
            },
            _ => match operand.as_reg()?.reg {
                Register::Physical(reg) => reg.try_into().ok().map(Self::Reg),
                Register::Virtual(_) => None,
            },
        }
    }
}

// Deriving this would demand it of `M`.
impl<M: Machine> PartialEq for Place<M> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Reg(ours), Self::Reg(theirs)) => ours == theirs,
            (Self::Slot(ours), Self::Slot(theirs)) => ours == theirs,
            (Self::Constant(ours), Self::Constant(theirs)) => ours == theirs,
            _ => false,
        }
    }
}
