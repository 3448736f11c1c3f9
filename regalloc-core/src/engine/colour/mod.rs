//! Gives each value in a register a unit, at every point.
//!
//! The colourer walks the hottest trace first and keeps a map from units to values. A value may
//! change units from place to place: whatever a step needs is arranged by one parallel move ahead
//! of it, and whatever a join disagrees on is left to the moves of its colder edges. Choices are
//! guided by penalty vectors, which say what each unit is going to cost a value in later moves.
//!
//! It needs a plan under which every step can be placed. It leaves a unit for each port, the units
//! at both ends of each edge, and the parallel moves.

mod choice;
mod entries;
mod homes;
mod penalties;
mod plain;
mod steps;

use alloc::collections::BinaryHeap;
use core::cmp::Reverse;

use super::cfg::{Banks, Cfg, EdgeId, Node};
use super::context::Context;
use super::liveness::Crossing;
use super::merge_sets::MergeSets;
use super::moves::Move;
use super::placement::Claims;
use super::recolour::Untying;
use super::slots::Slots;
use super::spill::Plan;
use super::ssa::{PortId, StepId, StepKind, Value};
use super::unit_set::UnitSet;
use crate::Error;
use crate::ir::Span;
use crate::prelude::*;
use crate::tables::Unit;
use homes::Homes;
use penalties::Penalties;
pub(crate) use penalties::{Cost, cost_of, saving_cost};

/// The parallel move ahead of a step.
#[derive(Debug)]
pub(crate) struct Shuffle {
    pub moves: Span,
    /// The units that matter before or after it.
    pub busy: UnitSet,
}

#[derive(Debug)]
pub(crate) struct Colouring {
    /// The first unit of each port.
    pub bases: Vec<Unit>,
    /// An entry table.
    pub entry: Vec<Option<Unit>>,
    /// An edge table.
    pub exit: Vec<Option<Unit>>,
    /// For each step, its position in `shuffles`.
    pub shuffle_of: Vec<Option<u32>>,
    pub shuffles: Vec<Shuffle>,
    pub moves: Vec<Move>,
    /// For each step, what to do about a tie whose use and result have different units.
    pub untyings: Vec<Option<Untying>>,
    /// Every unit that has held a value.
    pub used: UnitSet,
}

impl Colouring {
    #[inline]
    pub fn shuffle(&self, step: StepId) -> Option<&Shuffle> {
        self.shuffle_of[step].map(|position| &self.shuffles[position as usize])
    }

    /// Whether no step has moves ahead of it, and no value changes units on an edge.
    pub fn is_free_of_moves(&self, cx: &Context) -> bool {
        let stays =
            |c: Crossing| self.exit[c.exit].zip(self.entry[c.entry]).is_none_or(|(a, b)| a == b);
        self.moves.is_empty() && cx.edges_into_joins().all(|edge| cx.across(edge).all(stays))
    }
}

pub(crate) fn colour(
    cx: &Context,
    plan: &Plan,
    slots: &Slots,
    sets: &MergeSets,
) -> Result<Colouring, Error> {
    let mut colourer = Colourer::new(cx, plan, slots, sets);
    let mut frontier = BinaryHeap::new();
    let mut node = Cfg::ROOT;
    loop {
        colourer.node(node)?;
        let is_open = |edge: &EdgeId| !colourer.walked[cx.cfg.edges[*edge].to];
        let heat = |edge: EdgeId| (cost_of(cx.cfg.edges[edge].frequency), Reverse(edge));
        frontier.extend(cx.cfg.succs(node).filter(is_open).map(heat));
        let mut hottest = core::iter::from_fn(|| frontier.pop()).map(|(_, Reverse(edge))| edge);
        let Some(edge) = hottest.find(is_open) else { break };
        node = colourer.decide_entry(edge);
    }
    debug_assert!(colourer.penalties.are_all_withdrawn());
    Ok(colourer.out)
}

/// What the colourer knows about one value.
#[derive(Clone, Copy, Debug, Default)]
struct Status {
    unit: Option<Unit>,
    /// The latest step that reads it.
    read_by: Option<StepId>,
    /// The latest step after which it has no register.
    released_by: Option<StepId>,
}

/// A def that nothing has read yet, and that could still be given another unit.
#[derive(Clone, Copy, Debug)]
struct Fresh {
    port: PortId,
    time: Time,
}

/// Counts steps in the order of the walk.
type Time = u32;

struct Colourer<'a> {
    cx: &'a Context<'a>,
    plan: &'a Plan,
    slots: &'a Slots,
    out: Colouring,
    sets: &'a MergeSets,
    penalties: Penalties<'a>,
    homes: Homes,
    claims: Claims,
    status: Vec<Status>,
    /// The value in each unit, undefined if there is none.
    holder: Vec<Value>,
    occupied: UnitSet,
    /// For each unit, its holder's def if that is fresh.
    fresh: Vec<Option<Fresh>>,
    /// For each free unit, the first step that could have written it.
    free_since: Vec<Time>,
    /// Defs ahead of this step are no longer fresh.
    fresh_from: Time,
    clock: Time,
    /// The surviving values that need another unit than they have, and the one found for each.
    rehoused: Vec<(Value, Unit)>,
    step: StepId,
    /// What one move costs at the point reached.
    move_cost: Cost,
    /// What one costs in the hottest code so far that calls or uses a callee-saved register.
    frame_cost: Cost,
    entered: Vec<bool>,
    walked: Vec<bool>,
}

