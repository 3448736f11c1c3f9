//! Values that are a symbol plus a number.

use crate::case::Case;
use crate::written::x86;
use regalloc_core::CheckErrorKind::{Form, Stream, Value};

/// `%3` is 24 bytes into a frame object, by way of a sum, a copy and another sum.
const CHAIN: &str = "
    - %0:gr64 = LEA64r %fixed-stack.0, 1, $noreg, 4, $noreg
    - %1:gr64 = LEA64r %0, 1, $noreg, 28, $noreg
    - %3:gr64 = COPY %1
    - %3 = SUB64ri32 %3, 8
    <use>
    RET 0";

const DISPLACED: (&str, &str) = (
    "<use>",
    "+ [displaced 0] $rax = LEA64r %fixed-stack.0, 1, $noreg, 24, $noreg\nFAKE_USE %3@rax",
);
const REPLACED: (&str, &str) = (
    "<use>",
    "MOV64mi32 %3, 1, $noreg, 100, $noreg, 7 => [kept] MOV64mi32 %fixed-stack.0, 1, $noreg, 124, $noreg, 7",
);
const GLOBAL_ROOT: (&str, &str) = ("%fixed-stack.0, 1, $noreg, 4", "$rip, 1, $noreg, &g");
const NOT_THE_ADDRESS: &str = "found the address of symbol";

#[test]
fn a_known_address_is_taken_afresh_with_the_sum_of_its_offsets() {
    x86(CHAIN, &[DISPLACED]).is_accepted();
    x86(CHAIN, &[DISPLACED, ("24", "40")]).is_rejected(Value, NOT_THE_ADDRESS);
    let global = ("%fixed-stack.0, 1, $noreg, 24", "$rip, 1, $noreg, &g + 20");
    x86(CHAIN, &[DISPLACED, GLOBAL_ROOT, global]).is_accepted();
    x86(CHAIN, &[DISPLACED, GLOBAL_ROOT, global, ("+ 20", "- 20")])
        .is_rejected(Value, NOT_THE_ADDRESS);
}

#[test]
fn only_a_root_is_displaced_and_only_in_its_offset() {
    let other = ("RET", "FAKE_USE %fixed-stack.1\nRET");
    x86(CHAIN, &[DISPLACED, other, ("0, 1, $noreg, 24", "1, 1, $noreg, 24")])
        .is_rejected(Form, "does not take its symbol's address");
    x86(CHAIN, &[DISPLACED, ("$noreg, 24", "$rcx, 24")]).is_rejected(Stream, "does not stand for");
    x86(CHAIN, &[DISPLACED, ("displaced 0", "displaced 1")]).is_rejected(Form, "is not allowed");
    let flagged = "$rip, 1, $noreg, target-flags(x86-gotpcrel) &g";
    x86(CHAIN, &[DISPLACED, (GLOBAL_ROOT.0, flagged), ("%fixed-stack.0, 1, $noreg, 24", flagged)])
        .is_rejected(Form, "is not allowed");
}

#[test]
fn the_fact_spreads_only_through_whole_unindexed_sums() {
    let sum = "- %1:gr64 = LEA64r %0, 1, $noreg, 28";
    let others = [
        "- %1:gr64 = LEA64r %0, 1, %0, 28",
        "- undef %1.sub_32bit:gr64 = LEA64_32r %0, 1, $noreg, 28",
        "%1:gr64@rcx = LEA64r $rsp, 1, $noreg, 28",
        "- undef %2.sub_32bit:gr64 = MOV32rr %0.sub_32bit\n- %1:gr64 = LEA64r %2, 1, $noreg, 28",
    ];
    for other in others {
        x86(CHAIN, &[DISPLACED, (sum, other)]).is_rejected(Value, NOT_THE_ADDRESS);
    }
}

#[test]
fn a_kept_sum_or_copy_is_still_known() {
    let kept = [
        ("- %0:gr64", "%0:gr64@rcx"),
        ("- %1:gr64 = LEA64r %0", "%1:gr64@rcx = LEA64r %0@rcx"),
        ("- %3:gr64 = COPY %1", "%3:gr64@rdx = COPY %1@rcx"),
        DISPLACED,
    ];
    x86(CHAIN, &kept).is_accepted();
}

#[test]
fn a_dropped_sum_leaves_neither_its_result_nor_its_flags() {
    x86(CHAIN, &[("- %0:gr64", "%0:gr64@rax"), ("<use>", "FAKE_USE %3@rax")])
        .is_rejected(Value, NOT_THE_ADDRESS);
    x86(CHAIN, &[("<use>", "%4:gr8@al = SETCCr 4")]).is_rejected(Value, "SETCCr reads $eflags");
    x86("- $rsp = SUB64ri32 $rsp, 8\nRET 0", &[]).is_rejected(Stream, "may not be dropped");
}

