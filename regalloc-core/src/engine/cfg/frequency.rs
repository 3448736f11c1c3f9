//! How often each node and edge runs.
//!
//! One unit of flow is pushed through each loop, inner loops first. The share that comes back to
//! the header gives the loop's trip count, which scales the flow when an outer loop passes through.
//! An irreducible loop is measured from its first node alone, which is close enough.

use super::{Cfg, Node};
use crate::engine::lists::Lists;
use crate::prelude::*;

/// The trip count of a loop that never seems to end.
const MAX_TRIPS: f32 = 4096.0;
/// Where no weights are given, staying in a loop is this much likelier than leaving it.
const STAY_WEIGHT: f32 = 15.0;
/// Keeps sums of frequencies far from overflow, and cold code from being free.
const FREQUENCY_RANGE: (f32, f32) = (1e-9, 1e9);

pub(super) fn fill(cfg: &mut Cfg) {
    let (bodies, count) = loop_bodies(cfg);
    normalise_probabilities(cfg, &bodies.items);
    bodies.items.iter().for_each(|&node| cfg.nodes[node].is_in_loop = true);
    let mut trips = vec![1.0; cfg.nodes.len()];
    let mut flow = vec![0.0; cfg.nodes.len()];
    for body in (0..count).map(|position| bodies.of(position)) {
        let returning = push_flow(cfg, body.iter().copied(), &trips, &mut flow);
        trips[body[0]] = 1.0 / (1.0 - returning).max(1.0 / MAX_TRIPS);
    }
    flow.fill(0.0);
    push_flow(cfg, cfg.node_ids(), &trips, &mut flow);
    for (node, flow) in cfg.nodes.iter_mut().zip(flow) {
        node.frequency = flow;
    }
    for edge in &mut cfg.edges {
        edge.frequency = (cfg.nodes[edge.from].frequency * edge.probability).max(FREQUENCY_RANGE.0);
    }
}

/// The nodes of each loop in order, inner loops first, and the number of loops.
fn loop_bodies(cfg: &Cfg) -> (Lists<Node>, usize) {
    let (mut bodies, mut count) = (Lists::default(), 0);
    let mut seen_from = vec![Cfg::ROOT; cfg.nodes.len()];
    for header in cfg.node_ids().rev().filter(|&node| cfg.nodes[node].is_header) {
        let start = bodies.items.len();
        bodies.push(header);
        seen_from[header] = header;
        let mut next = start;
        while let Some(&node) = bodies.items.get(next) {
            for from in cfg.preds(node).iter().map(|&edge| cfg.edges[edge].from) {
                if from > header && core::mem::replace(&mut seen_from[from], header) != header {
                    bodies.push(from);
                }
            }
            next += 1;
        }
        bodies.items[start..].sort_unstable();
        bodies.close();
        count += 1;
    }
    (bodies, count)
}

fn normalise_probabilities(cfg: &mut Cfg, loop_members: &[Node]) {
    let mut depth = vec![0u32; cfg.nodes.len()];
    loop_members.iter().for_each(|&node| depth[node] += 1);
    for node in &cfg.nodes {
        let edges = &mut cfg.edges[node.succs.range()];
        for edge in edges.iter_mut().filter(|edge| edge.probability < 0.0) {
            let entered = u32::from(cfg.nodes[edge.to].is_header && edge.to > edge.from);
            let leaves = depth[edge.to] - entered < depth[edge.from];
            edge.probability = if leaves { 1.0 } else { STAY_WEIGHT };
        }
        let total: f32 = edges.iter().map(|edge| edge.probability).sum();
        edges.iter_mut().for_each(|edge| edge.probability /= total);
    }
}

/// Sends one unit from the first of `nodes` through the rest. Returns how much comes back.
fn push_flow(
    cfg: &Cfg,
    nodes: impl Iterator<Item = Node> + Clone,
    trips: &[f32],
    flow: &mut [f32],
) -> f32 {
    nodes.clone().for_each(|node| flow[node] = 0.0);
    let Some(header) = nodes.clone().next() else { return 0.0 };
    flow[header] = 1.0;
    let mut returning = 0.0;
    for node in nodes {
        flow[node] = (flow[node] * trips[node]).clamp(FREQUENCY_RANGE.0, FREQUENCY_RANGE.1);
        for edge in cfg.succs(node).map(|edge| &cfg.edges[edge]) {
            if edge.to == header {
                returning += flow[node] * edge.probability;
            } else if edge.to > node {
                flow[edge.to] += flow[node] * edge.probability;
            }
        }
    }
    returning
}
