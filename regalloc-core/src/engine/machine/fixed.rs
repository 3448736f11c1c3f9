//! What the input's physical registers leave for values around one step.

use alloc::sync::Arc;
use core::hash::{Hash, Hasher};

use super::{Machine, Registers};
use crate::engine::lists::Lists;
use crate::engine::unit_set::UnitSet;
use crate::entity::entity;
use crate::prelude::*;
use crate::tables::Unit;

entity! {
    /// The default stands for a step that involves no allocatable physical register.
    pub(crate) struct FixedId(u32);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct FixedUnits {
    /// What the step or a later one reads by name.
    pub live_before: UnitSet,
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
    /// `units.written`, as a list for each bank.
    pub written: Arc<Lists<Unit>>,
    /// Where a value can be put to live through the step.
    pub safe: UnitSet,
    /// How many of those each bank has.
    pub room: Vec<usize>,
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
        let by_bank = |unit: Unit| (registers.bank_of[unit].index() as u32, unit);
        let written: Vec<_> = units.written.iter().map(by_bank).collect();
        Self::with(units, Arc::new(Lists::group(registers.banks.len(), &written)), registers)
    }

    fn with(units: FixedUnits, written: Arc<Lists<Unit>>, registers: &Registers) -> Self {
        let closed = registers.allocatable & (units.closed_before | units.closed_after);
        let mut room: Vec<usize> = registers.order.iter().map(Vec::len).collect();
        closed.iter().for_each(|unit| room[registers.bank_of[unit]] -= 1);
        Self { units, written, safe: registers.allocatable - closed, room }
    }
}

impl FixedTable {
    /// For fewer registers. Nothing can be added to the result.
    pub fn within(&self, registers: &Registers) -> Self {
        let table =
            self.table.iter().map(|it| Fixed::with(it.units, Arc::clone(&it.written), registers));
        Self { table: table.collect(), known: FxHashMap::default() }
    }

    pub fn new(registers: &Registers) -> Self {
        let none = FixedUnits::default();
        let known = [(none, FixedId::NONE)].into_iter().collect();
        Self { table: vec![Fixed::new(none, registers)], known }
    }
}

impl core::ops::Index<FixedId> for FixedTable {
    type Output = Fixed;

    #[inline]
    fn index(&self, id: FixedId) -> &Fixed {
        &self.table[id]
    }
}

impl Machine {
    pub fn intern_fixed(&mut self, units: FixedUnits) -> FixedId {
        let FixedTable { table, known } = &mut self.fixed;
        *known.entry(units).or_insert_with(|| {
            table.push(Fixed::new(units, &self.registers));
            FixedId::new(table.len() - 1)
        })
    }
}
