//! Numbers the reachable vertices in reverse post-order, and has the graph's facts filled in.

use super::dominators::Dominators;
use super::frequency::Frequencies;
use super::graph::{Cfg, Edge, EdgeId, Node, NodeInfo};
use super::hubs::Arcs;
use crate::engine::collections::Refill;
use crate::engine::threads::{Awake, Banks, Divergence};
use crate::ir::{BlockId, Function, Span};
use crate::prelude::*;

#[derive(Debug, Default)]
pub(crate) struct CfgBuilder {
    arcs: Arcs,
    /// The vertices in depth-first pre-order, each with the place of its parent.
    pre_order: Vec<(u32, u32)>,
    post_order: Vec<u32>,
    /// The vertices being searched: the place of each, and its arcs that are still to be followed.
    stack: Vec<(u32, Span)>,
    pred_counts: Vec<u32>,
    dominators: Dominators,
    frequencies: Frequencies,
}

impl CfgBuilder {
    pub fn build(
        &mut self,
        function: &Function,
        divergence: &Divergence,
        calls: Option<&[bool]>,
        cfg: &mut Cfg,
    ) {
        self.arcs.build(function, divergence);
        self.search(function.blocks.len(), &mut cfg.node_of);
        self.number(function, divergence, cfg);
        let by_target =
            cfg.edges.iter().enumerate().map(|(id, it)| (it.to.index(), EdgeId::new(id)));
        cfg.preds.group(cfg.nodes.len(), by_target);
        cfg.sources.refill_from(
            cfg.preds.items.iter().map(|&it| (cfg.edges[it].from, cfg.edges[it].carries)),
        );
        let node_of = |vertex: u32| cfg.node_of[vertex as usize].unwrap_or_default();
        self.dominators
            .start(self.pre_order.iter().map(|&(vertex, parent)| (node_of(vertex), parent)));
        self.dominators.fill(cfg);
        cfg.node_of.truncate(function.blocks.len());
        let enters_sideways =
            |edge: &Edge| edge.to <= edge.from && !cfg.dominates(edge.to, edge.from);
        cfg.is_irreducible = cfg.has_loops && cfg.edges.iter().any(enters_sideways);
        self.frequencies.fill(cfg, calls);
    }

    /// Searches depth first from `root`, and gives each vertex that it reaches a node.
    fn search(&mut self, root: usize, node_of: &mut Vec<Option<Node>>) {
        let arcs = &self.arcs.lists;
        let all_of = |vertex| Span::new(arcs.range(vertex).start, arcs.range(vertex).end);
        node_of.refill(arcs.len(), None);
        self.post_order.clear();
        self.pre_order.refill(1, (root as u32, 0));
        self.stack.refill(1, (0, all_of(root)));
        while let Some((place, left)) = self.stack.last_mut() {
            let (place, start) = (*place, left.range().start);
            match arcs.items[left.range()]
                .iter()
                .rposition(|arc| node_of[arc.to as usize].is_none())
            {
                Some(position) => {
                    let to = arcs.items[start + position].to;
                    *left = Span::new(start, start + position);
                    node_of[to as usize] = Some(Cfg::ROOT);
                    self.stack.push((self.pre_order.len() as u32, all_of(to as usize)));
                    self.pre_order.push((to, place));
                }
                None => {
                    self.post_order.push(self.pre_order[place as usize].0);
                    self.stack.pop();
                }
            }
        }
        for (position, &vertex) in self.post_order.iter().rev().enumerate() {
            node_of[vertex as usize] = Some(Node::new(position));
        }
    }

    fn number(&mut self, function: &Function, divergence: &Divergence, cfg: &mut Cfg) {
        let Cfg { nodes, edges, node_of, has_loops, .. } = cfg;
        nodes.refill(self.post_order.len(), NodeInfo::default());
        edges.clear();
        *has_loops = false;
        self.pred_counts.refill(nodes.len(), 0);
        for (from, vertex) in self.post_order.iter().rev().map(|&it| it as usize).enumerate() {
            let (first, from) = (edges.len(), Node::new(from));
            for arc in self.arcs.lists.of(vertex) {
                let to =
                    node_of[arc.to as usize].expect("what a reachable node leads to is reachable");
                if to <= from {
                    (nodes[to].is_header, *has_loops) = (true, true);
                }
                if arc.rigid != Banks::None {
                    nodes[from].rigid_exit = Some(EdgeId::new(edges.len()));
                }
                let (target, rigid, carries, position) =
                    (arc.target, arc.rigid, arc.carries, self.pred_counts[to]);
                let (probability, frequency) = (arc.weight, 0.0);
                edges.push(Edge {
                    from,
                    to,
                    target,
                    position,
                    probability,
                    frequency,
                    rigid,
                    carries,
                });
                self.pred_counts[to] += 1;
            }
            let node = &mut nodes[from];
            (node.succs, node.is_hub) =
                (Span::new(first, edges.len()), vertex > function.blocks.len());
            node.awake = Awake::Never;
            if let Some(info) = function.blocks.get(vertex) {
                let block = BlockId::new(vertex);
                (node.block, node.insts, node.awake) =
                    (Some(block), info.insts, divergence.awake(block));
            }
        }
    }
}
