//! The traits by which `target!` makes types of a target, and the two phases of an instruction.

use core::fmt::{Debug, Display};

use super::streams::{Encode, Reader, Writer};
use crate::tables::{ClassId, OpcodeId, RegId, SubRegId, Target};

/// A target, as a type. Only `target!` implements this.
pub trait Machine: Copy + Debug + 'static {
    /// Its physical registers.
    type Reg: Copy + Debug + PartialEq + Into<RegId> + TryFrom<RegId> + Encode;
    /// Its sub-register indices.
    type SubReg: Into<SubRegId>;
    /// Its instructions.
    type Inst<P: Phase>: Copy + Debug + Display;
    /// Its tables.
    const TARGET: &'static Target;

    /// The first opcode that is marked `copy`.
    #[doc(hidden)]
    const COPY: Option<OpcodeId>;
    /// Writes the described operands, and returns the opcode.
    #[doc(hidden)]
    fn encode<P: Phase>(inst: &Self::Inst<P>, operands: &mut Writer) -> OpcodeId;
    /// The instruction with this opcode and these operands, if they fit it.
    #[doc(hidden)]
    fn decode(opcode: OpcodeId, operands: &mut Reader) -> Option<Self::Inst<Allocated>>;
}

/// A bank and a width: what values must share to stand in for each other.
///
/// The kinds of a target are the types in its module `class`, and its [`Machine`] for "any".
/// Only `target!` implements this.
pub trait Kind: 'static {
    /// The target.
    type Machine: Machine;
    /// The largest class of this kind. `None` for the kind that admits any value.
    const CLASS: Option<ClassId>;
}

impl<M: Machine> Kind for M {
    type Machine = M;
    const CLASS: Option<ClassId> = None;
}

/// Which side of the allocator an instruction is on.
pub trait Phase: Copy + sealed::Sealed + 'static {
    /// What a register operand of the kind `K` holds.
    type Reg<K: Kind>: Copy + Debug + PartialEq + Encode;
}

/// Before allocation: registers are [`Value`](super::Value)s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Virtual {}

/// After allocation: registers are physical.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allocated {}

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Virtual {}
    impl Sealed for super::Allocated {}
}

impl Phase for Allocated {
    type Reg<K: Kind> = <K::Machine as Machine>::Reg;
}
