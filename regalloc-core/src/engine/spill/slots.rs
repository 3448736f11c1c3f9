//! Gives a slot to each value that needs one.
//!
//! Spilled values are merged into *chunks* along phis, hottest first, so that a phi in memory
//! needs no copy. An input that needs no slot for itself may join as a *guest*, and can then be stored
//! where it is defined and not only on the edge. Chunks of one size that are never live together then share a slot.

use super::merge_sets::{Affinity, MergeSets, phi_affinities};
use super::passes::{Deadline, Spiller};
use super::ranges::{LiveRange, RangeFinder, outlives_terminators_anywhere};
use crate::Error;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::{EdgeId, Node};
use crate::engine::analyse::ssa::{StepId, Value, ValueFlags};
use crate::engine::collections::Refill;
use crate::engine::threads::Banks;
use crate::ir::{Slot, SlotId};
use crate::prelude::*;

/// How many of the newest slots a chunk tries to share. The bound keeps sharing linear.
const SHARING_ATTEMPTS: usize = 128;
const GUEST_WEIGHT: f32 = 1e-6;

#[derive(Debug, Default)]
pub(crate) struct Slots {
    /// Empty if nothing is spilled.
    slot_of: Vec<Option<SlotId>>,
    pub slots: Vec<Slot>,
    /// When each is in use.
    pub occupied: Vec<LiveRange>,
}

impl Slots {
    #[inline]
    pub fn of(&self, value: Value) -> Option<SlotId> {
        self.slot_of.get(value.index()).copied().flatten()
    }

    /// A slot that is free over `range`: one of the same shape if it `may_share`, or else a new one.
    pub fn add(&mut self, cx: &Context, shape: Slot, range: LiveRange, may_share: bool) -> SlotId {
        // After a second return from `setjmp`, values that seemed dead are read again.
        let attempts = if may_share && !cx.function.returns_twice { SHARING_ATTEMPTS } else { 0 };
        let mut candidates = self.slots.len().saturating_sub(attempts)..self.slots.len();
        let free =
            candidates.find(|&it| self.slots[it] == shape && !self.occupied[it].overlaps(&range));
        let slot = free.unwrap_or_else(|| {
            self.slots.push(shape);
            self.occupied.push(LiveRange::default());
            self.slots.len() - 1
        });
        self.occupied[slot].absorb(range);
        SlotId::new(slot)
    }
}

#[derive(Debug, Default)]
pub(super) struct SlotAssigner {
    /// The values that need a slot, in order. Among `chunks` each goes by its position from 1 up.
    spilled: Vec<Value>,
    /// Those among them that are only guests, in order.
    guests: Vec<Value>,
    /// For each plane, their columns.
    columns: Vec<u64>,
    finder: RangeFinder,
    affinities: Vec<Affinity>,
    chunks: MergeSets,
    /// For each chunk, under its leader, its width and its slot.
    of_chunk: Vec<(u8, Option<SlotId>)>,
}

impl SlotAssigner {
    pub fn assign(
        &mut self,
        cx: &Context,
        spiller: &Spiller,
        out: &mut Slots,
    ) -> Result<(), Error> {
        out.slot_of.clear();
        out.slots.clear();
        out.occupied.clear();
        if spiller.keeps_everything() || !self.find_spilled(cx, spiller) {
            return Ok(());
        }
        self.form_chunks(cx, &spiller.updates);
        out.slot_of.resize(cx.ssa.values.len(), None);
        for position in 0..self.spilled.len() {
            let (value, leader) =
                (self.spilled[position], self.chunks.leader(Value::new(position + 1)));
            let is_guest = self.guests.binary_search(&value).is_ok();
            if let (bytes, None) = self.of_chunk[leader]
                && (!is_guest || self.chunks.size(leader) > 1)
            {
                let bank = cx.ssa.values[value].bank;
                let shape = cx
                    .machine
                    .slot_for(bank, bytes)
                    .ok_or_else(|| cx.machine.cannot("spill", bank, bytes))?;
                let (range, may_share) =
                    (self.chunks.take_range(leader), !cx.spills_tuples_whole(bank));
                self.of_chunk[leader].1 = Some(out.add(cx, shape, range, may_share));
            }
            out.slot_of[value] = self.of_chunk[leader].1;
        }
        Ok(())
    }

    /// Returns whether there are any.
    fn find_spilled(&mut self, cx: &Context, spiller: &Spiller) -> bool {
        let (values, numbers) = (&cx.ssa.values, &mut self.finder.numbers);
        let is_in_slot =
            |&phi: &Value| spiller.borders.at_entry(values[phi].node, values[phi].column).in_slot;
        let owners = spiller
            .deadlines
            .iter()
            .map(|it| it.owner)
            .chain(spiller.updates.iter().map(|it| it[1]))
            .chain(cx.ssa.all_roots().map(|(_, [_, result])| result));
        numbers.refill(values.len(), 0);
        self.spilled.refill_from(
            owners.chain(cx.ssa.phis.items.iter().copied().filter(is_in_slot)).filter(|&value| {
                let is_derived = values[value].is(ValueFlags::DERIVABLE)
                    && !spiller.walker.costs.is_loaded[value];
                !values[value].has_recipe()
                    && !is_derived
                    && core::mem::replace(&mut numbers[value], 1) == 0
            }),
        );
        let is_guest = |it: &&Deadline| {
            let is_plain = |edge: EdgeId| cx.cfg.edges[edge].rigid == Banks::None;
            it.edge.is_some_and(is_plain)
                && numbers[it.owner] != 0
                && numbers[it.value] == 0
                && !values[it.value].is(ValueFlags::RECIPE | ValueFlags::MASKED)
                && it.value.is_defined()
                && !cx.function.returns_twice
        };
        self.guests.refill_from(spiller.deadlines.iter().filter(is_guest).map(|it| it.value));
        self.guests.sort_unstable();
        self.guests.dedup();
        self.spilled.extend_from_slice(&self.guests);
        self.spilled.sort_unstable();
        self.columns.refill(cx.liveness.plane_count(), 0);
        for (number, &value) in (1..).zip(&self.spilled) {
            numbers[value] = number;
            self.columns
                .get_mut(values[value].column.plane())
                .into_iter()
                .for_each(|it| *it |= values[value].column.bit());
        }
        !self.spilled.is_empty()
    }

