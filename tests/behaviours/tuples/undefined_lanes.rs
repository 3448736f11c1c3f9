//! Each lane is defined or not by itself, and an undefined one is never moved or stored.

use super::{case, lanes_through_memory};
use crate::case::{Added, NOTHING};

/// %0 is a pair whose second lane is undefined.
const HALF_A_PAIR: &str = "undef %0.sub0:two = LOAD\n %0.sub1 = UNDEF";
/// %1 is a copy of it with that lane filled in.
const FILLED_COPY: &str = "%1:two = COPY %0\n %1.sub1 = LOAD";

/// Both pairs can be read from the same two registers.
#[track_caller]
fn assert_needs_no_code(body: &str) {
    for registers in [2, 8] {
        case(registers, body).allocate().assert_adds(NOTHING);
    }
}

#[test]
fn a_copy_that_fills_an_undefined_lane_needs_no_move() {
    assert_needs_no_code(&format!("{HALF_A_PAIR}\n {FILLED_COPY}\n USE %0, %1"));
}

#[test]
fn a_lane_stays_undefined_across_blocks() {
    assert_needs_no_code(&format!("{HALF_A_PAIR}\n bb.1:\n {FILLED_COPY}\n bb.2:\n USE %0, %1"));
}

#[test]
fn a_lane_stays_undefined_around_a_loop() {
    assert_needs_no_code(&format!(
        "{HALF_A_PAIR}
        bb.1:
        {FILLED_COPY}
        USE %0, %1
        BRANCH %bb.1
        bb.2:
        USE %0, %1"
    ));
}

#[test]
fn a_lane_may_be_undefined_on_one_arm_only() {
    assert_needs_no_code(&format!(
        "{HALF_A_PAIR}
        %1:two = COPY %0
        BRANCH %bb.2
        bb.1:
        %1.sub1 = LOAD
        bb.2:
        USE %0, %1"
    ));
}

#[test]
fn a_lane_may_be_undefined_on_the_first_iteration_only() {
    assert_needs_no_code(&format!("{HALF_A_PAIR}\n bb.1:\n %0 = UPDATE %0\n BRANCH %bb.1\n bb.2:"));
}

#[test]
fn pairs_that_differ_in_a_defined_lane_are_kept_apart_by_a_copy() {
    let body = format!("%0:two = LOAD\n bb.1:\n {FILLED_COPY}\n bb.2:\n USE %0, %1");
    let code = case(4, &body).allocate();
    assert_ne!(code.reg("USE", 0), code.reg("USE", 1));
    assert_eq!(lanes_through_memory(&code), (0, 0));
}

#[test]
fn an_undefined_lane_is_left_behind_when_its_pair_moves() {
    let body = "liveins: $v0
        undef %0.sub0:two = COPY $v0
        $v4_v5 = COPY %0
        RETURN $v4_v5";
    case(8, body).allocate().assert_adds(Added { moves: 1, ..NOTHING });
}

#[test]
fn an_undefined_lane_is_neither_stored_nor_reloaded() {
    for mode in ["plain", "rich"] {
        let body = format!("{HALF_A_PAIR}\n bb.1:\n CALL nothing\n bb.2:\n USE %0");
        assert_eq!(lanes_through_memory(&case(2, &body).mode(mode).allocate()), (1, 1));
    }
}
