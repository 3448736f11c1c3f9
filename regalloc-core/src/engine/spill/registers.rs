//! The values that are in registers at the point that a walk has reached.

use super::plan::{Residence, Residences};
use crate::engine::cfg::Node;
use crate::engine::context::Context;
use crate::engine::liveness::{NextUse, Plane, columns_in};
use crate::engine::ssa::Value;
use crate::prelude::*;
use crate::tables::BankId;

#[derive(Clone, Copy)]
pub(super) struct State {
    /// Only `in_slot` for any value that is not resident, live or not.
    pub residence: Residence,
    pub next_use: NextUse,
    /// Where a resident value is in its bank's list.
    position: u16,
}

pub(super) struct Registers {
    /// For each value.
    pub states: Vec<State>,
    /// For each bank.
    pub resident: Vec<Vec<Value>>,
}

impl Registers {
    pub fn new(cx: &Context) -> Self {
        let absent = State { residence: Residence::IN_SLOT, next_use: NextUse::NEVER, position: 0 };
        let mut states = vec![absent; cx.ssa.values.len()];
        states[Value::UNDEFINED].residence = Residence::EVERYWHERE;
        let units = |bank: BankId| cx.machine.registers.order[bank].len();
        let room =
            |bank| Vec::with_capacity(if cx.ssa.widest[bank] > 0 { 2 * units(bank) } else { 0 });
        Self { states, resident: cx.machine.registers.bank_ids().map(room).collect() }
    }

    #[inline]
    pub fn hold(&self, value: Value) -> bool {
        self.states[value].residence.in_register
    }

    #[inline]
    pub fn admit(&mut self, value: Value, bank: BankId, in_slot: bool, next_use: NextUse) {
        let (residence, resident) =
            (Residence { in_register: true, in_slot }, &mut self.resident[bank]);
        self.states[value] = State { residence, next_use, position: resident.len() as u16 };
        resident.push(value);
    }

    /// Returns whether the value's slot was valid.
    #[inline]
    pub fn release(&mut self, value: Value, bank: BankId) -> bool {
        let (state, resident) = (self.states[value], &mut self.resident[bank]);
        self.states[resident[resident.len() - 1]].position = state.position;
        resident.swap_remove(state.position.into());
        self.states[value].residence = Residence::IN_SLOT;
        state.residence.in_slot
    }

    /// Takes the state on entry to a node. The registers must be clear.
    #[inline]
    pub fn load(&mut self, cx: &Context, node: Node, row: impl Fn(Plane) -> Residences) {
        let values = cx.liveness.entries.of(node.index());
        for plane in cx.liveness.planes(node) {
            let residences = row(plane);
            for column in columns_in(plane, residences.in_register) {
                let (value, in_slot) = (values[column], residences.of(column).in_slot);
                self.admit(value, cx.ssa.values[value].bank, in_slot, NextUse::BEYOND);
            }
        }
        for used in cx.liveness.first_uses(node) {
            self.states[used.value].next_use = NextUse::at(used.step);
        }
    }

    /// Gives the state at the end of a node, where every resident value has a column.
    #[inline]
    pub fn store(&self, cx: &Context, node: Node, row: &mut [Residences]) {
        row[cx.liveness.planes(node)].fill(Residences { in_register: 0, in_slot: !0 });
        for &value in self.resident.iter().flatten() {
            let column = cx.liveness.column[value];
            row[column.plane()].set(column, self.states[value].residence);
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        for resident in &mut self.resident {
            resident.iter().for_each(|&value| self.states[value].residence = Residence::IN_SLOT);
            resident.clear();
        }
    }
}
