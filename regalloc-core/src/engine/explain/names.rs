//! Finds an operand of the input by which to name each value.

use core::ops::Range;

use super::explanation::Name;
use crate::engine::analyse::Context;
use crate::engine::analyse::patterns::Kind;
use crate::engine::analyse::ssa::{StepId, StepKind, Value};
use crate::ir::InstId;
use crate::prelude::*;

/// A result goes by its def. A phi has none, so it goes by a use, or else by an input.
pub(super) fn names(cx: &Context) -> Vec<Name> {
    let mut names = vec![None; cx.ssa.values.len()];
    for wants_defs in [true, false] {
        for step in (0..cx.ssa.steps.items.len()).map(StepId::new) {
            for (operand, lanes) in mentions(cx, step, wants_defs) {
                cx.ssa.values_in(lanes).for_each(|value| _ = names[value].get_or_insert(operand));
            }
        }
    }
    names[Value::UNDEFINED] = None;
    for &phi in &cx.ssa.phis.items {
        names[phi] =
            names[phi].or_else(|| cx.ssa.inputs(&cx.cfg, phi).iter().find_map(|&it| names[it]));
    }
    names
}

/// The step's defs or its uses, each with its lanes.
fn mentions(cx: &Context, step: StepId, wants_defs: bool) -> Vec<(usize, Range<usize>)> {
    let (ssa, info) = (&cx.ssa, cx.ssa.step(step));
    let (mut found, mut next_port) = (Vec::new(), info.ports().start);
    for inst in info.insts.range().map(InstId::new) {
        let (pattern, first) = (cx.pattern(inst), cx.function.insts[inst].operands.range().start);
        for access in &pattern.accesses {
            let operand = first + access.position();
            // A run of copies has its ports in order: one for each lane received, or each delivery.
            let count = match (info.kind, pattern.kind) {
                (StepKind::Receive, Kind::Receive(_)) => access.named(0).len(),
                (StepKind::Deliver, Kind::Deliver(..)) => 1,
                (StepKind::Execute | StepKind::Leave, Kind::Execute | Kind::Deliver(..)) => {
                    next_port = ssa.port_of[operand].index();
                    1
                }
                _ => 0,
            };
            let ports = (next_port..next_port + count).filter(|port| info.ports().contains(port));
            for port in ports.filter(|_| access.is_def == wants_defs).map(|it| &ssa.ports[it]) {
                found.push((operand, if wants_defs { port.writes() } else { port.reads() }));
            }
            next_port += count;
        }
    }
    found
}
