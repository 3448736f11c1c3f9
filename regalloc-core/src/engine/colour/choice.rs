//! Prices the units that a port could take.

use smallvec::SmallVec;

use super::Colourer;
use super::penalties::Cost;
use super::prices::Prices;
use crate::Technique;
use crate::engine::ssa::{Port, Value};
use crate::engine::unit_set::UnitSet;
use crate::tables::{BankId, Unit};

/// The cheapest base so far.
struct Best {
    cost: Cost,
    base: Option<Unit>,
}

/// One lane of the port being placed.
pub(super) struct Lane<'a> {
    pub read: Value,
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
    pub(super) fn in_order(
        &self,
        bank: BankId,
        order: &[Unit],
        set: &UnitSet,
    ) -> impl Iterator<Item = Unit> {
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
}

#[inline]
fn trespass(lanes: &[Lane], base: Unit) -> Cost {
    let priced = lanes.iter().enumerate().filter_map(|(n, lane)| Some((n, lane.prices.as_ref()?)));
    priced.map(|(n, prices)| prices.trespass(base.plus(n))).sum()
}
