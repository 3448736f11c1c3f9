//! Puts the slots in the order that suits their accesses.
//!
//! Where two accesses to neighbouring slots become one instruction, slots that are accessed together
//! are joined into *rows*, the hottest pair first. The rows with the most accesses for their size come
//! last, which is next to the stack pointer, where offsets are short.

use core::cmp::Reverse;

use super::list::{Change, Edits, Site, SlotPlace, Transfer};
use crate::engine::analyse::Context;
use crate::engine::assign::{Move, Place};
use crate::engine::collections::{Partition, Refill};
use crate::ir::{Slot, SlotId};
use crate::prelude::*;

/// How many steps apart two accesses may be, and how many others may be between them, for a later
/// pass still to pair them.
const PAIRING_DISTANCE: usize = 12;
const PAIRING_CANDIDATES: usize = 4;
/// What each earlier one of those counts for, beside the one after it.
const NEXT_CANDIDATE: f32 = 0.8;
/// An access takes room however seldom it runs.
const SIZE_WEIGHT: f32 = 0.1;

#[derive(Debug, Default)]
pub(super) struct SlotOrder {
    /// For each slot.
    members: Vec<Member>,
    /// The accesses so far of the node or edge at hand.
    accesses: Vec<Access>,
    /// Two slots, and what it is worth that they are neighbours.
    pairs: Vec<([SlotId; 2], f32)>,
    rows: Partition,
    /// The first slot of each row, and the weight of its accesses for each byte.
    heads: Vec<(SlotId, f32)>,
    slots: Vec<Slot>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Member {
    weight: f32,
    neighbours: [Option<SlotId>; 2],
}

#[derive(Clone, Copy, Debug)]
struct Access {
    slot: SlotId,
    step: usize,
    /// Whether it stores, and its bytes. Only equal ones pair.
    kind: (bool, u8),
}

impl SlotOrder {
    pub fn arrange(&mut self, cx: &Context, edits: &mut Edits) {
        self.survey(cx, edits);
        self.form_rows();
        self.heads.clear();
        for slot in (0..edits.slots.len()).map(SlotId::new) {
            let row = row_from(&self.members, slot);
            // A row has two ends, of which the lower serves.
            if self.members[slot].neighbours[1].is_none() && row.clone().last() >= Some(slot) {
                let weight: f32 = row.clone().map(|it| self.members[it].weight).sum();
                self.heads
                    .push((slot, weight / f32::from(edits.slots[slot].bytes) / row.count() as f32));
            }
        }
        self.heads.sort_unstable_by_key(|&(slot, weight)| (weight.to_bits(), slot));
        self.slots.clear();
        edits.slot_places.refill(edits.slots.len(), SlotPlace::default());
        for old in self.heads.iter().flat_map(|&(head, _)| row_from(&self.members, head)) {
            edits.slot_places[old] =
                SlotPlace { slot: SlotId::new(self.slots.len()), lane: 0, lanes: 1 };
            self.slots.push(edits.slots[old]);
        }
        edits.slots.copy_from_slice(&self.slots);
    }

    fn survey(&mut self, cx: &Context, edits: &Edits) {
        self.members.refill(edits.slots.len(), Member::default());
        self.pairs.clear();
        for (node, info) in cx.cfg.nodes.iter().enumerate() {
            self.accesses.clear();
            for edit in edits.in_nodes.of(node) {
                self.note(cx, &edits.slots, (edit.step.index(), edit.change), info.frequency);
            }
        }
        for (edge, info) in
            cx.cfg.edges.iter().enumerate().filter(|it| edits.sites[it.0] != Site::Nowhere)
        {
            self.accesses.clear();
            for &transfer in edits.on_edges.of(edge) {
                self.note(cx, &edits.slots, (0, Change::Insert(transfer)), info.frequency);
            }
        }
    }

    #[inline]
    fn note(
        &mut self,
        cx: &Context,
        slots: &[Slot],
        (step, change): (usize, Change),
        frequency: f32,
    ) {
        let (Some(slot), weight) = (change.slot(), frequency + SIZE_WEIGHT) else { return };
        self.members[slot].weight += weight;
        if let Change::Insert(Transfer::Move(Move { to, bytes, .. })) = change
            && cx.machine.target.costs.pairs
        {
            let access = Access { slot, step, kind: (matches!(to, Place::Slot(_)), bytes) };
            let near =
                self.accesses.iter().rev().take_while(|it| step - it.step <= PAIRING_DISTANCE);
            let alike = near.take(2 * PAIRING_CANDIDATES).filter(|it| {
                it.kind == access.kind && it.slot != slot && slots[it.slot] == slots[slot]
            });
            let mut share = 1.0;
            for other in alike.take(PAIRING_CANDIDATES) {
                self.pairs.push(([slot.min(other.slot), slot.max(other.slot)], weight * share));
                share *= NEXT_CANDIDATE;
            }
            self.accesses.push(access);
        }
    }

    fn form_rows(&mut self) {
        let Self { members, pairs, rows, .. } = self;
        pairs.sort_by_key(|it| it.0);
        pairs.dedup_by(|next, kept| {
            kept.1 += if next.0 == kept.0 { next.1 } else { 0.0 };
            next.0 == kept.0
        });
        pairs.sort_unstable_by_key(|&(slots, weight)| (Reverse(weight.to_bits()), slots));
        rows.reset(members.len());
        for &([a, b], _) in pairs.iter() {
            let are_ends = members[a].neighbours[1].is_none() && members[b].neighbours[1].is_none();
            if are_ends && rows.leader(a.index()) != rows.leader(b.index()) {
                rows.unite(a.index(), b.index());
                for (slot, other) in [(a, b), (b, a)] {
                    members[slot].neighbours = [Some(other), members[slot].neighbours[0]];
                }
            }
        }
    }
}

/// The slots of the row that has `end` at one end.
fn row_from(members: &[Member], end: SlotId) -> impl Iterator<Item = SlotId> + Clone {
    let step = |&(previous, slot): &(SlotId, SlotId)| {
        let next = members[slot].neighbours.into_iter().flatten().find(|&it| it != previous);
        next.map(|next| (slot, next))
    };
    core::iter::successors(Some((end, end)), step).map(|(_, slot)| slot)
}
