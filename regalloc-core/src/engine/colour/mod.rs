//! Gives each value in a register a unit, at every point.
//!
//! The colourer walks the hottest trace first and keeps a map from units to values. A value may
//! change units from place to place: whatever a step needs is arranged by one parallel move ahead
//! of it, and whatever a join disagrees on is left to the moves of its colder edges. Choices are
//! guided by penalty vectors, which say what each unit is going to cost a value in later moves.
//!
//! It needs a plan under which every step can be placed. It leaves a unit for each port, the units
//! at both ends of each edge, and the parallel moves.

mod boundaries;
mod choice;
mod displacement;
mod entries;
mod homes;
mod penalties;
mod plain;
mod prices;
mod steps;

use alloc::collections::BinaryHeap;
use core::cmp::Reverse;

use super::cfg::{Cfg, EdgeId, Node};
use super::context::Context;
use super::liveness::{Column, Crossing};
use super::merge_sets::MergeSets;
use super::moves::Move;
use super::placement::Claims;
use super::recolour::Untying;
use super::slots::Slots;
use super::spill::Plan;
use super::ssa::{PortId, StepId, Value};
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
    let mut frontier = BinaryHeap::with_capacity(cx.cfg.nodes.len());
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
#[derive(Clone, Copy, Debug)]
struct Status {
    unit: Option<Unit>,
    /// Its position in [`Colourer::seats`].
    seat: u32,
    /// The latest step that reads it.
    read_at: Time,
    /// The latest step after which it has no register.
    released_at: Time,
}

/// A def that nothing has read yet, and that could still be given another unit.
#[derive(Clone, Copy, Debug, Default)]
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
    /// The unit of each column, and one more entry for all values that have none.
    seats: Vec<Option<Unit>>,
    /// The node that the walk is in.
    node: Node,
    /// The units whose holder's def is fresh, and for each unit that def.
    fresh_units: UnitSet,
    fresh: Vec<Fresh>,
    /// For each free unit, the first step that could have written it.
    free_since: Vec<Time>,
    /// For each unit, whether it is callee-saved and has not been used yet.
    needs_saving: Vec<bool>,
    /// For each bank, whether its best units are the first.
    is_ascending: Vec<bool>,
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
        let width = cx.liveness.greatest_width();
        let absent = |column: &Column| Status {
            unit: None,
            seat: column.index().min(width) as u32,
            read_at: 0,
            released_at: 0,
        };
        let mut needs_saving = vec![false; units];
        cx.machine.registers.callee_saved.iter().for_each(|unit| needs_saving[unit] = true);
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
            status: cx.liveness.column.iter().map(absent).collect(),
            holder: vec![Value::UNDEFINED; units],
            occupied: UnitSet::EMPTY,
            seats: vec![None; width + 1],
            node: Cfg::ROOT,
            fresh_units: UnitSet::EMPTY,
            fresh: vec![Fresh::default(); units],
            free_since: vec![0; units],
            needs_saving,
            is_ascending: cx
                .machine
                .registers
                .order
                .iter()
                .map(|order| order.is_sorted())
                .collect(),
            clock: 0,
            rehoused: Vec::with_capacity(8),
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
        let leaving = cx.ssa.leaving_step(node);
        for step in cx.ssa.steps_of(node) {
            (self.step, self.clock) = (step, self.clock + 1);
            self.penalties.reach_step(step, self.move_cost);
            let rigid_exit = if step == leaving { self.prepare_to_leave(node) } else { None };
            if rigid_exit.is_some() || !self.place_plainly() {
                self.place_step(rigid_exit)?;
            }
            self.penalties.pass_step(step, self.move_cost);
        }
        self.leave(node);
        Ok(())
    }

    #[inline]
    fn occupy(&mut self, unit: Unit, value: Value) {
        debug_assert!(!self.holder[unit].is_defined(), "two values in one unit");
        self.holder[unit] = value;
        self.set_unit(value, Some(unit));
        self.fresh_units.remove(unit);
        self.occupied.insert(unit);
        self.take_into_use(unit);
    }

    #[inline]
    fn take_into_use(&mut self, unit: Unit) {
        self.out.used.insert(unit);
        self.needs_saving[unit] = false;
    }

    #[inline]
    fn vacate(&mut self, unit: Unit) {
        let value = core::mem::take(&mut self.holder[unit]);
        self.set_unit(value, None);
        self.free_since[unit] = self.clock;
        self.occupied.remove(unit);
    }

    #[inline]
    fn set_unit(&mut self, value: Value, unit: Option<Unit>) {
        let status = &mut self.status[value];
        status.unit = unit;
        self.seats[status.seat as usize] = unit;
    }

    /// The def of the unit's holder, if that could still be given another unit.
    #[inline]
    fn fresh(&self, unit: Unit) -> Option<Fresh> {
        self.fresh_units.contains(unit).then(|| self.fresh[unit])
    }

    /// Whether a value that is live ahead of the current step has a register after it.
    #[inline]
    fn survives(&self, value: Value) -> bool {
        value.is_defined() & (self.status[value].released_at != self.clock)
    }
}
