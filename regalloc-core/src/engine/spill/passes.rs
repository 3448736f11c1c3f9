//! Goes over the function until what the loops' headers expect is what their back edges bring.

use super::borders::Borders;
use super::costs::Costs;
use super::hubs;
use super::notes::{NoteKind, Notes};
use super::residence::{Residence, Residences};
use super::steps::Walker;
use crate::Error;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::{EdgeId, Node};
use crate::engine::analyse::ssa::{StepFlags, Value, ValueFlags};
use crate::engine::collections::{Refill, columns_in};
use crate::engine::techniques::Technique;
use crate::ir::Span;
use crate::prelude::*;
use crate::tables::BankId;

/// The second pass leaves too much out of a crowded loop, and the third makes up for that. A loop
/// with several entries takes one more to settle.
const MAX_PASSES: usize = 3;

#[derive(Debug, Default)]
pub(super) struct Spiller {
    pub borders: Borders,
    pub walker: Walker,
    pub deadlines: Vec<Deadline>,
    /// Each value that is updated in its slot, and the result.
    pub updates: Vec<[Value; 2]>,
    /// The state at the end of a node, by plane.
    at_end: Vec<Residences>,
}

/// A place by which a slot must be valid, where it is not yet.
#[derive(Clone, Copy, Debug)]
pub(super) struct Deadline {
    pub value: Value,
    /// Whose slot that is: the value's own, or that of a phi which it goes into.
    pub owner: Value,
    pub node: Node,
    /// It is on this edge out of the node, not within the node.
    pub edge: Option<EdgeId>,
}

impl Spiller {
    /// Whether every value is in a register throughout its life.
    pub fn keeps_everything(&self) -> bool {
        !self.walker.has_evicted && !self.borders.has_evicted
    }

    /// Swaps the spiller's borders and notes with the caller's.
    pub fn exchange(&mut self, borders: &mut Borders, notes: &mut Notes) {
        core::mem::swap(&mut self.borders, borders);
        core::mem::swap(&mut self.walker.notes, notes);
    }

    pub fn spill(&mut self, cx: &Context, reserves: &[usize]) -> Result<(), Error> {
        self.reset(cx)?;
        self.walker.costs.saves.unused[..reserves.len()].copy_from_slice(reserves);
        self.pass(cx)?;
        // After one pass a loop would load all its roots on the way back, only to store them again.
        let looks_ahead = (cx.cfg.has_loops || !self.borders.hub_units.is_empty())
            && (cx.uses(Technique::LoopEviction) || !cx.ssa.locating.is_empty());
        let passes = MAX_PASSES - usize::from(!cx.uses(Technique::LoopRefilling))
            + usize::from(self.borders.was_surprised && cx.cfg.is_irreducible);
        for _ in 1..if looks_ahead { passes } else { 0 } {
            if self.find_idle_phis(cx) | self.borders.was_surprised {
                self.sum_up(cx);
                self.learn(cx);
                self.pass(cx)?;
            }
        }
        if !self.keeps_everything() {
            self.sum_up(cx);
        }
        Ok(())
    }

    fn reset(&mut self, cx: &Context) -> Result<(), Error> {
        let Self { borders, walker, deadlines, at_end, .. } = self;
        borders.reset(cx);
        walker.registers.reset(cx);
        walker.claims.reset(cx.machine.target.unit_count());
        walker.costs.reset(cx);
        walker.notes.reset(cx);
        walker.has_evicted = false;
        deadlines.clear();
        at_end.refill(cx.liveness.plane_count(), Residences::default());
        borders.hub_units.clear();
        for hub in cx.cfg.node_ids().filter(|&node| cx.cfg.nodes[node].is_hub) {
            borders.hub_units.push((hub, hubs::units_of(cx, &mut walker.claims, hub)?));
        }
        // A hub's phi takes over its slot early, and a second return may read any slot again.
        walker.may_update_slots = borders.hub_units.is_empty()
            && !cx.function.returns_twice
            && cx.exclusive.is_absent()
            && !cx.ssa.has_tuples();
        Ok(())
    }

    #[inline(never)]
    fn pass(&mut self, cx: &Context) -> Result<(), Error> {
        self.borders.start_pass();
        for (node, info) in cx.cfg.node_ids().zip(&cx.cfg.nodes) {
            self.borders.decide_entry(cx, &mut self.walker.costs, node);
            if self.borders.start_walk(node) && info.rigid_exit.is_none() {
                continue;
            }
            self.walker.notes.forget(cx, node);
            if !self.skip(cx, node) {
                self.walk(cx, node)?;
            }
            for (id, edge) in cx.cfg.succs(node).zip(cx.cfg.edges_from(node)) {
                self.borders.record_exit(cx, id, &self.at_end, edge.rigid);
            }
        }
        Ok(())
    }

    /// Goes straight to the end of a node in which nothing can happen. Returns false for any other.
    #[inline]
    fn skip(&mut self, cx: &Context, node: Node) -> bool {
        let liveness = &cx.liveness;
        if liveness.is_clobbered[node]
            || !liveness.banks.iter().all(|&bank| self.has_room(cx, node, bank))
        {
            return false;
        }
        let mut missing = 0;
        for plane in liveness.planes(node) {
            let (at, state) = ((node.index(), plane), &mut self.at_end[plane]);
            *state = self.borders.entry[at];
            missing |= liveness.words[at].read & !state.in_register;
            for column in columns_in(plane, liveness.words[at].exports) {
                state.set(
                    column,
                    Residence::at_birth(&cx.ssa.values[liveness.occupant(node, column)]),
                );
            }
        }
        let rigid_exit = cx.cfg.nodes[node].rigid_exit;
        missing == 0
            && rigid_exit.is_none_or(|edge| {
                hubs::is_in_state(cx, &mut self.borders, &mut self.walker.costs, edge, &self.at_end)
            })
    }

