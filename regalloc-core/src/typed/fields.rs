//! The types of instructions' fields, and their conversion to and from operands.

use core::slice;

use super::{Kind, Value};
use crate::ir::{BlockId, Flags, Operand, RegOperand, Register, SlotId, SymbolId};
use crate::prelude::*;
use crate::tables::RegId;

/// An `imm` operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Imm {
    /// A number.
    Int(i64),
    /// Something that becomes a number later, such as the address of a global.
    Symbol(SymbolId),
}

impl From<i64> for Imm {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

/// An operand whose class is marked `?`: a register `R`, or what stands in for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Optional<R> {
    /// A register.
    Reg(R),
    /// No register.
    Absent,
    /// A spill slot. Only allocated code has these.
    Slot(SlotId),
    /// A number, or a symbol such as a frame object.
    Imm(Imm),
}

/// A field of an instruction before allocation.
pub trait Encode {
    /// Appends its operands. Which of them are defs is left to the opcode.
    fn encode(&self, operands: &mut Vec<Operand>);
}

/// The operands of an allocated instruction that are yet to be decoded.
pub type Reader<'a> = slice::Iter<'a, Operand>;

/// The operands of an instruction that is being encoded.
pub type Writer = Vec<Operand>;

/// A field of an instruction after allocation.
pub trait Decode: Sized {
    /// Takes its operands, if they are of its type.
    fn decode(operands: &mut Reader) -> Option<Self>;
}

impl Encode for Operand {
    fn encode(&self, operands: &mut Vec<Operand>) {
        operands.push(*self);
    }
}

impl Decode for Operand {
    fn decode(operands: &mut Reader) -> Option<Self> {
        operands.next().copied()
    }
}

impl<K: Kind> Encode for Value<K> {
    fn encode(&self, operands: &mut Vec<Operand>) {
        operands.push(self.operand(Flags::empty()));
    }
}

impl Decode for RegId {
    fn decode(operands: &mut Reader) -> Option<Self> {
        match operands.next()? {
            Operand::Reg(RegOperand { reg: Register::Physical(reg), .. }) => Some(*reg),
            _ => None,
        }
    }
}

impl Encode for BlockId {
    fn encode(&self, operands: &mut Vec<Operand>) {
        operands.push(Operand::Block(*self));
    }
}

impl Decode for BlockId {
    fn decode(operands: &mut Reader) -> Option<Self> {
        match operands.next()? {
            Operand::Block(block) => Some(*block),
            _ => None,
        }
    }
}

impl Encode for Imm {
    fn encode(&self, operands: &mut Vec<Operand>) {
        operands.push(match *self {
            Self::Int(value) => Operand::Imm(value),
            Self::Symbol(symbol) => Operand::Symbol(symbol),
        });
    }
}

impl Decode for Imm {
    fn decode(operands: &mut Reader) -> Option<Self> {
        match *operands.next()? {
            Operand::Imm(value) => Some(Self::Int(value)),
            Operand::Symbol(symbol) => Some(Self::Symbol(symbol)),
            _ => None,
        }
    }
}

impl<R: Encode> Encode for Optional<R> {
    fn encode(&self, operands: &mut Vec<Operand>) {
        match self {
            Self::Reg(reg) => reg.encode(operands),
            Self::Absent => operands.push(Operand::NoReg),
            Self::Slot(slot) => operands.push(Operand::Slot(*slot)),
            Self::Imm(imm) => imm.encode(operands),
        }
    }
}

impl<R: Decode> Decode for Optional<R> {
    fn decode(operands: &mut Reader) -> Option<Self> {
        match *operands.as_slice().first()? {
            Operand::Reg(_) => R::decode(operands).map(Self::Reg),
            Operand::NoReg => operands.next().map(|_| Self::Absent),
            Operand::Slot(slot) => operands.next().map(|_| Self::Slot(slot)),
            _ => Imm::decode(operands).map(Self::Imm),
        }
    }
}
