//! Folds the reloads and stores that turned out to serve one instruction only.
//!
//! The spiller folds a use to save a register. Whether a result is needed in its register after it
//! has been stored, or a reloaded value is read again, is known only once dead code is gone.
//!
//! ```text
//!     eax = reload slot
//!     eax = add eax, 1       =>     slot = add slot, 1
//!     spill slot, eax
//! ```

use smallvec::SmallVec;

use super::Decisions;
use super::code::{Code, Op};
use super::prune::{Flow, LiveUnits, step_back};
use crate::Technique;
use crate::engine::context::Context;
use crate::engine::moves::{Move, Place, Source, Transfer};
use crate::engine::patterns::virtual_operands;
use crate::engine::recolour::Untying;
use crate::engine::ssa::{PortId, StepId};
use crate::engine::unit_set::UnitSet;
use crate::ir::{InstId, Slot, SlotId};
use crate::tables::{Fold, Unit};

/// A reload or a store next to a step.
#[derive(Clone, Copy)]
struct Access {
    position: usize,
    unit: Unit,
    slot: SlotId,
    bytes: u8,
}

pub(super) fn fold(cx: &Context, decisions: &Decisions, code: &mut Code, live: &LiveUnits) {
    let folder = Folder { cx, decisions, slots: &code.slots };
    for node in cx.cfg.node_ids().filter(|&node| !code.slots.is_empty() && cx.ssa.may_fold(node)) {
        let range = code.nodes.range(node.index());
        let ops = &mut code.nodes.items[range];
        let is_access = |op: &Op| as_reload(0, op).or(as_store(0, op)).is_some();
        let Some(first_access) = ops.iter().position(is_access) else { continue };
        let exits = cx.cfg.succs(node).map(|edge| live.at_edge_start[edge]);
        let mut flow = Flow::from(exits.fold(UnitSet::EMPTY, |units, more| units | more));
        // The operation just passed, if it is a store of a unit that is dead afterwards.
        let mut last_store = None;
        for position in (first_access.saturating_sub(1)..ops.len()).rev() {
            let op = ops[position];
            let follows_transfer = position > 0 && !matches!(ops[position - 1], Op::Step(_));
            if let (Op::Step(step), true) = (op, follows_transfer || last_store.is_some()) {
                folder.fold_step(ops, position, step, last_store, &flow.live);
            }
            last_store = as_store(position, &op).filter(|store| !flow.live.contains(store.unit));
            step_back(cx, decisions, &op, &mut flow);
        }
    }
}

fn as_reload(position: usize, op: &Op) -> Option<Access> {
    let Op::Transfer(Transfer::Move(Move {
        to: Place::Unit(unit),
        from: Source::Place(Place::Slot(slot)),
        bytes,
        ..
    })) = *op
    else {
        return None;
    };
    Some(Access { position, unit, slot, bytes })
}

fn as_store(position: usize, op: &Op) -> Option<Access> {
    let Op::Transfer(Transfer::Move(Move {
        to: Place::Slot(slot),
        from: Source::Place(Place::Unit(unit)),
        bytes,
        ..
    })) = *op
    else {
        return None;
    };
    Some(Access { position, unit, slot, bytes })
}

struct Folder<'a> {
    cx: &'a Context<'a>,
    decisions: &'a Decisions,
    slots: &'a [Slot],
}

