//! What every target's typed API has in common.
//!
//! `target!` declares an enum `Inst<P>` with one variant for each opcode. Its [`Phase`] says what
//! the register operands hold, so that one enum serves on both sides of the allocator:
//!
//! ```text
//! Inst::<Virtual>::ADD32rr { d: sum, a: sum, b: step }           goes into a Builder
//! Inst::<Allocated>::ADD32rr { d: Reg::eax, a, b: Reg::esi }     comes out of `decode`
//! ```
//!
//! A virtual register is typed by its [`Kind`], not by its class. Classes belong to operands: the
//! allocator moves a value to wherever an instruction needs it, within its bank and width.

mod builder;
mod fields;
mod value;

use core::fmt::Debug;

use crate::ir::{AllocatedInst, Allocation, Operand};
use crate::prelude::*;
use crate::tables::{ClassId, OpcodeId, RegId, SubRegId, Target};
pub use builder::Builder;
pub use fields::{Decode, Encode, Imm, Optional, Reader, Writer};
pub use value::Value;

/// A target, as a type. `target!` implements this.
pub trait Machine: Sized + 'static {
    /// Its physical registers.
    type Reg: Copy + Debug + PartialEq + Into<RegId> + TryFrom<RegId>;
    /// Its sub-register indices.
    type SubReg: Into<SubRegId>;
    /// Its instructions before allocation.
    type Inst: VirtualInst;
    /// Its tables.
    const TARGET: &'static Target;
}

/// A bank and a width: what values must share to stand in for each other.
pub trait Kind: 'static {
    /// The target.
    type Machine: Machine;
    /// The class that virtual registers of this kind are declared with. `None` for the kind that
    /// admits any value, which is the [`Machine`] itself.
    const CLASS: Option<ClassId>;
}

impl<M: Machine> Kind for M {
    type Machine = M;
    const CLASS: Option<ClassId> = None;
}

/// Which side of the allocator an instruction is on.
pub trait Phase: Copy {
    /// What a register operand of the kind `K` holds.
    type Reg<K: Kind>: Copy + Debug + PartialEq;
}

/// Before allocation: registers are [`Value`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Virtual {}

/// After allocation: registers are physical.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allocated {}

impl Phase for Virtual {
    type Reg<K: Kind> = Value<K>;
}

impl Phase for Allocated {
    type Reg<K: Kind> = <K::Machine as Machine>::Reg;
}

/// A target's instructions before allocation. `target!` implements this.
pub trait VirtualInst {
    /// Appends the described operands, and returns the opcode.
    fn encode(&self, operands: &mut Vec<Operand>) -> OpcodeId;
}

/// A target's instructions after allocation. `target!` implements this.
pub trait DecodedInst: Sized {
    /// The instruction with this opcode and these operands, if they fit it.
    fn from_parts(opcode: OpcodeId, operands: &[Operand]) -> Option<Self>;

    /// The typed form of an allocated instruction, without its implicit and variadic operands.
    ///
    /// `None` if the description lacks its opcode, or an operand is not what was described.
    fn decode(allocation: &Allocation, inst: &AllocatedInst) -> Option<Self> {
        Self::from_parts(inst.opcode?, allocation.operands_of(inst))
    }
}
