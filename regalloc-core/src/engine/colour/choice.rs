//! Prices the units that a port or a displaced value could take.
//!
//! A unit that another value holds is not ruled out. It costs a move, plus what the holder loses
//! by going to its own best free unit. If the holder has just been defined, its def can be given
//! that unit instead, and no move is needed.

use super::Colourer;
use super::penalties::{Cost, Vector, cost_of};
use crate::engine::ranges::LiveRange;
use crate::engine::ssa::{Port, Value};
use crate::tables::Unit;

/// A callee-saved register costs a save and a restore for each call of the function.
const SAVE_AND_RESTORE: f32 = 2.0;
/// Dearer than any arrangement that works.
const HOMELESS: Cost = Cost::MAX / 1024;

/// What it costs one value to stay in each unit.
#[derive(Clone, Copy)]
pub(super) struct Prices<'a> {
    colourer: &'a Colourer<'a>,
    vector: Vector<'a>,
    preferred: Option<Unit>,
    /// Where its tuple is planned to be.
    home: Option<Unit>,
    /// When it, or another value that should share its unit, is in a register.
    range: &'a LiveRange,
}

impl Prices<'_> {
    #[inline]
    pub fn at(&self, unit: Unit) -> Cost {
        // A unit that a join is waiting for may be free again in time, so this only leans away.
        let crowding = self.colourer.penalties.demand(unit).min(self.colourer.move_cost) / 4;
        let hint = Cost::from(self.preferred == Some(unit));
        self.vector.at(unit) + self.colourer.first_use_cost(unit) + crowding - hint
            + self.tuple_cost(unit)
    }

    #[inline]
    fn tuple_cost(&self, unit: Unit) -> Cost {
        let Colourer { homes, move_cost, .. } = self.colourer;
        if self.home == Some(unit) {
            -move_cost - move_cost / 2
        } else {
            Cost::from(homes.is_promised(unit, self.range)) * move_cost
        }
    }
}

