//! What the writer changes, and what it leaves.

use crate::edges::{SWITCH, TABLE};
use crate::{EXAMPLE, TARGET, allocated, assert_has, document, parse};
use regalloc_core::Allocator;
use regalloc_core::ir::{AllocatedBlock, Allocation, BlockId, Operand};
use regalloc_core::mir::{self, Module, Options, Source};

fn example_with(header: &str) -> String {
    allocated(&EXAMPLE.replace("body: |", &format!("{header}body: |")))
}

/// The output for `text` if the allocator had put a block on the edge `from` -> `to`.
fn with_split_edge(text: String, from: usize, to: usize) -> String {
    let source = Source::new(text);
    let module = Module::new(&TARGET, &source, Options::default()).unwrap();
    let input = module.read(0).unwrap();
    let mut allocation: Allocation = Allocator::new(&TARGET).allocate(input.function()).unwrap();
    let (new, to) = (BlockId::new(allocation.blocks.len()), BlockId::new(to));
    let mut block = AllocatedBlock::default();
    block.split_edge = Some((BlockId::new(from), to));
    allocation.blocks.push(block);
    allocation.layout.push(new);
    for operand in allocation.operands.iter_mut().filter(|o| **o == Operand::Block(to)) {
        *operand = Operand::Block(new);
    }
    input.write(&allocation)
}

#[test]
fn the_header_is_kept_but_for_what_is_no_longer_true() {
    let output = example_with(
        "# a remark\nfutureKey: [ 1, { a: 'b' } ]\nregisters:\n  - { id: 0, class: gr8 }\n\
         liveins:\n  - { reg: '$rdi', virtual-reg: '%0' }\n\
         callSites:\n  - { bb: 1, offset: 2, fwdArgRegs: [] }\n",
    );
    assert_has(
        &output,
        "# a remark\nfutureKey: [ 1, { a: 'b' } ]\nregisters:       []\n\
         liveins:\n  - { reg: '$rdi', virtual-reg: '' }\ncallSites:       []\n",
    );
}

#[test]
fn slots_follow_the_existing_stack_objects() {
    let slot = |id| format!("{{ id: {id}, type: spill-slot, size: 8, alignment: 8 }}");
    let cases = [
        ("", format!("stack:\n  - {}\nbody:", slot(0))),
        ("stack: []\n", format!("stack:\n  - {}\nbody:", slot(0))),
        ("stack: [ { id: 4 } ]\n", format!("stack: [ {{ id: 4 }}, {} ]\n", slot(5))),
        ("stack:\n- id: 1\n  size: 4\n", format!("  size: 4\n- {}\nbody:", slot(2))),
    ];
    for (header, expected) in cases {
        assert_has(&example_with(header), &expected);
    }
    assert_has(&example_with("stack: [ { id: 4 } ]\n"), ":: (load (s64) from %stack.5)");
}

#[test]
fn a_block_of_locals_is_listed_in_order_behind_an_anchor() {
    let local = |id, align, at| format!("{{ id: {id}, alignment: {align}, local-offset: {at} }}");
    let with = |objects: [&str; 2]| example_with(&format!("stack: [ {} ]\n", objects.join(", ")));
    let (top, wide, narrow) = (local(1, 8, -8), local(0, 16, -32), local(0, 4, -12));

    let output = with([&wide, &top]);
    assert_has(&output, &format!("stack: [ {top}, {wide}, {{ id: 2, type: spill-slot"));
    assert_has(&output, "{ id: 3, size: 1, alignment: 16 } ]");
    assert_has(&output, "stackProtector: '%stack.3'");

    assert_has(&with([&narrow, &top]), "stackProtector: '%stack.1'");
    assert!(!with([&top, "{ id: 0 }"]).contains("stackProtector"));
}

#[test]
fn a_block_that_grows_up_is_aligned_by_its_first_object() {
    let local = |id, align, at| format!("{{ id: {id}, alignment: {align}, local-offset: {at} }}");
    let output = example_with(&format!("stack: [ {}, {} ]\n", local(0, 64, 64), local(1, 4, 0)));
    assert_has(&output, &format!("stack: [ {}, {}, ", local(1, 64, 0), local(0, 64, 64)));
    assert_has(&output, "stackProtector: '%stack.1'");
}

#[test]
fn rewrites_carry_flags_and_metadata() {
    let text = EXAMPLE
        .replace("= FsFLD0SD", "= nsz FsFLD0SD debug-instr-number 1, debug-location !7")
        .replace("MULSDrr %y, %gain", "nnan MULSDrr %y, %gain, pcsections !3, debug-instr-number 2")
        .replace("$noreg, %y", "$noreg, killed %y :: (store (s64), !range <0x55d0>, !tbaa !1)");
    let output = allocated(&text);
    let after_call = output.split_once("CALL64pcrel32").unwrap().1;
    assert_has(after_call, "= nsz FsFLD0SD debug-location !7\n");
    assert_has(after_call, "= nnan MULSDrm");
    assert_has(after_call, ", pcsections !3, debug-instr-number 2 :: (load (s64) from %stack.0)\n");
    assert_has(after_call, " :: (store (s64), !tbaa !1)\n");
    assert!(!after_call.contains("killed"));
}

#[test]
fn a_block_that_goes_nowhere_says_so() {
    let body = "bb.0.start (align 16):\nJCC_1 %bb.7, 4, implicit undef $eflags
        bb.3:\nsuccessors:\nCALL64pcrel32 &abort, csr_64\nbb.7:\nRET 0";
    let output = allocated(&document("", body));
    assert_has(&output, "  bb.0.start (align 16):\n    successors: %bb.7, %bb.3\n");
    assert_has(&output, "  bb.3:\n    successors:\n");
    assert_has(&output, "  bb.7:\n    RET 0\n");
}

#[test]
fn a_split_edge_redirects_its_jump_table() {
    let output = with_split_edge(document(TABLE, SWITCH), 1, 2);
    assert_has(&output, "blocks: [ '%bb.4', '%bb.3', '%bb.4' ]");
}

#[test]
fn a_block_on_an_asm_gotos_edge_is_marked_as_its_target() {
    let body = "bb.0:\nINLINEASM_BR &\"\", 1, 13, %bb.1\nRET 0\nbb.1:\nRET 0";
    let output = with_split_edge(document("", body), 0, 2);
    assert_has(&output, "13, %bb.3\n\n  bb.2:\n    RET 0");
    assert_has(&output, "bb.3 (inlineasm-br-indirect-target):");
}

#[test]
fn a_listing_needs_no_text() {
    let function = parse(EXAMPLE);
    let allocation = Allocator::new(&TARGET).allocate(&function).unwrap();
    let listing = mir::listing(&TARGET, &function, &allocation);
    assert_has(&allocated(EXAMPLE), &format!("|\n{listing}...\n"));
}
