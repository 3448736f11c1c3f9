//! What it costs a value to stay in a unit: its penalties, and what it does to others.
//!
//! Every part of a price is a cost in some set of units. So a search need not price each unit: one
//! that costs nothing ends it, and any other rules out, a word at a time, all that cost the same or
//! more.

use super::cost::{Best, Cost, saving_cost};
use super::effort::Effort;
use super::hints::Hints;
use super::homes::Homes;
use crate::engine::analyse::Context;
use crate::engine::analyse::ssa::{Port, Value};
use crate::engine::collections::UnitSet;
use crate::engine::spill::Plan;
use crate::tables::{BankId, Unit};

#[derive(Debug, Default)]
pub(super) struct Prices {
    pub hints: Hints,
    homes: Homes,
    /// What one move costs at the point reached.
    pub move_cost: Cost,
    /// What one costs in the hottest code so far that calls or uses a callee-saved register.
    pub frame_cost: Cost,
    /// Every unit that has held a value.
    pub used: UnitSet,
}

impl Prices {
    pub fn reset(&mut self, cx: &Context, plan: &Plan, effort: Effort) {
        self.hints.gather(cx, plan, effort);
        self.homes.plan(cx, plan, &self.hints, effort);
        (self.move_cost, self.frame_cost, self.used) = Default::default();
    }

    #[inline]
    pub fn at(&self, cx: &Context, value: Value, unit: Unit) -> Cost {
        self.at_least(cx, value, unit) + self.tuple_conflict(value, unit)
    }

    /// The part of the price that is quick to work out.
    #[inline]
    pub fn at_least(&self, cx: &Context, value: Value, unit: Unit) -> Cost {
        let is_away = self.binding_home(value).is_some_and(|home| home != unit);
        self.hints.penalty(value, unit)
            + Cost::from(is_away) * self.cost_of_straying()
            + self.unit_cost(cx, unit)
    }

    /// Where its tuple is planned to be.
    #[inline]
    pub fn home(&self, value: Value) -> Option<Unit> {
        self.homes.of(&self.hints.sets, value)
    }

    /// That, if it costs a move to be elsewhere.
    #[inline]
    fn binding_home(&self, value: Value) -> Option<Unit> {
        self.home(value).filter(|_| self.homes.binds(&self.hints.sets, value))
    }

    /// Whether a tied result at `base` would be away from its home.
    #[inline]
    pub fn would_stray(&self, cx: &Context, port: &Port, base: Unit) -> bool {
        port.is_written()
            && self.binding_home(cx.ssa.written(port, 0)).is_some_and(|home| home != base)
    }

    /// Enough to displace another value for.
    #[inline]
    fn cost_of_straying(&self) -> Cost {
        self.move_cost * 3 / 2
    }

    #[inline]
    pub fn tuple_conflict(&self, value: Value, unit: Unit) -> Cost {
        Cost::from(self.homes.conflict(&self.hints.sets, value, unit)) * self.move_cost
    }

    /// What a unit costs any value.
    #[inline]
    pub fn unit_cost(&self, cx: &Context, unit: Unit) -> Cost {
        self.cost_of_demand(unit)
            + if self.needs_saving(cx, unit) { self.cost_of_saving(cx) } else { 0 }
    }

    /// Whether it is a callee-saved register that no value has had yet.
    #[inline]
    pub fn needs_saving(&self, cx: &Context, unit: Unit) -> bool {
        cx.machine.registers.callee_saved.contains(unit) && !self.used.contains(unit)
    }

    /// A unit that a join is waiting for may be free again in time, so this only leans away.
    #[inline]
    fn cost_of_demand(&self, unit: Unit) -> Cost {
        self.hints.demand[unit].min(self.move_cost) >> 2
    }

    #[inline]
    fn cost_of_saving(&self, cx: &Context) -> Cost {
        saving_cost(cx, self.frame_cost.max(self.move_cost))
    }

    /// The cheapest of the units that `open` gives the words of, if that costs less than `limit`.
    #[inline(always)]
    pub fn cheapest(
        &self,
        cx: &Context,
        value: Value,
        open: impl Fn(usize) -> u64,
        limit: Cost,
    ) -> Best {
        let (mut best, bank) = (Best::below(limit), cx.ssa.values[value].bank);
        self.search(cx, (bank, value), open, (0, &mut best), |unit, least, _| {
            least + self.tuple_conflict(value, unit)
        });
        best
    }

    /// Looks for a unit that beats `best`. Each costs at least `floor` and [`Self::at_least`].
    /// `exact` gets that sum and the cost to beat, and has the last word.
    #[inline(always)]
    pub fn search(
        &self,
        cx: &Context,
        (bank, value): (BankId, Value),
        open: impl Fn(usize) -> u64,
        (floor, best): (Cost, &mut Best),
        mut exact: impl FnMut(Unit, Cost, Cost) -> Cost,
    ) {
        let ((terms, lane), home, bank) =
            (self.hints.of(value), self.binding_home(value), cx.machine.bank(bank));
        for stretch in &bank.stretches {
            let (word, mut left) = (stretch.word, stretch.units & open(stretch.word));
            let away = home.map_or(0, |home| {
                !1_u64.unbounded_shl(home.index().wrapping_sub(64 * word) as u32)
            });
            let unsaved = cx.machine.registers.callee_saved.word(word) & !self.used.word(word);
            while left != 0 && best.cost > floor {
                let position = stretch.best_of(left).trailing_zeros();
                let (unit, mut alike, mut no_cheaper) =
                    (Unit::new(64 * word + position as usize), floor, !0);
                let mut charge = |units: u64, cost: Cost| {
                    let applies = (units >> position & 1).wrapping_neg();
                    alike += cost & applies as Cost;
                    no_cheaper &= units | !applies;
                };
                match lane == 0 && bank.words.len() == 1 {
                    true => {
                        terms.clone().for_each(|term| charge(term.missed_in_its_word(), term.cost))
                    }
                    false => {
                        terms.clone().for_each(|term| charge(term.missed(word, lane), term.cost))
                    }
                }
                if (away | unsaved) >> position & 1 != 0 {
                    charge(away, self.cost_of_straying());
                    charge(unsaved, self.cost_of_saving(cx));
                }
                let least = alike + self.cost_of_demand(unit);
                if least < best.cost {
                    best.offer(exact(unit, least, best.cost), unit);
                }
                left &= !(if alike >= best.cost { no_cheaper } else { 1 << position });
            }
        }
    }
}
