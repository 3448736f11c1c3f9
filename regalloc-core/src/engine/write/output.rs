//! The instructions that have been written, and the one being put together.

use crate::engine::analyse::Context;
use crate::engine::analyse::ssa::Value;
use crate::engine::edits::SlotPlace;
use crate::engine::spill::Plan;
use crate::ir::{AllocatedInst, Allocation, BlockId, Flags, InstId, Operand, Origin, SlotId, Span};
use crate::prelude::*;
use crate::tables::{Arg, OpcodeId, RegId, Role, Template, Unit};

pub(super) struct Output<'a> {
    pub allocation: Allocation,
    /// The operands of the instruction being rewritten, with registers assigned.
    pub assigned: Vec<Operand>,
    /// Implicit operands that name the whole of a register that is written in part.
    pub enclosing: Vec<Operand>,
    pub plan: &'a Plan,
    pub slot_places: &'a [SlotPlace],
}

/// What goes into the holes of a template.
#[derive(Clone, Copy, Default)]
pub(super) struct Holes {
    pub dest: RegId,
    pub source: RegId,
    pub slot: SlotId,
    pub block: BlockId,
}

impl Output<'_> {
    /// Keeps later passes from choosing other registers for the operands from `first` on.
    pub fn forbid_renaming(&mut self, first: usize) {
        for operand in &mut self.allocation.operands[first..] {
            if let Operand::Reg(operand) = operand {
                operand.flags -= Flags::RENAMABLE;
            }
        }
    }

    /// Tells later passes that more of the unit is live than the def's register covers.
    #[inline(always)]
    pub fn name_enclosing(&mut self, cx: &Context, value: Value, reg: RegId, updates: bool) {
        let written = &cx.machine.target.regs[reg];
        if cx.ssa.values[value].width > written.bytes || written.offset > 0 {
            self.add_enclosing(cx, value, written.unit, updates);
        }
    }

    #[inline(never)]
    fn add_enclosing(&mut self, cx: &Context, value: Value, unit: Unit, updates: bool) {
        let info = &cx.ssa.values[value];
        if let Some(whole) = cx
            .machine
            .forms
            .enclosing(unit, info.width)
            .filter(|_| !cx.machine.forms.is_halved[info.bank])
        {
            self.enclosing.extend(updates.then(|| Operand::physical(whole, Flags::IMPLICIT)));
            self.enclosing.push(Operand::physical(whole, Flags::IMPLICIT | Flags::DEF));
        }
    }

    /// Writes a template with its opcode's implicit operands.
    pub fn generate(&mut self, cx: &Context, template: Template, holes: Holes, origin: Origin) {
        let start = self.fill(cx, template, holes);
        self.add_implicit_operands(cx, template);
        self.finish(Some(template.opcode), start, origin);
    }

    pub fn add_implicit_operands(&mut self, cx: &Context, template: Template) {
        let opcode = &cx.machine.target.opcodes[template.opcode];
        let defs = opcode.implicit_defs.iter().map(|&reg| (reg, Flags::DEF | Flags::DEAD));
        let implicit = defs.chain(opcode.implicit_uses.iter().map(|&reg| (reg, Flags::empty())));
        self.allocation
            .operands
            .extend(implicit.map(|(reg, flags)| Operand::physical(reg, flags | Flags::IMPLICIT)));
    }

    /// Writes a template's explicit operands, and returns where they start.
    pub fn fill(&mut self, cx: &Context, template: Template, holes: Holes) -> usize {
        let start = self.allocation.operands.len();
        let described = cx.machine.target.opcodes[template.opcode].operands;
        for (position, arg) in template.args.iter().enumerate() {
            let flags = match described.get(position).map(|operand| operand.role) {
                Some(Role::Def) => Flags::DEF,
                Some(Role::EarlyDef) => Flags::DEF | Flags::EARLY_CLOBBER,
                _ => Flags::empty(),
            };
            self.allocation.operands.push(match *arg {
                Arg::Dest => Operand::physical(holes.dest, flags | Flags::RENAMABLE),
                Arg::Source => Operand::physical(holes.source, flags | Flags::RENAMABLE),
                Arg::Slot => Operand::Slot(SlotPlace::of(self.slot_places, holes.slot).slot),
                Arg::Block => Operand::Block(holes.block),
                Arg::Operand(position) => self.assigned[usize::from(position)],
                Arg::Flipped(position, bits) => match self.assigned[usize::from(position)] {
                    Operand::Imm(number) => Operand::Imm(number ^ i64::from(bits)),
                    other => other,
                },
                Arg::Imm(number) => Operand::Imm(number),
                Arg::Reg(reg) => Operand::physical(reg, flags),
                Arg::NoReg => Operand::NoReg,
            });
        }
        start
    }

    #[inline]
    pub fn keep(&mut self, cx: &Context, inst: InstId, origin: Origin) {
        let start = self.allocation.operands.len();
        self.allocation.operands.extend_from_slice(&self.assigned);
        self.finish(cx.function.insts[inst].opcode, start, origin);
    }

    /// Every instruction is made here, and its origin says whose metadata it carries.
    #[inline(always)]
    pub fn finish(&mut self, opcode: Option<OpcodeId>, start: usize, origin: Origin) {
        if !self.enclosing.is_empty() {
            self.allocation.operands.append(&mut self.enclosing);
        }
        let operands = Span::new(start, self.allocation.operands.len());
        self.allocation.insts.push(AllocatedInst { opcode, operands, origin });
    }
}
