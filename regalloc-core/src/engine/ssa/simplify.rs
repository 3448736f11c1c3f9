//! Removes the phis that merge nothing or that nothing reads, has the other simplifications made,
//! and works out each value's width.

use super::flows::{Flow, settle};
use super::{Ssa, Value, addresses, extensions, recipes};
use crate::Technique;
use crate::engine::cfg::{Cfg, Node};
use crate::engine::lists::Lists;
use crate::engine::machine::Machine;
use crate::ir::Function;
use crate::prelude::*;

pub(super) fn simplify(input: (&Function, &Machine, &Cfg), ssa: &mut Ssa, mut phis: Vec<Value>) {
    let (_, machine, cfg) = input;
    remove_aliases(input, ssa, &mut phis);
    if machine.techniques.has(Technique::Addresses) {
        addresses::propagate(input, ssa, &phis);
    }
    if machine.techniques.has(Technique::Derivation) {
        recipes::mark_derivable(ssa);
    }
    measure_widths(ssa, cfg, &phis);
    ssa.widest = vec![0; machine.target.banks.len()];
    for value in &ssa.values[1..] {
        ssa.widest[value.bank] = ssa.widest[value.bank].max(value.width);
    }
    phis.retain(|&phi| ssa.values[phi].width > 0);
    let by_node = phis.iter().map(|&phi| (ssa.values[phi].node.index() as u32, phi));
    ssa.phis = Lists::grouped(cfg.nodes.len(), by_node);
    let continues = |node: Node| {
        cfg.preds(node).len() == 1
            && ssa.phis.of(node.index()).is_empty()
            && !cfg.nodes[node].is_hub
    };
    ssa.continues = cfg.node_ids().map(continues).collect();
}

/// Replaces each value that is only another name, as a phi or as an extension, by what it names.
fn remove_aliases(input: (&Function, &Machine, &Cfg), ssa: &mut Ssa, phis: &mut Vec<Value>) {
    let (_, machine, cfg) = input;
    let mut alias: Vec<Value> = (0..ssa.values.len()).map(Value::new).collect();
    let has_trivial_phis = remove_trivial_phis(ssa, cfg, &mut alias, phis);
    if machine.techniques.has(Technique::Extensions)
        && extensions::drop_needless(input, ssa, &mut alias)
    {
        remove_trivial_phis(ssa, cfg, &mut alias, phis);
    } else if !has_trivial_phis {
        return;
    }
    for lane in 0..ssa.lanes.len() {
        let value = ssa.lanes[lane];
        if alias[value] != value {
            ssa.replace_lane(lane, resolve(&mut alias, value));
        }
    }
}

/// Returns whether there were any.
fn remove_trivial_phis(
    ssa: &mut Ssa,
    cfg: &Cfg,
    alias: &mut [Value],
    phis: &mut Vec<Value>,
) -> bool {
    let count = phis.len();
    alias_trivial_phis(ssa, cfg, alias, phis);
    if cfg.is_irreducible() {
        alias_redundant_cycles(ssa, cfg, alias, phis);
        alias_trivial_phis(ssa, cfg, alias, phis);
    }
    ssa.phi_inputs.iter_mut().for_each(|value| *value = resolve(alias, *value));
    phis.len() < count
}

fn alias_trivial_phis(ssa: &Ssa, cfg: &Cfg, alias: &mut [Value], phis: &mut Vec<Value>) {
    loop {
        let count = phis.len();
        phis.retain(|&phi| {
            let Some(same) = only_input(ssa, cfg, alias, phi) else { return true };
            alias[phi] = same;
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
fn alias_redundant_cycles(ssa: &Ssa, cfg: &Cfg, alias: &mut [Value], phis: &mut Vec<Value>) {
    let mut guess: Vec<Option<Value>> =
        (0..alias.len()).map(|value| Some(Value::new(value))).collect();
    phis.iter().for_each(|&phi| guess[phi] = None);
    let (mut open, mut changed) = (phis.clone(), true);
    while core::mem::take(&mut changed) {
        open.retain(|&phi| {
            let is_guard =
                renamed_hub_phi(ssa, cfg, alias, phi).is_some_and(|hub| guess[hub] == Some(hub));
            let mut known =
                ssa.inputs(cfg, phi).iter().filter_map(|&input| guess[resolve(alias, input)]);
            let first = known.next();
            let merges = is_guard || known.any(|other| Some(other) != first);
            let new = if merges { Some(phi) } else { first };
            changed |= core::mem::replace(&mut guess[phi], new) != new;
            new != Some(phi)
        });
    }
    phis.retain(|&phi| {
        alias[phi] = guess[phi].unwrap_or(Value::UNDEFINED);
        alias[phi] == phi
    });
}

#[inline]
pub(super) fn resolve(alias: &mut [Value], mut value: Value) -> Value {
    while alias[value] != value {
        alias[value] = alias[alias[value]];
        value = alias[value];
    }
    value
}

/// The one value that `phi` can be.
fn only_input(ssa: &Ssa, cfg: &Cfg, alias: &mut [Value], phi: Value) -> Option<Value> {
    let (inputs, is_in_hub) = (ssa.inputs(cfg, phi), cfg.nodes[ssa.values[phi].node].is_hub);
    if inputs.len() == 1 && renamed_hub_phi(ssa, cfg, alias, phi).is_some() {
        return None;
    }
    let mut only = None;
    for &input in inputs {
        let input = resolve(alias, input);
        let is_itself =
            input == phi || is_in_hub && renamed_hub_phi(ssa, cfg, alias, input) == Some(phi);
        if !is_itself && *only.get_or_insert(input) != input {
            return None;
        }
    }
    Some(only.unwrap_or(Value::UNDEFINED))
}

/// The hub's phi that `value` is the new name of, right behind that hub.
#[inline]
fn renamed_hub_phi(ssa: &Ssa, cfg: &Cfg, alias: &mut [Value], value: Value) -> Option<Value> {
    let &[input] = ssa.inputs(cfg, value) else { return None };
    let from = cfg.edges[cfg.preds(ssa.values[value].node)[0]].from;
    let input = resolve(alias, input);
    (cfg.nodes[from].is_hub && ssa.is_phi_of(input, from)).then_some(input)
}

/// What is read of a phi, or shows through an update, is read of its inputs too.
fn measure_widths(ssa: &mut Ssa, cfg: &Cfg, phis: &[Value]) {
    let mut flows: Vec<Flow> = Vec::with_capacity(ssa.phi_inputs.len());
    for &phi in phis.iter().rev() {
        flows.extend(ssa.inputs(cfg, phi).iter().map(|&to| Flow { from: phi, to, detail: () }));
    }
    let (lanes, values) = (&ssa.lanes[..], &mut ssa.values[..]);
    for port in &ssa.ports {
        let (reads, bytes) = (&lanes[port.reads.range()], port.bytes.max(1));
        reads.iter().for_each(|&value| values[value].width = values[value].width.max(bytes));
        if port.updates {
            let pairs = lanes[port.writes.range()].iter().zip(reads);
            flows.extend(pairs.map(|(&from, &to)| Flow { from, to, detail: () }));
        }
    }
    settle(ssa.values.len(), &flows, |flow| {
        let (needed, width) = (ssa.values[flow.from].width, &mut ssa.values[flow.to].width);
        core::mem::replace(width, needed.max(*width)) < needed
    });
}
