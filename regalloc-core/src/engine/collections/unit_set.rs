//! Sets of register units.
//!
//! A set has room for the largest target. Whatever runs for each instruction works on single
//! [words](UnitSet::word) instead, and only on those of the bank at hand: one or two on a CPU.

use core::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use super::bits::ones;
use crate::tables::{MAX_UNITS, Unit};

const WORDS: usize = MAX_UNITS.div_ceil(64);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct UnitSet([u64; WORDS]);

impl UnitSet {
    pub const EMPTY: Self = Self([0; WORDS]);

    #[inline]
    pub fn contains(&self, unit: Unit) -> bool {
        self.0[unit.index() / 64] >> (unit.index() % 64) & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, unit: Unit) {
        self.0[unit.index() / 64] |= 1 << (unit.index() % 64);
    }

    #[inline]
    pub fn remove(&mut self, unit: Unit) {
        self.0[unit.index() / 64] &= !(1 << (unit.index() % 64));
    }

    #[inline]
    pub fn word(&self, word: usize) -> u64 {
        self.0[word]
    }

    /// The same word of the set in which every member is `count` units lower.
    #[inline]
    pub fn lowered_word(&self, word: usize, count: isize) -> u64 {
        match (64 * word).checked_add_signed(count) {
            _ if count == 0 => self.0[word],
            Some(first) if first < MAX_UNITS => self.word_from(Unit::new(first)),
            Some(_) => 0,
            None => self.word_from(Unit::new(0)).unbounded_shl((-count) as u32 - 64 * word as u32),
        }
    }

    /// The 64 units from `first` on, as bits.
    #[inline]
    pub fn word_from(&self, first: Unit) -> u64 {
        let (word, shift) = (first.index() / 64, first.index() % 64);
        let next = self.0.get(word + 1).copied().unwrap_or(0);
        ((u128::from(next) << 64 | u128::from(self.0[word])) >> shift) as u64
    }

    /// One word that differs for most sets.
    #[inline]
    pub fn digest(&self) -> u64 {
        self.0.iter().fold(0, |digest, word| digest ^ word)
    }

    /// The unit `count` before each member, for a count from 1 to 63.
    #[inline]
    fn lower(&self, count: usize) -> Self {
        let carry = |word: usize| self.0.get(word + 1).map_or(0, |next| next << (64 - count));
        Self(core::array::from_fn(|word| self.0[word] >> count | carry(word)))
    }

    /// With the `count` units before each member.
    #[inline]
    pub fn and_lower(mut self, count: usize) -> Self {
        let mut done = 0;
        while done < count {
            let more = (done + 1).min(count - done).min(63);
            (self, done) = (self | self.lower(more), done + more);
        }
        self
    }

    /// The members that are the first of `length` in a row.
    pub fn starts_of_runs(self, length: usize) -> Self {
        self - (Self([!0; WORDS]) - self).and_lower(length - 1)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.iter().filter(|&&word| word != 0).map(|word| word.count_ones() as usize).sum()
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::EMPTY
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Unit> + '_ {
        ones(0..WORDS, |word| self.0[word]).map(Unit::new)
    }

    #[inline]
    fn combine(self, other: Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        Self(core::array::from_fn(|word| operation(self.0[word], other.0[word])))
    }
}

impl Extend<Unit> for UnitSet {
    fn extend<I: IntoIterator<Item = Unit>>(&mut self, units: I) {
        units.into_iter().for_each(|unit| self.insert(unit));
    }
}

impl FromIterator<Unit> for UnitSet {
    fn from_iter<I: IntoIterator<Item = Unit>>(units: I) -> Self {
        let mut set = Self::EMPTY;
        set.extend(units);
        set
    }
}

impl BitOr for UnitSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.combine(other, |a, b| a | b)
    }
}

impl BitOrAssign for UnitSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for UnitSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        self.combine(other, |a, b| a & b)
    }
}

impl Sub for UnitSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.combine(other, |a, b| a & !b)
    }
}
