//! Takes the spiller through a step that has located operands.
//!
//! They are never loaded. One that is in a register counts as living through the step even if this is
//! its last use, and may be evicted like any other. Where each is, is known once the step has room.

use smallvec::SmallVec;

use super::notes::{Fate, Supply};
use super::register_set::LastRead;
use super::steps::Walker;
use crate::engine::analyse::Context;
use crate::engine::analyse::ssa::{Step, StepKind};

const IN_SLOT_ALONE: Fate =
    Fate { supply: Supply::InSlot, frees: true, was_to_survive: false, is_stored: false };

impl Walker {
    #[cold]
    pub(super) fn read_with_located(&mut self, cx: &Context, step: &Step) {
        let state = |lane: usize| (lane, self.registers.states[cx.ssa.lanes[lane].value].residence);
        let held = cx.ssa.observed(step).map(state).filter(|it| it.1.in_register);
        let held = SmallVec::<[_; 32]>::from_iter(held);
        for [read, written] in cx.ssa.roots(step) {
            let is_stored = self.registers.states[cx.ssa.lanes[read].value].residence.in_slot;
            self.notes.fates[read].supply = if is_stored { Supply::InSlot } else { Supply::Usual };
            (self.notes.fates[written], self.has_evicted) = (IN_SLOT_ALONE, true);
        }
        let first_located = cx.ssa.located(step).map(|port| port.reads().start).min();
        self.read_lanes(cx, step, step.reads().start..first_located.unwrap_or(step.reads().end));
        cx.ssa.roots(step).for_each(|[read, _]| self.read_root(cx, read));
        for (position, residence) in held {
            self.hold_through(cx, step, position, residence.in_slot);
        }
    }

    /// A root's value is read by a move ahead of the step, from wherever it is.
    fn read_root(&mut self, cx: &Context, position: usize) {
        let lane = &cx.ssa.lanes[position];
        if !lane.value.is_defined() || !self.registers.holds(lane.value) {
            self.notes.fates[position].frees = true;
        } else if lane.is_last() {
            self.registers.states[lane.value].last_read = LastRead(position as u32);
            self.registers.release(lane.value, lane.bank);
        } else {
            let state = &mut self.registers.states[lane.value];
            (state.last_read, state.next_use) = (LastRead(position as u32), lane.next_use);
        }
    }

    /// Gives a value back the register that it had, if another operand was its last use.
    fn hold_through(&mut self, cx: &Context, step: &Step, position: usize, in_slot: bool) {
        let lane = &cx.ssa.lanes[position];
        let is_first = cx.ssa.observed(step).find(|&it| cx.ssa.lanes[it].value == lane.value)
            == Some(position);
        if !is_first {
            return;
        }
        let last_read = self.registers.states[lane.value].last_read;
        match self.registers.holds(lane.value) {
            true => self.registers.states[lane.value].next_use = lane.next_use,
            false => {
                self.registers.admit(lane.value, lane.bank, in_slot, (last_read, lane.next_use))
            }
        }
        // A hub's state is told by columns, and a value that ends here has none.
        if lane.is_last()
            && step.kind == StepKind::Leave
            && cx.cfg.nodes[self.node].rigid_exit.is_some()
        {
            self.evict(cx, lane.value);
        }
    }

    /// Notes where the located values are, now that all evictions are known.
    #[inline]
    pub(super) fn settle_located(&mut self, cx: &Context, step: &Step) {
        for position in cx.ssa.observed(step) {
            let value = cx.ssa.lanes[position].value;
            match self.registers.holds(value) {
                true => self.registers.states[value].last_read = LastRead(position as u32),
                false => self.notes.fates[position] = IN_SLOT_ALONE,
            }
        }
        for lane in cx.ssa.observed(step).map(|it| &cx.ssa.lanes[it]) {
            if lane.is_last() && self.registers.holds(lane.value) {
                self.registers.release(lane.value, lane.bank);
            }
        }
    }
}
