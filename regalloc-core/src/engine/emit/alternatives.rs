//! Writes an instruction of the input in another form: folded, commuted, untied or extended.

use super::rewrite::{Holes, Rewriter};
use crate::engine::ssa::{PortId, Recipe};
use crate::ir::{InstId, Operand, Origin, RegOperand, Register, SlotId};
use crate::tables::{Template, Unit};

impl Rewriter<'_> {
    pub(super) fn fold(&mut self, inst: InstId, form: u8, slot: SlotId) {
        let cx = self.cx;
        let opcode = cx.opcode(inst).expect("only a described instruction has folds");
        if opcode.folds[usize::from(form)].store.is_some() {
            self.enclosing.clear();
        }
        let template = opcode.folds[usize::from(form)].form;
        let start = self.fill(template, Holes { slot, ..Holes::default() });
        self.allocation.operands.extend_from_slice(&self.assigned[opcode.operands.len()..]);
        self.finish(Some(template.opcode), start, Origin::Folded(inst, form));
    }

    /// Puts what `recipe` computes in place of the base of the instruction's address.
    pub(super) fn name_address(&mut self, inst: InstId, recipe: Recipe) {
        let positions = |inst| {
            let address = self.cx.opcode(inst).and_then(|opcode| opcode.address);
            address.map(|it| [it.base, it.offset].map(usize::from)).expect("it has an address")
        };
        let ([base, offset], root) = (positions(inst), self.cx.function.operands_of(recipe.inst));
        let [root_base, root_offset] = positions(recipe.inst).map(|position| root[position]);
        let added = match self.assigned[offset] {
            Operand::Imm(own) if inst != recipe.inst => own + i64::from(recipe.offset),
            _ => recipe.offset.into(),
        };
        self.assigned[base] = root_base;
        self.assigned[offset] = match root_offset {
            Operand::Imm(number) => Operand::Imm(number + added),
            Operand::Symbol(symbol) if added != 0 => Operand::Displaced(symbol, added as i32),
            other => other,
        };
    }

    pub(super) fn extended(&mut self, inst: InstId) {
        let opcode = self.cx.opcode(inst).expect("only a described instruction is extended");
        let form = opcode.extended.expect("the opcode has an extended form");
        let start = self.fill(form, Holes::default());
        self.widen(form, start..start + 1);
        let written = self.allocation.operands[start].as_reg().map(|def| def.reg);
        self.enclosing.retain(|whole| whole.as_reg().map(|it| it.reg) != written);
        self.allocation.operands.extend_from_slice(&self.assigned[opcode.operands.len()..]);
        self.finish(Some(form.opcode), start, Origin::Extended(inst));
    }

    /// Makes the uses that belong to `port` name `unit`.
    pub(super) fn read_from(&mut self, inst: InstId, port: PortId, unit: Unit) {
        let cx = self.cx;
        let reg = Register::Physical(cx.constraint(&cx.ssa.ports[port]).reg_at(unit));
        for (position, operand) in (0..).zip(&mut self.assigned) {
            if let Operand::Reg(operand) = operand
                && !operand.is_def()
                && cx.port_at(inst, position) == Some(port)
            {
                operand.reg = reg;
            }
        }
    }

    pub(super) fn variant(&mut self, inst: InstId, position: u8) {
        let opcode = self.cx.opcode(inst).expect("only a described instruction has variants");
        let (variant, origin) =
            (&opcode.variants[usize::from(position)], Origin::Variant(inst, position));
        let start = self.fill(variant.form, Holes::default());
        if variant.tie.is_some() {
            self.allocation.operands.extend_from_slice(&self.assigned[opcode.operands.len()..]);
        } else {
            self.widen(variant.form, start..self.allocation.operands.len());
            self.add_implicit_operands(variant.form);
        }
        self.finish(Some(variant.form.opcode), start, origin);
    }

    /// Names each register among the first `operands` of a template by the one that its class has.
    fn widen(&mut self, template: Template, operands: core::ops::Range<usize>) {
        let (target, mode) = (self.cx.machine.target, self.cx.machine.setup.mode);
        let described = target.opcodes[template.opcode].operands;
        for (operand, described) in self.allocation.operands[operands].iter_mut().zip(described) {
            if let Operand::Reg(RegOperand { reg: Register::Physical(reg), .. }) = operand
                && let Some(class) = described.class(mode)
            {
                let mut members = target.classes[class].regs.iter().copied();
                let unit = target.regs[*reg].unit;
                *reg = members.find(|&member| target.regs[member].unit == unit).unwrap_or(*reg);
            }
        }
    }
}
