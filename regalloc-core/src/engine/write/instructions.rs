//! Writes the input's instructions with registers assigned.

use super::output::Output;
use super::{alternatives, inserted};
use crate::engine::analyse::Context;
use crate::engine::analyse::patterns::Access;
use crate::engine::analyse::ssa::{Port, PortId, Step, StepFlags, StepId, StepKind, Value};
use crate::engine::collections::Refill;
use crate::engine::edits::{Form, Located};
use crate::ir::{Flags, InstId, Operand, Origin, RegOperand, Register};
use crate::tables::{RegId, Traits, Unit};

/// `units` has the unit of each lane.
#[inline(always)]
pub(super) fn write(
    cx: &Context,
    out: &mut Output,
    units: &[Unit],
    (id, step): (StepId, &Step),
    inst: InstId,
    form: Form,
) {
    let (start, info) = (out.allocation.operands.len(), &cx.function.insts[inst]);
    if step.is(StepFlags::RECOMPUTED) {
        return inserted::rematerialise(
            cx,
            out,
            cx.ssa.lanes[step.writes().start].value,
            units[step.writes().start],
            true,
        );
    }
    out.allocation.operands.extend_from_slice(&cx.function.operands[info.operands.range()]);
    if step.port_count > 0 {
        assign_all(cx, out, units, step, inst, start);
    }
    // Copy propagation would put a callee-saved register back in.
    if step.kind == StepKind::Leave && info.traits.contains(Traits::TAIL_CALL) {
        out.forbid_renaming(start);
    }
    if form == Form::Own && !step.is(StepFlags::EXTENDED | StepFlags::KNOWN_BASE) {
        return out.finish(info.opcode, start, Origin::Kept(inst));
    }
    out.assigned.refill_from(out.allocation.operands.drain(start..));
    altered(cx, out, (id, step), form);
}

/// Writes the instruction whose operands have been assigned, in the form that it is to take.
#[inline(never)]
fn altered(cx: &Context, out: &mut Output, (id, step): (StepId, &Step), form: Form) {
    if step.is(StepFlags::KNOWN_BASE) {
        alternatives::name_address(cx, out, step.inst(), cx.ssa.known_base(id));
    }
    match form {
        Form::Folded(position, slot) => alternatives::fold(cx, out, step.inst(), position, slot),
        Form::Variant(position) => alternatives::variant(cx, out, step.inst(), position),
        Form::Own if step.is(StepFlags::EXTENDED) => alternatives::extended(cx, out, step.inst()),
        Form::Own => out.keep(cx, step.inst(), Origin::Kept(step.inst())),
    }
}

/// Debug information cannot follow a virtual register, so the register is left out.
pub(super) fn debug(cx: &Context, out: &mut Output, inst: InstId) {
    out.assigned.refill_from(cx.function.operands_of(inst).iter().map(|&operand| match operand {
        Operand::Reg(RegOperand { reg: Register::Virtual(_), .. }) => Operand::NoReg,
        other => other,
    }));
    out.keep(cx, inst, Origin::Kept(inst));
}

/// The instruction's operands are those from `start` on.
#[inline(always)]
fn assign_all(
    cx: &Context,
    out: &mut Output,
    units: &[Unit],
    step: &Step,
    inst: InstId,
    start: usize,
) {
    let (pattern, port_of) =
        (cx.pattern(inst), &cx.ssa.port_of[cx.function.insts[inst].operands.range()]);
    let base = |port: &Port, is_def: bool| {
        units[if is_def | !port.is_read() { port.writes().start } else { port.reads().start }]
    };
    for access in &pattern.accesses {
        let port = &cx.ssa.ports[port_of[access.position()]];
        if access.is_located {
            out.allocation.operands[start + access.position()] =
                locate(cx, out, units, (port_of[access.position()], access));
            continue;
        }
        let reg = cx.machine.constraints[access.constraint].reg_at(base(port, access.is_def));
        let is_defined = step.is(StepFlags::PLAIN)
            || access.is_def
            || !port.is_read()
            || cx.ssa.values_in(port.reads()).any(Value::is_defined);
        assign(cx, out, start + access.position(), port, reg, |_| !is_defined);
    }
    for part in &pattern.parts {
        let port = &cx.ssa.ports[port_of[part.position]];
        let reg =
            cx.machine.constraints[part.constraint].reg_at(base(port, part.is_def).plus(part.lane));
        assign(cx, out, start + part.position, port, reg, |old| old.contains(Flags::UNDEF));
    }
}

/// Where a located operand is. Later passes may not rename it to a register that does not last.
#[cold]
fn locate(
    cx: &Context,
    out: &Output,
    units: &[Unit],
    (port, access): (PortId, &Access),
) -> Operand {
    let constraint = &cx.machine.constraints[access.constraint];
    match Located::at(cx, out.plan, (units, out.slot_places), port) {
        Located::Slot(slot) => Operand::Slot(slot),
        Located::Constant(inst) => Operand::Constant(inst),
        Located::Unit(unit) => Operand::physical(constraint.reg_at(unit), Flags::LOCATED),
        Located::Nowhere => {
            Operand::physical(constraint.reg_at(constraint.lowest), Flags::LOCATED | Flags::UNDEF)
        }
    }
}

/// Puts `reg` in the operand at `position`. `is_undefined` tells from its flags whether a use is.
#[inline(always)]
fn assign(
    cx: &Context,
    out: &mut Output,
    position: usize,
    port: &Port,
    reg: RegId,
    is_undefined: impl Fn(Flags) -> bool,
) {
    let Operand::Reg(operand) = &mut out.allocation.operands[position] else {
        unreachable!("an instruction matches its pattern")
    };
    let old = operand.flags;
    (operand.reg, operand.sub, operand.flags) =
        (Register::Physical(reg), None, (old - Flags::UNDEF - Flags::DEAD) | Flags::RENAMABLE);
    if !old.contains(Flags::DEF) {
        return operand.flags.set(Flags::UNDEF, is_undefined(old));
    }
    let lanes = &cx.ssa.lanes[port.writes()];
    // A later terminator may read the result within the same step.
    if old.contains(Flags::DEAD) && lanes.iter().all(|it| it.is_last()) {
        operand.flags |= Flags::DEAD;
    }
    if let [lane] = lanes {
        out.name_enclosing(cx, lane.value, reg, port.updates);
    }
}
