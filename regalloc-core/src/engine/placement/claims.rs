//! What the ports of one step, as far as they are placed, do with each unit.

use crate::engine::analyse::ssa::{Port, Ssa, Value};
use crate::engine::machine::Fixed;
use crate::prelude::*;
use crate::tables::Unit;

/// What a step does with one unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Claim {
    /// What must be in it as the step begins.
    pub value: Value,
    /// How much of that.
    pub bytes: u8,
    pub read: bool,
    pub written: bool,
    /// It is written while other ports are being read.
    pub early: bool,
    /// The value must still be there afterwards.
    pub held: bool,
}

impl Claim {
    /// Whether no value can live through the step in its unit.
    #[inline]
    pub(super) fn is_lost(&self, survives: &impl Fn(Value) -> bool) -> bool {
        self.written || self.value.is_defined() && !survives(self.value)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Claims {
    by_unit: Vec<Claim>,
    /// Each change, with the claim that it replaced.
    undo: Vec<(Unit, Claim)>,
}

impl core::ops::Index<Unit> for Claims {
    type Output = Claim;

    #[inline]
    fn index(&self, unit: Unit) -> &Claim {
        &self.by_unit[unit]
    }
}

impl Claims {
    pub fn reset(&mut self, unit_count: usize) {
        self.clear();
        self.by_unit.resize(unit_count, Claim::default());
    }

    /// Something to [`rewind`](Self::rewind) to.
    pub(super) fn changes(&self) -> usize {
        self.undo.len()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.rewind(0);
    }

    #[inline]
    pub(super) fn rewind(&mut self, changes: usize) {
        self.undo[changes..].iter().rev().for_each(|&(unit, claim)| self.by_unit[unit] = claim);
        self.undo.truncate(changes);
    }

    /// Every claimed unit, once.
    #[inline]
    pub fn units(&self) -> impl Iterator<Item = Unit> + Clone {
        self.undo.iter().filter(|(_, old)| !old.read && !old.written).map(|&(unit, _)| unit)
    }

    /// Whether `port` can start at `base`. A read that is `in_place` needs no move, so it may
    /// share a unit with a live physical register that has the same contents.
    #[inline]
    pub fn admits(
        &self,
        ssa: &Ssa,
        fixed: &Fixed,
        port: &Port,
        base: Unit,
        in_place: bool,
    ) -> bool {
        (0..port.lane_count()).all(|lane| {
            let unit = base.plus(lane);
            let claim = &self.by_unit[unit];
            let is_closed = || fixed.units.closed_before.contains(unit);
            let can_read = |value: Value| {
                let agrees =
                    claim.value == value || !claim.value.is_defined() || !value.is_defined();
                agrees
                    && !claim.early
                    && (!is_closed() || in_place && !fixed.units.written.contains(unit))
            };
            let can_write = || {
                let is_taken =
                    claim.written || claim.held || fixed.units.closed_after.contains(unit);
                !(is_taken || port.early && (claim.read || is_closed()))
            };
            (!port.is_read() || can_read(ssa.read(port, lane)))
                && (!port.is_written() || can_write())
        })
    }

    #[inline]
    pub fn claim(&mut self, ssa: &Ssa, port: &Port, base: Unit) {
        for lane in 0..port.lane_count() {
            let claim = self.change(base.plus(lane));
            if port.is_read() {
                let value = ssa.read(port, lane);
                claim.read = true;
                if value.is_defined() {
                    claim.value = value;
                    claim.bytes = claim.bytes.max(ssa.bytes_needed(port, lane));
                }
            }
            claim.written |= port.is_written();
            claim.early |= port.early;
        }
    }

    /// Demands that `value` be in `unit` throughout the step.
    pub fn hold(&mut self, unit: Unit, value: Value, bytes: u8) {
        let claim = self.change(unit);
        *claim = Claim { value, bytes: claim.bytes.max(bytes), read: true, held: true, ..*claim };
    }

    #[inline]
    fn change(&mut self, unit: Unit) -> &mut Claim {
        self.undo.push((unit, self.by_unit[unit]));
        &mut self.by_unit[unit]
    }
}
