//! Builds the graph's shape: blocks, then the root, then a hub for each bundle of rigid edges.

use super::divergence::{Banks, Divergence};
use crate::engine::lists::Lists;
use crate::ir::{BlockId, Function, Successor};
use crate::prelude::*;

/// Marks the weights of a block whose edges do not all have one.
pub(super) const UNKNOWN_WEIGHT: f32 = -1.0;
/// Of the edge that waiting threads take in a waterfall loop. The real back edge has the trips.
const WAITING_WEIGHT: f32 = 0.1;

#[derive(Clone, Copy, Debug)]
pub(super) struct Arc {
    pub to: usize,
    pub target: Option<BlockId>,
    pub weight: f32,
    pub rigid: Banks,
    pub carries: Banks,
}

impl Arc {
    fn straight_to(block: BlockId, weight: f32) -> Self {
        Self {
            to: block.index(),
            target: Some(block),
            weight,
            rigid: Banks::None,
            carries: Banks::All,
        }
    }
}

pub(super) struct Graph {
    pub arcs: Lists<Arc>,
    root: usize,
    hub_count: usize,
}

struct Builder<'a> {
    divergence: &'a Divergence,
    /// The vertex of the hub that each block sits behind.
    hub_of: Vec<Option<usize>>,
    /// A hub sends each block the share that the bundle's edges give it.
    demand: Vec<f32>,
    arcs: Lists<Arc>,
}

impl Builder<'_> {
    fn add_block(&mut self, from: BlockId, successors: &[Successor]) {
        let known = successors.iter().all(|successor| successor.weight.is_some());
        let total: f32 = successors.iter().map(weight_of).sum();
        let mut unsplittable: Option<Arc> = None;
        for successor in successors {
            let (block, share) = (successor.block, weight_of(successor) / total);
            self.demand[block] += share;
            let arc = self.arc(from, block, if known { share } else { UNKNOWN_WEIGHT });
            match &mut unsplittable {
                _ if successor.splittable || self.hub_of[block].is_none() => self.arcs.push(arc),
                Some(merged) => merged.weight += arc.weight,
                None => unsplittable = Some(Arc { target: None, rigid: Banks::All, ..arc }),
            }
        }
        self.arcs.items.extend(unsplittable);
        if let Some(to) = self.hub_of[from].filter(|_| self.divergence.narrows(from)) {
            let (weight, masked) =
                (if known { WAITING_WEIGHT } else { UNKNOWN_WEIGHT }, Banks::Masked);
            self.arcs.push(Arc { to, target: None, weight, rigid: masked, carries: masked });
        }
        self.arcs.close();
    }

    fn arc(&self, from: BlockId, block: BlockId, weight: f32) -> Arc {
        let (divergence, mut arc) = (self.divergence, Arc::straight_to(block, weight));
        if let Some(hub) = self.hub_of[block] {
            arc.to = hub;
            if divergence.retries(from, block) {
                arc.carries = Banks::Plain;
            } else if divergence.parks(from, block) && !divergence.is_frozen(from) {
                arc.rigid = Banks::Masked;
            }
        }
        arc
    }
}

impl Graph {
    pub fn with_hubs(function: &Function, divergence: &Divergence) -> Self {
        let root = function.blocks.len();
        let (hubs, hub_count) = bundle(function, divergence);
        let hub_of = hubs.iter().map(|hub| hub.map(|hub| root + 1 + hub)).collect();
        let mut builder = Builder {
            divergence,
            hub_of,
            demand: vec![0.0; root],
            arcs: Lists::with_capacity(root + 1 + hub_count, 2 * root),
        };
        for (from, block) in function.blocks.iter().enumerate() {
            builder.add_block(BlockId::new(from), &block.successors);
        }
        let Builder { mut arcs, mut demand, hub_of, .. } = builder;
        demand[0] += 1.0;
        arcs.push(Arc { to: hub_of[0].unwrap_or(0), ..Arc::straight_to(BlockId::new(0), 1.0) });
        arcs.close();

        let members = hubs
            .iter()
            .enumerate()
            .filter_map(|(to, hub)| Some(((*hub)? as u32, BlockId::new(to))));
        let members = Lists::grouped(hub_count, members);
        for hub in 0..hub_count {
            arcs.items.extend(members.of(hub).iter().map(|&to| Arc::straight_to(to, demand[to])));
            arcs.close();
        }
        Self { arcs, root, hub_count }
    }

