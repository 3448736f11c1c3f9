//! Code that runs in parked threads too, and the registers that are set aside for it.

use crate::case::Case;
use crate::written::with;
use regalloc_core::CheckErrorKind::{Value, WholeWave};
use regalloc_core::tables::RegId;

const REGION: &str = "
    %0:vreg@v0 = IN
    <before>
    ALL_THREADS
    %1:vreg@v4 = SET 7, implicit $exec
    <inside>
    AS_BEFORE
    OUT %1@v4
    <after>
    OUT %0@v0
    RET";

fn region(holes: &[(&str, &str)]) -> Case {
    let mut case = with(REGION, holes);
    case.allocation.whole_wave = vec![case.named("v4"), case.named("v5")];
    case
}

#[test]
fn what_a_region_writes_is_set_aside() {
    region(&[("inside", "%2:vreg@v5 = IN\n%3:sreg@s0 = S_IN")]).is_accepted();
    region(&[("inside", "%2:vreg@v1 = IN")]).is_rejected(WholeWave, "%2, but it is not in a");
    region(&[("inside", "%2:pair@v3_v4 = IN2")]).is_rejected(WholeWave, "%2, but it is not in a");
}

#[test]
fn a_region_writes_no_fixed_register() {
    for inst in ["$v1 = IN", "CALL nothing"] {
        region(&[("inside", inst)]).is_rejected(WholeWave, "values of parked threads");
    }
}

#[test]
fn nothing_is_inserted_in_a_region() {
    for code in ["+ $v1 = COPY $v0", "+ $s1 = COPY $s0"] {
        region(&[("before", code), ("after", code)]).is_accepted();
        region(&[("inside", code)]).is_rejected(WholeWave, "is inserted in whole-wave code");
    }
}

#[test]
fn no_constant_is_stored_in_a_region() {
    let (constant, store) = (("before", "- %2:vreg = FIX 7"), "+ [stored 1] FIX_SLOT %stack.0, 7");
    region(&[constant, ("after", store)]).is_accepted();
    region(&[constant, ("inside", store)]).is_rejected(WholeWave, "is inserted in whole-wave code");
}

#[test]
fn nothing_else_touches_what_is_set_aside() {
    let intruders = [
        "%2:vreg@v5 = IN",
        "$v5 = IN",
        "+ $v5 = COPY $v0",
        "+ $v1 = COPY $v4",
        "+ SAVE %stack.0, $v4",
    ];
    for code in intruders {
        region(&[("after", code)]).is_rejected(WholeWave, "is set aside for whole-wave code");
    }
}

#[test]
fn a_whole_wave_value_is_neither_copied_for_free_nor_repeated() {
    region(&[("after", "%2:vreg@v1 = COPY %1@v4\nOUT %2@v1")]).is_accepted();
    region(&[("after", "- %2:vreg = COPY %1")]).is_rejected(WholeWave, "is dropped");
    region(&[("inside", "- %2:vreg = COPY %0")]).is_rejected(WholeWave, "is dropped");
    region(&[("inside", "- %2:vreg = SET 8")]).is_rejected(WholeWave, "is dropped");
    region(&[("after", "+ $v4 = SET 7, implicit $exec")]).is_rejected(WholeWave, "is repeated");
}

#[test]
fn a_whole_wave_value_has_one_register() {
    region(&[("after", "%1:vreg@v4 = IN")]).is_accepted();
    region(&[("after", "%1:vreg@v5 = IN")]).is_rejected(WholeWave, "same register everywhere");
}

#[test]
fn values_take_turns_only_if_no_masked_code_writes_them() {
    let second = "ALL_THREADS\n%2:vreg@v4 = IN\nAS_BEFORE";
    region(&[("after", second)]).is_accepted();
    region(&[("inside", "%2:vreg@v4 = IN")]).is_rejected(Value, "OUT reads %1");
    let masked_write = ("before", "%1:vreg@v4 = IN");
    region(&[masked_write, ("after", second)])
        .is_rejected(WholeWave, "shares its register with %1");
}

#[test]
fn a_region_reads_its_saved_mask_even_through_undef() {
    let reading = |code| region(&[("after", &format!("%2:sreg@s0 = SAVE_MASK\n{code}"))]);
    reading("S_OUT undef %2@s0\nAS_BEFORE").is_accepted();
    reading("AS_BEFORE\nS_OUT undef %2@s1").is_accepted();
    reading("S_OUT undef %2@s1\nAS_BEFORE").is_rejected(Value, "S_OUT reads %2");
}

#[test]
fn a_region_ends_in_its_block() {
    region(&[("after", "ALL_THREADS")]).is_rejected(WholeWave, "ends in whole-wave code");
}

#[test]
fn what_is_set_aside_exists() {
    let mut case = region(&[]);
    case.allocation.whole_wave.push(RegId::new(case.target.regs.len()));
    case.is_rejected(WholeWave, "does not exist");
}
