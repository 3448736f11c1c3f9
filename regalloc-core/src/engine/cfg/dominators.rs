//! The dominator tree, by the Semi-NCA algorithm of Georgiadis, Tarjan and Werneck.

use super::{Cfg, Node};
use crate::ir::Span;
use crate::prelude::*;

/// A node of the depth-first tree. Those that it refers to are given by their place in pre-order.
#[derive(Clone, Copy)]
struct Vertex {
    /// Its parent at first, and in the end its immediate dominator.
    dominator: u32,
    semi: u32,
    /// A shortcut up the tree, and the least `semi` on the way there.
    ancestor: u32,
    least: u32,
}

/// `walk` has the nodes in depth-first pre-order, each with the place of its parent.
pub(super) fn fill(cfg: &mut Cfg, walk: &[(Node, u32)]) {
    let mut place = vec![0; walk.len()];
    (0..).zip(walk).for_each(|(at, &(node, _))| place[node] = at);
    let vertex =
        |&(_, up): &(Node, u32)| Vertex { dominator: up, semi: up, ancestor: up, least: up };
    let mut tree: Vec<Vertex> = walk.iter().map(vertex).collect();
    for (at, &(node, parent)) in walk.iter().enumerate().rev() {
        if let preds @ [_, _, ..] = cfg.preds(node) {
            let preds = preds.iter().map(|&edge| place[cfg.edges[edge].from]);
            let semi =
                preds.fold(parent, |semi, it| semi.min(least_above(&mut tree, it, at as u32)));
            (tree[at].semi, tree[at].least) = (semi, semi);
        }
    }
    for (at, &(node, mut dominator)) in walk.iter().enumerate() {
        while dominator > tree[at].semi {
            dominator = tree[dominator as usize].dominator;
        }
        tree[at].dominator = dominator;
        cfg.nodes[node].idom = walk[dominator as usize].0;
    }
    number_subtrees(cfg);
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

fn number_subtrees(cfg: &mut Cfg) {
    let mut sizes = vec![1; cfg.nodes.len()];
    for node in (1..cfg.nodes.len()).rev() {
        sizes[cfg.nodes[node].idom] += sizes[node];
    }
    let mut next_child = vec![1; cfg.nodes.len()];
    cfg.nodes[Cfg::ROOT].dominated = Span::new(0, sizes[Cfg::ROOT]);
    for node in cfg.node_ids().skip(1) {
        let idom = cfg.nodes[node].idom;
        let start = next_child[idom];
        next_child[idom] += sizes[node];
        next_child[node] = start + 1;
        cfg.nodes[node].dominated = Span::new(start, start + sizes[node]);
    }
}
