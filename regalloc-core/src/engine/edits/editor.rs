//! Turns the colourer's actions into edits.

use super::hoisting::Hoister;
use super::late_folds::{Access, LateFold};
use super::list::{Change, Edit, Edits, Form, Transfer, flags_live_on};
use super::sequencer::{Sequencer, Surroundings};
use super::slot_order::SlotOrder;
use super::{delayed, sites, wide_slots};
use crate::Error;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::EdgeId;
use crate::engine::analyse::ssa::{Port, StepFlags, StepId};
use crate::engine::assign::{Action, Colouring, Move, Place, Source, Untying, Web};
use crate::engine::collections::Refill;
use crate::engine::spill::Plan;
use crate::engine::techniques::Technique;
use crate::prelude::*;

#[derive(Debug, Default)]
pub(crate) struct Editor {
    sequencer: Sequencer,
    hoister: Hoister,
    slot_order: SlotOrder,
    moves: Vec<Move>,
    on_edges: Vec<(EdgeId, Move)>,
}

/// The move in terms of units, unless it comes to nothing.
#[inline(always)]
fn real(colouring: &Colouring, next: &Move<Web>) -> Option<Move> {
    let stays = next
        .to
        .register()
        .zip(next.from.register())
        .is_some_and(|(a, b)| colouring.units[a] == colouring.units[b]);
    (!stays).then(|| next.map(|web| colouring.units[web]))
}

impl Editor {
    pub fn edit(
        &mut self,
        cx: &Context,
        plan: &Plan,
        colouring: &Colouring,
        out: &mut Edits,
    ) -> Result<(), Error> {
        self.sequencer.reset(cx, &plan.slots.slots, &colouring.used);
        out.units.refill_from(colouring.lanes.iter().map(|&web| colouring.units[web]));
        out.entry.refill_from(colouring.entry.iter().map(|&web| colouring.units[web]));
        out.in_nodes.reset(0);
        for (node, span) in cx.cfg.node_ids().zip(&colouring.of_node) {
            let first = out.in_nodes.items.len();
            for actions in colouring.actions[span.range()].chunk_by(|a, b| a.0 == b.0) {
                self.step(cx, plan, colouring, actions, out)?;
            }
            if !cx.exclusive.is_absent() {
                delayed::delay_stores(cx, node, first, out)?;
            }
            out.in_nodes.close();
        }
        self.edges(cx, plan, colouring, out)?;
        out.slots.clone_from(&self.sequencer.slots);
        wide_slots::merge(cx, &plan.slots, out);
        sites::choose(cx, plan, out);
        let is_unplaced = out.slot_places.is_empty() && !cx.machine.has_masks();
        if out.slots.len() > 1 && is_unplaced && cx.uses(Technique::SlotOrder) {
            self.slot_order.arrange(cx, out);
        }
        Ok(())
    }

    #[inline]
    fn step(
        &mut self,
        cx: &Context,
        plan: &Plan,
        colouring: &Colouring,
        actions: &[(StepId, Action)],
        out: &mut Edits,
    ) -> Result<(), Error> {
        let (step, mut change, mut untying, mut stored) = (actions[0].0, None, None, 0);
        let insert = |out: &mut Edits, step, it| {
            out.in_nodes.push(Edit { step, change: Change::Insert(Transfer::Move(it)) })
        };
        self.moves.clear();
        for (_, action) in actions {
            match action {
                Action::Move(next) => {
                    real(colouring, next).into_iter().for_each(|it| self.moves.push(it))
                }
                Action::StoreAtEntry(store) => {
                    insert(out, step, store.map(|web| colouring.units[web]))
                }
                Action::Untie(tie) => {
                    untying = tie.untying(cx, &out.units).map(|it| (it, tie.port))
                }
                &Action::Fold(form, slot) => change = Some(Change::Form(Form::Folded(form, slot))),
                Action::Drop => change = Some(Change::Drop),
                Action::Store(_) => stored += 1,
                Action::Spare(_) => {}
            }
        }
        if !self.moves.is_empty() {
            self.sequencer.sequence(cx, &self.moves, || surroundings(cx, colouring, actions))?;
            out.in_nodes.items.extend(
                self.sequencer.out.iter().map(|&it| Edit { step, change: Change::Insert(it) }),
            );
        }
        match untying.filter(|_| !matches!(change, Some(Change::Drop))) {
            Some((Untying::Moved, port)) => {
                let next = retie(cx, &cx.ssa.ports[port], out);
                insert(out, step, next);
            }
            Some((Untying::ThreeAddress(it) | Untying::Commuted(it, _), _)) => {
                change = Some(Change::Form(Form::Variant(it)))
            }
            None => {}
        }
        let stores = actions.iter().filter_map(|(_, it)| {
            if let Action::Store(lane) = *it { Some(lane as usize) } else { None }
        });
        let stores = stores.take(stored);
        let store = stores
            .clone()
            .next()
            .filter(|&lane| plan.notes.fates[lane].frees)
            .map(|it| Access::of_result(cx, plan, &out.units, it));
        let mut is_store_folded = false;
        if (store.is_some() || !self.moves.is_empty())
            && cx.uses(Technique::Folding)
            && !cx.ssa.locates(cx.ssa.step(step))
        {
            let fold = LateFold {
                cx,
                plan,
                units: &out.units,
                slots: &self.sequencer.slots,
                step,
                untying,
                store,
            };
            if let Some((form, takes_store)) = fold.find(change, &mut out.in_nodes.items) {
                (change, is_store_folded) = (Some(Change::Form(form)), takes_store);
            }
        }
        out.in_nodes.items.extend(change.map(|change| Edit { step, change }));
        for lane in stores.skip(is_store_folded.into()) {
            let store = Access::of_result(cx, plan, &out.units, lane).store(cx);
            insert(out, step.next(), store);
        }
        Ok(())
    }

