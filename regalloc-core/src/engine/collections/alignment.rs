//! Where a register may start, as far as its alignment goes.

use super::UnitSet;

/// A bit for each remainder that the number of a unit may leave when it is divided by four. Wider
/// alignments are left to the hints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Alignment(u8);

impl Alignment {
    pub const ANY: Self = Self(0b1111);

    pub fn of(bases: &UnitSet) -> Self {
        Self(bases.iter().fold(0, |bits, unit| bits | 1 << (unit.index() % 4)))
    }

    /// That of the unit so many lanes further on.
    #[inline]
    pub fn plus(self, lanes: isize) -> Self {
        let shifted = self.0 << (lanes & 3);
        Self((shifted | shifted >> 4) & Self::ANY.0)
    }

    /// What satisfies both, if anything does.
    #[inline]
    pub fn and(self, other: Self) -> Option<Self> {
        Some(Self(self.0 & other.0)).filter(|it| it.0 != 0)
    }

    /// The units that satisfy it in any word of a [`UnitSet`].
    #[inline]
    pub fn word(self) -> u64 {
        u64::from(self.0) * 0x1111_1111_1111_1111
    }
}
