//! Finds the values that can be computed again from others instead of being stored.
//!
//! An instruction that depends on nothing is a *recipe*, and is noted as it is imported. One that
//! depends on values makes its result *derivable*.

use super::{Ssa, StepId, Value};
use crate::engine::patterns::Notes;

/// The most values that a derivable one may be computed from.
pub(crate) const MAX_INGREDIENTS: usize = 2;

pub(super) fn mark_derivable(ssa: &mut Ssa) {
    for step in ssa.steps_with(Notes::DERIVES) {
        if let Some(value) = derived(ssa, step) {
            ssa.values[value].is_derivable = true;
            ssa.has_derivable = true;
        }
    }
}

#[inline]
fn derived(ssa: &Ssa, id: StepId) -> Option<Value> {
    let step = ssa.step(id);
    let [inputs @ .., result] = ssa.ports_of(id) else { return None };
    let &[value] = ssa.writes(result) else { return None };
    let derives = step.is_single_instruction()
        && (1..=MAX_INGREDIENTS).contains(&inputs.len())
        && !(result.is_read() || step.is_extended || step.known_base.is_defined())
        && ssa.values[value].recipe.is_none()
        && inputs.iter().all(|port| port.bank == result.bank && ssa.reads(port)[0].is_defined());
    derives.then_some(value)
}
