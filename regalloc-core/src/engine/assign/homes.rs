//! Plans where each tuple will go, before anything is coloured.
//!
//! The lanes of a tuple are often defined one by one, long before they are read together. Each
//! merge set of several lanes therefore gets a *home*, packed first-fit by live ranges, widest
//! first. Its members are drawn there, and other values keep clear for as long as it is needed. A
//! home is advice: where it does not work out, the step that reads the tuple gathers it.

use core::cmp::Reverse;

use super::cost::Best;
use super::hints::Hints;
use super::sets::Sets;
use crate::engine::analyse::Context;
use crate::engine::analyse::ssa::Value;
use crate::engine::collections::{Refill, UnitSet};
use crate::engine::machine::BankUnits;
use crate::engine::spill::LiveRange;
use crate::prelude::*;
use crate::tables::Unit;

/// Empty for a function without tuples.
#[derive(Debug, Default)]
pub(super) struct Homes {
    /// The first unit of each set, under its leader.
    base: Vec<Option<Unit>>,
    /// The points at which each unit is needed as a home. A row for each 64 points, by unit.
    promised: Vec<u64>,
    /// The length of a row: up to the last unit that can be allocated.
    units: usize,
    /// The sets of several lanes, in the order to place them.
    wide: Vec<(Reverse<usize>, Option<u32>, Value)>,
}

impl Homes {
    pub fn plan(&mut self, cx: &Context, hints: &Hints) {
        self.base.clear();
        if !cx.ssa.has_tuples() {
            return;
        }
        let (sets, last) = (&hints.sets, cx.machine.registers.allocatable.iter().last());
        self.units = last.map_or(0, |it| it.index() + 1);
        self.promised.refill(self.units * (2 * cx.ssa.steps.items.len()).div_ceil(64), 0);
        self.base.resize(cx.ssa.values.len(), None);
        let leaders =
            (1..cx.ssa.values.len()).map(Value::new).filter(|&it| sets.member(it).0 == it);
        self.wide.refill_from(leaders.filter(|&it| sets.lanes(it).len() > 1).map(|it| {
            (
                Reverse(sets.lanes(it).len()),
                sets.lanes(it).iter().filter_map(LiveRange::start).min(),
                it,
            )
        }));
        self.wide.sort_unstable();
        // What arrives in a physical register has the first claim on it.
        for port in cx.ssa.ports.iter().filter(|port| port.source.is_some()) {
            self.settle(cx, hints, sets.member(cx.ssa.written(port, 0)).0);
        }
        (0..self.wide.len()).for_each(|position| self.settle(cx, hints, self.wide[position].2));
    }

    /// The unit planned for a member of a tuple.
    #[inline]
    pub fn of(&self, sets: &Sets, value: Value) -> Option<Unit> {
        let (leader, lane) =
            Some(value).filter(|_| !self.base.is_empty()).map(|it| sets.member(it))?;
        Some(self.base[leader]?.plus(lane))
    }

    /// Whether another tuple will want `unit` while the value, or one that should share its unit,
    /// is live.
    #[inline(always)]
    pub fn conflict(&self, sets: &Sets, value: Value, unit: Unit) -> bool {
        !self.base.is_empty() && self.is_promised_to_another(sets, value, unit)
    }

    #[inline(never)]
    fn is_promised_to_another(&self, sets: &Sets, value: Value, unit: Unit) -> bool {
        self.of(sets, value) != Some(unit)
            && self.is_promised(unit, &sets.lanes(value)[sets.member(value).1])
    }

    #[inline]
    fn is_promised(&self, unit: Unit, range: &LiveRange) -> bool {
        range.any_word(|word, bits| self.promised[word * self.units + unit.index()] & bits != 0)
    }

    fn settle(&mut self, cx: &Context, hints: &Hints, leader: Value) {
        if self.base[leader].is_some() {
            return;
        }
        let (lanes, bank) = (hints.sets.lanes(leader), cx.machine.bank(cx.ssa.values[leader].bank));
        let starts = bank.units.starts_of_runs(lanes.len());
        let Some(base) = self.cheapest_vacancy(hints, leader, bank, &starts) else {
            let penalty = |base: Unit| {
                hints.penalty_of_set(leader, base.index() / 64, base.index() as u32 % 64).0
            };
            let least = bank.among(|word| starts.word(word)).map(penalty).min();
            let cheapest =
                bank.among(|word| starts.word(word)).filter(|&base| Some(penalty(base)) == least);
            self.base[leader] = cheapest.min_by_key(|&base| self.clashes(lanes, base).count());
            return;
        };
        self.base[leader] = Some(base);
        for (lane, range) in lanes.iter().enumerate() {
            range.any_word(|word, bits| {
                self.promised[word * self.units + base.index() + lane] |= bits;
                false
            });
        }
    }

    /// The first of the bases with the least penalty at which no lane of the set is promised to
    /// another.
    fn cheapest_vacancy(
        &self,
        hints: &Hints,
        leader: Value,
        bank: &BankUnits,
        starts: &UnitSet,
    ) -> Option<Unit> {
        let (lanes, mut best) = (hints.sets.lanes(leader), Best::NONE);
        let (row, point) = lanes[0].start().map_or((0, 0), |it| (it as usize / 64, 1 << (it % 64)));
        let at_start = &self.promised[row * self.units..][..self.units];
        for stretch in &bank.stretches {
            let mut left = stretch.units & starts.word(stretch.word);
            while left != 0 && best.cost > 0 {
                let position = stretch.best_of(left).trailing_zeros();
                let base = Unit::new(64 * stretch.word + position as usize);
                left ^= 1 << position;
                if at_start[base] & point == 0 {
                    let (penalty, no_lower) = hints.penalty_of_set(leader, stretch.word, position);
                    if penalty >= best.cost || self.clashes(lanes, base).next().is_none() {
                        best.offer(penalty, base);
                        left &= !no_lower;
                    }
                }
            }
        }
        best.unit
    }

    fn clashes(&self, lanes: &[LiveRange], base: Unit) -> impl Iterator<Item = Unit> {
        let lanes = lanes.iter().zip((base.index()..).map(Unit::new));
        lanes.filter(|&(range, unit)| self.is_promised(unit, range)).map(|(_, unit)| unit)
    }
}
