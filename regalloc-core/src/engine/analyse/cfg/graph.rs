//! Nodes and edges.

use crate::engine::collections::Lists;
use crate::engine::threads::{Awake, Banks};
use crate::entity::entity;
use crate::ir::{BlockId, Span};
use crate::prelude::*;

entity! {
    /// A node, numbered in reverse post-order.
    pub(crate) struct Node(u32);
}
entity! {
    pub(crate) struct EdgeId(u32);
}

/// The share of the jumps of blocks on edges that stay. The others are laid out as fall-throughs.
pub(crate) const JUMPS_THAT_STAY: f32 = 0.5;

/// Executions per call of the function.
pub(crate) type Frequency = f32;

#[derive(Clone, Debug, Default)]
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
    pub(super) succs: Span,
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

#[derive(Debug, Default)]
pub(crate) struct Cfg {
    pub nodes: Vec<NodeInfo>,
    pub edges: Vec<Edge>,
    pub node_of: Vec<Option<Node>>,
    pub has_loops: bool,
    /// Some loop has more than one entry.
    pub is_irreducible: bool,
    pub(super) preds: Lists<EdgeId>,
    /// Parallel to `preds`.
    pub(super) sources: Vec<(Node, Banks)>,
}

impl Cfg {
    pub const ROOT: Node = Node::new(0);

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

    /// Where each of those edges starts, and the banks that it carries.
    #[inline]
    pub fn sources(&self, node: Node) -> &[(Node, Banks)] {
        &self.sources[self.preds.range(node.index())]
    }

    #[inline]
    pub fn dominates(&self, above: Node, below: Node) -> bool {
        self.nodes[above].dominated.range().contains(&self.nodes[below].dominated.range().start)
    }

    #[inline]
    pub fn edges_from(&self, node: Node) -> &[Edge] {
        &self.edges[self.nodes[node].succs.range()]
    }

    /// Whether code on `edge` would need a block of its own.
    pub fn is_critical(&self, edge: EdgeId) -> bool {
        let edge = &self.edges[edge];
        self.succs(edge.from).len() > 1 && self.preds(edge.to).len() > 1
    }
}
