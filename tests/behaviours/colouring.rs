//! Which register a value gets, and when it moves.

use regalloc_core::Technique;

use crate::case::{Added, CALL, Case, NOTHING, each, load, store};

const ONE_MOVE: Added = Added { moves: 1, ..NOTHING };

// ---- Penalty vectors ----

#[test]
fn a_value_live_across_a_division_avoids_its_registers() {
    // The first read keeps the def from being retargeted once the division is met.
    let code = Case::new(&format!(
        "{load}
        {store}
        $eax = MOV32ri 7
        CDQ
        IDIV32m $rip, 1, $noreg, &divisor, $noreg
        {store}",
        load = load(0),
        store = store(0),
    ))
    .only("rax rdx rsi")
    .colour();
    assert_eq!(code.reg("MOV64rm", 0), "rsi");
    code.assert_adds(NOTHING);
}

#[test]
fn a_value_that_ends_as_an_argument_is_born_in_that_register() {
    let code = Case::new(&format!(
        "{}
        JMP_1 %bb.1
        bb.1:
        $r9 = COPY %0
        {CALL}, implicit $r9",
        load(0)
    ))
    .colour();
    assert_eq!(code.reg("MOV64rm", 0), "r9");
    code.assert_adds(NOTHING);
}

#[test]
fn an_incoming_argument_stays_where_it_arrives() {
    let code = Case::new(&format!("liveins: $r8\n %0:gr64 = COPY $r8\n {}", store(0))).colour();
    assert_eq!(code.reg("MOV64mr", 5), "r8");
    code.assert_adds(NOTHING);
}

#[test]
fn hints_are_weighted_by_branch_probabilities() {
    for (first, second, expected) in [(9, 1, "rsi"), (1, 9, "rdi")] {
        let code = Case::new(&format!(
            "successors: %bb.1({first}), %bb.2({second})
            {}
            JCC_1 %bb.2, 4, implicit undef $eflags
            bb.1:
            $rsi = COPY %0
            RET 0, $rsi
            bb.2:
            $rdi = COPY %0
            RET 0, $rdi",
            load(0)
        ))
        .colour();
        assert_eq!(code.reg("MOV64rm", 0), expected);
    }
}

#[test]
fn without_probabilities_a_hint_in_a_loop_outweighs_two_outside() {
    let code = Case::new(&format!(
        "{}
        $rsi = COPY %0
        FAKE_USE $rsi
        $rsi = COPY %0
        FAKE_USE $rsi
        bb.1:
        $rdi = COPY %0
        FAKE_USE $rdi
        JCC_1 %bb.1, 4, implicit undef $eflags
        bb.2:",
        load(0)
    ))
    .colour();
    assert_eq!(code.reg("MOV64rm", 0), "rdi");
    code.assert_adds_in(&[1], NOTHING);
}

#[test]
fn a_preferred_register_settles_a_free_choice() {
    let mut case = Case::new(&format!("{}\n{}", load(0), store(0)));
    case.function.vregs[0].preferred = Some(case.reg("r10"));
    assert_eq!(case.colour().reg("MOV64rm", 0), "r10");
}

#[test]
fn a_callee_saved_register_that_is_paid_for_is_used_again() {
    let across_a_call = |vreg| format!("{}\n{CALL}\n{}", load(vreg), store(vreg));
    let code = Case::new(&each(0..3, across_a_call)).colour();
    assert_eq!(code.regs("MOV64rm", 0), ["rbx"; 3]);
    code.assert_adds(NOTHING);
}

#[test]
fn a_move_is_preferred_to_saving_a_callee_saved_register() {
    let clobber = |reg| format!("${reg} = MOV64ri 1\n{}", store(0));
    let body = format!("{}\n{}\n{}", load(0), clobber("rcx"), clobber("rax"));
    let code = Case::new(&body).only("rax rcx rbx").colour();
    assert_eq!(code.regs("MOV64mr", 5), ["rax", "rcx"]);
}

#[test]
fn a_value_that_only_a_callee_saved_register_can_keep_is_born_there() {
    let body = format!("{}\n{store}\n{CALL}\n{store}", load(0), store = store(0));
    Case::new(&body).colour().assert_adds(NOTHING);
}

// ---- Shared vectors ----

