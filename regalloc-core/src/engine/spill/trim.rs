//! Takes each value out of its register after the last read from there.
//!
//! The walk evicts a value only when it runs out of room, and joins keep whatever they are brought.
//! This is liveness over the columns once more, in which a reload ends a life. What it frees gives
//! the colourer more choice. And no move, reload or constant is then made that nothing reads.
//!
//! ```text
//!     v1 = ...                        v1 = ...
//!     use v1                          use v1           its register is free from here on
//!     ...                      =>     ...
//!     call        evicts v1           call
//! ```

use super::borders::Borders;
use super::notes::Notes;
use super::slots::Slots;
use super::stores::Stores;
use crate::engine::analyse::cfg::{EdgeId, Node};
use crate::engine::analyse::ssa::{NextUse, Value};
use crate::engine::analyse::{Context, variants};
use crate::engine::collections::{Lists, Plane, Planes, Refill, columns_in};
use crate::prelude::*;

/// The values that each node needs in registers on entry.
#[derive(Debug, Default)]
pub(crate) struct Residents {
    pub columns: Planes,
    /// The same, in that order.
    pub values: Lists<Value>,
    /// The columns of those that are needed only on the way in: to be stored, or as ingredients.
    pub transient: Planes,
}

#[derive(Debug, Default)]
pub(super) struct Trimmer {
    /// What each node needs in registers on entry, and at its end.
    at_entry: Planes,
    at_exit: Planes,
    /// The nodes that have to be looked at again.
    stale: Vec<Node>,
    is_stale: Vec<bool>,
}

/// If `value` is a phi whose slot `edge` has to fill, the input to fill it with.
#[inline]
pub(super) fn slot_input(
    cx: &Context,
    borders: &Borders,
    slots: &Slots,
    edge: EdgeId,
    phi: Value,
) -> Option<Value> {
    let (slot, info) = (slots.of(phi)?, &cx.ssa.values[phi]);
    let source = cx.ssa.source(phi, &cx.cfg.edges[edge]);
    (source.is_defined()
        && slots.of(source) != Some(slot)
        && borders.at_entry(info.node, info.column).in_slot)
        .then_some(source)
}

impl Trimmer {
    /// For a function in which nothing is evicted.
    pub fn keep_everything(cx: &Context, notes: &mut Notes, out: &mut Residents) {
        notes
            .fates
            .iter_mut()
            .zip(&cx.ssa.lanes)
            .for_each(|(fate, lane)| fate.frees = lane.is_last());
        out.transient.reset(cx.cfg.nodes.len(), cx.liveness.plane_count(), 0);
        out.columns.copy_from(&cx.liveness.words, |it| it.live_in);
        list_residents(cx, out);
    }

    pub fn trim(
        &mut self,
        cx: &Context,
        borders: &Borders,
        (slots, stores): (&Slots, &Stores),
        notes: &mut Notes,
        out: &mut Residents,
    ) {
        let (nodes, planes) = (cx.cfg.nodes.len(), cx.liveness.plane_count());
        core::mem::swap(&mut self.at_entry, &mut out.columns);
        self.at_entry.reset(nodes, planes, 0);
        out.transient.reset(nodes, planes, 0);
        core::mem::swap(&mut self.at_exit, &mut notes.held);
        if !cx.exclusive.is_absent() {
            self.at_exit.reset(nodes, planes, !0);
        }
        for node in cx.cfg.node_ids() {
            stores
                .at_entry
                .of(node.index())
                .iter()
                .for_each(|&it| out.transient.insert(node.index(), cx.ssa.values[it].column));
            for &edge in if cx.continues(node) { &[] } else { cx.cfg.preds(node) } {
                note_reads_on(cx, borders, (slots, stores), edge, &mut self.at_exit, out);
            }
        }
        self.stale.refill_from(cx.cfg.node_ids());
        self.is_stale.refill(nodes, true);
        while let Some(node) = self.stale.pop() {
            self.is_stale[node] = false;
            self.gather_exit(cx, borders, node);
            for &(from, _) in if self.pass(cx, borders, notes, &out.transient, node) {
                cx.cfg.sources(node)
            } else {
                &[]
            } {
                if !core::mem::replace(&mut self.is_stale[from], true) {
                    self.stale.push(from);
                }
            }
        }
        cx.cfg
            .node_ids()
            .for_each(|node| self.mark_last_reads(cx, borders, notes, node, &mut out.transient));
        core::mem::swap(&mut self.at_exit, &mut notes.held);
        core::mem::swap(&mut self.at_entry, &mut out.columns);
        list_residents(cx, out);
    }

