//! Reads of places that do not hold the value.

use crate::case::{At, CALL, Case, def, read};
use regalloc_core::CheckErrorKind::{LiveIn, Value};
use regalloc_core::ir::{BlockId, Flags, InstId, Origin};
use regalloc_core::{Checker, check};

const STORE: &str = "
    bb.0:
    liveins: $rdi, $rsi
    %0:gr64 = COPY $rdi
    %1:gr64 = COPY $rsi
    %2:gr64 = MOV64rm %0, 1, $noreg, 0, $noreg
    MOV64mr %1, 1, $noreg, 0, $noreg, %2
    RET 0";

const LOOP: &str = "
    bb.0:
    liveins: $rdi
    %0:gr64 = COPY $rdi
    %1:gr64 = MOV64rm %0, 1, $noreg, 0, $noreg
    bb.1:
    successors: %bb.1, %bb.2
    MOV64mr %0, 1, $noreg, 0, $noreg, %1
    %1:gr64 = MOV64rm %0, 1, $noreg, 8, $noreg
    TEST64rr %0, %0, implicit-def $eflags
    JCC_1 %bb.1, 5, implicit $eflags
    bb.2:
    RET 0";

#[test]
fn a_wrong_register_is_reported_with_what_was_expected_and_found() {
    let mut case = Case::new(STORE);
    let store = case.find("MOV64mr");
    case.set_reg(store, 5, case.named("rsi"));
    let error = check(case.target, &case.function, &case.allocation).unwrap_err();
    assert_eq!(
        (error.kind, error.block, error.inst),
        (Value, BlockId::new(0), Some(InstId::new(3)))
    );
    assert_eq!(
        error.to_string(),
        "block 0, instruction 3: MOV64mr reads %2 from $rsi: in bytes 0..8, expected the result of \
         instruction 2 (MOV64rm), found what $rsi held at the start of block 0"
    );
}

#[test]
fn a_checker_is_as_good_after_a_fault_as_before() {
    let (right, other) = (Case::new(LOOP), Case::new(STORE));
    let mut wrong = right.clone();
    wrong.allocation.blocks[1].live_ins.clear();
    let mut checker = Checker::new(right.target);
    let verdicts = [&wrong, &right, &other, &wrong]
        .map(|case| checker.check(&case.function, &case.allocation).is_ok());
    assert_eq!(verdicts, [false, true, true, false]);
}

#[test]
fn one_argument_is_not_another() {
    let mut case = Case::new(STORE);
    case.set_reg(case.find("MOV64rm"), 1, case.named("rsi"));
    case.is_rejected(Value, "expected what $rdi held");
}

#[test]
fn a_value_from_the_turn_before_is_stale() {
    let mut case = Case::new(LOOP);
    let load = case.find("MOV64mr").next();
    case.set_reg(load, 0, case.named("r11"));
    case.is_rejected(Value, "MOV64mr reads %1");
}

#[test]
fn two_turns_of_one_instruction_are_not_the_same_value() {
    let mut case = Case::new(
        "bb.0:
         %1:gr64 = IMPLICIT_DEF
         bb.1:
         successors: %bb.1
         %0:gr64 = COPY %1
         %1:gr64 = MOV64rm $rsp, 1, $noreg, 0, $noreg
         MOV64mr %1, 1, $noreg, 0, $noreg, %0
         JMP_1 %bb.1",
    );
    let store = case.find("MOV64mr");
    let newer = case.reg(store, 0);
    case.set_reg(store, 5, newer);
    case.is_rejected(Value, "found the later result of instruction 2");
}

#[test]
fn a_move_carries_only_its_own_width() {
    let mut case = Case::new(STORE);
    let store = case.find("MOV64mr");
    let (value, spare) = (case.reg(store, 5), case.named("r11"));
    case.set_reg(store, 5, spare);
    let mut narrow = case.clone();
    case.emit_move(store, spare, value);
    case.is_accepted();
    narrow.emit_move(store, case.resized(spare, 4), case.resized(value, 4));
    narrow.is_rejected(Value, "in bytes 4..8");
}

#[test]
fn a_zero_extension_must_be_moved_whole() {
    let mut case = Case::new(
        "bb.0:
         %0:gr32 = MOV32rm $rsp, 1, $noreg, 0, $noreg
         undef %1.sub_32bit:gr64 = COPY %0
         MOV64mr $rsp, 1, $noreg, 0, $noreg, %1
         RET 0",
    );
    let store = case.find("MOV64mr");
    let value = case.reg(store, 5);
    case.emit_move(store, case.resized(value, 4), case.resized(value, 4));
    case.is_rejected(Value, "in bytes 4..8");
}

