//! Removes the phis that merge nothing, by making each an alias of the one value that it can be.

use super::form::Ssa;
use super::records::Value;
use crate::engine::analyse::cfg::Cfg;
use crate::engine::collections::Partition;
use crate::prelude::*;

pub(super) fn remove_trivial(
    ssa: &mut Ssa,
    cfg: &Cfg,
    aliases: &mut Partition,
    phis: &mut Vec<Value>,
) {
    alias_trivial_phis(ssa, cfg, aliases, phis);
    if cfg.is_irreducible {
        alias_redundant_cycles(ssa, cfg, aliases, phis);
        alias_trivial_phis(ssa, cfg, aliases, phis);
    }
    ssa.phi_inputs.iter_mut().for_each(|value| *value = resolve(aliases, *value));
}

fn alias_trivial_phis(ssa: &Ssa, cfg: &Cfg, aliases: &mut Partition, phis: &mut Vec<Value>) {
    loop {
        let count = phis.len();
        phis.retain(|&phi| {
            let Some(same) = only_input(ssa, cfg, aliases, phi) else { return true };
            aliases.unite(same.index(), phi.index());
            false
        });
        if phis.len() == count {
            return phis.sort_unstable();
        }
        // Outer loops wait for inner ones and later nodes for earlier ones, so go both ways.
        phis.reverse();
    }
}

/// A loop with several entries has phis that only pass one value round among themselves. Each phi
/// is taken to be the first value that reaches it, until a second does.
fn alias_redundant_cycles(ssa: &Ssa, cfg: &Cfg, aliases: &mut Partition, phis: &mut Vec<Value>) {
    let mut guess: Vec<Option<Value>> =
        (0..ssa.values.len()).map(|value| Some(Value::new(value))).collect();
    phis.iter().for_each(|&phi| guess[phi] = None);
    let (mut open, mut changed) = (phis.clone(), true);
    while core::mem::take(&mut changed) {
        open.retain(|&phi| {
            let is_guard =
                renamed_hub_phi(ssa, cfg, aliases, phi).is_some_and(|hub| guess[hub] == Some(hub));
            let mut known =
                ssa.inputs(cfg, phi).iter().filter_map(|&input| guess[resolve(aliases, input)]);
            let first = known.next();
            let merges = is_guard || known.any(|other| Some(other) != first);
            let new = if merges { Some(phi) } else { first };
            changed |= core::mem::replace(&mut guess[phi], new) != new;
            new != Some(phi)
        });
    }
    phis.retain(|&phi| {
        let same = guess[phi].unwrap_or(Value::UNDEFINED);
        aliases.unite(same.index(), phi.index());
        same == phi
    });
}

#[inline]
pub(super) fn resolve(aliases: &mut Partition, value: Value) -> Value {
    Value::new(aliases.leader(value.index()))
}

/// The one value that `phi` can be.
#[inline(always)]
fn only_input(ssa: &Ssa, cfg: &Cfg, aliases: &mut Partition, phi: Value) -> Option<Value> {
    let (inputs, is_in_hub) = (ssa.inputs(cfg, phi), cfg.nodes[ssa.values[phi].node].is_hub);
    if inputs.len() == 1 && renamed_hub_phi(ssa, cfg, aliases, phi).is_some() {
        return None;
    }
    let mut only = None;
    for &input in inputs {
        let input = resolve(aliases, input);
        let is_itself =
            input == phi || is_in_hub && renamed_hub_phi(ssa, cfg, aliases, input) == Some(phi);
        if !is_itself && *only.get_or_insert(input) != input {
            return None;
        }
    }
    Some(only.unwrap_or(Value::UNDEFINED))
}

/// The hub's phi that `value` is the new name of, right behind that hub.
#[inline]
fn renamed_hub_phi(ssa: &Ssa, cfg: &Cfg, aliases: &mut Partition, value: Value) -> Option<Value> {
    let &[input] = ssa.inputs(cfg, value) else { return None };
    let from = cfg.sources(ssa.values[value].node)[0].0;
    let input = resolve(aliases, input);
    (cfg.nodes[from].is_hub && ssa.is_phi_of(input, from)).then_some(input)
}
