//! When a callee-saved register is worth its save, and which paths stay without a frame.

use regalloc_core::Technique;
use regalloc_core::ir::{BlockId, Operand};

use crate::case::{Added, CALL, Case, Code, NOTHING, each, load, store};

const SAVED: [&str; 6] = ["rbx", "rbp", "r12", "r13", "r14", "r15"];

/// Whether a block names a slot or a callee-saved register.
fn needs_a_frame(code: &Code, block: usize) -> bool {
    code.allocation.insts_of(BlockId::new(block)).iter().any(|inst| {
        code.names(inst).any(|name| SAVED.contains(&name))
            || code.allocation.operands_of(inst).iter().any(|it| matches!(it, Operand::Slot(_)))
    })
}

/// The function needs a frame anyway, and %0 lives across a call that has this weight in 100.
fn across_a_call(weight: u32) -> Case {
    Case::new(&format!(
        "{CALL}
        {}
        bb.1:
        successors: %bb.2({weight}), %bb.3({})
        JCC_1 %bb.3, 4, implicit undef $eflags
        bb.2:
        {CALL}
        bb.3:
        {}
        JCC_1 %bb.1, 4, implicit undef $eflags
        bb.4:
        RET 0",
        load(0),
        100 - weight,
        store(0),
    ))
}

#[test]
fn a_value_is_spilled_around_a_cold_call_rather_than_given_a_saved_register() {
    let code = across_a_call(1).allocate();
    code.assert_adds_in(&[2], Added { spills: 1, reloads: 1, ..NOTHING });
    assert!(!SAVED.iter().any(|name| code.has(name)), "{code}");
    assert!(across_a_call(1).allocate_without(Technique::SavePricing).has("rbx"));
}

#[test]
fn a_call_that_runs_often_is_worth_a_saved_register() {
    across_a_call(90).allocate().assert_adds(NOTHING);
}

/// Only block 1 calls, and both paths return %1 from block 2.
fn with_a_slow_path(calls: usize) -> Case {
    Case::new(&format!(
        "bb.0:
        successors: %bb.1(60), %bb.2(40)
        liveins: $rdi, $rsi
        %0:gr64 = COPY $rdi
        %1:gr64 = COPY $rsi
        TEST64rr %0, %0
        JCC_1 %bb.2, 4
        bb.1:
        {}
        bb.2:
        {}
        $rax = COPY %1
        RET 0, $rax",
        format!("{CALL}\n{}\n{}\n", store(0), store(1)).repeat(calls),
        store(0),
    ))
}

#[test]
fn a_path_without_calls_stays_without_a_frame() {
    for calls in [1, 5] {
        let code = with_a_slow_path(calls).allocate();
        assert!(!needs_a_frame(&code, 0) && !needs_a_frame(&code, 2), "{code}");
    }
    let code = with_a_slow_path(5).allocate_without(Technique::ShrinkWrapping);
    assert!(needs_a_frame(&code, 0) || needs_a_frame(&code, 2), "{code}");
}

#[test]
fn an_early_return_stays_without_a_frame_though_the_rest_is_crowded_and_makes_no_call() {
    let code = Case::new(&format!(
        "bb.0:
        successors: %bb.2(1), %bb.1(1)
        {}
        JCC_1 %bb.2, 4, implicit undef $eflags
        bb.1:
        successors: %bb.3, %bb.4
        JCC_1 %bb.4, 4, implicit undef $eflags
        JMP_1 %bb.3
        bb.2:
        RET 0
        bb.3:
        {}
        {}
        bb.4:
        {}
        RET 0",
        load(0),
        each(1..17, load),
        each(1..17, store),
        store(0),
    ))
    .allocate();
    assert!(!needs_a_frame(&code, 0) && needs_a_frame(&code, 3), "{code}");
}