impl<'a> Colourer<'a> {
    fn new(cx: &'a Context<'a>, plan: &'a Plan, slots: &'a Slots, sets: &'a MergeSets) -> Self {
        let (units, steps) = (cx.machine.target.unit_count(), cx.ssa.steps.items.len());
        let penalties = Penalties::new(cx, plan, sets);
        let out = Colouring {
            bases: vec![Unit::default(); cx.ssa.ports.len()],
            entry: vec![None; cx.liveness.entries.items.len()],
            exit: vec![None; cx.liveness.edge_table_len()],
            shuffle_of: vec![None; steps],
            shuffles: Vec::with_capacity(steps / 4),
            moves: Vec::with_capacity(steps / 2),
            untyings: vec![None; steps],
            used: UnitSet::EMPTY,
        };
        Self {
            cx,
            plan,
            slots,
            out,
            sets,
            homes: Homes::plan(cx, sets, &penalties),
            penalties,
            claims: Claims::new(cx),
            status: vec![Status::default(); cx.ssa.values.len()],
            holder: vec![Value::UNDEFINED; units],
            occupied: UnitSet::EMPTY,
            fresh: vec![None; units],
            free_since: vec![0; units],
            fresh_from: 0,
            clock: 0,
            rehoused: Vec::new(),
            step: StepId::default(),
            move_cost: 0,
            frame_cost: 0,
            entered: vec![false; cx.cfg.nodes.len()],
            walked: vec![false; cx.cfg.nodes.len()],
        }
    }

    fn node(&mut self, node: Node) -> Result<(), Error> {
        let cx = self.cx;
        self.enter(node);
        let (leaving, rigid_exit) = (cx.ssa.leaving_step(node), cx.cfg.nodes[node].rigid_exit);
        for step in cx.ssa.steps_of(node) {
            (self.step, self.clock) = (step, self.clock + 1);
            self.penalties.reach_step(step, self.move_cost);
            let rigid_exit = rigid_exit.filter(|_| step == leaving);
            if step == leaving {
                self.prepare_to_leave(node);
            }
            if rigid_exit.is_some() || !self.place_plainly() {
                self.place_step(rigid_exit)?;
            }
            self.penalties.pass_step(step, self.move_cost);
        }
        self.leave(node);
        Ok(())
    }

    #[inline]
    fn enter(&mut self, node: Node) {
        let (cx, plan) = (self.cx, self.plan);
        self.move_cost = cost_of(cx.cfg.nodes[node].frequency);
        self.fresh_from = self.clock + 1;
        let seated = |plane| plan.entry[(node.index(), plane)].in_register;
        for (position, value) in cx.liveness.some_at_entry(node, seated) {
            let unit = self.out.entry[position].expect("what has a register has been seated");
            (self.holder[unit], self.status[value].unit) = (value, Some(unit));
            self.occupied.insert(unit);
        }
    }

    #[inline]
    fn prepare_to_leave(&mut self, node: Node) {
        let cx = self.cx;
        self.walked[node] = true;
        for edge in cx.cfg.succs(node).filter(|&edge| self.entered[cx.cfg.edges[edge].to]) {
            self.penalties.pass_edge(edge, &self.out.entry);
        }
        if let Some(edge) =
            cx.cfg.nodes[node].rigid_exit.filter(|&it| !self.entered[cx.cfg.edges[it].to])
        {
            self.record_exit(edge, Banks::None);
            self.decide_entry(edge);
        }
    }

    #[inline]
    fn leave(&mut self, node: Node) {
        let cx = self.cx;
        cx.cfg.succs(node).for_each(|edge| self.record_exit(edge, cx.cfg.edges[edge].rigid));
        let uses_saved = || !(self.occupied & cx.machine.registers.callee_saved).is_empty();
        if self.move_cost > self.frame_cost && (cx.ssa.calls(node) || uses_saved()) {
            self.frame_cost = self.move_cost;
        }
        self.occupied
            .drain(|unit| self.status[core::mem::take(&mut self.holder[unit])].unit = None);
    }

    /// The banks that are `settled` have been moved to where the edge's end wants them.
    #[inline]
    fn record_exit(&mut self, edge: EdgeId, settled: Banks) {
        let (cx, plan, Colouring { entry, exit, .. }) = (self.cx, self.plan, &mut self.out);
        if cx.cfg.edges[edge].rigid == Banks::None {
            let brought = |plane| plan.exit[(edge.index(), plane)].in_register;
            cx.some_across(edge, brought)
                .for_each(|it| exit[it.exit] = self.status[it.source].unit);
            return;
        }
        for Crossing { source, value, exit: start, entry: end, .. } in cx.across(edge) {
            let is_settled = source.is_defined() && settled.include(cx.ssa.values[value].masked);
            exit[start] = if is_settled { entry[end] } else { self.status[source].unit };
        }
    }

    #[inline]
    fn occupy(&mut self, unit: Unit, value: Value) {
        debug_assert!(!self.holder[unit].is_defined(), "two values in one unit");
        self.holder[unit] = value;
        self.status[value].unit = Some(unit);
        self.fresh[unit] = None;
        self.occupied.insert(unit);
        self.out.used.insert(unit);
    }

    #[inline]
    fn vacate(&mut self, unit: Unit) {
        let value = core::mem::take(&mut self.holder[unit]);
        self.status[value].unit = None;
        self.free_since[unit] = self.clock;
        self.occupied.remove(unit);
    }

    /// The def of the unit's holder, if that could still be given another unit.
    #[inline]
    fn fresh(&self, unit: Unit) -> Option<Fresh> {
        self.fresh[unit].filter(|fresh| fresh.time >= self.fresh_from)
    }

    /// Whether a value that is live ahead of the current step has a register after it.
    #[inline]
    fn survives(&self, value: Value) -> bool {
        value.is_defined() && self.status[value].released_by != Some(self.step)
    }
}
