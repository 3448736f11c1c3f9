//! Prices the units that a port or a displaced value could take.
//!
//! A unit that another value holds is not ruled out. It costs a move, plus what the holder loses
//! by going to its own best free unit. If the holder has just been defined, its def can be given
//! that unit instead, and no move is needed.

use smallvec::SmallVec;

use super::Colourer;
use super::penalties::{Cost, Vector, saving_cost};
use crate::engine::ranges::LiveRange;
use crate::engine::ssa::{Port, Value};
use crate::tables::Unit;

/// Dearer than any arrangement that works.
const HOMELESS: Cost = Cost::MAX / 1024;

/// What it costs one value to stay in each unit.
#[derive(Clone, Copy)]
pub(super) struct Prices<'a> {
    colourer: &'a Colourer<'a>,
    vector: Vector<'a>,
    /// Where its tuple is planned to be.
    home: Option<Unit>,
    /// When it, or another value that should share its unit, is in a register.
    range: &'a LiveRange,
}

impl Prices<'_> {
    #[inline]
    pub fn at(&self, unit: Unit) -> Cost {
        self.at_least(unit) + self.trespass(unit)
    }

    /// The part of the price that is quick to work out.
    #[inline]
    fn at_least(&self, unit: Unit) -> Cost {
        let colourer = self.colourer;
        // A unit that a join is waiting for may be free again in time, so this only leans away.
        let crowding = colourer.penalties.demand(unit).min(colourer.move_cost) / 4;
        let bonus = if self.home == Some(unit) { self.home_bonus() } else { 0 };
        self.vector.at(unit) + colourer.first_use_cost(unit) + crowding - bonus
    }

    /// No unit but the home costs less.
    #[inline]
    fn floor(&self) -> Cost {
        self.vector.least()
    }

    /// Enough to displace another value for.
    fn home_bonus(&self) -> Cost {
        self.colourer.move_cost * 3 / 2
    }

    #[inline]
    fn trespass(&self, unit: Unit) -> Cost {
        let Colourer { homes, move_cost, .. } = self.colourer;
        Cost::from(self.home != Some(unit) && homes.is_promised(unit, self.range)) * move_cost
    }
}

/// One lane of the port being placed.
struct Lane<'a> {
    read: Value,
    /// Those of the value that stays in the unit afterwards: a result, or a value just loaded.
    prices: Option<Prices<'a>>,
}

