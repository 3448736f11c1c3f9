//! What the spiller's walks have decided within nodes.

use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::Node;
use crate::engine::analyse::ssa::{StepId, Value};
use crate::engine::collections::{Planes, Refill};
use crate::ir::Span;
use crate::prelude::*;

/// What a step does about the value in one lane.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Fate {
    pub supply: Supply,
    /// The value has no register after the step.
    pub frees: bool,
    /// The spiller has placed the step's ports around it as a survivor, even if it is freed after all.
    pub was_to_survive: bool,
    /// It is a result, and is stored right after the step.
    pub is_stored: bool,
}

/// How a step gets a value that it reads. A result that is folded goes to its slot alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Supply {
    /// From its register, or else from its slot or its recipe.
    #[default]
    Usual,
    /// The instruction takes the slot as an operand, in the form at this position of its folds.
    Folded(u8),
    Derived,
    /// It is only located, and its slot is valid.
    InSlot,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Note {
    pub step: StepId,
    pub value: Value,
    pub event: NoteKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NoteKind {
    /// The value stays live and gives up its register. One that `lingers` was last read from there
    /// as an ingredient, so no lane frees it.
    Evicted { was_in_slot: bool, lingers: bool },
    /// It is in a register while the step writes physical ones.
    LivesThrough,
    /// It is derivable, but comes from its slot.
    Loaded,
    /// The step computes in its slot, which the result takes over.
    UpdatedInSlot,
}

#[derive(Debug, Default)]
pub(crate) struct Notes {
    /// For each lane.
    pub fates: Vec<Fate>,
    /// For each node, the values that come in a register and are evicted before they are read.
    pub(super) unread: Planes,
    /// For each node, the values that must keep their registers to its end, if they are not
    /// evicted.
    pub(super) held: Planes,
    /// Those of a node's latest walk are together, in the order of its steps.
    pub(super) list: Vec<Note>,
    pub(super) spans: Vec<Option<Span>>,
}

impl Notes {
    pub(super) fn reset(&mut self, cx: &Context) {
        self.fates.refill(cx.ssa.lanes.len(), Fate::default());
        self.unread.reset(cx.cfg.nodes.len(), cx.liveness.plane_count(), 0);
        self.held.reset(cx.cfg.nodes.len(), cx.liveness.plane_count(), 0);
        self.list.clear();
        self.spans.refill(cx.cfg.nodes.len(), None);
    }

    #[inline]
    pub(super) fn forget(&mut self, cx: &Context, node: Node) {
        if self.spans[node].take().is_some() {
            self.fates[cx.ssa.lanes_in(node)].fill(Fate::default());
            for plane in cx.liveness.planes(node) {
                (self.unread[(node.index(), plane)], self.held[(node.index(), plane)]) = (0, 0);
            }
        }
    }

    #[inline]
    pub fn of(&self, node: Node) -> &[Note] {
        self.spans[node].map_or(&[], |span| &self.list[span.range()])
    }
}
