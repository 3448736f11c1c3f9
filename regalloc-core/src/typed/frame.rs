//! What a function needs of the stack: room for its slots, and registers to save.

use core::cmp::Reverse;

use fixedbitset::FixedBitSet;

use super::Machine;
use super::function::Lowered;
use crate::ir::{Allocation, Operand, Register, SlotId};
use crate::prelude::*;
use crate::tables::{RegId, RegInfo, Target};

/// What the prologue of some [`Code`](super::Code) must provide.
///
/// Slots lie together in one *spill area*. Where that goes, and where registers are saved, is up
/// to the prologue. It runs on entry, and the epilogue must leave results where they are.
#[derive(Clone, Debug)]
pub struct Frame<M: Machine> {
    size: u32,
    align: u32,
    offsets: Vec<u32>,
    saved: Vec<M::Reg>,
}

impl<M: Machine> Frame<M> {
    /// The size of the spill area in bytes: a multiple of its alignment, and 0 if there is no slot.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// The alignment that the start of the spill area needs.
    pub fn align(&self) -> u32 {
        self.align
    }

    /// How many bytes above the start of the spill area a slot lies. The instruction's own offset
    /// is 0, and it is for the encoder to reach a slot that lies beyond its range.
    ///
    /// # Panics
    ///
    /// May panic if the slot is from another function's code.
    pub fn offset(&self, slot: SlotId) -> u32 {
        self.offsets[slot]
    }

    /// The callee-saved registers that the code or its callees overwrite. A
    /// [reserved](super::Setup::reserve) one is never among them.
    pub fn saved(&self) -> &[M::Reg] {
        &self.saved
    }

    pub(super) fn new(lowered: &Lowered, allocation: &Allocation) -> Self {
        // The most aligned come first, so that no gaps are needed. Of the others, the later are used more.
        let slots = &allocation.slots;
        let mut order = Vec::from_iter((0..slots.len()).rev());
        order.sort_by_key(|&slot| Reverse(slots[slot].align));
        let (mut offsets, mut end) = (vec![0; slots.len()], 0u32);
        for &slot in &order {
            offsets[slot] = end.next_multiple_of(slots[slot].align.into());
            end = offsets[slot] + u32::from(slots[slot].bytes);
        }
        let align = order.first().map_or(1, |&slot| slots[slot].align.into());
        let saved = overwritten(M::TARGET, lowered, allocation);
        let saved = saved.filter_map(|reg| reg.try_into().ok()).collect();
        Self { size: end.next_multiple_of(align), align, offsets, saved }
    }
}

fn overwritten<'a>(
    target: &'a Target,
    Lowered { ir: function, savable, .. }: &'a Lowered,
    allocation: &Allocation,
) -> impl Iterator<Item = RegId> + use<'a> {
    let mut units = FixedBitSet::with_capacity(target.unit_count());
    let mut masks = FixedBitSet::with_capacity(function.masks.len());
    for operand in &allocation.operands {
        match *operand {
            Operand::Reg(def) if def.is_def() => {
                let Register::Physical(reg) = def.reg else { continue };
                units.extend(target.regs[reg].units().map(|unit| unit.index()));
            }
            Operand::Mask(mask) => masks.insert(mask.index()),
            _ => {}
        }
    }
    savable.iter().copied().filter(move |&reg| {
        let reg = &target.regs[reg];
        reg.units().any(|unit| units.contains(unit.index()))
            || masks.ones().any(|mask| !keeps(target, &function.masks[mask].preserved, reg))
    })
}

/// Whether every byte of `reg` is in one of `preserved`.
fn keeps(target: &Target, preserved: &[RegId], reg: &RegInfo) -> bool {
    reg.units().all(|unit| {
        preserved.iter().map(|&kept| &target.regs[kept]).any(|kept| {
            kept.units().any(|it| it == unit)
                && kept.offset <= reg.offset
                && kept.offset + kept.bytes >= reg.offset + reg.bytes
        })
    })
}
