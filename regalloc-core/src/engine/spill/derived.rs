//! Derives a value instead of loading it, where its ingredients are in registers anyway.
//!
//! The value takes the register that its reload would have, so pressure is as it was. One that is
//! derived wherever it is missed is never stored.

use super::{Plan, Spiller};
use crate::engine::cfg::EdgeId;
use crate::engine::context::Context;
use crate::engine::liveness::Crossing;
use crate::engine::ssa::{Port, PortId, StepId, StepKind, Value};

impl Plan {
    #[inline]
    pub fn derived_at(&self, step: StepId) -> impl Iterator<Item = Value> {
        let later = &self.derived[self.derived.partition_point(|&(other, _)| other < step)..];
        later.iter().take_while(move |&&(other, _)| other == step).map(|&(_, value)| value)
    }

    /// Whether a value that `edge` must bring into a register is derived there.
    pub fn derives_on(&self, cx: &Context, edge: EdgeId, crossing: &Crossing) -> bool {
        let is_at_hand = |ingredient| {
            let position = cx.liveness.find_at_entry(cx.cfg.edges[edge].to, ingredient);
            position.is_some_and(|position| {
                let exit = crossing.exit + position - crossing.entry;
                self.entry[position].in_register && self.exit[exit].in_register
            })
        };
        cx.ssa.values[crossing.value].is_derivable
            && !cx.is_rigid(edge, crossing)
            && cx.ssa.ingredients(crossing.value).all(is_at_hand)
    }
}

impl Spiller<'_> {
    /// Whether the value is expected to be derived wherever it is missed.
    #[inline]
    pub(super) fn needs_no_slot(&self, value: Value) -> bool {
        self.cx.liveness.is_covered[value] && !self.was_loaded[value]
    }

    #[inline]
    pub(super) fn is_cheap_to_derive(&self, value: Value) -> bool {
        self.needs_no_slot(value)
            && self.cx.ssa.ingredients(value).all(|it| self.residence[it].in_register)
    }

    /// Decides how the step gets each value that is in no register, once its evictions are known.
    pub(super) fn supply_missing(&mut self, step: StepId, folded: Option<PortId>) {
        for position in 0..self.missing.len() {
            let value = self.missing[position];
            let is_folded =
                folded.is_some_and(|id| self.cx.ssa.reads(&self.cx.ssa.ports[id]) == [value]);
            if !is_folded && self.can_derive(step, folded, value) {
                self.plan.derived.push((step, value));
            } else {
                self.plan.is_loaded[value] = true;
            }
        }
        self.missing.clear();
    }

    /// An ingredient must have been in a register, and either stay there or be read by the step.
    fn can_derive(&self, step: StepId, folded: Option<PortId>, value: Value) -> bool {
        let ssa = self.cx.ssa;
        let is_at_hand = |input: &Port| {
            let ingredient = ssa.reads(input)[0];
            let reads_it = |id: PortId| {
                let port = &ssa.ports[id];
                Some(id) != folded && ssa.reads(port) == [ingredient] && port.bytes >= input.bytes
            };
            !self.missing.contains(&ingredient)
                && (self.is_resident(ingredient) || ssa.port_ids(step).any(reads_it))
        };
        ssa.step(step).kind != StepKind::Leave
            && ssa.derivation(value).is_some_and(|(inputs, _)| inputs.iter().all(is_at_hand))
    }

    /// Unlike its `residence`, this holds for a value that may be dead.
    pub(super) fn is_resident(&self, value: Value) -> bool {
        self.resident[self.cx.ssa.values[value].bank].contains(&value)
    }

    pub(super) fn note_loads_on_edges(&mut self) {
        let (cx, mut is_loaded) = (self.cx, core::mem::take(&mut self.plan.is_loaded));
        let plan = &self.plan;
        for edge in cx.cfg.edge_ids().filter(|_| cx.ssa.has_derivable) {
            let to = cx.cfg.edges[edge].to;
            if cx.ssa.phis.of(to.index()).is_empty() && plan.agrees_on(cx, edge) {
                continue;
            }
            for crossing in cx.across(edge).filter(|it| cx.ssa.values[it.source].is_derivable) {
                let wanted = plan.entry[crossing.entry];
                let is_missed = wanted.in_register && !plan.exit[crossing.exit].in_register;
                is_loaded[crossing.source] |= match crossing.source == crossing.value {
                    true => is_missed && !plan.derives_on(cx, edge, &crossing),
                    false => is_missed || wanted.in_slot,
                };
            }
        }
        self.plan.is_loaded = is_loaded;
    }
}
