//! What an instruction asks of the allocator, worked out once for all that look like it.
//!
//! Two instructions have the same *pattern* if they differ only in their numbers, their symbols and
//! which virtual registers of a class they name. A program of any size has a thousand or so. The
//! first instance is checked against the description and studied at leisure; the others cost one
//! walk over their operands and one look-up, and no later pass of the analysis walks them again.
//!
//! ```text
//!     %7:gr32 = ADD32ri %7, 12, implicit-def $eflags      reads operand 1, in any register,
//!     %9:gr32 = ADD32ri %9, -1, implicit-def $eflags      and writes operand 0 in the same one
//! ```

mod accesses;
mod copies;
mod key;
mod notes;

pub(crate) use accesses::{Access, Part, virtual_operands};
pub(crate) use key::Key;
pub(crate) use notes::{Notes, has_only_own_operands};

use alloc::sync::Arc;

use hashbrown::HashTable;

use super::machine::{ConstraintId, Machine};
use crate::ErrorKind;
use crate::entity::entity;
use crate::ir::{Function, InstId, Operand, Span};
use crate::prelude::*;
use crate::tables::{OpcodeInfo, RegId, Traits};

entity! {
    pub(crate) struct PatternId(u32);
}

#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub kind: Kind,
    pub notes: Notes,
    /// Its virtual operands: the uses, then the defs.
    pub accesses: Vec<Access>,
    use_count: usize,
    /// The most lanes that any of them names.
    pub max_lanes: usize,
    /// The other virtual operands, which share the port of one of those.
    pub parts: Vec<Part>,
    /// The operand that keeps it from being executed, and why.
    pub fault: Option<(usize, ErrorKind)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It does nothing to any value.
    Nothing,
    /// It leaves its def undefined.
    Undefine,
    /// A copy between virtual registers.
    Rename,
    /// A copy from a physical register.
    Receive(RegId),
    /// A copy to one, and the constraint that stands for it.
    Deliver(RegId, ConstraintId),
    /// Any other instruction.
    Execute,
}

impl Pattern {
    #[inline]
    pub fn uses(&self) -> &[Access] {
        &self.accesses[..self.use_count]
    }

    #[inline]
    pub fn defs(&self) -> &[Access] {
        &self.accesses[self.use_count..]
    }
}

/// The pattern of each of a function's instructions.
#[derive(Debug)]
pub(crate) struct Code {
    table: Arc<Vec<Pattern>>,
    pub ids: Vec<PatternId>,
    /// Those that any of the instructions has.
    pub traits: Traits,
    /// A use with no def is a mistake.
    pub is_strict: bool,
}

impl Code {
    #[inline]
    pub fn pattern(&self, inst: InstId) -> &Pattern {
        &self.table[self.ids[inst]]
    }

    #[inline]
    pub fn of(&self, insts: Span) -> impl DoubleEndedIterator<Item = (InstId, &Pattern)> {
        let (table, ids) = (&self.table[..], &self.ids[insts.range()]);
        insts.range().zip(ids).map(move |(inst, &id)| (InstId::new(inst), &table[id]))
    }
}

/// The patterns that a machine has met.
#[derive(Debug, Default)]
pub(crate) struct Patterns {
    /// Shared with the function being allocated, and added to only between functions.
    table: Arc<Vec<Pattern>>,
    known: HashTable<Entry>,
    words: Vec<u64>,
}

#[derive(Debug)]
struct Entry {
    hash: u64,
    words: Span,
    id: PatternId,
}

impl Patterns {
    pub fn len(&self) -> usize {
        self.table.len()
    }

    #[inline]
    pub fn find(&self, key: &Key) -> Option<PatternId> {
        let is_it = |entry: &Entry| {
            // A call of `memcmp` would take longer than these few words.
            let (ours, theirs) = (&self.words[entry.words.range()], key.words());
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| a == b)
        };
        self.known.find(key.hash(), is_it).map(|entry| entry.id)
    }

    pub fn code(&self, ids: Vec<PatternId>, traits: Traits) -> Code {
        Code { table: Arc::clone(&self.table), ids, traits, is_strict: false }
    }
}

impl Machine {
    /// Studies `inst`, a valid instruction that is the first to have this key.
    #[cold]
    pub fn add_pattern(&mut self, function: &Function, inst: InstId, key: &Key) -> PatternId {
        let sample = Sample {
            function,
            inst,
            opcode: function.insts[inst].opcode.map(|opcode| &self.target.opcodes[opcode]),
            traits: function.insts[inst].traits,
            operands: function.operands_of(inst),
            is_in_whole_wave: key.is_in_whole_wave(),
            machine: self,
        };
        let pattern = sample.study();
        let Patterns { table, known, words } = &mut self.patterns;
        let id = PatternId::new(table.len());
        Arc::make_mut(table).push(pattern);
        let words = Span::append(words, key.words().iter().copied());
        known.insert_unique(key.hash(), Entry { hash: key.hash(), words, id }, |it| it.hash);
        id
    }
}

/// The first instance of a pattern. What is read of it must be part of its [`Key`].
struct Sample<'a> {
    machine: &'a mut Machine,
    function: &'a Function,
    inst: InstId,
    opcode: Option<&'static OpcodeInfo>,
    traits: Traits,
    operands: &'a [Operand],
    is_in_whole_wave: bool,
}

impl Sample<'_> {
    fn study(mut self) -> Pattern {
        let mut pattern = Pattern {
            kind: Kind::Nothing,
            notes: Notes::empty(),
            accesses: Vec::new(),
            use_count: 0,
            max_lanes: 0,
            parts: Vec::new(),
            fault: None,
        };
        if !self.traits.contains(Traits::DEBUG) {
            pattern.kind = self.kind();
            self.add_accesses(&mut pattern);
            pattern.max_lanes =
                pattern.accesses.iter().fold(0, |most, it| most.max(it.named(0).len()));
            pattern.notes = self.notes(&pattern);
        }
        pattern
    }
}
