//! The finished allocation as a series of events, for a caller that writes its own instructions.

use super::code::Op;
use super::edges::{Site, transfers};
use super::{Decisions, Schedule};
use crate::engine::cfg::EdgeId;
use crate::engine::context::Context;
use crate::engine::moves::Transfer;
use crate::engine::ssa::{StepKind, Value};
use crate::ir::{BlockId, InstId, Slot, SlotId};
use crate::tables::Unit;

/// For a function that has no masked bank, no edge that cannot be split, and no other forms of
/// its instructions than folds.
pub(crate) struct Events<'a> {
    pub(in crate::engine) cx: &'a Context<'a>,
    pub(in crate::engine) decisions: &'a Decisions,
    pub(in crate::engine) schedule: &'a Schedule,
}

#[derive(Clone, Copy)]
pub(crate) enum Event {
    /// An instruction of the input, and the slot that it folds.
    Inst(InstId, Option<SlotId>),
    Transfer(Transfer),
}

impl Events<'_> {
    pub fn slots(&self) -> &[Slot] {
        &self.schedule.code.slots
    }

    pub fn can_be_reached(&self, block: BlockId) -> bool {
        self.cx.cfg.node_of[block].is_some()
    }

    #[inline]
    pub fn in_block(&self, block: BlockId, mut visit: impl FnMut(Event)) {
        let Self { cx, decisions, schedule } = *self;
        let Some(node) = cx.cfg.node_of[block] else { return };
        if let &[edge] = cx.cfg.preds(node) {
            self.at_site(edge, Site::Entry, &mut visit);
        }
        for op in schedule.code.nodes.of(node.index()) {
            match *op {
                Op::Transfer(transfer) => visit(Event::Transfer(transfer)),
                Op::Step(id) | Op::Folded { step: id, .. } => {
                    let step = cx.ssa.step(id);
                    if step.kind == StepKind::Leave {
                        cx.cfg
                            .succs(node)
                            .for_each(|edge| self.at_site(edge, Site::Exit, &mut visit));
                    }
                    let slot = op.fold(cx, decisions).map(|(_, slot)| slot);
                    for inst in step.insts.range().filter(|_| step.kind.executes()) {
                        visit(Event::Inst(InstId::new(inst), slot));
                    }
                }
                Op::PrunedStep | Op::Pruned => {}
            }
        }
    }

    /// What needs a block of its own on the edge at this position among a block's successors.
    #[inline]
    pub fn on_edge(&self, block: BlockId, position: usize, mut visit: impl FnMut(Event)) {
        if let Some(edge) =
            self.cx.cfg.node_of[block].and_then(|it| self.cx.cfg.succs(it).nth(position))
        {
            self.at_site(edge, Site::Split, &mut visit);
        }
    }

    #[inline]
    fn at_site(&self, edge: EdgeId, site: Site, visit: &mut impl FnMut(Event)) {
        if self.schedule.sites[edge] == site {
            transfers(self.schedule.code.edges.of(edge.index()))
                .map(Event::Transfer)
                .for_each(visit);
        }
    }

    /// The first unit of the virtual register at this position among the function's operands.
    #[inline]
    pub fn unit_of(&self, operand: usize) -> Unit {
        self.decisions.colouring.bases[self.cx.ssa.port_of[operand]]
    }

    /// The instruction that a recipe repeats.
    pub fn repeated(&self, value: Value) -> InstId {
        self.cx.ssa.values[value].recipe.expect("the value has a recipe").inst
    }
}
