//! Plans where each tuple will go, before anything is coloured.
//!
//! The lanes of a tuple are often defined one by one, long before they are read together. Each
//! merge set of several lanes therefore gets a *home*, packed first-fit by live ranges, widest
//! first. Its members are drawn there, and other values keep clear for as long as it is needed. A
//! home is advice: where it does not work out, the step that reads the tuple gathers it.

use super::penalties::Penalties;
use crate::engine::context::Context;
use crate::engine::merge_sets::MergeSets;
use crate::engine::ranges::LiveRange;
use crate::engine::ssa::Value;
use crate::prelude::*;
use crate::tables::Unit;

/// Empty for a function without tuples.
#[derive(Default)]
pub(super) struct Homes {
    /// The first unit of each set, under its leader.
    base: Vec<Option<Unit>>,
    /// The points at which each unit is needed as a home. A row for each 64 points, by unit.
    promised: Vec<u64>,
    /// The length of a row: up to the last unit that can be allocated.
    units: usize,
}

impl Homes {
    pub fn plan(cx: &Context, sets: &MergeSets, penalties: &Penalties) -> Self {
        if cx.ssa.max_lanes == 1 {
            return Self::default();
        }
        let last = cx.machine.registers.allocatable.iter().last();
        let (units, points) = (last.map_or(0, |it| it.index() + 1), 2 * cx.ssa.steps.items.len());
        let promised = vec![0; units * points.div_ceil(64)];
        let mut homes = Self { base: vec![None; cx.ssa.values.len()], promised, units };
        // What arrives in a physical register has the first claim on it.
        let received = cx.ssa.ports.iter().filter(|port| port.source.is_some());
        let received = received.map(|port| sets.leader(cx.ssa.writes(port)[0]));
        let values = (1..cx.ssa.values.len()).map(Value::new);
        let mut wide: Vec<Value> =
            values.filter(|&v| sets.leader(v) == v && sets.lanes(v).len() > 1).collect();
        let start = |leader| sets.lanes(leader).iter().filter_map(LiveRange::start).min();
        wide.sort_by_cached_key(|&leader| {
            (core::cmp::Reverse(sets.lanes(leader).len()), start(leader))
        });
        for leader in received.chain(wide) {
            if homes.base[leader].is_none() {
                homes.settle(cx, sets, penalties, leader);
            }
        }
        homes
    }

    /// The unit planned for a member of a tuple.
    #[inline]
    pub fn of(&self, sets: &MergeSets, value: Value) -> Option<Unit> {
        Some((*self.base.get(sets.leader(value).index())?)?.plus(sets.offset(value)))
    }

    /// Whether a tuple will want `unit` at some time in `range`.
    #[inline]
    pub fn is_promised(&self, unit: Unit, range: &LiveRange) -> bool {
        range.any_word(|word, bits| self.promised[word * self.units + unit.index()] & bits != 0)
    }

    fn settle(&mut self, cx: &Context, sets: &MergeSets, penalties: &Penalties, leader: Value) {
        let (lanes, bank) = (sets.lanes(leader), cx.ssa.values[leader].bank);
        let (registers, vector) = (&cx.machine.registers, penalties.of(leader));
        let starts = registers.banks[bank].starts_of_runs(lanes.len());
        let fits = |base: &Unit| starts.contains(*base);
        let penalty = |base: Unit| vector.at(base.plus(sets.offset(leader)));
        let clashes = |base: Unit| {
            let (homes, units) = (&*self, (base.index()..).map(Unit::new));
            lanes.iter().zip(units).filter(move |&(range, unit)| homes.is_promised(unit, range))
        };
        let bases = || registers.order[bank].iter().copied().filter(fits);
        let (mut best, floor) = (None, vector.floor);
        for base in bases() {
            if best.is_none_or(|best| penalty(base) < penalty(best))
                && clashes(base).next().is_none()
            {
                best = Some(base);
                if penalty(base) <= floor {
                    break;
                }
            }
        }
        let Some(base) = best else {
            let least = bases().map(penalty).min();
            let cheapest = bases().filter(|&base| Some(penalty(base)) == least);
            self.base[leader] = cheapest.min_by_key(|&base| clashes(base).count());
            return;
        };
        self.base[leader] = Some(base);
        for (lane, range) in lanes.iter().enumerate() {
            range.any_word(|word, bits| {
                self.promised[word * self.units + base.index() + lane] |= bits;
                false
            });
        }
    }
}
