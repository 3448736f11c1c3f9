//! Plans where each tuple will go, before anything is coloured.
//!
//! The lanes of a tuple are often defined one by one, long before they are read together, and must
//! be back in their places when a loop comes round. So each merge set of several lanes, or with a
//! phi, gets a *home*, packed first-fit by live ranges, widest first. Its members are drawn there,
//! and other values keep clear for as long as it is needed. A home is advice: where it does not work
//! out, the step that reads the tuple gathers it.
//!
//! If a set finds no vacancy, its bank is packed again with that set further ahead. This is the
//! "squeaky wheel" of Joslin and Clements.

use core::cmp::Reverse;

use super::cost::Best;
use super::effort::Effort;
use super::hints::Hints;
use super::promises::Promises;
use super::sets::Sets;
use crate::engine::analyse::Context;
use crate::engine::analyse::ssa::Value;
use crate::engine::collections::{Refill, UnitSet};
use crate::engine::machine::BankUnits;
use crate::engine::spill::{LiveRange, Plan};
use crate::prelude::*;
use crate::tables::{BankId, Unit};

/// How often a bank may be packed. The first round that is no better is the last.
const ROUNDS: usize = 4;

/// Empty for a function without tuples.
#[derive(Debug, Default)]
pub(super) struct Homes {
    /// The first unit of each set, under its leader.
    base: Vec<Option<Unit>>,
    /// Under each leader, whether its set loses by being anywhere else. If not, its home only keeps
    /// it out of the others' way.
    is_bound: Vec<bool>,
    promises: Promises,
    /// The sets of all banks that are to have homes.
    guests: Vec<Guest>,
    /// The best order so far for the bank at hand.
    best: Vec<Guest>,
}

#[derive(Clone, Copy, Debug)]
struct Guest {
    bank: BankId,
    /// The higher, the earlier it is placed.
    priority: u32,
    start: u32,
    leader: Value,
    home: Option<Unit>,
}

impl Homes {
    pub fn plan(&mut self, cx: &Context, plan: &Plan, hints: &Hints, effort: Effort) {
        self.base.clear();
        if !cx.ssa.has_tuples() {
            return;
        }
        let units = cx.machine.registers.allocatable.iter().last().map_or(0, |it| it.index() + 1);
        self.promises.reset(units, 2 * cx.ssa.steps.items.len());
        self.base.resize(hints.sets.len(), None);
        hints.sets.find_bound(cx, plan, &mut self.is_bound);
        self.list_guests(cx, &hints.sets, effort);
        let mut guests = core::mem::take(&mut self.guests);
        for guests in guests.chunk_by_mut(|a, b| a.bank == b.bank) {
            let bank = cx.machine.bank(guests[0].bank);
            self.pack(hints, bank, guests, effort);
            for guest in guests {
                self.base[guest.leader] =
                    guest.home.or_else(|| self.least_crowded(hints, bank, guest.leader));
            }
        }
        self.guests = guests;
    }

    /// The unit planned for a value.
    #[inline]
    pub fn of(&self, sets: &Sets, value: Value) -> Option<Unit> {
        let (leader, lane) =
            Some(value).filter(|_| !self.base.is_empty()).map(|it| sets.member(it))?;
        Some(self.base[leader]?.plus(lane))
    }

    /// Whether a value that has a home must end up there.
    #[inline]
    pub fn binds(&self, sets: &Sets, value: Value) -> bool {
        self.is_bound[sets.member(value).0]
    }

    /// Whether another set will want `unit` while the value, or one that should share its unit,
    /// is live.
    #[inline(always)]
    pub fn conflict(&self, sets: &Sets, value: Value, unit: Unit) -> bool {
        !self.base.is_empty() && self.is_promised_to_another(sets, value, unit)
    }

    #[inline(never)]
    fn is_promised_to_another(&self, sets: &Sets, value: Value, unit: Unit) -> bool {
        self.of(sets, value) != Some(unit)
            && self.promises.is_promised(unit, &sets.lanes(value)[sets.member(value).1])
    }

