//! Edges that lead elsewhere than the input's.

use crate::case::{At, Case, def};
use regalloc_core::CheckErrorKind::{ControlFlow, Value};
use regalloc_core::ir::{AllocatedBlock, BlockId, Operand, Origin, Successor};

const ENTRY: BlockId = BlockId::new(0);
const ARM: BlockId = BlockId::new(1);
const JOIN: BlockId = BlockId::new(2);

fn triangle() -> Case {
    Case::new(
        "bb.0:
         successors: %bb.2, %bb.1
         liveins: $rdi
         %0:gr64 = COPY $rdi
         TEST64rr %0, %0, implicit-def $eflags
         JCC_1 %bb.2, 5, implicit $eflags
         bb.1:
         MOV32mi %0, 1, $noreg, 0, $noreg, 1
         bb.2:
         MOV64mi32 %0, 1, $noreg, 0, $noreg, 2
         RET 0",
    )
}

/// The triangle with a new block on the edge that skips the arm.
fn split_triangle() -> (Case, BlockId) {
    let mut case = triangle();
    let new = BlockId::new(case.allocation.blocks.len());
    let mut block = AllocatedBlock::default();
    block.successors = vec![Successor::new(JOIN)];
    block.live_ins = case.allocation.blocks[JOIN].live_ins.clone();
    block.split_edge = Some((ENTRY, JOIN));
    case.allocation.blocks.push(block);
    case.allocation.layout.push(new);
    case.allocation.blocks[ENTRY].successors[0].block = new;
    case.operands(case.find("JCC_1"))[0] = Operand::Block(new);
    case.emit(At(new, 0), Origin::Jump, "JMP_1", &[Operand::Block(JOIN)]);
    case.is_accepted();
    (case, new)
}

#[test]
fn a_branch_keeps_its_target() {
    let mut case = triangle();
    case.operands(case.find("JCC_1"))[0] = Operand::Block(ARM);
    case.is_rejected(ControlFlow, "does not stand for block 2");
}

#[test]
fn a_block_keeps_its_successors() {
    let mut case = triangle();
    case.allocation.blocks[ARM].successors[0].block = ENTRY;
    case.is_rejected(ControlFlow, "expected an edge to block 2, found one to 0");
    case.allocation.blocks[ARM].successors.clear();
    case.is_rejected(ControlFlow, "expected 1 successors, found 0");
}

#[test]
fn the_layout_keeps_each_fall_through() {
    let mut case = triangle();
    case.allocation.layout = vec![ENTRY, JOIN, ARM];
    case.is_rejected(ControlFlow, "falls through to block 1");
}

#[test]
fn the_layout_has_each_block_once_and_the_entry_first() {
    let layouts = [
        (vec![ENTRY, ARM], "not laid out"),
        (vec![ENTRY, ARM, JOIN, JOIN], "laid out twice"),
        (vec![JOIN, ENTRY, ARM], "before the entry"),
    ];
    for (layout, words) in layouts {
        let mut case = triangle();
        case.allocation.layout = layout;
        case.is_rejected(ControlFlow, words);
    }
}

#[test]
fn a_branch_does_not_bypass_the_block_on_its_edge() {
    let (mut case, _) = split_triangle();
    case.operands(case.find("JCC_1"))[0] = Operand::Block(JOIN);
    case.is_rejected(ControlFlow, "does not stand for block 3");
}

#[test]
fn a_new_block_goes_on_to_the_end_of_its_edge() {
    let (mut case, new) = split_triangle();
    case.operands(At(new, 0))[0] = Operand::Block(ARM);
    case.is_rejected(ControlFlow, "is not the jump from a new block to its successor");
    case.remove(At(new, 0));
    case.is_rejected(ControlFlow, "falls through to block 2");
}

#[test]
fn an_unsplittable_edge_is_not_split() {
    let (mut case, _) = split_triangle();
    case.function.blocks[ENTRY].successors[0].splittable = false;
    case.is_rejected(ControlFlow, "cannot be split");
}

#[test]
fn a_jump_is_not_led_round_a_block_that_checks_its_target() {
    let body = "bb.0:
        successors: %bb.1
        %0:gr64 = RDFSBASE64
        JMP64r %0
        bb.1:
        CMP64ri32 %0, %bb.1, implicit-def $eflags
        RET 0";
    let (entry, target, new) = (BlockId::new(0), BlockId::new(1), BlockId::new(2));
    let mut case = Case::new(body);
    case.function.blocks[entry].successors[0].splittable = true;
    let mut block = case.allocation.blocks[target].clone();
    (block.insts, block.split_edge) = (Default::default(), Some((entry, target)));
    block.successors = case.allocation.blocks[entry].successors.clone();
    case.allocation.blocks.push(block);
    case.allocation.layout.insert(1, new);
    case.allocation.blocks[entry].successors[0].block = new;
    case.is_rejected(ControlFlow, "block 1 can tell that the jump went to 2");
}

#[test]
fn the_code_on_an_edge_counts() {
    let (mut case, new) = split_triangle();
    let address = case.reg(case.find("MOV64mi32"), 0);
    case.emit(At(new, 0), Origin::Undefined, "IMPLICIT_DEF", &[def(address)]);
    case.is_rejected(Value, "MOV64mi32 reads %0");
}

#[test]
fn a_block_that_cannot_be_reached_is_empty() {
    let mut case = Case::new("bb.0:\nRET 0\nbb.1:\nRET 0");
    case.emit_move(At(BlockId::new(1), 0), case.named("rax"), case.named("rcx"));
    case.is_rejected(ControlFlow, "cannot be reached");
}

#[test]
fn a_new_block_may_be_shared_only_by_ordinary_branches_to_its_end() {
    let shared = |branch: &str| {
        let mut case = Case::new(&format!(
            "bb.0:
             successors: %bb.3, %bb.1
             JCC_1 %bb.3, 5, implicit undef $eflags
             bb.1:
             successors: %bb.3, %bb.2
             {branch}
             bb.2:
             RET 0
             bb.3:
             RET 0"
        ));
        let (end, new) = (BlockId::new(3), BlockId::new(4));
        let mut block = AllocatedBlock::default();
        (block.successors, block.split_edge) = (vec![Successor::new(end)], Some((ENTRY, end)));
        case.allocation.blocks.push(block);
        case.allocation.layout.push(new);
        for from in [ENTRY, ARM] {
            case.function.blocks[from].successors[0].splittable = true;
            case.allocation.blocks[from].successors[0].block = new;
        }
        let named = case.allocation.operands.iter_mut().filter(|it| **it == Operand::Block(end));
        named.for_each(|it| *it = Operand::Block(new));
        case.emit(At(new, 0), Origin::Jump, "JMP_1", &[Operand::Block(end)]);
        case
    };
    let mut case = shared("JCC_1 %bb.3, 4, implicit undef $eflags");
    case.is_accepted();
    case.allocation.blocks[BlockId::new(4)].split_edge = Some((JOIN, BlockId::new(3)));
    case.is_rejected(ControlFlow, "expected an edge to block 3, found one to 4");
    shared("JMP64r undef $rax")
        .is_rejected(ControlFlow, "expected an edge to block 3, found one to 4");
}
