//! How badly a value wants a register.
//!
//! A value's *heat* is the chance that it will be read, discounted by the distance to that read. A
//! use in the next instruction gives 1; a use that is far away, behind a call, or on a cold branch
//! gives little. Evicting the coolest value is Belady's rule, weighted by frequency.

use crate::engine::cfg::Node;
use crate::engine::context::Context;
use crate::engine::liveness::{CHUNK, Column, NextUse};
use crate::engine::ssa::StepId;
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
    /// An entry table in which phis count as gaps, so that whole rows can be passed upwards.
    at_entry: Vec<f32>,
    /// For each value that is a phi.
    of_phi: Vec<f32>,
    /// For each column of `exit_node`.
    at_exit: Vec<f32>,
    exit_node: Option<Node>,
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
            None => leaving(self.at_exit[column], self.to_exit),
        }
    }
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

impl<'a> Heat<'a> {
    pub fn new(cx: &'a Context<'a>) -> Self {
        let [clock, at_entry, of_phi, at_exit] = [const { Vec::new() }; 4];
        Self { cx, clock, at_entry, of_phi, at_exit, exit_node: None }
    }

    #[inline]
    pub fn at_entry(&mut self, node: Node, column: Column) -> f32 {
        self.prepare();
        let position = self.cx.liveness.entry_row(node).start + column.index();
        match self.cx.liveness.phis[(node.index(), column.plane())] & column.bit() {
            0 => self.at_entry[position],
            _ => self.of_phi[self.cx.liveness.entries.items[position]],
        }
    }

    /// Must come ahead of [`Self::outlook`].
    #[inline]
    pub fn look_out_of(&mut self, node: Node) {
        if self.exit_node != Some(node) {
            self.prepare();
            self.gather_exit(node);
        }
    }

    #[inline]
    pub fn outlook(&self, node: Node, step: StepId) -> Outlook<'_> {
        debug_assert_eq!(self.exit_node, Some(node));
        let (now, end) = (self.clock[step], self.clock[self.cx.ssa.leaving_step(node)] + 1.0);
        Outlook { clock: &self.clock, at_exit: &self.at_exit, now, to_exit: discount(end - now) }
    }

    #[inline]
    fn gather_exit(&mut self, node: Node) {
        let (cx, liveness) = (self.cx, self.cx.liveness);
        self.exit_node = Some(node);
        let at_exit = &mut self.at_exit[..liveness.entry_row(node).len()];
        at_exit.fill(0.0);
        for edge in cx.cfg.succs(node).map(|edge| &cx.cfg.edges[edge]) {
            let ahead = self.at_entry[liveness.entry_row(edge.to)].as_chunks::<CHUNK>().0;
            for (sums, heats) in at_exit.as_chunks_mut::<CHUNK>().0.iter_mut().zip(ahead) {
                *sums = core::array::from_fn(|n| sums[n] + edge.probability * heats[n]);
            }
            for &phi in cx.ssa.phis.of(edge.to.index()) {
                let column = liveness.column[cx.ssa.source(phi, edge)];
                if let Some(sum) = at_exit.get_mut(column.index()) {
                    *sum += edge.probability * self.of_phi[phi];
                }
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
        self.clock.reserve(cx.ssa.steps.items.len());
        for node in cx.cfg.node_ids() {
            let mut next = 0.0;
            self.clock.extend(cx.ssa.steps.of(node.index()).iter().map(|step| {
                let now = next;
                next += if step.is_call { CALL_DISTANCE } else { 1.0 };
                now
            }));
        }
        self.at_entry = vec![0.0; cx.liveness.entries.items.len()];
        self.of_phi = vec![0.0; cx.ssa.values.len()];
        self.at_exit = vec![0.0; cx.liveness.greatest_width()];
        // The second sweep carries heat round the back edges; more would add little.
        for _ in 0..1 + usize::from(cx.cfg.has_loops) {
            cx.cfg.node_ids().rev().for_each(|node| self.sweep(node));
        }
        self.exit_node = None;
    }

    fn sweep(&mut self, node: Node) {
        self.gather_exit(node);
        let (ssa, liveness) = (self.cx.ssa, self.cx.liveness);
        let through = discount(self.clock[ssa.leaving_step(node)] + 1.0);
        let row = &mut self.at_entry[liveness.entry_row(node)];
        for (heats, sums) in
            row.as_chunks_mut::<CHUNK>().0.iter_mut().zip(self.at_exit.as_chunks().0)
        {
            *heats = sums.map(|sum| leaving(sum, through));
        }
        for used in liveness.first_uses(node) {
            row[used.column] = discount(self.clock[used.step]);
        }
        for &value in liveness.exports.of(node.index()) {
            row[liveness.column[value]] = 0.0;
        }
        for &phi in ssa.phis.of(node.index()) {
            self.of_phi[phi] = core::mem::take(&mut row[liveness.column[phi]]);
        }
    }
}