#[test]
fn a_known_address_replaces_a_base_and_its_offset() {
    x86(CHAIN, &[REPLACED]).is_accepted();
    x86(CHAIN, &[REPLACED, ("124", "100")]).is_rejected(Value, NOT_THE_ADDRESS);
    x86(CHAIN, &[REPLACED, ("- %3 = SUB64ri32 %3, 8", "%3@rax = RDFSBASE64")])
        .is_rejected(Value, "MOV64mi32 reads %3 from symbol");
}

#[test]
fn it_does_so_in_rewritten_and_repeated_instructions_too() {
    let uses = [
        "%4:gr8 = MOV8rm %3, 1, $noreg, 1, $noreg => [extended] $eax = MOVZX32rm8 ADDRESS",
        "- %4:gr64 = LEA64r %3, 1, $noreg, 1, $noreg\n+ [repeat 4] $rax = LEA64r ADDRESS\nFAKE_USE %4@rax",
    ];
    for code in uses {
        let at = |offset: u8| {
            let address = format!("%fixed-stack.0, 1, $noreg, {offset}, $noreg");
            x86(CHAIN, &[("<use>", &code.replace("ADDRESS", &address))])
        };
        at(25).is_accepted();
        at(24).is_rejected(Value, NOT_THE_ADDRESS);
    }
}

/// A store through `%3`, with this index and offset, to the `address` that replaces them.
fn store(root: (&str, &str), index: &str, offset: i64, address: &str) -> Case {
    let code = format!(
        "%5:gr64@rcx = RDFSBASE64
         MOV64mi32 %3, 1, {index}, {offset}, $noreg, 7 => [kept] MOV64mi32 {address}, $noreg, 7"
    );
    x86(CHAIN, &[root, ("<use>", &code)])
}

const FRAME_ROOT: (&str, &str) = (GLOBAL_ROOT.0, GLOBAL_ROOT.0);

#[test]
fn an_index_may_stand_beside_a_frame_object_but_not_beside_a_symbol() {
    store(FRAME_ROOT, "%5", 0, "%fixed-stack.0, 1, $rcx, 24").is_accepted();
    store(GLOBAL_ROOT, "$noreg", -20, "$rip, 1, $noreg, &g").is_accepted();
    store(GLOBAL_ROOT, "%5", 0, "$rip, 1, $rcx, &g + 20").is_rejected(Form, "more than a base");
}

#[test]
fn the_summed_offset_must_fit() {
    let frame = |sum: i64| {
        store(FRAME_ROOT, "$noreg", sum - 24, &format!("%fixed-stack.0, 1, $noreg, {sum}"))
    };
    frame((1 << 30) - 1).is_accepted();
    frame(-(1 << 30)).is_accepted();
    frame(1 << 30).is_rejected(Form, "more than 31 bits");
    let global =
        |sum: i64| store(GLOBAL_ROOT, "$noreg", sum - 20, &format!("$rip, 1, $noreg, &g + {sum}"));
    global((1 << 23) - 1).is_accepted();
    global(1 << 23).is_rejected(Form, "more than 24 bits");
    x86(CHAIN, &[DISPLACED, ("28", "1073741828"), ("24", "1073741824")])
        .is_rejected(Form, "more than 31 bits");
}

/// Block 1 is laid out before the defs that reach it, and is a loop.
const JOIN: &str = "
    bb.0:
    JCC_1 %bb.2, 4, implicit undef $eflags
    JMP_1 %bb.3
    bb.1:
    + [displaced 5] $rax = LEA64r %fixed-stack.0, 1, $noreg, 8, $noreg
    FAKE_USE %0@rax
    MEMBARRIER
    JMP_1 %bb.1
    bb.2:
    - %1:gr64 = LEA64r %fixed-stack.0, 1, $noreg, 0, $noreg
    - %0:gr64 = LEA64r %1, 1, $noreg, 8, $noreg
    JMP_1 %bb.1
    bb.3:
    - %0 = LEA64r %fixed-stack.0, 1, $noreg, 8, $noreg
    JMP_1 %bb.1";

#[test]
fn equal_addresses_join_whatever_their_roots_and_the_layout() {
    x86(JOIN, &[]).is_accepted();
    x86(JOIN, &[("%1, 1, $noreg, 8", "%1, 1, $noreg, 9")]).is_rejected(Value, "from block 2");
    x86(JOIN, &[("%0 = LEA64r %fixed-stack.0", "%0 = LEA64r %fixed-stack.1")])
        .is_rejected(Value, "from block 3");
}

#[test]
fn a_pointer_that_steps_through_a_loop_is_not_known() {
    let step = |by: u8| x86(JOIN, &[("MEMBARRIER", &format!("- %0 = ADD64ri32 %0, {by}"))]);
    step(0).is_accepted();
    step(4).is_rejected(Value, NOT_THE_ADDRESS);
}