impl Folder<'_> {
    fn fold_step(
        &self,
        ops: &mut [Op],
        position: usize,
        step: StepId,
        store: Option<Access>,
        live_after: &UnitSet,
    ) {
        let (cx, Decisions { plan, colouring, .. }) = (self.cx, self.decisions);
        let store = store.filter(|_| !self.defines_implicitly(step));
        if let Some((folded, store)) = plan.folds[step].zip(store) {
            return self.update_in_place(ops, position, (step, folded.port), store);
        }
        if !cx.ssa.step(step).is_single_instruction()
            || plan.folds[step].is_some()
            || matches!(
                colouring.untyings[step],
                Some(Untying::Moved { .. } | Untying::ThreeAddress { .. })
            )
        {
            return;
        }
        let folds = cx.opcode(cx.inst(step)).map_or(&[][..], |opcode| opcode.folds);
        for (form, fold) in (0..).zip(folds) {
            let Some(port) = self.port_to_fold(step, fold) else { continue };
            let unit = colouring.bases[port];
            let reload = fold.load.and_then(|_| last_reload(&ops[..position], unit));
            let store = store.filter(|store| fold.store.is_some() && store.unit == unit);
            if let Some(slot) = self.slot_for((step, port), fold, reload, store, live_after) {
                ops[position] = Op::Folded { step, form, slot };
                reload.iter().chain(&store).for_each(|access| ops[access.position] = Op::Pruned);
                return;
            }
        }
    }

    /// Such a def would still name a register when the result had gone to a slot.
    fn defines_implicitly(&self, step: StepId) -> bool {
        let insts = self.cx.ssa.step(step).insts.range().map(InstId::new);
        let mut operands =
            insts.flat_map(|inst| virtual_operands(self.cx.function.operands_of(inst)));
        operands.any(|(.., operand)| operand.is_def() && operand.is_implicit())
    }

    /// A result that goes to the very slot that the step reads is computed there, commuted.
    fn update_in_place(
        &self,
        ops: &mut [Op],
        position: usize,
        (step, read): (StepId, PortId),
        store: Access,
    ) {
        let (cx, inst, slot) = (self.cx, self.cx.inst(step), &self.slots[store.slot]);
        let Decisions { slots, colouring, .. } = self.decisions;
        let value = cx.ssa.reads(&cx.ssa.ports[read])[0];
        let is_stored = |id: PortId| colouring.bases[id] == store.unit && !cx.ssa.ports[id].updates;
        let suits = |fold: &Fold| {
            fold.store.and_then(|def| cx.port_at(inst, def)).is_some_and(is_stored)
                && cx.loads_port(inst, fold, read)
                && (store.bytes..=cx.ssa.values[value].width).contains(&fold.bytes)
                && u16::from(fold.align) <= slot.align
        };
        if slots.of(value) == Some(store.slot)
            && colouring.untyings[step].is_none()
            && cx.uses(Technique::Commuting)
            && let Some(form) =
                cx.opcode(inst).and_then(|opcode| opcode.folds.iter().position(suits))
        {
            ops[position] = Op::Folded { step, form: form as u8, slot: store.slot };
            ops[store.position] = Op::Pruned;
        }
    }

    /// The port whose unit `fold` would do without, if that is the low end of one unit.
    fn port_to_fold(&self, step: StepId, fold: &Fold) -> Option<PortId> {
        let (cx, inst) = (self.cx, self.cx.inst(step));
        let own = cx.port_at(inst, fold.load.or(fold.store)?)?;
        let heir = fold.tie.and_then(|tie| cx.port_at(inst, tie));
        let id = match self.decisions.colouring.untyings[step] {
            Some(Untying::Commuted { port, partner, .. }) => match (own == port, fold.store) {
                (true, None) if heir == Some(partner) => partner,
                (false, Some(_)) if own == partner => port,
                _ => return None,
            },
            _ => Some(own).filter(|_| fold.tie.is_none())?,
        };
        let shape = cx.constraint(&cx.ssa.ports[id]).shape;
        let holds = if fold.load.is_some() {
            cx.loads_port(inst, fold, own)
        } else {
            cx.satisfies(inst, fold.when)
        };
        (holds && (shape.lanes, shape.offset) == (1, 0)).then_some(id)
    }

    /// The slot to fold, if `fold` does just what the reload, the step and the store do together.
    fn slot_for(
        &self,
        (step, id): (StepId, PortId),
        fold: &Fold,
        reload: Option<Access>,
        store: Option<Access>,
        live_after: &UnitSet,
    ) -> Option<SlotId> {
        let (cx, access) = (self.cx, reload.or(store)?);
        let (port, slot) = (&cx.ssa.ports[id], &self.slots[access.slot]);
        let bases = &self.decisions.colouring.bases;
        let covers = |other: PortId, lanes: usize| {
            (bases[other]..bases[other].plus(lanes)).contains(&access.unit)
        };
        let others = || cx.ssa.port_ids(step).filter(|&other| other != id);
        let is_sole_reader = !others().any(|other| covers(other, cx.ssa.ports[other].reads.len()));
        let is_overwritten = others().any(|other| covers(other, cx.ssa.ports[other].writes.len()));
        let loads = reload.is_some_and(|reload| fold.bytes <= reload.bytes && is_sole_reader);
        let stores =
            store.is_some_and(|store| store.slot == access.slot && store.bytes <= fold.bytes);
        let is_pinned = cx.fixed(step).units.closed_before.contains(access.unit);
        let fits = (loads, stores) == (port.is_read(), port.is_written())
            && (loads, stores) == (fold.load.is_some(), fold.store.is_some())
            && (stores || is_overwritten || !live_after.contains(access.unit))
            && !(port.updates || is_pinned)
            && u16::from(fold.bytes) <= slot.bytes
            && u16::from(fold.align) <= slot.align;
        fits.then_some(access.slot)
    }
}

/// The reload of `unit` among the transfers at the end of `ops`, if it could as well come last.
fn last_reload(ops: &[Op], unit: Unit) -> Option<Access> {
    let mut overwritten = SmallVec::<[Place; 4]>::new();
    for (position, op) in ops.iter().enumerate().rev() {
        match *op {
            Op::Pruned => {}
            Op::Transfer(Transfer::Move(Move { to, .. })) if to == Place::Unit(unit) => {
                return as_reload(position, op)
                    .filter(|it| !overwritten.contains(&Place::Slot(it.slot)));
            }
            Op::Transfer(Transfer::Move(Move { to, from, .. })) if !from.reads(unit) => {
                overwritten.push(to)
            }
            _ => break,
        }
    }
    None
}
