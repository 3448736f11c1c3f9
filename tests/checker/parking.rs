//! Code for a masked bank where some threads would miss it.

use crate::written::{with, written};
use regalloc_core::CheckErrorKind::{Class, Divergence, Form, Value};

/// Code of each kind that leaves every value where it was.
const VECTOR_CODE: [&str; 4] = [
    "+ $v5 = COPY $v0",
    "+ SAVE %stack.0, $v0",
    "+ $v5 = RESTORE %stack.0",
    "+ $v5 = SET 7, implicit $exec",
];
const SCALAR_CODE: &str = "+ S_SAVE %stack.0, $s0\n+ $s1 = S_RESTORE %stack.0\n+ $s2 = COPY $s1";

/// Parked threads go from block 0 by way of the new block 4 to block 2, which has no restore.
const SKIP: &str = "
    bb.0:
    successors: %bb.2@%bb.4, %bb.1
    %0:vreg@v0 = IN
    - %1:vreg = SET 7, implicit $exec
    - %9:vreg = FIX 7
    <before>
    PARK
    IF_NONE %bb.2@%bb.4
    bb.1:
    successors: %bb.2
    <arm>
    bb.2:
    successors: %bb.3
    <between>
    bb.3:
    <parked>
    WAKE
    <woken>
    OUT %0@v0
    RET
    + bb.4:
    + successors: %bb.2
    <edge>
    + JUMP %bb.2";

#[test]
fn vector_code_may_go_wherever_all_threads_that_pass_are_active() {
    for hole in ["before", "arm", "woken"] {
        VECTOR_CODE.iter().for_each(|code| with(SKIP, &[(hole, code)]).is_accepted());
    }
}

#[test]
fn no_vector_code_goes_on_a_parking_edge() {
    for code in VECTOR_CODE {
        with(SKIP, &[("edge", code)]).is_rejected(Divergence, "an edge that parked threads take");
    }
}

#[test]
fn a_constant_that_goes_straight_to_a_slot_is_vector_code_too() {
    let store = "+ [stored 2] FIX_SLOT %stack.0, 7";
    with(SKIP, &[("woken", store)]).is_accepted();
    with(SKIP, &[("parked", store)]).is_rejected(Divergence, "before parked threads are woken");
}

#[test]
fn no_vector_code_goes_ahead_of_the_restore_however_far_that_is() {
    for hole in ["between", "parked"] {
        for code in VECTOR_CODE {
            with(SKIP, &[(hole, code)]).is_rejected(Divergence, "before parked threads are woken");
        }
    }
}

#[test]
fn scalar_code_and_marks_go_anywhere() {
    for hole in ["edge", "between", "parked"] {
        with(SKIP, &[(hole, SCALAR_CODE)]).is_accepted();
        with(SKIP, &[(hole, "+ $v5 = IMPLICIT_DEF")]).is_accepted();
    }
}

#[test]
fn only_a_write_of_the_mask_wakes() {
    let after = |inst| with(SKIP, &[("between", &format!("{inst}\n+ $v5 = COPY $v0"))]);
    after("$exec_lo = COPY $s0").is_accepted();
    after("$s1 = COPY $s0").is_rejected(Divergence, "woken");
    after("$s1 = COPY $exec_lo, implicit-def $exec").is_rejected(Divergence, "woken");
}

#[test]
fn the_edges_out_of_a_block_without_a_restore_are_frozen_too() {
    let listing = "
        bb.0:
        successors: %bb.1
        PARK
        IF_NONE %bb.1
        bb.1:
        successors: %bb.2@%bb.3
        <restore>
        JUMP %bb.2@%bb.3
        bb.2:
        WAKE
        RET
        + bb.3:
        + successors: %bb.2
        + $v1 = COPY $v0
        + JUMP %bb.2";
    with(listing, &[("restore", "WAKE")]).is_accepted();
    written(listing).is_rejected(Divergence, "block 3");
}

#[test]
fn a_store_in_one_arm_saves_only_its_threads() {
    let reload = ("woken", "+ $v0 = RESTORE %stack.0");
    with(SKIP, &[("before", "+ SAVE %stack.0, $v0"), reload]).is_accepted();
    with(SKIP, &[("arm", "+ SAVE %stack.0, $v0"), reload]).is_rejected(Value, "OUT reads %0");
}

#[test]
fn a_move_may_wait_for_the_restore_past_copies_and_scalar_code() {
    let parked = ("parked", "- %2:vreg = COPY %0\n%3:sreg@s0 = S_IN");
    with(SKIP, &[parked, ("woken", "+ $v1 = COPY $v0\nOUT %2@v1")]).is_accepted();
    with(SKIP, &[parked, ("woken", "OUT %2@v1")]).is_rejected(Value, "OUT reads %2");
}

