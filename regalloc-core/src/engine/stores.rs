//! Chooses where each spilled value is stored.
//!
//! A value never changes, so one store serves every eviction that it dominates. Between a def and
//! the places that need the slot lies a piece of the dominator tree; this finds the cheapest cut
//! through it. A value that is evicted only on a cold path is stored there, and one that is evicted
//! in a loop is stored ahead of the loop.

use super::cfg::{Awake, EdgeId, Frequency, Node};
use super::context::Context;
use super::lists::Lists;
use super::slots::Slots;
use super::spill::Plan;
use super::ssa::{Def, Value};
use crate::Technique;
use crate::prelude::*;

/// A store on a critical edge also costs a jump.
const SPLIT_EDGE_COST: f32 = 2.0;
/// One store is smaller than several, so it wins a near tie.
const SIZE_BIAS: f32 = 0.8;
/// A store during an exclusive access is the last resort, and is then refused.
const EXCLUSIVE_COST: f32 = 1e30;

#[derive(Debug)]
pub(crate) struct Stores {
    /// For each value, whether the step that defines it is followed by its store.
    pub after_def: Vec<bool>,
    /// What each node stores first of all.
    pub at_entry: Lists<Value>,
    pub on_edge: Lists<Value>,
}

/// A place by which a slot must be valid.
#[derive(Clone, Copy, Debug, Default)]
struct Deadline {
    node: Node,
    /// It is on this edge out of the node, not within the node.
    edge: Option<EdgeId>,
}

/// What the search knows about one node for the value at hand.
#[derive(Clone, Copy, Default)]
struct Choice {
    value: Value,
    /// The cost of serving its deadlines without storing here.
    below: Frequency,
    stores_here: bool,
    /// The slot is valid throughout the node's subtree.
    is_served: bool,
}

impl Stores {
    pub fn place(cx: &Context, plan: &Plan, slots: &Slots) -> Self {
        let mut after_def = vec![false; cx.ssa.values.len()];
        if slots.slots.is_empty() {
            let [at_entry, on_edge] = [cx.cfg.nodes.len(), cx.cfg.edges.len()].map(Lists::empty);
            return Self { after_def, at_entry, on_edge };
        }
        let (mut at_entry, mut on_edge) = (Vec::new(), Vec::new());
        let mut tree = Tree { cx, plan, choices: Vec::new(), nodes: Vec::new() };
        let deadlines = deadlines(cx, plan, slots);
        for deadlines in deadlines.chunk_by(|a, b| a.0 == b.0) {
            let value = deadlines[0].0;
            let deadlines = || deadlines.iter().map(|&(_, deadline)| deadline);
            tree.grow(value, deadlines());
            tree.cut(value);
            for &node in tree.nodes.iter().filter(|&&node| tree.choices[node].stores_here) {
                match cx.ssa.values[value] {
                    info if info.node == node && matches!(info.def, Def::Step(_)) => {
                        after_def[value] = true
                    }
                    _ => at_entry.push((node.index() as u32, value)),
                }
            }
            let unserved = deadlines().filter(|deadline| !tree.choices[deadline.node].is_served);
            on_edge.extend(
                unserved.filter_map(|deadline| Some((deadline.edge?.index() as u32, value))),
            );
        }
        on_edge.dedup();
        Self {
            after_def,
            at_entry: Lists::group(cx.cfg.nodes.len(), &at_entry),
            on_edge: Lists::group(cx.cfg.edges.len(), &on_edge),
        }
    }
}

/// In order of values.
fn deadlines(cx: &Context, plan: &Plan, slots: &Slots) -> Vec<(Value, Deadline)> {
    let within = |&(value, node): &(Value, Node)| (value, Deadline { node, edge: None });
    let mut deadlines: Vec<_> = plan.unsaved.iter().map(within).collect();
    for edge in cx.edges_into_joins() {
        let info = &cx.cfg.edges[edge];
        // An input that does not share its phi's slot is written there by the edge's own moves.
        let unsaved = plan.unsaved_on(cx, edge).filter(|c| slots.of(c.source) == slots.of(c.value));
        deadlines.extend(unsaved.map(|crossing| {
            let edge = Some(edge).filter(|&edge| !cx.is_rigid(edge, &crossing));
            (crossing.source, Deadline { node: info.from, edge })
        }));
    }
    deadlines.retain(|&(value, _)| slots.of(value).is_some());
    deadlines.sort_by_key(|&(value, _)| value);
    deadlines
}

