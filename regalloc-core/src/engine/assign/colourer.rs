//! Walks the nodes, hottest edge first, and takes each step the short way or the long.

use alloc::collections::BinaryHeap;
use core::cmp::Reverse;

use super::arrangement::{Arrangement, Situation};
use super::colouring::{Action, Colouring};
use super::commit::{Commit, Fetch};
use super::cost::{Cost, cost_of};
use super::edges::Edges;
use super::effort::Effort;
use super::recolour::Recolourer;
use super::walk::Walk;
use super::webs::Web;
use super::{copies, located, plain, tuples};
use crate::Error;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::{Cfg, EdgeId, Node};
use crate::engine::analyse::patterns::PatternFlags;
use crate::engine::analyse::ssa::{PortId, Step, StepFlags, StepId, StepKind, Value, ValueFlags};
use crate::engine::collections::{Refill, UnitSet, ones_in};
use crate::engine::spill::{Plan, Supply};
use crate::engine::threads::Banks;
use crate::ir::Span;
use crate::prelude::*;
use crate::tables::{Traits, Unit};

#[derive(Debug, Default)]
pub(crate) struct Colourer {
    walk: Walk,
    edges: Edges,
    arrangement: Arrangement,
    fetches: Vec<Fetch>,
    /// The edges out of the nodes that have been walked.
    frontier: BinaryHeap<(Cost, Reverse<EdgeId>)>,
    is_walked: Vec<bool>,
    recolourer: Recolourer,
}

impl Colourer {
    pub fn colour(
        &mut self,
        cx: &Context,
        plan: &Plan,
        effort: Effort,
        out: &mut Colouring,
    ) -> Result<(), Error> {
        core::mem::swap(&mut self.walk.out, out);
        self.reset(cx, plan, effort);
        let mut next = Some(Cfg::ROOT);
        while let Some(node) = next {
            self.node(cx, plan, node)?;
            next = self.hottest_edge(cx, node).map(|edge| {
                self.edges.decide(cx, plan, &mut self.walk, edge);
                cx.cfg.edges[edge].to
            });
        }
        debug_assert!(self.walk.prices.hints.are_all_withdrawn());
        let Walk { webs, prices, out: result, .. } = &mut self.walk;
        result.used = prices.used;
        if webs.are_recorded() {
            self.recolourer.recolour(cx, webs.finish(), result);
        }
        webs.list_units(&mut result.units);
        core::mem::swap(result, out);
        Ok(())
    }

    fn reset(&mut self, cx: &Context, plan: &Plan, effort: Effort) {
        let Walk { file, webs, prices, out, .. } = &mut self.walk;
        file.reset(cx);
        webs.reset(cx, effort.recolours);
        prices.reset(cx, plan, effort);
        out.lanes.refill(cx.ssa.lanes.len(), Web::NONE);
        out.entry.refill(plan.residents.values.items.len(), Web::NONE);
        out.of_node.refill(cx.cfg.nodes.len(), Span::default());
        out.actions.clear();
        out.on_edges.clear();
        out.bystanders.clear();
        out.displaced.refill(cx.machine.target.banks.len(), 0.0);
        self.edges.reset(cx);
        self.arrangement.claims.reset(cx.machine.target.unit_count());
        self.arrangement.wanted_by_hub.clear();
        self.frontier.clear();
        self.is_walked.refill(cx.cfg.nodes.len(), false);
    }

    /// The hottest edge to a node that has not been walked, now that `node` has been.
    #[inline]
    fn hottest_edge(&mut self, cx: &Context, node: Node) -> Option<EdgeId> {
        self.is_walked[node] = true;
        let is_open = |edge: EdgeId| !self.is_walked[cx.cfg.edges[edge].to];
        let priority = |edge: EdgeId| (cost_of(cx.cfg.edges[edge].frequency), Reverse(edge));
        let mut own = cx.cfg.succs(node).filter(|&it| is_open(it)).map(priority);
        // The hottest is mostly one of the node's own, which then need not go through the heap.
        if let Some(mut best) = own.next() {
            own.for_each(|other| {
                self.frontier.push(best.min(other));
                best = best.max(other);
            });
            if self.frontier.peek().is_none_or(|&top| top < best) {
                return Some(best.1.0);
            }
            self.frontier.push(best);
        }
        core::iter::from_fn(|| self.frontier.pop())
            .map(|(_, Reverse(edge))| edge)
            .find(|&it| is_open(it))
    }

