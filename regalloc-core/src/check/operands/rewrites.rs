//! Pairs the operands of an instruction that takes another of its opcode's forms.

use super::constraints;
use super::pairing::{self, Pair, Pairing, Place, Wider};
use super::site::Site;
use crate::check::error::{CheckError, CheckErrorKind::*, Checked};
use crate::check::model::bytes::byte_range;
use crate::check::model::template::{Holes, ends_harmlessly};
use crate::ir::{Operand, RegOperand, Register, SlotId};
use crate::prelude::*;
use crate::tables::{Arg, Fold, Guard, OpcodeInfo, Template, Variant};

pub(crate) fn fold(site: &Site, pairing: &Pairing, number: u8) -> Checked<&'static Fold> {
    let fold = form(site, pairing, format_args!("fold {number}"), |opcode| {
        opcode.folds.get(usize::from(number))
    })?;
    check_guard(site, pairing, fold.when).map(|()| fold)
}

pub(crate) fn variant(site: &Site, pairing: &Pairing, number: u8) -> Checked<&'static Variant> {
    let variant = form(site, pairing, format_args!("variant {number}"), |opcode| {
        opcode.variants.get(usize::from(number))
    })?;
    check_guard(site, pairing, variant.when).map(|()| variant)
}

/// Pairs the explicit operands of a folded instruction.
pub(crate) fn pair_fold(site: &Site, pairing: &mut Pairing, fold: &Fold) -> Checked {
    let slot = pair_template(site, pairing, &fold.form)?.slot;
    let slot = slot.ok_or_else(|| not_the_form(site, pairing, &fold.form))?;
    for position in [fold.load, fold.twin, fold.store].into_iter().flatten() {
        let pair = pair_with_slot(site, pairing, position.into(), fold, slot)?;
        pairing.pairs.push(pair);
    }
    Ok(())
}

/// Pairs a commuted instruction, or any other form that keeps the implicit operands.
pub(crate) fn pair_rearranged(site: &Site, pairing: &mut Pairing, form: &Template) -> Checked {
    pair_template(site, pairing, form)?;
    pair_implicit(site, pairing, form)
}

pub(crate) fn pair_extended(site: &Site, pairing: &mut Pairing) -> Checked {
    let form = form(site, pairing, format_args!("extended form"), |opcode| opcode.extended)?;
    pairing.wider = Wider::Defs;
    pair_rearranged(site, pairing, &form)
}

pub(crate) fn pair_rebanked(site: &Site, pairing: &mut Pairing) -> Checked {
    let opcode = form(site, pairing, format_args!("rebanked form"), |opcode| opcode.rebanked)?;
    if pairing.inst.opcode != Some(opcode) {
        return Err(not_the_form(site, pairing, &Template { opcode, args: &[] }));
    }
    pairing::pair_tail(site, pairing, 0, 0)?;
    constraints::check_fixed(site, &pairing.pairs)
}

/// Pairs a form that has no tie, and none of the input's implicit operands.
pub(crate) fn pair_untied(site: &Site, pairing: &mut Pairing, form: &Template) -> Checked {
    pairing.wider = Wider::Uses;
    pair_alone(site, pairing, form)?;
    let new = &site.subject.target.opcodes[form.opcode];
    pairing::pair_unlisted(site, pairing, &[], new.implicit_uses);
    Ok(())
}

/// Pairs a form after whose operands nothing of the input follows.
pub(crate) fn pair_alone(site: &Site, pairing: &mut Pairing, form: &Template) -> Checked {
    pair_template(site, pairing, form)?;
    if ends_harmlessly(site.subject, pairing.inst, form.args.len()) {
        return Ok(());
    }
    Err(not_the_form(site, pairing, form))
}

/// Pairs the input's implicit operands with those that follow the operands of `form`.
pub(crate) fn pair_implicit(site: &Site, pairing: &mut Pairing, form: &Template) -> Checked {
    let explicit = opcode_of(site, pairing).map_or(0, |opcode| opcode.operands.len());
    pairing::pair_tail(site, pairing, explicit, form.args.len())
}

