//! Gives a slot to each value that needs one.
//!
//! Spilled values are merged into *chunks* along phis, hottest first, so that a phi in memory
//! needs no copy. Chunks of one size that are never live together then share a slot.

use super::context::Context;
use super::merge_sets::{Affinity, MergeSets, phi_affinities};
use super::ranges::{LiveRange, live_ranges};
use super::spill::Plan;
use super::ssa::Value;
use crate::ir::{Slot, SlotId};
use crate::prelude::*;
use crate::tables::BankId;
use crate::{Error, ErrorKind};

/// How many of the newest slots a chunk tries to share. The bound keeps sharing linear.
const SHARING_ATTEMPTS: usize = 128;

#[derive(Debug, Default)]
pub(crate) struct Slots {
    /// Empty if nothing is spilled.
    slot_of: Vec<Option<SlotId>>,
    pub slots: Vec<Slot>,
}

impl Slots {
    pub fn assign(cx: &Context, plan: &Plan) -> Result<Self, Error> {
        let is_spilled = spilled_values(cx, plan);
        let spilled: Vec<Value> =
            (0..is_spilled.len()).filter(|&v| is_spilled[v]).map(Value::new).collect();
        if spilled.is_empty() {
            return Ok(Self::default());
        }
        let ranges = live_ranges(cx, &is_spilled);
        let chunks = chunks(cx, &spilled, &ranges);
        let mut contents = vec![(0, LiveRange::default()); spilled.len()];
        for (position, &value) in spilled.iter().enumerate() {
            let (width, range) = &mut contents[chunks.leader(Value::new(position + 1)).index() - 1];
            *width = cx.ssa.values[value].width.max(*width);
            range.absorb(ranges[value].clone());
        }
        let mut slots = Self { slot_of: vec![None; cx.ssa.values.len()], slots: Vec::new() };
        let mut occupied = Vec::new();
        for (position, &value) in spilled.iter().enumerate() {
            let leader = chunks.leader(Value::new(position + 1)).index() - 1;
            if slots.slot_of[spilled[leader]].is_none() {
                let (width, range) = core::mem::take(&mut contents[leader]);
                let shape = slot_for(cx, cx.ssa.values[value].bank, width)?;
                slots.slot_of[spilled[leader]] = Some(slots.share(cx, &mut occupied, shape, range));
            }
            slots.slot_of[value] = slots.slot_of[spilled[leader]];
        }
        Ok(slots)
    }

    #[inline]
    pub fn of(&self, value: Value) -> Option<SlotId> {
        self.slot_of.get(value.index()).copied().flatten()
    }

    fn share(
        &mut self,
        cx: &Context,
        occupied: &mut Vec<LiveRange>,
        shape: Slot,
        range: LiveRange,
    ) -> SlotId {
        // After a second return from `setjmp`, values that seemed dead are read again.
        let attempts = if cx.function.returns_twice { 0 } else { SHARING_ATTEMPTS };
        let mut candidates = self.slots.len().saturating_sub(attempts)..self.slots.len();
        let free =
            candidates.find(|&slot| self.slots[slot] == shape && !occupied[slot].overlaps(&range));
        let slot = free.unwrap_or_else(|| {
            self.slots.push(shape);
            occupied.push(LiveRange::default());
            self.slots.len() - 1
        });
        occupied[slot].absorb(range);
        SlotId::new(slot)
    }
}

/// The slot that a value `bytes` wide needs.
pub(crate) fn slot_for(cx: &Context, bank: BankId, bytes: u8) -> Result<Slot, Error> {
    let form =
        cx.machine.forms.spill_of(bank, bytes).ok_or_else(|| no_form(cx, "spill", bank, bytes))?;
    Ok(Slot { bytes: form.bytes.into(), align: form.align.into(), bank })
}

pub(crate) fn no_form(cx: &Context, action: &str, bank: BankId, bytes: u8) -> Error {
    let target = cx.machine.target;
    let (mode, bank) = (target.modes[cx.machine.setup.mode].name, target.banks[bank].name);
    ErrorKind::Unsupported(format!(
        "mode {mode} has no way to {action} {bytes} bytes of bank {bank}"
    ))
    .into()
}

fn spilled_values(cx: &Context, plan: &Plan) -> Vec<bool> {
    let at_entries = cx.liveness.entries.items.iter().zip(&plan.entry).filter(|(_, at)| at.in_slot);
    let mut is_spilled = vec![false; cx.ssa.values.len()];
    for &value in
        at_entries.map(|(value, _)| value).chain(plan.unsaved.iter().map(|(value, _)| value))
    {
        let info = &cx.ssa.values[value];
        is_spilled[value] = info.recipe.is_none() && (!info.is_derivable || plan.is_loaded[value]);
    }
    is_spilled
}

/// Merge sets in which `spilled[n]` goes by the number `n + 1`.
fn chunks(cx: &Context, spilled: &[Value], ranges: &[LiveRange]) -> MergeSets {
    let renumber =
        |value| spilled.binary_search(&value).ok().map(|position| Value::new(position + 1));
    let affinities =
        phi_affinities(cx).filter(|_| !cx.function.returns_twice).filter_map(|affinity| {
            Some(Affinity { b: renumber(affinity.b)?, a: renumber(affinity.a)?, ..affinity })
        });
    let ranges = [Value::UNDEFINED].iter().chain(spilled).map(|&value| ranges[value].clone());
    MergeSets::new(ranges.collect(), affinities.collect(), 1)
}