#[test]
fn a_swap_exchanges_both_registers() {
    let mut case = Case::new(STORE);
    let store = case.find("MOV64mr");
    let (address, value) = (case.reg(store, 0), case.reg(store, 5));
    let operands = [def(address), def(value), read(address), read(value)];
    case.emit(store, Origin::Swap, "XCHG64rr", &operands);
    case.is_rejected(Value, "MOV64mr reads");
    case.set_reg(store.next(), 0, value);
    case.set_reg(store.next(), 5, address);
    case.is_accepted();
}

#[test]
fn an_update_of_a_part_needs_the_rest_in_its_register() {
    let mut case = Case::new(
        "bb.0:
         %0:gr32 = MOV32rm $rsp, 1, $noreg, 0, $noreg
         %0.sub_8bit:gr32 = MOV8rm $rsp, 1, $noreg, 4, $noreg
         MOV32mr $rsp, 1, $noreg, 0, $noreg, %0
         RET 0",
    );
    case.set_reg(case.find("MOV8rm"), 0, case.named("r11b"));
    case.set_reg(case.find("MOV32mr"), 5, case.named("r11d"));
    case.is_rejected(Value, "in bytes 1..4");
}

#[test]
fn a_value_cannot_stay_in_a_register_that_a_call_clobbers() {
    let mut case = Case::new(
        "bb.0:
         %0:gr64 = MOV64rm $rsp, 1, $noreg, 0, $noreg
         CALL64pcrel32 &f, csr_64, implicit $rsp, implicit $ssp
         MOV64mi32 %0, 1, $noreg, 0, $noreg, 7
         RET 0",
    );
    case.set_reg(case.find("MOV64rm"), 0, case.named("r11"));
    case.set_reg(case.find("MOV64mi32"), 0, case.named("r11"));
    case.is_rejected(Value, "clobbered by `CALL64pcrel32");
}

/// Loads a vector, calls with the low half of ymm6 preserved, and stores the vector from there.
fn kept_in_half_preserved_register(class: &str, length: &str, reg: &str) -> Case {
    let body = format!(
        "bb.0:
         %0:{class} = VMOVUPS{length}rm $rsp, 1, $noreg, 0, $noreg
         CALL64pcrel32 &f, csr_win64, implicit $rsp, implicit $ssp
         VMOVAPS{length}mr $rsp, 1, $noreg, 0, $noreg, %0
         RET 0"
    );
    let target = &regalloc_targets::x86_64::TARGET;
    let avx = target.modes.iter().position(|mode| mode.name == "avx").unwrap();
    let mut case = Case::with(target, &body, |function| {
        function.setup.mode = regalloc_core::tables::ModeId::new(avx);
    });
    let inserted = case.all(|inst| !matches!(inst.origin, Origin::Kept(_)));
    for &at in inserted.iter().rev() {
        case.remove(at);
    }
    case.set_reg(case.find(&format!("VMOVUPS{length}rm")), 0, case.named(reg));
    case.set_reg(case.find(&format!("VMOVAPS{length}mr")), 5, case.named(reg));
    case
}

#[test]
fn a_partly_preserved_register_keeps_only_that_part() {
    kept_in_half_preserved_register("vr128", "", "xmm6").is_accepted();
    kept_in_half_preserved_register("vr256", "Y", "ymm6").is_rejected(Value, "in bytes 16..32");
}

#[test]
fn a_value_cannot_stay_in_a_register_that_an_instruction_writes() {
    let mut case = Case::new(
        "bb.0:
         liveins: $eax
         %0:gr64 = MOV64rm $rsp, 1, $noreg, 0, $noreg
         CDQ implicit-def $eax, implicit-def $edx, implicit $eax
         MOV64mi32 %0, 1, $noreg, 0, $noreg, 7
         RET 0",
    );
    case.set_reg(case.find("MOV64rm"), 0, case.named("rdx"));
    case.set_reg(case.find("MOV64mi32"), 0, case.named("rdx"));
    case.is_rejected(Value, "found the result of instruction 1 (CDQ)");
}

#[test]
fn a_copy_to_a_physical_register_must_happen() {
    let mut case = Case::new(
        "bb.0:
         liveins: $rdi
         %0:gr64 = COPY $rdi
         $rax = RDFSBASE64
         $rax = COPY %0
         RET 0, $rax",
    );
    case.remove(case.find("COPY"));
    case.is_rejected(Value, "RET reads $rax");
}

#[test]
fn a_def_of_the_low_byte_does_not_excuse_the_high_byte() {
    let mut case = Case::new(
        "bb.0:
         $ah = MOV8rm_NOREX $rsp, 1, $noreg, 0, $noreg
         $al = MOV8rm $rsp, 1, $noreg, 1, $noreg
         RET 0, $al, $ah",
    );
    case.emit_move(case.find("MOV8rm"), case.named("eax"), case.named("ecx"));
    case.is_rejected(Value, "RET reads $ah");
}

