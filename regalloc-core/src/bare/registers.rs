//! Physical registers, under the caller's own numbers.

use core::fmt;
use core::ops::{BitOr, Sub};

/// A physical register. The numbers are the caller's, and may have gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u8);

impl Reg {
    /// How many numbers there are.
    pub(super) const COUNT: usize = 1 << u8::BITS;

    #[inline]
    pub(super) fn index(self) -> usize {
        self.0.into()
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "r{}", self.0)
    }
}

/// A set of physical registers, made by collecting them.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct RegSet([u64; Reg::COUNT / 64]);

impl RegSet {
    /// The set with no registers.
    pub const EMPTY: Self = Self([0; _]);

    /// Adds a register.
    #[inline]
    pub fn insert(&mut self, reg: Reg) {
        self.0[reg.index() / 64] |= 1 << (reg.0 % 64);
    }

    /// Whether it has this register.
    #[inline]
    pub fn contains(&self, reg: Reg) -> bool {
        self.0[reg.index() / 64] >> (reg.0 % 64) & 1 != 0
    }

    /// Its registers, by rising number.
    pub fn iter(self) -> impl Iterator<Item = Reg> {
        (0..=u8::MAX).map(Reg).filter(move |&reg| self.contains(reg))
    }

    pub(super) fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline]
    fn combine(self, other: Self, words: impl Fn(u64, u64) -> u64) -> Self {
        Self(core::array::from_fn(|position| words(self.0[position], other.0[position])))
    }
}

impl FromIterator<Reg> for RegSet {
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> Self {
        let mut set = Self::EMPTY;
        regs.into_iter().for_each(|reg| set.insert(reg));
        set
    }
}

impl BitOr for RegSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.combine(other, |ours, theirs| ours | theirs)
    }
}

impl Sub for RegSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, |ours, theirs| ours & !theirs)
    }
}

impl fmt::Debug for RegSet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_set().entries(self.iter()).finish()
    }
}
