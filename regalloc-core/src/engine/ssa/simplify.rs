//! Removes the phis that merge nothing or that nothing reads, and works out each value's width.

use super::{Def, Ssa, Value};
use crate::engine::cfg::Cfg;
use crate::engine::lists::Lists;

pub(super) fn simplify(ssa: &mut Ssa, cfg: &Cfg) {
    let values = (0..ssa.values.len()).map(Value::new);
    let mut phis: Vec<Value> =
        values.filter(|&v| matches!(ssa.values[v].def, Def::Phi(_))).collect();
    if !phis.is_empty() {
        remove_trivial_phis(ssa, cfg, &mut phis);
    }
    measure_widths(ssa, cfg);
    let read = phis.iter().filter(|&&phi| ssa.values[phi].width > 0);
    let by_node: Vec<_> = read.map(|&phi| (ssa.values[phi].node.index() as u32, phi)).collect();
    ssa.phis = Lists::group(cfg.nodes.len(), &by_node);
}

fn inputs<'a>(ssa: &'a Ssa, cfg: &Cfg, value: Value) -> &'a [Value] {
    let info = &ssa.values[value];
    match info.def {
        Def::Phi(start) => &ssa.phi_inputs[start as usize..][..cfg.preds(info.node).len()],
        _ => &[],
    }
}

fn remove_trivial_phis(ssa: &mut Ssa, cfg: &Cfg, phis: &mut Vec<Value>) {
    let mut alias: Vec<Value> = (0..ssa.values.len()).map(Value::new).collect();
    loop {
        let count = phis.len();
        phis.retain(|&phi| {
            let Some(same) = only_input(ssa, cfg, &mut alias, phi) else { return true };
            alias[phi] = same;
            false
        });
        if phis.len() == count {
            break;
        }
        // Outer loops wait for inner ones and later nodes for earlier ones, so go both ways.
        phis.reverse();
    }
    phis.sort_unstable();
    for value in ssa.lanes.iter_mut().chain(&mut ssa.phi_inputs) {
        *value = resolve(&mut alias, *value);
    }
}

fn resolve(alias: &mut [Value], mut value: Value) -> Value {
    while alias[value] != value {
        alias[value] = alias[alias[value]];
        value = alias[value];
    }
    value
}

/// The one value that `phi` can be.
fn only_input(ssa: &Ssa, cfg: &Cfg, alias: &mut [Value], phi: Value) -> Option<Value> {
    if renamed_hub_phi(ssa, cfg, alias, phi).is_some() {
        return None;
    }
    let mut only = None;
    for &input in inputs(ssa, cfg, phi) {
        let input = resolve(alias, input);
        let is_itself = input == phi || renamed_hub_phi(ssa, cfg, alias, input) == Some(phi);
        if !is_itself && *only.get_or_insert(input) != input {
            return None;
        }
    }
    Some(only.unwrap_or(Value::UNDEFINED))
}

/// The hub's phi that `value` is the new name of, right behind that hub.
fn renamed_hub_phi(ssa: &Ssa, cfg: &Cfg, alias: &mut [Value], value: Value) -> Option<Value> {
    let &[input] = inputs(ssa, cfg, value) else { return None };
    let from = cfg.edges[cfg.preds(ssa.values[value].node)[0]].from;
    let input = resolve(alias, input);
    (cfg.nodes[from].is_hub && ssa.is_phi_of(input, from)).then_some(input)
}

/// What is read of a phi, or shows through an update, is read of its inputs too.
fn measure_widths(ssa: &mut Ssa, cfg: &Cfg) {
    for port in &ssa.ports {
        for &value in &ssa.lanes[port.reads.range()] {
            let width = &mut ssa.values[value].width;
            *width = (*width).max(port.bytes).max(1);
        }
    }
    let mut pending: Vec<Value> = (1..ssa.values.len()).map(Value::new).collect();
    while let Some(value) = pending.pop() {
        let width = ssa.values[value].width;
        let mut position = 0;
        while let Some(input) = shows_through(ssa, cfg, value, position) {
            position += 1;
            if ssa.values[input].width < width {
                ssa.values[input].width = width;
                pending.push(input);
            }
        }
    }
}

/// The value at `position` among those whose bytes may end up in `value`.
fn shows_through(ssa: &Ssa, cfg: &Cfg, value: Value, position: usize) -> Option<Value> {
    let Def::Step(step) = ssa.values[value].def else {
        return inputs(ssa, cfg, value).get(position).copied();
    };
    let updates = ssa.ports_of(step).iter().filter(|port| port.updates);
    let pairs = updates.flat_map(|port| ssa.writes(port).iter().zip(ssa.reads(port)));
    pairs.filter(|&(&new, _)| new == value).map(|(_, &old)| old).nth(position)
}
