//! Revises the weights of branches that a compiler has only guessed, or has not given.
//!
//! Without a profile it gives the same few odds to nearly all branches, which a profile hardly ever
//! would. In real runs of such branches, loops end sooner than is guessed, and the way that calls or
//! returns is taken less often (Ball and Larus, *Branch Prediction for Free*).

use super::graph::{Cfg, Edge, NodeInfo};

/// The share of the less likely way that stands for a loop's end, and those for other branches.
const LOOP_GUESS: f32 = 1.0 / 32.0;
const OTHER_GUESSES: [f32; 2] = [3.0 / 8.0, 1.0 / 2.0];

/// What multiplies the weight of a way that leaves a loop, that calls, or that returns.
const LOOP_END: f32 = 2.0;
const CALL: f32 = 0.35;
const RETURN: f32 = 0.6;

/// `depth` tells for each node how many loops it is in, and `calls` for each block whether it has any.
pub(super) fn revise(cfg: &mut Cfg, depth: &[u32], calls: &[bool]) {
    for node in 0..cfg.nodes.len() {
        let range = cfg.nodes[node].succs.range();
        let [first, second] = &cfg.edges[range.clone()] else { continue };
        let stays = |edge: &Edge| !leaves_loop(&cfg.nodes, depth, edge);
        if first.probability < 0.0 && stays(first) && stays(second) {
            let weights = [first, second].map(|it| factor(cfg, calls, it));
            cfg.edges[range].iter_mut().zip(weights).for_each(|(edge, it)| edge.probability = it);
            continue;
        }
        let share =
            first.probability.min(second.probability) / (first.probability + second.probability);
        let is = |guess: f32| (share - guess).abs() < 1e-5 && first.probability > 0.0;
        let factors = match (is(LOOP_GUESS), OTHER_GUESSES.into_iter().any(is)) {
            (true, _) => [first, second]
                .map(|it| if leaves_loop(&cfg.nodes, depth, it) { LOOP_END } else { 1.0 }),
            (_, true) => [first, second].map(|it| factor(cfg, calls, it)),
            _ => continue,
        };
        cfg.edges[range].iter_mut().zip(factors).for_each(|(edge, it)| edge.probability *= it);
    }
}

fn factor(cfg: &Cfg, calls: &[bool], edge: &Edge) -> f32 {
    let is_last = |node| cfg.succs(node).len() == 0;
    let calls = cfg.preds(edge.to).len() == 1 && edge.target.is_some_and(|it| calls[it]);
    let returns = is_last(edge.to) || matches!(cfg.edges_from(edge.to), [only] if is_last(only.to));
    (if calls { CALL } else { 1.0 }) * if returns { RETURN } else { 1.0 }
}

/// `depth` tells for each node how many loops it is in.
pub(super) fn leaves_loop(nodes: &[NodeInfo], depth: &[u32], edge: &Edge) -> bool {
    let entered = u32::from(nodes[edge.to].is_header && edge.to > edge.from);
    depth[edge.to] - entered < depth[edge.from]
}
