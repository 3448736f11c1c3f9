//! The conversion of fields to and from operands. Only generated code has a use for it.

use super::fields::Owner;
pub use super::streams::{Encode, Reader, Writer};
pub use super::text::{debug, display};
use super::{Block, Imm, Kind, Optional, Value};
use crate::ir::{Flags, Operand, RegOperand, Register};
use crate::tables::RegId;
use crate::{Entity, Malformed};

/// A field of an instruction after allocation.
pub trait Decode: Sized {
    /// Takes its operands, if they are of its type.
    fn decode(reader: &mut Reader) -> Option<Self>;
}

impl Encode for Operand {
    fn encode(&self, writer: &mut Writer) {
        writer.push(match *self {
            any if writer.owner == Owner::ANYONE => Ok(any),
            Self::Reg(_) => Err(Malformed::Foreign(Entity::Value)),
            Self::Block(_) => Err(Malformed::Foreign(Entity::Block)),
            Self::Mask(_) => Err(Malformed::Foreign(Entity::Mask)),
            other => Ok(other),
        });
    }
}

impl Decode for Operand {
    fn decode(reader: &mut Reader) -> Option<Self> {
        reader.operands.next().copied()
    }
}

impl<K: Kind> Encode for Value<K> {
    fn encode(&self, writer: &mut Writer) {
        writer.push(self.operand(writer.owner).map(Operand::Reg));
    }
}

impl Encode for RegId {
    fn encode(&self, writer: &mut Writer) {
        writer.operands.push(Operand::physical(*self, Flags::empty()));
    }
}

impl Decode for RegId {
    fn decode(reader: &mut Reader) -> Option<Self> {
        match reader.operands.next()? {
            Operand::Reg(RegOperand { reg: Register::Physical(reg), .. }) => Some(*reg),
            _ => None,
        }
    }
}

impl Encode for Block {
    fn encode(&self, writer: &mut Writer) {
        let operand = writer.owner.admits(self.owner).then_some(Operand::Block(self.id));
        writer.push(operand.ok_or(Malformed::Foreign(Entity::Block)));
    }
}

impl Decode for Block {
    fn decode(reader: &mut Reader) -> Option<Self> {
        match *reader.operands.next()? {
            Operand::Block(block) => Some(reader.labels[block]),
            _ => None,
        }
    }
}

impl Encode for Imm {
    fn encode(&self, writer: &mut Writer) {
        writer.operands.push(match *self {
            Self::Int(value) => Operand::Imm(value),
            Self::Symbol(symbol) => Operand::Symbol(symbol),
        });
    }
}

impl Decode for Imm {
    fn decode(reader: &mut Reader) -> Option<Self> {
        match *reader.operands.next()? {
            Operand::Imm(value) => Some(Self::Int(value)),
            Operand::Symbol(symbol) => Some(Self::Symbol(symbol)),
            _ => None,
        }
    }
}

impl<R: Encode> Encode for Optional<R> {
    fn encode(&self, writer: &mut Writer) {
        match self {
            Self::Reg(reg) => reg.encode(writer),
            Self::Absent => writer.operands.push(Operand::NoReg),
            Self::Slot(slot) => writer.operands.push(Operand::Slot(*slot)),
            Self::Imm(imm) => imm.encode(writer),
        }
    }
}

impl<R: Decode> Decode for Optional<R> {
    fn decode(reader: &mut Reader) -> Option<Self> {
        match *reader.operands.as_slice().first()? {
            Operand::Reg(_) => R::decode(reader).map(Self::Reg),
            Operand::NoReg => reader.operands.next().map(|_| Self::Absent),
            Operand::Slot(slot) => reader.operands.next().map(|_| Self::Slot(slot)),
            _ => Imm::decode(reader).map(Self::Imm),
        }
    }
}
