//! How often each node and edge runs.
//!
//! One unit of flow is pushed through each loop, inner loops first. The share that comes back to
//! the header gives the loop's trip count, which scales the flow when an outer loop passes through.
//! A node is visited for its innermost loop alone: to the loops around that, its flow is a fixed
//! share of its header's. An irreducible loop is measured from its first node, which is close
//! enough.

use super::graph::{Cfg, Node};
use super::guesses;
use crate::engine::collections::{Lists, Refill};
use crate::prelude::*;

/// The trip count of a loop that never seems to end.
const MAX_TRIPS: f32 = 4096.0;
/// Where no weights are given, staying in a loop is this much likelier than leaving it.
const STAY_WEIGHT: f32 = 15.0;
/// Keeps sums of frequencies far from overflow, and cold code from being free.
const FREQUENCY_RANGE: (f32, f32) = (1e-9, 1e9);

#[derive(Debug, Default)]
pub(super) struct Frequencies {
    /// The nodes of each loop in order, inner loops first. An inner loop's header stands for it.
    loops: Lists<Node>,
    nest: Nest,
    /// For each node, how many loops it is in.
    depth: Vec<u32>,
    /// How often each header runs for each time that its loop is entered, and 1 for other nodes.
    trips: Vec<f32>,
}

impl Frequencies {
    /// With `calls`, which tells for each block whether it has any, guessed weights are revised.
    pub fn fill(&mut self, cfg: &mut Cfg, calls: Option<&[bool]>) {
        self.depth.refill(cfg.nodes.len(), 0);
        self.trips.refill(cfg.nodes.len(), 1.0);
        if cfg.has_loops {
            self.find_loops(cfg);
            self.measure_loops(cfg);
        }
        calls.into_iter().for_each(|calls| guesses::revise(cfg, &self.depth, calls));
        normalise_probabilities(cfg, &self.depth);
        if cfg.has_loops {
            self.count_trips(cfg);
        }
        cfg.nodes[Cfg::ROOT].frequency = 1.0;
        for (node, (&trips, &depth)) in cfg.node_ids().zip(self.trips.iter().zip(&self.depth)) {
            let info = &mut cfg.nodes[node];
            let frequency = bounded(info.frequency * trips);
            (info.frequency, info.is_in_loop) = (frequency, depth > 0);
            for edge in &mut cfg.edges[info.succs.range()] {
                edge.frequency = (frequency * edge.probability).max(FREQUENCY_RANGE.0);
                if edge.to > node {
                    cfg.nodes[edge.to].frequency += frequency * edge.probability;
                }
            }
        }
    }

    fn find_loops(&mut self, cfg: &Cfg) {
        let Self { loops, nest, .. } = self;
        loops.reset(0);
        nest.reset(cfg);
        for header in cfg.node_ids().rev().filter(|&node| cfg.nodes[node].is_header) {
            let start = loops.items.len();
            loops.push(header);
            let mut next = start;
            while let Some(&node) = loops.items.get(next) {
                for &(from, _) in cfg.sources(node) {
                    let (member, _) = nest.outermost(from);
                    if member > header {
                        nest.links[member].0 = header;
                        loops.push(member);
                    }
                }
                next += 1;
            }
            loops.items[start..].sort_unstable();
            loops.close();
        }
    }

    /// Finds the depth of each node, and the last node of each loop.
    fn measure_loops(&mut self, cfg: &mut Cfg) {
        let Self { loops, depth, .. } = self;
        for body in (0..loops.len()).rev().map(|position| loops.of(position)) {
            let inside = depth[body[0]] + 1;
            body.iter().for_each(|&node| depth[node] = inside);
        }
        for body in (0..loops.len()).map(|position| loops.of(position)) {
            let ends = body.iter().map(|&node| node.max(cfg.nodes[node].last_in_loop));
            cfg.nodes[body[0]].last_in_loop = ends.fold(body[0], Node::max);
        }
    }

    fn count_trips(&mut self, cfg: &Cfg) {
        let Self { loops, nest, trips, .. } = self;
        nest.reset(cfg);
        for body in (0..loops.len()).map(|position| loops.of(position)) {
            let header = body[0];
            let arriving = |nest: &mut Nest, node: Node| -> f32 {
                let edges = cfg.preds(node).iter().map(|&edge| &cfg.edges[edge]);
                let flows = edges.filter(|edge| edge.from < node || node == header).map(|edge| {
                    let (start, flow) = nest.outermost(edge.from);
                    if start == header { flow * edge.probability } else { 0.0 }
                });
                flows.sum()
            };
            for &node in &body[1..] {
                nest.links[node] = (header, bounded(arriving(nest, node) * trips[node]));
            }
            trips[header] = 1.0 / (1.0 - arriving(nest, header)).max(1.0 / MAX_TRIPS);
        }
    }
}

fn bounded(flow: f32) -> f32 {
    flow.clamp(FREQUENCY_RANGE.0, FREQUENCY_RANGE.1)
}

/// Joins each node to the header of a loop that has been dealt with.
#[derive(Debug, Default)]
struct Nest {
    /// A header around it, or else itself, and its flow when that header's is one.
    links: Vec<(Node, f32)>,
}

impl Nest {
    fn reset(&mut self, cfg: &Cfg) {
        self.links.refill_from(cfg.node_ids().map(|node| (node, 1.0)));
    }

    /// The outermost such header, and the node's flow when that header's is one.
    fn outermost(&mut self, mut node: Node) -> (Node, f32) {
        let mut flow = 1.0;
        while self.links[node].0 != node {
            let (header, share) = self.links[node];
            let (outer, outer_share) = self.links[header];
            self.links[node] = (outer, bounded(share * outer_share));
            (node, flow) = (outer, bounded(flow * self.links[node].1));
        }
        (node, flow)
    }
}

fn normalise_probabilities(cfg: &mut Cfg, depth: &[u32]) {
    for node in &cfg.nodes {
        let edges = &mut cfg.edges[node.succs.range()];
        for edge in edges.iter_mut().filter(|edge| edge.probability < 0.0) {
            let leaves = guesses::leaves_loop(&cfg.nodes, depth, edge);
            edge.probability = if leaves { 1.0 } else { STAY_WEIGHT };
        }
        let total: f32 = edges.iter().map(|edge| edge.probability).sum();
        edges.iter_mut().for_each(|edge| edge.probability /= total);
    }
}

/// For a function that is to be short, where code costs the same wherever it is.
pub(crate) fn flatten(cfg: &mut Cfg) {
    cfg.nodes.iter_mut().for_each(|it| it.frequency = 1.0);
    cfg.edges.iter_mut().for_each(|it| it.frequency = 1.0);
}
