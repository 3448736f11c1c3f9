//! Commuted and three-address forms, and the folds that go with them.

use crate::case::Case;
use crate::written::x86;
use regalloc_core::CheckErrorKind::{Class, Form, Slot, Stream, Tie, Value};

/// Defines `%0` in rax and `%1` in rcx, runs `code`, and reads `%0` from `result`.
fn between(code: &str, result: &str) -> Case {
    let listing = format!(
        "%0:gr64@rax = RDFSBASE64
         %1:gr64@rcx = RDFSBASE64
         {code}
         FAKE_USE %0@{result}
         RET 0"
    );
    x86(&listing, &[])
}

#[test]
fn a_commuted_instruction_has_the_tie_of_its_new_positions() {
    let add = |output: &str| format!("%0 = ADD64rr %0, %1 => [variant] {output}");
    between(&add("$rcx = ADD64rr $rcx, $rax"), "rcx").is_accepted();
    between(&add("$rcx = ADD64rr $rcx, $rax"), "rax").is_rejected(Value, "FAKE_USE reads %0");
    between(&add("$rax = ADD64rr $rcx, $rax"), "rax").is_rejected(Tie, "is tied to %1");
    between(&add("$rax = ADD64rr $rax, $rcx"), "rax").is_rejected(Value, "reads %1 from $rax");
}

#[test]
fn only_the_opcodes_own_variants_count() {
    between("%0 = SUB64rr %0, %1 => [variant] $rcx = SUB64rr $rcx, $rax", "rcx")
        .is_rejected(Form, "has no variant 0");
}

#[test]
fn a_commuted_select_takes_the_opposite_condition() {
    let select = |condition: u8| {
        let code = format!(
            "TEST64rr %0@rax, %0@rax
             %0 = CMOV64rr %0, %1, 4 => [variant] $rcx = CMOV64rr $rcx, $rax, {condition}"
        );
        between(&code, "rcx")
    };
    select(5).is_accepted();
    select(4).is_rejected(Form, "expected the target's form with CMOV64rr");
}

#[test]
fn an_implicit_def_of_the_whole_moves_with_its_part() {
    let and = |whole: &str| {
        let code = format!(
            "%0.sub_32bit = AND32rr %0.sub_32bit, %1.sub_32bit, implicit-def %0 => \
             [variant] $ecx = AND32rr $ecx, $eax, implicit-def ${whole}"
        );
        between(&code, whole)
    };
    and("rcx").is_accepted();
    and("rax").is_rejected(Tie, "%0.sub_32bit in $ecx is tied to %0 in $rax");
}

#[test]
fn fixed_registers_must_suit_their_new_positions() {
    between("$rdx = ADD64rr $rdx, $rsi => [variant] $rdx = ADD64rr $rsi, $rdx", "rax")
        .is_rejected(Tie, "$rdx is tied to $rsi");
    between("%0 = ADD64rr %0, $rsp => [variant] $rdx = LEA64r $rax, 1, $rsp, 0, $noreg", "rdx")
        .is_rejected(Class, "$rsp is outside the class gr64_nosp");
}

const UNTIED: &str = "
    %0:gr32@eax = MOV32rm $rsp, 1, $noreg, 0, $noreg
    + $esi = COPY $eax
    - %1:gr32 = COPY %0
    %1 = ADD32ri %1, 7 => [variant] $edx = LEA64_32r $rsi, 1, $noreg, 7, $noreg
    FAKE_USE %0@eax, %1@edx
    RET 0";

#[test]
fn a_three_address_form_needs_only_the_inputs_bytes_of_a_wider_register() {
    x86(UNTIED, &[]).is_accepted();
    x86(UNTIED, &[("$esi = COPY $eax", "$si = COPY $ax")]).is_rejected(Value, "in bytes 2..4");
    x86(UNTIED, &[("LEA64_32r $rsi", "LEA64_32r $esi")]).is_rejected(Class, "outside the class");
    x86(UNTIED, &[("$edx = LEA", "$rdx = LEA")]).is_rejected(Class, "wrong shape");
    x86(UNTIED, &[("$noreg, 7", "$noreg, 8")]).is_rejected(Stream, "does not stand for 7");
}

