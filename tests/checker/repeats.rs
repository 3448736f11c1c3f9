//! Repeats that write a slot, and repeats that read registers.

use crate::case::Case;
use crate::written::{written, x86};
use regalloc_core::CheckErrorKind::{Form, LiveIn, Slot, Stream, Value};

const STORED: &str = "
    - %0:gr64 = MOV64ri 5
    + [stored 0] MOV64mi32 %stack.0, 1, $noreg, 0, $noreg, 5
    + [reload 8] $rax = MOV64rm %stack.0, 1, $noreg, 0, $noreg
    FAKE_USE %0@rax
    RET 0";

#[test]
fn a_constant_goes_to_a_slot_by_one_of_its_own_folds() {
    x86(STORED, &[]).is_accepted();
    x86(STORED, &[("$noreg, 5", "$noreg, 6")]).is_rejected(Stream, "does not stand for 5");
    x86(STORED, &[("MOV64mi32", "MOV32mi")]).is_rejected(Form, "has no fold");
    x86(STORED, &[("ri 5", "ri 4294967296"), ("$noreg, 5", "$noreg, 4294967296")])
        .is_rejected(Form, "and not for 4294967296");
    let mut small = x86(STORED, &[]);
    small.allocation.slots[0].bytes = 4;
    small.is_rejected(Slot, "but 8 are accessed");
}

#[test]
fn only_a_constant_is_repeated_into_a_slot() {
    let sum = "%1:gr64@rcx = RDFSBASE64\n- %0:gr64 = COPY %1\n- %0 = ADD64ri32 %0, 5";
    x86(STORED, &[("- %0:gr64 = MOV64ri 5", sum), ("[stored 0] MOV", "[stored 2] ADD")])
        .is_rejected(Form, "repeats it, which is not allowed");
}

#[test]
fn a_stored_constant_fills_only_the_bytes_of_its_fold_and_spares_the_flags() {
    let zero = [
        ("%0:gr64 = MOV64ri 5", "undef %0.sub_32bit:gr64 = MOV32r0\nTEST64rr $rsp, $rsp"),
        ("$noreg, 5", "$noreg, 0"),
        ("RET", "%1:gr8@cl = SETCCr 4\nRET"),
        ("MOV64mi32", "MOV32mi"),
    ];
    x86(STORED, &zero[..3]).is_accepted();
    x86(STORED, &zero).is_rejected(Value, "left out by `MOV32mi");
}

#[test]
fn equal_constants_stand_for_each_other() {
    let listing = "bb.0:
        - %0:gr64 = MOV64ri 5
        JCC_1 %bb.2, 4, implicit undef $eflags
        bb.1:
        - %0 = MOV64ri 5 ; other
        bb.2:
        + [repeat 0] $rax = MOV64ri 5
        FAKE_USE %0@rax
        RET 0";
    x86(listing, &[]).is_accepted();
    x86(listing, &[("5 ; other", "6")]).is_rejected(Value, "on a path from block 1");
}

/// The base moves from rax to rcx between the original and its repeat.
const DERIVED: &str = "
    bb.0:
    %0:gr64@rax = RDFSBASE64
    %1:gr64@rdx = RDFSBASE64
    - %2:gr64 = LEA64r %0, 2, %1, 4, $noreg
    + $rcx = COPY $rax
    bb.1:
    <between>
    bb.2:
    + [repeat 2] $rax = LEA64r $rcx, 2, $rdx, 4, $noreg
    FAKE_USE %2@rax
    RET 0";

/// [`DERIVED`] in three blocks, and in one.
fn derived(changes: &[(&str, &str)]) -> [Case; 2] {
    [DERIVED, &DERIVED.replace("bb.1:", "").replace("bb.2:", "")].map(|text| x86(text, changes))
}

#[test]
fn a_repeat_may_find_its_inputs_in_other_registers() {
    let kept = ("- %2:gr64 = LEA64r %0, 2, %1", "%2:gr64@rsi = LEA64r %0@rax, 2, %1@rdx");
    derived(&[]).iter().chain(&derived(&[kept])).for_each(Case::is_accepted);
}

#[test]
fn a_repeat_needs_each_input_whole_and_in_its_own_position() {
    let faults = [
        ("$rcx, 2, $rdx", "$rdx, 2, $rcx"),
        ("$rcx, 2, $rdx", "$rcx, 2, $rsi"),
        ("$rcx, 2, $rdx", "undef $rcx, 2, $rdx"),
        ("$rcx = COPY $rax", "$ecx = COPY $eax"),
    ];
    for case in faults.iter().flat_map(|&fault| derived(&[fault])) {
        case.is_rejected(Value, "as an input of instruction 2");
    }
}

#[test]
fn a_repeat_needs_the_value_that_the_original_read_and_not_the_name() {
    for case in derived(&[("<between>", "%0@rsi = RDFSBASE64")]) {
        case.is_accepted();
    }
    for case in derived(&[("<between>", "%0@rcx = NOT64r %0@rcx")]) {
        case.is_rejected(Value, "as an input of instruction 2");
    }
}