    fn form_chunks(&mut self, cx: &Context, updates: &[[Value; 2]]) {
        let Self { spilled, guests, columns, finder, affinities, chunks, of_chunk, .. } = self;
        let (liveness, columns) = (&cx.liveness, &columns[..]);
        let present =
            |node: Node, plane| liveness.words[(node.index(), plane)].live_in & columns[plane];
        finder.is_for_slots = true;
        finder.find(cx, spilled.len(), present, |lane| Some(cx.ssa.lanes[lane].is_last()));
        let renumber = |value: Value| {
            Some(Value::new(finder.numbers[value] as usize)).filter(|it| it.is_defined())
        };
        let phis = spilled
            .iter()
            .filter(|&&it| cx.ssa.values[it].is(ValueFlags::PHI) && !cx.function.returns_twice);
        let is_guest = |value: &Value| guests.binary_search(value).is_ok();
        let hosts = phis.filter(|it| !is_guest(it));
        affinities.refill_from(hosts.flat_map(|&phi| phi_affinities(cx, phi)).filter_map(|it| {
            // A guest spares no access, so it comes after all that do.
            let frequency =
                if is_guest(&it.a) { it.frequency * GUEST_WEIGHT } else { it.frequency };
            Some(Affinity { a: renumber(it.a)?, b: renumber(it.b)?, frequency, ..it })
        }));
        chunks.reset(finder.ranges.drain(..), 1);
        keep_homes_apart(cx, &finder.numbers, chunks);
        for [value, result] in
            updates.iter().map(|it| it.map(|it| Value::new(finder.numbers[it] as usize)))
        {
            assert!(chunks.merge(value, result, 0), "each value dies where the next is defined");
        }
        merge_roots(cx, &finder.numbers, chunks);
        if !cx.function.returns_twice {
            merge_across_rigid_edges(cx, spilled, &finder.numbers, chunks);
        }
        chunks.merge_along(affinities);
        of_chunk.refill(spilled.len() + 1, (0, None));
        for (number, &value) in (1..).map(Value::new).zip(&*spilled) {
            let (width, _) = &mut of_chunk[chunks.leader(number)];
            *width = cx.ssa.values[value].width.max(*width);
        }
    }
}

/// A phi behind a rigid edge is written ahead of the terminators, where its input may still be live.
/// The two hold the same there, so they can share a slot for all that.
fn merge_across_rigid_edges(
    cx: &Context,
    spilled: &[Value],
    numbers: &[u32],
    chunks: &mut MergeSets,
) {
    let member =
        |value: Value| Some(Value::new(numbers[value] as usize)).filter(|it| it.is_defined());
    let is_hub_phi = |&&it: &&Value| {
        cx.ssa.values[it].is(ValueFlags::PHI) && cx.cfg.nodes[cx.ssa.values[it].node].is_hub
    };
    for &phi in spilled.iter().filter(is_hub_phi) {
        let edges = cx.cfg.preds(cx.ssa.values[phi].node).iter().map(|&it| &cx.cfg.edges[it]);
        for edge in edges.filter(|it| it.rigid.include(cx.ssa.values[phi].is_masked())) {
            let (step, input) = (cx.ssa.leaving_step(edge.from), cx.ssa.source(phi, edge));
            if let Some((ours, theirs)) = member(phi).zip(member(input))
                && chunks.leader(ours) != chunks.leader(theirs)
                && outlives_terminators_anywhere(cx, edge.from, input)
                && !outlives_terminators_anywhere(cx, edge.from, phi)
                && chunks.range_mut(ours).remove_write(step)
                && !chunks.merge(ours, theirs, 0)
            {
                chunks.range_mut(ours).add_write(step);
            }
        }
    }
}

/// A home is in use throughout the function, so that no other value merges with it or shares it.
fn keep_homes_apart(cx: &Context, numbers: &[u32], chunks: &mut MergeSets) {
    for (_, [_, found]) in cx.ssa.all_roots().filter(|(_, [value, _])| !value.is_defined()) {
        let throughout = LiveRange::reading(StepId::new(0), StepId::new(cx.ssa.steps.items.len()));
        *chunks.range_mut(Value::new(numbers[found] as usize)) = throughout;
    }
}

/// A root's result takes over the slot of its value, or else needs its own ahead of the step already.
fn merge_roots(cx: &Context, numbers: &[u32], chunks: &mut MergeSets) {
    for (step, values) in cx.ssa.all_roots() {
        let [value, result] = values.map(|it| Value::new(numbers[it] as usize));
        if value.is_defined() && (cx.function.returns_twice || !chunks.merge(value, result, 0)) {
            chunks.range_mut(result).absorb(LiveRange::reading(step, step));
        }
    }
}
