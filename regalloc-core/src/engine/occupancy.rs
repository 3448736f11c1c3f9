//! On a machine where fewer registers mean more waves, chooses how many registers to allow.
//!
//! The engine's phases take the number of registers as given. So the first attempt gets just
//! above the peak of live lanes, or less if recomputing a few constants reaches a better occupancy
//! step. A bank that then spills gets more, up to its budget.

use super::Attempt;
use super::cfg::Cfg;
use super::context::Context;
use super::liveness::NextUse;
use super::machine::FixedId;
use super::ssa::{StepId, Value};
use super::unit_set::UnitSet;
use crate::ir::Allocation;
use crate::prelude::*;
use crate::tables::{BankId, RegInfo, Setup, Target, Unit};
use crate::{Conflict, Error, ErrorKind};
use core::borrow::Borrow;

/// Registers allowed above the peak, so that tuples seldom have to be shuffled into a gap.
const SLACK: usize = 2;
/// The most constants to do without for the sake of a wave.
const MAX_RECOMPUTED: usize = 8;

#[derive(Debug)]
struct BankLimit {
    bank: BankId,
    /// The register counts at which waves are lost, from the one being aimed at to the budget.
    steps: Vec<usize>,
    /// The units that could be held back, counted from the start of the bank.
    usable: Vec<usize>,
    /// How many units to allow.
    cap: usize,
    /// The units of the step that are left free for another bank's slots.
    held_back: usize,
    times_loosened: usize,
}

/// Runs `attempt` with as few registers as is worthwhile.
pub(super) fn with_few_registers<T: Borrow<Allocation>>(
    cx: &Context,
    attempt: Attempt<T>,
) -> Result<T, Error> {
    if cx.machine.setup.occupancy.is_empty() {
        return attempt(cx);
    }
    let mut limits = Limits::new(cx);
    loop {
        let result = attempt(&Context { machine: &cx.machine.without(limits.withheld()), ..*cx });
        let is_our_fault =
            result.as_ref().is_err_and(|error| matches!(error.kind, ErrorKind::Internal(_)));
        if is_our_fault || !limits.revise(result.as_ref().ok().map(T::borrow)) {
            return result;
        }
    }
}

#[derive(Debug)]
struct Limits<'a> {
    target: &'static Target,
    setup: &'a Setup,
    banks: Vec<BankLimit>,
    /// The units that the input names, which are always allowed.
    named: UnitSet,
}

impl<'a> Limits<'a> {
    fn new(cx: &Context<'a>) -> Self {
        let (target, setup) = (cx.machine.target, &cx.machine.setup);
        let peaks = peak_pressure(cx);
        let named: UnitSet =
            cx.function.physical_regs().flat_map(|reg| target.regs[reg].units()).collect();
        let banks = setup.occupancy.chunk_by(|a, b| a.bank == b.bank).map(|steps| {
            let (bank, budget) = (steps[0].bank, usize::from(steps[steps.len() - 1].registers));
            let peak = peaks[bank];
            let least = units_for(cx, &named, bank, peak.least(), budget);
            let steps = steps.iter().map(|step| usize::from(step.registers));
            let steps: Vec<usize> = steps.filter(|&registers| registers >= least).collect();
            let cap = units_for(cx, &named, bank, peak.all + SLACK, budget);
            let first = target.banks[bank].first.index();
            let usable = (cx.machine.registers.banks[bank] - named)
                .iter()
                .map(|unit| unit.index() - first)
                .collect();
            BankLimit { bank, steps, usable, cap, held_back: 0, times_loosened: 0 }
        });
        Self { target, setup, banks: banks.collect(), named }
    }

    /// The units between each bank's limit and its budget.
    fn withheld(&self) -> UnitSet {
        let past = |limit: &BankLimit| {
            let (first, budget) =
                (self.target.banks[limit.bank].first, limit.steps[limit.steps.len() - 1]);
            (limit.allowed()..budget).map(move |unit| first.plus(unit))
        };
        self.banks.iter().flat_map(past).collect::<UnitSet>() - self.named
    }

    /// Changes the limits if the attempt failed or shows the need. Returns whether to try again.
    fn revise(&mut self, attempt: Option<&Allocation>) -> bool {
        let spilled = |bank| attempt.map(|allocation| spilled_bytes(allocation, bank));
        let mut changed = false;
        for limit in self.banks.iter_mut().filter(|limit| spilled(limit.bank) != Some(0)) {
            changed |= limit.loosen();
        }
        if let Some(lanes) = self.setup.spill_lanes.filter(|_| !changed)
            && let Some(limit) = self.banks.iter_mut().find(|limit| limit.bank == lanes.to)
            && let Some(bytes) = spilled(lanes.from).filter(|&bytes| bytes > 0)
        {
            // The prologue's saves are put in lanes first, and in units of their own.
            let saved = self.setup.callee_saved.iter().map(|&reg| &self.target.regs[reg]);
            let saved: UnitSet =
                saved.filter(|reg| reg.bank == lanes.from).flat_map(RegInfo::units).collect();
            let saved = saved.len() * usize::from(self.target.banks[lanes.from].lane_bytes);
            let units = |bytes: usize| bytes.div_ceil(lanes.bytes_per_unit.into());
            let before = limit.allowed();
            limit.held_back = limit.held_back.max(units(bytes) + units(saved));
            changed = limit.allowed() != before;
        }
        changed
    }
}

