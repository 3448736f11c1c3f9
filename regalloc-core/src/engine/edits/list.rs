//! The edits, and the one way in which every front door reads them.

use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::{EdgeId, Node};
use crate::engine::analyse::ssa::{PortId, Step, StepFlags, StepId, StepKind, Value};
use crate::engine::assign::{Move, Place, Source};
use crate::engine::collections::{Lists, UnitSet};
use crate::engine::spill::Plan;
use crate::ir::{Slot, SlotId};
use crate::prelude::*;
use crate::tables::{BankId, Unit};

#[derive(Debug, Default)]
pub(crate) struct Edits {
    /// The unit of each lane that is read from one or written to one.
    pub units: Vec<Unit>,
    /// The unit of each of the plan's residents.
    pub(super) entry: Vec<Unit>,
    pub(super) in_nodes: Lists<Edit>,
    /// The parallel move on each edge, and the same in sequence.
    pub moves_on_edges: Lists<Move>,
    pub(super) on_edges: Lists<Transfer>,
    pub sites: Vec<Site>,
    /// The split edges, in order, that can use the block of an earlier one, and that one.
    pub(super) shared: Vec<(EdgeId, EdgeId)>,
    /// The plan's, and then those that parallel moves need in passing, unless some have been merged
    /// or have changed places.
    pub slots: Vec<Slot>,
    /// If they have, where each that the edits name is among those.
    pub slot_places: Vec<SlotPlace>,
}

/// One of the `lanes` of a slot.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SlotPlace {
    pub slot: SlotId,
    pub lane: u8,
    pub lanes: u8,
}

impl SlotPlace {
    #[inline]
    pub fn of(places: &[Self], slot: SlotId) -> Self {
        places.get(slot.index()).copied().unwrap_or(Self { slot, lane: 0, lanes: 1 })
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Edit {
    pub step: StepId,
    pub change: Change,
}

/// What is inserted ahead of a step comes before its change of form.
#[derive(Clone, Copy, Debug)]
pub(super) enum Change {
    Insert(Transfer),
    Form(Form),
    Drop,
}

impl Change {
    /// The slot that it accesses.
    pub fn slot(self) -> Option<SlotId> {
        match self {
            Self::Insert(Transfer::Move(
                Move { to: Place::Slot(slot), .. }
                | Move { from: Source::Place(Place::Slot(slot)), .. },
            ))
            | Self::Form(Form::Folded(_, slot)) => Some(slot),
            _ => None,
        }
    }
}

/// How a step's instruction is written, by positions among its opcode's other forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Own,
    Folded(u8, SlotId),
    Variant(u8),
}

impl Form {
    /// The port that reads a slot in place of its unit, and the one that writes a slot.
    pub(super) fn ports_in_slot(self, cx: &Context, step: &Step) -> [Option<PortId>; 2] {
        let (Self::Folded(position, _), Some(opcode)) = (self, cx.opcode(step.inst())) else {
            return [None; 2];
        };
        let fold = &opcode.folds[usize::from(position)];
        [fold.load, fold.store].map(|it| cx.ssa.port_at(cx.function, step.inst(), it?))
    }
}

/// What one inserted instruction can do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Transfer {
    /// At least one end is a unit, unless a constant is stored as such.
    Move(Move),
    Swap {
        units: [Unit; 2],
        bank: BankId,
        bytes: u8,
    },
}

impl Transfer {
    pub fn bank(&self) -> BankId {
        match *self {
            Self::Move(Move { bank, .. }) | Self::Swap { bank, .. } => bank,
        }
    }

    /// The places that it writes.
    pub fn written(self) -> impl Iterator<Item = Place> {
        let (first, second) = match self {
            Self::Move(it) => (it.to, None),
            Self::Swap { units: [a, b], .. } => (Place::Register(a), Some(Place::Register(b))),
        };
        core::iter::once(first).chain(second)
    }

    /// Marking a register as undefined takes no instruction.
    pub fn is_mark(&self) -> bool {
        matches!(self, Self::Move(Move { from: Source::Undefined, .. }))
    }
}

/// Where the code of an edge goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Site {
    /// The edge has no code.
    Nowhere,
    /// Ahead of the predecessor's terminators.
    Exit,
    /// At the start of the successor.
    Entry,
    /// In a block of its own.
    Split,
}

/// What a transfer belongs to.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "only a report reads it"))]
pub(crate) enum Spot {
    AheadOf(StepId),
    On(EdgeId),
}

