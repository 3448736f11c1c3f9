//! Where each value is at the start of each edge, and on entry to each node.
//!
//! Where all edges into a node agree there is nothing to decide, and that is seen a word at a time.
//! Only phis and the values in dispute are weighed one by one.

use super::costs::Costs;
use super::residence::{Residence, Residences};
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::{EdgeId, Frequency, Node};
use crate::engine::analyse::ssa::{Value, ValueFlags};
use crate::engine::collections::{Column, Plane, Planes, Refill, UnitSet, columns_in};
use crate::engine::threads::Banks;
use crate::prelude::*;
use crate::tables::BankId;

/// A reload on an edge cannot be folded and may need a block, so it must be clearly worth it.
const EDGE_RELOAD_COST: f32 = 1.5;
/// A reload takes room however seldom it runs.
const SIZE_WEIGHT: f32 = 0.03;
/// About how many a value needs behind a join that it comes to without a register.
const LATER_RELOADS: f32 = 2.0;

#[derive(Debug, Default)]
pub(crate) struct Borders {
    /// A row for each node.
    pub entry: Planes<Residences>,
    /// A row for each edge, under the columns of its end.
    pub exit: Planes<Residences>,
    /// The units that each hub's state may use.
    pub(super) hub_units: Vec<(Node, UnitSet)>,
    /// Some node starts without a value that every edge brings.
    pub(super) has_evicted: bool,
    /// An edge has brought something else than its end was decided for.
    pub(super) was_surprised: bool,
    nodes: Vec<Status>,
    /// For each edge, whether a pass has been there.
    is_seen: Vec<bool>,
    row: Vec<Residences>,
    ranked: Vec<(f32, Value)>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Status {
    /// This pass has decided its entry.
    is_decided: bool,
    /// Nothing that its entry depends on has changed since that was decided.
    is_settled: bool,
    /// Its entry is the same as when it was last walked.
    is_walked: bool,
}

/// How a value arrives at a join, as frequencies summed over the edges.
#[derive(Clone, Copy)]
struct Arrivals {
    value: Value,
    is_phi: bool,
    without_register: Frequency,
    unstored: Frequency,
    /// The chance that a header will want it in a register before anything is evicted.
    awaited: f32,
}

impl Borders {
    pub(super) fn reset(&mut self, cx: &Context) {
        self.entry.reset(cx.cfg.nodes.len(), cx.liveness.plane_count(), Residences::default());
        self.exit.reset(cx.cfg.edges.len(), cx.liveness.plane_count(), Residences::EVERYWHERE);
        self.nodes.refill(cx.cfg.nodes.len(), Status::default());
        self.is_seen.refill(cx.cfg.edges.len(), false);
        self.has_evicted = false;
    }

    pub(super) fn start_pass(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.is_decided = false);
        self.was_surprised = false;
    }

    /// Returns whether the node has been walked from the entry that it has now, and notes that it
    /// will be.
    #[inline]
    pub(super) fn start_walk(&mut self, node: Node) -> bool {
        core::mem::replace(&mut self.nodes[node].is_walked, true)
    }

    #[inline]
    pub fn at_entry(&self, node: Node, column: Column) -> Residence {
        self.entry[(node.index(), column.plane())].of(column)
    }

    #[inline]
    pub fn at_exit(&self, edge: EdgeId, column: Column) -> Residence {
        self.exit[(edge.index(), column.plane())].of(column)
    }

    pub fn units_of_hub(&self, hub: Node) -> &UnitSet {
        &self.hub_units[self.hub_units.partition_point(|&(node, _)| node < hub)].1
    }

    /// Whether a value that `edge` must bring into a register is derived there.
    #[inline]
    pub fn derives_on(&self, cx: &Context, edge: EdgeId, value: Value) -> bool {
        let (to, rigid, info) =
            (cx.cfg.edges[edge].to, cx.cfg.edges[edge].rigid, &cx.ssa.values[value]);
        let is_at_hand = |ingredient: Value| {
            let column = cx.ssa.values[ingredient].column;
            cx.liveness.is_live_into(&cx.ssa, to, ingredient)
                && self.at_entry(to, column).in_register
                && self.at_exit(edge, column).in_register
        };
        info.is(ValueFlags::DERIVABLE)
            && !rigid.include(info.is_masked())
            && cx.ssa.ingredients(value).all(is_at_hand)
    }

