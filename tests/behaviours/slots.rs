//! Which values share a slot, and where they are stored.

use regalloc_core::Technique;

use crate::case::{Added, CLOBBER_ALL, Case, NOTHING, each, load, store};

#[test]
fn a_spilled_phi_web_has_one_slot_and_no_copy_between_slots() {
    // %2 is spilled and dead again before the web's second def. First fit alone would offer the
    // web's members different slots.
    let code = Case::new(&format!(
        "{other}
        JCC_1 %bb.2, 4, implicit undef $eflags
        bb.1:
        {web}
        {CLOBBER_ALL}
        {}
        JMP_1 %bb.3
        bb.2:
        {web}
        {CLOBBER_ALL}
        bb.3:
        {CLOBBER_ALL}
        JCC_1 %bb.5, 4, implicit undef $eflags
        bb.4:
        %0 = INC64r %0
        {CLOBBER_ALL}
        bb.5:
        {CLOBBER_ALL}
        {}",
        store(2),
        store(0),
        other = load(2),
        web = load(0),
    ))
    .allocate();
    assert_eq!(code.allocation.slots.len(), 2, "{code}");
    let Added { spills, reloads, folds, .. } = code.added();
    // Each of the four defs is written to a slot once, and each of the three uses reads one.
    assert_eq!(spills + reloads + 2 * folds, 7, "{code}");
}

fn one_after_another() -> Case {
    Case::new(&each(0..4, |vreg| format!("{}\n{CLOBBER_ALL}\n{}", load(vreg), store(vreg))))
}

#[test]
fn disjoint_lifetimes_share_a_slot() {
    let code = one_after_another().allocate();
    code.assert_adds(Added { spills: 4, reloads: 4, ..NOTHING });
    assert_eq!(code.allocation.slots.len(), 1);
}

#[test]
fn no_slot_is_shared_in_a_function_that_returns_twice() {
    let mut case = one_after_another();
    case.function.returns_twice = true;
    assert_eq!(case.allocate().allocation.slots.len(), 4);
}

#[test]
fn overlapping_lifetimes_get_a_slot_each() {
    let body = format!("{}\n{CLOBBER_ALL}\n{}", each(0..4, load), each(0..4, store));
    assert_eq!(Case::new(&body).allocate().allocation.slots.len(), 4);
}

#[test]
fn phis_that_change_places_in_memory_are_not_merged() {
    let code = Case::new(&format!(
        "{}
        bb.1:
        {CLOBBER_ALL}
        %2:gr64 = COPY %0
        %0 = COPY %1
        %1 = COPY %2
        JCC_1 %bb.1, 4, implicit undef $eflags
        bb.2:
        {}",
        each(0..2, load),
        each(0..2, store),
    ))
    .only("rax")
    .allocate();
    assert!(code.added_in(&[1]).spills > 0, "{code}");
}

#[test]
fn a_slot_is_as_wide_as_the_widest_read_and_no_wider() {
    for (reader, bytes) in [("%0.sub_8bit", 1), ("%0.sub_32bit", 4), ("%0", 8)] {
        let code = Case::new(&format!("{}\n{CLOBBER_ALL}\nFAKE_USE {reader}", load(0))).allocate();
        assert_eq!(code.allocation.slots[0].bytes, bytes, "{code}");
    }
}

#[test]
fn a_value_evicted_many_times_is_stored_once() {
    let round = |_| format!("{CLOBBER_ALL}\n{}", store(0));
    let code = Case::new(&format!("{}\n{}", load(0), each(0..3, round))).allocate();
    code.assert_adds(Added { spills: 1, reloads: 3, ..NOTHING });
}

#[test]
fn a_value_that_a_loop_does_not_read_is_spilled_around_it() {
    let code = Case::new(&format!(
        "{}
        bb.1:
        {}
        FAKE_USE %1, %2
        JCC_1 %bb.1, 4, implicit undef $eflags
        bb.2:
        {}",
        load(0),
        each(1..3, load),
        store(0),
    ))
    .only("rax rcx")
    .allocate();
    code.assert_adds_in(&[1], NOTHING);
    code.assert_adds(Added { spills: 1, reloads: 1, ..NOTHING });
}

#[test]
fn a_value_is_stored_on_the_cold_path_that_evicts_it_and_not_after_its_def() {
    let case = Case::new(&format!(
        "bb.0:
        successors: %bb.1(1), %bb.2(99)
        {CLOBBER_ALL}
        {}
        JCC_1 %bb.2, 4, implicit undef $eflags
        bb.1:
        {CLOBBER_ALL}
        bb.2:
        {}",
        load(0),
        store(0)
    ));
    case.allocate().assert_adds_in(&[0, 2], NOTHING);
    let everywhere = case.allocate_without(Technique::StorePlacement);
    everywhere.assert_adds_in(&[0, 2], Added { spills: 1, ..NOTHING });
}

#[test]
fn a_reload_is_hoisted_out_of_a_loop_that_has_room() {
    let code = Case::new(&format!(
        "{}
        {CLOBBER_ALL}
        bb.1:
        {}
        JCC_1 %bb.1, 4, implicit undef $eflags
        bb.2:
        RET 0",
        load(0),
        store(0)
    ))
    .allocate();
    code.assert_adds_in(&[0], Added { spills: 1, reloads: 1, ..NOTHING });
    code.assert_adds_in(&[1], NOTHING);
}
