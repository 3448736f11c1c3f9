//! How badly a value wants a register.
//!
//! A value's *heat* is the chance that it will be read, discounted by the distance to that read. A
//! use in the next instruction gives 1; a use that is far away, behind a call, or on a cold branch
//! gives little. Evicting the coolest value is Belady's rule, weighted by frequency.

use super::folds;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::Node;
use crate::engine::analyse::liveness::CHUNK;
use crate::engine::analyse::patterns::PatternFlags;
use crate::engine::analyse::ssa::{NextUse, StepFlags, StepId, Value, ValueFlags};
use crate::engine::collections::{Column, Refill, columns_in};
use crate::prelude::*;

/// The distance, in instructions, that halves heat.
const HALF_DISTANCE: f32 = 80.0;
/// Registers that survive a call are scarce, so holding one across it is like a long wait.
const CALL_DISTANCE: f32 = 50.0;
/// A use that is folded takes the access of a reload, and not the instruction. Other nodes may have
/// uses that are not, unless the node is a loop by itself.
const FOLD_IN_OWN_LOOP: f32 = 0.5;
const FOLD_ELSEWHERE: f32 = 0.8;
/// Keeps the arithmetic out of the slow subnormal range.
const MIN_HEAT: f32 = 1e-20;

/// Worked out on first use, since most functions never run short of registers.
#[derive(Debug, Default)]
pub(super) struct Heat {
    /// The distance of each step from the start of its node.
    clock: Vec<f32>,
    /// A row for each node. Phis count as gaps, so that whole rows can be passed upwards.
    at_entry: Vec<f32>,
    /// For each value that is a phi.
    of_phi: Vec<f32>,
    /// For each column of `exit_node`.
    at_exit: Vec<f32>,
    exit_node: Option<Node>,
    /// The headers of the outermost loops.
    outermost: Vec<Node>,
}

/// Heat as it is seen from one step.
#[derive(Clone, Copy)]
pub(super) struct Outlook<'a> {
    clock: &'a [f32],
    at_exit: &'a [f32],
    now: f32,
    /// The discount for the rest of the node.
    to_exit: f32,
}

impl Outlook<'_> {
    /// The heat of the live value in `column`, whose next use is `next`.
    #[inline]
    pub fn of(&self, column: Column, next: NextUse) -> f32 {
        match next.step() {
            Some(step) => discount(self.clock[step] - self.now),
            None if next == NextUse::NEVER => MIN_HEAT,
            None => leaving(self.at_exit[column], self.to_exit),
        }
    }
}

/// Outside loops, too little depends on them to be worth finding them.
#[inline]
fn has_folds_that_count(cx: &Context, node: Node) -> bool {
    cx.cfg.nodes[node].is_in_loop && cx.ssa.nodes[node].notes.contains(PatternFlags::FOLDS)
}

/// What a value's next use counts for, if it can be folded.
#[inline]
pub(super) fn weight_of_fold(cx: &Context, node: Node, step: StepId, value: Value) -> Option<f32> {
    (has_folds_that_count(cx, node) && folds::is_likely(cx, step, value)).then(|| {
        let is_whole_loop = cx.cfg.edges_from(node).iter().any(|it| it.to == node);
        if is_whole_loop { FOLD_IN_OWN_LOOP } else { FOLD_ELSEWHERE }
    })
}

#[inline]
fn discount(distance: f32) -> f32 {
    HALF_DISTANCE / (HALF_DISTANCE + distance)
}

/// A value that goes into several phis adds up to more than certainty.
#[inline]
fn leaving(at_exit: f32, discount: f32) -> f32 {
    // Unlike `clamp`, plain comparisons become vector instructions.
    let heat = at_exit * discount;
    let heat = if heat > MIN_HEAT { heat } else { MIN_HEAT };
    if heat < discount { heat } else { discount }
}

impl Heat {
    pub fn reset(&mut self) {
        self.clock.clear();
        self.exit_node = None;
    }

    #[inline]
    pub fn at_entry(&mut self, cx: &Context, node: Node, value: Value) -> f32 {
        self.prepare(cx);
        match &cx.ssa.values[value] {
            info if info.node == node && info.is(ValueFlags::PHI) => self.of_phi[value],
            info => self.at_entry[cx.liveness.row(node).start + info.column.index()],
        }
    }