fn opcode_of<'a>(site: &Site<'a>, pairing: &Pairing) -> Option<&'a OpcodeInfo> {
    site.subject.opcode(site.subject.function.insts[pairing.id].opcode)
}

fn form<T>(
    site: &Site,
    pairing: &Pairing,
    name: core::fmt::Arguments,
    pick: impl FnOnce(&OpcodeInfo) -> Option<T>,
) -> Checked<T> {
    let found = opcode_of(site, pairing).and_then(pick);
    found.ok_or_else(|| site.fault(Form, format!("its opcode has no {name}")))
}

fn check_guard(site: &Site, pairing: &Pairing, guard: Option<Guard>) -> Checked {
    let Some(Guard { operand, min, max }) = guard else { return Ok(()) };
    match site.subject.function.operands_of(pairing.id)[usize::from(operand)] {
        Operand::Imm(number) if (min..=max).contains(&number) => Ok(()),
        other => {
            let (inst, other) =
                (site.subject.show_inst(pairing.inst), site.subject.show_operand(&other));
            let message = format!("{inst} holds for {min} to {max}, and not for {other}");
            Err(site.fault(Form, message))
        }
    }
}

/// Pairs the operands of the input that `form` takes over, and returns its other holes.
fn pair_template(site: &Site, pairing: &mut Pairing, form: &Template) -> Checked<Holes> {
    let (subject, mut holes) = (site.subject, Holes::default());
    if !holes.fit(subject, form, pairing.inst) {
        return Err(not_the_form(site, pairing, form));
    }
    let old = subject.function.operands_of(pairing.id);
    let new = subject.allocation.operands_of(pairing.inst);
    for (to, arg) in form.args.iter().enumerate() {
        match *arg {
            Arg::Operand(from) => pairing::pair(site, pairing, from.into(), to)?,
            Arg::Dest => {
                let result = site.recipes.of(pairing.id).map_or(0, |(position, _)| position);
                pairing::pair(site, pairing, result, to)?;
            }
            Arg::Flipped(from, bits) => match (old[usize::from(from)], new[to]) {
                (Operand::Imm(old), Operand::Imm(new)) if old ^ new == i64::from(bits) => {}
                _ => return Err(not_the_form(site, pairing, form)),
            },
            _ => {}
        }
    }
    constraints::check_fixed(site, &pairing.pairs).map(|()| holes)
}

fn not_the_form(site: &Site, pairing: &Pairing, form: &Template) -> CheckError {
    let expected = site.subject.show_opcode(Some(form.opcode));
    let found = site.subject.show_inst(pairing.inst);
    site.fault(Form, format!("expected the target's form with {expected}, found {found}"))
}

fn pair_with_slot(
    site: &Site,
    pairing: &Pairing,
    position: usize,
    fold: &Fold,
    slot: SlotId,
) -> Checked<Pair> {
    let subject = site.subject;
    let operand = subject.function.operands_of(pairing.id)[position];
    let Operand::Reg(input @ RegOperand { reg: Register::Virtual(_), .. }) = operand else {
        let operand = subject.show_operand(&operand);
        return Err(site.fault(Form, format!("{operand} is folded, but is not virtual")));
    };
    let view = subject.view(&input);
    let bytes = fold.bytes / view.lanes;
    if view.offset != 0 || bytes == 0 {
        let operand = subject.show_operand(&operand);
        return Err(site.fault(Form, format!("{operand} does not lie as the fold reads it")));
    }
    constraints::slot_fits(
        site,
        slot,
        subject.shape(input.reg).bank,
        (view.lanes, bytes),
        fold.align,
    )?;
    let place = Place::Slot(slot, byte_range(0, bytes));
    Ok(Pair { position: Some(position), ..Pair::new(subject, input, place) })
}
