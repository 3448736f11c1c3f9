//! Small hot loops, and the moves that they come down to.

use regalloc_core::Technique;
use regalloc_core::ir::Origin;

use crate::case::{AARCH64, Added, CALL, CLOBBER_ALL, Case, Code, NOTHING, X86, each, load, store};

fn swaps(code: &Code) -> usize {
    code.allocation.insts.iter().filter(|inst| inst.origin == Origin::Swap).count()
}

/// Four arguments are passed on, each in the register of the one before.
fn rotation(registers: [&str; 4], class: &str, end: &str) -> String {
    format!(
        "bb.0:\nliveins: {}\n{}\n{}\n{end}, implicit {}",
        registers.join(", "),
        each(0..4, |n| format!("%{n}:{class} = COPY {}", registers[n])),
        each(0..4, |n| format!("{} = COPY %{}", registers[n], (n + 1) % 4)),
        registers.join(", implicit "),
    )
}

#[test]
fn a_cycle_goes_through_a_free_register_where_that_is_cheaper_than_swaps() {
    let body = rotation(["$x0", "$x1", "$x2", "$x3"], "gpr64", "RET undef $lr");
    let case = Case::on(AARCH64, "", &body);
    let code = case.allocate();
    assert_eq!((code.added().moves, swaps(&code)), (5, 0), "{code}");
    assert_eq!(swaps(&case.only("x0 x1 x2 x3").allocate()), 9);

    let body = rotation(["$rdi", "$rsi", "$rdx", "$rcx"], "gr64", "RET 0");
    let code = Case::on(X86, "", &body).allocate();
    assert_eq!((code.added().moves, swaps(&code)), (3, 3), "{code}");
}

#[test]
fn a_cycle_is_opened_by_a_copy_that_is_made_anyway() {
    let end = "$x4 = COPY %0\nRET undef $lr, implicit $x4";
    let body = rotation(["$x0", "$x1", "$x2", "$x3"], "gpr64", end);
    Case::on(AARCH64, "", &body).allocate().assert_adds(Added { moves: 5, ..NOTHING });
}

#[test]
fn a_back_edge_s_copies_go_ahead_of_its_branch() {
    let euclid = Case::on(
        AARCH64,
        "",
        "bb.0:
        liveins: $x0, $x1
        %0:gpr64 = COPY $x0
        %1:gpr64 = COPY $x1
        bb.1:
        %2:gpr64 = COPY %1
        %3:gpr64 = UDIVXr %0, %2
        %1 = MSUBXrrr %3, %2, %0
        %0 = COPY %2
        CBNZX %1, %bb.1
        bb.2:
        $x0 = COPY %2
        RET_ReallyLR implicit $x0",
    );
    let code = euclid.allocate();
    assert_eq!(
        (code.split_edges(), code.added_in(&[1])),
        (vec![], Added { moves: 2, ..NOTHING }),
        "{code}"
    );
    assert_eq!(euclid.allocate_without(Technique::Hoisting).split_edges(), [(1, 1)]);
}

#[test]
fn a_delay_line_is_shifted_where_its_oldest_value_has_died() {
    let case = Case::on(
        AARCH64,
        "",
        &format!(
            "bb.0:
            liveins: $x0
            %9:gpr64common = COPY $x0
            {}
            bb.1:
            STRXui %3, %9, 3
            %4:gpr64 = LDRXui %9, 0
            {}
            %3 = COPY %2
            %2 = COPY %1
            %1 = COPY %0
            %0 = COPY %4
            CBNZX %4, %bb.1
            bb.2:
            RET_ReallyLR",
            each(0..4, |n| format!("%{n}:gpr64 = LDRXui %9, {n}")),
            each(0..3, |n| format!("STRXui %{n}, %9, {n}")),
        ),
    );
    case.allocate().assert_adds(Added { moves: 3, ..NOTHING });
    assert_eq!(case.allocate_without(Technique::Hoisting).added().moves, 4);
}