    #[inline(always)]
    fn node(&mut self, cx: &Context, plan: &Plan, node: Node) -> Result<(), Error> {
        let (first_action, leaving) = (self.walk.out.actions.len(), cx.ssa.leaving_step(node));
        self.enter(cx, plan, node);
        let mut lingering =
            &plan.lingering[plan.lingering.partition_point(|it| it.0 < cx.ssa.first_step(node))..];
        for (id, step) in cx.ssa.steps_of(node) {
            let walk = &mut self.walk;
            walk.step = id;
            walk.file.start_step();
            walk.prices.hints.reach(id);
            if walk.prices.hints.sets.has_stays() {
                walk.prices.hints.sets.turn_to(cx, step.reads());
            }
            while let [(at, value), rest @ ..] = lingering
                && *at == id
            {
                walk.free(*value);
                lingering = rest;
            }
            let rigid_exit = cx.cfg.nodes[node]
                .rigid_exit
                .filter(|&it| id == leaving && self.prepare_for_hub(cx, plan, it));
            if rigid_exit.is_some() || !self.pass_lightly(cx, plan, step) {
                self.place(cx, plan, step, rigid_exit)?;
            }
        }
        self.leave(cx, plan, node);
        self.walk.out.of_node[node] = Span::new(first_action, self.walk.out.actions.len());
        Ok(())
    }

    /// The walk may jump anywhere, but most values are in the same unit there as here, and stay.
    #[inline]
    fn enter(&mut self, cx: &Context, plan: &Plan, node: Node) {
        let (walk, range) = (&mut self.walk, plan.residents.values.range(node.index()));
        let (values, mut kept, mut count) =
            (&plan.residents.values.items[range.clone()], UnitSet::EMPTY, 0);
        for (&value, &web) in values.iter().zip(&walk.out.entry[range.clone()]) {
            if let Some(unit) = walk.file.unit_of(value).filter(|&it| walk.webs.at(it) == web) {
                kept.insert(unit);
                count += 1;
            }
        }
        for word in cx.machine.registers.words.clone() {
            ones_in(walk.file.occupied().word(word) & !kept.word(word))
                .for_each(|it| walk.release(Unit::new(64 * word + it)));
        }
        for (position, &value) in
            range.zip(values).take(if count == values.len() { 0 } else { values.len() })
        {
            if walk.file.unit_of(value).is_none() {
                let (web, unit) =
                    (walk.out.entry[position], walk.webs.unit(walk.out.entry[position]));
                walk.webs.revive(unit, web);
                walk.occupy(unit, value);
            }
        }
        walk.file.settle_defs();
        walk.webs.is_frameless = cx.is_frameless(node);
        walk.prices.move_cost = cost_of(cx.cfg.nodes[node].frequency);
        walk.prices.hints.enter(node);
        if cx.physical.at_entry[node].has_pinned() {
            walk.webs.close([cx.pinned_at_entry(node)]);
        }
        (walk.node, walk.step) = (node, cx.ssa.first_step(node));
        for &value in plan.stores.at_entry.of(node.index()) {
            walk.act(Action::StoreAtEntry(walk.store(cx, plan, value)));
        }
        cx.liveness.for_values(
            node,
            |plane| plan.residents.transient[(node.index(), plane)],
            |value| walk.free(value),
        );
    }

