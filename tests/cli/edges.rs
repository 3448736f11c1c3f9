//! Which edges there are, and which of them can be split.

use crate::{TARGET, document, parse};
use regalloc_core::mir;

/// Each block's successors by position, with `!` after those that cannot be split.
fn edges(header: &str, body: &str) -> Vec<String> {
    let blocks = parse(&document(header, body)).blocks.into_iter();
    let mark = |splittable| if splittable { "" } else { "!" };
    let lists = blocks.map(|block| {
        let edges = block.successors.iter();
        edges.map(|edge| format!("{}{}", edge.block.index(), mark(edge.splittable))).collect()
    });
    lists.map(|edges: Vec<_>| edges.join(" ")).collect()
}

pub const TABLE: &str =
    "jumpTable:\n  entries:\n    - id: 0\n      blocks: [ '%bb.2', '%bb.3', '%bb.2' ]\n";

/// The address of the table is taken in block 0, and block 1 jumps through it.
pub const SWITCH: &str = "bb.0:
    %table:gr64 = LEA64r $rip, 1, $noreg, %jump-table.0, $noreg
    bb.1:
    successors: %bb.2, %bb.3
    %to:gr64 = MOVSX64rm32 %table, 4, $rdi, 0, $noreg
    %to = ADD64rr %to, %table
    JMP64r %to
    bb.2:
    RET 0
    bb.3:
    RET 0";

#[test]
fn implied_successors_are_the_named_blocks_and_the_next() {
    let body = "bb.0:
        JCC_1 %bb.5.exit, 4
        bb.9:
        JCC_1 %bb.0, 4
        JMP_1 %bb.0
        bb.2:
        successors:
        CALL64pcrel32 &abort, csr_64
        bb.5.exit:
        RET 0";
    assert_eq!(edges("", body), ["3 1", "0", "", ""]);
}

#[test]
fn a_repeated_successor_has_the_sum_of_its_weights() {
    let function = parse(&document("", "bb.0:\nsuccessors: %bb.1(0x10), %bb.1(3)\nbb.1:\nRET 0"));
    let weights: Vec<_> = function.blocks[0].successors.iter().map(|edge| edge.weight).collect();
    assert_eq!(weights, [Some(19)]);
}

#[test]
fn a_table_with_one_traced_jump_can_be_split() {
    assert_eq!(edges(TABLE, SWITCH)[1], "2 3");
}

#[test]
fn a_computed_goto_cannot_be_split_even_to_the_next_block() {
    assert_eq!(edges("", &SWITCH.replace("%jump-table.0", "@labels"))[1], "2! 3!");
}

#[test]
fn a_table_that_another_jump_may_use_cannot_be_split() {
    for jump in ["JMP64m %table, 8, $rdi, 0, $noreg", "JMP64r $rax"] {
        let edges = edges(TABLE, &format!("{SWITCH}\nbb.4:\nsuccessors: %bb.2, %bb.3\n{jump}"));
        assert_eq!([&edges[1], &edges[4]], ["2! 3!", "2! 3!"], "{jump}");
    }
}

#[test]
fn a_table_that_is_not_certain_cannot_be_split() {
    assert_eq!(edges(&TABLE.replace("%bb.3", "%bb.0"), SWITCH)[1], "2! 3!");
    assert_eq!(
        edges(TABLE, &format!("{SWITCH}\nbb.4:\n%table = COPY $rax\nJMP_1 %bb.1"))[1],
        "2! 3!"
    );
}

#[test]
fn an_edge_that_is_both_named_and_in_the_table_cannot_be_split() {
    assert_eq!(edges(TABLE, &SWITCH.replace("JMP64r", "JCC_1 %bb.3, 4\nJMP64r"))[1], "2 3!");
}

#[test]
fn asm_goto_ends_its_block() {
    let body = "bb.0:
        successors: %bb.3, %bb.1, %bb.2
        INLINEASM_BR &\"\", 0, 13, %bb.1
        $eax = MOV32ri 1
        INLINEASM_BR &\"\", 0, 13, %bb.2, 13, %bb.3
        JMP_1 %bb.3
        bb.1:
        RET 0
        bb.2:
        RET 0
        bb.3:
        RET 0";
    assert_eq!(edges("", body)[..3], ["1 3", "2 5 4", "5"]);
    assert_eq!(edges("", &body.replace("successors", ";"))[..3], ["1 3", "2 4 5", "5"]);
}

#[test]
fn an_undescribed_branch_is_a_terminator_and_needs_its_successors_listed() {
    let body =
        "bb.0:\nsuccessors: %bb.2\nNEWJUMP %bb.2\nbb.1:\nsuccessors: %bb.0\nNEWJUMP $rax\nbb.2:";
    assert_eq!(edges("", body), ["2", "0!", ""]);
    assert!(parse(&document("", body)).insts.iter().all(|inst| inst.is_terminator()));
    let error = mir::parse(&TARGET, &document("", &body.replace("successors", ";"))).unwrap_err();
    assert!(error.message.contains("must list `successors:`"), "{error}");
}