    /// Must come ahead of [`Self::outlook`].
    #[inline]
    pub fn look_out_of(&mut self, cx: &Context, node: Node) {
        if self.exit_node != Some(node) {
            self.prepare(cx);
            self.gather_exit(cx, node);
            self.exit_node = Some(node);
        }
    }

    #[inline]
    pub fn outlook(&self, cx: &Context, node: Node, step: StepId) -> Outlook<'_> {
        debug_assert_eq!(self.exit_node, Some(node));
        let (now, end) = (self.clock[step], self.clock[cx.ssa.leaving_step(node)] + 1.0);
        Outlook { clock: &self.clock, at_exit: &self.at_exit, now, to_exit: discount(end - now) }
    }

    #[inline(always)]
    fn gather_exit(&mut self, cx: &Context, node: Node) {
        let (at_exit, edges) =
            (&mut self.at_exit[..cx.liveness.row(node).len()], cx.cfg.edges_from(node));
        at_exit.fill(0.0);
        for edge in edges {
            let (ahead, share) =
                (self.at_entry[cx.liveness.row(edge.to)].as_chunks::<CHUNK>().0, edge.probability);
            for (sums, heats) in at_exit.as_chunks_mut::<CHUNK>().0.iter_mut().zip(ahead) {
                let (old, heats) = (*sums, *heats);
                *sums = core::array::from_fn(|n| old[n] + share * heats[n]);
            }
            for &phi in cx.ssa.phis.of(edge.to.index()) {
                if let Some(sum) =
                    at_exit.get_mut(cx.ssa.values[cx.ssa.source(phi, edge)].column.index())
                {
                    *sum += share * self.of_phi[phi];
                }
            }
        }
    }

    #[inline]
    fn prepare(&mut self, cx: &Context) {
        if self.clock.is_empty() {
            self.compute(cx);
        }
    }

    #[inline(never)]
    fn compute(&mut self, cx: &Context) {
        self.outermost.clear();
        for (node, info) in cx.cfg.node_ids().zip(&cx.cfg.nodes) {
            let mut next = 0.0;
            self.clock.extend(cx.ssa.steps.of(node.index()).iter().map(|step| {
                let length = if step.is(StepFlags::CALL) { CALL_DISTANCE } else { 1.0 };
                next += length;
                next - length
            }));
            if info.is_header
                && self.outermost.last().is_none_or(|&it| cx.cfg.nodes[it].last_in_loop < node)
            {
                self.outermost.push(node);
            }
        }
        self.at_entry.refill(cx.liveness.row(Node::new(cx.cfg.nodes.len() - 1)).end, 0.0);
        self.of_phi.refill(cx.ssa.values.len(), 0.0);
        self.at_exit.refill(64 * cx.liveness.plane_count(), 0.0);
        let mut next = cx.cfg.nodes.len();
        while let Some(node) = next.checked_sub(1).map(Node::new) {
            self.sweep(cx, node);
            // A second sweep carries heat round the back edges; more would add little.
            let again = self.outermost.pop_if(|header| *header == node);
            next = again.map_or(node.index(), |_| cx.cfg.nodes[node].last_in_loop.index() + 1);
        }
    }

    #[inline(always)]
    fn sweep(&mut self, cx: &Context, node: Node) {
        self.gather_exit(cx, node);
        let (ssa, liveness) = (&cx.ssa, &cx.liveness);
        let through = discount(self.clock[ssa.leaving_step(node)] + 1.0);
        let row = &mut self.at_entry[liveness.row(node)];
        for (heats, &sums) in
            row.as_chunks_mut::<CHUNK>().0.iter_mut().zip(self.at_exit.as_chunks().0)
        {
            *heats = sums.map(|sum| leaving(sum, through));
        }
        for used in liveness.first_uses(node) {
            match ssa.next_need(used.value, NextUse::at(used.step)) {
                NextUse::BEYOND => {}
                next => {
                    row[used.column] = next.step().map_or(MIN_HEAT, |it| discount(self.clock[it]))
                }
            }
        }
        for used in if has_folds_that_count(cx, node) { liveness.first_uses(node) } else { &[] } {
            row[used.column] *= weight_of_fold(cx, node, used.step, used.value).unwrap_or(1.0);
        }
        for plane in liveness.planes(node) {
            columns_in(plane, liveness.words[(node.index(), plane)].exports)
                .for_each(|it| row[it] = 0.0);
        }
        for &phi in ssa.phis.of(node.index()) {
            self.of_phi[phi] = core::mem::take(&mut row[ssa.values[phi].column]);
        }
    }
}
