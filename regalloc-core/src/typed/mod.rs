//! The allocator as a library: typed instructions in, and typed instructions out.
//!
//! `target!` declares an enum `Inst<P>` with one variant for each opcode. Its [`Phase`] says what
//! the register operands hold, so that one enum serves on both sides of the allocator:
//!
//! ```text
//! Setup -> Builder -> Function -> Allocator -> Code
//!          Inst<Virtual>                       Inst<Allocated>
//! ```
//!
//! A [`Value`] is typed by its [`Kind`], not by its class. Classes belong to operands: the
//! allocator moves a value to wherever an instruction needs it, within its bank and width.
//!
//! ```
//! # use regalloc_no_std as regalloc_targets;
//! use regalloc_core::typed::{Allocator, Builder, Setup};
//! use regalloc_targets::riscv64::{Inst, Machine, Reg};
//!
//! let mut builder = Builder::new("square", &Setup::<Machine>::baseline()?);
//! let (x, square) = (builder.argument(Reg::x11), builder.value());
//! builder.push(Inst::MUL { d: square, a: x, b: x });
//! builder.push(Inst::PseudoRET {}).input(Reg::x10, square);
//!
//! let code = Allocator::new().allocate(&builder.finish()?)?;
//! let insts: Vec<_> = code.insts().iter().map(|placed| placed.inst).collect();
//! assert!(matches!(insts[..], [Inst::MUL { d: Reg::x10, a: Reg::x11, .. }, Inst::PseudoRET {}]));
//! # Ok::<(), regalloc_core::Error>(())
//! ```

mod allocator;
mod builder;
mod code;
#[doc(hidden)]
pub mod codec;
mod draft;
mod features;
mod fields;
mod frame;
mod function;
mod lower;
mod pushed;
mod setup;
mod value;

use core::fmt::Debug;

use crate::tables::{ClassId, OpcodeId, RegId, SubRegId, Target};
pub use allocator::Allocator;
pub use builder::Builder;
pub use code::{Code, CodeBlock, Origin, Placed};
pub use fields::{Block, Imm, Optional};
pub use frame::Frame;
pub use function::Function;
pub use pushed::Pushed;
pub use setup::Setup;
pub use value::Value;

/// A target, as a type. Only `target!` implements this.
pub trait Machine: Copy + Debug + 'static {
    /// Its physical registers.
    type Reg: Copy + Debug + PartialEq + Into<RegId> + TryFrom<RegId>;
    /// Its sub-register indices.
    type SubReg: Into<SubRegId>;
    /// Its instructions.
    type Inst<P: Phase>: Copy + Debug;
    /// Its tables.
    const TARGET: &'static Target;

    /// The first opcode that is marked `copy`.
    #[doc(hidden)]
    const COPY: Option<OpcodeId>;
    /// Writes the described operands, and returns the opcode.
    #[doc(hidden)]
    fn encode(inst: &Self::Inst<Virtual>, operands: &mut codec::Writer) -> OpcodeId;
    /// The instruction with this opcode and these operands, if they fit it.
    #[doc(hidden)]
    fn decode(opcode: OpcodeId, operands: &mut codec::Reader) -> Option<Self::Inst<Allocated>>;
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
pub trait Phase: Copy + sealed::Sealed {
    /// What a register operand of the kind `K` holds.
    type Reg<K: Kind>: Copy + Debug + PartialEq;
}

/// Before allocation: registers are [`Value`]s.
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

impl Phase for Virtual {
    type Reg<K: Kind> = Value<K>;
}

impl Phase for Allocated {
    type Reg<K: Kind> = <K::Machine as Machine>::Reg;
}
