//! The points at which each unit is promised to a merge set.

use crate::engine::collections::Refill;
use crate::engine::spill::LiveRange;
use crate::prelude::*;
use crate::tables::Unit;

#[derive(Debug, Default)]
pub(super) struct Promises {
    /// A row for each 64 points, with a word for each unit.
    rows: Vec<u64>,
    units: usize,
}

impl Promises {
    pub fn reset(&mut self, units: usize, points: usize) {
        self.units = units;
        self.rows.refill(units * points.div_ceil(64), 0);
    }

    #[inline]
    pub fn is_promised(&self, unit: Unit, range: &LiveRange) -> bool {
        range.any_word(|word, bits| self.rows[word * self.units + unit.index()] & bits != 0)
    }

    /// Promises the units from `base` on for the ranges of `lanes`, or takes that back.
    pub fn toggle(&mut self, base: Unit, lanes: &[LiveRange]) {
        for (lane, range) in lanes.iter().enumerate() {
            range.any_word(|word, bits| {
                self.rows[word * self.units + base.index() + lane] ^= bits;
                false
            });
        }
    }

    /// How many of `lanes` would find their units promised.
    pub fn clashes(&self, base: Unit, lanes: &[LiveRange]) -> impl Iterator<Item = Unit> {
        let lanes = lanes.iter().zip((base.index()..).map(Unit::new));
        lanes.filter(|&(range, unit)| self.is_promised(unit, range)).map(|(_, unit)| unit)
    }

    /// The units of one word of a set that are free where `range` starts. This rules most out quickly.
    #[inline]
    pub fn free_at_start(&self, word: usize, range: &LiveRange) -> u64 {
        let mut free = !0;
        range.any_word(|row, bits| {
            let row = &self.rows[row * self.units..][..self.units][64 * word..];
            free =
                row.iter().take(64).rev().fold(0, |free, it| free << 1 | u64::from(it & bits == 0));
            true
        });
        free
    }
}