    #[inline]
    fn leave(&mut self, cx: &Context, plan: &Plan, node: Node) {
        let walk = &mut self.walk;
        walk.prices.hints.reach(walk.step.next());
        if walk.prices.hints.sets.has_stays() {
            walk.prices.hints.sets.turn_back(cx, cx.ssa.lanes_in(node));
        }
        cx.cfg.succs(node).for_each(|edge| self.edges.leave(cx, plan, walk, edge));
        for (_, unit) in self.arrangement.wanted_by_hub.drain(..) {
            if !walk.file.holder(unit).is_defined() {
                walk.webs.end(unit);
            }
        }
        let (registers, prices) = (&cx.machine.registers, &mut walk.prices);
        let uses_saved =
            |word| walk.file.occupied().word(word) & registers.callee_saved.word(word) != 0;
        if prices.move_cost > prices.frame_cost
            && (cx.ssa.nodes[node].notes.contains(PatternFlags::CALLS)
                || registers.words.clone().any(uses_saved))
        {
            prices.frame_cost = prices.move_cost;
        }
    }

    /// Lists what the hub wants where. Returns false, with an empty list, if everything is there
    /// and the terminators will leave it there.
    #[inline(never)]
    fn prepare_for_hub(&mut self, cx: &Context, plan: &Plan, id: EdgeId) -> bool {
        let (Self { walk, edges, arrangement, .. }, edge) = (self, &cx.cfg.edges[id]);
        edges.decide_hub(cx, plan, walk, id);
        let (is_rigid, step) = (
            |value: Value| edge.rigid.include(cx.ssa.values[value].is_masked()),
            cx.ssa.step(walk.step),
        );
        let range = plan.residents.values.range(edge.to.index());
        let wanted = plan.residents.values.items[range.clone()]
            .iter()
            .zip(&walk.out.entry[range])
            .filter(|it| is_rigid(*it.0));
        let wanted = wanted.map(|(&value, &web)| (cx.ssa.source(value, edge), walk.webs.unit(web)));
        arrangement.wanted_by_hub.refill_from(wanted.filter(|(source, _)| source.is_defined()));
        let mut banks = cx
            .machine
            .registers
            .bank_ids()
            .filter(|&it| edge.rigid.include(cx.machine.is_masked(it)));
        let needs_code =
            arrangement.wanted_by_hub.iter().any(|&(value, unit)| walk.file.holder(unit) != value)
                || cx
                    .ssa
                    .phis
                    .of(edge.to.index())
                    .iter()
                    .any(|&phi| is_rigid(phi) && plan.slot_input(cx, id, phi).is_some())
                || banks.any(|bank| {
                    cx.fixed(step).banks[bank].is_written
                        || cx.ssa.ports_of(step).iter().any(|it| it.bank == bank)
                });
        if !needs_code {
            arrangement.wanted_by_hub.clear();
        }
        needs_code
    }

    /// Returns false, having moved nothing, if the step has to be arranged.
    #[inline(always)]
    fn pass_lightly(&mut self, cx: &Context, plan: &Plan, step: &Step) -> bool {
        if step.port_count == 0 {
            return step.is(StepFlags::PLAIN) || self.pass_clobbers(cx, step);
        }
        if step.write_count > 0
            && plan.notes.fates[step.reads().end].frees
            && self.drop_step(cx, plan, step)
        {
            return true;
        }
        match step.kind {
            _ if step.is(StepFlags::PLAIN) => plain::place(cx, plan, &mut self.walk, step),
            StepKind::Deliver => copies::deliver(cx, plan, &mut self.walk, step),
            StepKind::Receive => copies::receive(cx, plan, &mut self.walk, step),
            _ => {
                cx.ssa.has_tuples()
                    && !cx.ssa.locates(step)
                    && tuples::place(cx, plan, &mut self.walk, step)
            }
        }
    }

    /// For a step without ports that overwrites nothing which survives it: most calls.
    #[inline]
    fn pass_clobbers(&mut self, cx: &Context, step: &Step) -> bool {
        let (Walk { file, webs, .. }, fixed) = (&mut self.walk, &cx.fixed(step).units);
        if cx
            .machine
            .registers
            .words
            .clone()
            .any(|word| fixed.written.word(word) & file.occupied().word(word) != 0)
        {
            return false;
        }
        webs.close([&fixed.closed_before, &fixed.closed_after, &fixed.truncated]);
        file.settle_defs();
        true
    }

