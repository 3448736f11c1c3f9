//! Builds the graph's shape. Its vertices are the blocks, then the root, then a hub for each bundle
//! of rigid edges.

use crate::engine::collections::{Lists, Partition, Refill};
use crate::engine::threads::{Banks, Divergence};
use crate::ir::{BlockId, Function, Successor};
use crate::prelude::*;

/// Marks the weights of a block whose edges do not all have one.
const UNKNOWN_WEIGHT: f32 = -1.0;
/// The weight of the edge that waiting threads take in a waterfall loop. The real back edge has the
/// trips.
const WAITING_WEIGHT: f32 = 0.1;

#[derive(Clone, Copy, Debug)]
pub(super) struct Arc {
    pub to: u32,
    pub target: Option<BlockId>,
    pub weight: f32,
    pub rigid: Banks,
    pub carries: Banks,
}

impl Arc {
    fn straight_to(block: BlockId, weight: f32) -> Self {
        Self {
            to: block.index() as u32,
            target: Some(block),
            weight,
            rigid: Banks::None,
            carries: Banks::All,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Arcs {
    /// The arcs from each vertex.
    pub lists: Lists<Arc>,
    /// The vertex of the hub that each block sits behind. Empty if there is none.
    hub_of: Vec<Option<u32>>,
    /// A hub sends each block the share that the bundle's edges give it.
    demand: Vec<f32>,
}

impl Arcs {
    pub fn build(&mut self, function: &Function, divergence: &Divergence) {
        let hub_count = self.bundle(function, divergence);
        self.lists.reset(0);
        self.demand.refill(self.hub_of.len(), 0.0);
        for (from, block) in function.blocks.iter().enumerate() {
            self.add_block(divergence, BlockId::new(from), &block.successors);
        }
        let entry = Arc::straight_to(BlockId::new(0), 1.0);
        self.lists.push(Arc { to: self.hub_of(BlockId::new(0)).unwrap_or(0), ..entry });
        self.lists.close();
        if hub_count > 0 {
            self.add_hubs(hub_count);
        }
    }

    #[inline]
    fn hub_of(&self, block: BlockId) -> Option<u32> {
        self.hub_of.get(block.index()).copied().flatten()
    }

    #[inline]
    fn add_block(&mut self, divergence: &Divergence, from: BlockId, successors: &[Successor]) {
        let known = successors.iter().all(|successor| successor.weight.is_some());
        let total: f32 = successors.iter().map(weight_of).sum();
        let mut unsplittable: Option<Arc> = None;
        for successor in successors {
            let (block, share) = (successor.block, weight_of(successor) / total);
            let mut arc = Arc::straight_to(block, if known { share } else { UNKNOWN_WEIGHT });
            let Some(hub) = self.hub_of(block) else {
                self.lists.push(arc);
                continue;
            };
            self.demand[block] += share;
            arc.to = hub;
            if divergence.retries(from, block) {
                arc.carries = Banks::Plain;
            } else if divergence.parks(from, block) && !divergence.is_frozen(from) {
                arc.rigid = Banks::Masked;
            }
            match &mut unsplittable {
                _ if successor.splittable => self.lists.push(arc),
                Some(merged) => merged.weight += arc.weight,
                None => unsplittable = Some(Arc { target: None, rigid: Banks::All, ..arc }),
            }
        }
        self.lists.items.extend(unsplittable);
        if let Some(to) = self.hub_of(from).filter(|_| divergence.narrows(from)) {
            let (weight, masked) =
                (if known { WAITING_WEIGHT } else { UNKNOWN_WEIGHT }, Banks::Masked);
            self.lists.push(Arc { to, target: None, weight, rigid: masked, carries: masked });
        }
        self.lists.close();
    }

    fn add_hubs(&mut self, count: usize) {
        let (first, mut members) = (self.lists.len(), Lists::default());
        let hubs = self.hub_of.iter().enumerate();
        members.group(
            count,
            hubs.filter_map(|(to, hub)| Some(((*hub)? as usize - first, BlockId::new(to)))),
        );
        self.demand[0] += 1.0;
        for hub in 0..count {
            let arcs = members.of(hub).iter().map(|&to| Arc::straight_to(to, self.demand[to]));
            self.lists.items.extend(arcs);
            self.lists.close();
        }
    }

    /// Finds the hub that each block sits behind. Returns the number of hubs.
    fn bundle(&mut self, function: &Function, divergence: &Divergence) -> usize {
        let count = function.blocks.len();
        let mut edges = function.blocks.iter().flat_map(|block| &block.successors);
        self.hub_of.clear();
        let is_cleared = |edge: &Successor| function.blocks[edge.block].is_cleared;
        if !divergence.has_masks() && edges.all(|edge| edge.splittable && !is_cleared(edge)) {
            return 0;
        }
        let (pred_counts, mut is_member) = (reachable_pred_counts(function), vec![false; count]);
        let mut bundles = Partition::default();
        bundles.reset(count);
        for from in (0..count).filter(|&block| pred_counts[block] > 0).map(BlockId::new) {
            // Nothing can move in a frozen block, so its two ends must have one state.
            let is_frozen = divergence.is_frozen(from);
            let stuck = function.blocks[from].successors.iter().filter(|to| {
                is_frozen
                    || is_cleared(to)
                    || pred_counts[to.block] > 1
                        && (!to.splittable || divergence.parks(from, to.block))
            });
            let (own, mut first) = ((is_frozen || divergence.narrows(from)).then_some(from), None);
            for member in stuck.map(|successor| successor.block).chain(own) {
                is_member[member] = true;
                bundles.unite(*first.get_or_insert(member.index()), member.index());
            }
        }
        self.hub_of.resize(count, None);
        let mut hubs = 0;
        for block in (0..count).filter(|&block| is_member[block]) {
            self.hub_of[block] =
                Some(*self.hub_of[bundles.leader(block)].get_or_insert_with(|| {
                    hubs += 1;
                    (count + hubs) as u32
                }));
        }
        hubs
    }
}

/// Never zero, so that no edge is free to fill with code.
fn weight_of(successor: &Successor) -> f32 {
    successor.weight.map_or(1.0, |weight| (weight as f32).max(1e-3))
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
