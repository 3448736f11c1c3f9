//! Takes located operands past their step. They ask for no unit, and so cause no move of their own.

use super::colouring::Action;
use super::moves::{Move, Place};
use super::walk::{Walk, source};
use crate::engine::analyse::Context;
use crate::engine::analyse::ssa::{Step, Value};
use crate::engine::spill::{Plan, Supply};

/// The lanes whose values a step locates in registers.
#[inline]
fn in_registers(cx: &Context, plan: &Plan, step: &Step) -> impl Iterator<Item = usize> {
    cx.ssa.observed(step).filter(|&lane| plan.notes.fates[lane].supply == Supply::Usual)
}

/// Whether a value must keep a register throughout a step, even if it is not needed afterwards.
#[inline]
pub(super) fn is_in_register(cx: &Context, plan: &Plan, step: &Step, value: Value) -> bool {
    in_registers(cx, plan, step).any(|lane| cx.ssa.lanes[lane].value == value)
}

/// Puts the value of each root in the slot of its result, unless it is there.
#[inline]
pub(super) fn fill_roots(cx: &Context, plan: &Plan, walk: &mut Walk, step: &Step) {
    for [read, written] in cx.ssa.roots(step) {
        let [value, result] = [read, written].map(|lane| cx.ssa.lanes[lane].value);
        let slot = plan.slots.of(result).expect("a root's result has a slot");
        let is_there =
            plan.notes.fates[read].supply == Supply::InSlot && plan.slots.of(value) == Some(slot);
        if value.is_defined() && !is_there {
            let (from, info) =
                (source(cx, plan, value, walk.web_of(value)), &cx.ssa.values[result]);
            walk.act(Action::Move(Move {
                to: Place::Slot(slot),
                from,
                bank: info.bank,
                bytes: info.width,
            }));
        }
    }
}

/// Notes the web that each value has had during the step, and frees those that end with it.
#[inline]
pub(super) fn note_units(cx: &Context, plan: &Plan, walk: &mut Walk, step: &Step) {
    for lane in in_registers(cx, plan, step) {
        walk.out.lanes[lane] =
            walk.web_of(cx.ssa.lanes[lane].value).expect("it has kept a register");
    }
    for lane in in_registers(cx, plan, step).filter(|&lane| plan.notes.fates[lane].frees) {
        walk.file.unit_of(cx.ssa.lanes[lane].value).into_iter().for_each(|unit| walk.discard(unit));
    }
}
