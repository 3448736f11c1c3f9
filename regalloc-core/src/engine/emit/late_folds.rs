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

use super::Decisions;
use super::code::{Code, Op};
use super::prune::{LiveUnits, step_back};
use crate::engine::context::Context;
use crate::engine::moves::{Move, Place, Source, Transfer};
use crate::engine::ssa::{PortId, StepId, StepKind};
use crate::engine::unit_set::UnitSet;
use crate::ir::{Register, Slot, SlotId};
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
    for node in cx.cfg.node_ids().filter(|_| !code.slots.is_empty()) {
        let range = code.nodes.range(node.index());
        let ops = &mut code.nodes.items[range];
        if !ops.iter().any(|op| as_reload(0, op).or(as_store(0, op)).is_some()) {
            continue;
        }
        let mut units =
            cx.cfg.succs(node).fold(UnitSet::EMPTY, |units, edge| units | live.at_edge_start[edge]);
        // The operation just passed, if it is a store of a unit that is dead afterwards.
        let mut last_store = None;
        for position in (0..ops.len()).rev() {
            let op = ops[position];
            if let Op::Step(step) = op {
                folder.fold_step(ops, position, step, last_store, &units);
            }
            last_store = as_store(position, &op).filter(|store| !units.contains(store.unit));
            step_back(cx, decisions, &op, &mut units);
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
        let cx = self.cx;
        let reload = position.checked_sub(1).and_then(|before| as_reload(before, &ops[before]));
        let is_single =
            cx.ssa.step(step).kind == StepKind::Execute && cx.ssa.step(step).insts.len() == 1;
        if reload.or(store).is_none() || !is_single || self.decisions.plan.folds[step].is_some() {
            return;
        }
        let folds = cx.opcode(cx.inst(step)).map_or(&[][..], |opcode| opcode.folds);
        for (form, fold) in folds
            .iter()
            .enumerate()
            .filter(|(_, fold)| fold.twin.or(fold.tie).is_none() && fold.when.is_none())
        {
            let (reload, store) =
                (reload.filter(|_| fold.load.is_some()), store.filter(|_| fold.store.is_some()));
            if let Some(slot) = self.slot_for(step, fold, reload, store, live_after) {
                ops[position] = Op::Folded { step, form: form as u8, slot };
                reload.iter().chain(&store).for_each(|access| ops[access.position] = Op::Pruned);
                return;
            }
        }
    }

    /// The slot to fold, if `fold` does just what the reload, the step and the store do together.
    fn slot_for(
        &self,
        step: StepId,
        fold: &Fold,
        reload: Option<Access>,
        store: Option<Access>,
        live_after: &UnitSet,
    ) -> Option<SlotId> {
        let (cx, access) = (self.cx, reload.or(store)?);
        let operand = fold.load.or(fold.store)?;
        let id = self.port_at(step, operand, access.unit)?;
        let (port, slot) = (&cx.ssa.ports[id], &self.slots[access.slot]);
        let is_sole_reader = || {
            let covers = |other: PortId| {
                let (base, port) = (self.decisions.colouring.bases[other], &cx.ssa.ports[other]);
                port.is_read() && (base..base.plus(port.lane_count())).contains(&access.unit)
            };
            port.sole_use == fold.load
                && cx.ssa.port_ids(step).all(|other| other == id || !covers(other))
        };
        let loads = reload.is_some_and(|reload| fold.bytes <= reload.bytes && is_sole_reader());
        let stores = store.is_some_and(|s| {
            (s.unit, s.slot) == (access.unit, access.slot) && s.bytes <= fold.bytes
        });
        let is_pinned = cx.fixed(step).units.closed_before.contains(access.unit);
        let fits = (loads, stores) == (port.is_read(), port.is_written())
            && (loads, stores) == (fold.load.is_some(), fold.store.is_some())
            && (stores || !live_after.contains(access.unit))
            && !(port.updates || is_pinned)
            && u16::from(fold.bytes) <= slot.bytes
            && u16::from(fold.align) <= slot.align;
        fits.then_some(access.slot)
    }

    /// The port of an operand, if that is a virtual register that was given the low end of `unit`.
    fn port_at(&self, step: StepId, operand: u8, unit: Unit) -> Option<PortId> {
        let cx = self.cx;
        let position =
            cx.function.insts[cx.inst(step)].operands.range().start + usize::from(operand);
        let is_virtual =
            matches!(cx.function.operands[position].as_reg()?.reg, Register::Virtual(_));
        let id = Some(cx.ssa.port_of[position]).filter(|_| is_virtual)?;
        let shape = cx.constraint(&cx.ssa.ports[id]).shape;
        ((shape.lanes, shape.offset, self.decisions.colouring.bases[id]) == (1, 0, unit))
            .then_some(id)
    }
}
