//! What it costs a value to stay in a unit: its penalties, and what it does to others.

use super::Colourer;
use super::penalties::{Cost, Vector, saving_cost};
use crate::engine::ranges::LiveRange;
use crate::engine::ssa::Value;
use crate::tables::Unit;

/// What it costs one value to stay in each unit.
#[derive(Clone, Copy)]
pub(super) struct Prices<'a> {
    colourer: &'a Colourer<'a>,
    pub vector: Vector<'a>,
    /// Where its tuple is planned to be.
    pub home: Option<Unit>,
    /// When it, or another value that should share its unit, is in a register.
    range: Option<&'a LiveRange>,
}

impl Prices<'_> {
    #[inline]
    pub fn at(&self, unit: Unit) -> Cost {
        self.at_least(unit) + self.trespass(unit)
    }

    /// The part of the price that is quick to work out.
    #[inline]
    pub fn at_least(&self, unit: Unit) -> Cost {
        self.own(unit) + self.colourer.toll(unit)
    }

    /// The part that depends on the value.
    #[inline]
    fn own(&self, unit: Unit) -> Cost {
        self.vector.at(unit) - if self.home == Some(unit) { self.home_bonus() } else { 0 }
    }

    /// No unit costs less.
    #[inline]
    pub fn floor(&self) -> Cost {
        let at_home = self.home.map_or(Cost::MAX, |home| self.vector.at(home) - self.home_bonus());
        self.vector.floor.min(at_home)
    }

    /// Enough to displace another value for.
    fn home_bonus(&self) -> Cost {
        self.colourer.move_cost * 3 / 2
    }

    #[inline]
    pub fn trespass(&self, unit: Unit) -> Cost {
        let Colourer { homes, move_cost, .. } = self.colourer;
        let trespasses = |range| self.home != Some(unit) && homes.is_promised(unit, range);
        Cost::from(self.range.is_some_and(trespasses)) * move_cost
    }
}

impl Colourer<'_> {
    #[inline]
    pub(super) fn prices(&self, value: Value) -> Prices<'_> {
        let has_tuples = self.cx.ssa.max_lanes > 1;
        let range = has_tuples.then(|| &self.sets.lanes(value)[self.sets.offset(value)]);
        let home = self.homes.of(self.sets, value);
        Prices { colourer: self, vector: self.penalties.of(value), home, range }
    }

    /// What a unit costs any value.
    #[inline]
    pub(super) fn toll(&self, unit: Unit) -> Cost {
        // A unit that a join is waiting for may be free again in time, so this only leans away.
        (self.penalties.demand(unit).min(self.move_cost) >> 2) + self.first_use_cost(unit)
    }

    #[inline]
    pub(super) fn first_use_cost(&self, unit: Unit) -> Cost {
        if self.needs_saving[unit] { saving_cost(self.frame_cost.max(self.move_cost)) } else { 0 }
    }
}