/// The dominator tree between one value's def and its deadlines.
struct Tree<'a> {
    cx: &'a Context<'a>,
    plan: &'a Plan,
    choices: Vec<Choice>,
    /// Parents first.
    nodes: Vec<Node>,
}

impl Tree<'_> {
    fn grow(&mut self, value: Value, deadlines: impl Iterator<Item = Deadline>) {
        let cfg = &self.cx.cfg;
        self.choices.resize(cfg.nodes.len(), Choice::default());
        self.nodes.clear();
        for deadline in deadlines {
            let mut node = deadline.node;
            while self.choices[node].value != value {
                self.choices[node] = Choice { value, ..Choice::default() };
                self.nodes.push(node);
                if node != self.cx.ssa.values[value].node {
                    node = cfg.nodes[node].idom;
                }
            }
            self.choices[deadline.node].below +=
                deadline.edge.map_or(f32::INFINITY, |edge| match &cfg.edges[edge] {
                    info if self.cx.exclusive.covers(self.cx.ssa, info) => EXCLUSIVE_COST,
                    info if cfg.is_critical(edge) => info.frequency * SPLIT_EDGE_COST,
                    info => info.frequency,
                });
        }
        self.nodes.sort_unstable();
    }

    fn cut(&mut self, value: Value) {
        let (cfg, is_choosy) = (self.cx.cfg, self.cx.uses(Technique::StorePlacement));
        for (position, &node) in self.nodes.iter().enumerate().rev() {
            let here = self.cost_of_storing(value, node);
            let choice = &mut self.choices[node];
            choice.is_served =
                here.is_some_and(|here| here * SIZE_BIAS <= choice.below || !is_choosy);
            choice.stores_here = choice.is_served && here != Some(0.0);
            let cost = here.filter(|_| choice.is_served).unwrap_or(choice.below);
            if position > 0 {
                self.choices[cfg.nodes[node].idom].below += cost;
            }
        }
        for &node in &self.nodes[1..] {
            if self.choices[cfg.nodes[node].idom].is_served {
                (self.choices[node].is_served, self.choices[node].stores_here) = (true, false);
            }
        }
    }

    /// Whether a store at the value's def, or else at the start of `node`, would be made during an
    /// exclusive access. One that can wait for the end of the access in that node is not.
    fn disturbs_an_access(&self, value: Value, node: Node) -> bool {
        let Context { exclusive, ssa, .. } = self.cx;
        if exclusive.is_absent() {
            return false;
        }
        let at_def = exclusive.at_def(ssa, value);
        let is_home = ssa.values[value].node == node;
        let access = if is_home { at_def } else { exclusive.ahead_of(ssa.first_step(node)) };
        access.is_some()
            && (access != at_def || access == exclusive.ahead_of(ssa.leaving_step(node)))
    }

    /// Nothing if the slot is valid on entry, and `None` if the node has no place for a store.
    fn cost_of_storing(&self, value: Value, node: Node) -> Option<Frequency> {
        let (cx, info) = (self.cx, &self.cx.ssa.values[value]);
        let widening = if cx.is_frameless(node) { cx.frame.cost_of_widening() } else { 0.0 };
        let frequency = match self.disturbs_an_access(value, node) {
            true => EXCLUSIVE_COST,
            false => cx.cfg.nodes[node].frequency + widening,
        };
        match info.def {
            Def::Step(step) if info.node == node => {
                (step != cx.ssa.leaving_step(node)).then_some(frequency)
            }
            _ if self.plan.at_entry(node, cx.liveness.column[value]).in_slot => Some(0.0),
            _ if info.masked && cx.cfg.nodes[node].awake == Awake::Never => None,
            _ => cx.cfg.nodes[node].block.map(|_| frequency),
        }
    }
}
