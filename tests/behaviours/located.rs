//! An operand that is only located costs no move or reload, and a root changes in its slot.

use crate::case::{Added, Case, NOTHING, each, load, store};

fn located(count: usize) -> String {
    each(0..count, |vreg| format!("located %{vreg}")).replace('\n', ", ")
}

#[test]
fn values_in_registers_stay_there() {
    let body = format!("{}\nSTACKMAP {}\n{}", each(0..3, load), located(3), each(0..3, store));
    Case::new(&body).only("rax rcx rdx").allocate().assert_adds(NOTHING);
}

#[test]
fn more_values_are_located_than_there_are_registers() {
    let body = format!("{}\nSTACKMAP {}", each(0..300, load), located(300));
    Case::new(&body).only("rax rcx").allocate().assert_adds(Added { spills: 298, ..NOTHING });
}

#[test]
fn state_that_a_loop_does_not_change_is_stored_ahead_of_it() {
    let code = Case::new(&format!(
        "{}
        bb.1:
        {}
        JCC_1 %bb.1, 4, implicit undef $eflags
        bb.2:
        RET 0",
        each(0..20, load),
        each(0..8, |_| format!("STATEPOINT &f, {}, csr_64", located(20))),
    ))
    .allocate();
    code.assert_adds_in(&[1, 2], NOTHING);
}

#[test]
fn a_root_stays_in_its_slot_from_call_to_call() {
    let call = |_| "located %0 = STATEPOINT &f, located %0(tied-def 0), csr_64".to_owned();
    let code = Case::new(&format!(
        "{}
        bb.1:
        {}
        JCC_1 %bb.1, 4, implicit undef $eflags
        bb.2:
        {}",
        load(0),
        each(0..3, call),
        store(0)
    ))
    .allocate();
    code.assert_adds_in(&[1], NOTHING);
    code.assert_adds(Added { spills: 1, reloads: 1, ..NOTHING });
}

#[test]
fn a_value_that_outlives_the_root_made_of_it_keeps_a_place_of_its_own() {
    let call = "%1:gr64 = COPY %0\nlocated %1 = STATEPOINT &f, located %1(tied-def 0), csr_noregs";
    let body = format!("{}\n{call}\n{}", load(0), each(0..2, store));
    assert_eq!(Case::new(&body).allocate().allocation.slots.len(), 2);
}

#[test]
fn a_dump_keeps_located_operands_and_cleared_blocks() {
    let mut case = Case::new(&format!("{}\nbb.1:\nSTACKMAP {}", load(0), located(1)));
    case.function.blocks[1].is_cleared = true;
    let code = case.allocate();
    code.assert_adds(Added { spills: 1, ..NOTHING });
    let dump = regalloc_core::mir::dump(case.target, &case.function);
    case.function = regalloc_core::mir::parse(case.target, &dump).unwrap().remove(0);
    assert_eq!(case.allocate().to_string(), code.to_string());
}
