//! Where the function needs its frame.
//!
//! A later pass saves registers and moves the stack pointer around the smallest region that holds
//! every call, frame object, slot and callee-saved register: one with a single way in and a single
//! way out, outside any loop. This finds that region from the calls, the objects and the crowded nodes. The other phases keep the
//! nodes outside it free of slots and callee-saved registers, where that pays.

use super::cfg::{Cfg, Frequency, Node};
use super::liveness::Liveness;
use super::patterns::PatternFlags;
use super::ssa::Ssa;
use crate::engine::collections::Refill;
use crate::engine::machine::Machine;
use crate::engine::techniques::Technique;
use crate::prelude::*;
use crate::tables::BankId;

/// About how many instructions set up and take down a frame.
const FRAME_INSTRUCTIONS: f32 = 6.0;

#[derive(Debug, Default)]
pub(crate) struct Frame {
    /// The first and last node of the region, unless that is the whole function.
    region: Option<(Node, Node)>,
    /// How often it is set up.
    pub frequency: Frequency,
    /// For each node, while the region is sought.
    is_reached: Vec<bool>,
}

impl Frame {
    pub fn find(&mut self, machine: &Machine, cfg: &Cfg, ssa: &Ssa, liveness: &Liveness) {
        let is_user = |&node: &Node| {
            let is_crowded = |&bank: &BankId| {
                liveness.demand(node, bank) + machine.bank(bank).saved > machine.bank(bank).len
            };
            ssa.nodes[node].notes.intersects(PatternFlags::CALLS | PatternFlags::NAMES_OBJECT)
                || !machine.has_masks() && liveness.banks.iter().any(is_crowded)
        };
        let users = cfg.node_ids().filter(is_user);
        self.region = region(cfg, users, &mut self.is_reached).filter(|_| {
            machine.techniques.has(Technique::ShrinkWrapping) && !machine.setup.for_size
        });
        self.frequency = self.region.map_or(1.0, |(first, _)| cfg.nodes[first].frequency);
    }

    /// Whether a slot or a callee-saved register in `node` would widen the region.
    #[inline]
    pub fn is_outside(&self, cfg: &Cfg, node: Node) -> bool {
        self.region.is_some_and(|(first, last)| node > last || !cfg.dominates(first, node))
    }

    /// What that would cost, in instructions.
    pub fn cost_of_widening(&self) -> Frequency {
        FRAME_INSTRUCTIONS * (1.0 - self.frequency).max(0.0)
    }
}

fn region(
    cfg: &Cfg,
    users: impl DoubleEndedIterator<Item = Node> + Clone,
    is_reached: &mut Vec<bool>,
) -> Option<(Node, Node)> {
    let mut first =
        users.clone().try_fold(users.clone().next()?, |first, user| hoist(cfg, first, user))?;
    let last_user = users.clone().next_back()?;
    // Each round at least leaves one level of branching behind; a few catch all that matters.
    for _ in 0..4 {
        let last = funnel(cfg, first, last_user, is_reached)?;
        let is_shared_return = cfg.succs(last).len() == 0 && last > last_user;
        reach(cfg, users.clone(), is_reached);
        let mut strays = cfg.node_ids().filter(|&node| is_reached[node] && node < last);
        // A return that both kinds of path share is split off.
        if cfg.dominates(first, last)
            || is_shared_return && strays.all(|it| cfg.dominates(first, it))
        {
            return Some((first, last));
        }
        first = hoist(cfg, cfg.nodes[first].idom, first)?;
    }
    None
}

/// The nearest node outside any loop that dominates both, unless that is the entry.
fn hoist(cfg: &Cfg, mut above: Node, below: Node) -> Option<Node> {
    while !cfg.dominates(above, below) || cfg.nodes[above].is_in_loop {
        above = cfg.nodes[above].idom;
    }
    (cfg.nodes[above].idom != Cfg::ROOT).then_some(above)
}

/// The first node from `earliest` on, outside any loop, that every path from `start` passes.
fn funnel(cfg: &Cfg, start: Node, earliest: Node, is_reached: &mut Vec<bool>) -> Option<Node> {
    reach(cfg, [start].into_iter(), is_reached);
    let mut furthest = start;
    for node in cfg.node_ids().filter(|&node| is_reached[node]) {
        if node == furthest && node >= earliest && !cfg.nodes[node].is_in_loop {
            return Some(node);
        }
        furthest = furthest.max(cfg.succs(node).map(|edge| cfg.edges[edge].to).max()?);
    }
    None
}

/// Marks the nodes that forward edges lead to from `starts`, and those themselves.
fn reach(cfg: &Cfg, starts: impl Iterator<Item = Node>, is_reached: &mut Vec<bool>) {
    is_reached.refill(cfg.nodes.len(), false);
    starts.for_each(|start| is_reached[start] = true);
    for edge in &cfg.edges {
        is_reached[edge.to] |= is_reached[edge.from];
    }
}
