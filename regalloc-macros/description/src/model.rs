//! A description with its names resolved: what `check` makes and `emit` writes out.
//!
//! It mirrors `regalloc_core::tables`, and also keeps what only the typed API needs. An index is a
//! position in the table of that kind.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use crate::names::Names;
use crate::parse::manifest;

/// `regalloc_core::tables::MAX_UNITS`. The emitted code asserts that the two agree.
pub const MAX_UNITS: usize = 704;
/// `regalloc_core::tables::MAX_LANE_BYTES`, likewise.
pub const MAX_LANE_BYTES: usize = 64;

pub struct Machine {
    pub name: String,
    pub registers: Registers,
    pub modes: Names<Mode>,
    pub whole_slots: bool,
    pub groups: Names<Group>,
    pub opcodes: Names<Opcode>,
    pub neighbour_rules: Names<NeighbourRule>,
    pub jump: Template,
    pub undefined: Option<Template>,
    pub costs: Costs,
    pub policy: Policy,
    pub llvm: Option<HandOff>,
}

/// The prices that are stated, each by its field in the tables.
pub struct Costs {
    pub time: Vec<(&'static str, f32)>,
    pub bytes: Vec<(&'static str, f32)>,
    pub pairs: bool,
}

pub struct HandOff {
    pub written: manifest::HandOff,
    /// The bank of each of its kinds of slot.
    pub slot_banks: Vec<usize>,
    pub cfi_scratch: Vec<usize>,
    /// The bank of its first round.
    pub first_bank: Option<usize>,
    pub places: Places,
}

/// Where things are declared, as `tables::Places` has it.
#[derive(Default)]
pub struct Places {
    pub files: Vec<String>,
    pub lines: Vec<u8>,
}

pub struct Registers {
    pub banks: Names<Bank>,
    pub regs: Names<Reg>,
    pub sub_regs: Names<Part>,
    /// The class that names the parts at an index, for those that have several names.
    pub sub_reg_classes: BTreeMap<usize, usize>,
    /// For an index that means another in one bank, that bank and that other.
    pub sub_reg_exceptions: BTreeMap<usize, (usize, usize)>,
    pub classes: Names<Class>,
    pub masks: Names<Vec<usize>>,
}

impl Registers {
    /// Whether a value may be given any unit of this register.
    pub fn is_allocated(&self, reg: usize) -> bool {
        let reg = &self.regs[reg];
        reg.units().any(|unit| self.banks[reg.bank].order.contains(&unit))
    }
}

#[derive(Default)]
pub struct Bank {
    pub units: Range<usize>,
    pub bytes: u8,
    pub order: Vec<usize>,
    pub compact: Vec<usize>,
    pub mask: Option<usize>,
    pub flags: Vec<usize>,
    pub views: Vec<View>,
    pub scalable: Option<Scalable>,
}

pub struct Scalable {
    pub bytes: u8,
    pub by: Option<usize>,
}

pub struct View {
    pub offset: u8,
    pub bytes: u8,
    /// A variant of `regalloc_core::tables::Rest`.
    pub rest: &'static str,
}

/// The same bytes of a run of lanes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Part {
    /// For a register, its first unit.
    pub lane: usize,
    pub lanes: u8,
    pub offset: u8,
    pub bytes: u8,
}

pub struct Reg {
    pub bank: usize,
    pub part: Part,
    /// How many lanes each piece of its name stands for.
    pub group: u8,
    pub constant: bool,
    pub clears: bool,
}

impl Reg {
    pub fn units(&self) -> Range<usize> {
        self.part.lane..self.part.lane + usize::from(self.part.lanes)
    }

