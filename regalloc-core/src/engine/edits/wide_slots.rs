//! Makes one slot of those that are only ever accessed side by side, so that one access serves all.
//!
//! ```text
//!     v4 = reload s0
//!     v5 = reload s1      =>      v[4:5] = reload s0
//! ```
//!
//! The slots of such a bank have not been shared so far, since that would mix the lanes of different
//! tuples. They are shared here.

use super::list::{Change, Edits, SlotPlace, Transfer};
use crate::engine::analyse::Context;
use crate::engine::assign::{Move, Place, Source};
use crate::engine::machine::FormKind;
use crate::engine::spill::{LiveRange, Slots};
use crate::ir::{Slot, SlotId};
use crate::prelude::*;
use crate::tables::Unit;

/// The slot that a unit's neighbour goes with, at each access so far.
#[derive(Clone, Copy, Default, PartialEq)]
enum Neighbour {
    #[default]
    Unknown,
    Always(SlotId),
    Varying,
}

#[derive(Clone, Default)]
struct Accesses {
    below: Neighbour,
    above: Neighbour,
    units: Vec<Unit>,
    /// A point past the function's own for each parallel move that has it. Those have been put in
    /// sequence as if their slots were all different, so they must stay different.
    meetings: LiveRange,
}

impl Neighbour {
    fn meet(&mut self, found: Option<SlotId>) {
        let found = found.map_or(Self::Varying, Self::Always);
        *self = if *self == Self::Unknown || *self == found { found } else { Self::Varying };
    }
}

/// A spill or a reload, and whether it is the former.
fn access(transfer: &Transfer) -> Option<(bool, Unit, SlotId)> {
    match *transfer {
        Transfer::Move(Move {
            to: Place::Slot(slot),
            from: Source::Place(Place::Register(unit)),
            ..
        }) => Some((true, unit, slot)),
        Transfer::Move(Move {
            to: Place::Register(unit),
            from: Source::Place(Place::Slot(slot)),
            ..
        }) => Some((false, unit, slot)),
        _ => None,
    }
}

/// `narrow` are the slots of the plan. Those of `edits` start with them.
pub(super) fn merge(cx: &Context, narrow: &Slots, edits: &mut Edits) {
    edits.slot_places.clear();
    if !narrow.slots.iter().any(|slot| cx.spills_tuples_whole(slot.bank)) {
        return;
    }
    let (accesses, mut wide) = (survey(cx, edits), Slots::default());
    edits.slot_places.resize(edits.slots.len(), SlotPlace::default());
    let is_planned = |slot: &SlotId| slot.index() < narrow.slots.len();
    let above = |&slot: &SlotId| match accesses[slot].above {
        Neighbour::Always(next) if accesses[next].below == Neighbour::Always(slot) => {
            Some(next).filter(|it| is_planned(it) == is_planned(&slot))
        }
        _ => None,
    };
    let mut is_first = vec![true; edits.slots.len()];
    let all = (0..edits.slots.len()).map(SlotId::new);
    all.clone().filter_map(|it| above(&it)).for_each(|it| is_first[it] = false);
    for first in all.filter(|&it| is_first[it]) {
        let row = Vec::from_iter(core::iter::successors(Some(first), above));
        let mut left = &row[..];
        while let [first, ..] = *left {
            let (lanes, shape) = widest(cx, edits.slots[first], &accesses[first].units, left.len());
            let members = left.split_off(..lanes).unwrap_or_default();
            let ranges = members.iter().filter_map(|it| narrow.occupied.get(it.index()));
            let ranges = ranges.chain(members.iter().map(|&it| &accesses[it].meetings));
            // The scratch slots come last, so nothing shares them afterwards either.
            let may_share = is_planned(&first) && cx.spills_tuples_whole(shape.bank);
            let slot = wide.add(cx, shape, LiveRange::union(ranges), may_share);
            for (lane, &member) in (0..).zip(members) {
                edits.slot_places[member] = SlotPlace { slot, lane, lanes: lanes as u8 };
            }
        }
    }
    edits.slots = wide.slots;
}

/// The most lanes, up to `limit`, that a form can access from each of `units` on, and their slot.
fn widest(cx: &Context, single: Slot, units: &[Unit], limit: usize) -> (usize, Slot) {
    let bytes = cx.machine.target.banks[single.bank].lane_bytes;
    // Each spill form has a reload form of the same class.
    let form_for = |lanes: usize| {
        let mut spills =
            cx.machine.forms.carrying(FormKind::Spill, single.bank, lanes as u8, bytes);
        spills.find(|it| units.iter().all(|&unit| it.reg_at(unit).is_some()))
    };
    let limit = if cx.spills_tuples_whole(single.bank) { limit.min(u8::MAX.into()) } else { 1 };
    let found = (2..=limit).rev().find_map(|lanes| Some((lanes, form_for(lanes)?.form)));
    found.map_or((1, single), |(lanes, form)| {
        let align = cx.machine.setup.slot_align(form.align).into();
        (lanes, Slot { bytes: lanes as u16 * u16::from(bytes), align, ..single })
    })
}

/// What is next to each slot. Within a run of spills, or one of reloads, the order does not matter.
fn survey(cx: &Context, edits: &Edits) -> Vec<Accesses> {
    let mut accesses = vec![Accesses::default(); edits.slots.len()];
    let (mut run, mut point) = (Vec::new(), 2 * cx.ssa.steps.items.len() as u32);
    let mut note = |changes: &mut dyn Iterator<Item = Change>| {
        point += 1;
        for change in changes.chain([Change::Drop]) {
            change.slot().into_iter().for_each(|it| accesses[it].meetings.append(point, point + 1));
            let found =
                if let Change::Insert(transfer) = &change { access(transfer) } else { None };
            if run.first().is_some_and(|it: &(bool, _, _)| Some(it.0) != found.map(|it| it.0)) {
                note_run(&mut run, &mut accesses);
            }
            run.extend(found);
            if let Some(slot) = change.slot().filter(|_| found.is_none()) {
                (accesses[slot].below, accesses[slot].above) =
                    (Neighbour::Varying, Neighbour::Varying);
            }
        }
    };
    for edits in edits.in_nodes.items.chunk_by(|a, b| a.step == b.step) {
        note(&mut edits.iter().map(|it| it.change));
    }
    for edge in cx.cfg.edge_ids() {
        note(&mut edits.on_edges.of(edge.index()).iter().copied().map(Change::Insert));
    }
    accesses
}

fn note_run(run: &mut Vec<(bool, Unit, SlotId)>, accesses: &mut [Accesses]) {
    run.sort_unstable_by_key(|it| it.2);
    let named_twice =
        Vec::from_iter(run.windows(2).filter(|it| it[0].2 == it[1].2).map(|it| it[0].2));
    run.sort_unstable();
    for (position, &(is_store, unit, slot)) in run.iter().enumerate() {
        let is_repeated = |it: Option<&(bool, Unit, SlotId)>| it.is_some_and(|it| it.1 == unit);
        let (below, above) = (run[..position].last(), run.get(position + 1));
        // Where a place is written twice, the order does matter.
        let is_alone =
            !(is_repeated(below) || is_repeated(above) || is_store && named_twice.contains(&slot));
        accesses[slot]
            .below
            .meet(below.filter(|it| is_alone && it.1.plus(1) == unit).map(|it| it.2));
        accesses[slot]
            .above
            .meet(above.filter(|it| is_alone && it.1 == unit.plus(1)).map(|it| it.2));
        accesses[slot].units.push(unit);
    }
    run.clear();
}