#[test]
fn a_three_address_form_sets_no_flags() {
    let set = "%2:gr8@cl = SETCCr 4\nRET 0";
    x86(UNTIED, &[("RET 0", set)]).is_rejected(Value, "SETCCr reads $eflags");
    x86(UNTIED, &[("7, $noreg", "7, $noreg, implicit-def $eflags")])
        .is_rejected(Form, "expected the target's form with LEA64_32r");
}

#[test]
fn a_variant_holds_only_within_its_guard() {
    let shift = |count: u8| {
        format!("%0 = SHL64ri %0, {count} => [variant 1] $rdx = LEA64r $noreg, 4, $rax, 0, $noreg")
    };
    between(&shift(2), "rdx").is_accepted();
    between(&shift(3), "rdx").is_rejected(Form, "holds for 2 to 2, and not for 3");
}

const SLOT: &str = "%stack.0, 1, $noreg, 0, $noreg";

/// Like [`between`], with `spilled` in the slot that `SLOT` stands for in `code`.
fn with_slot(spilled: &str, code: &str, result: &str) -> Case {
    between(&format!("+ [spill 8] MOV64mr SLOT, ${spilled}\n{code}").replace("SLOT", SLOT), result)
}

#[test]
fn a_folded_tied_use_hands_its_tie_to_the_other() {
    let add = |def: &str| format!("%0 = ADD64rr %0, %1 => [fold 1] ${def} = ADD64rm $rcx, SLOT");
    with_slot("rax", &add("rcx"), "rcx").is_accepted();
    with_slot("rcx", &add("rcx"), "rcx").is_rejected(Value, "reads %0 from slot 0");
    with_slot("rax", &add("rax"), "rax").is_rejected(Tie, "is tied to %1");
}

const UPDATE: &str = "%0 = ADD64rr %0, %1 => [fold 1] ADD64mr SLOT, $rax
    + [reload 8] $rdx = MOV64rm SLOT";

#[test]
fn a_commuted_update_replaces_the_other_operand_in_its_slot() {
    with_slot("rcx", UPDATE, "rdx").is_accepted();
    with_slot("rax", UPDATE, "rdx").is_rejected(Value, "reads %1 from slot 0");
    with_slot("rcx", &format!("{UPDATE}\nFAKE_USE %1@rdx"), "rdx")
        .is_rejected(Value, "FAKE_USE reads %1");
}

#[test]
fn a_function_that_returns_twice_has_a_commuted_update_only_in_a_passing_slot() {
    let returning_twice = |code: &str| {
        let mut case = with_slot("rcx", code, "rdx");
        case.function.returns_twice = true;
        case
    };
    returning_twice(UPDATE).is_accepted();
    returning_twice(&format!("NOOP\n{UPDATE}")).is_rejected(Slot, "holds both %1 and %0");
}

#[test]
fn a_slot_that_stands_for_two_uses_holds_both() {
    let test = |other: &str| format!("TEST64rr %0, {other} => [fold] CMP64mi32 SLOT, 0");
    with_slot("rax", &test("%0"), "rax").is_accepted();
    with_slot("rax", &test("%1"), "rax").is_rejected(Value, "reads %1 from slot 0");
}

#[test]
fn a_fold_holds_only_within_its_guard() {
    let store = |k: i64| {
        let code = "%0 = MOV64ri K => [fold] MOV64mi32 SLOT, K\n+ [reload 8] $rdx = MOV64rm SLOT";
        with_slot("rax", &code.replace('K', &k.to_string()), "rdx")
    };
    store((1 << 31) - 1).is_accepted();
    store(1 << 31).is_rejected(Form, "and not for 2147483648");
}