#[test]
fn a_hint_reaches_back_through_a_tie() {
    let body = format!("{}\n%0 = INC64r %0\n$r8 = COPY %0\nRET 0, $r8", load(0));
    Case::new(&body).colour().assert_adds(NOTHING);
}

#[test]
fn a_loop_carried_chain_through_ties_and_a_phi_has_no_move() {
    // Only the last link knows of r8, and only the middle one of the clobbers.
    let code = Case::new(&format!(
        "{}
        bb.1:
        %1:gr64 = COPY %0
        %1 = INC64r %1
        INLINEASM &a, 0, implicit-def $rax, implicit-def $rcx
        %2:gr64 = COPY %1
        %2 = SHL64ri %2, 1
        %0 = COPY %2
        JCC_1 %bb.1, 4
        bb.2:
        $r8 = COPY %0
        RET 0, $r8",
        load(0)
    ))
    .colour();
    assert_eq!(code.reg("MOV64rm", 0), "r8");
    code.assert_adds(NOTHING);
}

#[test]
fn a_hint_that_has_been_passed_no_longer_counts() {
    // %0 is wanted in rdi three times, and is spilled. Its reload should look only ahead, to rsi.
    let code = Case::new(&format!(
        "{}
        {}
        CALL64pcrel32 &f, csr_noregs
        {}
        $rsi = COPY %0
        RET 0, $rsi",
        load(0),
        each(0..3, |_| "$rdi = COPY %0\n FAKE_USE $rdi".to_owned()),
        store(0),
    ))
    .colour();
    assert_eq!(code.regs("MOV64rm", 0), ["rdi", "rsi"]);
    code.assert_adds(Added { spills: 1, reloads: 1, ..NOTHING });
}

#[test]
fn the_colder_arm_aims_for_the_registers_that_the_hotter_one_chose() {
    let code = Case::new(&format!(
        "successors: %bb.1(9), %bb.2(1)
        JCC_1 %bb.2, 4, implicit undef $eflags
        bb.1:
        {a}
        {b}
        JMP_1 %bb.3
        bb.2:
        {b}
        {a}
        bb.3:
        FAKE_USE %0, %1",
        a = load(0),
        b = load(1),
    ))
    .colour();
    code.assert_adds(NOTHING);
}

// ---- Optimistic moves ----

/// %0 arrives in rdi and is read. Then %1 is born, which is wanted in rdi this many times.
fn newcomer_wanting_a_held_register(times: usize) -> Case {
    let wish = |_| "$rdi = COPY %1\n FAKE_USE $rdi".to_owned();
    Case::new(&format!(
        "successors: %bb.1(1), %bb.2(1)
        liveins: $rdi
        %0:gr64 = COPY $rdi
        {store}
        {}
        {store}
        JCC_1 %bb.2, 4, implicit undef $eflags
        bb.1:
        {}
        bb.2:",
        load(1),
        each(0..times, wish),
        store = store(0),
    ))
}

#[test]
fn a_holder_is_moved_aside_when_that_pays() {
    let code = newcomer_wanting_a_held_register(4).colour();
    assert_eq!(code.reg("MOV64rm", 0), "rdi");
    code.assert_adds_in(&[0], ONE_MOVE);
    code.assert_adds_in(&[1], NOTHING);
}

#[test]
fn a_holder_is_left_alone_when_moving_it_does_not_pay() {
    let code = newcomer_wanting_a_held_register(1).colour();
    code.assert_adds_in(&[0], NOTHING);
    code.assert_adds_in(&[1], ONE_MOVE);
}

#[test]
fn a_holder_must_leave_a_register_that_an_instruction_writes() {
    // Each register is written in turn, so none is a home throughout.
    let code = Case::new(&format!(
        "{load}
        {store}
        $rcx = MOV64ri 1
        {store}
        $rax = MOV64ri 2
        {store}",
        load = load(0),
        store = store(0),
    ))
    .only("rax rcx")
    .colour();
    assert_eq!(code.regs("MOV64mr", 5), ["rax", "rax", "rcx"]);
    code.assert_adds(ONE_MOVE);
}

#[test]
fn a_holder_that_was_just_defined_is_retargeted_instead_of_moved() {
    // %0 takes rax, the first in the order, before %1 turns out to want it.
    let code = Case::new(&format!(
        "{}
        {}
        {}
        $rax = COPY %1
        RET 0, $rax",
        load(0),
        load(1),
        store(0),
    ))
    .colour();
    assert_eq!(code.regs("MOV64rm", 0), ["rcx", "rax"]);
    code.assert_adds(NOTHING);
}

