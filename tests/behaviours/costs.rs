//! The choices that follow from a description's prices, and from what a function is compiled for.

use regalloc_core::ir::{Operand, Origin};
use regalloc_core::{Technique, mir};

use crate::case::{AARCH64, Added, CALL, Case, Code, NOTHING, RISCV, X86, each, load, store};

const AARCH64_CALL: &str = "BL &f, csr_aarch64_aapcs, implicit-def dead $lr";

/// A value lives across a call on a way that has these odds against the way round it.
fn across_a_call([with, without]: [u32; 2]) -> Case {
    Case::new(&format!(
        "bb.0:
        successors: %bb.1({with}), %bb.3({without})
        {CALL}
        {}
        JCC_1 %bb.3, 4, implicit undef $eflags
        bb.1:
        {CALL}
        {}
        bb.2:
        {CALL}
        bb.3:
        {}
        RET 0",
        load(0),
        store(0),
        store(0),
    ))
}

#[test]
fn a_function_that_is_to_be_short_saves_a_register_even_for_a_cold_call() {
    let case = across_a_call([1, 1000]);
    assert_eq!(case.allocate().added().spills, 1);
    case.for_size().allocate().assert_adds(NOTHING);
}

#[test]
fn optsize_and_minsize_ask_for_short_code_and_a_dump_keeps_that() {
    for (attribute, for_size) in [("optsize", true), ("minsize", true), ("nounwind", false)] {
        let text = format!(
            "--- |\n  define void @f() #0 {{\n    ret void\n  }}\n  attributes #0 = {{ {attribute} }}\n...\n\
             ---\nname: f\nbody: |\n  bb.0:\n    RET 0\n...\n"
        );
        let function = &mir::parse(X86, &text).unwrap()[0];
        assert_eq!(function.setup.for_size, for_size, "{attribute}");
        assert_eq!(mir::parse(X86, &mir::dump(X86, function)).unwrap()[0].setup, function.setup);
    }
}

#[test]
fn a_call_behind_guessed_odds_is_taken_to_be_rarer_than_behind_measured_ones() {
    let spills = |code: Code| code.added().spills;
    assert_eq!(spills(across_a_call([1, 1]).allocate()), 1);
    assert_eq!(spills(across_a_call([1, 1]).allocate_without(Technique::BranchOdds)), 0);
    assert_eq!(spills(across_a_call([1001, 1000]).allocate()), 0);
}

/// On AArch64, some values are loaded, live across `between`, and are stored in this order.
fn loaded_and_stored(count: usize, between: &str, order: &[usize]) -> Case {
    let loads = each(0..count, |n| format!("%{n}:gpr64 = LDRXui $sp, {n}\n{between}"));
    let stores = each(order.iter().copied(), |n| format!("STRXui %{n}, $sp, {n}"));
    Case::on(AARCH64, "", &format!("{loads}\n{stores}\nRET_ReallyLR"))
}

#[test]
fn the_link_register_is_not_counted_among_those_that_survive_a_call() {
    for count in 1..=4 {
        let order = Vec::from_iter(0..count);
        loaded_and_stored(count, AARCH64_CALL, &order).allocate().assert_adds(NOTHING);
    }
}

/// The slot of each reload.
fn reloaded(code: &Code) -> Vec<usize> {
    let reloads = code.allocation.insts.iter().filter(|it| matches!(it.origin, Origin::Reload(_)));
    let slot = |it: &Operand| if let Operand::Slot(slot) = it { Some(slot.index()) } else { None };
    reloads.flat_map(|inst| code.allocation.operands_of(inst)).filter_map(slot).collect()
}

#[test]
fn slots_that_are_reloaded_together_lie_together_where_accesses_pair() {
    // The stores are too far apart to pair.
    let between = each(0..16, |_| "BL &f, csr_aarch64_noregs".into());
    let case = loaded_and_stored(4, &between, &[0, 2, 1, 3]);
    let are_neighbours =
        |code: Code| reloaded(&code).windows(2).all(|it| it[0].abs_diff(it[1]) == 1);
    assert!(are_neighbours(case.allocate()));
    assert!(!are_neighbours(case.allocate_without(Technique::SlotOrder)));
}

#[test]
fn the_hottest_slot_comes_last() {
    let call = "CALL64pcrel32 &f, csr_noregs";
    let case = Case::new(&format!(
        "{}\nbb.1:\n{call}\n{}\nJCC_1 %bb.1, 4, implicit undef $eflags\nbb.2:\n{}",
        each(0..3, load),
        store(0),
        each(1..3, store),
    ));
    assert_eq!(reloaded(&case.allocate())[0], 2);
    assert_eq!(reloaded(&case.allocate_without(Technique::SlotOrder))[0], 0);
}

#[test]
fn a_result_takes_the_register_of_a_use_where_that_is_shorter() {
    let case = Case::on(
        RISCV,
        "",
        "%0:gpr = LD $x2, 0
        %1:gpr = LD $x2, 8
        SD %0, $x2, 0
        %2:gpr = SLLI %1, 3
        SD %2, $x2, 8
        PseudoRET",
    );
    let is_short =
        |code: Code| code.added() == Added::default() && code.reg("SLLI", 0) == code.reg("SLLI", 1);
    assert!(is_short(case.allocate()));
    assert!(!is_short(case.allocate_without(Technique::ShortEncodings)));
}
