//! Values, steps, ports and lanes, each a small record in an array of its own.

use core::ops::Range;

use crate::engine::analyse::cfg::Node;
use crate::engine::analyse::patterns::Access;
use crate::engine::collections::Column;
use crate::engine::machine::{ConstraintId, FixedId};
use crate::entity::entity;
use crate::ir::{InstId, Span};
use crate::tables::{BankId, Unit};

/// The most values that a derivable one may be computed from.
pub(crate) const MAX_INGREDIENTS: usize = 2;

entity! {
    pub(crate) struct Value(u32);
}
entity! {
    pub(crate) struct StepId(u32);
}
entity! {
    pub(crate) struct PortId(u32);
}

impl StepId {
    #[inline]
    pub fn next(self) -> Self {
        Self::new(self.index() + 1)
    }
}

impl Value {
    /// Stands for every undefined lane. It is never live, stored, reloaded or moved.
    pub const UNDEFINED: Self = Self::new(0);

    #[inline]
    pub fn is_defined(self) -> bool {
        self != Self::UNDEFINED
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ValueInfo {
    pub node: Node,
    /// Its step, or for a phi the position of its first input.
    pub(super) def: u32,
    /// Liveness fills this in.
    pub column: Column,
    pub bank: BankId,
    /// The most bytes that are read of it through any phi or update: what a move must carry.
    pub width: u8,
    pub flags: ValueFlags,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct ValueFlags: u8 {
        const PHI = 1;
        /// A step defines it.
        const RESULT = 1 << 1;
        /// Its bank is under an execution mask.
        const MASKED = 1 << 2;
        /// It can be computed again anywhere, in any register of its bank.
        const RECIPE = 1 << 3;
        /// Its recipe takes a symbol's address.
        const ADDRESS = 1 << 4;
        /// Its def can be repeated wherever the values that it read are in registers.
        const DERIVABLE = 1 << 5;
        /// It is derivable, and its ingredients are live at each of its uses.
        const COVERED = 1 << 6;
        /// It is a copy into part of a tuple.
        const GATHERED = 1 << 7;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Def {
    Nowhere,
    Phi,
    Step(StepId),
}

impl ValueInfo {
    #[inline]
    pub(super) fn new(node: Node, def: usize, bank: BankId, flags: ValueFlags) -> Self {
        Self { node, def: def as u32, column: Column::NONE, bank, width: 0, flags }
    }

    #[inline]
    pub fn is(&self, any: ValueFlags) -> bool {
        self.flags.intersects(any)
    }

    #[inline]
    pub fn is_masked(&self) -> bool {
        self.is(ValueFlags::MASKED)
    }

    #[inline]
    pub fn has_recipe(&self) -> bool {
        self.is(ValueFlags::RECIPE)
    }

    #[inline]
    pub fn def(&self) -> Def {
        match self.is(ValueFlags::RESULT) {
            true => Def::Step(StepId::new(self.def as usize)),
            false if self.is(ValueFlags::PHI) => Def::Phi,
            false => Def::Nowhere,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Recipe {
    pub inst: InstId,
    pub constraint: ConstraintId,
    /// What to add to the address that the instruction takes.
    pub offset: i32,
    /// Which lane of the result is meant.
    pub lane: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StepKind {
    /// One instruction, or a stretch of whole-wave code.
    Execute,
    /// Copies from physical registers. Its moves are all of its code.
    Receive,
    /// Copies to physical registers. Its moves are all of its code.
    Deliver,
    /// The terminators, if any. Every node ends in one.
    Leave,
}

impl StepKind {
    /// Whether the step's instructions are kept.
    #[inline]
    pub fn executes(self) -> bool {
        matches!(self, Self::Execute | Self::Leave)
    }
}

/// Its lanes are those that its ports read, in their order, and then those that they write.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub insts: Span,
    pub(super) first_lane: u32,
    pub(super) first_port: u32,
    pub fixed: FixedId,
    pub read_count: u16,
    pub write_count: u16,
    pub port_count: u16,
    pub kind: StepKind,
    pub flags: StepFlags,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct StepFlags: u8 {
        /// It executes or leaves, with nothing fixed and at most one result. Each port is one lane
        /// that may go anywhere in its bank and is not early. The values read are defined and
        /// differ.
        const PLAIN = 1;
        /// Code inserted ahead of it must spare the condition flags.
        const FLAGS_LIVE = 1 << 1;
        /// It has a call mask.
        const CALL = 1 << 2;
        /// Its instruction takes its opcode's extended form.
        const EXTENDED = 1 << 3;
        /// The recipe of its result takes the place of its instruction.
        const RECOMPUTED = 1 << 4;
        /// A recipe takes the place of the base of its address.
        const KNOWN_BASE = 1 << 5;
        /// It is guessed to be shorter in compact registers.
        const LIKES_COMPACT = 1 << 6;
        /// Its opcode says which registers give it a shorter encoding.
        const SHORTER = 1 << 7;
    }
}

impl Step {
    #[inline]
    pub fn is(&self, any: StepFlags) -> bool {
        self.flags.intersects(any)
    }

    #[inline]
    pub fn reads(&self) -> Range<usize> {
        self.first_lane as usize..self.first_lane as usize + usize::from(self.read_count)
    }

    #[inline]
    pub fn writes(&self) -> Range<usize> {
        self.reads().end..self.reads().end + usize::from(self.write_count)
    }

    #[inline]
    pub fn lanes(&self) -> Range<usize> {
        self.reads().start..self.writes().end
    }

    /// Those that read come first.
    #[inline]
    pub fn ports(&self) -> Range<usize> {
        self.first_port as usize..self.first_port as usize + usize::from(self.port_count)
    }

    /// The first instruction of a step that has one.
    #[inline]
    pub fn inst(&self) -> InstId {
        InstId::new(self.insts.range().start)
    }

    #[inline]
    pub fn sole_instruction(&self) -> Option<InstId> {
        (self.kind == StepKind::Execute && self.insts.len() == 1).then(|| self.inst())
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Port {
    pub constraint: ConstraintId,
    pub(super) first_read: u32,
    pub(super) first_write: u32,
    /// 0 for a plain def.
    pub read_count: u8,
    /// 0 for a plain use.
    pub write_count: u8,
    pub bank: BankId,
    /// How many bytes of each lane it reads.
    pub bytes: u8,
    /// It writes only part of the lane, so what it reads shows through in the result.
    pub updates: bool,
    /// It is written while the other ports are still being read.
    pub early: bool,
    /// It needs no unit of its own. If it is written too it is a root, whose result goes to a slot.
    pub is_located: bool,
    /// The physical register that a received value comes from.
    pub source: Option<Unit>,
    /// The position of the use, if there is exactly one, so that a slot might take its place.
    pub sole_use: Option<u8>,
}

impl Port {
    #[inline]
    pub(super) fn new(access: &Access) -> Self {
        Self {
            constraint: access.constraint,
            first_read: 0,
            first_write: 0,
            read_count: 0,
            write_count: 0,
            bank: access.bank,
            bytes: 0,
            updates: false,
            early: false,
            is_located: access.is_located,
            source: None,
            sole_use: None,
        }
    }

    #[inline]
    pub(super) fn reading(self, lanes: Range<usize>) -> Self {
        Self { first_read: lanes.start as u32, read_count: lanes.len() as u8, ..self }
    }

    #[inline]
    pub(super) fn writing(self, lanes: Range<usize>) -> Self {
        Self { first_write: lanes.start as u32, write_count: lanes.len() as u8, ..self }
    }

    #[inline]
    pub fn reads(&self) -> Range<usize> {
        self.first_read as usize..self.first_read as usize + usize::from(self.read_count)
    }

    #[inline]
    pub fn writes(&self) -> Range<usize> {
        self.first_write as usize..self.first_write as usize + usize::from(self.write_count)
    }

    #[inline]
    pub fn lane_count(&self) -> usize {
        self.read_count.max(self.write_count).into()
    }

    #[inline]
    pub fn is_read(&self) -> bool {
        self.read_count != 0
    }

    #[inline]
    pub fn is_written(&self) -> bool {
        self.write_count != 0
    }
}

/// One lane of a port, as it is read or as it is written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lane {
    pub value: Value,
    /// The next use after this step. Liveness fills it in.
    pub next_use: NextUse,
    pub bank: BankId,
    /// How many bytes are read.
    pub(super) bytes: u8,
    /// It reads nothing, or what an earlier lane of its step reads. Liveness fills this in too.
    pub is_idle: bool,
}

impl Lane {
    #[inline]
    pub(super) fn new(value: Value, bank: BankId, bytes: u8) -> Self {
        Self { value, next_use: NextUse::NEVER, bank, bytes, is_idle: false }
    }

    /// Whether the value is dead afterwards.
    #[inline]
    pub fn is_last(&self) -> bool {
        self.next_use == NextUse::NEVER
    }
}

/// The step of this node that next reads a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NextUse(pub u32);

impl NextUse {
    /// The value is dead.
    pub const NEVER: Self = Self(u32::MAX);
    /// Only another node reads it.
    pub const BEYOND: Self = Self(u32::MAX - 1);

    #[inline]
    pub fn at(step: StepId) -> Self {
        Self(step.index() as u32)
    }

    #[inline]
    pub fn step(self) -> Option<StepId> {
        (self.0 < Self::BEYOND.0).then(|| StepId::new(self.0 as usize))
    }
}
