//! The tables of the other ways to write an instruction, and of what its result is.

use regalloc_core::tables::Arg::{self, Flipped, Imm, NoReg, Operand, Slot};
use regalloc_core::tables::{Fold, Guard, OpcodeInfo, Template, Traits};

use crate::toy::{Opcode, Reg, TARGET};

fn info(opcode: Opcode) -> &'static OpcodeInfo {
    &TARGET.opcodes[opcode.id()]
}

#[track_caller]
fn assert_form(form: Template, opcode: Opcode, args: &[Arg]) {
    assert_eq!((TARGET.opcodes[form.opcode].name, form.args), (opcode.name(), args));
}

/// The use that is loaded, the def that is stored, and the use that takes the tie.
fn roles(fold: &Fold) -> [Option<u8>; 3] {
    [fold.load, fold.store, fold.tie]
}

#[test]
fn commuting_moves_the_tie() {
    let commuted = &info(Opcode::PLUS).variants[0];
    assert_eq!((commuted.tie, commuted.when), (Some(2), None));
    assert_form(commuted.form, Opcode::PLUS, &[Operand(0), Operand(2), Operand(1)]);
}

#[test]
fn commuted_folds_follow_the_written_ones() {
    let [_, _, load, update] = info(Opcode::PLUS).folds else { panic!("not four folds") };
    assert_eq!((roles(load), load.bytes), ([Some(1), None, Some(2)], 4));
    assert_form(load.form, Opcode::ADD32_load, &[Operand(0), Operand(2), Slot, NoReg, Imm(0)]);
    assert_eq!(roles(update), [Some(2), Some(0), None]);
    assert_form(update.form, Opcode::ADD32_update, &[Slot, NoReg, Imm(0), Operand(1)]);
}

#[test]
fn a_flipped_condition_reaches_the_derived_fold() {
    let pick = info(Opcode::PICK);
    let (d, a, b, flipped) = (Operand(0), Operand(1), Operand(2), Flipped(3, 1));
    assert_form(pick.variants[0].form, Opcode::PICK, &[d, b, a, flipped]);
    assert_form(pick.folds[1].form, Opcode::PICK_load, &[d, b, Slot, NoReg, Imm(0), flipped]);
}

#[test]
fn without_a_tie_commuting_gives_only_the_other_opcodes_fold() {
    let subtract = info(Opcode::VSUB);
    let [_, derived] = subtract.folds else { panic!("not two folds") };
    assert!(subtract.variants.is_empty());
    assert_eq!(roles(derived), [Some(1), None, None]);
    assert_form(derived.form, Opcode::VRSUB_load, &[Operand(0), Operand(2), Slot, NoReg, Imm(0)]);
}

#[test]
fn an_untied_form_may_have_wider_uses_and_a_guard() {
    let [sum, double] = [&info(Opcode::PLUS).variants[1], &info(Opcode::SHIFT).variants[0]];
    assert_eq!((sum.tie, sum.when), (None, None));
    assert_form(sum.form, Opcode::SUM, &[Operand(0), Operand(1), Operand(2)]);
    assert_eq!(double.when, Some(Guard { operand: 2, min: 1, max: 1 }));
}

#[test]
fn two_uses_fold_as_twins() {
    let fold = &info(Opcode::SAME).folds[0];
    assert_eq!((fold.load, fold.twin), (Some(0), Some(1)));
    assert_form(fold.form, Opcode::COMPARE_memory, &[Slot, NoReg, Imm(0), Imm(0)]);
}

#[test]
fn folds_are_narrowest_first_and_keep_their_guards() {
    let folds: Vec<_> = info(Opcode::SMALL).folds.iter().map(|it| (it.bytes, it.when)).collect();
    assert_eq!(folds, [(4, None), (8, Some(Guard { operand: 1, min: 0, max: 127 }))]);
}

#[test]
fn views_and_traits_say_what_is_cleared() {
    let clears = [Reg::w2, Reg::x2, Reg::h2].map(|reg| TARGET.regs[reg.id()].clears);
    assert_eq!(clears, [true, false, false]);
    assert_eq!(info(Opcode::WIDEN).traits, Traits::EXTENDS);
    assert_eq!(info(Opcode::SEARCH).traits, Traits::MAY_NOT_WRITE);
    let extended = info(Opcode::FETCH).extended.unwrap();
    assert_form(extended, Opcode::LOAD64, &[0, 1, 2, 3].map(Operand));
}

#[test]
fn an_address_is_found_wherever_its_group_is() {
    let address = |opcode| info(opcode).address.map(|it| (it.base, it.offset, it.blanks));
    assert_eq!(address(Opcode::STORE32), Some((0, 2, &[(1, NoReg)][..])));
    assert_eq!(address(Opcode::ADD32_load), Some((2, 4, &[(3, NoReg)][..])));
    assert_eq!(address(Opcode::ADD32), None);
    let load = info(Opcode::LOAD32).address.unwrap();
    assert_eq!((load.bits, load.symbol_bits), (12, 8));
}

#[test]
fn a_value_is_an_address_or_a_sum() {
    let sum = |opcode| info(opcode).sum.map(|it| (it.base, it.offset, it.subtracts));
    assert_eq!(sum(Opcode::ADDRESS), Some((1, 3, false)));
    assert_eq!(sum(Opcode::LESS), Some((1, 2, true)));
    assert_eq!(sum(Opcode::LOAD64), None);
}
