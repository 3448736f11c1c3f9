//! Constants that are computed again, and slots that are folded into instructions.

use crate::case::{Added, CLOBBER_ALL, Case, NOTHING, load, store};

#[test]
fn a_constant_is_computed_again_and_needs_no_slot() {
    let code = Case::new(&format!(
        "%0:gr64 = MOV64ri 81985529216486895\n{store}\n{CLOBBER_ALL}\n{store}",
        store = store(0)
    ))
    .allocate();
    code.assert_adds(Added { remats: 1, ..NOTHING });
    assert!(code.allocation.slots.is_empty());
}

#[test]
fn a_constant_evicted_before_its_first_use_is_computed_only_there() {
    let code = Case::new(&format!("%0:gr64 = MOV64ri32 5\n{CLOBBER_ALL}\n{}", store(0))).allocate();
    assert_eq!(code.all("MOV64ri32").len(), 1, "{code}");
}

#[test]
fn a_load_is_repeated_only_if_its_memory_never_changes() {
    let across = |memory| {
        let body = format!("{} :: ({memory})\n{CLOBBER_ALL}\n{}", load(0), store(0));
        Case::new(&body).allocate()
    };
    across("load (s64) from got").assert_adds(Added { remats: 1, ..NOTHING });
    across("load (s64)").assert_adds(Added { spills: 1, reloads: 1, ..NOTHING });
}

/// A zero that does not survive the call, and is first read by `reader`, after a compare.
fn zero_after_a_compare(reader: &str) -> Case {
    Case::new(&format!(
        "%0:gr32 = MOV32r0
        {CLOBBER_ALL}, implicit-def $eax
        %1:gr32 = COPY $eax
        CMP32ri %1, 3
        {reader}
        $eax = COPY %0
        RET 0, $eax"
    ))
}

#[test]
fn a_zero_between_a_compare_and_its_cmov_spares_the_flags() {
    let code = zero_after_a_compare("%0 = CMOV32rr %0, %1, 4").allocate();
    assert_eq!((code.all("MOV32ri").len(), code.all("MOV32r0").len()), (1, 0), "{code}");
}

#[test]
fn a_zero_takes_the_short_form_where_the_flags_are_dead() {
    let code = zero_after_a_compare("%0 = SUB32rr %0, %1").allocate();
    assert_eq!((code.all("MOV32ri").len(), code.all("MOV32r0").len()), (0, 1), "{code}");
}

#[test]
fn a_zero_on_an_edge_spares_flags_that_are_live_across_it() {
    let code = Case::new(&format!(
        "%0:gr32 = MOV32r0
        {CLOBBER_ALL}, implicit-def $eax
        CMP32ri $eax, 3
        JCC_1 %bb.2, 4
        bb.1:
        liveins: $eflags
        %0 = MOV32rm $rip, 1, $noreg, &g, $noreg
        bb.2:
        liveins: $eflags
        %0 = ADC32ri %0, 1
        FAKE_USE %0"
    ))
    .allocate();
    assert_eq!(code.all("MOV32ri").len(), 1, "{code}");
}

#[test]
fn an_integer_constant_needed_in_a_vector_register_is_not_rebuilt_there() {
    let code = Case::new(&format!(
        "%0:gr64 = MOV64ri 4607182418800017408
        %1:fr64 = COPY %0
        {CLOBBER_ALL}
        $xmm0 = COPY %1
        RET 0, $xmm0"
    ))
    .allocate();
    assert_eq!(code.regs("MOV64ri", 0), ["rax"], "{code}");
}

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