    pub fn len(&self) -> usize {
        self.root + 1 + self.hub_count
    }

    /// The reachable vertices in post-order, and in pre-order with the place of each one's parent.
    pub fn walk(&self) -> (Vec<usize>, Vec<(usize, u32)>) {
        let (mut post, mut pre) = (Vec::with_capacity(self.len()), Vec::with_capacity(self.len()));
        let (mut seen, mut stack) = (vec![false; self.len()], Vec::with_capacity(self.len()));
        pre.push((self.root, 0));
        stack.push((0, self.arcs.of(self.root).iter()));
        while let Some((place, arcs)) = stack.last_mut() {
            match arcs.rfind(|arc| !seen[arc.to]) {
                Some(arc) => {
                    seen[arc.to] = true;
                    pre.push((arc.to, *place as u32));
                    stack.push((pre.len() - 1, self.arcs.of(arc.to).iter()));
                }
                None => {
                    post.push(pre[*place].0);
                    stack.pop();
                }
            }
        }
        (post, pre)
    }
}

/// Never zero, so that no edge is free to fill with code.
fn weight_of(successor: &Successor) -> f32 {
    successor.weight.map_or(1.0, |weight| (weight as f32).max(1e-3))
}

/// The hub that each block sits behind, if any, and the number of hubs.
fn bundle(function: &Function, divergence: &Divergence) -> (Vec<Option<usize>>, usize) {
    let count = function.blocks.len();
    let mut edges = function.blocks.iter().flat_map(|block| &block.successors);
    if !divergence.has_masks() && edges.all(|edge| edge.splittable) {
        return (vec![None; count], 0);
    }
    let pred_counts = reachable_pred_counts(function);
    let mut leaders: Vec<Option<usize>> = vec![None; count];
    for from in (0..count).filter(|&block| pred_counts[block] > 0).map(BlockId::new) {
        // Nothing can move in a frozen block, so its two ends must have one state.
        let is_frozen = divergence.is_frozen(from);
        let stuck = function.blocks[from].successors.iter().filter(|to| {
            is_frozen
                || pred_counts[to.block] > 1 && (!to.splittable || divergence.parks(from, to.block))
        });
        let own = (is_frozen || divergence.narrows(from)).then_some(from);
        let mut first = None;
        for member in stuck.map(|successor| successor.block).chain(own) {
            let leader = find(&mut leaders, member.index());
            leaders[leader] = Some(*first.get_or_insert(leader));
        }
    }
    let mut hub_of = vec![None; count];
    let mut hub_count = 0;
    for block in 0..count {
        if leaders[block].is_some() {
            let leader = find(&mut leaders, block);
            hub_of[block] = Some(*hub_of[leader].get_or_insert_with(|| {
                hub_count += 1;
                hub_count - 1
            }));
        }
    }
    (hub_of, hub_count)
}

/// Edges from unreachable blocks do not count: a hub would bring their other targets to life.
fn reachable_pred_counts(function: &Function) -> Vec<usize> {
    let mut counts = vec![0; function.blocks.len()];
    let mut arrivals = vec![BlockId::new(0)];
    while let Some(block) = arrivals.pop() {
        counts[block] += 1;
        if counts[block] == 1 {
            arrivals.extend(function.blocks[block].successors.iter().map(|edge| edge.block));
        }
    }
    counts
}

fn find(leaders: &mut [Option<usize>], mut block: usize) -> usize {
    while let Some(parent) = leaders[block].filter(|&parent| parent != block) {
        leaders[block] = leaders[parent];
        block = parent;
    }
    block
}
