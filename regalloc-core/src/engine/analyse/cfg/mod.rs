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

mod builder;
mod dominators;
mod frequency;
mod graph;
mod guesses;
mod hubs;
#[cfg(test)]
mod tests;

pub(crate) use builder::CfgBuilder;
pub(crate) use frequency::flatten;
pub(crate) use graph::{Cfg, Edge, EdgeId, Frequency, JUMPS_THAT_STAY, Node};
