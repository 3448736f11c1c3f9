//! Decides how many callee-saved registers of each bank are worth their save and restore.
//!
//! The nth of them is of use at a call with n values across it, and wherever there are n more live
//! values than other registers. If those places run seldom enough, spilling there is cheaper.

use crate::Technique;
use crate::engine::cfg::Node;
use crate::engine::context::Context;
use crate::engine::liveness::NextUse;
use crate::engine::ssa::{Def, StepId, StepKind, Value};
use crate::prelude::*;

/// A save and a restore in every call of the function. Counting on a narrower frame measures worse.
const PRICE: f32 = 1.0;
/// What a value counts for if it arrives in another register, since its store takes the place of a
/// move.
const RECEIVED_WEIGHT: f32 = 0.45;
/// What a value counts for if it can be computed again.
const RECIPE_WEIGHT: f32 = 0.07;
/// Spill code takes space however seldom it runs.
const SIZE_WEIGHT: f32 = 0.06;

/// For each bank, how many callee-saved registers to do without.
pub(super) fn unwanted(cx: &Context) -> Vec<usize> {
    let registers = &cx.machine.registers;
    let saved = registers.count_by_bank(registers.callee_saved);
    if !cx.uses(Technique::SavePricing) || !cx.machine.setup.occupancy.is_empty() {
        return vec![0; saved.len()];
    }
    let mut survey = Survey {
        cx,
        is_live: vec![false; cx.ssa.values.len()],
        live: vec![Live::default(); saved.len()],
        peak: vec![Live::default(); saved.len()],
        worth: saved.iter().map(|&count| vec![0.0; count]).collect(),
    };
    survey.run();
    let is_poor = |worth: &&f32| **worth < PRICE;
    survey.worth.iter().map(|worth| worth.iter().filter(is_poor).count()).collect()
}

/// How many values of a bank are live.
#[derive(Clone, Copy, Default)]
struct Live {
    all: usize,
    /// Those that could not be computed again.
    dear: usize,
    /// Those among them that could be defined in a callee-saved register, and so need no move.
    unbound: usize,
}

struct Survey<'a> {
    cx: &'a Context<'a>,
    is_live: Vec<bool>,
    live: Vec<Live>,
    /// The most that have been in the node at hand.
    peak: Vec<Live>,
    /// For each bank, what its first, second and later callee-saved registers would save.
    worth: Vec<Vec<f32>>,
}

impl Survey<'_> {
    fn run(&mut self) {
        let cx = self.cx;
        for node in cx.cfg.node_ids() {
            let is_settled = |worth: &Vec<f32>| worth.last().is_none_or(|&it| it >= PRICE);
            if self.worth.iter().all(is_settled) {
                break;
            }
            if self.may_want_one(node) {
                self.node(node);
            }
        }
    }

    /// Most nodes have nothing live across a call, and too few values to be crowded.
    #[inline]
    fn may_want_one(&self, node: Node) -> bool {
        let (liveness, order) = (self.cx.liveness, &self.cx.machine.registers.order);
        liveness.banks.iter().any(|&bank| {
            let saved = self.worth[bank].len();
            saved > 0 && liveness.demand(node, bank) + saved > order[bank].len()
        })
    }

    fn node(&mut self, node: Node) {
        let (cx, frequency) = (self.cx, self.cx.cfg.nodes[node].frequency);
        self.live.fill(Live::default());
        cx.liveness.at_entry(node).for_each(|(_, value)| self.count(value, true));
        self.peak.copy_from_slice(&self.live);
        cx.ssa.steps_of(node).for_each(|step| self.pass(step, frequency));
        for bank in 0..self.peak.len() {
            let others = cx.machine.registers.order[bank].len() - self.worth[bank].len();
            let Live { all, dear, .. } = self.peak[bank];
            let [all, dear] = [all, dear].map(|count| count.saturating_sub(others));
            self.credit(bank, Live { all, dear, unbound: dear }, frequency);
        }
    }

    #[inline]
    fn pass(&mut self, step: StepId, frequency: f32) {
        let (ssa, next_use) = (self.cx.ssa, &self.cx.liveness.next_use);
        let info = ssa.step(step);
        for lane in info.reads.range() {
            if next_use[lane] == NextUse::NEVER && self.is_live[ssa.lanes[lane]] {
                self.count(ssa.lanes[lane], false);
            }
        }
        if info.is_call {
            (0..self.live.len()).for_each(|bank| self.credit(bank, self.live[bank], frequency));
        }
        for lane in info.writes.range().filter(|&lane| next_use[lane] != NextUse::NEVER) {
            self.count(ssa.lanes[lane], true);
            let bank = ssa.values[ssa.lanes[lane]].bank;
            let (peak, now) = (&mut self.peak[bank], &self.live[bank]);
            (peak.all, peak.dear) = (peak.all.max(now.all), peak.dear.max(now.dear));
        }
    }

    #[inline]
    fn count(&mut self, value: Value, is_live: bool) {
        let (info, change) = (&self.cx.ssa.values[value], if is_live { 1 } else { -1 });
        let live = &mut self.live[info.bank];
        self.is_live[value] = is_live;
        live.all = live.all.wrapping_add_signed(change);
        if info.recipe.is_none() && !self.cx.liveness.is_covered[value] {
            let receives = |step| self.cx.ssa.step(step).kind == StepKind::Receive;
            let is_received = matches!(info.def, Def::Step(step) if receives(step));
            live.dear = live.dear.wrapping_add_signed(change);
            live.unbound = live.unbound.wrapping_add_signed(if is_received { 0 } else { change });
        }
    }

    fn credit(&mut self, bank: usize, wanting: Live, frequency: f32) {
        for (rank, worth) in self.worth[bank].iter_mut().enumerate().take(wanting.all) {
            let weight = match (rank < wanting.unbound, rank < wanting.dear) {
                (true, _) => 1.0,
                (_, true) => RECEIVED_WEIGHT,
                _ => RECIPE_WEIGHT,
            };
            *worth += (frequency + SIZE_WEIGHT) * weight;
        }
    }
}
