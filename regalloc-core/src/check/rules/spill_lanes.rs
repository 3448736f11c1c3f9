//! Where a later pass puts one bank's slots into another bank's units, enough of those are free.

use crate::check::error::{CheckErrorKind::Slot, Checked};
use crate::check::model::subject::{Subject, physical};
use crate::ir::{BlockId, Operand};
use crate::prelude::*;
use crate::tables::{SpillLanes, Traits};
use fixedbitset::FixedBitSet;

pub(crate) fn check(subject: &Subject, blocks: &[BlockId]) -> Checked {
    let Subject { target, function, allocation, .. } = *subject;
    let Some(SpillLanes { from, to, bytes_per_unit }) = function.setup.spill_lanes else {
        return Ok(());
    };
    if allocation.slots.iter().all(|slot| slot.bank != from) {
        return Ok(());
    }
    let units_of = |reg| subject.reg(reg).units().map(|unit| unit.index());
    let mut taken = FixedBitSet::with_capacity(target.unit_count());
    taken.extend(allocation.whole_wave.iter().copied().flat_map(units_of));
    let mut accessed = FixedBitSet::with_capacity(allocation.slots.len());
    for inst in blocks.iter().flat_map(|&block| allocation.insts_of(block)) {
        if subject.opcode(inst.opcode).is_some_and(|op| op.traits.contains(Traits::DEBUG)) {
            continue;
        }
        for operand in allocation.operands_of(inst) {
            if let Some((reg, _)) = physical(operand) {
                taken.extend(units_of(reg));
            } else if let Operand::Slot(slot) = operand {
                accessed.insert(slot.index());
            }
        }
    }
    let slots = accessed.ones().map(|slot| allocation.slots[slot]).filter(|slot| slot.bank == from);
    let bytes: usize = slots.map(|slot| usize::from(slot.bytes)).sum();
    let needed = bytes.div_ceil(bytes_per_unit.into());
    let (from, to) = (&target.banks[from], &target.banks[to]);
    let free = to.units().filter(|&unit| subject.is_allocatable_unit(unit) && !taken[unit]).count();
    if free >= needed {
        return Ok(());
    }
    let message = format!(
        "{bytes} bytes of {} slots need {needed} of the {} registers, but {free} are left free",
        from.name, to.name
    );
    Err(Slot.at(BlockId::new(0), None, message))
}
