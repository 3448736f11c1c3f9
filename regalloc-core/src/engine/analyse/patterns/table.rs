//! The patterns that have been met on one machine.

use hashbrown::HashTable;

use super::key::Key;
use super::pattern::{Kind, Pattern, PatternFlags};
use super::sample::Sample;
use super::{accesses, copies, notes};
use crate::engine::machine::{Machine, Shape, Wanted};
use crate::entity::entity;
use crate::ir::{Function, InstId, Span};
use crate::prelude::*;
use crate::tables::{ClassId, RegId, RegInfo, Target, Traits};

entity! {
    pub(crate) struct PatternId(u32);
}

#[derive(Debug)]
pub(crate) struct Patterns {
    pub table: Vec<Pattern>,
    known: HashTable<Entry>,
    words: Vec<u64>,
    /// For each neighbour rule, the shapes of virtual operands that set it off.
    triggers: Vec<Vec<Shape>>,
}

#[derive(Debug)]
struct Entry {
    hash: u64,
    words: Span,
    id: PatternId,
}

impl Patterns {
    pub fn new(target: &Target) -> Self {
        let triggers = target.neighbour_rules.iter().map(|rule| shapes_within(target, rule.when));
        let (table, known, words) = Default::default();
        Self { table, known, words, triggers: triggers.collect() }
    }

    #[inline(always)]
    pub fn find(&self, key: Key) -> Option<PatternId> {
        let is_it = |entry: &Entry| {
            // A call of `memcmp` would take longer than these few words.
            let ours = &self.words[entry.words.range()];
            ours.len() == key.words.len() && ours.iter().zip(key.words).all(|(a, b)| a == b)
        };
        self.known.find(key.hash, is_it).map(|entry| entry.id)
    }

    /// Studies `inst`, a valid instruction that is the first to have this key.
    #[cold]
    pub fn add(
        &mut self,
        machine: &mut Machine,
        function: &Function,
        inst: InstId,
        key: Key,
    ) -> PatternId {
        let sample = Sample {
            function,
            inst,
            opcode: function.insts[inst].opcode.map(|opcode| &machine.target.opcodes[opcode]),
            traits: function.insts[inst].traits,
            operands: function.operands_of(inst),
            is_in_whole_wave: key.is_in_whole_wave(),
            machine,
        };
        let id = PatternId::new(self.table.len());
        self.table.push(study(sample, &self.triggers));
        let words = Span::append(&mut self.words, key.words.iter().copied());
        self.known.insert_unique(key.hash, Entry { hash: key.hash, words, id }, |it| it.hash);
        id
    }
}

fn study(mut sample: Sample, triggers: &[Vec<Shape>]) -> Pattern {
    let mut pattern = Pattern {
        kind: Kind::Nothing,
        notes: PatternFlags::empty(),
        accesses: Vec::new(),
        use_count: 0,
        max_lanes: 0,
        parts: Vec::new(),
        fault: None,
    };
    if !sample.traits.contains(Traits::DEBUG) {
        pattern.kind = copies::kind(&mut sample);
        accesses::add_accesses(&mut sample, triggers, &mut pattern);
        pattern.max_lanes = pattern.accesses.iter().fold(0, |most, it| most.max(it.named(0).len()));
        pattern.notes = notes::notes(&sample, &pattern);
        let is_regular =
            pattern.kind == Kind::Execute && settle_ties(&mut sample, &mut pattern).is_some();
        pattern.notes.set(PatternFlags::REGULAR, is_regular);
    }
    pattern
}

/// Gives the two ends of each tie one constraint, unless the pattern is not regular.
fn settle_ties(sample: &mut Sample, pattern: &mut Pattern) -> Option<()> {
    let (operands, (uses, defs)) =
        (sample.operands, pattern.accesses.split_at_mut(pattern.use_count));
    let is_simple = pattern.fault.is_none()
        && pattern.parts.is_empty()
        && !uses.iter().any(|it| it.is_located)
        && uses.len() < u8::MAX.into()
        && uses.iter().all(|it| {
            it.reads && it.twin.is_none() && it.tie.is_none_or(|first| first == it.position)
        })
        && defs.iter().enumerate().all(|(position, def)| {
            !def.reads && defs[..position].iter().all(|it| it.vreg(operands) != def.vreg(operands))
        });
    for def in defs.iter_mut().filter(|_| is_simple) {
        let Some(used) = uses.iter().position(|it| Some(it.position) == def.tie) else { continue };
        let both = sample.machine.constraint(Wanted::Both(uses[used].constraint, def.constraint));
        let constraints = &sample.machine.constraints;
        if constraints[both].count == 0
            || constraints[both].shape != constraints[def.constraint].shape
        {
            return None;
        }
        (uses[used].constraint, def.constraint, def.tied_use) = (both, both, Some(used as u8));
    }
    is_simple.then_some(())
}

/// The shapes whose every register is in `class`.
fn shapes_within(target: &Target, class: ClassId) -> Vec<Shape> {
    let members = target.classes[class].regs;
    let mut shapes: Vec<Shape> =
        members.iter().map(|&reg| Shape::of_reg(&target.regs[reg])).collect();
    shapes.dedup();
    let is_allocated = |reg: &RegInfo| target.banks[reg.bank].order.contains(&reg.unit);
    for (id, reg) in target.regs.iter().enumerate() {
        if is_allocated(reg) && !members.contains(&RegId::new(id)) {
            shapes.retain(|&shape| shape != Shape::of_reg(reg));
        }
    }
    shapes
}
