//! Repeats, copies, tuples, halves and spill lanes on a machine with a mask.

use crate::case::Case;
use crate::written::written;
use regalloc_core::CheckErrorKind::{Form, Slot, Stream, Value};
use regalloc_core::tables::SpillLanes;

fn straight(lines: &[&str]) -> Case {
    written(&format!("{}\nRET", lines.join("\n")))
}

#[test]
fn a_vector_constant_may_be_repeated_under_another_mask() {
    let repeat = "+ $v0 = SET 7, implicit $exec";
    straight(&["- %0:vreg = SET 7, implicit $exec", "WAKE", repeat, "OUT %0@v0"]).is_accepted();
}

#[test]
fn what_reads_the_mask_as_data_or_a_virtual_register_is_not_repeated() {
    for (original, repeat) in [
        ("%1:vreg@v0 = SET $exec_lo", "+ $v1 = SET $exec_lo"),
        ("%1:vreg@v0 = SET %0@s0", "+ $v1 = SET $s0"),
        ("%1:sreg@s1 = S_SET 7, implicit $exec", "+ $s2 = S_SET 7, implicit $exec"),
    ] {
        straight(&["%0:sreg@s0 = S_IN", original]).is_accepted();
        straight(&["%0:sreg@s0 = S_IN", original, repeat]).is_rejected(Form, "not allowed");
    }
}

#[test]
fn a_repeat_of_a_tuple_makes_each_lane() {
    let reading = |read| straight(&["- %0:pair = SET2 7", "+ $v1_v2 = SET2 7", read]);
    reading("OUT2 %0@v1_v2").is_accepted();
    reading("OUT %0.sub1@v2").is_accepted();
    reading("OUT %0.sub1@v1").is_rejected(Value, "OUT reads %0.sub1");
}

#[test]
fn a_copy_may_be_dropped_with_uses_of_what_is_never_allocated() {
    let copy = |extra| {
        straight(&["%0:vreg@v0 = IN", &format!("- %1:vreg = COPY %0, {extra}"), "OUT %1@v0"])
    };
    copy("implicit $exec").is_accepted();
    for extra in ["implicit-def $exec", "implicit $s0", "implicit %0"] {
        copy(extra).is_rejected(Stream, "may not be dropped");
    }
}

#[test]
fn a_move_may_name_the_mask_but_not_a_tuple_around_its_result() {
    straight(&["+ $v1 = COPY $v0, implicit $exec"]).is_accepted();
    straight(&["+ $v1 = COPY $v0, implicit-def $v1_v2"]).is_rejected(Form, "would move");
}

#[test]
fn lanes_that_lie_apart_are_gathered_and_stored_together() {
    let with_slot = |reload, read| {
        let defs = "undef %0.sub0:pair@v0 = IN\n%0.sub1:pair@v3 = IN";
        straight(&[defs, "+ $v1 = COPY $v3\n+ SAVE2 %stack.0, $v0_v1\nCALL nothing", reload, read])
    };
    with_slot("+ $v2_v3 = RESTORE2 %stack.0", "OUT2 %0@v2_v3").is_accepted();
    with_slot("+ $v2 = RESTORE %stack.0", "OUT %0.sub0@v2").is_accepted();
    with_slot("+ $v2 = RESTORE %stack.0", "OUT %0.sub1@v2").is_rejected(Value, "OUT reads");
}

#[test]
fn one_lane_of_an_aligned_tuple_may_lie_anywhere() {
    straight(&["undef %0.sub1:even_pair@v2 = COPY $s0", "OUT %0.sub1@v2"]).is_accepted();
}

#[test]
fn an_undefined_lane_of_a_tuple_may_hold_another_value() {
    let reading = |read| straight(&["undef %0.sub0:pair@v0 = IN", "%1:vreg@v1 = IN", read]);
    reading("OUT2 %0@v0_v1\nOUT %1@v1").is_accepted();
    reading("OUT2 %0@v1_v2").is_rejected(Value, "OUT2 reads %0");
}

#[test]
fn halves_are_written_apart_and_moved_together() {
    let halves = |high: &str, read| {
        let high = format!("%0.hi:vreg@{high} = IN_HALF");
        straight(&["undef %0.lo:vreg@v0_lo = IN_HALF", &high, "+ $v2 = COPY $v0", read])
    };
    halves("v0_hi", "OUT %0@v2").is_accepted();
    halves("v1_hi", "OUT_HALF %0.lo@v2_lo\nOUT_HALF %0.hi@v1_hi").is_accepted();
    halves("v1_hi", "OUT %0@v2").is_rejected(Value, "bytes 2..4");
}

#[test]
fn a_copy_of_the_high_half_to_a_low_one_must_happen() {
    let copy = |copy| straight(&["%0:vreg@v0 = IN", copy, "OUT_HALF %1@v0_lo"]);
    copy("%1:half@v0_lo = COPY %0.hi@v0_hi").is_accepted();
    copy("- %1:half = COPY %0.lo").is_accepted();
    copy("- %1:half = COPY %0.hi").is_rejected(Value, "%0.hi");
}

/// Spills so many scalars, two of which fill a vector register, with only v0 to v2 in the budget.
fn spilling(scalars: usize, code: &str) -> Case {
    let spills: String = (0..scalars).map(|n| format!("+ S_SAVE %stack.{n}, $s0\n")).collect();
    let mut case = straight(&[&spills, code]);
    let [from, to] = ["scalar", "vector"].map(|bank| case.target.bank_named(bank).unwrap());
    case.function.setup.spill_lanes = Some(SpillLanes { from, to, bytes_per_unit: 8 });
    case.function.setup.reserved = ["v3", "v4", "v5"].map(|reg| case.named(reg)).into();
    case
}

#[test]
fn scalar_slots_need_free_vector_registers_within_the_budget() {
    spilling(4, "%0:vreg@v1 = IN").is_accepted();
    spilling(5, "%0:vreg@v1 = IN").is_rejected(Slot, "need 3 of the vector registers, but 2");
    spilling(2, "%0:pair@v0_v1 = IN2\n+ SAVE %stack.2, $v0").is_accepted();
    spilling(3, "%0:pair@v0_v1 = IN2").is_rejected(Slot, "but 1 are left free");
}

#[test]
fn a_register_that_is_set_aside_holds_no_scalar_slots() {
    let mut case = spilling(4, "%0:vreg@v1 = IN");
    case.allocation.whole_wave.push(case.named("v0"));
    case.is_rejected(Slot, "but 1 are left free");
}
