//! Writes single instructions: the input's with registers assigned, and the allocator's own.

use super::Decisions;
use crate::Error;
use crate::engine::context::Context;
use crate::engine::liveness::NextUse;
use crate::engine::machine::FormKind;
use crate::engine::moves::{Move, Place, Source, Transfer};
use crate::engine::recolour::Untying;
use crate::engine::slots::no_form;
use crate::engine::ssa::{Def, MAX_INGREDIENTS, PortId, Recipe, Step, StepId, Value};
use crate::ir::{
    AllocatedInst, Allocation, BlockId, Flags, InstId, Operand, Origin, RegOperand, Register, Slot,
    SlotId, Span,
};
use crate::tables::{Arg, BankId, OpcodeId, RegId, Role, Template, Unit};

pub(super) struct Rewriter<'a> {
    cx: &'a Context<'a>,
    decisions: &'a Decisions,
    pub allocation: Allocation,
    /// The operands of the instruction being rewritten, with registers assigned.
    assigned: Vec<Operand>,
    /// Implicit operands that name the whole of a register that is written in part.
    enclosing: Vec<Operand>,
}

/// What goes into the holes of a template.
#[derive(Clone, Copy, Default)]
struct Holes {
    dest: RegId,
    source: RegId,
    slot: SlotId,
    block: BlockId,
}

