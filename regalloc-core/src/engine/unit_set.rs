//! Sets of register units.

use core::ops::{BitAnd, BitOr, BitOrAssign, Sub};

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

    /// The unit before each member.
    pub fn one_lower(&self) -> Self {
        let carry = |word: usize| self.0.get(word + 1).map_or(0, |next| next << 63);
        Self(core::array::from_fn(|word| self.0[word] >> 1 | carry(word)))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::EMPTY
    }

    pub fn iter(&self) -> impl Iterator<Item = Unit> + '_ {
        self.0.iter().enumerate().flat_map(|(position, &word)| {
            let nonzero = |bits: u64| (bits != 0).then_some(bits);
            core::iter::successors(nonzero(word), move |bits| nonzero(bits & (bits - 1)))
                .map(move |bits| Unit::new(position * 64 + bits.trailing_zeros() as usize))
        })
    }

    /// Empties the set into `take`.
    #[inline]
    pub fn drain(&mut self, mut take: impl FnMut(Unit)) {
        for (position, word) in self.0.iter_mut().enumerate() {
            while *word != 0 {
                take(Unit::new(position * 64 + word.trailing_zeros() as usize));
                *word &= *word - 1;
            }
        }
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
