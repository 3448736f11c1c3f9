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
        let Spilled { values, number } = Spilled::find(cx, plan);
        if values.is_empty() {
            return Ok(Self::default());
        }
        let mut chunks = chunks(cx, &number, live_ranges(cx, &number, values.len()));
        let leaders: Vec<Value> =
            (1..=values.len()).map(|n| chunks.leader(Value::new(n))).collect();
        let mut widths = vec![0; values.len() + 1];
        for (&value, &leader) in values.iter().zip(&leaders) {
            widths[leader] = cx.ssa.values[value].width.max(widths[leader]);
        }
        let mut slots = Self { slot_of: vec![None; number.len()], slots: Vec::new() };
        let (mut of_chunk, mut occupied) = (vec![None; widths.len()], Vec::new());
        for (&value, &leader) in values.iter().zip(&leaders) {
            if of_chunk[leader].is_none() {
                let shape = slot_for(cx, cx.ssa.values[value].bank, widths[leader])?;
                of_chunk[leader] =
                    Some(slots.share(cx, &mut occupied, shape, chunks.take_range(leader)));
            }
            slots.slot_of[value] = of_chunk[leader];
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
    cx.machine.slot_for(bank, bytes).ok_or_else(|| no_form(cx, "spill", bank, bytes))
}

pub(crate) fn no_form(cx: &Context, action: &str, bank: BankId, bytes: u8) -> Error {
    let target = cx.machine.target;
    let (mode, bank) = (target.modes[cx.machine.setup.mode].name, target.banks[bank].name);
    ErrorKind::Unsupported(format!(
        "mode {mode} has no way to {action} {bytes} bytes of bank {bank}"
    ))
    .into()
}

/// The values that need a slot.
#[derive(Default)]
struct Spilled {
    /// In order.
    values: Vec<Value>,
    /// For each value of the function, its position among them from 1 up, or 0.
    number: Vec<u32>,
}

impl Spilled {
    fn find(cx: &Context, plan: &Plan) -> Self {
        if plan.keeps_everything {
            return Self::default();
        }
        let mut values: Vec<Value> = plan.unsaved.iter().map(|&(value, _)| value).collect();
        for edge in cx.edges_into_joins() {
            values.extend(plan.unsaved_on(cx, edge).map(|crossing| crossing.value));
        }
        let is_in_slot =
            |&phi: &Value| plan.at_entry(cx.ssa.values[phi].node, cx.liveness.column[phi]).in_slot;
        values.extend(cx.ssa.phis.items.iter().copied().filter(is_in_slot));
        let mut number = vec![0; cx.ssa.values.len()];
        values.retain(|&value| {
            let info = &cx.ssa.values[value];
            let needs_slot = info.recipe.is_none() && (!info.is_derivable || plan.is_loaded[value]);
            needs_slot && core::mem::replace(&mut number[value], 1) == 0
        });
        values.sort_unstable();
        (1..).zip(&values).for_each(|(position, &value)| number[value] = position);
        Self { values, number }
    }
}

/// Merge sets in which each spilled value goes by its `number`.
fn chunks(cx: &Context, number: &[u32], ranges: Vec<LiveRange>) -> MergeSets {
    let renumber =
        |value: Value| Some(Value::new(number[value] as usize)).filter(|it| it.is_defined());
    let phis =
        cx.ssa.phis.items.iter().filter(|&&phi| number[phi] != 0 && !cx.function.returns_twice);
    let affinities = phis.flat_map(|&phi| phi_affinities(cx, phi)).filter_map(|affinity| {
        Some(Affinity { a: renumber(affinity.a)?, b: renumber(affinity.b)?, ..affinity })
    });
    MergeSets::new(ranges, affinities.collect(), 1)
}
