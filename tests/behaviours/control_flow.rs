//! Graphs that leave little room for edge code, under more pressure than there are registers.

use crate::case::{CALL, CLOBBER_ALL, Case, NOTHING, X86, each, load, store};

const FEW: &str = "rax rcx rdx";

/// Updates all five values, in an order of its own, so that no two blocks agree on their places.
fn churn(turn: usize) -> String {
    each(0..5, |n| format!("%{0} = ADD64rr %{0}, %{1}", (n + turn) % 5, (n + 2 * turn + 1) % 5))
}

#[test]
fn an_irreducible_loop_is_allocated_under_pressure() {
    let code = Case::new(&format!(
        "{}
        JCC_1 %bb.2, 4, implicit undef $eflags
        bb.1:
        {}
        JCC_1 %bb.3, 4
        bb.2:
        {}
        JCC_1 %bb.1, 4
        bb.3:
        {}",
        each(0..5, load),
        churn(1),
        churn(2),
        each(0..5, store),
    ))
    .only(FEW)
    .allocate();
    assert!(code.added_in(&[1, 2]).spills + code.added_in(&[1, 2]).folds > 0, "{code}");
}

#[test]
fn an_irreducible_loop_that_fits_gets_no_code() {
    let code = Case::new(&format!(
        "{}
        JCC_1 %bb.2, 4, implicit undef $eflags
        bb.1:
        %0 = ADD64rr %0, %1
        JCC_1 %bb.3, 4
        bb.2:
        %1 = ADD64rr %1, %2
        JCC_1 %bb.1, 4
        bb.3:
        {}",
        each(0..3, load),
        each(0..3, store),
    ))
    .only(FEW)
    .allocate();
    code.assert_adds(NOTHING);
}

/// An interpreter whose every handler ends in a jump to any other.
fn threaded_code(handlers: usize) -> Case {
    let targets: Vec<_> = (1..=handlers + 1).map(|block| format!("%bb.{block}")).collect();
    let successors = format!("successors: {}", targets.join(", "));
    let handler = |n| format!("bb.{n}:\n{successors}\n{}\nJMP64r %{}", churn(n), n % 5);
    Case::new(&format!(
        "{successors}\n{}\nJMP64r %0\n{}\nbb.{}:\n{}",
        each(0..5, load),
        each(1..=handlers, handler),
        handlers + 1,
        each(0..5, store),
    ))
}

#[test]
fn computed_goto_under_pressure_splits_no_edge() {
    let code = threaded_code(6).only(FEW).allocate();
    assert!(!code.allocation.slots.is_empty());
    assert_eq!(code.split_edges(), []);
}

#[test]
fn computed_goto_that_fits_gets_no_code_in_its_handlers() {
    threaded_code(6).allocate().assert_adds_in(&[1, 2, 3, 4, 5, 6], NOTHING);
}

#[test]
fn the_code_for_a_dispatch_grows_with_its_handlers_and_not_its_edges() {
    let size = |handlers| threaded_code(handlers).only(FEW).allocate().allocation.insts.len();
    assert!(size(100) < 12 * size(10));
}

/// Blocks 1 and 2 go on to 3 or 4, the first through a table and the second by `second_jump`.
fn jump_table(second_jump: &str) -> Case {
    let table = "jumpTable:
  kind: block-address
  entries:
    - { id: 0, blocks: ['%bb.3', '%bb.4'] }";
    let body = format!(
        "{}
        JCC_1 %bb.2, 4, implicit undef $eflags
        bb.1:
        successors: %bb.3, %bb.4
        {}
        JMP64m $noreg, 8, %0, %jump-table.0, $noreg
        bb.2:
        successors: %bb.3, %bb.4
        {}
        {second_jump}
        bb.3:
        {}
        bb.4:
        {}",
        each(0..5, load),
        churn(1),
        churn(2),
        churn(3),
        each(0..5, store),
    );
    Case::on(X86, table, &body).only(FEW)
}

#[test]
fn no_edge_through_a_shared_jump_table_is_split() {
    let code = jump_table("JMP64m $noreg, 8, %1, %jump-table.0, $noreg").allocate();
    assert!(!code.allocation.slots.is_empty());
    assert!(code.split_edges().iter().all(|&(from, _)| from != 1 && from != 2), "{code}");
}

#[test]
fn a_jump_table_and_a_branch_may_share_their_targets() {
    let code = jump_table("JCC_1 %bb.4, 4").allocate();
    assert!(!code.allocation.slots.is_empty());
}

#[test]
fn an_output_of_asm_goto_is_stored_on_the_label_path_too() {
    let code = Case::new(&format!(
        "INLINEASM_BR &a, 0, def %0:gr64, %bb.2
        JMP_1 %bb.1
        bb.1:
        {CLOBBER_ALL}
        bb.2:
        {CLOBBER_ALL}
        {}",
        store(0)
    ))
    .allocate();
    assert!(code.added().spills > 0, "{code}");
    code.assert_adds_in(&[0], NOTHING);
}

#[test]
fn a_cold_call_puts_no_reload_or_store_on_the_hot_path() {
    for call in [CALL, CLOBBER_ALL] {
        let code = Case::new(&format!(
            "{}
            bb.1:
            successors: %bb.2(1), %bb.3(999)
            {}
            JCC_1 %bb.3, 4
            bb.2:
            {call}
            bb.3:
            successors: %bb.1(99), %bb.4(1)
            {}
            JCC_1 %bb.1, 4
            bb.4:",
            each(0..5, load),
            churn(1),
            churn(2),
        ))
        .only("rax rcx rdx rsi rbx")
        .allocate();
        code.assert_adds_in(&[1, 3], NOTHING);
    }
}

#[test]
fn a_dispatch_that_cannot_be_reached_does_not_bring_its_targets_to_life() {
    let dispatch = "successors: %bb.2, %bb.3\n JMP64r undef %0:gr64";
    let body = format!("JMP_1 %bb.3\n bb.1:\n {dispatch}\n bb.2:\n {dispatch}\n bb.3:\n RET 0");
    assert_eq!(Case::new(&body).allocate().all("JMP64r").len(), 0);
}

#[test]
fn a_block_that_cannot_be_reached_is_emptied() {
    let body = format!("JMP_1 %bb.2\nbb.1:\n{}\nbb.2:\nRET 0", store(0).replace("%0", "%0:gr64"));
    let code = Case::new(&body).allocate();
    assert!(code.allocation.blocks[1].insts.is_empty());
}

#[test]
fn a_phi_behind_a_dispatch_does_not_take_a_slot_that_another_exit_reads() {
    // The constant goes to the slot of %0's phi ahead of the jump, where %1 is still live.
    let code = Case::new(&format!(
        "successors: %bb.1, %bb.2, %bb.3
        {}
        %0:gr64 = MOV64ri 5
        JMP64r %1
        bb.1:
        RET 0, %1
        bb.2:
        successors: %bb.2, %bb.3
        {}
        JMP64r %0
        bb.3:
        RET 0, %0",
        load(1),
        load(0),
    ))
    .only("rax")
    .allocate();
    assert_eq!(code.allocation.slots.len(), 2, "{code}");
}
