//! The values that are in registers at the point that a walk has reached.

use super::residence::{Residence, Residences};
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::Node;
use crate::engine::analyse::ssa::{NextUse, Value};
use crate::engine::collections::{Plane, Refill, ones_in};
use crate::prelude::*;
use crate::tables::BankId;

#[derive(Clone, Copy, Debug)]
pub(super) struct State {
    pub next_use: NextUse,
    pub last_read: LastRead,
    /// Only `in_slot` for any value that is not in a register, live or not.
    pub residence: Residence,
    /// Where a value that is in a register is in its bank's list.
    position: u16,
}

/// The lane of this node that last wrote a value or read it from its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LastRead(pub u32);

impl LastRead {
    pub const NONE: Self = Self(u32::MAX);
    /// It has been needed since by something other than a lane: as an ingredient.
    pub const HIDDEN: Self = Self(u32::MAX - 1);
}

#[derive(Debug, Default)]
pub(super) struct RegisterSet {
    /// For each value.
    pub states: Vec<State>,
    /// For each bank.
    pub members: Vec<Vec<Value>>,
}

impl RegisterSet {
    pub fn reset(&mut self, cx: &Context) {
        let (next_use, last_read) = (NextUse::NEVER, LastRead::NONE);
        self.states.refill(
            cx.ssa.values.len(),
            State { next_use, last_read, residence: Residence::IN_SLOT, position: 0 },
        );
        self.states[Value::UNDEFINED].residence = Residence::EVERYWHERE;
        self.members.resize_with(cx.machine.target.banks.len(), Vec::new);
        self.members.iter_mut().for_each(Vec::clear);
    }

    #[inline]
    pub fn holds(&self, value: Value) -> bool {
        self.states[value].residence.in_register
    }

    #[inline(always)]
    pub fn admit(
        &mut self,
        value: Value,
        bank: BankId,
        in_slot: bool,
        (last_read, next_use): (LastRead, NextUse),
    ) {
        let (residence, members) =
            (Residence { in_register: true, in_slot }, &mut self.members[bank]);
        self.states[value] =
            State { next_use, last_read, residence, position: members.len() as u16 };
        members.push(value);
    }

    /// Returns the state that the value had.
    #[inline(always)]
    pub fn release(&mut self, value: Value, bank: BankId) -> State {
        let (state, members) = (self.states[value], &mut self.members[bank]);
        self.states[members[members.len() - 1]].position = state.position;
        members.swap_remove(state.position.into());
        self.states[value].residence = Residence::IN_SLOT;
        state
    }

    /// Takes the state on entry to a node. The set must be empty.
    #[inline]
    pub fn load(&mut self, cx: &Context, node: Node, row: impl Fn(Plane) -> Residences) {
        for plane in cx.liveness.planes(node) {
            let (Residences { in_register, in_slot }, values) =
                (row(plane), cx.liveness.occupants(node, plane));
            for bit in ones_in(in_register) {
                let (value, is_in_slot) = (values[bit], in_slot >> bit & 1 != 0);
                self.admit(
                    value,
                    cx.ssa.values[value].bank,
                    is_in_slot,
                    (LastRead::NONE, NextUse::BEYOND),
                );
            }
        }
        for used in cx.liveness.first_uses(node) {
            self.states[used.value].next_use = NextUse::at(used.step);
        }
    }

    /// Gives the state at the end of a node, where every value in a register has a column.
    #[inline]
    pub fn store(&self, cx: &Context, node: Node, row: &mut [Residences]) {
        for plane in cx.liveness.planes(node) {
            row[plane] = Residences { in_register: 0, in_slot: !0 }
        }
        cx.liveness.banks.iter().flat_map(|&bank| &self.members[bank]).for_each(|&value| {
            let (column, is_unstored) =
                (cx.ssa.values[value].column, !self.states[value].residence.in_slot);
            row[column.plane()].in_register |= column.bit();
            row[column.plane()].in_slot &= !(column.bit() * u64::from(is_unstored));
        });
    }

    #[inline]
    pub fn clear(&mut self, cx: &Context) {
        for &bank in &cx.liveness.banks {
            self.members[bank]
                .iter()
                .for_each(|&value| self.states[value].residence = Residence::IN_SLOT);
            self.members[bank].clear();
        }
    }
}
