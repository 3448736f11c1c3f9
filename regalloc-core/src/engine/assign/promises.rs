//! The points at which each unit is promised to a merge set.

use crate::engine::collections::Refill;
use crate::engine::machine::BankUnits;
use crate::engine::spill::LiveRange;
use crate::prelude::*;
use crate::tables::Unit;

#[derive(Debug, Default)]
pub(super) struct Promises {
    /// A row for each 64 points, with a word for each unit.
    rows: Vec<u64>,
    units: usize,
    /// For each 64 units, how many there are up to the last that has ever been promised.
    ends: Vec<usize>,
}

impl Promises {
    pub fn reset(&mut self, units: usize, points: usize) {
        self.units = units;
        self.ends.refill(units.div_ceil(64), 0);
        self.rows.refill(units * points.div_ceil(64), 0);
    }

    /// Takes back all promises of a bank's units.
    pub fn clear(&mut self, bank: &BankUnits) {
        let mut units = bank.units.iter().map(Unit::index);
        let Some(first) = units.next() else { return };
        let last = units.last().unwrap_or(first);
        self.rows.chunks_mut(self.units).for_each(|row| row[first..=last].fill(0));
    }

    #[inline]
    pub fn is_promised(&self, unit: Unit, range: &LiveRange) -> bool {
        range.any_word(|word, bits| self.rows[word * self.units + unit.index()] & bits != 0)
    }

    /// Promises the units from `base` on for the ranges of `lanes`.
    pub fn promise(&mut self, base: Unit, lanes: &[LiveRange]) {
        for (unit, range) in (base.index()..).zip(lanes) {
            self.ends[unit / 64] = self.ends[unit / 64].max(unit % 64 + 1);
            range.any_word(|word, bits| {
                self.rows[word * self.units + unit] |= bits;
                false
            });
        }
    }

    /// How many of `lanes` would find their units promised.
    pub fn clashes(&self, base: Unit, lanes: &[LiveRange]) -> impl Iterator<Item = Unit> {
        let lanes = lanes.iter().zip((base.index()..).map(Unit::new));
        lanes.filter(|&(range, unit)| self.is_promised(unit, range)).map(|(_, unit)| unit)
    }

    /// Rules out most of `units`, which are one word of a set: those that are promised where `range`
    /// starts.
    #[inline]
    pub fn free_at_start(&self, (word, units): (usize, u64), range: &LiveRange) -> u64 {
        let (first, mut taken) = (units.trailing_zeros() as usize, 0);
        let end = (64 - units.leading_zeros() as usize).min(self.ends[word]);
        range.any_word(|row, bits| {
            let row = &self.rows[row * self.units + 64 * word..][first.min(end)..end];
            taken = row.iter().rev().fold(0, |taken, it| taken << 1 | u64::from(it & bits != 0));
            true
        });
        !(taken << first)
    }
}