/// Adds the budgets to an error that more registers might have avoided.
pub(crate) fn blame_budget(target: &Target, setup: &Setup, mut error: Error) -> Error {
    if let ErrorKind::Conflict(Conflict::TooFewRegisters { budget }) = &mut error.kind {
        let steps = setup.occupancy.chunk_by(|a, b| a.bank == b.bank).filter_map(<[_]>::last);
        *budget = steps.map(|step| (target.banks[step.bank].name, step.registers)).collect();
    }
    error
}

impl BankLimit {
    fn allowed(&self) -> usize {
        let within_step = self.usable.partition_point(|&unit| unit < self.steps[0]);
        let first_held = self.usable.get(within_step.saturating_sub(self.held_back));
        self.cap.min(self.steps[0]).min(first_held.copied().unwrap_or(usize::MAX))
    }

    /// Allows the whole step, then the next step, then the budget. Returns whether that is more.
    fn loosen(&mut self) -> bool {
        let before = self.allowed();
        self.cap = usize::MAX;
        if self.allowed() == before {
            let last = self.steps.len() - 1;
            self.steps.drain(..if self.times_loosened == 0 { last.min(1) } else { last });
            self.times_loosened += 1;
        }
        self.allowed() != before
    }
}

fn spilled_bytes(allocation: &Allocation, bank: BankId) -> usize {
    allocation
        .slots
        .iter()
        .filter(|slot| slot.bank == bank)
        .map(|slot| usize::from(slot.bytes))
        .sum()
}

/// How far into the bank to go to have `count` allocatable units, and all that the input names.
fn units_for(cx: &Context, named: &UnitSet, bank: BankId, count: usize, budget: usize) -> usize {
    let (target, allocatable) = (cx.machine.target, &cx.machine.registers.banks[bank]);
    let end_of = |unit: Unit| unit.index() + 1 - target.banks[bank].first.index();
    let enough =
        count.checked_sub(1).map_or(0, |last| allocatable.iter().nth(last).map_or(budget, end_of));
    let named = named
        .iter()
        .filter(|&unit| allocatable.contains(unit))
        .map(end_of)
        .filter(|&end| end <= budget);
    named.fold(enough.min(budget), usize::max)
}

/// A number of units in one bank.
#[derive(Clone, Copy, Default)]
struct Pressure {
    all: usize,
    without_constants: usize,
}

impl Pressure {
    /// The fewest units that are worth trying.
    fn least(self) -> usize {
        self.without_constants.max(self.all.saturating_sub(MAX_RECOMPUTED))
    }
}

/// For each bank, the most units that values and pinned registers need at once.
fn peak_pressure(cx: &Context) -> Vec<Pressure> {
    let (ssa, registers) = (cx.ssa, &cx.machine.registers);
    let mut peaks = vec![Pressure::default(); registers.banks.len()];
    let mut live = LiveValues { cx, is_live: vec![false; ssa.values.len()], counts: peaks.clone() };
    for node in cx.cfg.node_ids() {
        let may_raise = |bank: BankId| cx.liveness.demand(node, bank) > peaks[bank].least();
        if node != Cfg::ROOT && !cx.liveness.banks.iter().copied().any(may_raise) {
            continue;
        }
        live.counts.fill(Pressure::default());
        cx.liveness.at_entry(node).for_each(|(_, value)| live.add(value));
        for step in ssa.steps_of(node) {
            // What a call clobbers need not be among the registers allowed.
            let room = if ssa.step(step).is_call {
                &cx.machine.fixed[FixedId::NONE]
            } else {
                cx.fixed(step)
            };
            for (bank, (peak, now)) in peaks.iter_mut().zip(&live.counts).enumerate() {
                let pinned = registers.order[bank].len() - room.room[bank];
                peak.all = peak.all.max(now.all + pinned);
                peak.without_constants = peak.without_constants.max(now.without_constants + pinned);
            }
            live.pass(step);
        }
    }
    peaks
}

struct LiveValues<'a> {
    cx: &'a Context<'a>,
    is_live: Vec<bool>,
    /// By bank.
    counts: Vec<Pressure>,
}

impl LiveValues<'_> {
    fn add(&mut self, value: Value) {
        let info = &self.cx.ssa.values[value];
        self.is_live[value] = true;
        self.counts[info.bank].all += 1;
        self.counts[info.bank].without_constants += usize::from(info.recipe.is_none());
    }

    fn pass(&mut self, step: StepId) {
        let (ssa, next_use) = (self.cx.ssa, &self.cx.liveness.next_use);
        let step = ssa.step(step);
        for lane in step.reads.range().filter(|&lane| next_use[lane] == NextUse::NEVER) {
            if core::mem::take(&mut self.is_live[ssa.lanes[lane]]) {
                let info = &ssa.values[ssa.lanes[lane]];
                self.counts[info.bank].all -= 1;
                self.counts[info.bank].without_constants -= usize::from(info.recipe.is_none());
            }
        }
        let results = step.writes.range().filter(|&lane| next_use[lane] != NextUse::NEVER);
        results.for_each(|lane| self.add(ssa.lanes[lane]));
    }
}
