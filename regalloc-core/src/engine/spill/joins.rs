//! Decides where each value is on entry to a node.

use smallvec::SmallVec;

use super::{Residence, Spiller};
use crate::engine::cfg::{Frequency, Node};
use crate::engine::ssa::Value;
use crate::prelude::*;
use crate::tables::BankId;

/// A reload on an edge cannot be folded and may need a block, so it must be clearly worth it.
const EDGE_RELOAD_COST: f32 = 1.5;

/// How a value arrives at a join, as frequencies summed over the edges.
#[derive(Clone, Copy, Default)]
pub(super) struct Arrivals {
    without_register: Frequency,
    unsaved: Frequency,
}

impl Spiller<'_> {
    pub(super) fn decide_entry(&mut self, node: Node) {
        if core::mem::replace(&mut self.decided[node], true) {
            return;
        }
        let cx = self.cx;
        if cx.continues(node) {
            let brought = &self.plan.exit[cx.liveness.edge_row(cx.cfg.preds(node)[0])];
            self.plan.entry[cx.liveness.entries.range(node.index())].copy_from_slice(brought);
        } else {
            self.decide_join(node);
        }
    }

    fn decide_join(&mut self, node: Node) {
        let cx = self.cx;
        let first = cx.liveness.entries.range(node.index()).start;
        self.sum_arrivals(node);
        let mut wanted = SmallVec::<[usize; 8]>::from_elem(0, self.resident.len());
        for (position, value) in cx.liveness.at_entry(node) {
            let arrivals = self.arrivals[position - first];
            let saving = self.saving(node, value, &arrivals);
            let in_register = arrivals.without_register == 0.0
                || cx.is_frameless(node) && cx.ssa.values[value].recipe.is_none()
                || self.gain(node, position, &arrivals, saving) > 0.0;
            let in_slot = !in_register
                || cx.ssa.values[value].recipe.is_some()
                || saving <= 0.0 && self.stays_saved(node, value, &arrivals);
            self.plan.entry[position] = Residence { in_register, in_slot };
            wanted[cx.ssa.values[value].bank.index()] += usize::from(in_register);
        }
        for (bank, wanted) in
            cx.machine.registers.bank_ids().zip(wanted).filter(|&(_, wanted)| wanted > 0)
        {
            let room = self.room_at_entry(node, bank).saturating_sub(self.unwanted[bank]);
            if wanted > room {
                self.keep_only(node, bank, room);
            }
        }
    }

    /// Leaves registers to the `count` values of `bank` that gain most by them.
    fn keep_only(&mut self, node: Node, bank: BankId, count: usize) {
        let cx = self.cx;
        self.is_short_of_registers = true;
        let mut ranked = Vec::new();
        for (column, (position, value)) in cx.liveness.at_entry(node).enumerate() {
            if cx.ssa.values[value].bank == bank && self.plan.entry[position].in_register {
                let arrivals = self.arrivals[column];
                let saving = self.saving(node, value, &arrivals);
                ranked.push((self.gain(node, position, &arrivals, saving), position));
            }
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        for &(_, position) in &ranked[count..] {
            self.plan.entry[position] = Residence { in_register: false, in_slot: true };
        }
    }

    fn room_at_entry(&self, node: Node, bank: BankId) -> usize {
        let (cx, registers) = (self.cx, &self.cx.machine.registers);
        if cx.cfg.nodes[node].is_hub {
            (registers.banks[bank] & *self.plan.units_of_hub(node)).len()
        } else if cx.physical.at_entry[node].has_pinned() {
            (registers.banks[bank] - *cx.pinned_at_entry(node)).len()
        } else {
            registers.order[bank].len()
        }
    }

    /// Sums up each value of the node's entry list over the edges into it.
    fn sum_arrivals(&mut self, node: Node) {
        let (cx, values) = (self.cx, self.cx.liveness.entries.of(node.index()));
        self.arrivals.clear();
        self.arrivals.resize(values.len(), Arrivals::default());
        for &id in cx.cfg.preds(node) {
            let (edge, is_seen) = (&cx.cfg.edges[id], self.edge_seen[id]);
            // A slot that is valid on the way into a loop or a branch is still valid afterwards.
            let stays_valid = edge.from >= node || !is_seen;
            let row = self.plan.exit[cx.liveness.edge_row(id)]
                .iter()
                .zip(cx.liveness.sources.of(id.index()));
            for ((arrivals, &value), (brought, &source)) in
                self.arrivals.iter_mut().zip(values).zip(row)
            {
                if is_seen && !brought.in_register {
                    arrivals.without_register += edge.frequency;
                }
                let is_saved = match source == value {
                    true => brought.in_slot || stays_valid,
                    false => is_seen && brought.in_slot && cx.ssa.values[source].recipe.is_none(),
                };
                if !is_saved {
                    arrivals.unsaved += edge.frequency;
                }
            }
        }
    }

    /// The stores that are avoided by not demanding a valid slot on entry.
    fn saving(&self, node: Node, value: Value, arrivals: &Arrivals) -> Frequency {
        if self.cx.ssa.is_phi_of(value, node) {
            arrivals.unsaved - self.store_cost[value].min(self.cx.cfg.nodes[node].frequency)
        } else if arrivals.unsaved > 0.0 {
            self.extra_store_cost(value, arrivals.unsaved)
        } else {
            0.0
        }
    }

    /// Whether a value in a register should have a valid slot too.
    fn stays_saved(&self, node: Node, value: Value, arrivals: &Arrivals) -> bool {
        match self.cx.ssa.is_phi_of(value, node) {
            true => {
                self.store_cost[value] > arrivals.unsaved
                    || arrivals.without_register > 0.0 && arrivals.unsaved == 0.0
            }
            false => arrivals.unsaved == 0.0,
        }
    }

    /// What it is worth to have the value at `position` in a register on entry.
    fn gain(&mut self, node: Node, position: usize, arrivals: &Arrivals, saving: Frequency) -> f32 {
        let later_reloads = self.heat.at_entry(position) * self.cx.cfg.nodes[node].frequency;
        later_reloads + saving.max(0.0) - EDGE_RELOAD_COST * arrivals.without_register
    }
}
