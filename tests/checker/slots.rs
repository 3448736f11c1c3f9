//! Spills, reloads and their slots.

use crate::case::{CALL, Case};
use regalloc_core::CheckErrorKind::{Form, Slot, Value};
use regalloc_core::ir::Origin;
use regalloc_core::tables::BankId;
use regalloc_targets::x86_64::TARGET;

/// Two arguments are needed in registers after a call.
fn across_a_call() -> Case {
    Case::new(&format!(
        "bb.0:
         liveins: $rdi, $rsi
         %0:gr64 = COPY $rdi
         %1:gr64 = COPY $rsi
         {CALL}
         MOV64mr %0, 1, $noreg, 0, $noreg, %1
         RET 0"
    ))
}

#[test]
fn no_spill_or_reload_can_be_dropped() {
    let case = across_a_call();
    let accesses = case.all(|inst| matches!(inst.origin, Origin::Spill(_) | Origin::Reload(_)));
    assert_eq!(accesses.len(), 4);
    for at in accesses {
        let mut case = case.clone();
        case.remove(at);
        case.is_rejected(Value, "MOV64mr reads");
    }
}

#[test]
fn a_narrow_spill_loses_the_upper_bytes() {
    let mut case = across_a_call();
    let spill = case.spill();
    let source = case.reg(spill, 5);
    case.set_reg(spill, 5, case.resized(source, 4));
    case.rewrite(spill, "MOV32mr", Origin::Spill(4));
    case.is_rejected(Value, "left out by `MOV32mr");
}

#[test]
fn a_narrow_reload_loses_the_upper_bytes() {
    let mut case = across_a_call();
    let reload = case.reload();
    let dest = case.reg(reload, 0);
    case.set_reg(reload, 0, case.resized(dest, 4));
    case.rewrite(reload, "MOV32rm", Origin::Reload(4));
    case.is_rejected(Value, "left out by `MOV32rm");
}

#[test]
fn a_narrow_spill_cannot_claim_to_be_wide() {
    let mut case = across_a_call();
    let spill = case.spill();
    let source = case.reg(spill, 5);
    case.set_reg(spill, 5, case.resized(source, 4));
    case.rewrite(spill, "MOV32mr", Origin::Spill(8));
    case.is_rejected(Form, "spill 8 bytes");
}

#[test]
fn a_spill_goes_to_the_start_of_its_slot() {
    let mut case = across_a_call();
    case.operands(case.spill())[3] = regalloc_core::ir::Operand::Imm(4);
    case.is_rejected(Form, "spill 8 bytes");
}

#[test]
fn values_that_are_live_together_cannot_share_a_slot() {
    let mut case = across_a_call();
    case.merge_slots();
    case.is_rejected(Value, "MOV64mr reads");
}

#[test]
fn a_slot_must_suit_its_accesses() {
    let mut small = across_a_call();
    let (mut misaligned, mut foreign) = (small.clone(), small.clone());
    small.allocation.slots[0].bytes = 4;
    small.is_rejected(Slot, "has 4 bytes, but 8 are accessed");
    misaligned.allocation.slots[0].align = 1;
    misaligned.is_rejected(Slot, "is aligned to 1");
    foreign.allocation.slots[0].bank = BankId::new(1);
    foreign.is_rejected(Slot, "is not for the bank");
}

#[test]
fn a_function_that_returns_twice_shares_no_slot() {
    let one_value = |vreg: usize| {
        format!(
            "%{vreg}:gr64 = RDFSBASE64
             {CALL}
             MOV64mi32 %{vreg}, 1, $noreg, 0, $noreg, 7"
        )
    };
    let body = format!("bb.0:\n{}\n{}\nRET 0", one_value(0), one_value(1));
    let mut case = Case::with(&TARGET, &body, |function| function.returns_twice = true);
    case.merge_slots();
    case.is_rejected(Slot, "holds both %0 and %1");
    case.function.returns_twice = false;
    case.is_accepted();
}

#[test]
fn where_slots_are_whole_no_access_is_narrower() {
    let whole =
        Box::leak(Box::new(regalloc_core::tables::Target { whole_slots: true, ..TARGET.clone() }));
    let body = format!(
        "bb.0:
         liveins: $rdi, $esi
         %0:gr64 = COPY $rdi
         %1:gr32 = COPY $esi
         {CALL}
         MOV32mr %0, 1, $noreg, 0, $noreg, %1
         RET 0"
    );
    let mut case = Case::with(whole, &body, |_| {});
    assert!(case.allocation.slots.iter().all(|slot| slot.bytes == 8));
    let reloads = case.all(|inst| matches!(inst.origin, Origin::Reload(_)));
    let narrow = case.reg(case.find("MOV32mr"), 5);
    let at =
        reloads.into_iter().find(|&at| case.clone().reg(at, 0) == case.resized(narrow, 8)).unwrap();
    case.set_reg(at, 0, narrow);
    case.rewrite(at, "MOV32rm", Origin::Reload(4));
    case.is_rejected(Slot, "must be accessed as a whole");
}
