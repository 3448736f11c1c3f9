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

mod derived;
mod heat;
mod joins;
mod rigid;
mod saves;
mod steps;

use super::cfg::{Banks, EdgeId, Frequency, Node};
use super::context::Context;
use super::lists::Lists;
use super::liveness::{Crossing, NextUse};
use super::placement::Claims;
use super::ssa::{PortId, StepId, Value};
use super::unit_set::UnitSet;
use crate::prelude::*;
use crate::{Error, Technique};
use heat::Heat;
use joins::Arrivals;

/// The second pass leaves too much out of a crowded loop, and the third makes up for that. A loop
/// with several entries takes one more to settle.
const MAX_PASSES: usize = 3;

/// Where a live value is. It is always in at least one place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Residence {
    pub in_register: bool,
    pub in_slot: bool,
}

impl Residence {
    /// What is undefined needs neither a reload nor a store.
    const EVERYWHERE: Self = Self { in_register: true, in_slot: true };
}

/// A use that reads its slot directly.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Folded {
    pub port: PortId,
    /// The position among the opcode's folds.
    pub form: u8,
}

#[derive(Debug, Default)]
pub(crate) struct Plan {
    /// An entry table.
    pub entry: Vec<Residence>,
    /// An edge table.
    pub exit: Vec<Residence>,
    /// For each step, the values that stay live and give up their registers.
    pub evicted: Lists<Value>,
    /// For each step that writes physical registers, the values in registers across it.
    pub crossing: Lists<Value>,
    /// For each step.
    pub folds: Vec<Option<Folded>>,
    /// The values that a step derives instead of loading them, in order of steps.
    derived: Vec<(StepId, Value)>,
    /// For each derivable value, whether its slot is ever read.
    pub is_loaded: Vec<bool>,
    /// The values that were evicted in a node before their slot was valid.
    pub unsaved: Vec<(Value, Node)>,
    /// The units that each hub's state may use.
    pub hub_units: Vec<(Node, UnitSet)>,
}

impl Plan {
    /// The values that must reach a slot on `edge` and are not in one at its start.
    pub fn unsaved_on(&self, cx: &Context, edge: EdgeId) -> impl Iterator<Item = Crossing> {
        let (exit, entry) =
            (cx.liveness.edge_row(edge), cx.liveness.entries.range(cx.cfg.edges[edge].to.index()));
        let brought =
            if cx.continues(cx.cfg.edges[edge].to) { &[] } else { &self.exit[exit.clone()] };
        let columns = brought.iter().zip(&self.entry[entry.clone()]).enumerate();
        let unsaved = columns.filter(|(_, (brought, wanted))| wanted.in_slot && !brought.in_slot);
        unsaved
            .map(move |(column, _)| cx.liveness.crossing(exit.start + column, entry.start + column))
    }

    /// Whether `edge` brings every value to where its end wants it.
    #[inline]
    fn agrees_on(&self, cx: &Context, edge: EdgeId) -> bool {
        let to = cx.cfg.edges[edge].to;
        cx.continues(to)
            || self.exit[cx.liveness.edge_row(edge)]
                == self.entry[cx.liveness.entries.range(to.index())]
    }

    pub fn units_of_hub(&self, hub: Node) -> &UnitSet {
        &self.hub_units[self.hub_units.partition_point(|&(node, _)| node < hub)].1
    }
}

pub(crate) fn spill(cx: &Context) -> Result<Plan, Error> {
    let mut spiller = Spiller::new(cx)?;
    spiller.pass()?;
    let looks_ahead = cx.cfg.has_loops || !spiller.plan.hub_units.is_empty();
    let passes = MAX_PASSES + usize::from(spiller.was_surprised && cx.cfg.is_irreducible());
    for _ in (1..passes).filter(|_| looks_ahead && cx.uses(Technique::LoopEviction)) {
        if !core::mem::take(&mut spiller.was_surprised) {
            break;
        }
        spiller.learn();
        spiller.pass()?;
    }
    if spiller.is_short_of_registers {
        spiller.note_loads_on_edges();
    }
    Ok(spiller.plan)
}

struct Spiller<'a> {
    cx: &'a Context<'a>,
    plan: Plan,
    heat: Heat<'a>,
    claims: Claims,
    node: Node,
    /// For each value that is live at the point reached.
    residence: Vec<Residence>,
    next_use: Vec<NextUse>,
    /// The values in registers, by bank.
    resident: Vec<Vec<Value>>,
    /// For each edge, whether a pass has been there.
    edge_seen: Vec<bool>,
    /// For each node, whether this pass has decided its entry.
    decided: Vec<bool>,
    /// What the last pass spent on storing each value.
    store_cost: Vec<Frequency>,
    is_short_of_registers: bool,
    /// How each value arrives at the join being decided.
    arrivals: Vec<Arrivals>,
    /// The values that the current step needs, and that were in no register.
    missing: Vec<Value>,
    /// What the last pass found to be read from its slot.
    was_loaded: Vec<bool>,
    /// An edge has brought something else than its end was decided for.
    was_surprised: bool,
    /// For each bank, how many callee-saved registers to do without.
    unwanted: Vec<usize>,
}