impl Colourer<'_> {
    #[inline]
    pub(super) fn prices(&self, value: Value) -> Prices<'_> {
        let preferred = self.cx.ssa.values[value].preferred;
        let (home, range) =
            (self.homes.of(self.sets, value), &self.sets.lanes(value)[self.sets.offset(value)]);
        Prices { colourer: self, vector: self.penalties.of(value), preferred, home, range }
    }

    #[inline]
    fn first_use_cost(&self, unit: Unit) -> Cost {
        let needs_saving =
            self.cx.machine.registers.callee_saved.contains(unit) && !self.out.used.contains(unit);
        if needs_saving { cost_of(SAVE_AND_RESTORE) } else { 0 }
    }

    /// Where a port's values already are, if the port can use them there at no cost.
    #[inline]
    pub(super) fn in_place(&self, port: &Port) -> Option<Unit> {
        let cx = self.cx;
        let mut lanes =
            cx.ssa.reads(port).iter().enumerate().filter(|(_, value)| value.is_defined());
        let (lane, &first) = lanes.next()?;
        let base = Unit::new(self.status[first].unit?.index().checked_sub(lane)?);
        let spares_holders =
            || (0..port.lane_count()).all(|lane| !self.survives(self.holder[base.plus(lane)]));
        (cx.constraint(port).bases.contains(base)
            && lanes.all(|(lane, &value)| self.status[value].unit == Some(base.plus(lane)))
            && (!port.is_written() || spares_holders())
            && self.claims.admits(cx, cx.fixed(self.step), port, base, true))
        .then_some(base)
    }

    /// The cheapest base for a port, around the claims made so far.
    pub(super) fn cheapest_base(&self, port: &Port) -> Option<Unit> {
        let (cx, fixed) = (self.cx, self.cx.fixed(self.step));
        let lanes = 0..port.lane_count();
        let mut best: Option<(Cost, Unit)> = None;
        let mut contested = smallvec::SmallVec::<[(Cost, Unit); 16]>::new();
        for &base in &cx.constraint(port).order {
            if !self.claims.admits(cx, fixed, port, base, false) {
                continue;
            }
            let cost: Cost =
                lanes.clone().map(|lane| self.lane_cost(port, lane, base.plus(lane))).sum();
            if best.is_some_and(|(least, _)| least <= cost) {
                continue;
            }
            match lanes.clone().any(|lane| self.displaces(port, lane, base.plus(lane))) {
                true => contested.push((cost, base)),
                false => best = Some((cost, base)),
            }
        }
        // Displacing is dear to price, so only the bases that could still win are priced.
        for (cost, base) in contested {
            if best.is_none_or(|(least, _)| cost < least) {
                let taken = base..base.plus(port.lane_count());
                let displaced =
                    lanes.clone().filter(|&lane| self.displaces(port, lane, base.plus(lane)));
                let cost = cost
                    + displaced
                        .map(|lane| self.displacement(base.plus(lane), &taken))
                        .sum::<Cost>();
                best = best.filter(|&(least, _)| least <= cost).or(Some((cost, base)));
            }
        }
        best.map(|(_, base)| base)
    }

    /// What one lane of a port costs in `unit`, other values aside.
    #[inline]
    fn lane_cost(&self, port: &Port, lane: usize, unit: Unit) -> Cost {
        let ssa = &self.cx.ssa;
        let mut cost = 0;
        let read = ssa.reads(port).get(lane).copied().unwrap_or_default();
        if read.is_defined() && self.holder[unit] != read && self.claims[unit].value != read {
            cost += self.move_cost;
        }
        if let Some(&written) = ssa.writes(port).get(lane) {
            let is_moved = port.source.is_some_and(|source| source != unit);
            return cost + self.prices(written).at(unit) + Cost::from(is_moved) * self.move_cost;
        }
        if self.survives(read) && self.status[read].unit.is_none() {
            let is_home =
                self.cx.fixed(self.step).safe.contains(unit) && !self.claims[unit].written;
            return cost + if is_home { self.prices(read).at(unit) } else { self.move_cost };
        }
        cost + if read.is_defined() { self.first_use_cost(unit) } else { 0 }
    }

    /// Whether putting a lane of a port in `unit` forces the unit's holder to move.
    #[inline]
    fn displaces(&self, port: &Port, lane: usize, unit: Unit) -> bool {
        let holder = self.holder[unit];
        if !holder.is_defined() || self.is_displaced(unit) {
            return false;
        }
        let read = self.cx.ssa.reads(port).get(lane).copied().unwrap_or_default();
        let overwrites_first = read != holder && (read.is_defined() || port.early);
        match self.survives(holder) {
            true => overwrites_first || port.is_written(),
            false => overwrites_first && self.status[holder].read_by == Some(self.step),
        }
    }

    /// Whether the step, as claimed so far, does not leave the unit's holder in it.
    #[inline]
    pub(super) fn is_displaced(&self, unit: Unit) -> bool {
        let claim = &self.claims[unit];
        claim.written
            || claim.value.is_defined() && claim.value != self.holder[unit]
            || self.cx.fixed(self.step).units.written.contains(unit)
    }

    /// What it costs to move the holder of `unit` somewhere outside `taken`.
    fn displacement(&self, unit: Unit, taken: &core::ops::Range<Unit>) -> Cost {
        let holder = self.holder[unit];
        if !self.survives(holder) {
            return self.move_cost;
        }
        let staying = self.prices(holder).at(unit);
        let home = self.cheapest_home(holder, |home| !taken.contains(&home));
        home.map_or(HOMELESS, |(cost, _)| (cost - staying).max(1))
    }

    /// The best unit for a value to live through the step in, and its cost with the move.
    pub(super) fn cheapest_home(
        &self,
        value: Value,
        allowed: impl Fn(Unit) -> bool,
    ) -> Option<(Cost, Unit)> {
        let (safe, prices) = (&self.cx.fixed(self.step).safe, self.prices(value));
        let mut best: Option<(Cost, Unit)> = None;
        for &unit in &self.cx.machine.registers.order[self.cx.ssa.values[value].bank] {
            let claim = &self.claims[unit];
            let is_free = || !claim.value.is_defined() && !self.keeps_its_holder(unit);
            if safe.contains(unit)
                && !claim.written
                && (claim.value == value || is_free())
                && allowed(unit)
            {
                let needs_move = claim.value != value && !self.can_retarget(value, unit);
                let cost = prices.at(unit) + Cost::from(needs_move) * self.move_cost;
                best = best.filter(|&(least, _)| least <= cost).or(Some((cost, unit)));
            }
        }
        best
    }

    fn keeps_its_holder(&self, unit: Unit) -> bool {
        let holder = self.holder[unit];
        self.survives(holder) && self.rehoused.iter().all(|&(value, _)| value != holder)
    }

    /// Whether the def of `value` could as well have written `unit`.
    pub(super) fn can_retarget(&self, value: Value, unit: Unit) -> bool {
        let status = &self.status[value];
        status.unit.and_then(|old| self.fresh[old]).is_some_and(|fresh| {
            status.read_by != Some(self.step)
                && fresh.step >= self.fresh_from
                && !self.holder[unit].is_defined()
                && self.free_since[unit] <= fresh.step
                && self.cx.constraint(&self.cx.ssa.ports[fresh.port]).bases.contains(unit)
        })
    }
}
