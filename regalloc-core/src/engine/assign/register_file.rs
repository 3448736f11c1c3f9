//! Which value is in which unit, at the point that the walk has reached.

use crate::engine::analyse::Context;
use crate::engine::analyse::ssa::{PortId, Value};
use crate::engine::collections::{Refill, UnitSet};
use crate::prelude::*;
use crate::tables::Unit;

/// Counts steps in the order of the walk.
type Time = u32;

/// A unit's holder has that unit, and no other.
#[derive(Debug, Default)]
pub(super) struct RegisterFile {
    values: Vec<ValueState>,
    units: Vec<UnitState>,
    occupied: UnitSet,
    /// The occupied units whose holders are not known to be freed by the step.
    staying: UnitSet,
    /// The units whose holder nothing has read yet, and whose def could still be given another.
    fresh: UnitSet,
    clock: Time,
}

#[derive(Clone, Copy, Debug, Default)]
struct ValueState {
    unit: Option<Unit>,
    /// The latest step that has no register for it afterwards.
    freed_at: Time,
}

#[derive(Clone, Copy, Debug, Default)]
struct UnitState {
    /// Undefined if there is none.
    holder: Value,
    /// When it was defined, if it is fresh. With no holder, the first step that could have written
    /// one.
    since: Time,
    /// The port that has defined a fresh holder.
    port: PortId,
}

impl RegisterFile {
    pub fn reset(&mut self, cx: &Context) {
        self.values.refill(cx.ssa.values.len(), ValueState::default());
        self.units.refill(cx.machine.target.unit_count(), UnitState::default());
        (self.occupied, self.staying, self.fresh, self.clock) = Default::default();
    }

    #[inline]
    pub fn start_step(&mut self) {
        self.clock += 1;
    }

    #[inline]
    pub fn holder(&self, unit: Unit) -> Value {
        self.units[unit].holder
    }

    #[inline]
    pub fn unit_of(&self, value: Value) -> Option<Unit> {
        self.values[value].unit
    }

    #[inline]
    pub fn occupied(&self) -> &UnitSet {
        &self.occupied
    }

    #[inline]
    pub fn staying(&self) -> &UnitSet {
        &self.staying
    }

    #[inline]
    pub fn fresh(&self) -> &UnitSet {
        &self.fresh
    }

    /// Whether a value that the step needs, or that is in a register, has one afterwards.
    #[inline]
    pub fn survives(&self, value: Value) -> bool {
        value.is_defined() & (self.values[value].freed_at != self.clock)
    }

    /// Notes that the step reads a value, which keeps its unit until it is [vacated](Self::vacate).
    #[inline(always)]
    pub fn read(&mut self, value: Value, frees: bool) -> Option<Unit> {
        let state = &mut self.values[value];
        if frees {
            state.freed_at = self.clock;
        }
        state.unit.inspect(|&unit| {
            self.fresh.remove(unit);
            if frees {
                self.staying.remove(unit);
            }
        })
    }

    #[inline(always)]
    pub fn occupy(&mut self, unit: Unit, value: Value) {
        debug_assert!(!self.holder(unit).is_defined(), "two values in one unit");
        (self.units[unit].holder, self.values[value].unit) = (value, Some(unit));
        self.occupied.insert(unit);
        self.staying.insert(unit);
    }

    #[inline(always)]
    pub fn vacate(&mut self, unit: Unit) {
        let state = &mut self.units[unit];
        self.values[core::mem::take(&mut state.holder)].unit = None;
        state.since = self.clock;
        self.occupied.remove(unit);
        self.staying.remove(unit);
        self.fresh.remove(unit);
    }

    /// Notes that a free unit is in use while the step reads, or while it writes too.
    #[inline]
    pub fn borrow(&mut self, unit: Unit, is_written: bool) {
        self.units[unit].since = self.clock + u32::from(is_written);
    }

    /// For a result that `port` could have put anywhere in its class.
    #[inline]
    pub fn mark_fresh(&mut self, unit: Unit, port: PortId) {
        (self.units[unit].since, self.units[unit].port) = (self.clock, port);
        self.fresh.insert(unit);
    }

    /// No def so far can be given another unit.
    #[inline]
    pub fn settle_defs(&mut self) {
        self.fresh = UnitSet::EMPTY;
    }

    /// The port that has defined `value`, if it could as well have written `unit`.
    #[inline]
    pub fn def_to_retarget(&self, cx: &Context, value: Value, unit: Unit) -> Option<PortId> {
        let (def, new) = (
            self.units[self.unit_of(value).filter(|&it| self.fresh.contains(it))?],
            self.units[unit],
        );
        let suits = cx.constraint(&cx.ssa.ports[def.port]).bases.contains(unit);
        (!new.holder.is_defined() && new.since <= def.since && suits).then_some(def.port)
    }
}
