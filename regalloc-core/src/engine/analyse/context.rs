//! The analysed function, which the deciding phases read and never change.

use core::ops::Deref;

use super::cfg::{Cfg, Edge, Node};
use super::exclusive::Exclusive;
use super::frame::Frame;
use super::liveness::{Crossing, Liveness};
use super::memo::Memo;
use super::patterns::{Pattern, PatternId};
use super::physical::Physical;
use super::ssa::{Port, Ssa, Step};
use crate::engine::collections::{Plane, UnitSet};
use crate::engine::machine::{Constraint, Fixed, Machine};
use crate::engine::techniques::Technique;
use crate::ir::{Function, InstId};
use crate::prelude::*;
use crate::tables::{BankId, OpcodeInfo, RegId, Traits};
use crate::{Error, ErrorKind};

/// What is known about a function however many registers it is given.
#[derive(Debug, Default)]
pub(crate) struct Analysis {
    pub cfg: Cfg,
    pub exclusive: Exclusive,
    pub frame: Frame,
    pub physical: Physical,
    pub ssa: Ssa,
    pub liveness: Liveness,
}

/// It holds the analysis itself for a while, so that the compiler knows that no phase changes it.
pub(crate) struct Context<'a> {
    pub function: &'a Function,
    pub machine: &'a Machine,
    /// Those that any of the function's instructions has.
    pub traits: Traits,
    pub(super) memo: &'a Memo,
    pub(super) patterns: &'a [PatternId],
    pub(super) analysis: Analysis,
}

impl Deref for Context<'_> {
    type Target = Analysis;

    #[inline]
    fn deref(&self) -> &Analysis {
        &self.analysis
    }
}

impl Context<'_> {
    /// What crosses `edge` in some of the columns that are live into its end.
    #[inline]
    pub fn across(
        &self,
        edge: &Edge,
        word: impl Fn(Plane) -> u64 + Clone,
    ) -> impl Iterator<Item = Crossing> + Clone {
        self.liveness
            .values(edge.to, word)
            .map(|value| Crossing { source: self.ssa.source(value, edge), value })
    }

    #[inline]
    pub fn uses(&self, technique: Technique) -> bool {
        self.machine.techniques.has(technique)
    }

    /// Whether the lanes of a tuple are evicted together, and put in one slot if they can be. The
    /// slots of a masked bank are so slow, and a scalable one's address takes so many instructions,
    /// that this is worth more than to evict as little as possible.
    #[inline]
    pub fn spills_tuples_whole(&self, bank: BankId) -> bool {
        self.ssa.has_tuples()
            && (self.machine.is_masked(bank) || self.machine.forms.spills_plain_tuples[bank])
            && self.uses(Technique::WholeTuples)
            && !self.function.returns_twice
            && self.ssa.locating.is_empty()
    }

    /// The most lanes of a masked bank that any port has.
    pub fn widest_masked_tuple(&self) -> usize {
        let masked = self.ssa.ports.iter().filter(|it| self.machine.is_masked(it.bank));
        masked.map(|it| it.lane_count()).max().unwrap_or(0)
    }

    #[inline]
    pub fn is_frameless(&self, node: Node) -> bool {
        self.frame.is_outside(&self.cfg, node)
    }

    #[inline]
    pub fn continues(&self, node: Node) -> bool {
        self.ssa.nodes[node].continues
    }

    #[inline]
    pub fn pattern(&self, inst: InstId) -> &Pattern {
        &self.memo.patterns.table[self.patterns[inst]]
    }

    #[inline]
    pub fn constraint(&self, port: &Port) -> &Constraint {
        &self.machine.constraints[port.constraint]
    }

    #[inline]
    pub fn fixed(&self, step: &Step) -> &Fixed {
        &self.machine.fixed[step.fixed]
    }

    #[inline]
    pub fn pinned_at_entry(&self, node: Node) -> &UnitSet {
        self.memo.points.pinned(self.physical.at_entry[node])
    }

    /// Adds the physical registers that are live into `node` and that `live_ins` leaves out.
    #[inline]
    pub fn complete_live_ins(&self, node: Node, live_ins: &mut Vec<RegId>) {
        self.memo.points.complete(self.machine, self.physical.at_entry[node], live_ins);
    }

    #[inline]
    pub fn opcode(&self, inst: InstId) -> Option<&'static OpcodeInfo> {
        self.function.insts[inst].opcode.map(|opcode| &self.machine.target.opcodes[opcode])
    }
}

/// Locates an error at a step, if it has an instruction.
#[cold]
pub(crate) fn error_at(step: &Step, kind: ErrorKind) -> Error {
    if step.insts.is_empty() { kind.into() } else { kind.at(step.inst()) }
}
