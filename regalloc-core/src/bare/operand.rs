//! What an instruction asks of one operand.

use super::{Reg, Subset, VReg};

/// Where an operand may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Constraint {
    /// In any register of its bank.
    Register,
    /// In a register of this subset.
    Within(Subset),
    /// In this register.
    Fixed(Reg),
    /// For a def: in the register of the use at this position.
    Reuse(u16),
    /// In a register or on the stack. At most one such operand of an instruction is taken from or
    /// left in its value's own slot.
    Anywhere,
    /// On the stack, as a copy that lasts for this instruction.
    Stack,
    /// For a def of an entry's first instruction: the value is found at this offset, among the
    /// [bytes that are the caller's](super::Function::reserve_stack). It is read from there for as
    /// long as it lives, and never stored.
    Home(u16),
}

/// What an instruction does with a virtual register.
///
/// An instruction reads its uses, then writes its defs and its clobbers. So a def may get the
/// register of a use, unless one of the two is [`exclusive`](Self::exclusive).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operand {
    /// The virtual register.
    pub vreg: VReg,
    /// Where it may be.
    pub constraint: Constraint,
    /// Whether it is written, and not read.
    pub is_def: bool,
    /// Whether it holds its place throughout the instruction.
    pub is_exclusive: bool,
}

impl Operand {
    /// A use.
    #[inline]
    pub fn read(vreg: VReg, constraint: Constraint) -> Self {
        Self { vreg, constraint, is_def: false, is_exclusive: false }
    }

    /// A def.
    #[inline]
    pub fn write(vreg: VReg, constraint: Constraint) -> Self {
        Self { is_def: true, ..Self::read(vreg, constraint) }
    }

    /// Makes a def early, so that it shares with no use. Makes a use late, so that it shares with
    /// no def and no clobber.
    #[inline]
    #[must_use]
    pub fn exclusive(self) -> Self {
        Self { is_exclusive: true, ..self }
    }
}
