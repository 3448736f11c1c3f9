//! Writes the input's instructions with registers assigned, and fills in templates.

use super::Decisions;
use super::code::Code;
use crate::engine::context::Context;
use crate::engine::liveness::NextUse;
use crate::engine::recolour::Untying;
use crate::engine::ssa::{Port, Step, StepId, StepKind, Value};
use crate::ir::{
    AllocatedInst, Allocation, BlockId, Flags, InstId, Operand, Origin, RegOperand, Register,
    SlotId, Span,
};
use crate::prelude::*;
use crate::tables::{Arg, OpcodeId, RegId, Role, Template, Traits};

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
            blocks: Vec::with_capacity(cx.function.blocks.len() * 9 / 8 + 4),
            insts: Vec::with_capacity(cx.function.insts.len() + inserted),
            operands: Vec::with_capacity(cx.function.operands.len() * 5 / 4 + 6 * inserted),
            slots: code.slots.clone(),
            ..Allocation::default()
        };
        Self { cx, decisions, allocation, assigned: Vec::with_capacity(16), enclosing: Vec::new() }
    }

    #[inline]
    pub fn instruction(&mut self, id: StepId, inst: InstId, fold: Option<(u8, SlotId)>) {
        let (cx, step, start) = (self.cx, self.cx.ssa.step(id), self.allocation.operands.len());
        if step.is_recomputed {
            let (value, port) = (cx.ssa.lanes[step.writes.range().start], step.ports.range().start);
            return self.rematerialise(value, self.decisions.colouring.bases[port], true);
        }
        self.assign_all(step, inst);
        // Copy propagation would put a callee-saved register back in.
        if step.kind == StepKind::Leave
            && cx.function.insts[inst].traits.contains(Traits::TAIL_CALL)
        {
            self.forbid_renaming(start);
        }
        let untying = self.decisions.colouring.untyings[id];
        if fold.is_none() && untying.is_none() && !step.is_extended && !step.known_base.is_defined()
        {
            return self.finish(cx.function.insts[inst].opcode, start, Origin::Kept(inst));
        }
        self.assigned.clear();
        self.assigned.extend(self.allocation.operands.drain(start..));
        self.altered(step, inst, fold, untying);
    }

    /// Writes the instruction whose operands are in `assigned`, in the form that it is to take.
    fn altered(
        &mut self,
        step: &Step,
        inst: InstId,
        fold: Option<(u8, SlotId)>,
        untying: Option<Untying>,
    ) {
        let (cx, &Step { known_base, is_extended, .. }) = (self.cx, step);
        if known_base.is_defined() {
            self.name_address(
                inst,
                cx.ssa.values[known_base].recipe.expect("a known base has a recipe"),
            );
        }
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

    /// Writes an instruction's operands.
    #[inline]
    fn assign_all(&mut self, step: &Step, inst: InstId) {
        let (cx, pattern) = (self.cx, self.cx.patterns.pattern(inst));
        let (original, start) =
            (cx.function.insts[inst].operands.range(), self.allocation.operands.len());
        self.allocation.operands.extend_from_slice(&cx.function.operands[original.clone()]);
        let (port_of, bases) = (&cx.ssa.port_of[original.clone()], &self.decisions.colouring.bases);
        for access in &pattern.accesses {
            let id = port_of[access.position()];
            // The base of a known address has no port, and is about to be replaced.
            if id.index() < step.ports.range().end {
                let port = &cx.ssa.ports[id];
                let reg = cx.constraint(port).reg_at(bases[id]);
                self.assign(start + access.position(), port, reg, step.is_plain);
            }
        }
        for position in pattern.parts.iter().map(|part| part.position) {
            let (id, (constraint, lane)) =
                (port_of[position], cx.ssa.parts[&(original.start + position)]);
            let reg = cx.machine.constraints[constraint].reg_at(bases[id].plus(lane));
            let undefined =
                cx.function.operands[original.start + position].as_reg().filter(|it| !it.is_def());
            let undefined = undefined.map_or(Flags::empty(), |it| it.flags & Flags::UNDEF);
            self.assign(start + position, &cx.ssa.ports[id], reg, true).flags |= undefined;
        }
    }

    /// Keeps later passes from choosing other registers for the operands from `first` on.
    pub(super) fn forbid_renaming(&mut self, first: usize) {
        for operand in &mut self.allocation.operands[first..] {
            if let Operand::Reg(operand) = operand {
                operand.flags -= Flags::RENAMABLE;
            }
        }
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

    /// Puts `reg` in the operand at `position`. Unless it `is_defined`, a use may be of nothing.
    #[inline(always)]
    fn assign(
        &mut self,
        position: usize,
        port: &Port,
        reg: RegId,
        is_defined: bool,
    ) -> &mut RegOperand {
        let (cx, old) = (self.cx, self.register_at(position).flags);
        let mut flags = (old - Flags::UNDEF - Flags::DEAD) | Flags::RENAMABLE;
        if old.contains(Flags::DEF) {
            // A later terminator may read the result within the same step.
            let is_dead = |lane: usize| cx.liveness.next_use[lane] == NextUse::NEVER;
            flags.set(Flags::DEAD, old.contains(Flags::DEAD) && port.writes.range().all(is_dead));
            if let &[value] = cx.ssa.writes(port) {
                self.name_enclosing(value, reg, port.updates);
            }
        } else if !is_defined
            && port.is_read()
            && !cx.ssa.reads(port).iter().any(|it| it.is_defined())
        {
            flags |= Flags::UNDEF;
        }
        let operand = self.register_at(position);
        (operand.reg, operand.sub, operand.flags) = (Register::Physical(reg), None, flags);
        operand
    }

    #[inline(always)]
    fn register_at(&mut self, position: usize) -> &mut RegOperand {
        match &mut self.allocation.operands[position] {
            Operand::Reg(operand) => operand,
            _ => unreachable!("an instruction matches its pattern"),
        }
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
