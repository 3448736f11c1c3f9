//! Whether values are in registers, in their slots, or both.

use crate::engine::analyse::ssa::ValueInfo;
use crate::engine::collections::Column;

/// Where a live value is. It is always in at least one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Residence {
    pub in_register: bool,
    pub in_slot: bool,
}

impl Residence {
    /// What is undefined needs neither a reload nor a store.
    pub(super) const EVERYWHERE: Self = Self { in_register: true, in_slot: true };
    pub(super) const IN_SLOT: Self = Self { in_register: false, in_slot: true };

    #[inline]
    pub(super) fn at_birth(value: &ValueInfo) -> Self {
        Self { in_register: true, in_slot: value.has_recipe() }
    }
}

/// The same for the columns of one plane. A gap is in neither place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Residences {
    pub in_register: u64,
    pub in_slot: u64,
}

impl Residences {
    pub(super) const EVERYWHERE: Self = Self { in_register: !0, in_slot: !0 };

    #[inline]
    pub fn of(self, column: Column) -> Residence {
        let has = |word: u64| word & column.bit() != 0;
        Residence { in_register: has(self.in_register), in_slot: has(self.in_slot) }
    }

    #[inline]
    pub(super) fn set(&mut self, column: Column, to: Residence) {
        let [in_register, in_slot] = [to.in_register, to.in_slot].map(|it| if it { !0 } else { 0 });
        *self = self.with(column.bit(), Self { in_register, in_slot });
    }

    /// With the columns of `mask` taken from `other`.
    #[inline]
    pub(super) fn with(self, mask: u64, other: Self) -> Self {
        Self {
            in_register: self.in_register & !mask | other.in_register & mask,
            in_slot: self.in_slot & !mask | other.in_slot & mask,
        }
    }
}
