//! Tells what a transfer is for, from where it is and what it writes.

use super::Why;
use super::evictions::block_at;
use super::walk::{Spot, Walk, source};
use crate::engine::cfg::EdgeId;
use crate::engine::moves::{Place, Source, Transfer};
use crate::engine::ssa::{StepKind, Value};
use crate::ir::{BlockId, SlotId};
use crate::tables::Unit;

impl Walk<'_> {
    pub(super) fn rigid_exit(&self) -> Option<EdgeId> {
        self.cx.cfg.nodes[(*self.cx.cfg.node_of.get(self.block.index())?)?].rigid_exit
    }

    /// The block that the code at `spot` prepares for.
    fn destination(&self, spot: Spot) -> BlockId {
        let edge = if let Spot::On(edge) = spot { Some(edge) } else { self.rigid_exit() };
        let edge = edge.map(|edge| &self.cx.cfg.edges[edge]);
        edge.and_then(|edge| edge.target.or(block_at(self.cx, edge.to))).unwrap_or(self.block)
    }

    fn is_scratch(&self, slot: SlotId) -> bool {
        slot.index() >= self.decisions.slots.slots.len()
    }

    pub(super) fn why_into_slot(&self, slot: SlotId, value: Value, spot: Spot) -> Why {
        match self.decisions.slots.of(value) {
            _ if self.is_scratch(slot) => Why::MakesWay,
            Some(own) if own == slot => Why::Saved,
            _ => Why::FillsPhi(self.destination(spot)),
        }
    }

    pub(super) fn why_into_unit(
        &self,
        transfer: Transfer,
        unit: Unit,
        value: Value,
        spot: Spot,
    ) -> Why {
        let (cx, from) = (self.cx, source(transfer));
        let step = match (spot, from) {
            (_, Source::Place(Place::Slot(slot))) if self.is_scratch(slot) => return Why::MakesWay,
            (Spot::AheadOf(step), _) if !cx.ssa.step(step).insts.is_empty() => step,
            _ => return Why::Expected(self.destination(spot)),
        };
        let covers = |base: Unit, lanes: usize| (base..base.plus(lanes)).contains(&unit);
        let bases = &self.decisions.colouring.bases[cx.ssa.step(step).ports.range()];
        let mut ports = cx.ssa.ports_of(step).iter().zip(bases);
        let port = ports.find(|&(port, &base)| {
            covers(base, port.lane_count()) && (port.is_read() || port.source.is_some())
        });
        let is_read = cx.ssa.lanes[cx.ssa.step(step).reads.range()].contains(&value);
        match (cx.ssa.step(step).kind, port.map(|(port, _)| port)) {
            (StepKind::Receive, Some(_)) => Why::Received,
            (StepKind::Deliver, Some(_)) => Why::Delivered,
            _ if is_read && from.unit().is_none() => Why::Read(cx.inst(step)),
            (_, Some(port)) if port.is_written() => Why::Tied(cx.inst(step)),
            (_, Some(_)) => Why::Constrained(cx.inst(step)),
            (StepKind::Leave, None) if self.rigid_exit().is_some() => {
                Why::Expected(self.destination(spot))
            }
            (_, None) => Why::Displaced(cx.inst(step)),
        }
    }
}
