//! What the shim and the allocator say to each other. `shim/interface.h` has the same declarations.
//!
//! Opcodes, registers, classes and sub-register indices go by LLVM's numbers. Blocks, instructions,
//! symbols and masks go by their positions in the arrays here.

use std::marker::PhantomData;
use std::ops::{Deref, Range};

/// In place of a position or a number.
pub const NONE: u32 = u32::MAX;

/// An array that the other side owns.
#[repr(C)]
pub struct Slice<'a, T> {
    items: *const T,
    count: usize,
    owner: PhantomData<&'a [T]>,
}

impl<T> Deref for Slice<'_, T> {
    type Target = [T];

    #[allow(unsafe_code)]
    fn deref(&self) -> &[T] {
        if self.count == 0 {
            return &[];
        }
        // SAFETY: it was made from a slice, or by the shim from an array that outlives the call.
        unsafe { std::slice::from_raw_parts(self.items, self.count) }
    }
}

impl<'a, T> From<&'a [T]> for Slice<'a, T> {
    fn from(items: &'a [T]) -> Self {
        Self { items: items.as_ptr(), count: items.len(), owner: PhantomData }
    }
}

impl<T> Default for Slice<'_, T> {
    fn default() -> Self {
        Self { items: std::ptr::null(), count: 0, owner: PhantomData }
    }
}

pub type Text<'a> = Slice<'a, u8>;

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        text.as_bytes().into()
    }
}

impl Text<'_> {
    /// Empty unless it is UTF-8, as is all that a description can ask about.
    pub fn as_str(&self) -> &str {
        str::from_utf8(self).unwrap_or_default()
    }
}

/// A run of positions in an array.
#[repr(C)]
#[derive(Clone, Copy, Default)]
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

#[repr(C)]
pub struct Pair<'a> {
    pub name: Text<'a>,
    pub value: Text<'a>,
}

/// A place in LLVM's pipeline: before or after one of the runs of a pass, counted from 0.
#[repr(C)]
#[derive(Default)]
pub struct Boundary {
    pub pass: Text<'static>,
    pub instance: u32,
    pub is_after: bool,
}

/// How the shim is to set up one pipeline.
#[repr(C)]
#[derive(Default)]
pub struct Plan<'a> {
    /// Why nothing can be compiled, or empty.
    pub error: Text<'a>,
    /// Why we cannot allocate for this triple, or empty.
    pub lacking: Text<'a>,
    /// Our pass takes the place of those in between.
    pub cut: Boundary,
    pub resume: Boundary,
    /// The options of LLVM to set.
    pub flags: Slice<'a, Pair<'static>>,
    /// The folder for the MIR of functions that fail, or empty.
    pub save_in: Text<'a>,
    pub falls_back: bool,
    pub reports: bool,
    /// Whether [`Facts::target_info`] and its fields are worth the trouble.
    pub wants_target_info: bool,
}

/// LLVM's names, indexed by its numbers.
#[repr(C)]
#[derive(Default)]
pub struct Names<'a> {
    pub opcodes: Slice<'a, Text<'a>>,
    pub regs: Slice<'a, Text<'a>>,
    pub classes: Slice<'a, Text<'a>>,
    pub sub_regs: Slice<'a, Text<'a>>,
}

/// What the fields of an [`Operand`] hold.
#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(dead_code, reason = "some come only from the shim")]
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
#[derive(Clone, Copy)]
pub struct Operand {
    pub kind: OperandKind,
    /// The bits of [`regalloc_core::ir::Flags`].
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
    #[derive(Clone, Copy)]
    pub struct InstFlags: u32 {
        const TERMINATOR = 1;
        /// It carries a symbol or a marker.
        const UNIQUE = 1 << 1;
        const BUNDLED = 1 << 2;
        /// It is no part of the function. It asks where a result of the instruction before it is,
        /// in case that does not keep its number.
        const PROBE = 1 << 3;
    }
}

/// Of a debug instruction's operands, only the registers are given.
#[repr(C)]
pub struct Inst {
    pub opcode: u32,
    pub flags: InstFlags,
    pub operands: Span,
    pub memory: Span,
}

#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(dead_code, reason = "they come from the shim")]
pub enum Place {
    Other,
    Constants,
    FixedObject,
    ImmutableObject,
}

/// A memory operand.
#[repr(C)]
pub struct Memory {
    pub place: Place,
    pub stores: bool,
    /// Volatile or atomic.
    pub is_ordered: bool,
    /// Both dereferenceable and invariant.
    pub is_marked: bool,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Edge {
    pub block: u32,
    pub weight: u32,
}

#[repr(C)]
pub struct Block {
    pub insts: Span,
    pub edges: Span,
    pub live_ins: Span,
    pub is_pad: bool,
}

#[repr(C)]
pub struct VirtualReg {
    /// [`NONE`] if nothing names it.
    pub class: u32,
    /// A physical register, or 0.
    pub hint: u32,
}

#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(dead_code, reason = "they come from the shim")]
pub enum SymbolKind {
    Other,
    /// A global, an external symbol, a constant or a frame object.
    Object,
    /// A frame object whose place is only known at run time.
    VariableObject,
    JumpTable,
}

#[repr(C)]
pub struct Symbol {
    pub kind: SymbolKind,
    pub has_target_flags: bool,
    pub table: u32,
}

#[repr(C)]
pub struct Mask<'a> {
    /// Empty unless it is one of the target's named masks.
    pub name: Text<'a>,
    /// A bit for each register that is preserved.
    pub bits: Slice<'a, u32>,
}

