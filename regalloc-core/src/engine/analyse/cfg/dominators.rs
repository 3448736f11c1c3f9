//! The dominator tree, by the Semi-NCA algorithm of Georgiadis, Tarjan and Werneck.

use super::graph::{Cfg, Node};
use crate::engine::collections::Refill;
use crate::ir::Span;
use crate::prelude::*;

/// A node of the depth-first tree. Those that it refers to are given by their place in pre-order.
#[derive(Clone, Copy, Debug)]
struct Vertex {
    node: Node,
    /// Its parent at first, and in the end its immediate dominator.
    dominator: u32,
    semi: u32,
    /// A shortcut up the tree, and the least `semi` on the way there.
    ancestor: u32,
    least: u32,
}

#[derive(Debug, Default)]
pub(super) struct Dominators {
    tree: Vec<Vertex>,
    /// For each node, its place in `tree`; and later the size of its subtree, then where the next
    /// child's starts.
    numbers: Vec<u32>,
}

impl Dominators {
    /// `walk` has the nodes in depth-first pre-order, each with the place of its parent.
    pub fn start(&mut self, walk: impl Iterator<Item = (Node, u32)>) {
        let vertex = |(node, up)| Vertex { node, dominator: up, semi: up, ancestor: up, least: up };
        self.tree.refill_from(walk.map(vertex));
    }

    pub fn fill(&mut self, cfg: &mut Cfg) {
        let (tree, place) = (&mut self.tree[..], &mut self.numbers);
        place.refill(tree.len(), 0);
        (0..).zip(&*tree).for_each(|(at, vertex)| place[vertex.node] = at);
        for at in (0..tree.len()).rev() {
            if let preds @ [_, _, ..] = cfg.sources(tree[at].node) {
                let preds = preds.iter().map(|&(from, _)| place[from]);
                let semi = preds.fold(tree[at].dominator, |semi, it| {
                    semi.min(least_above(tree, it, at as u32))
                });
                (tree[at].semi, tree[at].least) = (semi, semi);
            }
        }
        for at in 0..tree.len() {
            let Vertex { node, mut dominator, semi, .. } = tree[at];
            while dominator > semi {
                dominator = tree[dominator as usize].dominator;
            }
            tree[at].dominator = dominator;
            cfg.nodes[node].idom = tree[dominator as usize].node;
        }
        self.number_subtrees(cfg);
    }

    fn number_subtrees(&mut self, cfg: &mut Cfg) {
        self.numbers.fill(1);
        let numbers = &mut self.numbers[..cfg.nodes.len()];
        for (node, info) in cfg.nodes.iter().enumerate().skip(1).rev() {
            numbers[info.idom] += numbers[node];
        }
        cfg.nodes[Cfg::ROOT].dominated = Span::new(0, numbers.len());
        numbers[Cfg::ROOT] = 1;
        for (node, info) in cfg.nodes.iter_mut().enumerate().skip(1) {
            let (start, size) = (numbers[info.idom], numbers[node]);
            (numbers[info.idom], numbers[node]) = (start + size, start + 1);
            info.dominated = Span::new(start as usize, (start + size) as usize);
        }
    }
}

/// The earliest place from which a path leads to `at` through places after `limit` alone.
fn least_above(tree: &mut [Vertex], mut at: u32, limit: u32) -> u32 {
    let mut least = at;
    while at > limit {
        let above = tree[tree[at as usize].ancestor as usize];
        let vertex = &mut tree[at as usize];
        if vertex.ancestor > limit {
            (vertex.ancestor, vertex.least) = (above.ancestor, vertex.least.min(above.least));
        }
        (least, at) = (least.min(vertex.least), vertex.ancestor);
    }
    least
}
