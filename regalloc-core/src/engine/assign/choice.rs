//! Prices the units that a port could take, around the claims that the step has made so far.
//!
//! A unit that another value holds is not ruled out. It costs a move, plus what the holder loses by
//! going to its own best free unit. If the holder has just been defined, its def can be given that
//! unit instead, and no move is needed.

use super::cost::{Best, Cost};
use super::prices::Prices;
use super::register_file::RegisterFile;
use super::walk::Walk;
use crate::engine::analyse::Context;
use crate::engine::analyse::ssa::{Port, Value};
use crate::engine::machine::Fixed;
use crate::engine::placement::Claims;
use crate::engine::spill::Plan;
use crate::engine::techniques::Technique;
use crate::tables::Unit;

/// Dearer than any arrangement that works.
const NO_UNIT: Cost = Cost::MAX / 1024;
/// How many values are asked to make way for one that could do without.
const OPTIMISTIC_TRIES: usize = 4;
/// Making way for a wider tuple is not priced value by value.
const MAX_PRICED_LANES: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Chooser<'a> {
    pub cx: &'a Context<'a>,
    pub plan: &'a Plan,
    pub walk: &'a Walk,
    pub file: &'a RegisterFile,
    pub prices: &'a Prices,
    pub fixed: &'a Fixed,
    pub claims: &'a Claims,
    /// The surviving values that need another unit than they have, and the one found for each.
    pub relocated: &'a [(Value, Unit)],
}

