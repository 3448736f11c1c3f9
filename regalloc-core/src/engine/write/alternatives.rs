//! Writes an instruction of the input in another form: folded, commuted, untied or extended.

use super::output::{Holes, Output};
use crate::engine::analyse::Context;
use crate::engine::analyse::ssa::Recipe;
use crate::ir::{InstId, Operand, Origin, RegOperand, Register, SlotId};
use crate::tables::Template;

pub(super) fn fold(cx: &Context, out: &mut Output, inst: InstId, form: u8, slot: SlotId) {
    let opcode = cx.opcode(inst).expect("only a described instruction has folds");
    if opcode.folds[usize::from(form)].store.is_some() {
        out.enclosing.clear();
    }
    let template = opcode.folds[usize::from(form)].form;
    let start = out.fill(cx, template, Holes { slot, ..Holes::default() });
    out.allocation.operands.extend_from_slice(&out.assigned[opcode.operands.len()..]);
    out.finish(Some(template.opcode), start, Origin::Folded(inst, form));
}

/// Puts what `recipe` computes in place of the base of the instruction's address.
pub(super) fn name_address(cx: &Context, out: &mut Output, inst: InstId, recipe: Recipe) {
    let positions = |inst| {
        let address = cx.opcode(inst).and_then(|opcode| opcode.address);
        address.map(|it| [it.base, it.offset].map(usize::from)).expect("it has an address")
    };
    let ([base, offset], root) = (positions(inst), cx.function.operands_of(recipe.inst));
    let [root_base, root_offset] = positions(recipe.inst).map(|position| root[position]);
    let added = match out.assigned[offset] {
        Operand::Imm(own) if inst != recipe.inst => own + i64::from(recipe.offset),
        _ => recipe.offset.into(),
    };
    out.assigned[base] = root_base;
    out.assigned[offset] = match root_offset {
        Operand::Imm(number) => Operand::Imm(number + added),
        Operand::Symbol(symbol) if added != 0 => Operand::Displaced(symbol, added as i32),
        other => other,
    };
}

pub(super) fn extended(cx: &Context, out: &mut Output, inst: InstId) {
    let opcode = cx.opcode(inst).expect("only a described instruction is extended");
    let form = opcode.extended.expect("the opcode has an extended form");
    let start = out.fill(cx, form, Holes::default());
    widen(cx, out, form, start..start + 1);
    let written = out.allocation.operands[start].as_reg().map(|def| def.reg);
    out.enclosing.retain(|whole| whole.as_reg().map(|it| it.reg) != written);
    out.allocation.operands.extend_from_slice(&out.assigned[opcode.operands.len()..]);
    out.finish(Some(form.opcode), start, Origin::Extended(inst));
}

pub(super) fn variant(cx: &Context, out: &mut Output, inst: InstId, position: u8) {
    let opcode = cx.opcode(inst).expect("only a described instruction has variants");
    let (variant, origin) =
        (&opcode.variants[usize::from(position)], Origin::Variant(inst, position));
    let start = out.fill(cx, variant.form, Holes::default());
    if variant.tie.is_some() {
        out.allocation.operands.extend_from_slice(&out.assigned[opcode.operands.len()..]);
    } else {
        widen(cx, out, variant.form, start..out.allocation.operands.len());
        out.add_implicit_operands(cx, variant.form);
    }
    out.finish(Some(variant.form.opcode), start, origin);
}

/// Names each register among the first `operands` of a template by the one that its class has.
fn widen(cx: &Context, out: &mut Output, template: Template, operands: core::ops::Range<usize>) {
    let (target, mode) = (cx.machine.target, cx.machine.setup.mode);
    let described = target.opcodes[template.opcode].operands;
    for (operand, described) in out.allocation.operands[operands].iter_mut().zip(described) {
        if let Operand::Reg(RegOperand { reg: Register::Physical(reg), .. }) = operand
            && let Some(class) = described.class(mode)
        {
            let mut members = target.classes[class].regs.iter().copied();
            let unit = target.regs[*reg].unit;
            *reg = members.find(|&member| target.regs[member].unit == unit).unwrap_or(*reg);
        }
    }
}
