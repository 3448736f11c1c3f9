//! The edits in terms of the function's blocks, for a caller that writes its own instructions.

use core::convert::Infallible;

use super::analyse::Context;
use super::analyse::ssa::Value;
use super::edits::{self, Edits, Form, Located, Site, Transfer};
use super::spill::Plan;
use crate::ir::{BlockId, InstId, Slot, SlotId};
use crate::tables::Unit;

/// For a function that has no masked bank, no edge that cannot be split, and no other forms of its
/// instructions than folds.
pub(crate) struct Events<'a> {
    pub(super) cx: &'a Context<'a>,
    pub(super) plan: &'a Plan,
    pub(super) edits: &'a Edits,
}

#[derive(Clone, Copy)]
pub(crate) enum Event {
    /// An instruction of the input, and the slot that it folds.
    Inst(InstId, Option<SlotId>),
    Transfer(Transfer),
}

impl Events<'_> {
    pub fn slots(&self) -> &[Slot] {
        &self.edits.slots
    }

    pub fn can_be_reached(&self, block: BlockId) -> bool {
        self.cx.cfg.node_of[block].is_some()
    }

    #[inline]
    pub fn in_block(&self, block: BlockId, visit: impl FnMut(Event)) {
        if let Some(node) = self.cx.cfg.node_of[block] {
            let Ok(()) = self.edits.walk(self.cx, node, translated(visit));
        }
    }

    /// What needs a block of its own on the edge at this position among a block's successors.
    #[inline]
    pub fn on_edge(&self, block: BlockId, position: usize, visit: impl FnMut(Event)) {
        let edge = self.cx.cfg.node_of[block].and_then(|it| self.cx.cfg.succs(it).nth(position));
        if let Some(edge) = edge.filter(|&it| self.edits.sites[it] == Site::Split) {
            let Ok(()) = self.edits.walk_edge(self.cx, edge, &mut translated(visit));
        }
    }

    /// The first unit of the virtual register at this position among the function's operands.
    #[inline]
    pub fn unit_of(&self, operand: usize) -> Unit {
        let port = &self.cx.ssa.ports[self.cx.ssa.port_of[operand]];
        self.edits.units[if port.is_read() { port.reads().start } else { port.writes().start }]
    }

    /// Where the located operand at this position among the function's operands is.
    pub fn located(&self, operand: usize) -> Located {
        let places = (&self.edits.units[..], &self.edits.slot_places[..]);
        Located::at(self.cx, self.plan, places, self.cx.ssa.port_of[operand])
    }

    /// The instruction that a recipe repeats.
    pub fn repeated(&self, value: Value) -> InstId {
        self.cx.ssa.recipe(value).inst
    }
}

#[inline]
fn translated(mut visit: impl FnMut(Event)) -> impl FnMut(edits::Event) -> Result<(), Infallible> {
    move |event| {
        match event {
            edits::Event::Transfer(transfer, ..) => visit(Event::Transfer(transfer)),
            edits::Event::Step(_, step, form) => {
                let slot = if let Form::Folded(_, slot) = form { Some(slot) } else { None };
                step.insts
                    .range()
                    .filter(|_| step.kind.executes())
                    .for_each(|it| visit(Event::Inst(InstId::new(it), slot)));
            }
        }
        Ok(())
    }
}
