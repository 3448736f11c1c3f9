//! How badly a value wants a register.
//!
//! A value's *heat* is the chance that it will be read, discounted by the distance to that read. A
//! use in the next instruction gives 1; a use that is far away, behind a call, or on a cold branch
//! gives little. Evicting the coolest value is Belady's rule, weighted by frequency.

use crate::engine::cfg::Node;
use crate::engine::context::Context;
use crate::engine::liveness::NextUse;
use crate::engine::ssa::{StepId, Value};
use crate::prelude::*;

/// The distance, in instructions, that halves heat.
const HALF_DISTANCE: f32 = 80.0;
/// Registers that survive a call are scarce, so holding one across it is like a long wait.
const CALL_DISTANCE: f32 = 25.0;
/// Keeps the arithmetic out of the slow subnormal range.
const MIN_HEAT: f32 = 1e-20;

/// Worked out on first use, since most functions never run short of registers.
pub(super) struct Heat<'a> {
    cx: &'a Context<'a>,
    /// The distance of each step from the start of its node.
    clock: Vec<f32>,
    /// An entry table.
    at_entry: Vec<f32>,
    /// For each value that is live out of `exit_node`.
    at_exit: Vec<f32>,
    exit_node: Option<Node>,
}

fn discount(distance: f32) -> f32 {
    HALF_DISTANCE / (HALF_DISTANCE + distance)
}

/// A value that goes into several phis adds up to more than certainty.
#[inline]
fn leaving(at_exit: f32, discount: f32) -> f32 {
    (at_exit * discount).clamp(MIN_HEAT, discount)
}

impl<'a> Heat<'a> {
    pub fn new(cx: &'a Context<'a>) -> Self {
        Self { cx, clock: Vec::new(), at_entry: Vec::new(), at_exit: Vec::new(), exit_node: None }
    }

    pub fn at_entry(&mut self, position: usize) -> f32 {
        self.prepare();
        self.at_entry[position]
    }

    /// The heat at `step` of a live value whose next use is `next`.
    #[inline]
    pub fn at_step(&mut self, node: Node, step: StepId, value: Value, next: NextUse) -> f32 {
        self.prepare();
        self.seen_from(node, self.clock[step], value, next)
    }

    #[inline(always)]
    fn seen_from(&mut self, node: Node, now: f32, value: Value, next: NextUse) -> f32 {
        if let Some(step) = next.step() {
            return discount(self.clock[step] - now);
        }
        if self.exit_node != Some(node) {
            self.gather_exit(node);
        }
        let remaining = self.clock[self.cx.ssa.leaving_step(node)] + 1.0 - now;
        leaving(self.at_exit[value], discount(remaining))
    }

    #[inline(never)]
    fn gather_exit(&mut self, node: Node) {
        let cx = self.cx;
        self.exit_node = Some(node);
        let at_exit = &mut self.at_exit[..];
        for edge in cx.cfg.succs(node) {
            cx.liveness.sources.of(edge.index()).iter().for_each(|&source| at_exit[source] = 0.0);
        }
        for edge in cx.cfg.succs(node) {
            let probability = cx.cfg.edges[edge].probability;
            let ahead = &self.at_entry[cx.liveness.entries.range(cx.cfg.edges[edge].to.index())];
            for (&source, heat) in cx.liveness.sources.of(edge.index()).iter().zip(ahead) {
                at_exit[source] += probability * heat;
            }
        }
    }

    #[inline]
    fn prepare(&mut self) {
        if self.clock.is_empty() {
            self.compute();
        }
    }

    #[cold]
    fn compute(&mut self) {
        let cx = self.cx;
        for node in cx.cfg.node_ids() {
            let mut now = 0.0;
            for step in cx.ssa.steps.of(node.index()) {
                self.clock.push(now);
                now += if step.is_call { CALL_DISTANCE } else { 1.0 };
            }
        }
        self.at_entry.resize(cx.liveness.entries.items.len(), 0.0);
        self.at_exit.resize(cx.ssa.values.len(), 0.0);
        // The second sweep carries heat round the back edges; more would add little.
        for _ in 0..1 + usize::from(cx.cfg.has_loops) {
            for node in cx.cfg.node_ids().rev() {
                self.sweep(node);
            }
        }
        self.exit_node = None;
    }

    fn sweep(&mut self, node: Node) {
        self.gather_exit(node);
        let (liveness, row) = (self.cx.liveness, self.cx.liveness.entries.range(node.index()));
        let through = discount(self.clock[self.cx.ssa.leaving_step(node)] + 1.0);
        let values =
            liveness.entries.items[row.clone()].iter().zip(&liveness.first_use[row.clone()]);
        for (heat, (&value, next)) in self.at_entry[row].iter_mut().zip(values) {
            *heat = next
                .step()
                .map_or(leaving(self.at_exit[value], through), |step| discount(self.clock[step]));
        }
    }
}
