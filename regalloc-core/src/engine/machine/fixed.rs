//! What the input's physical registers leave for values around one step.

use core::hash::{Hash, Hasher};

use super::registers::{BankUnits, Registers};
use crate::engine::collections::UnitSet;
use crate::entity::entity;
use crate::prelude::*;

entity! {
    /// The default stands for a step that involves no allocatable physical register.
    pub(crate) struct FixedId(u32);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct FixedUnits {
    /// No value may be moved into these ahead of the step: they are live, or written early.
    pub closed_before: UnitSet,
    /// The step's results may not go into these: they are written, or live afterwards.
    pub closed_after: UnitSet,
    /// What the step overwrites.
    pub written: UnitSet,
    /// Of these, only the first `kept_bytes` survive.
    pub truncated: UnitSet,
    pub kept_bytes: u8,
}

/// Most words of these sets are empty, and hashing each would take longer than the look-up.
impl Hash for FixedUnits {
    fn hash<H: Hasher>(&self, state: &mut H) {
        [&self.closed_before, &self.closed_after, &self.written].map(UnitSet::digest).hash(state);
    }
}

#[derive(Debug)]
pub(crate) struct Fixed {
    pub units: FixedUnits,
    /// Where a value can be put to live through the step.
    pub safe: UnitSet,
    pub banks: Vec<FixedBank>,
}

/// What a [`Fixed`] means for one bank.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FixedBank {
    /// How many of its units are safe.
    pub room: usize,
    pub is_written: bool,
    pub is_truncated: bool,
}

#[derive(Debug)]
pub(crate) struct FixedTable {
    table: Vec<Fixed>,
    known: FxHashMap<FixedUnits, FixedId>,
}

impl FixedId {
    pub const NONE: Self = Self::new(0);
}

impl Fixed {
    fn new(units: FixedUnits, registers: &Registers) -> Self {
        let safe = registers.allocatable - (units.closed_before | units.closed_after);
        let of_bank = |bank: &BankUnits| FixedBank {
            room: bank.count(&safe),
            is_written: bank.count(&units.written) > 0,
            is_truncated: bank.count(&units.truncated) > 0,
        };
        Self { units, safe, banks: registers.banks.iter().map(of_bank).collect() }
    }
}

impl FixedTable {
    pub fn new(registers: &Registers) -> Self {
        let mut table = Self { table: Vec::new(), known: FxHashMap::default() };
        table.intern(registers, FixedUnits::default());
        table
    }

    /// The same table for fewer registers. Nothing can be added to the result.
    pub fn within(&self, registers: &Registers) -> Self {
        let table = self.table.iter().map(|it| Fixed::new(it.units, registers));
        Self { table: table.collect(), known: FxHashMap::default() }
    }

    pub fn intern(&mut self, registers: &Registers, units: FixedUnits) -> FixedId {
        *self.known.entry(units).or_insert_with(|| {
            let id = FixedId::new(self.table.len());
            self.table.push(Fixed::new(units, registers));
            id
        })
    }
}

impl core::ops::Index<FixedId> for FixedTable {
    type Output = Fixed;

    #[inline]
    fn index(&self, id: FixedId) -> &Fixed {
        &self.table[id]
    }
}