impl Colourer<'_> {
    #[inline]
    pub(super) fn prices(&self, value: Value) -> Prices<'_> {
        let range = &self.sets.lanes(value)[self.sets.offset(value)];
        let home = self.homes.of(self.sets, value);
        Prices { colourer: self, vector: self.penalties.of(value), home, range }
    }

    #[inline]
    fn first_use_cost(&self, unit: Unit) -> Cost {
        let needs_saving =
            self.cx.machine.registers.callee_saved.contains(unit) && !self.out.used.contains(unit);
        if needs_saving { saving_cost(self.frame_cost.max(self.move_cost)) } else { 0 }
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
        let (cx, fixed, constraint) = (self.cx, self.cx.fixed(self.step), self.cx.constraint(port));
        let lanes: SmallVec<[Lane; 2]> =
            (0..port.lane_count()).map(|n| self.lane(port, n)).collect();
        let floor: Cost = lanes.iter().map(|lane| self.least_cost(lane)).sum();
        let home = lanes[0].prices.and_then(|prices| prices.home);
        let home = home.filter(|&home| constraint.bases.contains(home));
        let mut best: Option<(Cost, Unit)> = None;
        let mut contested = SmallVec::<[(Cost, Unit); 32]>::new();
        for &base in home.iter().chain(&constraint.order) {
            let units = || lanes.iter().enumerate().map(move |(n, lane)| (lane, base.plus(n)));
            let could_win = |cost: Cost| best.is_none_or(|(least, _)| cost < least);
            let cost: Cost = units().map(|(lane, unit)| self.lane_cost(port, lane, unit)).sum();
            if !could_win(cost) {
                continue;
            } else if units().any(|(lane, unit)| self.displaces(port, lane.read, unit)) {
                contested.push((cost, base));
                continue;
            }
            let cost = cost + trespass(&lanes, base);
            if could_win(cost) && self.claims.admits(cx, fixed, port, base, false) {
                best = Some((cost, base));
                if cost <= floor {
                    break;
                }
            }
        }
        // Displacing is dear to price, so only the bases that could still win are priced.
        for (cost, base) in contested {
            if best.is_none_or(|(least, _)| cost + self.least_displacement(base) < least)
                && self.claims.admits(cx, fixed, port, base, false)
            {
                let cost = cost + trespass(&lanes, base) + self.displacements(port, &lanes, base);
                best = best.filter(|&(least, _)| least <= cost).or(Some((cost, base)));
            }
        }
        best.map(|(_, base)| base)
    }

    #[inline]
    fn lane(&self, port: &Port, lane: usize) -> Lane<'_> {
        let read = self.cx.ssa.reads(port).get(lane).copied().unwrap_or_default();
        let loaded =
            Some(read).filter(|&read| self.survives(read) && self.status[read].unit.is_none());
        let stays = self.cx.ssa.writes(port).get(lane).copied().or(loaded);
        Lane { read, prices: stays.map(|value| self.prices(value)) }
    }

    /// A cost that is not worth searching for less than.
    #[inline]
    fn least_cost(&self, lane: &Lane) -> Cost {
        let is_loaded = lane.read.is_defined() && self.status[lane.read].unit.is_none();
        Cost::from(is_loaded) * self.move_cost + lane.prices.map_or(0, |prices| prices.floor())
    }

    /// What one lane of a port costs in `unit`, other values aside.
    #[inline]
    fn lane_cost(&self, port: &Port, &Lane { read, ref prices }: &Lane, unit: Unit) -> Cost {
        let is_fetched =
            read.is_defined() && self.holder[unit] != read && self.claims[unit].value != read;
        let is_moved = is_fetched || port.source.is_some_and(|source| source != unit);
        let is_home = || self.cx.fixed(self.step).safe.contains(unit) && !self.claims[unit].written;
        Cost::from(is_moved) * self.move_cost
            + match prices {
                Some(prices) if port.is_written() || is_home() => prices.at_least(unit),
                Some(prices) => prices.floor() + self.move_cost,
                None if read.is_defined() => self.first_use_cost(unit),
                None => 0,
            }
    }

    /// Whether putting a lane of a port in `unit` forces the unit's holder to move.
    #[inline]
    fn displaces(&self, port: &Port, read: Value, unit: Unit) -> bool {
        let holder = self.holder[unit];
        let overwrites_first = read != holder && (read.is_defined() || port.early);
        let is_in_the_way = match self.survives(holder) {
            true => overwrites_first || port.is_written(),
            false => {
                overwrites_first
                    && holder.is_defined()
                    && self.status[holder].read_by == Some(self.step)
            }
        };
        is_in_the_way && !self.is_displaced(unit)
    }

    /// A holder that has been read needs a real move. It might gain by it, but that is not sought.
    #[inline]
    fn least_displacement(&self, unit: Unit) -> Cost {
        if self.fresh[unit].is_some() { 1 } else { self.move_cost }
    }

    fn displacements(&self, port: &Port, lanes: &[Lane], base: Unit) -> Cost {
        let taken = base..base.plus(lanes.len());
        let units = lanes.iter().enumerate().map(|(n, lane)| (lane.read, base.plus(n)));
        let displaced = units.filter(|&(read, unit)| self.displaces(port, read, unit));
        displaced.map(|(_, unit)| self.displacement(unit, &taken)).sum()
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
                let cost = prices.at_least(unit) + Cost::from(needs_move) * self.move_cost;
                if best.is_none_or(|(least, _)| cost < least) {
                    let cost = cost + prices.trespass(unit);
                    best = best.filter(|&(least, _)| least <= cost).or(Some((cost, unit)));
                }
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

#[inline]
fn trespass(lanes: &[Lane], base: Unit) -> Cost {
    let priced = lanes.iter().enumerate().filter_map(|(n, lane)| Some((n, lane.prices.as_ref()?)));
    priced.map(|(n, prices)| prices.trespass(base.plus(n))).sum()
}
