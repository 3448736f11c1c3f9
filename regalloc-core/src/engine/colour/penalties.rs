//! Penalty vectors: the moves to expect if a value is put in a given unit.
//!
//! A merge set has one vector, over the positions of its first lane. Each *term* belongs to a step
//! or an edge, and is weighted by its frequency:
//!
//! - living across a write to a unit costs a move in that unit;
//! - being copied to or from a physical register saves a move in that one;
//! - being defined in the input's preferred register saves half a move;
//! - being read in a narrow class saves a move in its members;
//! - flowing into a join that has been decided saves a move in the unit chosen there.
//!
//! Only phi inputs and the values that lose their registers somewhere have terms of the last kind.
//! The others are in place already, which matters only when they are about to be displaced.
//!
//! A term is withdrawn once the colourer has passed it, so a vector speaks only of what is to come.

use core::ops::Range;

use smallvec::SmallVec;

use crate::engine::cfg::{Edge, EdgeId, Frequency};
use crate::engine::context::Context;
use crate::engine::merge_sets::MergeSets;
use crate::engine::spill::Plan;
use crate::engine::ssa::{StepId, StepKind, Value};
use crate::prelude::*;
use crate::tables::{BankId, Unit};

/// How many of the latest awaited edges are asked what it costs to displace a value.
const LOOK_AHEAD: usize = 4;

/// Executed instructions, in fixed point so that a term can be withdrawn exactly.
pub(crate) type Cost = i64;

/// Never so small that the tie-breakers in units of one outweigh it.
pub(crate) fn cost_of(frequency: Frequency) -> Cost {
    (frequency * 65536.0) as Cost + 16
}

/// What a callee-saved register costs if code where a move costs `move_cost` is the hottest to
/// need a frame. The save and the restore can be wrapped around that code, but not put in a loop.
pub(crate) fn saving_cost(move_cost: Cost) -> Cost {
    2 * move_cost.min(cost_of(1.0))
}

pub(super) struct Penalties<'a> {
    cx: &'a Context<'a>,
    plan: &'a Plan,
    sets: &'a MergeSets,
    /// For each set, under its leader.
    places: Vec<Place>,
    entries: Vec<Cost>,
    /// The units that a vector covers in each bank: up to the last that is allocatable.
    extents: Vec<Range<usize>>,
    /// The edges that lead to decided joins and have not been passed, and some that have.
    awaited: Vec<EdgeId>,
    is_awaited: Vec<bool>,
    /// For each unit, how much the decided joins ahead want some value in it.
    demand: Vec<Cost>,
    /// For each step. Most have none.
    has_terms: Vec<bool>,
    /// A term has been added since this was cleared.
    is_touched: bool,
}

/// Where a set's vector is. Those without terms share zeros.
#[derive(Clone, Copy)]
struct Place {
    /// The position in `entries` that would stand for the set's first lane being in unit 0.
    origin: u32,
    /// The sum of the terms that save moves.
    floor: Cost,
}

/// A value's view of its set's vector.
#[derive(Clone, Copy)]
pub(super) struct Vector<'a> {
    entries: &'a [Cost],
    /// No entry is less.
    pub floor: Cost,
}

impl Vector<'_> {
    pub fn least(&self, units: &[Unit]) -> Cost {
        units.iter().map(|&unit| self.at(unit)).min().unwrap_or(0)
    }

    #[inline]
    pub fn at(&self, unit: Unit) -> Cost {
        self.entries[unit]
    }
}

