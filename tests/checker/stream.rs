//! Instructions that are lost, repeated, changed or out of place.

use crate::case::Case;
use crate::tuples::pairs;
use regalloc_core::CheckErrorKind::{Stream, Value};
use regalloc_core::check;
use regalloc_core::ir::{Flags, InstId, Operand, Origin, Register, SlotId, VReg};

fn stores() -> Case {
    Case::new(
        "bb.0:
         liveins: $rdi
         %0:gr64 = COPY $rdi
         MOV32mi %0, 1, $noreg, 0, $noreg, 1
         MOV64mi32 %0, 1, $noreg, 0, $noreg, 2
         RET 0",
    )
}

#[test]
fn no_instruction_with_an_effect_is_dropped() {
    for opcode in ["MOV32mi", "MOV64mi32", "RET"] {
        let mut case = stores();
        case.remove(case.find(opcode));
        case.is_rejected(Stream, &format!("{opcode} is missing"));
    }
}

#[test]
fn a_copy_between_banks_is_not_dropped() {
    let mut case = Case::new(
        "bb.0:
         %0:gr64 = RDFSBASE64
         %1:fr64 = COPY %0
         MOVSDmr $rsp, 1, $noreg, 0, $noreg, %1
         RET 0",
    );
    case.remove(case.find("COPY"));
    case.is_rejected(Value, "MOVSDmr reads %1");
}

#[test]
fn a_copy_to_the_stack_pointer_is_not_dropped() {
    let mut case = Case::new("bb.0:\n%0:gr64 = RDFSBASE64\n$rsp = COPY %0\nRET 0");
    case.remove(case.find("COPY"));
    case.is_rejected(Stream, "COPY is missing");
}

#[test]
fn only_a_copy_of_a_constant_register_may_be_repeated_in_its_stead() {
    let across_a_call = |source| {
        let body = format!("bb.0:\n%0:single = COPY ${source}\nCALL nothing\nOUT %0\nRET");
        Case::with(&pairs::TARGET, &body, |_| {})
    };
    let mut constant = across_a_call("zero");
    let repeat = constant.find("COPY");
    assert!(matches!(constant.inst(repeat).origin, Origin::Remat(_)));
    constant.remove(repeat);
    constant.is_rejected(Value, "OUT reads %0");

    let mut changing = across_a_call("clock");
    changing.remove(changing.find("COPY"));
    changing.is_rejected(Stream, "COPY is missing");
}

#[test]
fn a_constant_whose_flags_are_read_is_not_dropped() {
    let mut case = Case::new(
        "bb.0:
         %0:gr32 = MOV32r0 implicit-def $eflags
         SETCCm $rsp, 1, $noreg, 0, $noreg, 4, implicit $eflags
         RET 0",
    );
    case.remove(case.find("MOV32r0"));
    case.is_rejected(Value, "SETCCm reads $eflags");
}

#[test]
fn instructions_occur_once_and_in_order() {
    let mut repeated = stores();
    let (mut reordered, first) = (repeated.clone(), repeated.find("MOV32mi"));
    repeated.insert(first, repeated.inst(first));
    repeated.is_rejected(Stream, "it is repeated");
    let store = reordered.remove(first);
    reordered.insert(first.next(), store);
    reordered.is_rejected(Stream, "out of order");
}

#[test]
fn opcodes_and_other_operands_stay_as_they_were() {
    let mut operand = stores();
    let (mut opcode, store) = (operand.clone(), operand.find("MOV32mi"));
    operand.operands(store)[5] = Operand::Imm(3);
    operand.is_rejected(Stream, "does not stand for 1");
    opcode.rewrite(store, "MOV16mi", opcode.inst(store).origin);
    opcode.is_rejected(Stream, "expected MOV32mi");
}

#[test]
fn a_physical_operand_stays_as_it_was() {
    let mut case = Case::new("bb.0:\nliveins: $rax\nRET 0, $rax");
    case.set_reg(case.find("RET"), 1, case.named("rcx"));
    case.is_rejected(Stream, "does not stand for $rax");
}

#[test]
fn an_instruction_gains_no_def() {
    let mut case = stores();
    let store = case.find("MOV32mi");
    let mut operands = case.operands(store).to_vec();
    operands.push(Operand::physical(case.named("r11"), Flags::DEF | Flags::IMPLICIT));
    let origin = case.remove(store).origin;
    case.emit(store, origin, "MOV32mi", &operands);
    case.is_rejected(Stream, "expected 6 operands");
}

#[test]
fn nothing_follows_a_terminator() {
    let mut case = stores();
    case.emit_move(case.find("RET").next(), case.named("r10"), case.named("r11"));
    case.is_rejected(Stream, "follows a terminator");
}

#[test]
fn no_virtual_register_is_left() {
    let mut case = stores();
    case.reg_operand(case.find("MOV32mi"), 0).reg = Register::Virtual(VReg::new(0));
    let error = check(case.target, &case.function, &case.allocation).unwrap_err();
    assert_eq!((error.kind, error.inst), (Stream, Some(InstId::new(1))));
}

#[test]
fn a_dangling_index_is_an_error_and_not_a_panic() {
    let mut slot = stores();
    let (mut origin, store) = (slot.clone(), slot.find("MOV32mi"));
    slot.operands(store)[0] = Operand::Slot(SlotId::new(7));
    origin.inst_mut(store).origin = Origin::Kept(InstId::new(70));
    for case in [slot, origin] {
        let error = check(case.target, &case.function, &case.allocation).unwrap_err();
        assert!(error.message.contains("does not exist"), "{error}");
    }
}
