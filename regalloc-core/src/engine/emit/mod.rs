//! From the decisions to the final instruction stream.
//!
//! Nodes and edges first get a list of operations, in terms of units and slots. Those whose result
//! nothing reads are pruned. Only then is it known which edges carry code and where it can go, and
//! the blocks are written out.

mod alternatives;
mod blocks;
mod code;
mod edges;
mod inserted;
mod late_folds;
mod prune;
mod queue;
mod rewrite;

use super::colour::Colouring;
use super::context::Context;
use super::slots::Slots;
use super::spill::Plan;
use super::stores::Stores;
use crate::ir::Allocation;
use crate::{Error, Technique};
use code::Code;

/// Everything that the earlier phases decided.
pub(crate) struct Decisions {
    pub plan: Plan,
    pub slots: Slots,
    pub stores: Stores,
    pub colouring: Colouring,
}

pub(crate) fn emit(cx: &Context, decisions: &Decisions) -> Result<Allocation, Error> {
    let mut code = Code::new(cx, decisions)?;
    let live = prune::prune(cx, decisions, &mut code);
    if cx.uses(Technique::Folding) {
        late_folds::fold(cx, decisions, &mut code, &live);
    }
    let sites = edges::choose_sites(cx, decisions, &mut code, &live);
    blocks::write(cx, decisions, &code, &live, &sites)
}
