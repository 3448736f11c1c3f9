//! Where debug instructions are said to find their values.

mod debugger;
mod random;
mod text;

use crate::case::Case;
use crate::written::{with, written, x86};
use regalloc_core::Checker;
use regalloc_core::debug::{Location, Statement, Variable};
use regalloc_core::ir::{Function, InstId, Operand};

/// The numbers among the operands give the variable, its bits and its scope, as far as they go.
fn variable(function: &Function, inst: InstId) -> Option<Variable> {
    let mut numbers = function.operands_of(inst).iter().filter_map(|operand| match *operand {
        Operand::Imm(number) => Some(number as u32),
        _ => None,
    });
    let mut variable = Variable::new(numbers.next()?);
    if let Some((start, end)) = numbers.next().zip(numbers.next()) {
        variable.bits = start..end;
    }
    variable.scope.end = numbers.next().map_or(usize::MAX, |end| end as usize);
    Some(variable)
}

fn locate(Case { target, function, allocation }: &Case) -> Vec<Statement> {
    let statements = Checker::new(target).locate(function, allocation, |id| variable(function, id));
    statements.expect("a sound allocation")
}

/// Each statement as `block.position cause locations`.
#[track_caller]
fn states(case: Case, expected: &[&str]) {
    case.is_accepted();
    let place = |location: &Location| match *location {
        Location::Register(reg) => format!(" ${}", case.target.regs[reg].name),
        Location::Slot { slot, offset, bytes } => {
            format!(" slot{}[{offset}..{}]", slot.index(), offset + bytes)
        }
        _ => " nowhere".to_owned(),
    };
    let show = |statement: &Statement| {
        let Statement { block, position, cause, .. } = statement;
        let places: String = statement.locations().iter().map(place).collect();
        format!("{}.{position} {cause:?}{places}", block.index())
    };
    assert_eq!(locate(&case).iter().map(show).collect::<Vec<_>>(), expected);
}

const SPILLED: &str = "
    %0:sreg@s0 = S_IN
    NOTE %0@s0, 7, 0, 32
    + S_SAVE %stack.0, $s0
    <note>
    CALL nothing
    + $s1 = S_RESTORE %stack.0
    S_OUT %0@s1
    %1:sreg@s2 = S_IN
    + S_SAVE %stack.0, $s2
    %2:sreg@s1 = S_IN
    RET";

#[test]
fn a_variable_follows_its_value_until_no_place_has_it() {
    let expected =
        ["0.1 Input $s0", "0.3 Moved slot0[0..4]", "0.7 Moved $s1", "0.9 Overwritten nowhere"];
    states(written(SPILLED), &expected);
}

#[test]
fn the_end_of_a_slot_is_stated() {
    let case = written(&SPILLED.replace("%1:sreg@s2", "%1:sreg@s1").replace("$s2", "$s1"));
    states(case, &["0.1 Input $s0", "0.3 Moved slot0[0..4]", "0.8 Lost nowhere"]);
}

#[test]
fn an_assignment_ends_those_to_overlapping_bits() {
    let restated = |note| locate(&with(SPILLED, &[("note", note)])).len() > 2;
    assert!(!restated("NOTE $noreg, 7"));
    assert!(!restated("NOTE $noreg, 7, 16, 48"));
    assert!(restated("NOTE $noreg, 7, 32, 64"));
    assert!(restated("NOTE $noreg, 8, 0, 32"));
}

#[test]
fn what_has_no_variable_is_stated_once() {
    states(written(&SPILLED.replace(", 7, 0, 32", "")), &["0.1 Input $s0"]);
}

#[test]
fn a_variable_keeps_its_value_when_its_virtual_register_gets_another() {
    let case = written(
        "%0:sreg@s0 = S_IN
         NOTE %0@s0, 7
         %0:sreg@s1 = S_IN
         %1:sreg@s0 = S_IN
         S_OUT %0@s1
         RET",
    );
    states(case, &["0.1 Input $s0", "0.4 Overwritten nowhere"]);
}

#[test]
fn a_lane_is_found_inside_a_tuple_and_its_slot() {
    let case = written(
        "%0:pair@v2_v3 = IN2
         NOTE %0.sub1@v3, %0@v2_v3, 7
         + SAVE2 %stack.0, $v2_v3
         CALL nothing
         RET",
    );
    states(case, &["0.1 Input $v3 $v2_v3", "0.3 Moved slot0[4..8] slot0[0..8]"]);
}

#[test]
fn a_narrow_move_carries_only_a_narrow_variable() {
    let listing = "
        %0:gr64@rax = MOV64rm $rsp, 1, $noreg, 0, $noreg
        DBG_VALUE %0@rax, 7
        DBG_VALUE %0.sub_8bit_hi@ah, 8
        + $ebx = COPY $eax
        CALL64pcrel32 &f, csr_64
        RET 0";
    let expected = ["0.1 Input $rax", "0.1 Input $ah", "0.4 Moved $bh", "0.5 Overwritten nowhere"];
    states(x86(listing, &[]), &expected);
}

#[test]
fn an_argument_is_stated_ahead_of_the_moves_that_overwrite_it() {
    let listing = "
        bb.0:
        liveins: $rsi
        + $rdi = COPY $rsi
        DBG_VALUE $edi, 7
        DBG_VALUE $rsp, 8
        - $rdi = COPY $rsi
        RET 0, $rdi";
    states(x86(listing, &[]), &["0.0 Input $edi", "0.0 Input $rsp", "0.1 Overwritten nowhere"]);
}

#[test]
fn a_dropped_constant_is_found_once_it_is_made() {
    let case = written(
        "- %0:sreg = S_SET 5
         NOTE %0@s0, 7
         CALL nothing
         + $s2 = S_SET 5
         S_OUT %0@s2
         RET",
    );
    states(case, &["0.0 Input nowhere", "0.3 Moved $s2"]);
}

const LOOP: &str = "
    bb.0:
    successors: %bb.1
    %0:sreg@s0 = S_IN
    NOTE %0@s0, 7, 0, 32, 9
    + $s1 = COPY $s0
    bb.1:
    successors: %bb.1, %bb.2
    <body>
    BRANCH %bb.1
    bb.2:
    RET";

#[test]
fn a_place_must_hold_on_every_way_into_a_block() {
    states(written(LOOP), &["0.1 Input $s0"]);
    let overwritten = with(LOOP, &[("body", "%1:sreg@s0 = S_IN")]);
    states(overwritten, &["0.1 Input $s0", "1.0 Moved $s1"]);
}

#[test]
fn an_assignment_in_a_loop_ends_the_one_before_it() {
    let case = with(LOOP, &[("body", "%1:sreg@s0 = S_IN\nNOTE $noreg, 7")]);
    states(case, &["0.1 Input $s0", "1.0 Overwritten nowhere", "1.1 Input"]);
}

#[test]
fn a_variable_is_not_followed_out_of_its_scope() {
    states(written(&LOOP.replace(", 9", ", 2")), &["0.1 Input $s0", "2.0 Overwritten nowhere"]);
}

#[test]
fn a_value_that_only_a_back_edge_defines_is_found() {
    let case = written(
        "bb.0:
         successors: %bb.1
         - %0:sreg = IMPLICIT_DEF
         NOTE %0@s2, 7
         bb.1:
         successors: %bb.1
         NOTE %0@s2, 7
         %0:sreg@s2 = S_NEXT %0@s2
         JUMP %bb.1",
    );
    states(case, &["0.0 Input nowhere", "1.0 Input $s2", "1.2 Overwritten nowhere"]);
}
