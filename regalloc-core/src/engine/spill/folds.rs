//! The forms in which a step can work on a value's slot, and so do without a register for it.

use core::ops::Range;

use crate::engine::analyse::ssa::{PortId, Step, StepFlags, StepId, Value, ValueFlags};
use crate::engine::analyse::{Context, variants};
use crate::ir::virtual_operands;
use crate::tables::Fold;

/// The position among its opcode's folds of a form in which `step` reads one port from a slot.
#[inline]
pub(super) fn load_form(cx: &Context, step: &Step, id: PortId, value: Value) -> Option<u8> {
    let (inst, info) = (step.sole_instruction()?, &cx.ssa.values[value]);
    let folds = cx.opcode(inst)?.folds;
    if folds.is_empty()
        || cx.ssa.ports[id].is_written()
        || info.has_recipe()
        || cx.ssa.values_in(step.reads()).filter(|&it| it == value).count() > 1
    {
        return None;
    }
    let slot = cx.machine.slot_for(info.bank, info.width)?;
    let suits = |fold: &Fold| {
        fold.store.or(fold.tie).is_none()
            && variants::loads_port(cx, inst, fold, id)
            && fold.bytes <= info.width
            && u16::from(fold.align) <= slot.align
    };
    folds.iter().position(suits).map(|form| form as u8)
}

/// Likewise for a form that updates the slot of a tied port, whose result this node does not read. The
/// value must die there, so that the result can take over its slot.
pub(super) fn update_form(cx: &Context, step: &Step, id: PortId, value: Value) -> Option<u8> {
    let (inst, port) = (step.sole_instruction()?, &cx.ssa.ports[id]);
    let (info, result) = (&cx.ssa.values[value], &cx.ssa.values[cx.ssa.written(port, 0)]);
    let ([read], [written]) = (&cx.ssa.lanes[port.reads()], &cx.ssa.lanes[port.writes()]) else {
        return None;
    };
    let mut operands = virtual_operands(cx.function.operands_of(inst));
    let is_simple = step.is(StepFlags::PLAIN)
        && !step.is(StepFlags::EXTENDED)
        && !port.updates
        && read.is_last()
        && !written.is_last()
        && written.next_use.step().is_none()
        && !(info.flags | result.flags).intersects(ValueFlags::RECIPE | ValueFlags::DERIVABLE)
        && !operands.any(|(.., it)| it.is_implicit())
        && !cx.ssa.is_at_home(value);
    let slot = cx.machine.slot_for(info.bank, info.width).filter(|_| is_simple)?;
    let suits = |fold: &Fold| {
        fold.store.and_then(|def| cx.ssa.port_at(cx.function, inst, def)) == Some(id)
            && variants::loads_port(cx, inst, fold, id)
            && (result.width..=info.width).contains(&fold.bytes)
            && u16::from(fold.align) <= slot.align
    };
    cx.opcode(inst)?.folds.iter().position(suits).map(|form| form as u8)
}

/// Whether a step would probably work on a value's slot, and is the last of its node to want a
/// register for it. Some of these forms are chosen only once the units are known.
#[inline]
pub(super) fn is_likely(cx: &Context, step: StepId, value: Value) -> bool {
    let (ssa, step) = (&cx.ssa, cx.ssa.step(step));
    let folds = step.sole_instruction().and_then(|it| cx.opcode(it)).map_or(&[][..], |it| it.folds);
    let is_done =
        |lanes: Range<usize>| ssa.lanes[lanes].iter().all(|it| it.next_use.step().is_none());
    let port = ssa.ports_of(step).iter().find(|&it| !folds.is_empty() && ssa.read(it, 0) == value);
    port.is_some_and(|port| {
        let suits = |fold: &Fold| match (fold.store, fold.tie) {
            (Some(_), _) => port.is_written() && is_done(port.writes()),
            // The use that takes over the tie is overwritten.
            (_, Some(_)) => ssa.lanes[step.reads()].iter().all(|it| it.is_last()),
            _ => true,
        };
        port.sole_use.is_some()
            && is_done(port.reads())
            && !ssa.values[value].has_recipe()
            && folds.iter().any(|it| it.load == port.sole_use && it.twin.is_none() && suits(it))
    })
}
