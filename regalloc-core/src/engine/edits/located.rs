//! Where a located operand has ended up.

use super::list::SlotPlace;
use crate::engine::analyse::Context;
use crate::engine::analyse::ssa::PortId;
use crate::engine::spill::{Plan, Supply};
use crate::ir::{InstId, SlotId};
use crate::tables::Unit;

#[derive(Clone, Copy)]
pub(crate) enum Located {
    Unit(Unit),
    Slot(SlotId),
    Constant(InstId),
    /// It is undefined.
    Nowhere,
}

impl Located {
    /// `units` and `slots` are those of the [`Edits`](super::Edits).
    pub fn at(
        cx: &Context,
        plan: &Plan,
        (units, slots): (&[Unit], &[SlotPlace]),
        id: PortId,
    ) -> Self {
        let port = &cx.ssa.ports[id];
        let lane = port.reads().start;
        let value = if port.is_written() { cx.ssa.written(port, 0) } else { cx.ssa.read(port, 0) };
        match plan.slots.of(value) {
            Some(slot) if port.is_written() || plan.notes.fates[lane].supply == Supply::InSlot => {
                Self::Slot(SlotPlace::of(slots, slot).slot)
            }
            _ if value.is_defined() => Self::Unit(units[lane]),
            _ => cx.ssa.located_constant(id).map_or(Self::Nowhere, Self::Constant),
        }
    }
}
