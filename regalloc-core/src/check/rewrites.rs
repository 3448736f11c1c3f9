//! Pairs the operands of an instruction that takes another of its opcode's forms.

use super::error::{CheckError, CheckErrorKind::*, Checked};
use super::machine::byte_range;
use super::pairing::{Pair, Pairing, Place, Wider};
use super::template::{Holes, ends_harmlessly};
use super::walk::Walk;
use crate::ir::{Operand, RegOperand, Register, SlotId};
use crate::prelude::*;
use crate::tables::{Arg, Fold, Guard, OpcodeInfo, Template, Variant};

impl<'a> Walk<'a> {
    pub fn fold(&self, pairing: &Pairing, number: u8) -> Checked<&'static Fold> {
        let fold = self.form(pairing, format_args!("fold {number}"), |opcode| {
            opcode.folds.get(usize::from(number))
        })?;
        self.check_guard(pairing, fold.when).map(|()| fold)
    }

    pub fn variant(&self, pairing: &Pairing, number: u8) -> Checked<&'static Variant> {
        let variant = self.form(pairing, format_args!("variant {number}"), |opcode| {
            opcode.variants.get(usize::from(number))
        })?;
        self.check_guard(pairing, variant.when).map(|()| variant)
    }

    /// Pairs the explicit operands of a folded instruction.
    pub fn pair_fold(&self, pairing: &mut Pairing, fold: &Fold) -> Checked {
        let slot = self.pair_template(pairing, &fold.form)?.slot;
        let slot = slot.ok_or_else(|| self.not_the_form(pairing, &fold.form))?;
        for position in [fold.load, fold.twin, fold.store].into_iter().flatten() {
            let pair = self.pair_with_slot(pairing, position.into(), fold, slot)?;
            pairing.pairs.push(pair);
        }
        Ok(())
    }

    /// Pairs a commuted instruction, or any other form that keeps the implicit operands.
    pub fn pair_rearranged(&self, pairing: &mut Pairing, form: &Template) -> Checked {
        self.pair_template(pairing, form)?;
        self.pair_implicit(pairing, form)
    }

    pub fn pair_extended(&self, pairing: &mut Pairing) -> Checked {
        let form = self.form(pairing, format_args!("extended form"), |opcode| opcode.extended)?;
        pairing.wider = Wider::Defs;
        self.pair_rearranged(pairing, &form)
    }

    /// Pairs a form that has no tie, and none of the input's implicit operands.
    pub fn pair_untied(&self, pairing: &mut Pairing, form: &Template) -> Checked {
        pairing.wider = Wider::Uses;
        self.pair_alone(pairing, form)?;
        let new = &self.subject.target.opcodes[form.opcode];
        self.pair_unlisted(pairing, &[], new.implicit_uses);
        Ok(())
    }

    /// Pairs a form after whose operands nothing of the input follows.
    pub fn pair_alone(&self, pairing: &mut Pairing, form: &Template) -> Checked {
        self.pair_template(pairing, form)?;
        if ends_harmlessly(self.subject, pairing.inst, form.args.len()) {
            return Ok(());
        }
        Err(self.not_the_form(pairing, form))
    }

    /// Pairs the input's implicit operands with those that follow the operands of `form`.
    pub fn pair_implicit(&self, pairing: &mut Pairing, form: &Template) -> Checked {
        let explicit = self.opcode_of(pairing).map_or(0, |opcode| opcode.operands.len());
        self.pair_tail(pairing, explicit, form.args.len())
    }

    fn opcode_of(&self, pairing: &Pairing) -> Option<&'a OpcodeInfo> {
        self.subject.opcode(self.subject.function.insts[pairing.id].opcode)
    }

    fn form<T>(
        &self,
        pairing: &Pairing,
        name: core::fmt::Arguments,
        pick: impl FnOnce(&OpcodeInfo) -> Option<T>,
    ) -> Checked<T> {
        let found = self.opcode_of(pairing).and_then(pick);
        found.ok_or_else(|| self.fault(Form, format!("its opcode has no {name}")))
    }

    fn check_guard(&self, pairing: &Pairing, guard: Option<Guard>) -> Checked {
        let Some(Guard { operand, min, max }) = guard else { return Ok(()) };
        match self.subject.function.operands_of(pairing.id)[usize::from(operand)] {
            Operand::Imm(number) if (min..=max).contains(&number) => Ok(()),
            other => {
                let (inst, other) =
                    (self.subject.show_inst(pairing.inst), self.subject.show_operand(&other));
                let message = format!("{inst} holds for {min} to {max}, and not for {other}");
                Err(self.fault(Form, message))
            }
        }
    }

    /// Pairs the operands of the input that `form` takes over, and returns its other holes.
    fn pair_template(&self, pairing: &mut Pairing, form: &Template) -> Checked<Holes> {
        let (subject, mut holes) = (self.subject, Holes::default());
        if !holes.fit(subject, form, pairing.inst) {
            return Err(self.not_the_form(pairing, form));
        }
        let old = subject.function.operands_of(pairing.id);
        let new = subject.allocation.operands_of(pairing.inst);
        for (to, arg) in form.args.iter().enumerate() {
            match *arg {
                Arg::Operand(from) => self.pair(pairing, from.into(), to)?,
                Arg::Dest => {
                    let result = self.recipes.of(pairing.id).map_or(0, |(position, _)| position);
                    self.pair(pairing, result, to)?;
                }
                Arg::Flipped(from, bits) => match (old[usize::from(from)], new[to]) {
                    (Operand::Imm(old), Operand::Imm(new)) if old ^ new == i64::from(bits) => {}
                    _ => return Err(self.not_the_form(pairing, form)),
                },
                _ => {}
            }
        }
        self.check_fixed(&pairing.pairs).map(|()| holes)
    }

    fn not_the_form(&self, pairing: &Pairing, form: &Template) -> CheckError {
        let expected = self.subject.show_opcode(Some(form.opcode));
        let found = self.subject.show_inst(pairing.inst);
        self.fault(Form, format!("expected the target's form with {expected}, found {found}"))
    }

    fn pair_with_slot(
        &self,
        pairing: &Pairing,
        position: usize,
        fold: &Fold,
        slot: SlotId,
    ) -> Checked<Pair> {
        let subject = self.subject;
        let operand = subject.function.operands_of(pairing.id)[position];
        let Operand::Reg(input @ RegOperand { reg: Register::Virtual(_), .. }) = operand else {
            let operand = subject.show_operand(&operand);
            return Err(self.fault(Form, format!("{operand} is folded, but is not virtual")));
        };
        let view = subject.view(&input);
        let bytes = fold.bytes / view.lanes;
        if view.offset != 0 || bytes == 0 {
            let operand = subject.show_operand(&operand);
            return Err(self.fault(Form, format!("{operand} does not lie as the fold reads it")));
        }
        self.slot_fits(slot, subject.shape(input.reg).bank, (view.lanes, bytes), fold.align)?;
        let place = Place::Slot(slot, byte_range(0, bytes));
        Ok(Pair { position: Some(position), ..Pair::new(subject, input, place) })
    }
}