    /// Passes the state at the end of a node on to one of its edges. The banks of `settled` have
    /// been recorded ahead of the terminators, and are left alone.
    #[inline(always)]
    pub(super) fn record_exit(
        &mut self,
        cx: &Context,
        id: EdgeId,
        at_end: &[Residences],
        settled: Banks,
    ) {
        let (liveness, edge) = (&cx.liveness, &cx.cfg.edges[id]);
        self.is_seen[id] = true;
        for plane in cx.liveness.planes(edge.to) {
            let (at, exit) = ((edge.to.index(), plane), &mut self.exit[(id.index(), plane)]);
            let (before, mut now) = (*exit, at_end[plane]);
            for column in columns_in(plane, liveness.words[at].phis) {
                let source =
                    cx.ssa.values[cx.ssa.source(liveness.occupant(edge.to, column), edge)].column;
                now.set(
                    column,
                    at_end.get(source.plane()).map_or(Residence::EVERYWHERE, |it| it.of(source)),
                );
            }
            if (settled, edge.carries) != (Banks::None, Banks::All) {
                now = Residences::EVERYWHERE.with(liveness.of_banks(edge.carries, plane), now);
                now = now.with(liveness.of_banks(settled, plane), before);
            }
            let (live, status) = (liveness.words[at].live_in, &mut self.nodes[edge.to]);
            *exit = Residences::default().with(live, now);
            status.is_settled &= *exit == before;
            self.was_surprised |=
                status.is_decided & ((before.in_register ^ now.in_register) & live != 0);
        }
    }

    #[inline(always)]
    pub(super) fn decide_entry(&mut self, cx: &Context, costs: &mut Costs, node: Node) {
        let status = &mut self.nodes[node];
        if core::mem::replace(&mut status.is_decided, true)
            || core::mem::replace(&mut status.is_settled, true)
        {
            return;
        }
        if !cx.continues(node) {
            return self.decide_join(cx, costs, node);
        }
        let edge = cx.cfg.preds(node)[0].index();
        for plane in cx.liveness.planes(node) {
            self.settle(node, plane, self.exit[(edge, plane)]);
        }
    }

    #[inline(never)]
    fn decide_join(&mut self, cx: &Context, costs: &mut Costs, node: Node) {
        self.row.clear();
        for plane in cx.liveness.planes(node) {
            let word = self.join(cx, costs, node, plane);
            self.row.push(word);
        }
        for &bank in &cx.liveness.banks {
            let room = self.room_at_entry(cx, node, bank).saturating_sub(costs.saves.unused[bank]);
            if cx.liveness.demand(node, bank) > room
                && cx.liveness.count(node, bank, |it| self.row[it].in_register) > room
            {
                self.keep_only(cx, costs, node, bank, room);
            }
        }
        for plane in cx.liveness.planes(node) {
            self.settle(node, plane, self.row[plane]);
        }
    }

    #[inline]
    fn settle(&mut self, node: Node, plane: Plane, word: Residences) {
        self.nodes[node].is_walked &=
            core::mem::replace(&mut self.entry[(node.index(), plane)], word) == word;
    }

    /// What each value would like, if there were room for all.
    #[inline(always)]
    fn join(&mut self, cx: &Context, costs: &mut Costs, node: Node, plane: Plane) -> Residences {
        let (live, phis) = (
            cx.liveness.words[(node.index(), plane)].live_in,
            cx.liveness.words[(node.index(), plane)].phis,
        );
        let (mut always, mut sometimes, mut stored) = (live, 0, live);
        for (&edge, &(from, _)) in cx.cfg.preds(node).iter().zip(cx.cfg.sources(node)) {
            let brought = self.exit[(edge.index(), plane)];
            always &= brought.in_register;
            sometimes |= brought.in_register;
            // A slot that is valid on the way into a loop is still valid afterwards.
            stored &= if from >= node { !0 } else { brought.in_slot };
        }
        let mut word = Residences { in_register: always, in_slot: stored | live & !always };
        let is_frameless = always != live && cx.is_frameless(node);
        let disputed = live & (if is_frameless { live } else { sometimes }) & !always | phis;
        // The costs that settle a dispute change from pass to pass.
        self.nodes[node].is_settled &= disputed == 0;
        for column in columns_in(plane, disputed) {
            let value = cx.liveness.occupant(node, column);
            word.set(
                column,
                match always & column.bit() != 0 && costs.of_stores(value) == 0.0 {
                    true => Residence::at_birth(&cx.ssa.values[value]),
                    false => self.weigh(cx, costs, node, value, is_frameless),
                },
            );
        }
        word
    }

    #[inline(never)]
    fn weigh(
        &self,
        cx: &Context,
        costs: &mut Costs,
        node: Node,
        value: Value,
        is_frameless: bool,
    ) -> Residence {
        if cx.ssa.values[value].node == node && costs.idle_phis.binary_search(&value).is_ok() {
            return Residence::IN_SLOT;
        }
        let is_wanted = |&(header, name, _): &(Node, Value, f32)| {
            header != node && self.at_entry(header, cx.ssa.values[name].column).in_register
        };
        let awaited = costs.returns.of(cx, node, value).filter(is_wanted).map_or(0.0, |it| it.2);
        Arrivals { awaited, ..self.arrivals(cx, node, value) }.weigh(cx, costs, node, is_frameless)
    }

