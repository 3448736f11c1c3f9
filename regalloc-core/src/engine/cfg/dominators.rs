//! The dominator tree, by iterating over nodes in reverse post-order.

use super::{Cfg, Node};
use crate::ir::Span;
use crate::prelude::*;

pub(super) fn fill(cfg: &mut Cfg) {
    // The first sweep leaves out edges from nodes that it has not reached yet.
    sweep(cfg, |from, to| from < to);
    while cfg.has_loops && sweep(cfg, |_, _| true) {}
    number_subtrees(cfg);
}

/// Returns whether anything changed.
fn sweep(cfg: &mut Cfg, counts: impl Fn(Node, Node) -> bool) -> bool {
    let mut changed = false;
    for node in cfg.node_ids().skip(1) {
        // Latest first: the common ancestor then only climbs, however many edges there are.
        let preds = cfg.preds(node).iter().rev().map(|&edge| cfg.edges[edge].from);
        let idom =
            preds.filter(|&from| counts(from, node)).reduce(|a, b| common_ancestor(cfg, a, b));
        let idom = idom.expect("every node but the root has an earlier predecessor");
        changed |= cfg.nodes[node].idom != idom;
        cfg.nodes[node].idom = idom;
    }
    changed
}

fn common_ancestor(cfg: &Cfg, mut a: Node, mut b: Node) -> Node {
    while a != b {
        let later = if a > b { &mut a } else { &mut b };
        *later = cfg.nodes[*later].idom;
    }
    a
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