impl<'a> Penalties<'a> {
    pub fn new(cx: &'a Context<'a>, plan: &'a Plan, sets: &'a MergeSets) -> Self {
        let units = cx.machine.target.unit_count();
        let extent = |bank: BankId| {
            let first = cx.machine.target.banks[bank].first.index();
            first
                ..cx.machine.registers.order[bank]
                    .iter()
                    .max()
                    .map_or(first, |last| last.index() + 1)
        };
        let mut penalties = Self {
            cx,
            plan,
            sets,
            places: vec![Place { origin: cx.ssa.max_lanes as u32, floor: 0 }; cx.ssa.values.len()],
            entries: Vec::with_capacity(units + 2 * cx.ssa.max_lanes + 12 * cx.ssa.values.len()),
            extents: cx.machine.registers.bank_ids().map(extent).collect(),
            awaited: Vec::with_capacity(16),
            is_awaited: vec![false; cx.cfg.edges.len()],
            demand: vec![0; units],
            has_terms: Vec::with_capacity(cx.ssa.steps.items.len()),
            is_touched: false,
        };
        penalties.entries.resize(units + 2 * cx.ssa.max_lanes, 0);
        for node in cx.cfg.node_ids() {
            let weight = cost_of(cx.cfg.nodes[node].frequency);
            for step in cx.ssa.steps_of(node) {
                penalties.is_touched = false;
                if !cx.ssa.step(step).is_plain {
                    penalties.step_terms(step, weight);
                }
                penalties.preference_terms(step, weight);
                penalties.has_terms.push(penalties.is_touched);
            }
        }
        penalties
    }

