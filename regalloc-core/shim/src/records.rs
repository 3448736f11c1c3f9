//! The items of the messages' arrays. `cpp/records.h` has the same declarations.
//!
//! Opcodes, registers, classes and sub-register indices go by LLVM's numbers. Blocks, instructions,
//! symbols and masks go by their positions in the arrays.

#![allow(missing_docs, reason = "only what a name leaves open is said")]

use std::ops::Range;

use bytemuck::{CheckedBitPattern, NoUninit, Pod, Zeroable};

/// In place of a position or a number.
pub const NONE: u32 = u32::MAX;

/// A run of positions in an array.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// What the fields of an [`Operand`] hold.
#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq, CheckedBitPattern, NoUninit)]
pub enum OperandKind {
    NoReg,
    /// `detail` is its sub-register index, and `other` the position of the def that it is tied to
    /// unless its opcode says so.
    Virtual,
    /// `other` is as for a virtual register, except in a [patch](Action::Patch).
    Physical,
    Imm,
    Block,
    Mask,
    /// On the way back, `other` is a signed number to add to it.
    Symbol,
    /// As the location of a value, `detail` is its size and `other` its offset.
    Slot,
}

#[repr(C)]
#[derive(Clone, Copy, CheckedBitPattern, NoUninit)]
pub struct Operand {
    pub kind: OperandKind,
    /// The bits of the engine's `Flags`.
    pub flags: u8,
    pub detail: u16,
    pub other: u32,
    /// The number, or the position of what is named.
    pub value: i64,
}

impl Operand {
    pub fn new(kind: OperandKind, value: i64) -> Self {
        Self { kind, flags: 0, detail: 0, other: NONE, value }
    }
}

bitflags::bitflags! {
    #[repr(transparent)]
    #[derive(Clone, Copy, Pod, Zeroable)]
    pub struct InstFlags: u32 {
        const TERMINATOR = 1;
        /// It carries a symbol or a marker.
        const UNIQUE = 1 << 1;
        const BUNDLED = 1 << 2;
        /// It is no part of the function. It asks where a result of the instruction before it is,
        /// in case that does not keep its number.
        const PROBE = 1 << 3;
        const TAIL_CALL = 1 << 4;
        const BARRIER = 1 << 5;
        /// It returns from a funclet, which no register survives.
        const ENDS_FUNCLET = 1 << 6;
    }
}

/// Of a debug instruction's operands, only the registers are given.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Inst {
    pub opcode: u32,
    pub flags: InstFlags,
    pub operands: Span,
    pub memory: Span,
}

#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq, CheckedBitPattern)]
pub enum Place {
    Other,
    Constants,
    FixedObject,
    ImmutableObject,
}

/// A memory operand.
#[repr(C)]
#[derive(Clone, Copy, CheckedBitPattern)]
pub struct Memory {
    pub place: Place,
    pub stores: bool,
    /// Volatile or atomic.
    pub is_ordered: bool,
    /// Both dereferenceable and invariant.
    pub is_marked: bool,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Edge {
    pub block: u32,
    pub weight: u32,
}

#[repr(C)]
#[derive(Clone, Copy, CheckedBitPattern)]
pub struct Block {
    pub insts: Span,
    pub edges: Span,
    pub live_ins: Span,
    pub is_pad: bool,
    pub is_funclet: bool,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct VirtualReg {
    /// [`NONE`] if nothing names it.
    pub class: u32,
    /// A physical register, or 0.
    pub hint: u32,
}

/// The register that a sub-register index names in another.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Part {
    pub whole: u16,
    pub index: u16,
    pub reg: u16,
}

#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq, CheckedBitPattern)]
pub enum SymbolKind {
    Other,
    /// A global, an external symbol, a constant or a frame object.
    Object,
    /// A frame object whose place is only known at run time.
    VariableObject,
    JumpTable,
}

#[repr(C)]
#[derive(Clone, Copy, CheckedBitPattern)]
pub struct Symbol {
    pub kind: SymbolKind,
    pub has_target_flags: bool,
    pub table: u32,
}

/// The source variable that a debug instruction is about.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Variable {
    pub inst: u32,
    pub id: u32,
    pub bits: Span,
    /// The blocks in which it can be seen.
    pub scope: Span,
}

/// What the operands of an [`Edit`] are.
#[repr(u8)]
#[derive(Clone, Copy, NoUninit)]
pub enum Action {
    /// Registers and blocks that replace the source's operands at the positions `other`, or are
    /// appended where that is [`NONE`]. A slot replaces an operand that is only located.
    Patch,
    /// All operands of the instruction, which may have another opcode and need have no source.
    Rewrite,
    /// Where the registers of a debug instruction are: a register, a slot or `NoReg` for each.
    /// With no operands, they stay as they are.
    Locate,
}

bitflags::bitflags! {
    #[repr(transparent)]
    #[derive(Clone, Copy, Pod, Zeroable)]
    pub struct EditFlags: u8 {
        /// It is made of a copy of its source.
        const REPEATS = 1;
        const KEEPS_NUMBER = 1 << 1;
        const KEEPS_OPERATION = 1 << 2;
        const KEEPS_CLAIMS = 1 << 3;
        const LOADS_SLOT = 1 << 4;
        const STORES_SLOT = 1 << 5;
        /// The size of that access is to be multiplied by the machine's scale.
        const IS_SCALABLE = 1 << 6;
    }
}

/// An instruction of the allocated function.
#[repr(C)]
#[derive(Clone, Copy, NoUninit)]
pub struct Edit {
    pub action: Action,
    pub flags: EditFlags,
    pub slot_bytes: u16,
    pub source: u32,
    pub opcode: u32,
    pub operands: Span,
}

/// A block of the allocated function. Operands and edges name these by their positions.
#[repr(C)]
#[derive(Clone, Copy, NoUninit)]
pub struct EditedBlock {
    /// The block of the input that it is, or [`NONE`].
    pub source: u32,
    pub edits: Span,
    pub edges: Span,
    pub live_ins: Span,
    /// Its edges are not those of its source.
    pub is_rewired: bool,
    pub is_asm_label: bool,
    pub padding: u16,
}

/// The entries of a jump table that lead to one block must lead to another.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
pub struct Redirection {
    pub table: u32,
    pub from: u32,
    pub to: u32,
}

const _: () = assert!(size_of::<Operand>() == 16 && size_of::<Inst>() == 24);
const _: () = assert!(size_of::<Edit>() == 20 && size_of::<EditedBlock>() == 32);