// ---- Flow sensitivity ----

#[test]
fn a_cold_block_that_needs_particular_registers_leaves_the_hot_loop_free_of_moves() {
    // The hot path wants %0 in rcx and %1 in rdx, and the cold one wants them the other way round.
    let code = Case::new(&format!(
        "{}
        bb.1:
        successors: %bb.2(1), %bb.3(999)
        $rcx = COPY %0
        $rdx = COPY %1
        FAKE_USE $rcx, $rdx
        JCC_1 %bb.3, 4, implicit undef $eflags
        bb.2:
        $rcx = COPY %1
        $rdx = COPY %0
        FAKE_USE $rcx, $rdx
        bb.3:
        successors: %bb.1(99), %bb.4(1)
        %0 = INC64r %0
        %1 = DEC64r %1
        JCC_1 %bb.1, 4
        bb.4:",
        each(0..2, load)
    ))
    .colour();
    code.assert_adds_in(&[0, 1, 3], NOTHING);
    code.assert_adds(Added { moves: code.added().moves, ..NOTHING });
}

#[test]
fn a_value_changes_register_between_two_loops() {
    let code = Case::new(&format!(
        "{}
        bb.1:
        successors: %bb.1(99), %bb.2(1)
        $rax = MOV64ri 1
        {store}
        JCC_1 %bb.1, 4, implicit undef $eflags
        bb.2:
        bb.3:
        successors: %bb.3(9), %bb.4(1)
        $rcx = MOV64ri 2
        {store}
        JCC_1 %bb.3, 4, implicit undef $eflags
        bb.4:",
        load(0),
        store = store(0),
    ))
    .only("rax rcx")
    .colour();
    assert_eq!(code.regs("MOV64mr", 5), ["rcx", "rax"]);
    code.assert_adds_in(&[2], ONE_MOVE);
    code.assert_adds(ONE_MOVE);
}

// ---- Physical registers ----

/// rdx is written in the first block and read in the last, with this many values live beside it.
fn physical_register_across_blocks(values: usize) -> Case {
    Case::new(&format!(
        "$rdx = MOV64ri 1
        {}
        JCC_1 %bb.2, 4, implicit undef $eflags
        bb.1:
        liveins: $rdx
        {stores}
        bb.2:
        liveins: $rdx
        {stores}
        RET 0, $rdx",
        each(0..values, load),
        stores = each(0..values, store),
    ))
    .only("rax rcx rdx")
}

#[test]
fn a_physical_register_live_across_blocks_at_full_pressure_stays_put() {
    let code = physical_register_across_blocks(2).colour();
    assert_eq!(code.regs("MOV64rm", 0), ["rax", "rcx"]);
    code.assert_adds(NOTHING);
}

#[test]
fn a_physical_register_counts_towards_pressure_and_is_not_the_one_spilled() {
    let code = physical_register_across_blocks(3).colour();
    assert!(code.added().spills > 0, "{code}");
    let named = [code.regs("MOV64rm", 0), code.regs("MOV64mr", 5)].concat();
    assert!(!named.contains(&"rdx"), "{code}");
}

#[test]
fn writing_a_low_byte_does_not_free_the_high_one() {
    let code = Case::new(&format!(
        "$ah = MOV8ri 1
        {}
        {}
        $al = MOV8ri 2
        RET 0, $ax",
        load(0),
        store(0)
    ))
    .colour();
    assert_eq!(code.reg("MOV64rm", 0), "rcx");
}

// ---- Recolouring ----

#[test]
fn a_choice_is_revised_when_a_later_value_turns_out_to_need_its_register() {
    // Nothing speaks against rax for %0, and it has been read by the time that %1 arrives there.
    let case = Case::new(&format!(
        "bb.0:
        {}
        {}
        JMP_1 %bb.1
        bb.1:
        {}
        {}
        $rax = COPY %1
        RET 0, $rax",
        load(0),
        store(0),
        load(1),
        store(0),
    ));
    case.allocate().assert_adds(NOTHING);
    case.allocate_without(Technique::Recolouring).assert_adds(Added { moves: 1, ..NOTHING });
}
