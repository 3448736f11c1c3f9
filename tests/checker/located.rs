//! Operands that are only located, and roots that a call changes in place.

use crate::case::Case;
use crate::written::x86;
use regalloc_core::CheckErrorKind::{Class, Overlap, Slot, Tie, Value};
use regalloc_core::ir::{Flags, InstId, Operand, SlotId};

/// Two roots in slots, and state for deoptimisation: the first root again, and a value in a register.
const STATEPOINT: &str = "
    %0:gr64@rax = MOV64rm $rsp, 1, $noreg, 0, $noreg
    %1:gr64@r12 = MOV64rm $rsp, 1, $noreg, 8, $noreg
    %2:gr64@rbx = MOV64rm $rsp, 1, $noreg, 16, $noreg
    + [spill 8] MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rax
    + [spill 8] MOV64mr %stack.1, 1, $noreg, 0, $noreg, $r12
    <before>
    %3:gr64@rax, %4:gr64@r12 = COLLECT %0@rax, %2@rbx, %0@rax, %1@r12, csr_64
    + [reload 8] $rax = MOV64rm %stack.0, 1, $noreg, 0, $noreg
    + [reload 8] $r12 = MOV64rm %stack.1, 1, $noreg, 0, $noreg
    MOV64mr %3@rax, 1, $noreg, 0, $noreg, %4@r12
    RET 0";

/// The positions of the statepoint's operands.
const RESULTS: [usize; 2] = [0, 1];
const STATE: [usize; 2] = [2, 3];
const ROOTS: [usize; 2] = [4, 5];

fn statepoint(changes: &[(&str, &str)]) -> Case {
    let mut case = x86(STATEPOINT, changes);
    let operands = case.function.insts[InstId::new(3)].operands.range();
    for (position, operand) in case.function.operands[operands].iter_mut().enumerate() {
        let Operand::Reg(operand) = operand else { continue };
        operand.flags |= Flags::LOCATED;
        operand.tied_to = ROOTS.iter().position(|&it| it == position).map(|it| it as _);
    }
    for (position, slot) in [RESULTS, ROOTS].iter().flat_map(|it| it.iter().zip(0..)) {
        put_in_slot(&mut case, *position, slot);
    }
    put_in_slot(&mut case, STATE[0], 0);
    case
}

fn operand(case: &mut Case, position: usize) -> &mut Operand {
    let at = case.first(|inst| inst.opcode.is_none());
    &mut case.operands(at)[position]
}

fn put_in_slot(case: &mut Case, position: usize, slot: usize) {
    *operand(case, position) = Operand::Slot(SlotId::new(slot));
}

fn put_in_register(case: &mut Case, position: usize, name: &str, flags: Flags) {
    *operand(case, position) = Operand::physical(case.named(name), flags);
}

#[test]
fn values_are_located_in_slots_and_in_registers_that_last() {
    statepoint(&[]).is_accepted();
}

#[test]
fn a_located_value_is_where_the_record_says() {
    let mut case = statepoint(&[]);
    put_in_register(&mut case, STATE[1], "r13", Flags::empty());
    case.is_rejected(Value, "%2");
    let unstored = ("+ [spill 8] MOV64mr %stack.1, 1, $noreg, 0, $noreg, $r12", "");
    statepoint(&[unstored]).is_rejected(Value, "%1");
}

#[test]
fn a_located_register_outlasts_the_call() {
    let case = statepoint(&[("%2:gr64@rbx", "%2:gr64@rcx"), ("%2@rbx", "%2@rcx")]);
    case.is_rejected(Overlap, "does not outlast");
}

#[test]
fn a_located_register_is_whole_and_keeps_its_name() {
    let mut case = statepoint(&[]);
    put_in_register(&mut case, STATE[1], "ebx", Flags::empty());
    case.is_rejected(Class, "");
    put_in_register(&mut case, STATE[1], "rbx", Flags::RENAMABLE);
    case.is_rejected(Class, "a later pass may choose another");
}

#[test]
fn a_located_slot_is_large_enough() {
    let mut case = statepoint(&[]);
    case.allocation.slots[1].bytes = 4;
    case.is_rejected(Slot, "has 4 bytes");
}

#[test]
fn a_root_is_changed_in_place() {
    let mut case = statepoint(&[]);
    put_in_slot(&mut case, RESULTS[0], 1);
    put_in_slot(&mut case, RESULTS[1], 0);
    case.is_rejected(Tie, "%0 is not in the slot of the root %3");
    let mut case = statepoint(&[]);
    put_in_slot(&mut case, STATE[1], 1);
    case.is_rejected(Overlap, "%2 is in the slot of the root %4");
    let mut case = statepoint(&[]);
    put_in_register(&mut case, RESULTS[1], "r12", Flags::DEF);
    put_in_register(&mut case, ROOTS[1], "r12", Flags::empty());
    case.is_rejected(Class, "must be in a slot");
}

#[test]
fn state_that_is_a_root_too_moves_with_it() {
    let mut case = statepoint(&[("<before>", "+ $r13 = COPY $rax")]);
    put_in_register(&mut case, STATE[0], "r13", Flags::empty());
    case.is_rejected(Tie, "is not in the slot of the root");
}

#[test]
fn a_copy_of_a_root_from_before_the_call_is_stale() {
    let reload = ("+ [reload 8] $r12 = MOV64rm %stack.1, 1, $noreg, 0, $noreg", "");
    statepoint(&[reload]).is_rejected(Value, "MOV64mr reads %4 from $r12");
}

#[test]
fn two_roots_are_two_values_afterwards() {
    let crossed = ("$r12 = MOV64rm %stack.1", "$r12 = MOV64rm %stack.0");
    statepoint(&[crossed]).is_rejected(Value, "MOV64mr reads %4");
}

/// A value is found in its home, and a constant is located without being made.
const AT_HOME: &str = "
    %0:gr64@rax = FIND undef %0@rax
    + [reload 8] $rax = MOV64rm %stack.0, 1, $noreg, 0, $noreg
    <later>
    %1:gr64@rcx = MOV64ri 5
    %2:gr64@rdx = MOV64ri 6
    RET 0, %0@rax, %1@rcx";

fn at_home(changes: &[(&str, &str)], constant: usize) -> Case {
    let mut case = x86(AT_HOME, changes);
    let last = case.function.operands.len() - 1;
    for (position, flags) in
        [(0, Flags::LOCATED), (1, Flags::LOCATED), (last, Flags::LOCATED | Flags::OR_CONSTANT)]
    {
        let Operand::Reg(operand) = &mut case.function.operands[position] else { unreachable!() };
        operand.flags |= flags;
    }
    [0, 1].into_iter().for_each(|position| put_in_slot(&mut case, position, 0));
    *case.allocation.operands.last_mut().unwrap() = Operand::Constant(InstId::new(constant));
    case
}

#[test]
fn a_located_constant_is_the_right_one() {
    at_home(&[], 1).is_accepted();
    at_home(&[], 2).is_rejected(Value, "%1");
    at_home(&[], 0).is_rejected(Value, "%1");
}

#[test]
fn nothing_writes_a_home() {
    let stored = ("<later>", "+ [spill 8] MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rax");
    at_home(&[stored], 1).is_rejected(Overlap, "is a home");
}
