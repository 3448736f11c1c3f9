//! Builds the graph's shape: blocks, then the root, then a hub for each bundle of rigid edges.

use crate::engine::lists::Lists;
use crate::ir::{BlockId, Function, Successor};

/// Marks the weights of a block whose edges do not all have one.
pub(super) const UNKNOWN_WEIGHT: f32 = -1.0;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Arc {
    pub to: usize,
    pub target: Option<BlockId>,
    pub weight: f32,
    pub rigid: bool,
}

pub(super) struct Graph {
    pub arcs: Lists<Arc>,
    root: usize,
    hub_count: usize,
}

impl Graph {
    pub fn with_hubs(function: &Function) -> Self {
        let root = function.blocks.len();
        let (hub_of, hub_count) = bundle(function);
        let mut arcs = Lists::default();
        // A hub sends each target the share that the bundle's edges give it.
        let mut demand = vec![0.0; root];
        let mut add_arcs = |successors: &[Successor]| {
            let known = successors.iter().all(|successor| successor.weight.is_some());
            let total: f32 = successors.iter().map(weight_of).sum();
            let mut rigid: Option<Arc> = None;
            for successor in successors {
                let (block, share) = (successor.block, weight_of(successor) / total);
                let hub = hub_of[block].map(|hub| root + 1 + hub);
                let weight = if known { share } else { UNKNOWN_WEIGHT };
                let arc = Arc { to: block.index(), target: Some(block), weight, rigid: false };
                demand[block] += share;
                match (hub, &mut rigid) {
                    (None, _) => arcs.push(arc),
                    (Some(to), _) if successor.splittable => arcs.push(Arc { to, ..arc }),
                    (Some(_), Some(merged)) => merged.weight += weight,
                    (Some(to), None) => rigid = Some(Arc { to, target: None, weight, rigid: true }),
                }
            }
            arcs.items.extend(rigid);
            arcs.close();
        };
        function.blocks.iter().for_each(|block| add_arcs(&block.successors));
        add_arcs(&[Successor::new(BlockId::new(0))]);

        let members = hub_of.iter().enumerate().filter_map(|(to, hub)| Some(((*hub)? as u32, to)));
        let members = Lists::group(hub_count, &members.collect::<Vec<_>>());
        for hub in 0..hub_count {
            for &to in members.of(hub) {
                let target = Some(BlockId::new(to));
                arcs.push(Arc { to, target, weight: demand[to], rigid: false });
            }
            arcs.close();
        }
        Self { arcs, root, hub_count }
    }

    pub fn len(&self) -> usize {
        self.root + 1 + self.hub_count
    }

    pub fn reverse_post_order(&self) -> Vec<usize> {
        let mut order = Vec::with_capacity(self.len());
        let mut seen = vec![false; self.len()];
        let mut stack = vec![(self.root, self.arcs.of(self.root).iter())];
        while let Some((vertex, arcs)) = stack.last_mut() {
            match arcs.rfind(|arc| !seen[arc.to]) {
                Some(arc) => {
                    seen[arc.to] = true;
                    stack.push((arc.to, self.arcs.of(arc.to).iter()));
                }
                None => {
                    order.push(*vertex);
                    stack.pop();
                }
            }
        }
        order.reverse();
        order
    }
}

/// Never zero, so that no edge is free to fill with code.
fn weight_of(successor: &Successor) -> f32 {
    successor.weight.map_or(1.0, |weight| (weight as f32).max(1e-3))
}

/// The hub that each block sits behind, if any, and the number of hubs.
fn bundle(function: &Function) -> (Vec<Option<usize>>, usize) {
    let count = function.blocks.len();
    let mut pred_counts = vec![0; count];
    pred_counts[0] = 1;
    for successor in function.blocks.iter().flat_map(|block| &block.successors) {
        pred_counts[successor.block] += 1;
    }
    let mut leaders: Vec<Option<usize>> = vec![None; count];
    for block in &function.blocks {
        let mut first = None;
        for stuck in block.successors.iter().filter(|s| !s.splittable && pred_counts[s.block] > 1) {
            let leader = find(&mut leaders, stuck.block.index());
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

fn find(leaders: &mut [Option<usize>], mut block: usize) -> usize {
    while let Some(parent) = leaders[block].filter(|&parent| parent != block) {
        leaders[block] = leaders[parent];
        block = parent;
    }
    block
}
