//! Decides how many callee-saved registers of each bank are worth their save and restore.
//!
//! The nth of them is of use at a call with n values across it, and wherever there are n more live
//! values than other registers. If those places run seldom enough, spilling there is cheaper.

use crate::engine::analyse::Context;
use crate::engine::analyse::patterns::PatternFlags;
use crate::engine::analyse::pressure::{self, Counter};
use crate::engine::analyse::ssa::{Def, Step, StepFlags, StepKind, Value, ValueFlags};
use crate::engine::collections::{Refill, UnitSet};
use crate::engine::techniques::Technique;
use crate::prelude::*;
use crate::tables::BankId;

/// What a value counts for if it arrives in another register, since its store takes the place of a
/// move.
const RECEIVED_WEIGHT: f32 = 0.45;
/// What a value counts for if it can be computed again.
const RECIPE_WEIGHT: f32 = 0.07;
/// Spill code takes space however seldom it runs.
const SIZE_WEIGHT: f32 = 0.1;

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
        let prices = &cx.machine.prices;
        let price = prices.save / (prices.spill + prices.reload);
        self.banks.resize_with(units.len(), Bank::default);
        let saved_anyway = saved_for_calls(cx);
        for &bank in used {
            self.banks[bank]
                .worth
                .refill(units[bank].saved - units[bank].count(&saved_anyway), 0.0);
        }
        for (node, info) in cx.cfg.node_ids().zip(&cx.cfg.nodes) {
            // Most nodes have nothing live across a call, and too few values to be crowded.
            let may_want_one = |&bank: &BankId| {
                self.banks[bank].worth.last().is_some_and(|&worth| worth < price)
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
                    let [all, stored] = [all, stored].map(|it| {
                        it.saturating_sub(units[bank].len - self.banks[bank].worth.len())
                    });
                    self.banks[bank].credit(Live { all, stored, unbound: stored }, info.frequency);
                }
            }
        }
        for &bank in used {
            self.unused[bank] = count_unused(cx, &self.banks[bank].worth, price);
        }
    }
}

/// `worth` has what each register would save, which is less for the later ones. It and `price` are
/// counted in spills, each with its reload.
fn count_unused(cx: &Context, worth: &[f32], price: f32) -> usize {
    let (prices, at_once) = (&cx.machine.prices, 1 + usize::from(cx.machine.target.costs.pairs));
    let price = price * at_once as f32;
    let groups = worth.chunks(at_once).map(|it| (it.len(), it.iter().sum::<f32>()));
    let dear = groups.filter(|&(_, worth)| worth < price);
    // With all that are of any use, the function may need no room for slots.
    let loss: f32 = dear.clone().filter(|it| it.1 > 0.0).map(|(_, worth)| price - worth).sum();
    let spares_slots = loss > 0.0
        && loss < prices.frame / (prices.spill + prices.reload)
        && cx.frame.frequency >= 1.0
        && !cx.ssa.nodes.iter().any(|it| it.notes.contains(PatternFlags::NAMES_OBJECT));
    dear.filter(|&(_, worth)| !spares_slots || worth == 0.0).map(|(count, _)| count).sum()
}

/// The callee-saved units that the function's first call overwrites, such as a link register.
fn saved_for_calls(cx: &Context) -> UnitSet {
    let node = cx.cfg.node_ids().find(|&it| cx.ssa.nodes[it].notes.contains(PatternFlags::CALLS));
    let call = node.and_then(|it| cx.ssa.steps_of(it).find(|(_, step)| step.is(StepFlags::CALL)));
    call.map_or(UnitSet::EMPTY, |(_, step)| {
        cx.fixed(step).units.written & cx.machine.registers.callee_saved
    })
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
