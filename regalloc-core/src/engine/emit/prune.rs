//! Drops the moves, reloads and constants whose unit nothing reads.
//!
//! A value that is evicted before its first use leaves such code behind. This is liveness over
//! units in which dead code keeps nothing alive, so whole chains go at once.

use super::Decisions;
use super::code::{Code, Op};
use crate::engine::context::Context;
use crate::engine::machine::FixedId;
use crate::engine::moves::{Move, Place, Source, Transfer};
use crate::engine::recolour::Untying;
use crate::engine::ssa::{StepId, StepKind};
use crate::engine::unit_set::UnitSet;
use crate::prelude::*;
use crate::tables::Traits;

/// The units that are read later.
pub(super) struct LiveUnits {
    pub at_entry: Vec<UnitSet>,
    pub at_edge_start: Vec<UnitSet>,
}

pub(super) fn prune(cx: &Context, decisions: &Decisions, code: &mut Code) -> LiveUnits {
    let cfg = &cx.cfg;
    let mut live = LiveUnits {
        at_entry: vec![UnitSet::EMPTY; cfg.nodes.len()],
        at_edge_start: vec![UnitSet::EMPTY; cfg.edges.len()],
    };
    let mut needed_in_nodes = vec![false; code.nodes.items.len()];
    let mut needed_on_edges = vec![false; code.edges.items.len()];
    let walk = |ops: &[Op], needed: &mut [bool], units: &mut UnitSet| {
        for (op, needed) in ops.iter().zip(needed).rev() {
            *needed = step_back(cx, decisions, op, units);
        }
    };
    let mut stale = vec![true; cfg.nodes.len()];
    while stale.contains(&true) {
        for node in cfg.node_ids().rev() {
            if !core::mem::take(&mut stale[node]) {
                continue;
            }
            let mut units = UnitSet::EMPTY;
            for edge in cfg.succs(node) {
                let (ops, start) = (code.edges.range(edge.index()), &mut live.at_edge_start[edge]);
                *start = live.at_entry[cfg.edges[edge].to];
                walk(&code.edges.items[ops.clone()], &mut needed_on_edges[ops], start);
                units |= *start;
            }
            let ops = code.nodes.range(node.index());
            walk(&code.nodes.items[ops.clone()], &mut needed_in_nodes[ops], &mut units);
            if core::mem::replace(&mut live.at_entry[node], units) != units {
                cfg.preds(node).iter().for_each(|&edge| stale[cfg.edges[edge].from] = true);
            }
        }
    }
    let ops = code.nodes.items.iter_mut().zip(needed_in_nodes);
    for (op, _) in
        ops.chain(code.edges.items.iter_mut().zip(needed_on_edges)).filter(|(_, needed)| !needed)
    {
        *op = if matches!(op, Op::Step(_)) { Op::PrunedStep } else { Op::Pruned };
    }
    live
}

/// Takes `live` from after an operation to before it. Returns whether the operation is needed.
#[inline]
pub(super) fn step_back(cx: &Context, decisions: &Decisions, op: &Op, live: &mut UnitSet) -> bool {
    match *op {
        Op::Step(step) | Op::Folded { step, .. } => {
            return back_over_step(cx, decisions, step, live);
        }
        Op::Transfer(Transfer::Move(Move { to, from, .. })) => {
            if let Place::Unit(to) = to {
                if !live.contains(to) {
                    return false;
                }
                live.remove(to);
            }
            match from {
                Source::Place(Place::Unit(from)) => live.insert(from),
                Source::Derived(_, ingredients) => live.extend(ingredients),
                _ => {}
            }
        }
        Op::Transfer(Transfer::Swap { units, .. }) => {
            if !units.iter().any(|&unit| live.contains(unit)) {
                return false;
            }
            live.extend(units);
        }
        Op::Pruned | Op::PrunedStep => return false,
    }
    true
}

#[inline]
fn back_over_step(cx: &Context, decisions: &Decisions, id: StepId, live: &mut UnitSet) -> bool {
    let (ssa, step) = (&cx.ssa, cx.ssa.step(id));
    let is_idle = step.ports.is_empty() && step.fixed == FixedId::NONE;
    if is_idle || matches!(step.kind, StepKind::Receive | StepKind::Deliver) {
        return true;
    }
    let folded = decisions.plan.folds[id].map(|folded| folded.port);
    let ports = || {
        ssa.port_ids(id)
            .filter(|&port| Some(port) != folded)
            .map(|port| (&ssa.ports[port], decisions.colouring.bases[port]))
    };
    for (port, base) in ports() {
        for (lane, &value) in ssa.writes(port).iter().enumerate() {
            if !live.contains(base.plus(lane))
                && (ssa.values[value].recipe.is_some() || ssa.values[value].is_derivable)
                && !has_other_effects(cx, id)
            {
                return false;
            }
            live.remove(base.plus(lane));
        }
    }
    if step.fixed != FixedId::NONE {
        *live = (*live - cx.fixed(id).units.written) | cx.fixed(id).units.closed_before;
    }
    for (port, base) in ports() {
        let base = match decisions.colouring.untyings[id] {
            Some(Untying::ThreeAddress { from, .. }) if port.is_written() => from,
            _ => base,
        };
        let defined = ssa.reads(port).iter().enumerate().filter(|(_, value)| value.is_defined());
        live.extend(defined.map(|(lane, _)| base.plus(lane)));
    }
    true
}

/// For a step that is not the last of its node.
fn has_other_effects(cx: &Context, step: StepId) -> bool {
    let inst = cx.inst(step);
    let sets_flags = cx.opcode(inst).is_some_and(|opcode| !opcode.implicit_defs.is_empty());
    sets_flags && cx.ssa.step(step.next()).flags_live
        || cx.function.insts[inst].traits.contains(Traits::UNIQUE)
}
