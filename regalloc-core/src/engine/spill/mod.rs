//! Decides which values are in registers where, so that every step can be placed.
//!
//! Each value is in a register, in its slot, or both; a recipe counts as a slot that is always
//! valid. The spiller walks the nodes in order. Where a step lacks room it evicts the values that
//! are cheapest to do without, and at a join it keeps what the hot edges bring. Reloads are
//! implied: a step that reads a value that is not in a register loads it, folds its slot, or
//! derives it. No value is renamed, so SSA needs no repair, and stores are placed afterwards.
//!
//! A loop header comes before its back edges, so the first pass assumes that they bring
//! everything. If they did not, the next pass decides from what they really brought: that is how
//! the loop's hot pressure pushes idle values out ahead of the loop, and how a reload is hoisted
//! out of a loop that has room for it.
//!
//! Only the nodes where something may happen are walked step by step, and a later pass walks them
//! again only if it finds them in another state.
//!
//! Then come the slots, the stores, and the point at which each value can give up its register:
//! its last read from there, which may be long before the walk found a reason to evict it.

mod borders;
mod bundles;
mod costs;
mod crowding;
mod folds;
mod heat;
mod hubs;
mod located;
mod merge_sets;
mod notes;
mod passes;
mod plan;
mod ranges;
mod register_set;
mod residence;
mod returns;
mod saves;
mod slots;
mod steps;
mod stores;
mod trim;

pub(crate) use merge_sets::{Affinity, MergeSets, phi_affinities};
pub(crate) use notes::{NoteKind, Supply};
pub(crate) use plan::{Plan, Planner};
pub(crate) use ranges::{LiveRange, RangeFinder};
pub(crate) use slots::Slots;
