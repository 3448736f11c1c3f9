//! Moves, folds and repeats that are not what they claim to be.

use crate::case::{At, CALL, Case, def, read};
use regalloc_core::CheckErrorKind::{Form, Slot, Stream, Value};
use regalloc_core::ir::{InstId, Operand, Origin, SlotId};

/// `%0` is in a slot when `user` reads it.
fn folded(load: &str, user: &str) -> (Case, At) {
    let case = Case::new(&format!("bb.0:\n{load}\n{CALL}\n{user}\nRET 0"));
    let fold = case.first(|inst| matches!(inst.origin, Origin::Folded(..)));
    (case, fold)
}

fn folded_subtraction() -> (Case, At) {
    folded(
        "%0:gr64 = RDFSBASE64",
        "%1:gr64 = MOV64rm $rsp, 1, $noreg, 0, $noreg
         %1:gr64 = SUB64rr %1, %0, implicit-def dead $eflags
         MOV64mi32 %1, 1, $noreg, 0, $noreg, 7",
    )
}

#[test]
fn a_fold_must_be_its_opcodes_own() {
    let (mut case, fold) = folded_subtraction();
    let mut unknown = case.clone();
    case.rewrite(fold, "ADD64rm", case.inst(fold).origin);
    case.is_rejected(Form, "expected the target's form with SUB64rm");
    unknown.inst_mut(fold).origin = Origin::Folded(InstId::new(3), 9);
    unknown.is_rejected(Form, "has no fold 9");
}

#[test]
fn a_folded_load_needs_its_value_in_the_slot() {
    let (mut case, fold) = folded_subtraction();
    case.allocation.slots.push(case.allocation.slots[0]);
    case.operands(fold)[2] = Operand::Slot(SlotId::new(case.allocation.slots.len() - 1));
    case.is_rejected(Value, "SUB64rr reads %0 from slot 1");
}

#[test]
fn a_folded_load_needs_its_alignment() {
    let (mut case, fold) = folded(
        "%0:vr128 = MOVUPSrm $rsp, 1, $noreg, 0, $noreg",
        "%1:vr128 = MOVUPSrm $rsp, 1, $noreg, 16, $noreg
         %1:vr128 = PSUBDrr %1, %0
         MOVUPSmr $rsp, 1, $noreg, 0, $noreg, %1",
    );
    let slot = case.slot(fold);
    case.remove(case.spill());
    case.allocation.slots[slot].align = 8;
    case.is_rejected(Slot, "the access needs 16");
}

/// Does an addition of 1 in the slot, and then reloads all 8 bytes.
fn updated_in_slot(addition: &str, folded: &str) -> Case {
    let mut case = Case::new(&format!(
        "bb.0:
         %0:gr64 = RDFSBASE64
         {CALL}
         {addition}, 1, implicit-def dead $eflags
         MOV64mi32 %0, 1, $noreg, 0, $noreg, 7
         RET 0"
    ));
    let (id, reload) = (InstId::new(2), case.reload());
    let add =
        case.first(|inst| matches!(inst.origin, Origin::Kept(i) | Origin::Folded(i, _) if i == id));
    let mut operands = case.operands(reload)[1..6].to_vec();
    operands.extend_from_slice(&case.function.operands_of(id)[2..]);
    let (dest, slot) = (case.reg(reload, 0), case.slot(reload));
    (case.allocation.slots[slot].bytes, case.allocation.slots[slot].align) = (8, 8);
    case.set_reg(reload, 0, case.resized(dest, 8));
    case.rewrite(reload, "MOV64rm", Origin::Reload(8));
    case.remove(add);
    case.emit(case.find("CALL64pcrel32").next(), Origin::Folded(id, 0), folded, &operands);
    case
}

#[test]
fn a_folded_store_writes_only_its_own_bytes() {
    updated_in_slot("%0:gr64 = ADD64ri32 %0", "ADD64mi32").is_accepted();
    updated_in_slot("undef %0.sub_32bit:gr64 = ADD32ri %0.sub_32bit", "ADD32mi")
        .is_rejected(Value, "left out by `ADD32mi");
}

fn repeated() -> (Case, At) {
    let case = Case::new(&format!(
        "bb.0:
         %0:gr64 = MOV64ri 81985529216486895
         %1:gr64 = MOV64ri 81985529216486896
         %2:gr64 = MOV64rm $rsp, 1, $noreg, 0, $noreg
         {CALL}
         MOV64mr %2, 1, %1, 0, $noreg, %0
         RET 0"
    ));
    let repeats = case.all(|inst| inst.origin == Origin::Remat(InstId::new(0)));
    (case, *repeats.last().expect("a repeat of the first constant"))
}

#[test]
fn a_repeat_has_the_operands_of_its_original() {
    let (mut case, repeat) = repeated();
    case.operands(repeat)[1] = Operand::Imm(5);
    case.is_rejected(Stream, "does not stand for 81985529216486895");
}

#[test]
fn a_repeat_of_another_constant_does_not_help() {
    let (mut case, repeat) = repeated();
    case.operands(repeat)[1] = Operand::Imm(81985529216486896);
    case.inst_mut(repeat).origin = Origin::Remat(InstId::new(1));
    case.is_rejected(Value, "found the result of instruction 1");
}

#[test]
fn a_load_from_memory_that_may_change_is_not_repeated() {
    let (mut case, _) = repeated();
    let (id, reload) = (InstId::new(2), case.reload());
    case.inst_mut(reload).origin = Origin::Remat(id);
    let address = case.function.operands_of(id)[1..].to_vec();
    case.operands(reload)[1..].copy_from_slice(&address);
    case.is_rejected(Form, "repeats it, which is not allowed");
}

#[test]
fn a_flagless_repeat_has_the_right_constant() {
    let mut case = Case::new(
        "bb.0:
         %0:gr32 = MOV32r0 implicit-def dead $eflags
         MOV32mr $rsp, 1, $noreg, 0, $noreg, %0
         RET 0",
    );
    let operands = [def(case.named("r11d")), Operand::Imm(1)];
    case.emit(case.find("RET"), Origin::Remat(InstId::new(0)), "MOV32ri", &operands);
    case.is_rejected(Form, "found `MOV32ri $r11d, 1`");
}

#[test]
fn a_move_is_one_of_the_modes_forms() {
    let case = Case::new("bb.0:\nRET 0");
    let wrong = [
        ("BSWAP64r", "rax", "rax"),
        ("COPY", "xmm0", "rax"),
        ("COPY", "ah", "al"),
        ("COPY", "ymm0", "ymm1"),
    ];
    for (opcode, dest, source) in wrong {
        let mut case = case.clone();
        let operands = [def(case.named(dest)), read(case.named(source))];
        case.emit(case.find("RET"), Origin::Move, opcode, &operands);
        case.is_rejected(Form, "is not how the target would move");
    }
}
