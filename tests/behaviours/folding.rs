//! Slots that are read and written by the instructions that use them.

use crate::case::{Added, CLOBBER_ALL, Case, NOTHING, load, store};

/// `reader` is the only use of a spilled %0.
fn read_after_a_call(def: &str, reader: &str) -> Case {
    Case::new(&format!(
        "{def} $rip, 1, $noreg, &g, $noreg
        {CLOBBER_ALL}, implicit-def $rax, implicit-def $xmm0
        {reader}"
    ))
}

const FOLDED: Added = Added { spills: 1, folds: 1, ..NOTHING };
const RELOADED: Added = Added { spills: 1, reloads: 1, ..NOTHING };

#[test]
fn a_reload_is_folded_into_its_user() {
    for (reader, form) in [
        ("$rax = ADD64rr $rax, %0", "ADD64rm"),
        ("CMP64rr %0, $rax", "CMP64mr"),
        ("CMP64rr $rax, %0", "CMP64rm"),
        ("TEST64rr $rax, %0", "TEST64mr"),
        ("$eax = MOVZX32rr8 %0.sub_8bit", "MOVZX32rm8"),
        ("CALL64r %0, csr_64", "CALL64m"),
    ] {
        let code = read_after_a_call("%0:gr64 = MOV64rm", reader).allocate();
        code.assert_adds(FOLDED);
        assert_eq!(code.all(form).len(), 1, "{code}");
    }
}

#[test]
fn a_folded_use_needs_no_register() {
    let body = format!("{}\n{}\n%1 = SUB64rr %1, %0\n{}", load(0), load(1), store(1));
    Case::new(&body).only("rax").allocate().assert_adds(FOLDED);
}

#[test]
fn an_instruction_gets_one_memory_operand_at_most() {
    let body = format!("{}\n{}\n{CLOBBER_ALL}\nCMP64rr %0, %1", load(0), load(1));
    Case::new(&body).allocate().assert_adds(Added { spills: 2, reloads: 1, folds: 1, ..NOTHING });
    let reader = "$rax = ADD64rm $rax, %0, 1, $noreg, 0, $noreg";
    read_after_a_call("%0:gr64 = MOV64rm", reader).allocate().assert_adds(RELOADED);
}

#[test]
fn a_fold_never_reads_more_than_was_stored() {
    // The operand is a whole vector, but the value is a scalar.
    let reader = "$xmm0 = ANDPSrr $xmm0, %0";
    read_after_a_call("%0:fr32 = MOVSSrm_alt", reader).allocate().assert_adds(RELOADED);
}

#[test]
fn a_high_byte_is_not_read_from_the_start_of_its_slot() {
    let reader = "CMP8ri %0.sub_8bit_hi, 1";
    read_after_a_call("%0:gr32_abcd = MOV32rm", reader).allocate().assert_adds(RELOADED);
}

#[test]
fn a_slot_folded_into_addps_is_aligned() {
    let code = read_after_a_call("%0:vr128 = MOVUPSrm", "$xmm0 = ADDPSrr $xmm0, %0").allocate();
    code.assert_adds(FOLDED);
    assert_eq!(code.allocation.slots[0].align, 16);
}

#[test]
fn a_narrow_def_that_is_read_wide_is_stored_wide() {
    let code =
        read_after_a_call("undef %0.sub_32bit:gr64 = MOV32rm", "CMP64rr $rax, %0").allocate();
    assert_eq!(code.all("MOV64mr").len(), 1, "{code}");
    assert_eq!(code.allocation.slots[0].bytes, 8);
}

#[test]
fn an_update_of_a_spilled_value_is_done_in_its_slot() {
    let update = format!("%0 = ADD64ri32 %0, 1\n{CLOBBER_ALL}\n{}", store(0));
    let code = read_after_a_call("%0:gr64 = MOV64rm", &update).allocate();
    assert_eq!(code.all("ADD64mi32").len(), 1, "{code}");
    code.assert_adds(Added { folds: 1, ..RELOADED });
}

#[test]
fn a_narrow_update_that_is_read_wide_is_not_done_in_its_slot() {
    // In a register it clears the upper half, and in memory it would not.
    let update =
        format!("undef %0.sub_32bit = ADD32ri %0.sub_32bit, 1\n{CLOBBER_ALL}\n{}", store(0));
    assert_eq!(read_after_a_call("%0:gr64 = MOV64rm", &update).allocate().added().folds, 0);
}

#[test]
fn a_result_that_is_only_stored_is_written_straight_to_its_slot() {
    let body = format!("%0:gr8 = SETCCr 4, implicit undef $eflags\n{CLOBBER_ALL}\nFAKE_USE %0");
    let code = Case::new(&body).allocate();
    assert_eq!(code.all("SETCCm").len(), 1, "{code}");
    code.assert_adds(Added { folds: 1, reloads: 1, ..NOTHING });
}

#[test]
fn a_value_that_is_tested_against_itself_is_compared_with_zero_in_its_slot() {
    let code = read_after_a_call("%0:gr64 = MOV64rm", "TEST64rr %0, %0").allocate();
    code.assert_adds(FOLDED);
    assert_eq!(code.all("CMP64mi32").len(), 1, "{code}");
}

#[test]
fn a_tied_use_is_folded_by_commuting() {
    let with = |opcode| {
        let reader = format!("{}\n%0 = {opcode} %0, %1\n{}", load(1), store(0));
        read_after_a_call("%0:gr64 = MOV64rm", &reader).allocate()
    };
    with("IMUL64rr").assert_adds(FOLDED);
    with("SUB64rr").assert_adds(RELOADED);
}

#[test]
fn an_update_is_done_in_the_slot_of_its_second_use_by_commuting() {
    let code = Case::new(&format!(
        "{}
        bb.1:
        {CLOBBER_ALL}
        {}
        %1 = ADD64rr %1, %0
        %0 = COPY %1
        {CLOBBER_ALL}
        JCC_1 %bb.1, 4, implicit undef $eflags
        bb.2:
        RET 0",
        load(0),
        load(1),
    ))
    .allocate();
    code.assert_adds_in(&[1], Added { folds: 1, ..NOTHING });
    assert_eq!(code.all("ADD64mr").len(), 1, "{code}");
}

#[test]
fn an_update_with_an_implicit_def_of_its_register_is_not_done_in_its_slot() {
    let update = format!(
        "%0.sub_32bit = ADD32ri %0.sub_32bit, 1, implicit-def %0\n{CLOBBER_ALL}\nFAKE_USE %0.sub_32bit"
    );
    assert_eq!(read_after_a_call("%0:gr64 = MOV64rm", &update).allocate().added().folds, 0);
}
