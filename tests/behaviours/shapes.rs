//! Shapes of code that register allocators are known to get wrong, or to handle badly.

use crate::case::{Added, CALL, Case, NOTHING, each, load, store};

#[test]
fn a_factor_survives_the_multiplication_that_overwrites_its_register() {
    let code = Case::new(&format!(
        "{}
        $rax = COPY %0
        MUL64r %0
        %1:gr64 = COPY $rax
        %2:gr64 = COPY $rdx
        FAKE_USE %0, %1, %2",
        load(0)
    ))
    .only("rax rcx rdx")
    .allocate();
    code.assert_adds(Added { moves: 1, ..NOTHING });
}

#[test]
fn a_fixed_result_that_the_mask_also_clobbers_is_received() {
    let code = Case::new(&format!(
        "{}
        {CALL}, implicit-def $rax, implicit-def dead $rdx
        %1:gr64 = COPY $rax
        FAKE_USE %0, %1",
        load(0)
    ))
    .allocate();
    assert_eq!([code.reg("FAKE_USE", 0), code.reg("FAKE_USE", 1)], ["rbx", "rax"]);
    code.assert_adds(NOTHING);
}

#[test]
fn two_address_instructions_leave_no_dead_moves() {
    let link = |n| format!("%{n}:gr64 = COPY %{}\n%{n} = ADD64rr %{n}, %0", n - 1);
    let body = format!("{}\n{}\n{}", each(0..2, load), each(2..50, link), store(49));
    Case::new(&body).allocate().assert_adds(NOTHING);
}

#[test]
fn a_tied_operand_that_survives_is_copied_once() {
    let body = format!("{}\n%1:gr64 = COPY %0\n%1 = NOT64r %1\nFAKE_USE %0, %1", load(0));
    Case::new(&body).allocate().assert_adds(Added { moves: 1, ..NOTHING });
}

#[test]
fn one_value_in_alternating_argument_registers_costs_one_move_a_call() {
    const CALLS: usize = 10_000;
    let call = |n: usize| format!("${0} = COPY %0\n{CALL}, implicit ${0}", ["rdi", "rsi"][n % 2]);
    let code = Case::new(&format!("{}\n{}", load(0), each(0..CALLS, call))).allocate();
    assert_eq!(code.added(), Added { moves: CALLS, ..NOTHING });
}

#[test]
fn arguments_that_change_places_need_no_free_register() {
    let exchange = |class, a, b| {
        let body = format!(
            "liveins: ${a}, ${b}
            %0:{class} = COPY ${a}
            %1:{class} = COPY ${b}
            ${a} = COPY %1
            ${b} = COPY %0
            RET 0, ${a}, ${b}"
        );
        Case::new(&body).only(&format!("{a} {b}")).allocate()
    };
    assert_eq!(exchange("gr64", "rax", "rdx").all("XCHG64rr").len(), 1);
    let through_memory = Added { moves: 1, spills: 1, reloads: 1, ..NOTHING };
    exchange("vr128", "xmm0", "xmm1").assert_adds(through_memory);
}

#[test]
fn a_mask_that_preserves_part_of_a_register_keeps_only_narrow_values() {
    let across = |class, opcode| {
        let body = format!(
            "%0:{class} = {opcode} $rip, 1, $noreg, &g, $noreg
            CALL64pcrel32 &f, csr_win64
            FAKE_USE %0"
        );
        Case::new(&body).mode("avx").allocate()
    };
    let narrow = across("vr128", "VMOVUPSrm");
    assert_eq!(narrow.reg("FAKE_USE", 0), "xmm6");
    narrow.assert_adds(NOTHING);
    across("vr256", "VMOVUPSYrm").assert_adds(Added { spills: 1, reloads: 1, ..NOTHING });
}

/// Accumulators that an outer loop updates, around an inner loop that needs two more registers.
fn accumulators(count: usize) -> Case {
    let vector = |n| format!("%{n}:vr512 = VMOVUPSZrm $rip, 1, $noreg, &g, $noreg");
    Case::new(&format!(
        "{}
        bb.1:
        {}
        bb.2:
        {}
        %40 = VADDPSZrr %40, %41
        JCC_1 %bb.2, 4, implicit undef $eflags
        bb.3:
        {}
        JCC_1 %bb.1, 4, implicit undef $eflags
        bb.4:
        {}",
        each(0..count, vector),
        vector(40),
        vector(41),
        each(0..count, |n| format!("%{n} = VADDPSZrr %{n}, %40")),
        each(0..count, |n| format!("FAKE_USE %{n}")),
    ))
    .mode("avx512")
}

#[test]
fn thirty_accumulators_and_an_inner_loop_fill_the_registers_exactly() {
    accumulators(30).allocate().assert_adds(NOTHING);
}

#[test]
fn one_accumulator_too_many_is_spilled_outside_the_inner_loop() {
    let code = accumulators(31).allocate();
    code.assert_adds_in(&[2], NOTHING);
    assert_eq!(code.allocation.slots.len(), 1, "{code}");
}

#[test]
fn an_undescribed_opcode_has_early_defs_only_where_it_says_so() {
    for (flag, moves) in [("", 0), ("early-clobber", 1)] {
        let body = format!("{}\n%1:gr64 = COPY %0\n{flag} %1 = UNDESCRIBED %1, %0", load(0));
        Case::new(&body).allocate().assert_adds(Added { moves, ..NOTHING });
    }
}
