//! From the decisions to the final instruction stream.
//!
//! Nodes and edges first get a list of operations, in terms of units and slots. Those whose result
//! nothing reads are pruned. Only then is it known which edges carry code and where it can go, and
//! the blocks are written out.

mod alternatives;
mod blocks;
mod code;
mod delayed;
mod edges;
mod events;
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
use crate::prelude::*;
use crate::{Error, Technique};
use code::Code;
pub(crate) use edges::Site;
pub(crate) use events::{Event, Events};
use prune::LiveUnits;
#[cfg(feature = "cli")]
pub(crate) use {code::Op, edges::transfers};

/// Everything that the earlier phases decided.
pub(crate) struct Decisions {
    pub plan: Plan,
    pub slots: Slots,
    pub stores: Stores,
    pub colouring: Colouring,
}

/// The operations that are needed, and where those of each edge go.
pub(crate) struct Schedule {
    pub code: Code,
    pub live: LiveUnits,
    pub sites: Vec<Site>,
}

impl Schedule {
    pub fn new(cx: &Context, decisions: &Decisions) -> Result<Self, Error> {
        let mut code = Code::new(cx, decisions)?;
        let live = prune::prune(cx, decisions, &mut code);
        if cx.uses(Technique::Folding) {
            late_folds::fold(cx, decisions, &mut code, &live);
        }
        let sites = edges::choose_sites(cx, decisions, &mut code, &live);
        Ok(Self { code, live, sites })
    }
}

pub(crate) fn write(
    cx: &Context,
    decisions: &Decisions,
    schedule: &Schedule,
) -> Result<Allocation, Error> {
    blocks::write(cx, decisions, &schedule.code, &schedule.live, &schedule.sites)
}
