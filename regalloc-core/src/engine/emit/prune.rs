//! Drops the moves, reloads and constants whose unit nothing reads.
//!
//! A value that is evicted before its first use leaves such code behind. This is liveness over
//! units in which dead code keeps nothing alive, so whole chains go at once.

use alloc::collections::VecDeque;

use super::Decisions;
use super::code::{Code, Op};
use crate::engine::cfg::Node;
use crate::engine::context::Context;
use crate::engine::machine::FixedId;
use crate::engine::moves::{Move, Place, Source, Transfer};
use crate::engine::recolour::Untying;
use crate::engine::ssa::{Port, StepId, StepKind, Value};
use crate::engine::unit_set::UnitSet;
use crate::prelude::*;
use crate::tables::{Traits, Unit};

/// The units that are read later.
pub(crate) struct LiveUnits {
    pub at_entry: Vec<UnitSet>,
    pub at_edge_start: Vec<UnitSet>,
}

/// The state of a walk backwards.
#[derive(Clone, Copy, Default)]
pub(super) struct Flow {
    pub live: UnitSet,
    written: UnitSet,
}

impl Flow {
    pub fn from(live: UnitSet) -> Self {
        Self { live, written: UnitSet::EMPTY }
    }

    #[inline]
    fn write(&mut self, unit: Unit) {
        self.live.remove(unit);
        self.written.insert(unit);
    }
}

pub(super) fn prune(cx: &Context, decisions: &Decisions, code: &mut Code) -> LiveUnits {
    let cfg = &cx.cfg;
    let mut pruner = Pruner {
        cx,
        decisions,
        code,
        live: LiveUnits {
            at_entry: vec![UnitSet::EMPTY; cfg.nodes.len()],
            at_edge_start: vec![UnitSet::EMPTY; cfg.edges.len()],
        },
        written: Vec::with_capacity(if cfg.has_loops { cfg.nodes.len() } else { 0 }),
        summary_of: vec![None; cfg.nodes.len()],
        is_needed: vec![true; code.nodes.items.len() + code.edges.items.len()],
    };
    let mut is_pending = vec![true; cfg.nodes.len()];
    let mut pending: VecDeque<Node> = cfg.node_ids().rev().collect();
    while let Some(node) = pending.pop_front() {
        is_pending[node] = false;
        for &edge in if pruner.node(node) { cfg.preds(node) } else { &[] } {
            let from = cfg.edges[edge].from;
            if !core::mem::replace(&mut is_pending[from], true) {
                pending.push_back(from);
            }
        }
    }
    let Pruner { live, is_needed, .. } = pruner;
    for position in (0..is_needed.len()).filter(|&position| !is_needed[position]) {
        let op = match position.checked_sub(code.nodes.items.len()) {
            Some(position) => &mut code.edges.items[position],
            None => &mut code.nodes.items[position],
        };
        *op = if matches!(op, Op::Step(_)) { Op::PrunedStep } else { Op::Pruned };
    }
    live
}

struct Pruner<'a> {
    cx: &'a Context<'a>,
    decisions: &'a Decisions,
    code: &'a Code,
    live: LiveUnits,
    /// What the nodes write in which everything is needed. They need not be walked again.
    written: Vec<UnitSet>,
    summary_of: Vec<Option<u32>>,
    /// For the operations of the nodes, then those of the edges.
    is_needed: Vec<bool>,
}

impl Pruner<'_> {
    /// Returns whether more is live into the node than was known.
    #[inline]
    fn node(&mut self, node: Node) -> bool {
        let (cfg, code, mut flow) = (self.cx.cfg, self.code, Flow::default());
        for edge in cfg.succs(node) {
            self.live.at_edge_start[edge] = self.live.at_entry[cfg.edges[edge].to];
            if !code.edges.range(edge.index()).is_empty() {
                let mut flow = Flow::from(self.live.at_edge_start[edge]);
                let first = code.nodes.items.len() + code.edges.range(edge.index()).start;
                self.walk(code.edges.of(edge.index()), first, &mut flow);
                self.live.at_edge_start[edge] = flow.live;
            }
            flow.live |= self.live.at_edge_start[edge];
        }
        if let Some(summary) = self.summary_of[node] {
            flow.live = (flow.live - self.written[summary as usize]) | self.live.at_entry[node];
        } else if self.walk(
            code.nodes.of(node.index()),
            code.nodes.range(node.index()).start,
            &mut flow,
        ) && cfg.nodes[node].is_in_loop
        {
            self.summary_of[node] = Some(self.written.len() as u32);
            self.written.push(flow.written);
        }
        !(flow.live - core::mem::replace(&mut self.live.at_entry[node], flow.live)).is_empty()
    }

    /// Returns whether all operations are needed.
    fn walk(&mut self, ops: &[Op], first: usize, flow: &mut Flow) -> bool {
        let mut all = true;
        for (op, is_needed) in ops.iter().zip(&mut self.is_needed[first..][..ops.len()]).rev() {
            *is_needed = step_back(self.cx, self.decisions, op, flow);
            all &= *is_needed;
        }
        all
    }
}