#[test]
fn a_repeat_must_not_clobber_live_flags() {
    let mut case = Case::new(&format!(
        "bb.0:
         %0:gr32 = MOV32r0 implicit-def dead $eflags
         {CALL}
         CMP32mi $rsp, 1, $noreg, 0, $noreg, 1, implicit-def $eflags
         %1:gr8 = SETCCr 4, implicit $eflags
         MOV8mr $rsp, 1, $noreg, 0, $noreg, %1
         MOV32mr $rsp, 1, $noreg, 4, $noreg, %0
         RET 0"
    ));
    let (set, spare) = (case.find("SETCCr"), def(case.named("r11d")));
    let repeat = Origin::Remat(InstId::new(0));
    let mut flagless = case.clone();
    flagless.emit(set, repeat, "MOV32ri", &[spare, regalloc_core::ir::Operand::Imm(0)]);
    flagless.is_accepted();
    let flags = case.function.operands_of(InstId::new(0))[1];
    case.emit(set, repeat, "MOV32r0", &[spare, flags]);
    case.is_rejected(Value, "SETCCr reads $eflags");
}

const DEFINED_ON_ONE_ARM: &str = "
    bb.0:
    successors: %bb.1, %bb.2
    %0:gr64 = IMPLICIT_DEF
    CMP32mi $rsp, 1, $noreg, 0, $noreg, 1, implicit-def $eflags
    JCC_1 %bb.2, 5, implicit $eflags
    bb.1:
    %0:gr64 = MOV64rm $rsp, 1, $noreg, 0, $noreg
    bb.2:
    MOV64mi32 %0, 1, $noreg, 0, $noreg, 7
    RET 0";

#[test]
fn a_value_that_is_undefined_on_one_path_still_matters_on_the_other() {
    let mut case = Case::new(DEFINED_ON_ONE_ARM);
    case.set_reg(case.find("MOV64rm"), 0, case.named("r11"));
    case.is_rejected(Value, "on a path from block 1");
}

#[test]
fn a_use_may_gain_undef_only_if_no_path_defines_it() {
    let mut case = Case::new(DEFINED_ON_ONE_ARM);
    case.reg_operand(case.find("MOV64mi32"), 0).flags |= Flags::UNDEF;
    case.is_rejected(Value, "takes %0 to be undefined");
}

#[test]
fn a_def_that_is_read_may_not_gain_dead() {
    let mut case = Case::new(STORE);
    case.reg_operand(case.find("MOV64rm"), 0).flags |= Flags::DEAD;
    case.is_rejected(Value, "MOV64mr reads %2");
}

#[test]
fn a_register_that_is_marked_undefined_holds_nothing() {
    let mut case = Case::new(STORE);
    let store = case.find("MOV64mr");
    let value = case.reg(store, 5);
    case.emit(store, Origin::Undefined, "IMPLICIT_DEF", &[def(value)]);
    case.is_rejected(Value, "clobbered by `IMPLICIT_DEF");
}

#[test]
fn each_register_that_carries_a_value_into_a_block_must_be_listed() {
    let case = Case::new(LOOP);
    assert_eq!(case.allocation.blocks[1].live_ins.len(), 2);
    for position in 0..2 {
        let mut case = case.clone();
        case.allocation.blocks[1].live_ins.remove(position);
        case.is_rejected(LiveIn, "not a live-in of block 1");
    }
}

#[test]
fn live_flags_must_be_listed_but_the_stack_pointer_need_not() {
    let mut case = Case::new(
        "bb.0:
         $rsp = SUB64ri32 $rsp, 8, implicit-def $eflags
         bb.1:
         liveins: $eflags
         SETCCm $rsp, 1, $noreg, 0, $noreg, 4, implicit $eflags
         RET 0",
    );
    case.allocation.blocks[1].live_ins = vec![case.named("eflags")];
    case.is_accepted();
    case.allocation.blocks[1].live_ins.clear();
    case.is_rejected(LiveIn, "SETCCm reads $eflags");
}

#[test]
fn a_fault_on_one_edge_of_a_large_dispatch_is_found() {
    let handlers: Vec<_> = (1..=200).map(|number| format!("%bb.{number}")).collect();
    let successors = format!("successors: {}", handlers.join(", "));
    let jump = "JMP64m %0, 1, $noreg, 0, $noreg";
    let mut body = format!("bb.0:\n{successors}\nliveins: $rdi\n%0:gr64 = COPY $rdi\n{jump}\n");
    for number in 1..=handlers.len() {
        body += &format!("bb.{number}:\n{successors}\n");
        body += &format!("%0:gr64 = MOV64rm %0, 1, $noreg, {number}, $noreg\n{jump}\n");
    }
    let mut case = Case::new(&body);
    let (load, spare) = (At(BlockId::new(150), 0), case.named("r11"));
    case.set_reg(load, 0, spare);
    case.set_reg(load.next(), 0, spare);
    case.is_rejected(Value, "on a path from block 150");
}
