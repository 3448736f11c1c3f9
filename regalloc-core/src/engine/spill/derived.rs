//! Derives a value instead of loading it, where its ingredients are in registers anyway.
//!
//! The value takes the register that its reload would have, so pressure is as it was. One that is
//! derived wherever it is missed is never stored.

use super::Spiller;
use crate::engine::ssa::{Port, PortId, StepId, StepKind, Value};

impl Spiller<'_> {
    /// Whether the value is expected to be derived wherever it is missed, as it was in the last pass.
    #[inline]
    pub(super) fn needs_no_slot(&self, value: Value) -> bool {
        self.cx.liveness.is_covered[value] && self.plan.is_loaded.get(value.index()) != Some(&true)
    }

    #[inline]
    pub(super) fn is_cheap_to_derive(&self, value: Value) -> bool {
        self.needs_no_slot(value)
            && self.cx.ssa.ingredients(value).all(|it| self.registers.hold(it))
    }

    /// Decides how the step gets each derivable value that is in no register, once its evictions
    /// are known.
    #[inline]
    pub(super) fn supply_missing(&mut self, step: StepId, folded: Option<PortId>) {
        let ssa = self.cx.ssa;
        for &value in self.missing.iter().filter(|&&value| ssa.values[value].is_derivable) {
            let is_folded = folded.is_some_and(|id| ssa.reads(&ssa.ports[id]) == [value]);
            match !is_folded && self.can_derive(step, folded, value) {
                true => self.derived.push(value),
                false => self.loaded.push(value),
            }
        }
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
                && (self.registers.hold(ingredient) || ssa.port_ids(step).any(reads_it))
        };
        ssa.step(step).kind != StepKind::Leave
            && ssa.derivation(value).is_some_and(|(inputs, _)| inputs.iter().all(is_at_hand))
    }

    pub(super) fn note_loads_on_edges(&mut self) {
        let (cx, mut is_loaded) = (self.cx, core::mem::take(&mut self.plan.is_loaded));
        let plan = &self.plan;
        for edge in cx.edges_into_joins().filter(|_| cx.ssa.has_derivable) {
            let to = cx.cfg.edges[edge].to;
            let read_from_slots = cx.some_across(edge, |plane| {
                let (wanted, brought) =
                    (plan.entry[(to.index(), plane)], plan.exit[(edge.index(), plane)]);
                wanted.in_register & !brought.in_register
                    | wanted.in_slot & cx.liveness.phis[(to.index(), plane)]
            });
            for crossing in read_from_slots.filter(|it| cx.ssa.values[it.source].is_derivable) {
                is_loaded[crossing.source] |=
                    crossing.source != crossing.value || !plan.derives_on(cx, edge, &crossing);
            }
        }
        self.plan.is_loaded = is_loaded;
    }
}