/// The source variable that a debug instruction is about.
#[repr(C)]
pub struct Variable {
    pub inst: u32,
    pub id: u32,
    pub bits: Span,
    /// The blocks in which it can be seen.
    pub scope: Span,
}

#[repr(C)]
#[derive(Default)]
pub struct Facts<'a> {
    pub triple: Text<'a>,
    /// Words among which is its calling convention.
    pub keywords: Text<'a>,
    /// The YAML of what MIR has under `machineFunctionInfo`.
    pub target_info: Text<'a>,
    pub attributes: Slice<'a, Pair<'a>>,
    /// The values of its MIR header, by their dotted paths.
    pub fields: Slice<'a, Pair<'a>>,
    /// A bit for each register that LLVM reserves.
    pub reserved: Slice<'a, usize>,
    pub returns_twice: bool,
    pub has_tail_call: bool,
}

#[repr(C)]
#[derive(Default)]
pub struct Function<'a> {
    pub name: Text<'a>,
    pub facts: Facts<'a>,
    pub blocks: Slice<'a, Block>,
    pub insts: Slice<'a, Inst>,
    pub operands: Slice<'a, Operand>,
    pub memory: Slice<'a, Memory>,
    pub edges: Slice<'a, Edge>,
    pub live_ins: Slice<'a, u32>,
    pub vregs: Slice<'a, VirtualReg>,
    pub symbols: Slice<'a, Symbol>,
    pub masks: Slice<'a, Mask<'a>>,
    pub jump_tables: Slice<'a, Span>,
    pub jump_table_entries: Slice<'a, u32>,
    /// In the order of their instructions.
    pub variables: Slice<'a, Variable>,
}

/// What the operands of an [`Edit`] are.
#[repr(u8)]
#[derive(Clone, Copy)]
pub enum Action {
    /// Registers and blocks that replace the source's operands at the positions `other`, or are
    /// appended where that is [`NONE`].
    Patch,
    /// All operands of the instruction, which may have another opcode and need have no source.
    Rewrite,
    /// Where the registers of a debug instruction are: a register, a slot or `NoReg` for each.
    Locate,
}

bitflags::bitflags! {
    #[repr(transparent)]
    #[derive(Clone, Copy)]
    pub struct EditFlags: u8 {
        /// It is made of a copy of its source.
        const REPEATS = 1;
        const KEEPS_NUMBER = 1 << 1;
        const KEEPS_OPERATION = 1 << 2;
        const KEEPS_CLAIMS = 1 << 3;
        const LOADS_SLOT = 1 << 4;
        const STORES_SLOT = 1 << 5;
    }
}

/// An instruction of the allocated function.
#[repr(C)]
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
pub struct EditedBlock {
    /// The block of the input that it is, or [`NONE`].
    pub source: u32,
    pub edits: Span,
    pub edges: Span,
    pub live_ins: Span,
    /// Its edges are not those of its source.
    pub is_rewired: bool,
    pub is_asm_label: bool,
}

#[repr(C)]
pub struct Slot {
    /// As MIR spells it, or empty.
    pub stack_id: Text<'static>,
    pub bytes: u32,
    pub alignment: u32,
}

/// The entries of a jump table that lead to one block must lead to another.
#[repr(C)]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Redirection {
    pub table: u32,
    pub from: u32,
    pub to: u32,
}

/// It lasts until the next call.
#[repr(C)]
#[derive(Default)]
pub struct Outcome<'a> {
    /// Why the function cannot be allocated, or empty.
    pub error: Text<'a>,
    /// The instruction that the error is about, or [`NONE`].
    pub culprit: u32,
    /// The opcodes that the description lacks, each the first time that it is met.
    pub undescribed: Slice<'a, u32>,
    /// In layout order.
    pub blocks: Slice<'a, EditedBlock>,
    pub edits: Slice<'a, Edit>,
    pub operands: Slice<'a, Operand>,
    pub edges: Slice<'a, Edge>,
    pub live_ins: Slice<'a, u32>,
    /// The instructions that are gone, but for their repeats.
    pub dropped: Slice<'a, u32>,
    pub slots: Slice<'a, Slot>,
    pub redirections: Slice<'a, Redirection>,
    /// What LLVM must read in place of [`Facts::target_info`], or empty.
    pub target_info: Text<'a>,
}

const _: () = {
    assert!(size_of::<Plan>() == 120 && size_of::<Function>() == 312);
    assert!(size_of::<Outcome>() == 184 && size_of::<Operand>() == 16);
    assert!(size_of::<Inst>() == 24 && size_of::<Edit>() == 20);
};
