//! Decides how many callee-saved registers of each bank are worth their save and restore.
//!
//! The nth of them is of use at a call with n values across it, and wherever there are n more live
//! values than other registers. If those places run seldom enough, spilling there is cheaper.

use crate::engine::analyse::Context;
use crate::engine::analyse::pressure::{self, Counter};
use crate::engine::analyse::ssa::{Def, Step, StepFlags, StepKind, Value, ValueFlags};
use crate::engine::collections::Refill;
use crate::engine::techniques::Technique;
use crate::prelude::*;
use crate::tables::BankId;

/// A save and a restore in every call of the function. Counting on a narrower frame measures worse.
const PRICE: f32 = 1.0;
/// What a value counts for if it arrives in another register, since its store takes the place of a
/// move.
const RECEIVED_WEIGHT: f32 = 0.45;
/// What a value counts for if it can be computed again.
const RECIPE_WEIGHT: f32 = 0.07;
/// Spill code takes space however seldom it runs.
const SIZE_WEIGHT: f32 = 0.06;

#[derive(Debug, Default)]
pub(super) struct Saves {
    /// For each bank, how many callee-saved registers to leave unused.
    pub unused: Vec<usize>,
    banks: Vec<Bank>,
}

#[derive(Debug, Default)]
struct Bank {
    live: Live,
    /// The most that have been live in the node at hand.
    peak: Live,
    /// What its first, second and later callee-saved registers would save.
    worth: Vec<f32>,
}

/// How many values of a bank are live.
#[derive(Clone, Copy, Debug, Default)]
struct Live {
    all: usize,
    /// Those that cannot be rematerialised.
    stored: usize,
    /// Those among them that could be defined in a callee-saved register, and so need no move.
    unbound: usize,
}

impl Saves {
    pub fn decide(&mut self, cx: &Context) {
        let (units, used) = (&cx.machine.registers.banks, &cx.liveness.banks);
        self.unused.refill(units.len(), 0);
        if !cx.uses(Technique::SavePricing) || !cx.machine.setup.occupancy.is_empty() {
            return;
        }
        self.banks.resize_with(units.len(), Bank::default);
        used.iter().for_each(|&bank| self.banks[bank].worth.refill(units[bank].saved, 0.0));
        for (node, info) in cx.cfg.node_ids().zip(&cx.cfg.nodes) {
            // Most nodes have nothing live across a call, and too few values to be crowded.
            let may_want_one = |&bank: &BankId| {
                self.banks[bank].worth.last().is_some_and(|&worth| worth < PRICE)
                    && cx.liveness.demand(node, bank) + units[bank].saved > units[bank].len
            };
            if used.iter().any(may_want_one) {
                used.iter().for_each(|&it| {
                    (self.banks[it].live, self.banks[it].peak) = Default::default()
                });
                pressure::walk(
                    cx,
                    node,
                    &mut Survey { cx, banks: &mut self.banks, frequency: info.frequency },
                );
                for &bank in used {
                    let Live { all, stored, .. } = self.banks[bank].peak;
                    let [all, stored] = [all, stored]
                        .map(|it| it.saturating_sub(units[bank].len - units[bank].saved));
                    self.banks[bank].credit(Live { all, stored, unbound: stored }, info.frequency);
                }
            }
        }
        for &bank in used {
            self.unused[bank] =
                self.banks[bank].worth.iter().filter(|&&worth| worth < PRICE).count();
        }
    }
}

impl Bank {
    #[inline]
    fn credit(&mut self, wanting: Live, frequency: f32) {
        for (rank, worth) in self.worth.iter_mut().enumerate().take(wanting.all) {
            let weight = match (rank < wanting.unbound, rank < wanting.stored) {
                (true, _) => 1.0,
                (_, true) => RECEIVED_WEIGHT,
                _ => RECIPE_WEIGHT,
            };
            *worth += (frequency + SIZE_WEIGHT) * weight;
        }
    }
}

struct Survey<'a> {
    cx: &'a Context<'a>,
    banks: &'a mut [Bank],
    frequency: f32,
}

impl Counter for Survey<'_> {
    #[inline(always)]
    fn count(&mut self, value: Value, change: isize) {
        let info = &self.cx.ssa.values[value];
        let Bank { live, peak, .. } = &mut self.banks[info.bank];
        live.all = live.all.wrapping_add_signed(change);
        if !info.is(ValueFlags::RECIPE | ValueFlags::COVERED) {
            let receives = |step| self.cx.ssa.step(step).kind == StepKind::Receive;
            let is_received = matches!(info.def(), Def::Step(it) if receives(it));
            live.stored = live.stored.wrapping_add_signed(change);
            live.unbound = live.unbound.wrapping_add_signed(if is_received { 0 } else { change });
        }
        if change > 0 {
            (peak.all, peak.stored) = (peak.all.max(live.all), peak.stored.max(live.stored));
        }
    }

    #[inline(always)]
    fn within(&mut self, step: &Step) {
        for &bank in if step.is(StepFlags::CALL) { &self.cx.liveness.banks[..] } else { &[] } {
            let bank = &mut self.banks[bank];
            bank.credit(bank.live, self.frequency);
        }
    }
}
