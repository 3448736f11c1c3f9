//! The operations of each node and edge, in order.

use super::{Decisions, delayed};
use crate::Error;
use crate::engine::cfg::{EdgeId, Node};
use crate::engine::context::Context;
use crate::engine::lists::Lists;
use crate::engine::liveness::for_differences;
use crate::engine::moves::{Move, Place, Sequencer, Source, Surroundings, Transfer};
use crate::engine::recolour::Untying;
use crate::engine::spill::Folded;
use crate::engine::ssa::{StepId, Value};
use crate::ir::{Slot, SlotId};
use crate::prelude::*;
use crate::tables::Unit;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Op {
    Step(StepId),
    /// A step that has absorbed the reload or the store next to it.
    Folded {
        step: StepId,
        form: u8,
        slot: SlotId,
    },
    Transfer(Transfer),
    /// A step whose result turned out to be unnecessary.
    PrunedStep,
    /// Likewise a transfer.
    Pruned,
}

impl Op {
    /// The position among its opcode's folds of the form that a step takes, and the slot.
    #[inline]
    pub(super) fn fold(
        &self,
        cx: &Context,
        Decisions { plan, slots, .. }: &Decisions,
    ) -> Option<(u8, SlotId)> {
        match *self {
            Self::Folded { form, slot, .. } => Some((form, slot)),
            Self::Step(step) => plan.folds[step].map(|Folded { port, form }| {
                (
                    form,
                    slots
                        .of(cx.ssa.reads(&cx.ssa.ports[port])[0])
                        .expect("a folded value has a slot"),
                )
            }),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Code {
    pub nodes: Lists<Op>,
    pub edges: Lists<Op>,
    pub slots: Vec<Slot>,
}

struct Builder<'a> {
    cx: &'a Context<'a>,
    decisions: &'a Decisions,
    sequencer: Sequencer<'a>,
    moves: Vec<Move>,
    /// By plane, the columns for which the edge at hand may need code.
    changes: Vec<u64>,
}

impl Code {
    pub fn new(cx: &Context, decisions: &Decisions) -> Result<Self, Error> {
        let sequencer = Sequencer::new(cx, &decisions.slots, &decisions.colouring.used);
        let mut builder =
            Builder { cx, decisions, sequencer, moves: Vec::new(), changes: Vec::new() };
        let ops = cx.ssa.steps.items.len() * 9 / 8 + 2 * decisions.colouring.moves.len();
        let mut nodes = Lists::with_capacity(cx.cfg.nodes.len(), ops);
        let mut edges = Lists::with_capacity(cx.cfg.edges.len(), cx.cfg.edges.len() / 2);
        for node in cx.cfg.node_ids() {
            let first = nodes.items.len();
            builder.node(node, &mut nodes.items)?;
            if !cx.exclusive.is_absent() {
                let ops = nodes.items.split_off(first);
                delayed::delay_stores(cx, &decisions.colouring, node, ops, &mut nodes.items)?;
            }
            nodes.close();
        }
        for edge in cx.cfg.edge_ids() {
            builder.edge(edge, &mut edges.items)?;
            edges.close();
            delayed::refuse_stores(cx, edge, edges.of(edge.index()))?;
        }
        Ok(Self { nodes, edges, slots: builder.sequencer.slots })
    }
}

/// Whether the flags may be live at any of the places where the edge's code could go.
pub(super) fn flags_live_on(cx: &Context, edge: EdgeId) -> bool {
    let edge = &cx.cfg.edges[edge];
    let could_precede_terminators = cx.cfg.preds(edge.to).len() > 1;
    cx.physical.at_entry[edge.to].flags_live
        || could_precede_terminators && cx.ssa.step(cx.ssa.leaving_step(edge.from)).flags_live
}

impl Builder<'_> {
    fn node(&mut self, node: Node, ops: &mut Vec<Op>) -> Result<(), Error> {
        let (cx, Decisions { slots, stores, colouring, .. }) = (self.cx, self.decisions);
        for &value in stores.at_entry.of(node.index()) {
            let unit = colouring.entry[cx.liveness.entry_position(node, value)];
            ops.push(Op::Transfer(Transfer::Move(self.store(value, unit))));
        }
        for step in cx.ssa.steps_of(node) {
            if let Some(shuffle) = colouring.shuffle(step) {
                let pinned = &cx.fixed(step).units.closed_before;
                let around = Surroundings {
                    busy: &shuffle.busy,
                    pinned,
                    flags_live: cx.ssa.step(step).flags_live,
                };
                let moves = &colouring.moves[shuffle.moves.range()];
                self.sequencer
                    .sequence(moves, around, &mut |transfer| ops.push(Op::Transfer(transfer)))?;
            }
            if let Some(Untying::Moved { port: id, from }) = colouring.untyings[step] {
                let port = &cx.ssa.ports[id];
                ops.push(Op::Transfer(Transfer::Move(Move {
                    to: Place::Unit(colouring.bases[id]),
                    from: Source::Place(Place::Unit(from)),
                    bank: port.bank,
                    bytes: cx.ssa.bytes_needed(port, 0),
                })));
            }
            ops.push(Op::Step(step));
            let results = &cx.ssa.lanes[cx.ssa.step(step).writes.range()];
            if slots.slots.is_empty() || !results.iter().any(|&value| stores.after_def[value]) {
                continue;
            }
            for port in cx.ssa.port_ids(step) {
                for (lane, &value) in cx.ssa.writes(&cx.ssa.ports[port]).iter().enumerate() {
                    if stores.after_def[value] {
                        let store = self.store(value, Some(colouring.bases[port].plus(lane)));
                        ops.push(Op::Transfer(Transfer::Move(store)));
                    }
                }
            }
        }
        Ok(())
    }

    fn edge(&mut self, edge: EdgeId, ops: &mut Vec<Op>) -> Result<(), Error> {
        let (cx, Decisions { plan, slots, stores, colouring }) = (self.cx, self.decisions);
        let to = cx.cfg.edges[edge].to;
        let brought = &colouring.exit[cx.liveness.edge_row(edge)];
        let wanted = &colouring.entry[cx.liveness.entry_row(to)];
        let in_slot =
            |plane| cx.liveness.phis[(to.index(), plane)] & plan.entry[(to.index(), plane)].in_slot;
        self.changes.clear();
        self.changes.extend(cx.liveness.planes(to).map(in_slot));
        for_differences(brought, wanted, |column| self.changes[column.plane()] |= column.bit());
        if self.changes.iter().all(|&word| word == 0) && stores.on_edge.of(edge.index()).is_empty()
        {
            return Ok(());
        }
        self.moves.clear();
        for crossing in
            cx.some_across(edge, |plane| self.changes[plane] & cx.loose_columns(edge, plane))
        {
            let from = colouring.exit[crossing.exit];
            let value = &cx.ssa.values[crossing.value];
            if let Some(unit) = colouring.entry[crossing.entry].filter(|&unit| Some(unit) != from) {
                let at_entry = |it| colouring.entry[cx.liveness.find_at_entry(to, it)?];
                let from = match from.is_none() && plan.derives_on(cx, edge, &crossing) {
                    true => Source::derived(cx, crossing.value, at_entry),
                    false => Source::of(cx, slots, crossing.source, from),
                };
                self.moves.push(Move {
                    to: Place::Unit(unit),
                    from,
                    bank: value.bank,
                    bytes: value.width,
                });
            }
            self.moves.extend(Move::into_phi_slot(cx, plan, slots, crossing, from));
        }
        for &value in stores.on_edge.of(edge.index()) {
            self.moves.push(self.store(value, self.unit_at_start(edge, value)));
        }
        if self.moves.is_empty() {
            return Ok(());
        }
        let pinned = cx.pinned_at_entry(to);
        let mut busy = *pinned;
        if !matches!(self.moves[..], [only] if only.names_a_unit()) {
            busy.extend(brought.iter().chain(wanted).flatten().copied());
        }
        let around = Surroundings { busy: &busy, pinned, flags_live: flags_live_on(cx, edge) };
        self.sequencer
            .sequence(&self.moves, around, &mut |transfer| ops.push(Op::Transfer(transfer)))
    }

    /// Where a value that crosses `edge`, as itself or into a phi, is at its start.
    fn unit_at_start(&self, edge: EdgeId, value: Value) -> Option<Unit> {
        let (cx, to) = (self.cx, self.cx.cfg.edges[edge].to.index());
        let own = cx.liveness.column[value];
        let candidates = |plane| {
            let own = if plane == own.plane() { own.bit() } else { 0 };
            (cx.liveness.phis[(to, plane)] | own) & cx.loose_columns(edge, plane)
        };
        let mut crossings = cx.some_across(edge, candidates).filter(|it| it.source == value);
        crossings.find_map(|it| self.decisions.colouring.exit[it.exit])
    }

    fn store(&self, value: Value, unit: Option<Unit>) -> Move {
        let info = &self.cx.ssa.values[value];
        Move {
            to: Place::Slot(self.decisions.slots.of(value).expect("a stored value has a slot")),
            from: Source::Place(Place::Unit(unit.expect("a value is stored from a register"))),
            bank: info.bank,
            bytes: info.width,
        }
    }
}
