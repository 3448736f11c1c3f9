//! Values that take a run of registers, on a small machine that has little else.

mod undefined_lanes;

use regalloc_core::ir::Origin;
use regalloc_core::tables::Target;

use crate::case::{Added, Case, Code, NOTHING, each};

mod lanes {
    regalloc_macros::tables!("target.toml");
}

pub static LANES: &Target = &lanes::TARGET;

/// A function that may use the first `registers` lanes.
fn case(registers: usize, body: &str) -> Case {
    Case::on(LANES, "", body).only(&each(0..registers, |n| format!("v{n}")))
}

/// How many lanes are stored and how many are reloaded, by whatever forms.
fn lanes_through_memory(code: &Code) -> (u16, u16) {
    code.allocation.insts.iter().fold((0, 0), |(stored, loaded), inst| match inst.origin {
        Origin::Spill(bytes) => (stored + bytes / 4, loaded),
        Origin::Reload(bytes) => (stored, loaded + bytes / 4),
        _ => (stored, loaded),
    })
}

#[test]
fn lanes_that_are_written_one_by_one_are_born_in_place() {
    let body = "%1:one = LOAD
        undef %0.sub2:three = LOAD
        %2:one = LOAD
        %0.sub0 = LOAD
        %0.sub1 = COPY %1
        USE %0, %2";
    case(32, body).allocate().assert_adds(NOTHING);
}

#[test]
fn a_tuple_fits_in_exactly_its_lanes_among_scalars_at_odd_positions() {
    for (class, lanes) in [("three", 3), ("five", 5), ("sixteen", 16)] {
        let code = case(
            lanes + 2,
            &format!(
                "liveins: $v1, $v3
                %0:one = COPY $v1
                %1:one = COPY $v3
                USE %0, %1
                %2:{class} = LOAD
                USE %0, %2, %1"
            ),
        )
        .allocate();
        let moves = code.added().moves;
        assert!((1..=2).contains(&moves), "{code}");
        code.assert_adds(Added { moves, ..NOTHING });
    }
}

#[test]
fn tuples_of_three_five_and_sixteen_lanes_fill_the_bank_exactly() {
    let body = "%0:one = LOAD
        %1:three = LOAD
        %2:one = LOAD
        %3:five = LOAD
        %4:one = LOAD
        USE %2
        %5:sixteen = LOAD
        USE %0, %1, %3, %4, %5";
    assert_eq!(lanes_through_memory(&case(26, body).allocate()), (0, 0));
    assert!(case(25, body).error().to_string().contains("impossible"));
}

#[test]
fn a_dead_lane_is_free_for_another_value() {
    let body = "%0:four = LOAD
        %1:one = LOAD
        USE %0.sub0, %1, %0.sub2_sub3";
    case(4, body).allocate().assert_adds(NOTHING);
}

#[test]
fn only_the_live_lanes_of_a_tuple_are_spilled() {
    for mode in ["plain", "rich"] {
        let body = "%0:sixteen = LOAD\n CALL nothing\n USE %0.sub3, %0.sub8_sub9";
        let code = case(16, body).mode(mode).allocate();
        assert_eq!(lanes_through_memory(&code), (3, 3), "{code}");
    }
}

#[test]
fn only_as_many_lanes_are_spilled_as_pressure_demands() {
    let body = "%0:five = LOAD\n %1:two = LOAD\n USE %1\n USE %0";
    assert_eq!(lanes_through_memory(&case(6, body).allocate()), (1, 1));
}

#[test]
fn a_partly_defined_tuple_is_not_stored_over_live_lanes() {
    // The lanes of %0 die at different times, and %1 could take its place in part.
    for mode in ["plain", "rich"] {
        let body = "%0:aligned_four = LOAD
            CALL nothing
            USE %0.sub0_sub1
            undef %1.sub0_sub1:aligned_four = LOAD
            CALL nothing
            USE %1
            USE %0.sub2_sub3";
        let code = case(4, body).mode(mode).allocate();
        assert_eq!(lanes_through_memory(&code), (6, 6), "{code}");
    }
}

#[test]
fn every_lane_that_is_read_on_any_path_is_carried() {
    let body = "liveins: $v0_v1_v2
        %0:three = COPY $v0_v1_v2
        CALL upper
        BRANCH %bb.2
        bb.1:
        USE %0.sub0
        RETURN
        bb.2:
        USE %0.sub2";
    case(8, body).allocate().assert_adds(Added { moves: 2, ..NOTHING });
}

#[test]
fn a_phi_of_one_lane_of_a_tuple_and_a_scalar_needs_no_move() {
    let body = "BRANCH %bb.2
        bb.1:
        %0:three = LOAD
        USE %0
        %1:one = COPY %0.sub1
        JUMP %bb.3
        bb.2:
        %1 = LOAD
        bb.3:
        USE %1";
    case(3, body).allocate().assert_adds(NOTHING);
}

#[test]
fn one_value_may_fill_every_lane_of_a_tuple() {
    let lanes = each(1..4, |lane| format!("%1.sub{lane} = COPY %0"));
    let body = format!("%0:one = LOAD\n undef %1.sub0:four = COPY %0\n {lanes}\n USE %1");
    case(4, &body).allocate().assert_adds(Added { moves: 3, ..NOTHING });
}

#[test]
fn lanes_change_places_with_no_register_to_spare() {
    let body = "%0:two = LOAD
        undef %1.sub0:two = COPY %0.sub1
        %1.sub1 = COPY %0.sub0
        USE %1";
    case(2, body).mode("rich").allocate().assert_adds(Added { moves: 1, ..NOTHING });
    case(2, body).allocate().assert_adds(Added { moves: 1, spills: 1, reloads: 1, ..NOTHING });
}

#[test]
fn an_accumulator_is_not_moved_inside_its_loop() {
    let body = format!(
        "%1:one = LOAD
        undef %0.sub0:sixteen = SET 0
        {}
        bb.1:
        %2:two = LOAD
        %3:sixteen = COPY %0
        %3 = UPDATE %3, %2, %1
        %0 = COPY %3
        BRANCH %bb.1
        bb.2:
        USE %0.sub4_sub5, %0.sub15",
        each(1..16, |lane| format!("%0.sub{lane} = COPY %0.sub0")),
    );
    case(19, &body).allocate().assert_adds_in(&[1], NOTHING);
}
