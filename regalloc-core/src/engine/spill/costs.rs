//! What it costs a value to be without a register.

use super::bundles::Bundles;
use super::heat::{Heat, Outlook};
use super::returns::Returns;
use super::saves::Saves;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::Frequency;
use crate::engine::analyse::ssa::{NextUse, Value, ValueFlags};
use crate::prelude::*;

/// A masked bank's slots are in memory for every thread, which is far slower still.
const MASKED_RECIPE_COST: f32 = 0.02;
/// A store is paid whether or not the value is read soon.
const STORE_HEAT: f32 = 0.03;

#[derive(Debug, Default)]
pub(super) struct Costs {
    pub heat: Heat,
    pub bundles: Bundles,
    pub saves: Saves,
    pub returns: Returns,
    /// What the last pass spent on storing each value. Empty during the first.
    pub stores: Vec<Frequency>,
    /// For each derivable value, whether the last pass read its slot. Empty during the first.
    pub is_loaded: Vec<bool>,
    /// The phis of loops that some pass has evicted before it read them, in order.
    pub idle_phis: Vec<Value>,
}

/// A value in a register, at a step of a node that runs with some frequency.
pub(super) struct Candidate {
    pub value: Value,
    pub next_use: NextUse,
    pub is_in_slot: bool,
    pub frequency: Frequency,
}

impl Costs {
    pub fn reset(&mut self, cx: &Context) {
        self.heat.reset();
        self.bundles.reset();
        self.returns.reset();
        self.saves.decide(cx);
        self.stores.clear();
        self.is_loaded.clear();
        self.idle_phis.clear();
    }

    #[inline]
    pub fn of_stores(&self, value: Value) -> Frequency {
        self.stores.get(value.index()).copied().unwrap_or(0.0)
    }

    /// Whether the value is expected to be derived wherever it is missed, as it was in the last
    /// pass.
    #[inline]
    pub fn needs_no_slot(&self, cx: &Context, value: Value) -> bool {
        cx.ssa.values[value].is(ValueFlags::COVERED)
            && self.is_loaded.get(value.index()) != Some(&true)
    }

    /// What it adds to store `value` at a place of this frequency, given that it can be stored once
    /// at its def instead, and may have to be stored anyway.
    #[inline]
    pub fn of_another_store(&self, cx: &Context, value: Value, frequency: Frequency) -> Frequency {
        if self.needs_no_slot(cx, value) {
            return 0.0;
        }
        let at_def = cx.cfg.nodes[cx.ssa.values[value].node].frequency;
        let elsewhere = (self.of_stores(value) - frequency).max(0.0);
        frequency.min(at_def - elsewhere).max(0.0)
    }

    /// Per execution of the node, and per unit of time for which the register is gained.
    #[inline]
    pub fn of_eviction(
        &self,
        cx: &Context,
        outlook: &Outlook,
        it: Candidate,
        is_held: impl Fn(Value) -> bool,
    ) -> f32 {
        let (info, prices) = (&cx.ssa.values[it.value], &cx.machine.prices);
        let heat = outlook.of(info.column, it.next_use);
        if info.has_recipe() {
            let loads = || {
                cx.function.insts[cx.ssa.recipe(it.value).inst]
                    .traits
                    .contains(crate::tables::Traits::LOADS)
            };
            heat * if info.is_masked() {
                MASKED_RECIPE_COST
            } else if loads() {
                prices.load / prices.reload
            } else {
                prices.constant / prices.reload
            }
        } else if self.needs_no_slot(cx, it.value) && cx.ssa.ingredients(it.value).all(is_held) {
            heat * prices.constant / prices.reload
        } else if it.is_in_slot {
            heat
        } else {
            heat + (heat + STORE_HEAT) * prices.spill / prices.reload
                * self.of_another_store(cx, it.value, it.frequency)
                / it.frequency
        }
    }
}
