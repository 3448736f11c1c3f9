//! What a function needs of the stack: room for its slots, and registers to save.

use core::cmp::Reverse;

use fixedbitset::FixedBitSet;

use super::Machine;
use super::function::{Lowered, Source};
use crate::ir::{Allocation, Operand, Register, SlotId};
use crate::prelude::*;
use crate::tables::{RegId, RegInfo, Target};

/// What the prologue of some [`Code`](super::Code) must provide.
///
/// Slots lie together in one *spill area*. Where that goes, and where registers are saved, is up
/// to the prologue. It runs on entry, and the epilogue must leave results where they are.
///
/// The slots of scalable registers, whose size only the running machine knows, lie in a second area.
#[derive(Clone, Debug)]
pub struct Frame<M: Machine> {
    size: u32,
    scaled_size: u32,
    align: u32,
    slots: Vec<Site>,
    saved: Vec<M::Reg>,
}

/// Where a slot lies.
#[derive(Clone, Copy, Debug)]
enum Site {
    Area { offset: u32, is_scaled: bool },
    Home(u32),
}

impl<M: Machine> Frame<M> {
    /// The size of the spill area in bytes: a multiple of its alignment, and 0 if there is no slot.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// The size of the area of scalable slots. Times the machine's
    /// [scale](crate::tables::Scalable), that gives bytes.
    pub fn scaled_size(&self) -> u32 {
        self.scaled_size
    }

    /// The alignment that the start of either area needs.
    pub fn align(&self) -> u32 {
        self.align
    }

    /// How many bytes above the start of the spill area a slot lies. The instruction's own offset
    /// is 0, and it is for the encoder to reach a slot that lies beyond its range.
    ///
    /// # Panics
    ///
    /// If the slot is a [home](Self::home). It may if the slot is from another function's code.
    pub fn offset(&self, slot: SlotId) -> u32 {
        match self.slots[slot] {
            Site::Area { offset, .. } => offset,
            Site::Home(number) => panic!("the slot is home {number}, and so not in the spill area"),
        }
    }

    /// The number of the [home](super::Builder::home) that a slot stands for, if any.
    pub fn home(&self, slot: SlotId) -> Option<u32> {
        if let Site::Home(number) = *self.slots.get(slot.index())? { Some(number) } else { None }
    }

    /// Whether a slot is scalable. Its offset is then into their area, and scaled as its size is.
    ///
    /// # Panics
    ///
    /// May panic if the slot is from another function's code.
    pub fn is_scaled(&self, slot: SlotId) -> bool {
        matches!(self.slots[slot], Site::Area { is_scaled: true, .. })
    }

    /// The callee-saved registers that the code or its callees overwrite. A
    /// [reserved](super::Setup::reserve) one is never among them.
    pub fn saved(&self) -> &[M::Reg] {
        &self.saved
    }

    pub(super) fn slot_count(&self) -> usize {
        self.slots.len()
    }

    pub(super) fn new(lowered: &Lowered, allocation: &Allocation) -> Self {
        let (slots, mut ends) = (&allocation.slots, [0u32; 2]);
        let mut sites = vec![Site::Area { offset: 0, is_scaled: false }; slots.len()];
        homes(lowered, allocation).for_each(|(slot, number)| sites[slot] = Site::Home(number));
        // The most aligned come first, so that no gaps are needed. Of the others, the later are used more.
        let mut order = Vec::from_iter(
            (0..slots.len()).rev().filter(|&it| matches!(sites[it], Site::Area { .. })),
        );
        order.sort_by_key(|&slot| Reverse(slots[slot].align));
        for &id in &order {
            let slot = slots[id];
            let scaled = M::TARGET.banks[slot.bank].scaled(slot.bytes);
            let end = &mut ends[usize::from(scaled.is_some())];
            let offset = end.next_multiple_of(slot.align.into());
            sites[id] = Site::Area { offset, is_scaled: scaled.is_some() };
            *end = offset + u32::from(scaled.unwrap_or(slot.bytes));
        }
        let align = order.first().map_or(1, |&slot| slots[slot].align.into());
        let saved = overwritten(M::TARGET, lowered, allocation);
        let saved = saved.filter_map(|reg| reg.try_into().ok()).collect();
        let [size, scaled_size] = ends.map(|end| end.next_multiple_of(align));
        Self { size, scaled_size, align, slots: sites, saved }
    }
}

fn homes(lowered: &Lowered, allocation: &Allocation) -> impl Iterator<Item = (SlotId, u32)> {
    allocation.insts.iter().filter(|inst| inst.opcode.is_none()).filter_map(|inst| {
        match (lowered.sources[inst.origin.in_place_of()?], allocation.operands_of(inst)) {
            (Source::Home(_, number), &[Operand::Slot(slot), ..]) => Some((slot, number)),
            _ => None,
        }
    })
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
