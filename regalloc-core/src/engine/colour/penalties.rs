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
//! A term is withdrawn once the colourer has passed it, so a vector speaks only of what is to come.

use core::ops::Range;

use smallvec::SmallVec;

use crate::engine::cfg::{EdgeId, Frequency};
use crate::engine::context::Context;
use crate::engine::merge_sets::MergeSets;
use crate::engine::spill::Plan;
use crate::engine::ssa::{StepId, StepKind, Value};
use crate::prelude::*;
use crate::tables::{BankId, Unit};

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
    /// For each set's leader, where its vector lies in `entries`. Sets without terms share zeros.
    start: Vec<u32>,
    entries: Vec<Cost>,
    /// The units that a vector covers in each bank: up to the last that is allocatable.
    extents: Vec<Range<usize>>,
    /// For each unit, how much the decided joins ahead want some value in it.
    demand: Vec<Cost>,
    /// For each step. Most have none.
    has_terms: Vec<bool>,
    /// A term has been added since this was cleared.
    is_touched: bool,
}

/// A value's view of its set's vector.
#[derive(Clone, Copy)]
pub(super) struct Vector<'a> {
    entries: &'a [Cost],
    first_unit: usize,
    /// The units that are worth a look for the least entry: none if there are no terms.
    order: &'a [Unit],
}

impl Vector<'_> {
    #[inline]
    pub fn least(&self) -> Cost {
        self.order.iter().map(|&unit| self.at(unit)).min().unwrap_or(0)
    }

    #[inline]
    pub fn at(&self, unit: Unit) -> Cost {
        self.entries[unit.index() - self.first_unit]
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
            start: vec![0; cx.ssa.values.len()],
            entries: vec![0; units + cx.ssa.max_lanes],
            extents: cx.machine.registers.bank_ids().map(extent).collect(),
            demand: vec![0; units],
            has_terms: Vec::with_capacity(cx.ssa.steps.items.len()),
            is_touched: false,
        };
        penalties.entries.reserve(8 * cx.ssa.values.len());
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
        let (start, first_unit) = self.locate(value);
        let order = &self.cx.machine.registers.order[self.cx.ssa.values[value].bank];
        let has_terms = self.speak_of(value);
        Vector {
            entries: &self.entries[start..],
            first_unit,
            order: if has_terms { order } else { &[] },
        }
    }

    /// Whether the value's vector has ever had a term.
    #[inline]
    pub fn speak_of(&self, value: Value) -> bool {
        self.start[self.sets.leader(value)] != 0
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
                self.add(value, [preferred], -weight / 2);
            }
        }
    }

    /// Draws what crosses `edge` towards the units just chosen at its end.
    pub fn expect_edge(&mut self, edge: EdgeId, entry: &[Option<Unit>]) {
        self.edge_terms(edge, entry, cost_of(self.cx.cfg.edges[edge].frequency));
    }

    pub fn pass_edge(&mut self, edge: EdgeId, entry: &[Option<Unit>]) {
        self.edge_terms(edge, entry, -cost_of(self.cx.cfg.edges[edge].frequency));
    }

    pub fn are_all_withdrawn(&self) -> bool {
        self.entries.iter().chain(&self.demand).all(|&entry| entry == 0)
    }

    /// Where the entry for the first unit of the value's bank is, and that unit's number.
    #[inline(always)]
    fn locate(&self, value: Value) -> (usize, usize) {
        let bank = &self.cx.machine.target.banks[self.cx.ssa.values[value].bank];
        let lanes_after = match self.cx.ssa.max_lanes {
            1 => 0,
            _ => self.sets.lanes(value).len() - 1 - self.sets.offset(value),
        };
        (self.start[self.sets.leader(value)] as usize + lanes_after, bank.first.index())
    }

    #[inline]
    fn add(&mut self, value: Value, units: impl IntoIterator<Item = Unit>, weight: Cost) {
        let bank = self.extents[self.cx.ssa.values[value].bank].clone();
        let leader = self.sets.leader(value);
        self.is_touched = true;
        if self.start[leader] == 0 {
            self.start[leader] = self.entries.len() as u32;
            self.entries.resize(self.entries.len() + bank.len() + self.sets.width(value) - 1, 0);
        }
        let start = self.locate(value).0;
        let entries = &mut self.entries[start..][..bank.len()];
        for unit in units {
            if let Some(entry) = entries.get_mut(unit.index().wrapping_sub(bank.start)) {
                *entry += weight;
            }
        }
    }

    fn edge_terms(&mut self, edge: EdgeId, entry: &[Option<Unit>], weight: Cost) {
        let (cx, plan, to) = (self.cx, self.plan, self.cx.cfg.edges[edge].to.index());
        let in_registers = |plane| {
            plan.exit[(edge.index(), plane)].in_register & plan.entry[(to, plane)].in_register
        };
        for crossing in cx.some_across(edge, in_registers) {
            if let Some(unit) = entry[crossing.entry].filter(|_| crossing.source.is_defined()) {
                self.add(crossing.source, [unit], -weight);
                self.demand[unit] += weight;
            }
        }
    }

    #[inline]
    fn step_terms(&mut self, step: StepId, weight: Cost) {
        let (cx, ssa) = (self.cx, &self.cx.ssa);
        for port in ssa.ports_of(step) {
            let constraint = cx.constraint(port);
            if let Some(source) = port.source {
                self.add(ssa.writes(port)[0], [source], -weight);
            } else if constraint.excluded.len() >= port.lane_count() {
                // With fewer, only the bases are left out from which a tuple would run off the end.
                // One lane speaks for a tuple, and the shorter list for a class.
                let (units, weight) = match constraint.excluded.len() < constraint.order.len() {
                    true => (&constraint.excluded, weight),
                    false => (&constraint.order, -weight),
                };
                for values in [ssa.reads(port), ssa.writes(port)] {
                    if let Some(lane) = values.iter().position(|value| value.is_defined()) {
                        self.add(values[lane], units.iter().map(|base| base.plus(lane)), weight);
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
                self.add(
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
            self.add(value, others.map(|&(unit, _)| unit), weight);
        }
    }
}
