//! Finds the code between an exclusive load and the instruction that ends its access.
//!
//! A store there may make the access fail, and if it always does, a retry loop never ends. So a
//! value from before the access is stored before it, and a value that is defined during it keeps
//! its register and is stored afterwards.
//!
//! ```text
//!     spill x                  x is evicted during the access
//!     old = load-exclusive p
//!     store-exclusive new, p
//!     spill old                and not behind its def
//! ```

use super::cfg::{Cfg, Edge};
use super::ssa::{Def, Ssa, StepFlags, StepId, Value};
use crate::ir::Function;
use crate::prelude::*;
use crate::tables::Traits;

#[derive(Debug, Default)]
pub(crate) struct Exclusive {
    /// For each step, the access that code ahead of it would disturb, by the step that opens it.
    /// Empty if there is none at all.
    ahead: Vec<Option<StepId>>,
}

/// What a step does to an access.
#[derive(Clone, Copy)]
enum Effect {
    Opens,
    Closes,
    /// A call: no access can be expected to outlast it.
    Abandons,
    None,
}

impl Exclusive {
    pub fn new(function: &Function, cfg: &Cfg, ssa: &Ssa) -> Self {
        let effect = |step| {
            let insts = function.insts[ssa.step(step).insts.range()].iter();
            match insts.map(|inst| inst.traits).collect::<Traits>() {
                traits if traits.contains(Traits::OPENS_EXCLUSIVE) => Effect::Opens,
                traits if traits.contains(Traits::CLOSES_EXCLUSIVE) => Effect::Closes,
                _ if ssa.step(step).is(StepFlags::CALL) => Effect::Abandons,
                _ => Effect::None,
            }
        };
        let effects: Vec<_> = (0..ssa.steps.items.len()).map(StepId::new).map(effect).collect();
        let (opened, closes) = (opened(cfg, ssa, &effects), leads_to_close(cfg, ssa, &effects));
        let ahead =
            opened.into_iter().zip(closes).map(|(access, closes)| access.filter(|_| closes));
        Self { ahead: ahead.collect() }
    }

    #[inline]
    pub fn is_absent(&self) -> bool {
        self.ahead.is_empty()
    }

    /// The access that is under way ahead of a step.
    #[inline]
    pub fn ahead_of(&self, step: StepId) -> Option<StepId> {
        self.ahead.get(step.index()).copied().flatten()
    }

    /// The access that is under way once a value is defined.
    pub fn at_def(&self, ssa: &Ssa, value: Value) -> Option<StepId> {
        let info = &ssa.values[value];
        self.ahead_of(match info.def() {
            Def::Step(step) if step == ssa.leaving_step(info.node) => step,
            Def::Step(step) => step.next(),
            _ => ssa.first_step(info.node),
        })
    }

    pub fn covers(&self, ssa: &Ssa, edge: &Edge) -> bool {
        let ends = [ssa.leaving_step(edge.from), ssa.first_step(edge.to)];
        ends.into_iter().all(|step| self.ahead_of(step).is_some())
    }
}

/// For each step, an access that may be open ahead of it.
fn opened(cfg: &Cfg, ssa: &Ssa, effects: &[Effect]) -> Vec<Option<StepId>> {
    let mut ahead = vec![None; effects.len()];
    let mut stale = Vec::from_iter(cfg.node_ids().rev());
    while let Some(node) = stale.pop() {
        let mut open = ahead[ssa.first_step(node)];
        for (step, _) in ssa.steps_of(node) {
            ahead[step] = open;
            open = match effects[step] {
                Effect::Opens => Some(step),
                Effect::Closes | Effect::Abandons => None,
                Effect::None => open,
            };
        }
        for to in cfg.succs(node).map(|edge| cfg.edges[edge].to) {
            if open.is_some() && ahead[ssa.first_step(to)].is_none() {
                ahead[ssa.first_step(to)] = open;
                stale.push(to);
            }
        }
    }
    ahead
}

/// For each step, whether an access that is open ahead of it may go on to be closed.
fn leads_to_close(cfg: &Cfg, ssa: &Ssa, effects: &[Effect]) -> Vec<bool> {
    let (mut ahead, mut at_exit) = (vec![false; effects.len()], vec![false; cfg.nodes.len()]);
    let mut stale = Vec::from_iter(cfg.node_ids());
    while let Some(node) = stale.pop() {
        let mut closes = at_exit[node];
        for (step, _) in ssa.steps_of(node).rev() {
            closes = match effects[step] {
                Effect::Closes => true,
                Effect::Opens | Effect::Abandons => false,
                Effect::None => closes,
            };
            ahead[step] = closes;
        }
        for from in cfg.preds(node).iter().map(|&edge| cfg.edges[edge].from) {
            if closes && !core::mem::replace(&mut at_exit[from], true) {
                stale.push(from);
            }
        }
    }
    ahead
}