    /// Whether the node's steps fit, given that it reads nothing that arrives without a register.
    #[inline]
    fn has_room(&self, cx: &Context, node: Node, bank: BankId) -> bool {
        let (liveness, units) = (&cx.liveness, cx.machine.bank(bank).len);
        let absent = |plane| {
            liveness.words[(node.index(), plane)].live_in
                & !self.borders.entry[(node.index(), plane)].in_register
        };
        let demand = liveness.demand(node, bank) + self.walker.costs.saves.unused[bank];
        demand <= units || demand <= units + liveness.count(node, bank, absent)
    }

    #[inline(never)]
    fn walk(&mut self, cx: &Context, node: Node) -> Result<(), Error> {
        let Self { borders, walker, at_end, .. } = self;
        walker.registers.load(cx, node, |plane| borders.entry[(node.index(), plane)]);
        let (first_note, leaving) = (walker.notes.list.len(), cx.ssa.leaving_step(node));
        walker.node = node;
        for (id, step) in cx.ssa.steps_of(node) {
            let rigid_exit = cx.cfg.nodes[node].rigid_exit.filter(|_| id == leaving);
            if rigid_exit.is_some() || !walker.fit_freely(cx, step) {
                walker.step = id;
                walker.fit(cx, step)?;
                rigid_exit
                    .map_or(Ok(()), |edge| hubs::reach_state(cx, borders, walker, edge, at_end))?;
                if !step.is(StepFlags::PLAIN) {
                    walker.note_what_lives_through(cx);
                    walker.settle_located(cx, step);
                }
            }
            walker.define_results(cx, step);
        }
        walker.registers.store(cx, node, at_end);
        walker.registers.clear(cx);
        walker.notes.spans[node] = Some(Span::new(first_note, walker.notes.list.len()));
        Ok(())
    }

    /// Lists what the nodes and edges store and load, as they now stand.
    #[inline(never)]
    fn sum_up(&mut self, cx: &Context) {
        self.deadlines.clear();
        self.updates.clear();
        self.walker.costs.is_loaded.refill(cx.ssa.values.len(), false);
        for node in cx.cfg.node_ids() {
            for note in self.walker.notes.of(node) {
                match (note.event, note.value) {
                    (NoteKind::Evicted { was_in_slot: false, .. }, value) => {
                        self.deadlines.push(Deadline { value, owner: value, node, edge: None });
                    }
                    (NoteKind::Loaded, value) => self.walker.costs.is_loaded[value] = true,
                    (NoteKind::UpdatedInSlot, value) => {
                        self.updates.push([
                            value,
                            cx.ssa.lanes[cx.ssa.step(note.step).writes().start].value,
                        ]);
                    }
                    _ => {}
                }
            }
            if !cx.continues(node) {
                cx.cfg.preds(node).iter().for_each(|&edge| self.sum_up_edge(cx, edge));
            }
        }
    }

    #[inline(always)]
    fn sum_up_edge(&mut self, cx: &Context, id: EdgeId) {
        let (edge, borders) = (&cx.cfg.edges[id], &self.borders);
        for plane in cx.liveness.planes(edge.to) {
            let (wanted, brought) =
                (borders.entry[(edge.to.index(), plane)], borders.exit[(id.index(), plane)]);
            let crossings = |word| {
                columns_in(plane, word)
                    .map(|it| cx.liveness.occupant(edge.to, it))
                    .map(|it| (cx.ssa.source(it, edge), it))
            };
            for (value, owner) in crossings(wanted.in_slot & !brought.in_slot) {
                self.deadlines.push(Deadline { value, owner, node: edge.from, edge: Some(id) });
            }
            let read_from_slots = wanted.in_register & !brought.in_register
                | wanted.in_slot & cx.liveness.words[(edge.to.index(), plane)].phis;
            for (source, value) in crossings(if cx.ssa.has_derivable { read_from_slots } else { 0 })
            {
                if cx.ssa.values[source].is(ValueFlags::DERIVABLE) {
                    self.walker.costs.is_loaded[source] |=
                        source != value || !borders.derives_on(cx, id, value);
                }
            }
        }
    }

    /// A loop's phi that is evicted before it is read does better to arrive in its slot, where its
    /// input may be computed in place. Returns whether this pass has any.
    fn find_idle_phis(&mut self, cx: &Context) -> bool {
        let Walker { costs: Costs { idle_phis, .. }, notes, has_evicted, .. } = &mut self.walker;
        let known = idle_phis.len();
        let headers = cx.cfg.node_ids().filter(|&it| cx.cfg.nodes[it].is_header);
        for node in headers.take_while(|_| *has_evicted && !cx.machine.has_masks()) {
            let is_idle =
                |&&phi: &&Value| notes.unread.contains(node.index(), cx.ssa.values[phi].column);
            idle_phis.extend(cx.ssa.phis.of(node.index()).iter().filter(is_idle));
        }
        idle_phis.sort_unstable();
        idle_phis.len() > known
    }

    /// Keeps what the next pass wants to know of this one.
    fn learn(&mut self, cx: &Context) {
        if !cx.machine.has_masks() {
            self.walker.costs.returns.learn(cx, &self.walker.notes);
        }
        let stores = &mut self.walker.costs.stores;
        stores.refill(cx.ssa.values.len(), 0.0);
        for &Deadline { value, node, edge, .. } in &self.deadlines {
            stores[value] +=
                edge.map_or(cx.cfg.nodes[node].frequency, |edge| cx.cfg.edges[edge].frequency);
        }
    }
}
