//! Decides where each value is on entry to a node.
//!
//! Where all edges agree there is nothing to decide, and that is seen a word at a time. Only phis
//! and the values in dispute are weighed one by one.

use smallvec::SmallVec;

use super::Spiller;
use super::plan::{Residence, Residences};
use crate::engine::cfg::{Frequency, Node};
use crate::engine::liveness::{Column, Plane, columns, columns_in};
use crate::engine::ssa::Value;
use crate::tables::BankId;

/// A reload on an edge cannot be folded and may need a block, so it must be clearly worth it.
const EDGE_RELOAD_COST: f32 = 1.5;

/// How a value arrives at a join, as frequencies summed over the edges.
#[derive(Clone, Copy)]
struct Arrivals {
    value: Value,
    is_phi: bool,
    without_register: Frequency,
    unsaved: Frequency,
}

impl Spiller<'_> {
    #[inline]
    pub(super) fn decide_entry(&mut self, node: Node) {
        if core::mem::replace(&mut self.visits[node].is_decided, true) {
            return;
        }
        let (cx, planes) = (self.cx, self.cx.liveness.planes(node));
        if cx.continues(node) {
            let edge = cx.cfg.preds(node)[0].index();
            planes.for_each(|plane| self.settle(node, plane, self.plan.exit[(edge, plane)]));
            return;
        }
        let mut row: SmallVec<[_; 4]> = planes.map(|plane| self.join(node, plane)).collect();
        for &bank in &cx.liveness.banks {
            let room = self.room_at_entry(node, bank).saturating_sub(self.unwanted[bank]);
            if cx.liveness.demand(node, bank) > room
                && cx.liveness.count(node, bank, |plane| row[plane].in_register) > room
            {
                self.keep_only(node, bank, room, &mut row);
            }
        }
        row.into_iter().enumerate().for_each(|(plane, word)| self.settle(node, plane, word));
    }

    #[inline]
    fn settle(&mut self, node: Node, plane: Plane, word: Residences) {
        let before = core::mem::replace(&mut self.plan.entry[(node.index(), plane)], word);
        self.visits[node].is_current &= before == word;
    }

    /// What each value would like, if there were room for all.
    #[inline]
    fn join(&mut self, node: Node, plane: Plane) -> Residences {
        let (cx, at) = (self.cx, (node.index(), plane));
        let live = cx.liveness.live_in[at];
        let (mut always, mut sometimes, mut saved) = (live, 0, live);
        for &edge in cx.cfg.preds(node) {
            let brought = self.plan.exit[(edge.index(), plane)];
            always &= brought.in_register;
            sometimes |= brought.in_register;
            // A slot that is valid on the way into a loop is still valid afterwards.
            saved &= if cx.cfg.edges[edge].from >= node { !0 } else { brought.in_slot };
        }
        let mut word = Residences { in_register: always, in_slot: saved | live & !always };
        let candidates = if always != live && cx.is_frameless(node) { live } else { sometimes };
        for column in columns_in(plane, live & candidates & !always | cx.liveness.phis[at]) {
            word.set(column, self.weigh(node, column));
        }
        word
    }

    fn weigh(&mut self, node: Node, column: Column) -> Residence {
        let arrivals = self.arrivals(node, column);
        let has_recipe = self.cx.ssa.values[arrivals.value].recipe.is_some();
        let saving = self.saving(node, &arrivals);
        let in_register = arrivals.without_register == 0.0
            || !has_recipe && self.cx.is_frameless(node)
            || self.gain(node, column, &arrivals, saving) > 0.0;
        let in_slot = !in_register || has_recipe || saving <= 0.0 && self.stays_saved(&arrivals);
        Residence { in_register, in_slot }
    }

    /// Leaves registers to the `count` values of `bank` that gain most by them.
    fn keep_only(&mut self, node: Node, bank: BankId, count: usize, row: &mut [Residences]) {
        let liveness = self.cx.liveness;
        self.plan.keeps_everything = false;
        let wanting =
            columns(0..row.len(), |plane| row[plane].in_register & liveness.of_bank(bank, plane));
        let rank = |column| {
            let arrivals = self.arrivals(node, column);
            let gain = self.gain(node, column, &arrivals, self.saving(node, &arrivals));
            (gain, arrivals.value, column)
        };
        let mut ranked: SmallVec<[_; 32]> = wanting.map(rank).collect();
        ranked.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        for &(.., column) in &ranked[count..] {
            row[column.plane()].set(column, Residence::IN_SLOT);
        }
    }

    #[inline]
    pub(super) fn room_at_entry(&self, node: Node, bank: BankId) -> usize {
        let (cx, registers) = (self.cx, &self.cx.machine.registers);
        if cx.cfg.nodes[node].is_hub {
            (registers.banks[bank] & *self.plan.units_of_hub(node)).len()
        } else if cx.physical.at_entry[node].has_pinned() {
            (registers.banks[bank] - *cx.pinned_at_entry(node)).len()
        } else {
            registers.order[bank].len()
        }
    }

    #[inline]
    fn arrivals(&self, node: Node, column: Column) -> Arrivals {
        let (cx, value) = (self.cx, self.cx.liveness.entries.of(node.index())[column]);
        let is_phi = cx.liveness.phis[(node.index(), column.plane())] & column.bit() != 0;
        let mut arrivals = Arrivals { value, is_phi, without_register: 0.0, unsaved: 0.0 };
        for &id in cx.cfg.preds(node) {
            let (edge, brought) = (&cx.cfg.edges[id], self.plan.at_exit(id, column));
            let source = if is_phi { cx.ssa.source(value, edge) } else { value };
            let is_saved = match source == value {
                true => brought.in_slot || edge.from >= node,
                false => {
                    self.edge_seen[id] && brought.in_slot && cx.ssa.values[source].recipe.is_none()
                }
            };
            arrivals.without_register += if brought.in_register { 0.0 } else { edge.frequency };
            arrivals.unsaved += if is_saved { 0.0 } else { edge.frequency };
        }
        arrivals
    }

    /// The stores that are avoided by not demanding a valid slot on entry.
    #[inline]
    fn saving(&self, node: Node, &Arrivals { value, is_phi, unsaved, .. }: &Arrivals) -> Frequency {
        if is_phi {
            unsaved - self.store_cost(value).min(self.cx.cfg.nodes[node].frequency)
        } else if unsaved > 0.0 {
            self.extra_store_cost(value, unsaved)
        } else {
            0.0
        }
    }

    /// Whether a value in a register should have a valid slot too.
    fn stays_saved(&self, arrivals: &Arrivals) -> bool {
        match arrivals.is_phi {
            true => {
                self.store_cost(arrivals.value) > arrivals.unsaved
                    || arrivals.without_register > 0.0 && arrivals.unsaved == 0.0
            }
            false => arrivals.unsaved == 0.0,
        }
    }

    /// What it is worth to have the value in `column` in a register on entry.
    fn gain(&mut self, node: Node, column: Column, arrivals: &Arrivals, saving: Frequency) -> f32 {
        let later_reloads = self.heat.at_entry(node, column) * self.cx.cfg.nodes[node].frequency;
        later_reloads + saving.max(0.0) - EDGE_RELOAD_COST * arrivals.without_register
    }
}
