//! Decides which values are in registers where, so that every step can be placed.
//!
//! Each value is in a register, in its slot, or both; a recipe counts as a slot that is always
//! valid. The spiller walks the nodes in order. Where a step lacks room it evicts the values that
//! are cheapest to do without, and at a join it keeps what the hot edges bring. Reloads are
//! implied: a step that reads a value that is not in a register loads it, folds its slot, or
//! derives it. No value is renamed, so SSA needs no repair, and stores are placed afterwards.
//!
//! A loop header comes before its back edges, so the first pass assumes that they bring
//! everything. If they did not, the next pass decides from what they really brought: that is how
//! the loop's hot pressure pushes idle values out ahead of the loop, and how a reload is hoisted
//! out of a loop that has room for it.
//!
//! Only the nodes where something may happen are walked step by step, and a later pass walks them
//! again only if it finds them in another state.

mod derived;
mod edges;
mod heat;
mod joins;
mod plan;
mod registers;
mod rigid;
mod saves;
mod steps;

pub(crate) use plan::{Folded, Plan};

use super::cfg::{Frequency, Node};
use super::context::Context;
use super::liveness::{FirstUse, Planes};
use super::placement::Claims;
use super::ssa::Value;
use crate::ir::Span;
use crate::prelude::*;
use crate::tables::BankId;
use crate::{Error, Technique};
use heat::Heat;
use plan::{Note, Residence, Residences};
use registers::Registers;

/// The second pass leaves too much out of a crowded loop, and the third makes up for that. A loop
/// with several entries takes one more to settle.
const MAX_PASSES: usize = 3;

pub(crate) fn spill(cx: &Context) -> Result<Plan, Error> {
    let mut spiller = Spiller::new(cx)?;
    spiller.pass()?;
    let looks_ahead = cx.cfg.has_loops || !spiller.plan.hub_units.is_empty();
    let passes = MAX_PASSES - usize::from(!cx.uses(Technique::LoopRefilling))
        + usize::from(spiller.was_surprised && cx.cfg.is_irreducible());
    for _ in (1..passes).filter(|_| looks_ahead && cx.uses(Technique::LoopEviction)) {
        if !core::mem::take(&mut spiller.was_surprised) {
            break;
        }
        spiller.learn();
        spiller.pass()?;
    }
    if !spiller.plan.keeps_everything {
        spiller.sum_up();
        spiller.note_unsettled();
    }
    Ok(spiller.plan)
}

/// What the passes so far have made of a node.
#[derive(Clone, Copy, Default)]
struct Visit {
    /// This pass has decided its entry.
    is_decided: bool,
    /// Its exits and notes are those that its entry leads to.
    is_current: bool,
    has_notes: bool,
    /// What it evicted before the slot was valid, in [`Spiller::unsaved`].
    unsaved: Span,
    /// The derivable values that it loads, in [`Spiller::loaded`].
    loaded: Span,
}

struct Spiller<'a> {
    cx: &'a Context<'a>,
    plan: Plan,
    heat: Heat<'a>,
    claims: Claims,
    node: Node,
    visits: Vec<Visit>,
    /// The state within a node that is being walked.
    registers: Registers,
    /// The state at the end of a node, by plane.
    at_end: Vec<Residences>,
    /// For each edge, whether a pass has been there.
    edge_seen: Vec<bool>,
    /// What the last pass spent on storing each value. Empty during the first.
    store_cost: Vec<Frequency>,
    unsaved: Vec<Value>,
    loaded: Vec<Value>,
    /// The values that the current step needs, and that were in no register.
    missing: Vec<Value>,
    /// Those that it evicts, and those that it derives.
    evicted: Vec<Value>,
    derived: Vec<Value>,
    /// An edge has brought something else than its end was decided for.
    was_surprised: bool,
    /// For each bank, how many callee-saved registers to do without.
    unwanted: Vec<usize>,
}