/// Threads leave at different turns, each with its own last value of the scalar.
const LOOP: &str = "
    bb.0:
    successors: %bb.1
    bb.1:
    successors: %bb.1@%bb.3, %bb.2
    %0:sreg@s0 = S_IN
    <copy>
    PARK
    IF_ANY %bb.1@%bb.3
    bb.2:
    <parked>
    WAKE
    <after>
    RET
    + bb.3:
    + successors: %bb.1
    <back>
    + JUMP %bb.1";

#[test]
fn the_exit_of_a_divergent_loop_parks_and_its_back_edge_does_not() {
    with(LOOP, &[("back", VECTOR_CODE[0])]).is_accepted();
    with(LOOP, &[("parked", VECTOR_CODE[0])]).is_rejected(Divergence, "woken");
}

#[test]
fn a_scalar_does_not_stand_in_for_its_vector_copy() {
    let kept = ("copy", "%1:vreg@v0 = COPY %0@s0, implicit $exec");
    let dropped = ("copy", "- %1:vreg = COPY %0, implicit $exec");
    with(LOOP, &[kept, ("after", "OUT %1@v0")]).is_accepted();
    with(LOOP, &[dropped, ("after", "OUT %1@s0")]).is_rejected(Class, "not masked alike");
}

#[test]
fn a_vector_is_not_rebuilt_from_a_scalar_after_its_loop() {
    let dropped = ("copy", "- %1:vreg = COPY %0, implicit $exec");
    let rebuilt = with(LOOP, &[dropped, ("after", "+ $v0 = COPY $s0\nOUT %1@v0")]);
    rebuilt.is_rejected(Form, "not how the target would move");
}

/// Threads that `NARROW` parks start block 1 again. The input gives up %0 on the back edge.
const WATERFALL: &str = "
    bb.0:
    successors: %bb.1
    %0:vreg@v0 = IN
    %1:vreg@v1 = IN
    %2:sreg@s0 = S_IN
    bb.1:
    successors: %bb.2
    S_OUT %2@s0
    <head>
    NARROW %0@v0
    bb.2:
    successors: %bb.1@%bb.4, %bb.3
    <body>
    - %0:vreg = IMPLICIT_DEF
    PARK
    IF_ANY %bb.1@%bb.4
    bb.3:
    WAKE
    RET
    + bb.4:
    + successors: %bb.1
    <back>
    + JUMP %bb.1";

#[test]
fn the_head_of_a_waterfall_leaves_vectors_as_it_found_them() {
    let moved = "+ $v2 = COPY $v1\nOUT %1@v2";
    with(WATERFALL, &[("head", moved)]).is_accepted();
    // Putting it back in the body is too late for the threads that skip the body.
    let head = ("head", &*format!("{moved}\n%3:vreg@v1 = IN"));
    with(WATERFALL, &[head, ("body", "+ $v1 = COPY $v2")]).is_rejected(Value, "OUT reads %1");
}

#[test]
fn a_value_that_the_input_gives_up_on_the_back_edge_is_still_needed_for_the_retry() {
    let head = |last| format!("+ $v2 = COPY $v1\nOUT %1@v2\n{last}");
    let body = ("body", "- %1:vreg = IMPLICIT_DEF");
    with(WATERFALL, &[("head", &head("%4:vreg@v3 = IN")), body]).is_accepted();
    with(WATERFALL, &[("head", &head("%4:vreg@v1 = IN")), body]).is_rejected(Value, "OUT reads %1");
}

#[test]
fn the_body_of_a_waterfall_runs_once_for_each_thread_but_many_times_for_scalars() {
    let head = ("head", "OUT %1@v1");
    with(WATERFALL, &[head, ("body", "+ $v2 = COPY $v1\n%3:vreg@v1 = IN\nOUT %1@v2")])
        .is_accepted();
    with(WATERFALL, &[head, ("body", "%3:sreg@s0 = S_IN")]).is_rejected(Value, "S_OUT reads %2");
}

#[test]
fn the_back_edge_of_a_waterfall_takes_only_scalar_code() {
    with(WATERFALL, &[("back", SCALAR_CODE)]).is_accepted();
    with(WATERFALL, &[("back", VECTOR_CODE[0])])
        .is_rejected(Divergence, "back edge of a waterfall");
}

#[test]
fn a_loop_around_a_waterfall_carries_vectors() {
    let listing = "
        bb.0:
        successors: %bb.1
        %0:vreg@v0 = IN
        bb.1:
        successors: %bb.2
        NARROW %0@v0
        bb.2:
        successors: %bb.1, %bb.3
        PARK
        IF_ANY %bb.1
        bb.3:
        successors: %bb.1, %bb.4
        WAKE
        <tail>
        BRANCH %bb.1
        bb.4:
        RET";
    with(listing, &[("tail", "%1:vreg@v1 = IN")]).is_accepted();
    with(listing, &[("tail", "%1:vreg@v0 = IN")]).is_rejected(Value, "NARROW reads %0");
}