/// Takes `flow` from after an operation to before it. Returns whether the operation is needed.
#[inline(always)]
pub(super) fn step_back(cx: &Context, decisions: &Decisions, op: &Op, flow: &mut Flow) -> bool {
    match *op {
        Op::Step(step) | Op::Folded { step, .. } => {
            return back_over_step(cx, decisions, step, flow);
        }
        Op::Transfer(Transfer::Move(Move { to, from, .. })) => {
            if let Place::Unit(to) = to {
                if !flow.live.contains(to) {
                    return false;
                }
                flow.write(to);
            }
            match from {
                Source::Place(Place::Unit(from)) => flow.live.insert(from),
                Source::Derived(_, ingredients) => flow.live.extend(ingredients),
                _ => {}
            }
        }
        Op::Transfer(Transfer::Swap { units, .. }) => {
            if !units.iter().any(|&unit| flow.live.contains(unit)) {
                return false;
            }
            flow.live.extend(units);
        }
        Op::Pruned | Op::PrunedStep => return false,
    }
    true
}

#[inline(always)]
fn back_over_step(cx: &Context, decisions: &Decisions, id: StepId, flow: &mut Flow) -> bool {
    let (ssa, step) = (&cx.ssa, cx.ssa.step(id));
    let is_idle = step.ports.is_empty() && step.fixed == FixedId::NONE;
    if is_idle || matches!(step.kind, StepKind::Receive | StepKind::Deliver) {
        return true;
    }
    let (ports, bases) = (ssa.ports_of(id), &decisions.colouring.bases[step.ports.range()]);
    let is_simple = decisions.plan.is_uneventful(id) && decisions.colouring.untyings[id].is_none();
    if !(step.is_plain && is_simple) {
        return back_over_ports(cx, decisions, id, flow);
    }
    // Each port is one lane, and those that read come first.
    if let Some(position) = ports.iter().rposition(Port::is_written) {
        let result = ssa.lanes[step.writes.range().start];
        if !flow.live.contains(bases[position]) && is_droppable(cx, id, result) {
            return false;
        }
        flow.write(bases[position]);
    }
    bases[..step.reads.len()].iter().for_each(|&unit| flow.live.insert(unit));
    true
}

fn back_over_ports(cx: &Context, decisions: &Decisions, id: StepId, flow: &mut Flow) -> bool {
    let (ssa, step) = (&cx.ssa, cx.ssa.step(id));
    let ports = || ssa.ports_of(id).iter().zip(&decisions.colouring.bases[step.ports.range()]);
    for (port, &base) in ports().filter(|(port, _)| port.is_written()) {
        if !flow.live.contains(base) && is_droppable(cx, id, ssa.writes(port)[0]) {
            return false;
        }
        (0..port.writes.len()).for_each(|lane| flow.write(base.plus(lane)));
    }
    if step.fixed != FixedId::NONE {
        let units = &cx.fixed(id).units;
        flow.live = (flow.live - units.written) | units.live_before;
        flow.written |= units.written;
    }
    let folded = decisions.plan.folds[id].map(|folded| folded.port);
    for (port_id, (port, &base)) in ssa.port_ids(id).zip(ports()) {
        if !port.is_read() || Some(port_id) == folded {
            continue;
        }
        let untying = || decisions.colouring.untyings[id];
        let base = match port.is_written().then(untying) {
            Some(Some(Untying::ThreeAddress { from, .. })) => from,
            _ => base,
        };
        let defined = ssa.reads(port).iter().enumerate().filter(|(_, it)| it.is_defined());
        flow.live.extend(defined.map(|(lane, _)| base.plus(lane)));
    }
    true
}

/// Whether a step does nothing but compute a result that can be had again.
fn is_droppable(cx: &Context, step: StepId, result: Value) -> bool {
    let info = &cx.ssa.values[result];
    (info.recipe.is_some() || info.is_derivable) && !has_other_effects(cx, step)
}

/// For a step that is not the last of its node.
fn has_other_effects(cx: &Context, step: StepId) -> bool {
    let inst = cx.inst(step);
    let sets_flags = cx.opcode(inst).is_some_and(|opcode| !opcode.implicit_defs.is_empty());
    sets_flags && cx.ssa.step(step.next()).flags_live
        || cx.function.insts[inst].traits.contains(Traits::UNIQUE)
}