impl<'a> Spiller<'a> {
    fn new(cx: &'a Context<'a>) -> Result<Self, Error> {
        let (planes, steps) = (cx.liveness.plane_count(), cx.ssa.steps.items.len());
        let mut claims = Claims::new(cx);
        let mut plan = Plan {
            entry: Planes::new(cx.cfg.nodes.len(), planes, Residences::default()),
            exit: Planes::new(cx.cfg.edges.len(), planes, Residences::EVERYWHERE),
            folds: vec![None; steps],
            note_of: vec![0; steps],
            notes: Vec::with_capacity(steps / 2),
            noted: Vec::with_capacity(2 * steps),
            hub_units: rigid::hub_units(cx, &mut claims)?,
            unsettled: vec![0; planes],
            keeps_everything: true,
            ..Plan::default()
        };
        plan.notes.push(Note::default());
        Ok(Self {
            cx,
            plan,
            heat: Heat::new(cx),
            claims,
            node: Node::default(),
            visits: vec![Visit::default(); cx.cfg.nodes.len()],
            registers: Registers::new(cx),
            at_end: vec![Residences::default(); planes],
            edge_seen: vec![false; cx.cfg.edges.len()],
            store_cost: Vec::new(),
            unsaved: Vec::new(),
            loaded: Vec::new(),
            missing: Vec::new(),
            evicted: Vec::new(),
            derived: Vec::new(),
            was_surprised: false,
            unwanted: saves::unwanted(cx),
        })
    }

    fn pass(&mut self) -> Result<(), Error> {
        let cx = self.cx;
        self.visits.iter_mut().for_each(|visit| visit.is_decided = false);
        for node in cx.cfg.node_ids() {
            self.node = node;
            self.decide_entry(node);
            let rigid_exit = cx.cfg.nodes[node].rigid_exit;
            if self.visits[node].is_current && rigid_exit.is_none() {
                continue;
            }
            self.forget_notes(node);
            if !self.pass_over(node) {
                self.walk(node)?;
            }
            self.visits[node].is_current = true;
            for edge in cx.cfg.succs(node) {
                self.record_exit(edge, cx.cfg.edges[edge].rigid);
            }
        }
        Ok(())
    }

    fn forget_notes(&mut self, node: Node) {
        let visit = &mut self.visits[node];
        if core::mem::take(&mut visit.has_notes) {
            self.plan.note_of[self.cx.ssa.steps.range(node.index())].fill(0);
            self.plan.folds[self.cx.ssa.steps.range(node.index())].fill(None);
            (visit.unsaved, visit.loaded) = (Span::default(), Span::default());
        }
    }

    /// Goes straight to the end of a node in which nothing can happen. Returns false for any other.
    #[inline]
    fn pass_over(&mut self, node: Node) -> bool {
        let (cx, liveness) = (self.cx, self.cx.liveness);
        let is_present = |used: &_| self.is_present(node, used);
        if liveness.has_crossings[node]
            || !liveness.banks.iter().all(|&bank| self.has_room(node, bank))
            || !self.plan.keeps_everything && !liveness.first_uses(node).iter().all(is_present)
        {
            return false;
        }
        for plane in liveness.planes(node) {
            self.at_end[plane] = self.plan.entry[(node.index(), plane)];
        }
        for &value in liveness.exports.of(node.index()) {
            let column = liveness.column[value];
            self.at_end[column.plane()].set(column, Residence::at_birth(cx, value));
        }
        cx.cfg.nodes[node].rigid_exit.is_none_or(|edge| self.is_in_hub_state(edge))
    }

    #[inline]
    fn is_present(&self, node: Node, used: &FirstUse) -> bool {
        self.plan.at_entry(node, used.column).in_register
    }

