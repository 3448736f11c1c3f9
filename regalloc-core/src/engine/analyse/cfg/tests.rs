use super::{Cfg, CfgBuilder, Node};
use crate::engine::threads::Divergence;
use crate::ir::{BlockId, Function, Successor};
use crate::prelude::*;

/// Each block's successors, with their weights.
fn graph(blocks: impl IntoIterator<Item = Vec<(usize, u32)>>) -> Cfg {
    let mut function = Function::default();
    for successors in blocks {
        let block = function.add_block();
        function.blocks[block].successors.extend(successors.iter().map(|&(to, weight)| {
            Successor { weight: Some(weight), ..Successor::new(BlockId::new(to)) }
        }));
    }
    let mut cfg = Cfg::default();
    CfgBuilder::default().build(&function, &Divergence::default(), None, &mut cfg);
    cfg
}

fn frequency(cfg: &Cfg, block: usize) -> f32 {
    cfg.nodes[cfg.node_of[block].unwrap()].frequency
}

fn reached_without(cfg: &Cfg, barrier: Node) -> Vec<bool> {
    let (mut is_reached, mut pending) = (vec![false; cfg.nodes.len()], vec![Cfg::ROOT]);
    while let Some(node) = pending.pop() {
        if node != barrier && !core::mem::replace(&mut is_reached[node], true) {
            pending.extend(cfg.succs(node).map(|edge| cfg.edges[edge].to));
        }
    }
    is_reached
}

#[test]
fn a_node_dominates_what_cannot_be_reached_without_it() {
    let mut state = 1_u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    for count in (2..40).cycle().take(1000) {
        let cfg = graph((0..count).map(|from| {
            let mut successors = vec![((from + 1 + below(3)) % count, 1), (below(count), 1)];
            successors.truncate(1 + below(3));
            successors.dedup();
            successors
        }));
        for above in cfg.node_ids() {
            let is_reached = reached_without(&cfg, above);
            assert!(cfg.node_ids().all(|node| cfg.dominates(above, node) != is_reached[node]));
        }
    }
}

#[test]
fn an_exit_from_an_inner_loop_shortens_the_outer_one() {
    // Block 2 repeats half the time, and leaves both loops as often as only its own.
    let inner = vec![(2, 2), (3, 1), (4, 1)];
    let cfg = graph([vec![(1, 1)], vec![(2, 1)], inner, vec![(1, 1)], vec![]]);
    assert_eq!([0, 1, 2, 3, 4].map(|block| frequency(&cfg, block)), [1.0, 2.0, 4.0, 1.0, 1.0]);
}

#[test]
fn trip_counts_multiply_in_a_nest() {
    let headers = (0..5).map(|block| vec![(block + 1, 1)]);
    let latches = (5..10).map(|block| vec![(9 - block, 3), (block + 1, 1)]);
    let cfg = graph(headers.chain(latches).chain([vec![]]));
    assert_eq!([0, 1, 4, 9, 10].map(|block| frequency(&cfg, block)), [4.0, 16.0, 1024.0, 4.0, 1.0]);
}