    fn list_guests(&mut self, cx: &Context, sets: &Sets, effort: Effort) {
        // What arrives in a physical register has the first claim on it.
        let received = cx.ssa.ports.iter().filter(|it| it.source.is_some());
        let received = received.map(|it| (cx.ssa.written(it, 0), u32::MAX / 2));
        let mut priorities = vec![u32::from(effort.plans_everything); sets.len()];
        for (value, priority) in cx.ssa.phis.items.iter().map(|&it| (it, 1)).chain(received) {
            priorities[sets.member(value).0] = priority;
        }
        self.guests.refill_from(sets.leaders(cx).filter_map(|(leader, bank)| {
            let lanes = sets.lanes(leader);
            let priority = priorities[leader].max(lanes.len() as u32 * u32::from(lanes.len() > 1));
            let start =
                (priority > 0).then(|| lanes.iter().filter_map(LiveRange::start).min())??;
            Some(Guest { bank, priority, start, leader, home: None })
        }));
        self.guests.sort_unstable_by_key(|it| (it.bank, Reverse(it.priority), it.start, it.leader));
    }

    /// Leaves the guests of one bank in the best of a few packings.
    fn pack(&mut self, hints: &Hints, bank: &BankUnits, guests: &mut [Guest], effort: Effort) {
        let mut least = usize::MAX;
        for round in 0..ROUNDS {
            let homeless = self.place_all(hints, bank, guests, effort);
            if homeless == 0 {
                return;
            }
            self.promises.clear(bank);
            if homeless >= least {
                break;
            }
            least = homeless;
            self.best.refill_from(guests.iter().copied());
            for guest in guests.iter_mut().filter(|it| it.home.is_none()) {
                guest.priority =
                    guest.priority.saturating_add(guest.priority.max(round as u32 + 1));
            }
            guests.sort_by_key(|it| (Reverse(it.priority), it.start));
        }
        guests.copy_from_slice(&self.best);
        for guest in guests {
            guest
                .home
                .into_iter()
                .for_each(|it| self.promises.promise(it, hints.sets.lanes(guest.leader)));
        }
    }

    /// Returns a measure of what has found no home.
    fn place_all(
        &mut self,
        hints: &Hints,
        bank: &BankUnits,
        guests: &mut [Guest],
        effort: Effort,
    ) -> usize {
        let (mut homeless, mut starts) = (0, (1, bank.units));
        for guest in guests {
            let lanes = hints.sets.lanes(guest.leader);
            if starts.0 != lanes.len() {
                starts = (lanes.len(), bank.units.starts_of_runs(lanes.len()));
            }
            guest.home = self.cheapest_vacancy(hints, guest.leader, bank, &starts.1);
            match guest.home {
                Some(base) => self.promises.promise(base, lanes),
                None if lanes.len() > 1 => homeless += 4 * lanes.len(),
                None => homeless += usize::from(effort.plans_everything),
            }
        }
        homeless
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
        for stretch in &bank.stretches {
            let mut left =
                stretch.units & starts.word(stretch.word) & hints.sets.alignment(leader).word();
            if left != 0 && best.cost > 0 {
                left &= self.promises.free_at_start((stretch.word, left), &lanes[0]);
            }
            while left != 0 && best.cost > 0 {
                let position = stretch.best_of(left).trailing_zeros();
                let base = Unit::new(64 * stretch.word + position as usize);
                left ^= 1 << position;
                let (penalty, no_lower) = hints.penalty_of_set(leader, stretch.word, position);
                if penalty >= best.cost || self.promises.clashes(base, lanes).next().is_none() {
                    best.offer(penalty, base);
                    left &= !no_lower;
                }
            }
        }
        best.unit
    }

    /// For a tuple that has found no vacancy, where it would be in the way of the fewest lanes.
    fn least_crowded(&self, hints: &Hints, bank: &BankUnits, leader: Value) -> Option<Unit> {
        let lanes = Some(hints.sets.lanes(leader)).filter(|it| it.len() > 1)?;
        let (starts, aligned) =
            (bank.units.starts_of_runs(lanes.len()), hints.sets.alignment(leader));
        bank.among(|word| starts.word(word) & aligned.word()).min_by_key(|&base| {
            let (penalty, _) =
                hints.penalty_of_set(leader, base.index() / 64, base.index() as u32 % 64);
            (penalty, self.promises.clashes(base, lanes).count())
        })
    }
}
