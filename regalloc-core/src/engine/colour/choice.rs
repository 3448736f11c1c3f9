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
    range: Option<&'a LiveRange>,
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
        let bonus = if self.home == Some(unit) { self.home_bonus() } else { 0 };
        self.vector.at(unit) + colourer.toll(unit) - bonus
    }

    /// No unit costs less.
    #[inline]
    pub fn floor(&self) -> Cost {
        let at_home = self.home.map_or(Cost::MAX, |home| self.vector.at(home) - self.home_bonus());
        self.vector.least().min(at_home)
    }

    /// Enough to displace another value for.
    fn home_bonus(&self) -> Cost {
        self.colourer.move_cost * 3 / 2
    }

    #[inline]
    fn trespass(&self, unit: Unit) -> Cost {
        let Colourer { homes, move_cost, .. } = self.colourer;
        let trespasses = |range| self.home != Some(unit) && homes.is_promised(unit, range);
        Cost::from(self.range.is_some_and(trespasses)) * move_cost
    }
}

/// One lane of the port being placed.
struct Lane<'a> {
    read: Value,
    /// Those of the value that stays in the unit afterwards: a result, or a value just loaded.
    prices: Option<Prices<'a>>,
    /// The least of those prices.
    floor: Cost,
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

    /// The best base for a port, around the claims made so far.
    #[inline]
    pub(super) fn cheapest_base(&self, port: &Port) -> Option<Unit> {
        self.vacant_home(port).or_else(|| self.search_bases(port))
    }

    /// A home was chosen with the penalties in view, so a def that can have it looks no further.
    #[inline]
    fn vacant_home(&self, port: &Port) -> Option<Unit> {
        let (cx, &first) = (self.cx, self.cx.ssa.writes(port).first()?);
        self.homes.of(self.sets, first).filter(|&home| {
            !port.is_read()
                && port.source.is_none()
                && cx.constraint(port).bases.contains(home)
                && !(0..port.lane_count())
                    .any(|lane| self.displaces(port, Value::UNDEFINED, home.plus(lane)))
                && self.claims.admits(cx, cx.fixed(self.step), port, home, false)
        })
    }

    fn search_bases(&self, port: &Port) -> Option<Unit> {
        let (cx, fixed, constraint) = (self.cx, self.cx.fixed(self.step), self.cx.constraint(port));
        let lanes: SmallVec<[Lane; 2]> =
            (0..port.lane_count()).map(|n| self.lane(port, n)).collect();
        let lanes = &lanes[..];
        let units =
            |base: Unit| lanes.iter().enumerate().map(move |(n, lane)| (lane, base.plus(n)));
        let is_contested =
            |base| units(base).any(|(lane, unit)| self.displaces(port, lane.read, unit));
        let own_cost =
            |base| units(base).map(|(lane, unit)| self.lane_cost(port, lane, unit)).sum::<Cost>();
        let admits = |base| self.claims.admits(cx, fixed, port, base, false);

        let floor: Cost = lanes.iter().map(|lane| self.least_cost(lane)).sum();
        let mut best = (Cost::MAX, None);
        for &base in constraint.order.iter().filter(|&&base| !is_contested(base)) {
            let cost = own_cost(base);
            let cost = if cost < best.0 { cost + trespass(lanes, base) } else { continue };
            if cost < best.0 && admits(base) {
                best = (cost, Some(base));
                if cost <= floor {
                    break;
                }
            }
        }
        // Displacing is dear to price, so only the bases that could still win are priced.
        let could_win = |base: Unit, least: Cost| floor + self.least_displacement(base) < least;
        for &base in &constraint.order {
            if best.0 <= floor {
                break;
            }
            if could_win(base, best.0)
                && is_contested(base)
                && own_cost(base) + self.least_displacement(base) < best.0
                && admits(base)
            {
                let cost =
                    own_cost(base) + trespass(lanes, base) + self.displacements(port, lanes, base);
                best = if cost < best.0 { (cost, Some(base)) } else { best };
            }
        }
        best.1
    }

    #[inline]
    fn lane(&self, port: &Port, lane: usize) -> Lane<'_> {
        let read = self.cx.ssa.reads(port).get(lane).copied().unwrap_or_default();
        let loaded =
            Some(read).filter(|&read| self.survives(read) && self.status[read].unit.is_none());
        let stays = self.cx.ssa.writes(port).get(lane).copied().or(loaded);
        let prices = stays.map(|value| self.prices(value));
        Lane { read, prices, floor: prices.map_or(0, |prices| prices.floor()) }
    }

    /// A cost that is not worth searching for less than.
    #[inline]
    fn least_cost(&self, lane: &Lane) -> Cost {
        let is_loaded = lane.read.is_defined() && self.status[lane.read].unit.is_none();
        Cost::from(is_loaded) * self.move_cost + lane.floor
    }

    /// What one lane of a port costs in `unit`, other values aside.
    #[inline]
    fn lane_cost(&self, port: &Port, &Lane { read, ref prices, floor }: &Lane, unit: Unit) -> Cost {
        let is_fetched =
            read.is_defined() && self.holder[unit] != read && self.claims[unit].value != read;
        let is_moved = is_fetched || port.source.is_some_and(|source| source != unit);
        let is_home = || self.cx.fixed(self.step).safe.contains(unit) && !self.claims[unit].written;
        Cost::from(is_moved) * self.move_cost
            + match prices {
                Some(prices) if port.is_written() || is_home() => prices.at_least(unit),
                Some(_) => self.move_cost + floor,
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
    pub(super) fn least_displacement(&self, unit: Unit) -> Cost {
        if self.fresh(unit).is_some() { 1 } else { self.move_cost }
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
        status.unit.and_then(|old| self.fresh(old)).is_some_and(|fresh| {
            status.read_by != Some(self.step)
                && !self.holder[unit].is_defined()
                && self.free_since[unit] <= fresh.time
                && self.cx.constraint(&self.cx.ssa.ports[fresh.port]).bases.contains(unit)
        })
    }
}

#[inline]
fn trespass(lanes: &[Lane], base: Unit) -> Cost {
    let priced = lanes.iter().enumerate().filter_map(|(n, lane)| Some((n, lane.prices.as_ref()?)));
    priced.map(|(n, prices)| prices.trespass(base.plus(n))).sum()
}