    /// Drops a step whose result is not read from its registers, if that can be had again.
    /// Returns false if it is kept, or still has to load an operand for later.
    #[inline(never)]
    fn drop_step(&mut self, cx: &Context, plan: &Plan, step: &Step) -> bool {
        let (walk, result) = (&mut self.walk, step.reads().end);
        if plan.notes.fates[result].is_stored
            || !cx.ssa.values[cx.ssa.lanes[result].value]
                .is(ValueFlags::RECIPE | ValueFlags::DERIVABLE)
            || plan.notes.fates[step.writes()].iter().any(|fate| !fate.frees)
            || has_other_effects(cx, walk.step)
        {
            return false;
        }
        walk.act(Action::Drop);
        let operands = || cx.ssa.values_in(step.reads()).zip(&plan.notes.fates[step.reads()]);
        let is_simple = step.is(StepFlags::PLAIN)
            && operands().all(|(value, fate)| fate.frees || walk.file.unit_of(value).is_some());
        for (value, _) in operands().filter(|(_, fate)| is_simple && fate.frees) {
            walk.free(value);
        }
        is_simple
    }

    #[inline(never)]
    fn place(
        &mut self,
        cx: &Context,
        plan: &Plan,
        step: &Step,
        rigid_exit: Option<EdgeId>,
    ) -> Result<(), Error> {
        let Self { walk, arrangement, fetches, .. } = self;
        let folded = mark_reads(cx, plan, walk, step);
        for &(value, _) in &arrangement.wanted_by_hub {
            // What is loaded for the hub alone is of no use on the other edges.
            if walk.file.unit_of(value).is_none()
                && cx.ssa.values_in(step.reads()).all(|it| it != value)
            {
                walk.file.read(value, true);
            }
        }
        let rigid = rigid_exit.map_or(Banks::None, |edge| cx.cfg.edges[edge].rigid);
        arrangement.arrange(&Situation { cx, plan, walk, step, folded, rigid })?;
        for &(value, _) in
            arrangement.relocated.iter().filter(|it| walk.file.unit_of(it.0).is_some())
        {
            walk.out.displaced[cx.ssa.values[value].bank] += cx.cfg.nodes[walk.node].frequency;
        }
        Commit { cx, plan, walk, arrangement, step, folded, fetches }.run(rigid_exit);
        Ok(())
    }
}

/// Tells the register file what the step reads. Returns the port that reads a slot instead, if any.
#[inline]
fn mark_reads(cx: &Context, plan: &Plan, walk: &mut Walk, step: &Step) -> Option<PortId> {
    let mut folded = None;
    for (lane, value) in step.reads().zip(cx.ssa.values_in(step.reads())) {
        let fate = plan.notes.fates[lane];
        walk.file.read(value, fate.frees && !located::is_in_register(cx, plan, step, value));
        match fate.supply {
            Supply::Usual | Supply::InSlot => {}
            Supply::Derived => {
                cx.ssa.ingredients(value).for_each(|it| _ = walk.file.read(it, false))
            }
            Supply::Folded(form) => {
                walk.act(Action::Fold(
                    form,
                    plan.slots.of(value).expect("a folded value has a slot"),
                ));
                folded = step
                    .ports()
                    .map(PortId::new)
                    .find(|&it| cx.ssa.ports[it].reads().contains(&lane));
            }
        }
    }
    folded
}

/// For a step that is not the last of its node.
fn has_other_effects(cx: &Context, step: StepId) -> bool {
    let inst = cx.ssa.step(step).inst();
    let sets_flags = cx.opcode(inst).is_some_and(|opcode| !opcode.implicit_defs.is_empty());
    sets_flags && cx.ssa.step(step.next()).is(StepFlags::FLAGS_LIVE)
        || cx.function.insts[inst].traits.contains(Traits::UNIQUE)
}
