//! Instructions with holes, in which the allocator writes code of its own.

use super::{ClassId, RegId};
use crate::entity::entity;

entity! {
    /// Names an opcode.
    pub struct OpcodeId(u16);
}

/// An instruction with holes. Its opcode's implicit operands are not listed.
#[derive(Clone, Copy, Debug)]
pub struct Template {
    /// The opcode.
    pub opcode: OpcodeId,
    /// One entry for each explicit operand of the opcode, whose role says if it is a def.
    pub args: &'static [Arg],
}

/// What goes into an operand of a [`Template`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arg {
    /// The register that a move, reload or rematerialisation writes; one side of a swap.
    Dest,
    /// The register that a move or spill reads; the other side of a swap.
    Source,
    /// The spill slot.
    Slot,
    /// The block to jump to.
    Block,
    /// The operand at this position of the instruction being rewritten.
    Operand(u8),
    /// The number at this position, with these bits flipped: the opposite condition.
    Flipped(u8, u8),
    /// A number.
    Imm(i64),
    /// A fixed register.
    Reg(RegId),
    /// The absent register.
    NoReg,
}

/// A way to move, swap, spill or reload.
#[derive(Debug)]
pub struct Form {
    /// The registers that [`Arg::Dest`] and [`Arg::Source`] may be. They have one shape, and one
    /// bank unless this is the move that lets a value of the first one's bank live in another.
    pub class: ClassId,
    /// How many bytes of each lane it carries.
    pub bytes: u8,
    /// The alignment that its slot needs.
    pub align: u8,
    /// How many instructions the machine executes for it.
    pub cost: u8,
    /// The instructions. Only a swap has more than one.
    pub code: &'static [Template],
}