impl Chooser<'_> {
    /// Where a port's values already are, if the port can use them there at no cost.
    #[inline]
    pub fn in_place(&self, port: &Port) -> Option<Unit> {
        let mut lanes =
            self.cx.ssa.values_in(port.reads()).enumerate().filter(|(_, it)| it.is_defined());
        let (lane, first) = lanes.next()?;
        let base = Unit::new(self.file.unit_of(first)?.index().checked_sub(lane)?);
        (self.cx.constraint(port).bases.contains(base)
            && !self.prices.would_stray(self.cx, port, base)
            && lanes.all(|(lane, value)| self.file.unit_of(value) == Some(base.plus(lane)))
            && (0..port.write_count.into())
                .all(|lane| !self.file.staying().contains(base.plus(lane)))
            && self.claims.admits(&self.cx.ssa, self.fixed, port, base, true))
        .then_some(base)
    }

    /// Tries the few bases that have something to offer, then the free ones, and last those where
    /// other values would have to make way. Each round stops as soon as nothing in it could win.
    #[inline]
    pub fn cheapest_base(&self, port: &Port) -> Option<Unit> {
        let constraint = self.cx.constraint(port);
        if constraint.count == 1 {
            return Some(constraint.lowest).filter(|&only| self.admits(port, only));
        }
        self.vacant_home(port).or_else(|| self.search(port))
    }

    /// A home was chosen with the penalties in view, so a def that can have it looks no further.
    #[inline]
    fn vacant_home(&self, port: &Port) -> Option<Unit> {
        let first = Some(self.cx.ssa.written(port, 0))
            .filter(|_| self.cx.ssa.starts_afresh(port) && port.source.is_none())?;
        self.prices.home(first).filter(|&home| {
            self.cx.constraint(port).bases.contains(home)
                && !(0..port.lane_count())
                    .any(|lane| self.displaces(port, Value::UNDEFINED, home.plus(lane)))
                && self.admits(port, home)
        })
    }

    fn search(&self, port: &Port) -> Option<Unit> {
        let (cx, bases, move_cost) =
            (self.cx, &self.cx.constraint(port).bases, self.prices.move_cost);
        let mut best = self.best_favourite(port);
        let moved = (0..port.lane_count())
            .filter(|&lane| cx.ssa.read(port, lane).is_defined() || port.source.is_some());
        let (floor, leader) = (moved.count() as Cost * move_cost, (port.bank, self.stays(port, 0)));
        self.prices.search(
            cx,
            leader,
            |word| bases.word(word) & !self.likely_taken(port, word),
            (floor, &mut best),
            |base, _, limit| self.weigh(port, base, false, limit),
        );
        // Among tuples, a value that is moved aside for less than a home is soon in another's way.
        if best.unit.is_none() || !cx.ssa.has_tuples() && cx.uses(Technique::OptimisticMoves) {
            let mut tries = if best.unit.is_none() { usize::MAX } else { OPTIMISTIC_TRIES };
            for (is_fresh, least) in [(true, 1), (false, move_cost)] {
                let taken = |word| {
                    bases.word(word)
                        & if is_fresh {
                            self.file.fresh().word(word)
                        } else {
                            !self.file.fresh().word(word)
                        }
                };
                self.prices.search(
                    cx,
                    leader,
                    taken,
                    (floor + least, &mut best),
                    |base, _, limit| {
                        tries
                            .checked_sub(1)
                            .inspect(|&left| tries = left)
                            .map_or(Cost::MAX, |_| self.weigh(port, base, true, limit))
                    },
                );
            }
        }
        best.unit
    }

    /// The best of the bases that may cost less than a move for each lane: they spare one, or are a
    /// home.
    #[inline]
    fn best_favourite(&self, port: &Port) -> Best {
        let (mut best, mut last) = (Best::NONE, [None; 2]);
        let mut offer = |unit: Option<Unit>, lane: usize| {
            let base = unit.and_then(|unit| unit.index().checked_sub(lane)).map(Unit::new);
            if let Some(base) = base.filter(|&it| {
                self.cx.constraint(port).bases.contains(it) && !last.contains(&Some(it))
            }) {
                last = [Some(base), last[0]];
                best.offer(self.weigh(port, base, true, best.cost), base);
            }
        };
        offer(port.source, 0);
        for lane in 0..port.lane_count() {
            offer(self.prices.home(self.stays(port, lane)), lane);
            let read = self.cx.ssa.read(port, lane);
            if read.is_defined() {
                offer(self.file.unit_of(read), lane);
                offer(self.claims.units().find(|&unit| self.claims[unit].value == read), lane);
            }
        }
        best
    }

    /// The value that stays in a lane's unit afterwards, if any: a result, or one just loaded.
    #[inline]
    fn stays(&self, port: &Port, lane: usize) -> Value {
        match self.cx.ssa.read(port, lane) {
            _ if port.is_written() => self.cx.ssa.written(port, lane),
            read if self.file.survives(read) && self.file.unit_of(read).is_none() => read,
            _ => Value::UNDEFINED,
        }
    }

    /// Most of the bases in one word where a value would have to make way.
    #[inline]
    fn likely_taken(&self, port: &Port, word: usize) -> u64 {
        // An undefined lane can be read from anyone's unit.
        if self.cx.ssa.values_in(port.reads()).any(|it| !it.is_defined()) {
            return 0;
        }
        let claimed = self
            .claims
            .units()
            .filter(|&it| self.claims[it].value != self.file.holder(it) || self.claims[it].written);
        let taken = |lane| {
            self.file.staying().lowered_word(word, lane)
                & !self.fixed.units.written.lowered_word(word, lane)
        };
        let taken = (0..port.lane_count() as isize).fold(0, |all, lane| all | taken(lane));
        claimed
            .filter(|it| it.index() / 64 == word)
            .fold(taken, |all, unit| all & !(1 << (unit.index() % 64)))
    }

    /// What the port costs at `base`, if that is below `limit`. Displacing a value adds a
    /// tie-breaker.
    fn weigh(&self, port: &Port, base: Unit, may_displace: bool, limit: Cost) -> Cost {
        let lanes = || (0..port.lane_count()).map(|lane| (lane, base.plus(lane)));
        let displaces = |&(lane, unit): &(usize, Unit)| {
            self.displaces(port, self.cx.ssa.read(port, lane), unit)
        };
        let (mut cost, is_in_the_way) = (0, lanes().any(|it| displaces(&it)));
        if is_in_the_way && !may_displace || !self.admits(port, base) {
            return Cost::MAX;
        }
        for (lane, unit) in lanes() {
            cost += self.lane_cost(port, lane, unit);
            if cost >= limit {
                return Cost::MAX;
            }
        }
        for (_, unit) in lanes().filter(|it| is_in_the_way && displaces(it)) {
            let is_wide = port.lane_count() > MAX_PRICED_LANES;
            cost += if is_wide {
                self.prices.move_cost
            } else {
                self.displacement(unit, base..base.plus(port.lane_count()), limit - cost)
            };
            if cost >= limit {
                return Cost::MAX;
            }
        }
        cost + Cost::from(is_in_the_way)
    }

    #[inline]
    fn admits(&self, port: &Port, base: Unit) -> bool {
        self.claims.admits(&self.cx.ssa, self.fixed, port, base, false)
    }

    /// What one lane of a port costs in `unit`, other values aside.
    #[inline]
    fn lane_cost(&self, port: &Port, lane: usize, unit: Unit) -> Cost {
        let (cx, prices, read, stays) =
            (self.cx, self.prices, self.cx.ssa.read(port, lane), self.stays(port, lane));
        let is_fetched =
            read.is_defined() && self.file.holder(unit) != read && self.claims[unit].value != read;
        let is_moved = is_fetched || port.source.is_some_and(|source| source != unit);
        let can_stay =
            port.is_written() || self.fixed.safe.contains(unit) && !self.claims[unit].written;
        Cost::from(is_moved) * prices.move_cost
            + match stays {
                Value::UNDEFINED => prices.unit_cost(cx, unit),
                _ if can_stay => prices.at(cx, stays, unit),
                _ => {
                    prices.move_cost
                        + prices
                            .cheapest(
                                cx,
                                stays,
                                |word| cx.constraint(port).bases.word(word),
                                Cost::MAX,
                            )
                            .cost
                }
            }
    }

    /// Whether putting a lane of a port in `unit` forces the unit's holder to move.
    #[inline]
    fn displaces(&self, port: &Port, read: Value, unit: Unit) -> bool {
        let overwrites_first = read != self.file.holder(unit) && (read.is_defined() || port.early);
        let is_in_the_way = overwrites_first && self.file.occupied().contains(unit)
            || port.is_written() && self.file.staying().contains(unit);
        is_in_the_way && !self.is_displaced(unit)
    }

    /// Whether the step, as claimed so far, does not leave the unit's holder in it.
    #[inline]
    pub fn is_displaced(&self, unit: Unit) -> bool {
        let claim = &self.claims[unit];
        claim.written
            || claim.value.is_defined() && claim.value != self.file.holder(unit)
            || self.fixed.units.written.contains(unit)
    }

    /// What it costs to move the holder of `unit` somewhere outside `taken`. One that has been read
    /// needs a real move. It might gain by that, but this is not sought.
    fn displacement(&self, unit: Unit, taken: core::ops::Range<Unit>, limit: Cost) -> Cost {
        let (holder, prices) = (self.file.holder(unit), self.prices);
        if !self.file.survives(holder) {
            return prices.move_cost;
        }
        let staying = prices.at(self.cx, holder, unit)
            - prices.hints.attachment(self.cx, self.plan, holder, |join| {
                self.walk.is_at_entry(self.plan, join, holder, unit)
            });
        let refuge = self.cheapest_refuge(
            holder,
            |unit| !taken.contains(&unit),
            limit.saturating_add(staying),
        );
        refuge.unit.map_or(NO_UNIT, |_| (refuge.cost - staying).max(1))
    }

    /// The best unit for a value to live through the step in, and its cost with the move.
    pub fn cheapest_refuge(
        &self,
        value: Value,
        allowed: impl Fn(Unit) -> bool,
        limit: Cost,
    ) -> Best {
        let (cx, file, prices, mut best) = (self.cx, self.file, self.prices, Best::below(limit));
        let is_open = |unit: Unit| !self.claims[unit].written && allowed(unit);
        for unit in self.claims.units().filter(|&it| self.claims[it].value == value) {
            if self.fixed.safe.contains(unit) && is_open(unit) {
                best.offer(prices.at(cx, value, unit), unit);
            }
        }
        let vacated = |word| {
            let units = self
                .relocated
                .iter()
                .filter_map(|&(it, _)| file.unit_of(it))
                .filter(|it| it.index() / 64 == word);
            units.fold(0, |all, unit| all | 1 << (unit.index() % 64))
        };
        let open = |word| self.fixed.safe.word(word) & (!file.staying().word(word) | vacated(word));
        let is_fresh = file.unit_of(value).is_some_and(|unit| file.fresh().contains(unit));
        let floor = if is_fresh { 0 } else { prices.move_cost };
        prices.search(
            cx,
            (cx.ssa.values[value].bank, value),
            open,
            (floor, &mut best),
            |unit, least, _| {
                let needs_move = is_fresh && file.def_to_retarget(cx, value, unit).is_none();
                match is_open(unit) && !self.claims[unit].value.is_defined() {
                    true => {
                        least
                            + Cost::from(needs_move) * prices.move_cost
                            + prices.tuple_conflict(value, unit)
                    }
                    false => Cost::MAX,
                }
            },
        );
        best
    }
}