    #[inline]
    pub fn of(&self, value: Value) -> Vector<'_> {
        let Place { origin, floor } = self.places[self.sets.leader(value)];
        Vector { entries: &self.entries[origin as usize - self.sets.offset(value)..], floor }
    }

    /// Whether the value's vector has ever had a term.
    #[inline]
    pub fn speak_of(&self, value: Value) -> bool {
        self.places[self.sets.leader(value)].origin as usize != self.cx.ssa.max_lanes
    }

    #[inline]
    pub fn demand(&self, unit: Unit) -> Cost {
        self.demand[unit]
    }

    /// Withdraws the terms for moves that placing the step is about to make or avoid.
    #[inline]
    pub fn reach_step(&mut self, step: StepId, weight: Cost) {
        if self.has_terms[step] {
            self.step_terms(step, -weight);
        }
    }

    #[inline]
    pub fn pass_step(&mut self, step: StepId, weight: Cost) {
        if self.has_terms[step] {
            self.preference_terms(step, -weight);
        }
    }

    #[inline]
    fn preference_terms(&mut self, step: StepId, weight: Cost) {
        let ssa = &self.cx.ssa;
        let ports = if ssa.has_preferences { ssa.ports_of(step) } else { &[] };
        for &value in ports.iter().filter_map(|port| ssa.writes(port).first()) {
            if let Some(preferred) = ssa.values[value].preferred {
                self.attract(value, [preferred], weight / 2);
            }
        }
    }

    /// Draws what crosses `edge` towards the units just chosen at its end.
    pub fn expect_edge(&mut self, edge: EdgeId, entry: &[Option<Unit>]) {
        self.awaited.push(edge);
        self.is_awaited[edge] = true;
        self.edge_terms(edge, entry, cost_of(self.cx.cfg.edges[edge].frequency));
    }

    pub fn pass_edge(&mut self, edge: EdgeId, entry: &[Option<Unit>]) {
        self.edge_terms(edge, entry, -cost_of(self.cx.cfg.edges[edge].frequency));
        self.is_awaited[edge] = false;
        while self.awaited.pop_if(|last| !self.is_awaited[*last]).is_some() {}
    }

    /// The terms that a value which never loses its register would have, for joins that want it in `unit`.
    pub fn attachment(&self, value: Value, unit: Unit, entry: &[Option<Unit>]) -> Cost {
        let (cx, column) = (self.cx, self.cx.liveness.column[value]);
        if self.plan.unsettled.get(column.plane()).is_none_or(|word| word & column.bit() != 0) {
            return 0;
        }
        let awaited = self.awaited.iter().rev().take(LOOK_AHEAD).filter(|&&it| self.is_awaited[it]);
        let wants_it = |edge: &&Edge| {
            let position = cx.liveness.find_at_entry(edge.to, value);
            !cx.ssa.is_phi_of(value, edge.to) && position.is_some_and(|it| entry[it] == Some(unit))
        };
        awaited.map(|&it| &cx.cfg.edges[it]).filter(wants_it).map(|it| cost_of(it.frequency)).sum()
    }

    pub fn are_all_withdrawn(&self) -> bool {
        self.entries.iter().chain(&self.demand).all(|&entry| entry == 0)
    }

    /// Adds a term that costs `weight` in each of `units`. A negative weight withdraws it.
    #[inline]
    fn repel(&mut self, value: Value, units: impl IntoIterator<Item = Unit>, weight: Cost) {
        let extent = self.extents[self.cx.ssa.values[value].bank].clone();
        if !self.speak_of(value) {
            self.make_vector(value, &extent);
        }
        self.is_touched = true;
        let origin = self.places[self.sets.leader(value)].origin as usize - self.sets.offset(value);
        let entries = &mut self.entries[origin + extent.start..origin + extent.end];
        for unit in units {
            if let Some(entry) = entries.get_mut(unit.index().wrapping_sub(extent.start)) {
                *entry += weight;
            }
        }
    }

    /// Likewise one that saves `weight`.
    #[inline]
    fn attract(&mut self, value: Value, units: impl IntoIterator<Item = Unit>, weight: Cost) {
        self.repel(value, units, -weight);
        self.places[self.sets.leader(value)].floor -= weight;
    }

    fn make_vector(&mut self, value: Value, extent: &Range<usize>) {
        let first = self.entries.len() + self.sets.width(value) - 1;
        self.places[self.sets.leader(value)].origin = (first - extent.start) as u32;
        self.entries.resize(first + extent.len(), 0);
    }

    fn edge_terms(&mut self, edge: EdgeId, entry: &[Option<Unit>], weight: Cost) {
        let (cx, plan, to) = (self.cx, self.plan, self.cx.cfg.edges[edge].to.index());
        for plane in cx.liveness.planes(cx.cfg.edges[edge].to) {
            let in_registers =
                plan.exit[(edge.index(), plane)].in_register & plan.entry[(to, plane)].in_register;
            let word = in_registers & (self.plan.unsettled[plane] | cx.liveness.phis[(to, plane)]);
            for crossing in cx.liveness.across((cx.cfg, cx.ssa), edge, plane..plane + 1, |_| word) {
                if let Some(unit) = entry[crossing.entry].filter(|_| crossing.source.is_defined()) {
                    self.attract(crossing.source, [unit], weight);
                    self.demand[unit] += weight;
                }
            }
        }
    }

    #[inline]
    fn step_terms(&mut self, step: StepId, weight: Cost) {
        let (cx, ssa) = (self.cx, &self.cx.ssa);
        for port in ssa.ports_of(step) {
            let constraint = cx.constraint(port);
            if let Some(source) = port.source {
                self.attract(ssa.writes(port)[0], [source], weight);
            } else if constraint.excluded.len() >= port.lane_count() {
                // With fewer, only the bases are left out from which a tuple would run off the end.
                // One lane speaks for a tuple, and the shorter list for a class.
                for values in [ssa.reads(port), ssa.writes(port)] {
                    let Some(lane) = values.iter().position(|it| it.is_defined()) else { continue };
                    let of_lane = |base: &Unit| base.plus(lane);
                    match constraint.excluded.len() < constraint.order.len() {
                        true => self.repel(
                            values[lane],
                            constraint.excluded.iter().map(of_lane),
                            weight,
                        ),
                        false => {
                            self.attract(values[lane], constraint.order.iter().map(of_lane), weight)
                        }
                    }
                }
            }
        }
        if !self.plan.crossing(step).is_empty() {
            self.crossing_terms(step, weight);
        }
    }

    fn crossing_terms(&mut self, step: StepId, weight: Cost) {
        let (cx, ssa, crossing) = (self.cx, self.cx.ssa, self.plan.crossing(step));
        if ssa.step(step).kind != StepKind::Deliver {
            // Whatever unit it starts in, a value that crosses a call will need a saved one.
            let saving =
                Cost::from(ssa.step(step).is_call) * weight.signum() * saving_cost(weight.abs());
            let written = &cx.fixed(step).written;
            for &value in crossing {
                self.repel(
                    value,
                    written.of(ssa.values[value].bank.index()).iter().copied(),
                    weight + saving,
                );
            }
            return;
        }
        let mut delivered = SmallVec::<[(Unit, &[Value]); 8]>::new();
        for port in ssa.ports_of(step) {
            let base = cx.constraint(port).order[0];
            delivered.extend((0..port.lane_count()).map(|lane| (base.plus(lane), ssa.reads(port))));
        }
        for &value in crossing {
            let others = delivered.iter().filter(|(_, values)| !values.contains(&value));
            self.repel(value, others.map(|&(unit, _)| unit), weight);
        }
    }
}
