//! What it costs to make a value give way, and where it goes.
//!
//! A unit that another value holds is not ruled out. It costs a move, plus what the holder loses
//! by going to its own best free unit. If the holder has just been defined, its def can be given
//! that unit instead, and no move is needed.

use smallvec::SmallVec;

use super::Colourer;
use super::choice::Lane;
use super::penalties::Cost;
use crate::engine::ssa::{Port, Value};
use crate::engine::unit_set::UnitSet;
use crate::tables::Unit;

/// Dearer than any arrangement that works.
const HOMELESS: Cost = Cost::MAX / 1024;

/// Making way for a wider tuple is not priced value by value.
const MAX_PRICED_LANES: usize = 8;

type Refuges = SmallVec<[Unit; 32]>;

impl Colourer<'_> {
    /// Whether putting a lane of a port in `unit` forces the unit's holder to move.
    #[inline]
    pub(super) fn displaces(&self, port: &Port, read: Value, unit: Unit) -> bool {
        let holder = self.holder[unit];
        let overwrites_first = read != holder && (read.is_defined() || port.early);
        let is_in_the_way = match self.survives(holder) {
            true => overwrites_first || port.is_written(),
            false => {
                overwrites_first && holder.is_defined() && self.status[holder].read_at == self.clock
            }
        };
        is_in_the_way && !self.is_displaced(unit)
    }

    /// A holder that has been read needs a real move. It might gain by it, but that is not sought.
    #[inline]
    pub(super) fn least_displacement(&self, unit: Unit) -> Cost {
        if self.fresh(unit).is_some() { 1 } else { self.move_cost }
    }

    /// What the holder of `unit` loses at least by making way, from its vector alone. `refuges`
    /// keeps the units that it might go to, which are the same for every holder.
    #[inline]
    pub(super) fn least_loss(
        &self,
        port: &Port,
        lanes: &[Lane],
        unit: Unit,
        refuges: &mut Option<Refuges>,
    ) -> Cost {
        let (cx, holder) = (self.cx, self.holder[unit]);
        if cx.ssa.max_lanes > 1
            || !self.survives(holder)
            || !self.displaces(port, lanes[0].read, unit)
        {
            return 0;
        }
        let refuges = refuges.get_or_insert_with(|| {
            ((cx.fixed(self.step).safe & cx.machine.registers.banks[port.bank])
                - self.staying_put())
            .iter()
            .collect()
        });
        let vector = self.penalties.of(holder);
        let best =
            refuges.iter().filter(|&&other| other != unit).map(|&other| vector.at(other)).min();
        let may_need_no_move =
            self.fresh(unit).is_some() || self.status[holder].read_at == self.clock;
        let moving = Cost::from(!may_need_no_move) * self.move_cost;
        best.map_or(HOMELESS, |best| best + moving - vector.at(unit) - self.toll(unit))
    }

    /// Gives up counting at `limit`.
    pub(super) fn displacements(
        &self,
        port: &Port,
        lanes: &[Lane],
        base: Unit,
        limit: Cost,
    ) -> Cost {
        let (taken, mut cost) = (base..base.plus(lanes.len()), 0);
        for (lane, unit) in lanes.iter().enumerate().map(|(n, lane)| (lane, base.plus(n))) {
            if cost < limit && self.displaces(port, lane.read, unit) {
                let is_wide = lanes.len() > MAX_PRICED_LANES;
                cost += if is_wide { self.move_cost } else { self.displacement(unit, &taken) };
            }
        }
        cost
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
        let staying =
            self.prices(holder).at(unit) - self.penalties.attachment(holder, unit, &self.out.entry);
        let home = self.cheapest_home(holder, |home| !taken.contains(&home));
        home.map_or(HOMELESS, |(cost, _)| (cost - staying).max(1))
    }

    /// The best unit for a value to live through the step in, and its cost with the move.
    pub(super) fn cheapest_home(
        &self,
        value: Value,
        allowed: impl Fn(Unit) -> bool,
    ) -> Option<(Cost, Unit)> {
        let (cx, prices) = (self.cx, self.prices(value));
        let (bank, registers) = (cx.ssa.values[value].bank, &cx.machine.registers);
        let is_fresh = self.status[value].unit.is_some_and(|unit| self.fresh(unit).is_some());
        let may_need_no_move = is_fresh || self.status[value].read_at == self.clock;
        let floor = prices.floor() + Cost::from(!may_need_no_move) * self.move_cost;
        let mut open = cx.fixed(self.step).safe & registers.banks[bank];
        open = open - self.staying_put();
        let mut best: Option<(Cost, Unit)> = None;
        for unit in self.in_order(bank, &registers.order[bank], &open) {
            let claim = &self.claims[unit];
            let is_free = || !claim.value.is_defined() && !self.keeps_its_holder(unit);
            if !claim.written && (claim.value == value || is_free()) && allowed(unit) {
                let needs_move =
                    claim.value != value && !(is_fresh && self.can_retarget(value, unit));
                let cost = prices.at_least(unit) + Cost::from(needs_move) * self.move_cost;
                if best.is_none_or(|(least, _)| cost < least) {
                    let cost = cost + prices.trespass(unit);
                    best = best.filter(|&(least, _)| least <= cost).or(Some((cost, unit)));
                    if cost <= floor {
                        break;
                    }
                }
            }
        }
        best
    }

    /// Units whose holders the step has nothing to do with, so far.
    #[inline]
    pub(super) fn staying_put(&self) -> UnitSet {
        let (ssa, mut held) = (self.cx.ssa, self.occupied);
        let read = ssa.lanes[ssa.step(self.step).reads.range()].iter();
        let rehoused = self.rehoused.iter().map(|(value, _)| value);
        for &value in read.chain(self.plan.evicted(self.step)).chain(rehoused) {
            self.status[value].unit.into_iter().for_each(|unit| held.remove(unit));
        }
        self.claims.units().for_each(|unit| held.remove(unit));
        held
    }

    fn keeps_its_holder(&self, unit: Unit) -> bool {
        let holder = self.holder[unit];
        self.survives(holder) && self.rehoused.iter().all(|&(value, _)| value != holder)
    }

    /// Whether the def of `value` could as well have written `unit`.
    pub(super) fn can_retarget(&self, value: Value, unit: Unit) -> bool {
        let status = &self.status[value];
        status.unit.and_then(|old| self.fresh(old)).is_some_and(|fresh| {
            status.read_at != self.clock
                && !self.holder[unit].is_defined()
                && self.free_since[unit] <= fresh.time
                && self.cx.constraint(&self.cx.ssa.ports[fresh.port]).bases.contains(unit)
        })
    }
}