    /// Leaves registers to the `count` values of `bank` that gain most by them.
    #[inline(never)]
    fn keep_only(
        &mut self,
        cx: &Context,
        costs: &mut Costs,
        node: Node,
        bank: BankId,
        count: usize,
    ) {
        (self.has_evicted, self.nodes[node].is_settled) = (true, false);
        let mut ranked = core::mem::take(&mut self.ranked);
        if cx.spills_tuples_whole(bank) {
            costs.bundles.prepare(cx);
        }
        let wanting = cx
            .liveness
            .values(node, |plane| self.row[plane].in_register & cx.liveness.of_bank(bank, plane));
        ranked.refill_from(wanting.map(|value| {
            let arrivals = self.arrivals(cx, node, value);
            (arrivals.gain(cx, costs, node, arrivals.saving(cx, costs, node)), value)
        }));
        ranked.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        // Lanes that gain the same are wanted together, so a bundle that is cut goes as a whole.
        let (gain, bundle) = (ranked[count].0, costs.bundles.of(ranked[count].1));
        let is_cut = |it: &&(f32, Value)| {
            bundle.is_some() && (it.0, costs.bundles.of(it.1)) == (gain, bundle)
        };
        let leaving = ranked[..count].iter().filter(is_cut).chain(&ranked[count..]);
        for column in leaving.map(|&(_, value)| cx.ssa.values[value].column) {
            self.row[column.plane()].set(column, Residence::IN_SLOT);
        }
        self.ranked = ranked;
    }

    #[inline]
    pub(super) fn room_at_entry(&self, cx: &Context, node: Node, bank: BankId) -> usize {
        let bank = cx.machine.bank(bank);
        if cx.cfg.nodes[node].is_hub {
            bank.count(self.units_of_hub(node))
        } else if cx.physical.at_entry[node].has_pinned() {
            bank.len - bank.count(cx.pinned_at_entry(node))
        } else {
            bank.len
        }
    }

    #[inline(always)]
    fn arrivals(&self, cx: &Context, node: Node, value: Value) -> Arrivals {
        let (column, is_phi) = (cx.ssa.values[value].column, cx.ssa.values[value].node == node);
        let mut arrivals =
            Arrivals { value, is_phi, without_register: 0.0, unstored: 0.0, awaited: 0.0 };
        for &id in cx.cfg.preds(node) {
            let (edge, brought) = (&cx.cfg.edges[id], self.at_exit(id, column));
            let source = if is_phi { cx.ssa.source(value, edge) } else { value };
            let is_in_slot = match source == value {
                true => brought.in_slot || edge.from >= node,
                false => self.is_seen[id] && brought.in_slot && !cx.ssa.values[source].has_recipe(),
            };
            arrivals.without_register +=
                if brought.in_register { 0.0 } else { edge.frequency + SIZE_WEIGHT };
            arrivals.unstored += if is_in_slot { 0.0 } else { edge.frequency };
        }
        arrivals
    }
}

impl Arrivals {
    #[inline]
    fn weigh(self, cx: &Context, costs: &mut Costs, node: Node, is_frameless: bool) -> Residence {
        let (has_recipe, saving) =
            (cx.ssa.values[self.value].has_recipe(), self.saving(cx, costs, node));
        let in_register = self.without_register == 0.0
            || !has_recipe && is_frameless
            || self.gain(cx, costs, node, saving) > 0.0;
        Residence {
            in_register,
            in_slot: !in_register || has_recipe || saving <= 0.0 && self.stays_stored(costs),
        }
    }

    /// The stores that are avoided by not demanding a valid slot on entry.
    #[inline]
    fn saving(self, cx: &Context, costs: &Costs, node: Node) -> Frequency {
        if self.is_phi {
            self.unstored - costs.of_stores(self.value).min(cx.cfg.nodes[node].frequency)
        } else if self.unstored > 0.0 {
            costs.of_another_store(cx, self.value, self.unstored)
        } else {
            0.0
        }
    }

    /// Whether a value in a register should have a valid slot too.
    fn stays_stored(self, costs: &Costs) -> bool {
        match self.is_phi {
            true => {
                costs.of_stores(self.value) > self.unstored
                    || self.without_register > 0.0 && self.unstored == 0.0
            }
            false => self.unstored == 0.0,
        }
    }

    /// What it is worth to have the value in a register on entry.
    #[inline]
    fn gain(self, cx: &Context, costs: &mut Costs, node: Node, saving: Frequency) -> f32 {
        let later_reloads = costs.heat.at_entry(cx, node, self.value).max(self.awaited)
            * (cx.cfg.nodes[node].frequency + SIZE_WEIGHT * LATER_RELOADS);
        later_reloads + saving.max(0.0) - EDGE_RELOAD_COST * self.without_register
    }
}