impl<'a> Spiller<'a> {
    fn new(cx: &'a Context<'a>) -> Result<Self, Error> {
        let values = cx.ssa.values.len();
        let mut claims = Claims::new(cx);
        let plan = Plan {
            entry: vec![Residence::default(); cx.liveness.entries.items.len()],
            exit: vec![Residence::EVERYWHERE; cx.liveness.edge_table_len()],
            folds: vec![None; cx.ssa.steps.items.len()],
            hub_units: rigid::hub_units(cx, &mut claims)?,
            ..Plan::default()
        };
        let mut residence = vec![Residence::default(); values];
        residence[Value::UNDEFINED] = Residence::EVERYWHERE;
        Ok(Self {
            cx,
            plan,
            heat: Heat::new(cx),
            claims,
            node: Node::default(),
            residence,
            next_use: vec![NextUse::NEVER; values],
            resident: vec![Vec::new(); cx.machine.target.banks.len()],
            edge_seen: vec![false; cx.cfg.edges.len()],
            decided: vec![false; cx.cfg.nodes.len()],
            store_cost: vec![0.0; values],
            is_short_of_registers: false,
            arrivals: Vec::new(),
            missing: Vec::new(),
            was_loaded: vec![false; values],
            was_surprised: false,
            unwanted: saves::unwanted(cx),
        })
    }

    fn pass(&mut self) -> Result<(), Error> {
        let cx = self.cx;
        let steps = cx.ssa.steps.items.len();
        self.plan.evicted.restart(steps);
        self.plan.crossing.restart(steps);
        self.plan.derived.clear();
        self.plan.folds.fill(None);
        self.plan.is_loaded.clear();
        self.plan.is_loaded.resize(cx.ssa.values.len(), false);
        self.plan.unsaved.clear();
        self.decided.fill(false);
        for node in cx.cfg.node_ids() {
            self.enter(node);
            let rigid_exit = cx.cfg.nodes[node].rigid_exit;
            for step in cx.ssa.steps_of(node) {
                if !self.pass_freely(step) {
                    self.step(step)?;
                }
                if let Some(edge) = rigid_exit.filter(|_| step == cx.ssa.leaving_step(node)) {
                    self.reach_hub_state(step, edge)?;
                }
                self.finish_step(step);
            }
            cx.cfg.succs(node).for_each(|edge| self.leave_by(edge));
        }
        Ok(())
    }

    fn enter(&mut self, node: Node) {
        self.node = node;
        self.decide_entry(node);
        self.resident.iter_mut().for_each(Vec::clear);
        let (liveness, row) = (self.cx.liveness, self.cx.liveness.entries.range(node.index()));
        let states = self.plan.entry[row.clone()].iter().zip(&liveness.first_use[row.clone()]);
        let (current, next_use) = (&mut self.residence[..], &mut self.next_use[..]);
        for (&value, (&residence, &next)) in liveness.entries.items[row].iter().zip(states) {
            (current[value], next_use[value]) = (residence, next);
            if residence.in_register {
                self.resident[self.cx.ssa.values[value].bank].push(value);
            }
        }
    }

    #[inline]
    fn leave_by(&mut self, id: EdgeId) {
        let (cx, edge) = (self.cx, &self.cx.cfg.edges[id]);
        if self.decided[edge.to] || (edge.rigid, edge.carries) != (Banks::None, Banks::All) {
            return self.record_exit(id, cx.loosely_across(id));
        }
        self.edge_seen[id] = true;
        let row = &mut self.plan.exit[cx.liveness.edge_row(id)];
        let current = &self.residence[..];
        for (exit, &source) in row.iter_mut().zip(cx.liveness.sources.of(id.index())) {
            *exit = current[source];
        }
    }

    fn record_exit(&mut self, edge: EdgeId, crossings: impl Iterator<Item = Crossing>) {
        self.edge_seen[edge] = true;
        let is_late = self.decided[self.cx.cfg.edges[edge].to];
        for crossing in crossings {
            let now = self.residence[crossing.source];
            let before = core::mem::replace(&mut self.plan.exit[crossing.exit], now);
            self.was_surprised |= is_late && before.in_register != now.in_register;
        }
    }

    /// Keeps what the next pass wants to know of this one.
    fn learn(&mut self) {
        let cx = self.cx;
        self.note_loads_on_edges();
        self.store_cost.fill(0.0);
        self.was_loaded.clone_from(&self.plan.is_loaded);
        for &(value, node) in &self.plan.unsaved {
            self.store_cost[value] += cx.cfg.nodes[node].frequency;
        }
        for edge in cx.cfg.edge_ids() {
            for crossing in self.plan.unsaved_on(cx, edge) {
                self.store_cost[crossing.source] += cx.cfg.edges[edge].frequency;
            }
        }
    }

    /// What it adds to store `value` at a place of this frequency, given that it can be stored
    /// once at its def instead, and may have to be stored anyway.
    fn extra_store_cost(&self, value: Value, frequency: Frequency) -> Frequency {
        if self.needs_no_slot(value) {
            return 0.0;
        }
        let at_def = self.cx.cfg.nodes[self.cx.ssa.values[value].node].frequency;
        let elsewhere = (self.store_cost[value] - frequency).max(0.0);
        frequency.min(at_def - elsewhere).max(0.0)
    }
}
