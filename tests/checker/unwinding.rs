//! Edges that leave from a call, for a landing pad.

use crate::case::Case;
use crate::written::x86;
use regalloc_core::CheckErrorKind::{ControlFlow, LiveIn, Stream, Value};
use regalloc_core::ir::{AllocatedBlock, BlockId, Successor};
use regalloc_core::tables::Traits;

const PAD: BlockId = BlockId::new(3);

/// Two calls share a pad, which reads one value from a register and one from a slot. Each call
/// ends its block, and writes the registers in which the unwinder hands over the exception.
const SHARED_PAD: &str = "
    bb.0:
    successors: %bb.1, %bb.3
    %0:gr64@rbx = MOV64rm $rsp, 1, $noreg, 0, $noreg
    %1:gr64@rcx = MOV64rm $rsp, 1, $noreg, 8, $noreg
    + [spill 8] MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rcx
    <before the first call>
    CALL64pcrel32 &f, csr_64, implicit-def $rax, implicit-def $rdx
    <after the first call>
    bb.1:
    successors: %bb.2, %bb.3
    <between the calls>
    CALL64pcrel32 &g, csr_64, implicit-def $rax, implicit-def $rdx
    bb.2:
    RET 0
    bb.3:
    liveins: $rax, $rdx
    <before the label>
    EH_LABEL <mcsymbol pad>
    + [reload 8] $rsi = MOV64rm %stack.0, 1, $noreg, 0, $noreg
    - %2:gr64 = COPY $rax
    MOV64mr %0@rbx, 1, $noreg, 0, $noreg, %1@rsi
    MOV64mr %2@rax, 1, $noreg, 0, $noreg, $rdx
    RET 0";

const SPILL: &str = "+ [spill 8] MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rcx";
const RELOAD: &str = "+ [reload 8] $rsi = MOV64rm %stack.0, 1, $noreg, 0, $noreg";

fn shared_pad(changes: &[(&str, &str)]) -> Case {
    let mut case = x86(SHARED_PAD, changes);
    for inst in &mut case.function.insts {
        inst.traits |= match inst.opcode.map(|opcode| case.target.opcodes[opcode].name) {
            Some("CALL64pcrel32") => Traits::LEAVES,
            Some("EH_LABEL") => Traits::LANDS,
            _ => Traits::empty(),
        };
    }
    case
}

#[test]
fn a_pad_finds_values_in_saved_registers_and_slots() {
    shared_pad(&[]).is_accepted();
}

#[test]
fn a_register_that_the_call_clobbers_carries_nothing_to_the_pad() {
    let case = shared_pad(&[(RELOAD, ""), ("%1@rsi", "%1@rcx")]);
    case.is_rejected(Value, "clobbered by `CALL64pcrel32");
}

#[test]
fn the_unwinder_writes_its_registers_whatever_the_call_preserves() {
    let keeping_in = |reg: &str| {
        let mask = ("csr_64,", "csr_64_rt_allregs,");
        let (def, read) = (format!("%0:gr64@{reg}"), format!("%0@{reg}"));
        shared_pad(&[mask, mask, ("%0:gr64@rbx", &def), ("%0@rbx", &read)])
    };
    keeping_in("rdi").is_accepted();
    keeping_in("rdx").is_rejected(Value, "MOV64mr reads %0 from $rdx");
}

#[test]
fn a_spill_after_the_call_is_too_late() {
    let in_saved = [("%1:gr64@rcx", "%1:gr64@r12"), (SPILL, "")];
    let spill = &SPILL.replace("$rcx", "$r12");
    let spilled = |hole| shared_pad(&[in_saved[0], in_saved[1], (hole, spill)]);
    spilled("<before the first call>").is_accepted();
    spilled("<after the first call>").is_rejected(Stream, "follows a terminator");
    spilled("<between the calls>").is_rejected(Value, "on a path from block 0");
}

#[test]
fn all_calls_leave_a_shared_pad_the_same_state() {
    let moved = ("<between the calls>", "+ $r12 = COPY $rbx");
    shared_pad(&[moved]).is_accepted();
    shared_pad(&[moved, ("%0@rbx", "%0@r12")]).is_rejected(Value, "on a path from block 0");
    let reused = SPILL.replace("$rcx", "$rbx");
    shared_pad(&[("<between the calls>", &reused)]).is_rejected(Value, "MOV64mr reads %1");
}

#[test]
fn nothing_stands_ahead_of_the_label() {
    let case = shared_pad(&[(RELOAD, ""), ("<before the label>", RELOAD)]);
    case.is_rejected(ControlFlow, "control arrives here, past `MOV64rm");
}

#[test]
fn no_block_stands_ahead_of_the_pad() {
    let mut case = shared_pad(&[]);
    let (entry, new) = (BlockId::new(0), BlockId::new(case.allocation.blocks.len()));
    let mut block = AllocatedBlock::default();
    (block.successors, block.split_edge) = (vec![Successor::new(PAD)], Some((entry, PAD)));
    case.allocation.blocks.push(block);
    case.allocation.layout.insert(PAD.index(), new);
    case.allocation.blocks[entry].successors[1].block = new;
    case.is_rejected(ControlFlow, "the edge to block 3 cannot be split");
}

#[test]
fn the_pad_keeps_the_exception_until_it_is_read() {
    let into_rax = RELOAD.replace("$rsi", "$rax");
    let case = shared_pad(&[(RELOAD, &into_rax), ("%1@rsi", "%1@rax")]);
    case.is_rejected(Value, "MOV64mr reads %2 from $rax");
}

#[test]
fn the_pad_lists_what_the_unwinder_restores() {
    let mut case = shared_pad(&[]);
    case.allocation.blocks[PAD].live_ins = vec![case.named("rax"), case.named("rdx")];
    case.is_rejected(LiveIn, "not a live-in of block 3");
}

#[test]
fn a_funclet_finds_values_only_in_slots() {
    let as_funclet = |changes: &[(&str, &str)], live_ins: &[&str]| {
        let mut case = shared_pad(changes);
        case.function.blocks[PAD].is_cleared = true;
        case.allocation.blocks[PAD].live_ins = live_ins.iter().map(|it| case.named(it)).collect();
        case
    };
    as_funclet(&[], &["rax", "rdx", "rbx"]).is_rejected(LiveIn, "no register lasts");
    as_funclet(&[], &["rax", "rdx"]).is_rejected(LiveIn, "not a live-in of block 3");
    as_funclet(&[("MOV64mr %0@rbx", "MOV64mr %1@rsi")], &["rax", "rdx"]).is_accepted();
}
