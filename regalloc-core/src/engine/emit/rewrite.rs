//! Writes the input's instructions with registers assigned, and fills in templates.

use super::Decisions;
use super::code::Code;
use crate::engine::context::Context;
use crate::engine::liveness::NextUse;
use crate::engine::recolour::Untying;
use crate::engine::ssa::{Step, StepId, Value};
use crate::ir::{
    AllocatedInst, Allocation, BlockId, Flags, InstId, Operand, Origin, RegOperand, Register,
    SlotId, Span,
};
use crate::prelude::*;
use crate::tables::{Arg, OpcodeId, RegId, Role, Template};

pub(super) struct Rewriter<'a> {
    pub cx: &'a Context<'a>,
    decisions: &'a Decisions,
    pub allocation: Allocation,
    /// The operands of the instruction being rewritten, with registers assigned.
    pub assigned: Vec<Operand>,
    /// Implicit operands that name the whole of a register that is written in part.
    pub enclosing: Vec<Operand>,
}

/// What goes into the holes of a template.
#[derive(Clone, Copy, Default)]
pub(super) struct Holes {
    pub dest: RegId,
    pub source: RegId,
    pub slot: SlotId,
    pub block: BlockId,
}

impl<'a> Rewriter<'a> {
    pub fn new(cx: &'a Context<'a>, decisions: &'a Decisions, code: &Code) -> Self {
        let inserted = code.nodes.items.len() + code.edges.items.len() - cx.ssa.steps.items.len();
        let allocation = Allocation {
            blocks: Vec::with_capacity(cx.function.blocks.len()),
            insts: Vec::with_capacity(cx.function.insts.len() + inserted),
            operands: Vec::with_capacity(cx.function.operands.len() * 5 / 4 + 6 * inserted),
            slots: code.slots.clone(),
            ..Allocation::default()
        };
        Self { cx, decisions, allocation, assigned: Vec::new(), enclosing: Vec::new() }
    }

    pub fn instruction(
        &mut self,
        step: StepId,
        inst: InstId,
        fold: Option<(u8, SlotId)>,
        redirect: &impl Fn(BlockId) -> BlockId,
    ) {
        let cx = self.cx;
        let Step { is_recomputed, is_extended, known_base, ports, .. } = *cx.ssa.step(step);
        if is_recomputed {
            let port = ports.range().start;
            let value = cx.ssa.writes(&cx.ssa.ports[port])[0];
            return self.rematerialise(value, self.decisions.colouring.bases[port], true);
        }
        self.assign_all(
            inst,
            if known_base.is_defined() { ports.range().end } else { usize::MAX },
            redirect,
        );
        if known_base.is_defined() {
            self.name_address(
                inst,
                cx.ssa.values[known_base].recipe.expect("a known base has a recipe"),
            );
        }
        let untying = self.decisions.colouring.untyings[step];
        match untying {
            Some(Untying::Commuted { port, partner, .. }) => {
                let bases = &self.decisions.colouring.bases;
                self.read_from(inst, port, bases[partner]);
                self.read_from(inst, partner, bases[port]);
            }
            Some(Untying::ThreeAddress { port, from, .. }) => self.read_from(inst, port, from),
            _ => {}
        }
        match (fold, untying) {
            (Some((form, slot)), _) => self.fold(inst, form, slot),
            (
                _,
                Some(Untying::Commuted { variant, .. } | Untying::ThreeAddress { variant, .. }),
            ) => {
                self.variant(inst, variant);
            }
            _ if is_extended => self.extended(inst),
            _ => self.keep(inst, Origin::Kept(inst)),
        }
    }

    /// Fills `assigned`. An operand whose port is past the first `ports` is about to be replaced.
    #[inline]
    fn assign_all(&mut self, inst: InstId, ports: usize, redirect: &impl Fn(BlockId) -> BlockId) {
        let (cx, info) = (self.cx, &self.cx.function.insts[inst]);
        let mut assigned = core::mem::take(&mut self.assigned);
        assigned.clear();
        assigned.extend_from_slice(cx.function.operands_of(inst));
        for (position, operand) in info.operands.range().zip(&mut assigned) {
            match operand {
                Operand::Reg(virt @ RegOperand { reg: Register::Virtual(_), .. })
                    if cx.ssa.port_of[position].index() < ports =>
                {
                    *operand = self.assign(*virt, position);
                }
                Operand::Block(to) if info.is_terminator() => *to = redirect(*to),
                _ => {}
            }
        }
        self.assigned = assigned;
    }