    #[inline(always)]
    fn gather_exit(&mut self, cx: &Context, borders: &Borders, node: Node) {
        for (id, edge) in cx.cfg.succs(node).zip(cx.cfg.edges_from(node)) {
            for plane in cx.liveness.planes(edge.to) {
                let (at, carried) =
                    ((edge.to.index(), plane), cx.liveness.of_banks(edge.carries, plane));
                let wanted =
                    self.at_entry[at] & borders.exit[(id.index(), plane)].in_register & carried;
                self.at_exit[(node.index(), plane)] |= wanted & !cx.liveness.words[at].phis;
                for column in columns_in(plane, wanted & cx.liveness.words[at].phis) {
                    let source = cx.ssa.source(cx.liveness.occupant(edge.to, column), edge);
                    if source.is_defined() {
                        self.at_exit.insert(node.index(), cx.ssa.values[source].column);
                    }
                }
            }
        }
    }

    /// What a node needs in registers once it has been entered.
    #[inline]
    fn kept(&self, cx: &Context, borders: &Borders, notes: &Notes, at: (usize, Plane)) -> u64 {
        borders.entry[at].in_register
            & !notes.unread[at]
            & (cx.liveness.words[at].read | self.at_exit[at])
    }

    /// Returns whether the node needs more than was known.
    #[inline]
    fn pass(
        &mut self,
        cx: &Context,
        borders: &Borders,
        notes: &Notes,
        on_the_way_in: &Planes,
        node: Node,
    ) -> bool {
        let mut grew = false;
        for plane in cx.liveness.planes(node) {
            let at = (node.index(), plane);
            let needed = self.kept(cx, borders, notes, at) | on_the_way_in[at];
            grew |= core::mem::replace(&mut self.at_entry[at], needed) != needed;
        }
        grew
    }

    #[inline]
    fn mark_last_reads(
        &self,
        cx: &Context,
        borders: &Borders,
        notes: &mut Notes,
        node: Node,
        transient: &mut Planes,
    ) {
        for plane in cx.liveness.planes(node) {
            transient[(node.index(), plane)] &=
                !self.kept(cx, borders, notes, (node.index(), plane));
        }
        let lanes = cx.ssa.lanes_in(node);
        for (fate, lane) in notes.fates[lanes.clone()].iter_mut().zip(&cx.ssa.lanes[lanes]) {
            fate.frees |= match lane.next_use {
                NextUse::BEYOND => {
                    !self.at_exit.contains(node.index(), cx.ssa.values[lane.value].column)
                }
                next => next == NextUse::NEVER,
            };
        }
    }
}

/// Notes what the code on an edge into a join reads from registers, other than to move it.
#[inline]
fn note_reads_on(
    cx: &Context,
    borders: &Borders,
    (slots, stores): (&Slots, &Stores),
    id: EdgeId,
    held: &mut Planes,
    out: &mut Residents,
) {
    let (edge, values) = (&cx.cfg.edges[id], &cx.ssa.values);
    let mut hold = |value: Value| held.insert(edge.from.index(), values[value].column);
    stores.on_edge.of(id.index()).iter().for_each(|&value| hold(value));
    for &phi in cx.ssa.phis.of(edge.to.index()) {
        if let Some(source) = slot_input(cx, borders, slots, id, phi)
            && borders.at_exit(id, values[phi].column).in_register
            && variants::direct_store(cx, source, values[phi].width).is_none()
        {
            hold(source);
        }
    }
    if cx.ssa.has_derivable {
        let missing = |plane| {
            borders.entry[(edge.to.index(), plane)].in_register
                & !borders.exit[(id.index(), plane)].in_register
        };
        cx.liveness.for_values(edge.to, missing, |value| {
            if borders.derives_on(cx, id, value) {
                cx.ssa
                    .ingredients(value)
                    .for_each(|it| out.transient.insert(edge.to.index(), values[it].column));
            }
        });
    }
}

fn list_residents(cx: &Context, out: &mut Residents) {
    out.values.reset(0);
    for node in cx.cfg.node_ids() {
        cx.liveness.for_values(
            node,
            |plane| out.columns[(node.index(), plane)],
            |value| out.values.push(value),
        );
        out.values.close();
    }
}
