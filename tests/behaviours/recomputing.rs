//! Values that are computed again instead of being stored.

use crate::case::{Added, CALL, CLOBBER_ALL, Case, Code, NOTHING, X86, load, store};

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

/// Both registers are taken where `constant` goes into two phis, one of which lives in memory.
/// %0 is stored as well, for the sake of the outer loop.
fn constant_for_a_register_and_a_slot(constant: &str) -> Code {
    let body = format!(
        "{}
        %1:gr64 = {constant}
        %2:gr64 = COPY %1
        {}
        bb.1:
        successors: %bb.1(1000), %bb.2(1)
        %1 = ADD64rr %1, %0
        JCC_1 %bb.1, 4, implicit $eflags
        bb.2:
        successors: %bb.1, %bb.3
        %2 = SHL64ri %2, 5
        JCC_1 %bb.1, 4, implicit $eflags
        bb.3:
        RET 0",
        load(0),
        store(1),
    );
    Case::new(&body).only("rax rcx").allocate()
}

#[test]
fn a_wide_constant_reaches_a_slot_from_the_register_that_it_has() {
    let code = constant_for_a_register_and_a_slot("MOV64ri 81985529216486895");
    code.assert_adds_in(&[0, 1], Added { spills: 1, ..NOTHING });
    assert_eq!(code.allocation.slots.len(), 1, "{code}");
}

#[test]
fn a_small_constant_is_stored_as_an_immediate() {
    let code = constant_for_a_register_and_a_slot("MOV64ri32 5");
    code.assert_adds_in(&[0, 1], Added { remats: 1, ..NOTHING });
    assert_eq!(code.all("MOV64mi32").len(), 1, "{code}");
}

/// %1 is %0 plus four, and only one of them can outlive the calls in a register.
fn derived(between: &str, after: &str) -> Code {
    let body = format!(
        "{}
        %1:gr64 = LEA64r %0, 1, $noreg, 4, $noreg
        {between}
        {CALL}
        {}
        {CALL}
        {}
        {after}",
        load(0),
        store(0),
        store(1),
    );
    Case::new(&body).only("rax rbx").allocate()
}

#[test]
fn a_value_is_derived_while_its_ingredient_is_in_a_register() {
    let code = derived("", &store(0));
    code.assert_adds(Added { remats: 1, ..NOTHING });
    assert_eq!(code.all("LEA64r").len(), 1, "{code}");
}

#[test]
fn a_value_is_reloaded_once_its_ingredient_is_dead_or_redefined() {
    for code in [derived("", ""), derived("%0 = NOT64r %0", &store(0))] {
        assert_eq!(code.added(), Added { spills: 1, reloads: 1, ..NOTHING }, "{code}");
    }
}

#[test]
fn a_value_is_derived_from_one_that_was_derived_before() {
    let code = Case::new(&format!(
        "{}
        %1:gr32 = LEA64_32r %0, 1, $noreg, 1, $noreg
        %2:gr64 = MOVSX64rr32 %1
        {CALL}
        JMP_1 %bb.1
        bb.1:
        FAKE_USE %0, %1
        JMP_1 %bb.2
        bb.2:
        FAKE_USE %0, %1, %2",
        load(0)
    ));
    code.only("rax rcx rbx").allocate().assert_adds(Added { remats: 2, ..NOTHING });
}

#[test]
fn an_ingredient_outlasts_a_copy_of_nothing_to_its_register() {
    let code = Case::new(&format!(
        "{}\n%1:gr64 = LEA64r %0, 1, $noreg, 8, $noreg\n%2:gr64 = IMPLICIT_DEF
        {CLOBBER_ALL}\n{store}
        $rax = COPY %2\n$rsi = COPY %1
        {CLOBBER_ALL}, implicit $rax, implicit $rsi\n{store}",
        load(0),
        store = store(0)
    ))
    .allocate();
    assert_eq!(code.added().remats, 1, "{code}");
}

#[test]
fn an_incoming_stack_argument_is_loaded_again_from_where_it_came() {
    let header = "fixedStack:\n  - { id: 0, offset: 0, size: 8, alignment: 16, isImmutable: true }";
    let body = format!(
        "%0:gr64 = MOV64rm %fixed-stack.0, 1, $noreg, 0, $noreg :: (load (s64) from %fixed-stack.0)
        {store}\n{CLOBBER_ALL}\n{store}",
        store = store(0)
    );
    Case::on(X86, header, &body).allocate().assert_adds(Added { remats: 1, ..NOTHING });
}

#[test]
fn an_instruction_that_carries_a_symbol_is_never_repeated() {
    let def = "%0:gr64 = MOV64ri32 5, pre-instr-symbol <mcsymbol .Lhere>";
    let code = Case::new(&format!("{def}\n{CLOBBER_ALL}\n{}", store(0))).allocate();
    assert_eq!(code.added().remats, 0, "{code}");
    assert_eq!(code.allocation.slots.len(), 1, "{code}");
}
