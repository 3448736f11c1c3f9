//! The control-flow graph, in a shape that the later phases need not worry about.
//!
//! Nodes are the reachable blocks in reverse post-order, after an empty root. An edge that cannot
//! be split and leads to a join has nowhere to put its moves, so such edges are bundled through a
//! *hub*: an empty node with one state, which each predecessor reaches before it leaves. A dispatch
//! of n² edges becomes 2n. The edges of parked threads are rigid too, for masked banks alone.
//!
//! ```text
//!     A   B   C            A   B   C
//!     |\ /|\ /|             \  |  /     rigid edges: moves go ahead of the terminators
//!     | X | X |     =>        hub
//!     |/ \|/ \|             /  |  \     moves go at the start of the target
//!     D   E   F            D   E   F
//! ```

mod divergence;
mod dominators;
mod frequency;
mod hubs;
#[cfg(test)]
mod tests;

pub(crate) use divergence::{Awake, Banks};

use super::lists::Lists;
use crate::Error;
use crate::entity::entity;
use crate::ir::{BlockId, Function, Span};
use crate::prelude::*;
use crate::tables::Target;
use divergence::Divergence;
use hubs::Graph;

entity! {
    /// A node, numbered in reverse post-order.
    pub(crate) struct Node(u32);
}
entity! {
    pub(crate) struct EdgeId(u32);
}

/// Executions per call of the function.
pub(crate) type Frequency = f32;

#[derive(Debug, Default)]
pub(crate) struct NodeInfo {
    /// The root and the hubs have no block, and can hold no code.
    pub block: Option<BlockId>,
    pub insts: Span,
    pub frequency: Frequency,
    pub idom: Node,
    /// The edge to a hub that must be in its final state before the terminators run.
    pub rigid_exit: Option<EdgeId>,
    pub is_hub: bool,
    pub awake: Awake,
    /// An edge leads back to it.
    pub is_header: bool,
    pub is_in_loop: bool,
    /// For a header, the last node of its loop.
    pub last_in_loop: Node,
    succs: Span,
    /// The node's subtree in a pre-order walk of the dominator tree.
    pub dominated: Span,
}

#[derive(Debug)]
pub(crate) struct Edge {
    pub from: Node,
    pub to: Node,
    /// The block that it leads to in the input. A rigid edge stands for many.
    pub target: Option<BlockId>,
    /// Its position among the predecessors of `to`.
    pub position: u32,
    pub probability: f32,
    pub frequency: Frequency,
    /// The banks whose moves go ahead of the terminators.
    pub rigid: Banks,
    /// The banks whose values flow along it.
    pub carries: Banks,
}

#[derive(Debug)]
pub(crate) struct Cfg {
    pub nodes: Vec<NodeInfo>,
    pub edges: Vec<Edge>,
    pub node_of: Vec<Option<Node>>,
    pub has_loops: bool,
    is_irreducible: bool,
    preds: Lists<EdgeId>,
}

impl Cfg {
    pub const ROOT: Node = Node::new(0);

    pub fn new(function: &Function, target: &Target) -> Result<Self, Error> {
        let divergence = Divergence::new(function, target)?;
        let cfg = Self::build(function, &divergence);
        divergence.refuse_side_entries(&cfg)?;
        Ok(cfg)
    }

    fn build(function: &Function, divergence: &Divergence) -> Self {
        let graph = Graph::with_hubs(function, divergence);
        let (post_order, pre_order) = graph.walk();
        let mut cfg = Self::number(&graph, &post_order, function.blocks.len());
        for node in &mut cfg.nodes {
            node.awake = node.block.map_or(Awake::Never, |block| divergence.awake(block));
            node.insts = node.block.map_or(Span::default(), |block| function.blocks[block].insts);
        }
        let walk = pre_order.iter().filter_map(|&(it, parent)| Some((cfg.node_of[it]?, parent)));
        let walk: Vec<_> = walk.collect();
        cfg.node_of.truncate(function.blocks.len());
        dominators::fill(&mut cfg, &walk);
        let enters_sideways =
            |edge: &Edge| edge.to <= edge.from && !cfg.dominates(edge.to, edge.from);
        cfg.is_irreducible = cfg.has_loops && cfg.edges.iter().any(enters_sideways);
        frequency::fill(&mut cfg);
        cfg
    }

    fn number(graph: &Graph, post_order: &[usize], block_count: usize) -> Self {
        let mut node_of = vec![None; graph.len()];
        for (position, &vertex) in post_order.iter().rev().enumerate() {
            node_of[vertex] = Some(Node::new(position));
        }
        let mut nodes: Vec<NodeInfo> = post_order.iter().map(|_| NodeInfo::default()).collect();
        let mut edges = Vec::with_capacity(graph.arcs.items.len());
        let mut pred_counts = vec![0; post_order.len()];
        for (from, &vertex) in post_order.iter().rev().enumerate() {
            let first = edges.len();
            for arc in graph.arcs.of(vertex) {
                let to = node_of[arc.to].expect("what a reachable node leads to is reachable");
                nodes[to].is_header |= to.index() <= from;
                if arc.rigid != Banks::None {
                    nodes[from].rigid_exit = Some(EdgeId::new(edges.len()));
                }
                edges.push(Edge {
                    from: Node::new(from),
                    to,
                    target: arc.target,
                    position: pred_counts[to],
                    probability: arc.weight,
                    frequency: 0.0,
                    rigid: arc.rigid,
                    carries: arc.carries,
                });
                pred_counts[to] += 1;
            }
            nodes[from].succs = Span::new(first, edges.len());
            nodes[from].block = (vertex < block_count).then(|| BlockId::new(vertex));
            nodes[from].is_hub = vertex > block_count;
        }
        let by_target =
            edges.iter().enumerate().map(|(id, e)| (e.to.index() as u32, EdgeId::new(id)));
        let preds = Lists::grouped(nodes.len(), by_target);
        let has_loops = nodes.iter().any(|node| node.is_header);
        Self { nodes, edges, node_of, has_loops, is_irreducible: false, preds }
    }

    pub fn node_ids(&self) -> impl DoubleEndedIterator<Item = Node> + Clone + use<> {
        (0..self.nodes.len()).map(Node::new)
    }

    pub fn edge_ids(&self) -> impl Iterator<Item = EdgeId> + use<> {
        (0..self.edges.len()).map(EdgeId::new)
    }

    #[inline]
    pub fn succs(&self, node: Node) -> impl ExactSizeIterator<Item = EdgeId> + use<> {
        self.nodes[node].succs.range().map(EdgeId::new)
    }

    /// The edges into `node`, those from earlier nodes first.
    #[inline]
    pub fn preds(&self, node: Node) -> &[EdgeId] {
        self.preds.of(node.index())
    }

    #[inline]
    pub fn dominates(&self, above: Node, below: Node) -> bool {
        self.nodes[above].dominated.range().contains(&self.nodes[below].dominated.range().start)
    }

    /// Whether some loop has more than one entry.
    pub fn is_irreducible(&self) -> bool {
        self.is_irreducible
    }

    /// Whether code on `edge` would need a block of its own.
    pub fn is_critical(&self, edge: EdgeId) -> bool {
        let edge = &self.edges[edge];
        self.succs(edge.from).len() > 1 && self.preds(edge.to).len() > 1
    }
}
