//! What the colourer decides.

use super::moves::Move;
use super::ties::Tie;
use super::webs::Web;
use crate::engine::analyse::cfg::{EdgeId, Frequency};
use crate::engine::analyse::ssa::StepId;
use crate::engine::collections::UnitSet;
use crate::ir::{SlotId, Span};
use crate::prelude::*;
use crate::tables::Unit;

#[derive(Debug, Default)]
pub(crate) struct Colouring {
    /// The unit of each web.
    pub units: Vec<Unit>,
    /// The web of each lane. It means nothing for one that is folded or dropped.
    pub lanes: Vec<Web>,
    /// The web of each of the plan's residents.
    pub entry: Vec<Web>,
    /// For each node, its `actions`.
    pub of_node: Vec<Span>,
    /// Those of a node are in the order of its steps.
    pub actions: Vec<(StepId, Action)>,
    /// The parallel moves on the edges, in no order.
    pub on_edges: Vec<(EdgeId, Move<Web>)>,
    pub bystanders: Vec<Web>,
    /// Every unit that has held a value.
    pub used: UnitSet,
    /// For each bank, how often a value has had to leave its unit.
    pub displaced: Vec<Frequency>,
}

/// Something to be done at a step. A move whose two webs end up in one unit comes to nothing.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Action {
    /// A store ahead of all else in the node.
    StoreAtEntry(Move<Web>),
    /// Part of the parallel move ahead of the step.
    Move(Move<Web>),
    /// What is live meanwhile, in [`Colouring::bystanders`], if that move might need a spare unit.
    Spare(Span),
    /// The use and the result of a tie may have different units.
    Untie(Tie),
    /// The instruction takes the slot as an operand, in the form at this position of its folds.
    Fold(u8, SlotId),
    /// Nothing reads its result, which can be had again.
    Drop,
    /// The result in this lane is stored afterwards.
    Store(u32),
}