#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "only a report reads the spot"))]
pub(crate) enum Event<'a> {
    /// With whether it must spare the condition flags.
    Transfer(Transfer, bool, Spot),
    Step(StepId, &'a Step, Form),
}

impl Edits {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.in_nodes.items.len() + self.on_edges.items.len()
    }

    /// The edge whose block a split edge can use: mostly its own.
    pub fn owner_of(&self, edge: EdgeId) -> EdgeId {
        self.shared.binary_search_by_key(&edge, |it| it.0).map_or(edge, |it| self.shared[it].1)
    }

    /// Goes through a node's block in order, with the code that its edges have there.
    #[inline(always)]
    pub fn walk<E>(
        &self,
        cx: &Context,
        node: Node,
        mut visit: impl FnMut(Event) -> Result<(), E>,
    ) -> Result<(), E> {
        if let &[edge] = cx.cfg.preds(node)
            && self.sites[edge] == Site::Entry
        {
            self.walk_edge(cx, edge, &mut visit)?;
        }
        let mut edits = self.in_nodes.of(node.index());
        for (id, step) in cx.ssa.steps_of(node) {
            let mut form = Some(Form::Own);
            while let [edit, rest @ ..] = edits
                && edit.step == id
            {
                match edit.change {
                    Change::Insert(it) => visit(Event::Transfer(
                        it,
                        step.is(StepFlags::FLAGS_LIVE),
                        Spot::AheadOf(id),
                    ))?,
                    Change::Form(other) => form = Some(other),
                    Change::Drop => form = None,
                }
                edits = rest;
            }
            if step.kind == StepKind::Leave
                && let Some(edge) = cx.cfg.succs(node).find(|&it| self.sites[it] == Site::Exit)
            {
                self.walk_edge(cx, edge, &mut visit)?;
            }
            if let Some(form) = form {
                visit(Event::Step(id, step, form))?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    pub fn walk_edge<E>(
        &self,
        cx: &Context,
        edge: EdgeId,
        visit: &mut impl FnMut(Event) -> Result<(), E>,
    ) -> Result<(), E> {
        let flags_live = match self.sites[edge] {
            Site::Exit => flags_live_on(cx, edge),
            _ => cx.physical.at_entry[cx.cfg.edges[edge].to].flags_live(),
        };
        self.on_edges
            .of(edge.index())
            .iter()
            .try_for_each(|&it| visit(Event::Transfer(it, flags_live, Spot::On(edge))))
    }

    /// The values that are in registers on entry to a node.
    #[inline]
    pub fn at_entry(
        &self,
        plan: &Plan,
        node: Node,
    ) -> impl ExactSizeIterator<Item = (Value, Unit)> + Clone {
        let range = plan.residents.values.range(node.index());
        plan.residents.values.items[range.clone()]
            .iter()
            .copied()
            .zip(self.entry[range].iter().copied())
    }

    /// Each unit that matters at the start of an edge, and how many of its bytes. It may come
    /// twice.
    pub fn at_start(
        &self,
        cx: &Context,
        plan: &Plan,
        edge: EdgeId,
    ) -> impl Iterator<Item = (Unit, u8)> {
        let moves = self.moves_on_edges.of(edge.index()).iter();
        self.kept_on(cx, plan, edge)
            .chain(moves.filter_map(|it| Some((it.from.register()?, it.bytes))))
    }

    /// Those among them whose values stay where they are.
    pub(super) fn kept_on(
        &self,
        cx: &Context,
        plan: &Plan,
        edge: EdgeId,
    ) -> impl Iterator<Item = (Unit, u8)> {
        let moves = self.moves_on_edges.of(edge.index());
        let written: UnitSet = moves.iter().filter_map(|it| it.to.register()).collect();
        let at_end = self.at_entry(plan, cx.cfg.edges[edge].to);
        let kept = at_end.filter(move |&(_, unit)| !written.contains(unit));
        kept.map(|(value, unit)| (unit, cx.ssa.values[value].width))
    }
}

/// Whether the flags may be live at any of the places where the edge's code could go.
pub(super) fn flags_live_on(cx: &Context, edge: EdgeId) -> bool {
    let edge = &cx.cfg.edges[edge];
    let could_precede_terminators = cx.cfg.preds(edge.to).len() > 1;
    cx.physical.at_entry[edge.to].flags_live()
        || could_precede_terminators
            && cx.ssa.step(cx.ssa.leaving_step(edge.from)).is(StepFlags::FLAGS_LIVE)
}