    /// Debug information cannot follow a virtual register, so the register is left out.
    pub fn debug(&mut self, inst: InstId) {
        self.assigned.clear();
        self.assigned.extend(self.cx.function.operands_of(inst).iter().map(
            |&operand| match operand {
                Operand::Reg(RegOperand { reg: Register::Virtual(_), .. }) => Operand::NoReg,
                other => other,
            },
        ));
        self.keep(inst, Origin::Kept(inst));
    }

    #[inline]
    fn assign(&mut self, operand: RegOperand, position: usize) -> Operand {
        let (cx, id) = (self.cx, self.cx.ssa.port_of[position]);
        let (port, base) = (&cx.ssa.ports[id], self.decisions.colouring.bases[id]);
        let (constraint, lane) =
            cx.ssa.parts.get(&position).copied().unwrap_or((port.constraint, 0));
        let reg = cx.machine.constraints[constraint].reg_at(base.plus(lane));
        let mut flags = (operand.flags - Flags::UNDEF - Flags::DEAD) | Flags::RENAMABLE;
        if operand.is_def() {
            let is_dead =
                port.writes.range().all(|lane| cx.liveness.next_use[lane] == NextUse::NEVER);
            // A later terminator may read the result within the same step.
            flags.set(Flags::DEAD, is_dead && operand.flags.contains(Flags::DEAD));
            if let &[value] = cx.ssa.writes(port) {
                self.name_enclosing(value, reg, port.updates);
            }
        } else if cx.ssa.parts.contains_key(&position) {
            flags |= operand.flags & Flags::UNDEF;
        } else if port.is_read() && !cx.ssa.reads(port).iter().any(|value| value.is_defined()) {
            flags |= Flags::UNDEF;
        }
        Operand::Reg(RegOperand { reg: Register::Physical(reg), sub: None, flags, ..operand })
    }

    /// Tells later passes that more of the unit is live than the def's register covers.
    #[inline]
    pub fn name_enclosing(&mut self, value: Value, reg: RegId, updates: bool) {
        let (machine, info) = (self.cx.machine, &self.cx.ssa.values[value]);
        let written = &machine.target.regs[reg];
        if (info.width > written.bytes || written.offset > 0)
            && let Some(whole) = machine.forms.enclosing(info.bank, written.unit, info.width)
        {
            self.enclosing.extend(updates.then(|| Operand::physical(whole, Flags::IMPLICIT)));
            self.enclosing.push(Operand::physical(whole, Flags::IMPLICIT | Flags::DEF));
        }
    }

    /// Writes a template with its opcode's implicit operands.
    pub fn generate(&mut self, template: Template, holes: Holes, origin: Origin) {
        let start = self.fill(template, holes);
        self.add_implicit_operands(template);
        self.finish(Some(template.opcode), start, origin);
    }

    pub fn add_implicit_operands(&mut self, template: Template) {
        let opcode = &self.cx.machine.target.opcodes[template.opcode];
        let defs = opcode.implicit_defs.iter().map(|&reg| (reg, Flags::DEF | Flags::DEAD));
        let implicit = defs.chain(opcode.implicit_uses.iter().map(|&reg| (reg, Flags::empty())));
        self.allocation
            .operands
            .extend(implicit.map(|(reg, flags)| Operand::physical(reg, flags | Flags::IMPLICIT)));
    }

    /// Writes a template's explicit operands, and returns where they start.
    pub fn fill(&mut self, template: Template, holes: Holes) -> usize {
        let start = self.allocation.operands.len();
        let described = self.cx.machine.target.opcodes[template.opcode].operands;
        for (position, arg) in template.args.iter().enumerate() {
            let flags = match described.get(position).map(|operand| operand.role) {
                Some(Role::Def) => Flags::DEF,
                Some(Role::EarlyDef) => Flags::DEF | Flags::EARLY_CLOBBER,
                _ => Flags::empty(),
            };
            self.allocation.operands.push(match *arg {
                Arg::Dest => Operand::physical(holes.dest, flags | Flags::RENAMABLE),
                Arg::Source => Operand::physical(holes.source, flags | Flags::RENAMABLE),
                Arg::Slot => Operand::Slot(holes.slot),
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
    pub fn keep(&mut self, inst: InstId, origin: Origin) {
        let start = self.allocation.operands.len();
        self.allocation.operands.extend_from_slice(&self.assigned);
        self.finish(self.cx.function.insts[inst].opcode, start, origin);
    }

    /// Every instruction is made here, and its origin says whose metadata it carries.
    #[inline]
    pub fn finish(&mut self, opcode: Option<OpcodeId>, start: usize, origin: Origin) {
        if !self.enclosing.is_empty() {
            self.allocation.operands.append(&mut self.enclosing);
        }
        let operands = Span::new(start, self.allocation.operands.len());
        self.allocation.insts.push(AllocatedInst { opcode, operands, origin });
    }
}
