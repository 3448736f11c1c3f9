//! Undefined values are never stored, reloaded or moved.

use crate::case::{Added, CLOBBER_ALL, Case, NOTHING, each, load, store};

#[test]
fn an_undefined_value_crosses_a_clobber_of_everything_for_nothing() {
    for def in ["COPY undef $rdi", "IMPLICIT_DEF", "COPY undef %1:gr64"] {
        let body =
            format!("%0:gr64 = {def}\n{CLOBBER_ALL}\n{}\n$rax = COPY %0\nRET 0, $rax", store(0));
        let code = Case::new(&body).allocate();
        code.assert_adds(NOTHING);
        assert!(code.allocation.slots.is_empty());
    }
}

#[test]
fn undefined_values_add_no_pressure() {
    let undefined = each(1..5, |vreg| format!("%{vreg}:gr64 = IMPLICIT_DEF"));
    let body = format!("{}\n{undefined}\n{}", load(0), each((0..5).rev(), store));
    Case::new(&body).only("rax").allocate().assert_adds(NOTHING);
}

#[test]
fn a_value_undefined_on_one_arm_is_stored_only_on_the_other() {
    let code = Case::new(&format!(
        "%0:gr64 = IMPLICIT_DEF
        JCC_1 %bb.2, 4, implicit undef $eflags
        bb.1:
        {}
        {CLOBBER_ALL}
        JMP_1 %bb.3
        bb.2:
        {CLOBBER_ALL}
        bb.3:
        {CLOBBER_ALL}
        {}",
        load(0),
        store(0)
    ))
    .allocate();
    code.assert_adds_in(&[0, 2], NOTHING);
    code.assert_adds(Added { spills: 1, reloads: 1, ..NOTHING });
}

#[test]
fn a_value_that_a_loop_only_passes_round_stays_undefined() {
    let code = Case::new(&format!(
        "%0:gr64 = IMPLICIT_DEF
        bb.1:
        %1:gr64 = COPY %0
        {CLOBBER_ALL}
        %0 = COPY %1
        JCC_1 %bb.1, 4, implicit undef $eflags
        bb.2:
        {}",
        store(0)
    ))
    .allocate();
    code.assert_adds(NOTHING);
}

#[test]
fn an_undefined_tied_use_is_not_moved_into_place() {
    let body = format!("{}\n%1:gr64 = BSF64rr undef %1, %0\nFAKE_USE %0, %1", load(0));
    Case::new(&body).allocate().assert_adds(NOTHING);
}

#[test]
fn an_undefined_vector_does_not_widen_a_borrowed_register() {
    // With one register, and that one busy, a copy between slots has to borrow it.
    let code = Case::new(&format!(
        "FAKE_USE undef %4:vr256
        {}
        bb.1:
        %3:gr64 = COPY %0
        %0 = COPY %1
        %1 = COPY %3
        %2 = INC64r %2
        %2 = INC64r %2
        JCC_1 %bb.1, 4
        bb.2:
        {}",
        each(0..3, load),
        each((0..3).rev(), store),
    ))
    .mode("avx")
    .only("rax")
    .allocate();
    assert!(code.allocation.slots.iter().all(|slot| slot.bytes == 8), "{code}");
}

#[test]
fn an_undefined_value_stays_so_in_an_irreducible_loop_within_a_loop() {
    let code = Case::new(&format!(
        "%0:gr64 = IMPLICIT_DEF
        bb.1:
        JCC_1 %bb.3, 4, implicit undef $eflags
        bb.2:
        bb.3:
        {CLOBBER_ALL}
        FAKE_USE %0
        JCC_1 %bb.1, 4, implicit undef $eflags
        bb.4:
        JCC_1 %bb.2, 4, implicit undef $eflags
        bb.5:
        %0 = MOV64ri 1"
    ))
    .allocate();
    code.assert_adds(NOTHING);
}