    fn edges(
        &mut self,
        cx: &Context,
        plan: &Plan,
        colouring: &Colouring,
        out: &mut Edits,
    ) -> Result<(), Error> {
        self.on_edges.refill_from(
            colouring.on_edges.iter().filter_map(|(edge, it)| Some((*edge, real(colouring, it)?))),
        );
        out.moves_on_edges
            .group(cx.cfg.edges.len(), self.on_edges.iter().map(|&(edge, it)| (edge.index(), it)));
        // Where threads may be parked or a store may not go, code cannot change places so freely.
        let is_free = !cx.machine.has_masks() && cx.exclusive.is_absent();
        if !self.on_edges.is_empty() && is_free && cx.uses(Technique::Hoisting) {
            self.hoister.hoist(cx, plan, &mut self.sequencer, out)?;
        }
        out.on_edges.reset(if self.on_edges.is_empty() { cx.cfg.edges.len() } else { 0 });
        for edge in cx.cfg.edge_ids().skip(out.on_edges.len()) {
            let (moves, to) = (out.moves_on_edges.of(edge.index()), cx.cfg.edges[edge].to);
            if !moves.is_empty() {
                self.sequencer.sequence(cx, moves, || {
                    let (pinned, mut busy) = (cx.pinned_at_entry(to), *cx.pinned_at_entry(to));
                    busy.extend(
                        out.at_entry(plan, to)
                            .map(|(_, unit)| unit)
                            .chain(moves.iter().filter_map(|it| it.from.register())),
                    );
                    Surroundings { busy, pinned, flags_live: flags_live_on(cx, edge) }
                })?;
                delayed::refuse_stores(cx, edge, &self.sequencer.out)?;
                out.on_edges.items.extend_from_slice(&self.sequencer.out);
            }
            out.on_edges.close();
        }
        Ok(())
    }
}

fn surroundings<'a>(
    cx: &'a Context,
    colouring: &Colouring,
    actions: &[(StepId, Action)],
) -> Surroundings<'a> {
    let step = cx.ssa.step(actions[0].0);
    let (pinned, mut busy) =
        (&cx.fixed(step).units.closed_before, cx.fixed(step).units.closed_before);
    for (_, action) in actions {
        let (webs, to) = match action {
            Action::Move(next) => (next.from.registers(), next.to.register()),
            Action::Spare(span) => (&colouring.bystanders[span.range()], None),
            _ => continue,
        };
        busy.extend(webs.iter().copied().chain(to).map(|web| colouring.units[web]));
    }
    Surroundings { busy, pinned, flags_live: step.is(StepFlags::FLAGS_LIVE) }
}

/// Makes a tied port read its result's unit, and returns the move that this takes.
fn retie(cx: &Context, port: &Port, out: &mut Edits) -> Move {
    let to = out.units[port.writes().start];
    let from =
        Source::Place(Place::Register(core::mem::replace(&mut out.units[port.reads().start], to)));
    Move { to: Place::Register(to), from, bank: port.bank, bytes: cx.ssa.bytes_needed(port, 0) }
}
