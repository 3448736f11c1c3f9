//! Chooses where each spilled value is stored.
//!
//! A value never changes, so one store serves every eviction that it dominates. Between a def and
//! the places that need the slot lies a piece of the dominator tree; this finds the cheapest cut
//! through it. A value that is evicted only on a cold path is stored there, and one that is evicted
//! in a loop is stored ahead of the loop.

use super::borders::Borders;
use super::passes::{Deadline, Spiller};
use super::slots::Slots;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::{EdgeId, Frequency, Node};
use crate::engine::analyse::ssa::{Def, Value};
use crate::engine::collections::{Lists, Refill};
use crate::engine::techniques::Technique;
use crate::engine::threads::Awake;
use crate::prelude::*;

/// One store is smaller than several, so it wins a near tie.
const SIZE_BIAS: f32 = 0.65;
/// A store during an exclusive access is the last resort, and is then refused.
const EXCLUSIVE_COST: f32 = 1e30;

/// The stores that do not follow a def. Those that do are in its lane's fate.
#[derive(Debug, Default)]
pub(crate) struct Stores {
    /// What each node stores first of all.
    pub at_entry: Lists<Value>,
    pub on_edge: Lists<Value>,
}

/// What the search knows about one node for the value at hand.
#[derive(Clone, Copy, Debug, Default)]
struct Choice {
    value: Value,
    /// The cost of serving its deadlines without storing here.
    below: Frequency,
    stores_here: bool,
    /// The slot is valid throughout the node's subtree.
    is_served: bool,
}

#[derive(Debug, Default)]
pub(super) struct StorePlacer {
    /// For each node.
    choices: Vec<Choice>,
    /// The dominator tree between one value's def and its deadlines, parents first.
    tree: Vec<Node>,
    at_entry: Vec<(Node, Value)>,
    on_edge: Vec<(EdgeId, Value)>,
}

impl StorePlacer {
    pub fn place(&mut self, cx: &Context, spiller: &mut Spiller, slots: &Slots, out: &mut Stores) {
        let Spiller { borders, walker, deadlines, .. } = spiller;
        // An input that does not share its phi's slot is written there by the edge's own moves.
        deadlines.retain_mut(|it| {
            it.edge.take_if(|edge| {
                cx.cfg.edges[*edge].rigid.include(cx.ssa.values[it.value].is_masked())
            });
            slots.of(it.value).is_some() && slots.of(it.value) == slots.of(it.owner)
        });
        deadlines.sort_unstable_by_key(|it| (it.value, it.edge));
        self.choices
            .refill(if deadlines.is_empty() { 0 } else { cx.cfg.nodes.len() }, Choice::default());
        self.at_entry.clear();
        self.on_edge.clear();
        for deadlines in deadlines.chunk_by(|a, b| a.value == b.value) {
            let (value, info) = (deadlines[0].value, &cx.ssa.values[deadlines[0].value]);
            self.grow(cx, deadlines);
            self.cut(cx, borders, value);
            for &node in self.tree.iter().filter(|&&node| self.choices[node].stores_here) {
                match info.def() {
                    Def::Step(step) if info.node == node => {
                        let lane =
                            cx.ssa.step(step).writes().find(|&it| cx.ssa.lanes[it].value == value);
                        lane.into_iter().for_each(|it| walker.notes.fates[it].is_stored = true);
                    }
                    _ => self.at_entry.push((node, value)),
                }
            }
            let unserved = deadlines.iter().filter(|it| !self.choices[it.node].is_served);
            self.on_edge.extend(unserved.filter_map(|it| Some((it.edge?, value))));
        }
        self.on_edge.dedup();
        out.at_entry
            .group(cx.cfg.nodes.len(), self.at_entry.iter().map(|&(node, it)| (node.index(), it)));
        out.on_edge
            .group(cx.cfg.edges.len(), self.on_edge.iter().map(|&(edge, it)| (edge.index(), it)));
    }

    fn grow(&mut self, cx: &Context, deadlines: &[Deadline]) {
        self.tree.clear();
        for &Deadline { value, node: last, edge, .. } in deadlines {
            let mut node = last;
            while self.choices[node].value != value {
                self.choices[node] = Choice { value, ..Choice::default() };
                self.tree.push(node);
                if node != cx.ssa.values[value].node {
                    node = cx.cfg.nodes[node].idom;
                }
            }
            self.choices[last].below +=
                edge.map_or(f32::INFINITY, |edge| match &cx.cfg.edges[edge] {
                    info if cx.exclusive.covers(&cx.ssa, info) => EXCLUSIVE_COST,
                    info if cx.cfg.is_critical(edge) => {
                        info.frequency * (1.0 + cx.machine.prices.jump / cx.machine.prices.spill)
                    }
                    info => info.frequency,
                });
        }
        self.tree.sort_unstable();
    }

    fn cut(&mut self, cx: &Context, borders: &Borders, value: Value) {
        let (cfg, is_choosy) = (&cx.cfg, cx.uses(Technique::StorePlacement));
        for (position, &node) in self.tree.iter().enumerate().rev() {
            let here = cost_of_storing(cx, borders, value, node);
            let choice = &mut self.choices[node];
            choice.is_served =
                here.is_some_and(|here| here * SIZE_BIAS <= choice.below || !is_choosy);
            choice.stores_here = choice.is_served && here != Some(0.0);
            let cost = here.filter(|_| choice.is_served).unwrap_or(choice.below);
            if position > 0 {
                self.choices[cfg.nodes[node].idom].below += cost;
            }
        }
        for &node in &self.tree[1..] {
            if self.choices[cfg.nodes[node].idom].is_served {
                (self.choices[node].is_served, self.choices[node].stores_here) = (true, false);
            }
        }
    }
}

/// Whether a store at the value's def, or else at the start of `node`, would be made during an
/// exclusive access. One that can wait for the end of the access in that node is not.
fn disturbs_an_access(cx: &Context, value: Value, node: Node) -> bool {
    let (exclusive, ssa) = (&cx.exclusive, &cx.ssa);
    if exclusive.is_absent() {
        return false;
    }
    let at_def = exclusive.at_def(ssa, value);
    let is_def_node = ssa.values[value].node == node;
    let access = if is_def_node { at_def } else { exclusive.ahead_of(ssa.first_step(node)) };
    access.is_some() && (access != at_def || access == exclusive.ahead_of(ssa.leaving_step(node)))
}

/// Nothing if the slot is valid on entry, and `None` if the node has no place for a store.
fn cost_of_storing(cx: &Context, borders: &Borders, value: Value, node: Node) -> Option<Frequency> {
    let info = &cx.ssa.values[value];
    let widening = if cx.is_frameless(node) { cx.frame.cost_of_widening() } else { 0.0 };
    let frequency = match disturbs_an_access(cx, value, node) {
        true => EXCLUSIVE_COST,
        false => cx.cfg.nodes[node].frequency + widening,
    };
    match info.def() {
        Def::Step(step) if info.node == node => {
            (step != cx.ssa.leaving_step(node)).then_some(frequency)
        }
        _ if borders.at_entry(node, info.column).in_slot => Some(0.0),
        _ if info.is_masked() && cx.cfg.nodes[node].awake == Awake::Never => None,
        _ => cx.cfg.nodes[node].block.map(|_| frequency),
    }
}