#[test]
fn cold_edges_with_the_same_code_share_a_block() {
    let arm = |block: usize| {
        format!(
            "bb.{block}:
            successors: %bb.4(1), %bb.{}(99)
            {CLOBBER_ALL}
            JCC_1 %bb.4, 4, implicit undef $eflags",
            block + 1
        )
    };
    let code = Case::new(&format!(
        "bb.0:
        successors: %bb.4(9), %bb.1(1)
        {}
        JCC_1 %bb.4, 4, implicit undef $eflags
        {}
        bb.3:
        RET 0
        bb.4:
        {}
        RET 0",
        load(0),
        each(1..3, arm),
        store(0),
    ))
    .allocate();
    assert_eq!((code.split_edges().len(), code.added().reloads), (1, 1), "{code}");
}

#[test]
fn a_counter_in_a_crowded_loop_is_updated_in_its_slot_and_takes_no_register() {
    let code = Case::new(&format!(
        "{}
        bb.1:
        %0 = IMUL64rr %0, %1, implicit-def dead $eflags
        %1 = IMUL64rr %1, %0, implicit-def dead $eflags
        {}
        %2 = DEC64r %2, implicit-def $eflags
        JCC_1 %bb.1, 5, implicit $eflags
        bb.2:
        RET 0",
        each(0..3, load),
        each(0..2, store),
    ))
    .only("rax rcx")
    .allocate();
    code.assert_adds_in(&[1], Added { folds: 1, ..NOTHING });
    assert_eq!(code.all("DEC64m").len(), 1, "{code}");
}

#[test]
fn an_invariant_load_that_a_loop_has_no_register_for_is_folded_into_its_user() {
    let code = Case::new(&format!(
        "%0:gr64 = MOV64rm $rip, 1, $noreg, &constant, $noreg :: (dereferenceable invariant load (s64))
        bb.1:
        {CLOBBER_ALL}
        {}
        %1 = ADD64rr %1, %0, implicit-def dead $eflags
        {}
        JCC_1 %bb.1, 5, implicit undef $eflags
        bb.2:
        RET 0",
        load(1),
        store(1),
    ))
    .allocate();
    code.assert_adds_in(&[1], Added { folds: 1, ..NOTHING });
}

#[test]
fn an_invariant_load_that_is_read_throughout_a_crowded_stretch_keeps_its_register() {
    let code = Case::new(&format!(
        "%20:gr64 = MOV64rm $rip, 1, $noreg, &got, $noreg :: (dereferenceable invariant load (s64))
        {}
        {}",
        each(0..10, |n| format!("%{n}:gr64 = MOV64rm %20, 1, $noreg, 0, $noreg")),
        each(0..10, store),
    ))
    .only("rax rcx rdx rsi")
    .allocate();
    // Ahead of its last use the stretch is as good as over, and the cheapest victim may go.
    assert!(code.added().remats <= 1, "{code}");
}

#[test]
fn a_cold_call_that_redoes_a_sum_costs_the_hot_path_only_the_copy_of_its_operand() {
    let code = Case::new(&format!(
        "bb.0:
        successors: %bb.2(1000), %bb.1(1)
        liveins: $r8, $rsi
        %0:gr64 = COPY $r8
        %1:gr64 = COPY $rsi
        %2:gr64 = COPY %0
        %2 = ADD64rr %2, %1, implicit-def $eflags
        JCC_1 %bb.2, 3, implicit $eflags
        bb.1:
        $rdi = COPY %0
        $rsi = COPY %1
        {CALL}, implicit $rdi, implicit $rsi, implicit-def $rax
        %2 = COPY $rax
        bb.2:
        $r8 = COPY %2
        RET 0, $r8"
    ))
    .allocate();
    code.assert_adds_in(&[0, 2], Added { moves: 1, ..NOTHING });
}
