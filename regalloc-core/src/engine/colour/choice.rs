//! Prices the units that a port or a displaced value could take.
//!
//! A unit that another value holds is not ruled out. It costs a move, plus what the holder loses
//! by going to its own best free unit. If the holder has just been defined, its def can be given
//! that unit instead, and no move is needed.

use smallvec::SmallVec;

use super::Colourer;
use super::penalties::Cost;
use super::prices::Prices;
use crate::Technique;
use crate::engine::ssa::{Port, Value};
use crate::engine::unit_set::UnitSet;
use crate::tables::{BankId, Unit};

/// Dearer than any arrangement that works.
const HOMELESS: Cost = Cost::MAX / 1024;

/// Making way for a wider tuple is not priced value by value.
const MAX_PRICED_LANES: usize = 8;

type Refuges = SmallVec<[Unit; 32]>;

/// The cheapest base so far.
struct Best {
    cost: Cost,
    base: Option<Unit>,
}

/// One lane of the port being placed.
struct Lane<'a> {
    read: Value,
    /// Those of the value that stays in the unit afterwards: a result, or a value just loaded.
    prices: Option<Prices<'a>>,
}

impl Colourer<'_> {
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
                && self.admits(port, home)
        })
    }

    fn search_bases(&self, port: &Port) -> Option<Unit> {
        let constraint = self.cx.constraint(port);
        if let [only] = constraint.order[..] {
            return self.admits(port, only).then_some(only);
        }
        match port.lane_count() {
            1 => self.search(port, &[self.lane(port, 0)]),
            count => {
                let lanes: SmallVec<[Lane; 4]> = (0..count).map(|n| self.lane(port, n)).collect();
                self.search(port, &lanes)
            }
        }
    }

    /// Tries the few bases that have something to offer, then the free ones, and last those where
    /// other values would have to make way. Each round stops as soon as nothing in it could win.
    #[inline(always)]
    fn search(&self, port: &Port, lanes: &[Lane]) -> Option<Unit> {
        let (constraint, mut best) =
            (self.cx.constraint(port), Best { cost: Cost::MAX, base: None });
        for base in self.favourites(port, lanes) {
            if constraint.bases.contains(base) {
                self.weigh(port, lanes, base, true, &mut best);
            }
        }
        let floor: Cost = lanes.iter().map(|lane| self.floor(port, lane)).sum();
        let leading = lanes[0].prices.map(|prices| prices.vector);
        let least = |base| floor + leading.map_or(0, |vector| vector.at(base) - vector.floor);
        if best.cost <= floor {
            return best.base;
        }
        for base in self.in_order(port.bank, &constraint.order, &self.likely_vacancies(port)) {
            if least(base) < best.cost && least(base) + trespass(lanes, base) < best.cost {
                self.weigh(port, lanes, base, false, &mut best);
                if best.cost <= floor {
                    return best.base;
                }
            }
        }
        // Among tuples, a value that is moved aside for less than a home is soon in another's way.
        if (self.cx.ssa.max_lanes > 1 || !self.cx.uses(Technique::OptimisticMoves))
            && best.base.is_some()
        {
            return best.base;
        }
        let only_fresh = best.cost <= floor + self.move_cost;
        let rivals =
            if only_fresh { self.fresh_units & constraint.bases } else { constraint.bases };
        let mut refuges = None;
        for base in self.in_order(port.bank, &constraint.order, &rivals) {
            if least(base) + self.least_displacement(base) < best.cost
                && least(base) + self.least_loss(port, lanes, base, &mut refuges) < best.cost
            {
                self.weigh(port, lanes, base, true, &mut best);
            }
        }
        best.base
    }

    /// The bases that may be cheaper than the floor: they spare a move, or are a planned home.
    #[inline]
    fn favourites(&self, port: &Port, lanes: &[Lane]) -> SmallVec<[Unit; 4]> {
        let mut bases = SmallVec::new();
        let mut offer = |unit: Option<Unit>, lane: usize| {
            let base = unit.and_then(|unit| unit.index().checked_sub(lane)).map(Unit::new);
            bases.extend(base.filter(|base| !bases.contains(base)));
        };
        offer(port.source, 0);
        for (n, lane) in lanes.iter().enumerate() {
            offer(lane.prices.and_then(|prices| prices.home), n);
            if lane.read.is_defined() {
                offer(self.status[lane.read].unit, n);
                offer(self.claims.units().find(|&unit| self.claims[unit].value == lane.read), n);
            }
        }
        bases
    }

    /// What one lane costs at least in any other base.
    #[inline]
    fn floor(&self, port: &Port, lane: &Lane) -> Cost {
        let is_moved = lane.read.is_defined() || port.source.is_some();
        Cost::from(is_moved) * self.move_cost + lane.prices.map_or(0, |prices| prices.vector.floor)
    }

    /// Makes `base` the best if it is cheaper. Among equals, one that displaces nothing wins.
    #[inline(always)]
    fn weigh(&self, port: &Port, lanes: &[Lane], base: Unit, may_displace: bool, best: &mut Best) {
        let units = || lanes.iter().enumerate().map(|(n, lane)| (lane, base.plus(n)));
        let mut cost: Cost = units().map(|(lane, unit)| self.lane_cost(port, lane, unit)).sum();
        if cost >= best.cost {
            return;
        }
        cost += trespass(lanes, base);
        if units().any(|(lane, unit)| self.displaces(port, lane.read, unit)) {
            let least = self.least_displacement(base);
            if !may_displace || cost + least >= best.cost {
                return;
            }
            cost += 1 + self.displacements(port, lanes, base, best.cost.saturating_sub(cost));
        }
        if cost < best.cost && self.admits(port, base) {
            *best = Best { cost, base: Some(base) };
        }
    }

    #[inline]
    fn admits(&self, port: &Port, base: Unit) -> bool {
        self.claims.admits(self.cx, self.cx.fixed(self.step), port, base, false)
    }

    /// The bases of a port, but for most of those where a value would have to make way.
    #[inline]
    fn likely_vacancies(&self, port: &Port) -> UnitSet {
        if self.cx.ssa.reads(port).contains(&Value::UNDEFINED) {
            // An undefined lane can be read from anyone's unit.
            return self.cx.constraint(port).bases;
        }
        let held = self.staying_put() - self.cx.fixed(self.step).units.written;
        self.cx.constraint(port).bases - held.and_lower(port.lane_count() - 1)
    }

    /// The members of a set that lies within `order`, best first.
    #[inline]
    fn in_order(&self, bank: BankId, order: &[Unit], set: &UnitSet) -> impl Iterator<Item = Unit> {
        let (is_ascending, mut members, mut order) =
            (self.is_ascending[bank], set.iter(), order.iter());
        core::iter::from_fn(move || match is_ascending {
            true => members.next(),
            false => order.find(|&&unit| set.contains(unit)).copied(),
        })
    }

    #[inline]
    fn lane(&self, port: &Port, lane: usize) -> Lane<'_> {
        let read = self.cx.ssa.reads(port).get(lane).copied().unwrap_or_default();
        let loaded =
            Some(read).filter(|&read| self.survives(read) && self.status[read].unit.is_none());
        let stays = self.cx.ssa.writes(port).get(lane).copied().or(loaded);
        Lane { read, prices: stays.map(|value| self.prices(value)) }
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
                Some(prices) => {
                    self.move_cost + prices.vector.least(&self.cx.constraint(port).order)
                }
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
    fn least_loss(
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
    fn displacements(&self, port: &Port, lanes: &[Lane], base: Unit, limit: Cost) -> Cost {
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
    fn staying_put(&self) -> UnitSet {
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

#[inline]
fn trespass(lanes: &[Lane], base: Unit) -> Cost {
    let priced = lanes.iter().enumerate().filter_map(|(n, lane)| Some((n, lane.prices.as_ref()?)));
    priced.map(|(n, prices)| prices.trespass(base.plus(n))).sum()
}