#[test]
fn a_repeat_yields_only_what_its_own_original_made() {
    for case in derived(&[("<between>", "%2@rsi = RDFSBASE64")]) {
        case.is_rejected(Value, "expected the result of instruction 3");
    }
}

#[test]
fn the_inputs_of_a_repeat_are_live_ins() {
    let mut case = x86(DERIVED, &[]);
    case.allocation.blocks[1].live_ins = vec![case.named("rcx")];
    case.is_rejected(LiveIn, "not a live-in of block 1");
}

#[test]
fn a_dropped_original_leaves_its_result_nowhere() {
    for case in derived(&[("<between>", "FAKE_USE %2@rax")]) {
        case.is_rejected(Value, "FAKE_USE reads %2");
    }
}

#[test]
fn an_input_from_another_turn_of_a_loop_is_another_value() {
    let listing = "bb.0:
        - %1:gr64 = IMPLICIT_DEF
        bb.1:
        <early>
        %0:gr64@rcx = RDFSBASE64
        <late>
        FAKE_USE %1@rax
        - %1 = LEA64r %0, 1, $noreg, 4, $noreg
        JMP_1 %bb.1";
    let repeat = "+ [repeat 3] $rax = LEA64r $rcx, 1, $noreg, 4, $noreg";
    x86(listing, &[("<early>", repeat)]).is_accepted();
    x86(listing, &[("<late>", repeat)]).is_rejected(Value, "the later result of instruction 1");
}

#[test]
fn a_repeat_may_read_another_repeat() {
    let chain = [
        ("<between>", "- %3:gr64 = MOVSX64rr32 %2.sub_32bit"),
        ("FAKE_USE %2@rax", "+ [repeat 3] $rsi = MOVSX64rr32 $eax\nFAKE_USE %3@rsi"),
        ("$rcx = COPY $rax", "$rcx = COPY $rdx"),
    ];
    derived(&chain[..2]).iter().for_each(Case::is_accepted);
    derived(&chain).iter().for_each(|case| case.is_rejected(Value, "input of instruction 2"));
}

#[test]
fn a_repeat_that_feeds_itself_is_refused_in_finite_time() {
    let listing = "bb.0:
        %0:gr64@rax = RDFSBASE64
        - %1:gr64 = LEA64r %0, 1, $noreg, 4, $noreg
        bb.1:
        + [repeat 1] $rax = LEA64r $rax, 1, $noreg, 4, $noreg
        FAKE_USE %1@rax
        JMP_1 %bb.1";
    x86(listing, &[("JMP_1 %bb.1", "RET 0")]).is_accepted();
    x86(listing, &[]).is_rejected(Value, "FAKE_USE reads %1");
}

#[test]
fn a_load_through_a_register_is_repeated_only_if_it_is_invariant() {
    let listing = "%0:gr64@rcx = RDFSBASE64
        %1:gr64@rdx = MOV64rm %0@rcx, 1, $noreg, 0, $noreg :: (dereferenceable invariant load (s64))
        + [repeat 1] $rax = MOV64rm $rcx, 1, $noreg, 0, $noreg
        FAKE_USE %1@rax
        RET 0";
    x86(listing, &[]).is_accepted();
    x86(listing, &[("invariant ", "")]).is_rejected(Form, "repeats it, which is not allowed");
}

#[test]
fn what_is_tied_or_reads_a_changing_register_is_not_repeated() {
    let originals = [
        ("%0@rax = ADD64ri32 %0@rax, 4", "$rax = ADD64ri32 $rax, 4"),
        ("%0@rax = LEA64r $rsp, 1, %0@rax, 0, $noreg", "$rax = LEA64r $rsp, 1, $rax, 0, $noreg"),
    ];
    for (original, repeat) in originals {
        let listing = format!("%0:gr64@rax = RDFSBASE64\n{original}\n+ [repeat 1] {repeat}\nRET 0");
        x86(&listing, &[]).is_rejected(Form, "repeats it, which is not allowed");
    }
}

#[test]
fn a_scalar_is_repeated_from_a_scalar_but_a_masked_value_is_not() {
    let repeat = |class: &str, reg: &str, opcode: &str| {
        written(&format!(
            "%0:sreg@s0 = S_IN\n%1:{class}@{reg} = {opcode} %0@s0\n+ ${reg} = {opcode} $s0\nOUT %1@{reg}\nRET"
        ))
    };
    repeat("sreg", "s1", "S_NEXT").is_accepted();
    repeat("vreg", "v1", "SET").is_rejected(Form, "repeats it, which is not allowed");
}

#[test]
fn the_input_of_a_repeat_keeps_its_own_slot_where_slots_are_not_shared() {
    let reloaded = [
        ("+ $rcx = COPY $rax", "+ [spill 8] MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rax"),
        ("<between>", "MEMBARRIER\n+ [reload 8] $rcx = MOV64rm %stack.0, 1, $noreg, 0, $noreg"),
        ("RET", "FAKE_USE %0@rcx\nRET"),
    ];
    for mut case in derived(&reloaded) {
        case.function.returns_twice = true;
        case.is_accepted();
    }
}
