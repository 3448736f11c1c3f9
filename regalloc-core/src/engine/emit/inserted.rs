//! Writes the allocator's own instructions: moves, spills, reloads, repeats and jumps.

use super::rewrite::{Holes, Rewriter};
use crate::Error;
use crate::engine::machine::FormKind;
use crate::engine::moves::{Move, Place, Source, Transfer};
use crate::engine::slots::no_form;
use crate::engine::ssa::{Def, MAX_INGREDIENTS, Value};
use crate::ir::{BlockId, Flags, Operand, Origin, RegOperand, Register, SlotId};
use crate::tables::{BankId, Unit};

impl Rewriter<'_> {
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

    /// A later pass saves only the callee-saved registers that it sees written.
    pub(super) fn claim_frame_scratch(&mut self) {
        let (setup, mark) = (&self.cx.machine.setup, self.cx.machine.target.undefined);
        let saved = setup.scratch_for(0).filter(|reg| setup.callee_saved.contains(reg));
        for (dest, mark) in saved.filter_map(|reg| Some((reg, mark?))) {
            let first = self.allocation.operands.len();
            self.generate(mark, Holes { dest, ..Holes::default() }, Origin::Undefined);
            self.forbid_renaming(first);
        }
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
            slot.bytes = slot.bytes.max(form.bytes.into());
            slot.align = slot.align.max(self.cx.machine.setup.slot_align(form.align).into());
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

    pub(super) fn rematerialise(&mut self, value: Value, unit: Unit, flags_live: bool) {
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
}
