//! Tells what a transfer is for, from where it is and what it writes.

use super::evictions::block_at;
use super::explanation::Why;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::EdgeId;
use crate::engine::analyse::ssa::{Port, StepKind, Value};
use crate::engine::assign::{Place, Source};
use crate::engine::edits::{Edits, Spot};
use crate::engine::spill::Plan;
use crate::ir::{BlockId, SlotId};
use crate::tables::Unit;

/// One block of the allocation.
#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub cx: &'a Context<'a>,
    pub plan: &'a Plan,
    pub edits: &'a Edits,
    pub block: BlockId,
}

impl Scene<'_> {
    pub fn rigid_exit(&self) -> Option<EdgeId> {
        self.cx.cfg.nodes[(*self.cx.cfg.node_of.get(self.block.index())?)?].rigid_exit
    }

    /// The block that the code at `spot` prepares for.
    fn destination(&self, spot: Spot) -> BlockId {
        let edge = if let Spot::On(edge) = spot { Some(edge) } else { self.rigid_exit() };
        let edge = edge.map(|edge| &self.cx.cfg.edges[edge]);
        edge.and_then(|edge| edge.target.or(block_at(self.cx, edge.to))).unwrap_or(self.block)
    }

    fn is_scratch(&self, slot: SlotId) -> bool {
        slot.index() >= self.plan.slots.slots.len()
    }

    pub fn why_into_slot(&self, slot: SlotId, value: Value, spot: Spot) -> Why {
        match self.plan.slots.of(value) {
            _ if self.is_scratch(slot) => Why::MakesWay,
            Some(own) if own == slot => Why::Saved,
            _ => Why::FillsPhi(self.destination(spot)),
        }
    }

    pub fn why_into_unit(&self, from: Source, unit: Unit, value: Value, spot: Spot) -> Why {
        let cx = self.cx;
        let step = match (spot, from) {
            (_, Source::Place(Place::Slot(slot))) if self.is_scratch(slot) => return Why::MakesWay,
            (Spot::AheadOf(step), _) if !cx.ssa.step(step).insts.is_empty() => cx.ssa.step(step),
            _ => return Why::Expected(self.destination(spot)),
        };
        let covers = |port: &&Port| {
            let lanes = if port.source.is_some() { port.writes() } else { port.reads() };
            self.edits.units[lanes].contains(&unit)
        };
        let is_read = cx.ssa.values_in(step.reads()).any(|it| it == value);
        match (step.kind, cx.ssa.ports_of(step).iter().find(covers)) {
            (StepKind::Receive, Some(_)) => Why::Received,
            (StepKind::Deliver, Some(_)) => Why::Delivered,
            _ if is_read && from.register().is_none() => Why::Read(step.inst()),
            (_, Some(port)) if port.is_written() => Why::Tied(step.inst()),
            (_, Some(_)) => Why::Constrained(step.inst()),
            (StepKind::Leave, None) if self.rigid_exit().is_some() => {
                Why::Expected(self.destination(spot))
            }
            (_, None) => Why::Displaced(step.inst()),
        }
    }
}