    /// Whether the node's steps fit, given that it reads nothing that arrives without a register.
    #[inline]
    fn has_room(&self, node: Node, bank: BankId) -> bool {
        let (liveness, units) = (self.cx.liveness, self.cx.machine.registers.order[bank].len());
        let absent = |plane| {
            let at = (node.index(), plane);
            liveness.live_in[at] & !self.plan.entry[at].in_register
        };
        let demand = liveness.demand(node, bank) + self.unwanted[bank];
        demand <= units || demand <= units + liveness.count(node, bank, absent)
    }

    fn walk(&mut self, node: Node) -> Result<(), Error> {
        let (cx, row) = (self.cx, |plane| self.plan.entry[(node.index(), plane)]);
        self.registers.load(cx, node, row);
        let (unsaved, loaded) = (self.unsaved.len(), self.loaded.len());
        let (leaving, rigid_exit) = (cx.ssa.leaving_step(node), cx.cfg.nodes[node].rigid_exit);
        for step in cx.ssa.steps_of(node) {
            let rigid_exit = rigid_exit.filter(|_| step == leaving);
            if rigid_exit.is_some() || !self.pass_freely(step) {
                self.step(step)?;
                if let Some(edge) = rigid_exit {
                    self.reach_hub_state(step, edge)?;
                }
                self.take_note(step);
            }
            self.define_results(step);
        }
        self.registers.store(cx, node, &mut self.at_end);
        self.registers.clear();
        let visit = &mut self.visits[node];
        visit.has_notes = true;
        visit.unsaved = Span::new(unsaved, self.unsaved.len());
        visit.loaded = Span::new(loaded, self.loaded.len());
        Ok(())
    }

    /// Lists what the nodes and edges store and load, as they now stand.
    fn sum_up(&mut self) {
        let (cx, plan) = (self.cx, &mut self.plan);
        plan.unsaved.clear();
        plan.is_loaded.clear();
        plan.is_loaded.resize(cx.ssa.values.len(), false);
        for (node, visit) in cx.cfg.node_ids().zip(&self.visits).filter(|(_, it)| it.has_notes) {
            plan.unsaved.extend(self.unsaved[visit.unsaved.range()].iter().map(|&it| (it, node)));
            self.loaded[visit.loaded.range()].iter().for_each(|&it| plan.is_loaded[it] = true);
        }
        self.note_loads_on_edges();
    }

    fn note_unsettled(&mut self) {
        let (liveness, plan) = (self.cx.liveness, &mut self.plan);
        for (plane, unsettled) in plan.unsettled.iter_mut().enumerate() {
            for at in (0..self.visits.len()).map(|node| (node, plane)) {
                *unsettled |= liveness.live_in[at] & !plan.entry[at].in_register;
            }
        }
    }

    /// Keeps what the next pass wants to know of this one.
    fn learn(&mut self) {
        let cx = self.cx;
        self.sum_up();
        self.store_cost.clear();
        self.store_cost.resize(cx.ssa.values.len(), 0.0);
        for &(value, node) in &self.plan.unsaved {
            self.store_cost[value] += cx.cfg.nodes[node].frequency;
        }
        for edge in cx.edges_into_joins() {
            for crossing in self.plan.unsaved_on(cx, edge) {
                self.store_cost[crossing.source] += cx.cfg.edges[edge].frequency;
            }
        }
    }

    #[inline]
    fn store_cost(&self, value: Value) -> Frequency {
        self.store_cost.get(value.index()).copied().unwrap_or(0.0)
    }

    /// What it adds to store `value` at a place of this frequency, given that it can be stored
    /// once at its def instead, and may have to be stored anyway.
    fn extra_store_cost(&self, value: Value, frequency: Frequency) -> Frequency {
        if self.needs_no_slot(value) {
            return 0.0;
        }
        let at_def = self.cx.cfg.nodes[self.cx.ssa.values[value].node].frequency;
        let elsewhere = (self.store_cost(value) - frequency).max(0.0);
        frequency.min(at_def - elsewhere).max(0.0)
    }
}
