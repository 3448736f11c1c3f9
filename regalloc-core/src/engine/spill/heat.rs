//! How badly a value wants a register.
//!
//! A value's *heat* is the chance that it will be read, discounted by the distance to that read. A
//! use in the next instruction gives 1; a use that is far away, behind a call, or on a cold branch
//! gives little. Evicting the coolest value is Belady's rule, weighted by frequency.

use crate::engine::cfg::Node;
use crate::engine::context::Context;
use crate::engine::liveness::NextUse;
use crate::engine::ssa::{StepId, Value};

/// The distance, in instructions, that halves heat.
const HALF_DISTANCE: f32 = 40.0;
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
        (self.at_exit[value] * discount(remaining)).max(MIN_HEAT)
    }

    #[inline(never)]
    fn gather_exit(&mut self, node: Node) {
        let cx = self.cx;
        self.exit_node = Some(node);
        for edge in cx.cfg.succs(node) {
            cx.liveness
                .sources
                .of(edge.index())
                .iter()
                .for_each(|&source| self.at_exit[source] = 0.0);
        }
        for edge in cx.cfg.succs(node) {
            let probability = cx.cfg.edges[edge].probability;
            for crossing in cx.across(edge) {
                let heat = &mut self.at_exit[crossing.source];
                *heat = (*heat + probability * self.at_entry[crossing.entry]).min(1.0);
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
                for (position, value) in cx.liveness.at_entry(node) {
                    self.at_entry[position] =
                        self.seen_from(node, 0.0, value, cx.liveness.first_use[position]);
                }
            }
            self.exit_node = None;
        }
    }
}