    /// Its bank, lanes and bytes: what registers must share to hold the same values.
    pub fn shape(&self) -> (usize, u8, u8) {
        (self.bank, self.part.lanes, self.part.bytes)
    }
}

/// A class whose definition is at fault has no members, and passes every later check.
#[derive(Clone, Default)]
pub struct Class {
    pub regs: Vec<usize>,
    pub bytes: u8,
}

#[derive(Default)]
pub struct Mode {
    pub lacks: Vec<usize>,
    /// The mode whose forms and classes it has too.
    pub like: Option<usize>,
    pub jump: Option<Template>,
    pub moves: Vec<Form>,
    pub swaps: Vec<Form>,
    pub spills: Vec<Form>,
    pub reloads: Vec<Form>,
}

#[derive(Clone)]
pub struct Form {
    pub class: usize,
    pub bytes: u8,
    pub align: u8,
    pub cost: u8,
    pub code: Vec<Template>,
}

pub struct NeighbourRule {
    pub when: usize,
    pub others: usize,
}

pub struct Group {
    pub doc: String,
    pub operands: Vec<Operand>,
    /// How it addresses a spill slot.
    pub slot: Option<Vec<Arg>>,
    pub address: Option<Address>,
}

#[derive(Clone, Default)]
pub struct Opcode {
    pub doc: String,
    /// The operands as they are declared.
    pub fields: Vec<Field>,
    /// The operands as they are in MIR, with groups spelled out.
    pub operands: Vec<Operand>,
    pub clobbers: Vec<usize>,
    pub reads: Vec<usize>,
    pub traits: BTreeSet<String>,
    pub flagless: Option<Template>,
    pub extended: Option<Template>,
    pub rebanked: Option<usize>,
    pub lanewise: Option<usize>,
    pub shorter: Option<Shorter>,
    pub folds: Vec<Fold>,
    pub variants: Vec<Variant>,
    pub address: Option<Address>,
    pub sum: Option<Sum>,
    pub refusal: Option<String>,
}

/// One operand, or one group of them.
#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub group: Option<usize>,
    pub operands: Range<usize>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Operand {
    pub name: String,
    pub role: Role,
    pub holds: Holds,
    /// One for each mode, one for all, or none.
    pub classes: Vec<usize>,
    /// Its class is at fault, so it has none, and passes every later check.
    pub faulty: bool,
    pub tied_to: Option<usize>,
    /// For an immediate whose encoding is limited, what it can hold.
    pub numbers: Option<Rc<Numbers>>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Numbers {
    /// How messages spell them.
    pub text: String,
    /// Rising, with their ends included and a gap between any two.
    pub ranges: Vec<(i64, i64)>,
}

impl Operand {
    pub fn class(&self, mode: usize) -> Option<usize> {
        self.classes.get(mode).or(self.classes.first()).copied()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Use,
    Def,
    EarlyDef,
    Other,
}

impl Role {
    pub fn is_def(self) -> bool {
        matches!(self, Self::Def | Self::EarlyDef)
    }
}

/// What an instance may have in an operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Holds {
    Register,
    OptionalRegister,
    Immediate,
    Block,
    Anything,
}

#[derive(Clone)]
pub struct Fold {
    pub load: Option<usize>,
    pub twin: Option<usize>,
    pub store: Option<usize>,
    pub tie: Option<usize>,
    pub bytes: u8,
    pub align: u8,
    pub when: Option<Guard>,
    pub form: Template,
}

/// All of a fold but its form.
pub type FoldKey = ([Option<usize>; 4], u8, u8, Option<Guard>);

impl Fold {
    pub fn key(&self) -> FoldKey {
        ([self.load, self.twin, self.store, self.tie], self.bytes, self.align, self.when)
    }
}

#[derive(Clone)]
pub struct Variant {
    pub tie: Option<usize>,
    pub when: Option<Guard>,
    pub form: Template,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Guard {
    pub operand: usize,
    pub min: i64,
    pub max: i64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: usize,
    pub offset: usize,
    pub bits: u8,
    pub symbol_bits: u8,
    pub blanks: Vec<(usize, Arg)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Sum {
    pub base: usize,
    pub offset: usize,
    pub subtracts: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Template {
    pub opcode: usize,
    pub args: Vec<Arg>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Arg {
    Dest,
    Source,
    Slot,
    Block,
    Operand(usize),
    Flipped(usize, u8),
    Imm(i64),
    Reg(usize),
    NoReg,
}

#[derive(Default)]
pub struct Policy {
    pub default_cpu: String,
    pub cpus: Vec<String>,
    pub features: Vec<String>,
    pub implications: Vec<Implications>,
    pub facts: Vec<Expr>,
    pub refusals: Vec<(Expr, Vec<Expr>)>,
    pub lost_in_text: Vec<(Expr, Vec<Expr>)>,
    pub modes: Vec<(Expr, usize)>,
    pub reserved: Vec<(Expr, Vec<usize>)>,
    pub frame_scratch: Vec<(Expr, FrameScratch)>,
    pub stack_align: Option<Expr>,
    pub reserving_fields: Vec<String>,
    pub callee_saved: Vec<(Expr, Vec<usize>)>,
    pub budgets: Vec<(Vec<usize>, Expr)>,
    pub occupancy: Option<Expr>,
    pub amendments: Vec<(Expr, (String, Vec<Expr>))>,
    pub spill_lanes: Option<(usize, usize, Expr)>,
}

/// How a feature stands to others, directly or not.
pub struct Implications {
    pub feature: String,
    pub implies: Vec<String>,
    pub implied_by: Vec<String>,
}

/// The registers, and the size of the slots past which they are overwritten.
pub type FrameScratch = (Vec<usize>, Option<Expr>);

#[derive(Clone)]
pub enum Expr {
    Bool(bool),
    Int(i64),
    Text(String),
    Texts(Vec<String>),
    Cpu,
    Used(usize),
    Fact(usize),
    Lookup {
        table: String,
        entries: Vec<(String, Expr)>,
        key: Box<Expr>,
    },
    If(Box<[Expr; 3]>),
    /// A variant of `regalloc_core::tables::Operator`, and its arguments.
    Apply(&'static str, Vec<Expr>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shorter {
    pub reused: [Option<usize>; 3],
    pub compact: bool,
    pub when: Option<Guard>,
    pub saves: Saving,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Saving {
    Usual,
    Bytes(u8),
    Move,
}

impl Machine {
    /// Where each register, sub-register index, class, mask and opcode is declared, in that order.
    pub fn declarations(&self) -> impl Iterator<Item = crate::source::Span> {
        let Registers { regs, sub_regs, classes, masks, .. } = &self.registers;
        let sets = classes.spans().chain(masks.spans());
        regs.spans().chain(sub_regs.spans()).chain(sets).chain(self.opcodes.spans())
    }
}