impl<'a> Rewriter<'a> {
    pub fn new(cx: &'a Context<'a>, decisions: &'a Decisions, slots: Vec<Slot>) -> Self {
        let allocation = Allocation {
            blocks: Vec::with_capacity(cx.function.blocks.len()),
            insts: Vec::with_capacity(cx.function.insts.len()),
            operands: Vec::with_capacity(cx.function.operands.len() * 5 / 4),
            slots,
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

    /// Fills `assigned`. An operand whose port is not among the first `ports` is about to be replaced.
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

    /// Puts what `recipe` computes in place of the base of the instruction's address.
    fn name_address(&mut self, inst: InstId, recipe: Recipe) {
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

    fn extended(&mut self, inst: InstId) {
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
    fn read_from(&mut self, inst: InstId, port: PortId, unit: Unit) {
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

    fn variant(&mut self, inst: InstId, position: u8) {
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

    pub fn jump(&mut self, block: BlockId) {
        self.generate(
            self.cx.machine.target.jump,
            Holes { block, ..Holes::default() },
            Origin::Jump,
        );
    }

    pub fn transfer(&mut self, transfer: Transfer, flags_live: bool) -> Result<(), Error> {
        let Move { to, from, bank, bytes } = match transfer {
            Transfer::Swap { units, bank, bytes } => {
                return self.form(FormKind::Swap, bank, bytes, units, None);
            }
            Transfer::Move(next) => next,
        };
        match (to, from) {
            (Place::Unit(to), Source::Place(Place::Unit(from))) => {
                self.form(FormKind::Move, bank, bytes, [to, from], None)?
            }
            (Place::Unit(to), Source::Place(Place::Slot(slot))) => {
                self.form(FormKind::Reload, bank, bytes, [to; 2], Some(slot))?
            }
            (Place::Slot(slot), Source::Place(Place::Unit(from))) => {
                self.form(FormKind::Spill, bank, bytes, [from; 2], Some(slot))?
            }
            (Place::Unit(to), Source::Recipe(value)) => self.rematerialise(value, to, flags_live),
            (Place::Unit(to), Source::Derived(value, units)) => self.derive(value, to, units),
            (Place::Slot(slot), Source::Recipe(value)) => self.store_constant(value, slot, bytes),
            (Place::Unit(to), Source::Undefined) => self.mark_undefined(bank, to, bytes),
            (Place::Slot(_), _) => unreachable!("the sequencer sends these through a register"),
        }
        Ok(())
    }

    /// Writes two moves between neighbouring lanes as one, if a form allows. Returns whether it did.
    pub fn paired_move(&mut self, first: Transfer, second: Transfer) -> bool {
        let ends = |transfer| match transfer {
            Transfer::Move(Move {
                to: Place::Unit(to),
                from: Source::Place(Place::Unit(from)),
                bank,
                bytes,
            }) => Some((to, from, bank, bytes)),
            _ => None,
        };
        let (Some(first), Some(second)) = (ends(first), ends(second)) else { return false };
        let ((to, from, bank, bytes), high) = (first.min(second), first.max(second));
        let mut forms = self.cx.machine.forms.carrying(FormKind::Move, bank, 2, bytes.max(high.3));
        let found = forms.find_map(|form| Some((form.form, form.reg_at(to)?, form.reg_at(from)?)));
        let is_pair =
            (to.plus(1), from.plus(1), bank) == (high.0, high.1, high.2) && second.1 != first.0;
        let Some((form, dest, source)) = found.filter(|_| is_pair) else { return false };
        self.generate(form.code[0], Holes { dest, source, ..Holes::default() }, Origin::Move);
        true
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
    fn name_enclosing(&mut self, value: Value, reg: RegId, updates: bool) {
        let (machine, info) = (self.cx.machine, &self.cx.ssa.values[value]);
        let written = &machine.target.regs[reg];
        if (info.width > written.bytes || written.offset > 0)
            && let Some(whole) = machine.forms.enclosing(info.bank, written.unit, info.width)
        {
            self.enclosing.extend(updates.then(|| Operand::physical(whole, Flags::IMPLICIT)));
            self.enclosing.push(Operand::physical(whole, Flags::IMPLICIT | Flags::DEF));
        }
    }

    fn fold(&mut self, inst: InstId, form: u8, slot: SlotId) {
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

    fn rematerialise(&mut self, value: Value, unit: Unit, flags_live: bool) {
        let cx = self.cx;
        let recipe = cx.ssa.values[value].recipe.expect("the value has a recipe");
        let dest = cx.machine.constraints[recipe.constraint].reg_at(unit);
        self.assigned.clear();
        self.assigned.extend(cx.function.operands_of(recipe.inst).iter().map(|&operand| {
            match operand {
                Operand::Reg(RegOperand { reg: Register::Virtual(_), .. }) => {
                    Operand::physical(dest, Flags::DEF | Flags::RENAMABLE)
                }
                Operand::Reg(def) if def.is_def() => {
                    Operand::Reg(RegOperand { flags: def.flags | Flags::DEAD, ..def })
                }
                other => other,
            }
        }));
        self.name_enclosing(value, dest, false);
        if recipe.offset != 0 {
            self.name_address(recipe.inst, recipe);
            return self.keep(recipe.inst, Origin::Displaced(recipe.inst));
        }
        let origin = Origin::Remat(recipe.inst);
        match cx.opcode(recipe.inst).and_then(|opcode| opcode.flagless).filter(|_| flags_live) {
            Some(flagless) => self.generate(flagless, Holes { dest, ..Holes::default() }, origin),
            None => self.keep(recipe.inst, origin),
        }
    }

    fn store_constant(&mut self, value: Value, slot: SlotId, bytes: u8) {
        let cx = self.cx;
        let inst = cx.ssa.values[value].recipe.expect("the value has a recipe").inst;
        let form = cx.direct_store(value, bytes).expect("the sequencer found a form");
        let folds = cx.opcode(inst).map_or(&[][..], |opcode| opcode.folds);
        self.assigned.clear();
        self.assigned.extend_from_slice(cx.function.operands_of(inst));
        let holes = Holes { slot, ..Holes::default() };
        self.generate(folds[usize::from(form)].form, holes, Origin::RematToSlot(inst, form));
    }

    fn derive(&mut self, value: Value, dest: Unit, ingredients: [Unit; MAX_INGREDIENTS]) {
        let cx = self.cx;
        let Def::Step(step) = cx.ssa.values[value].def else {
            unreachable!("a phi is not derivable")
        };
        let (inst, first_port) = (cx.inst(step), cx.ssa.step(step).ports.range().start);
        self.assigned.clear();
        for (position, &operand) in (0..).zip(cx.function.operands_of(inst)) {
            let assigned = cx.port_at(inst, position).map_or(operand, |id| {
                let (port, constraint) = (&cx.ssa.ports[id], cx.constraint(&cx.ssa.ports[id]));
                if !port.is_written() {
                    let reg = constraint.reg_at(ingredients[id.index() - first_port]);
                    return Operand::physical(reg, Flags::RENAMABLE);
                }
                self.name_enclosing(value, constraint.reg_at(dest), false);
                Operand::physical(constraint.reg_at(dest), Flags::DEF | Flags::RENAMABLE)
            });
            self.assigned.push(assigned);
        }
        self.keep(inst, Origin::Remat(inst));
    }

    fn mark_undefined(&mut self, bank: BankId, unit: Unit, bytes: u8) {
        let machine = self.cx.machine;
        if let (Some(mark), Some(dest)) =
            (machine.target.undefined, machine.forms.enclosing(bank, unit, bytes))
        {
            self.generate(mark, Holes { dest, ..Holes::default() }, Origin::Undefined);
        }
    }

    fn form(
        &mut self,
        kind: FormKind,
        bank: BankId,
        bytes: u8,
        units: [Unit; 2],
        slot: Option<SlotId>,
    ) -> Result<(), Error> {
        let found = self.cx.machine.forms.find(kind, bank, bytes, units);
        let found = found.ok_or_else(|| no_form(self.cx, kind.verb(), bank, bytes))?;
        let [dest, source] = units.map(|unit| found.reg_at(unit).unwrap_or_default());
        let form = found.form;
        if let Some(slot) = slot {
            let slot = &mut self.allocation.slots[slot];
            (slot.bytes, slot.align) =
                (slot.bytes.max(form.bytes.into()), slot.align.max(form.align.into()));
        }
        let origin = match kind {
            FormKind::Move => Origin::Move,
            FormKind::Swap => Origin::Swap,
            FormKind::Spill => Origin::Spill(form.bytes.into()),
            FormKind::Reload => Origin::Reload(form.bytes.into()),
        };
        let holes = Holes { dest, source, slot: slot.unwrap_or_default(), ..Holes::default() };
        form.code.iter().for_each(|&template| self.generate(template, holes, origin));
        Ok(())
    }

    /// Writes a template with its opcode's implicit operands.
    fn generate(&mut self, template: Template, holes: Holes, origin: Origin) {
        let start = self.fill(template, holes);
        self.add_implicit_operands(template);
        self.finish(Some(template.opcode), start, origin);
    }

    fn add_implicit_operands(&mut self, template: Template) {
        let opcode = &self.cx.machine.target.opcodes[template.opcode];
        let defs = opcode.implicit_defs.iter().map(|&reg| (reg, Flags::DEF | Flags::DEAD));
        let implicit = defs.chain(opcode.implicit_uses.iter().map(|&reg| (reg, Flags::empty())));
        self.allocation
            .operands
            .extend(implicit.map(|(reg, flags)| Operand::physical(reg, flags | Flags::IMPLICIT)));
    }

    /// Writes a template's explicit operands, and returns where they start.
    fn fill(&mut self, template: Template, holes: Holes) -> usize {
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
    fn keep(&mut self, inst: InstId, origin: Origin) {
        let start = self.allocation.operands.len();
        self.allocation.operands.extend_from_slice(&self.assigned);
        self.finish(self.cx.function.insts[inst].opcode, start, origin);
    }

    /// Every instruction is made here, and its origin says whose metadata it carries.
    #[inline]
    fn finish(&mut self, opcode: Option<OpcodeId>, start: usize, origin: Origin) {
        if !self.enclosing.is_empty() {
            self.allocation.operands.append(&mut self.enclosing);
        }
        let operands = Span::new(start, self.allocation.operands.len());
        self.allocation.insts.push(AllocatedInst { opcode, operands, origin });
    }
}
