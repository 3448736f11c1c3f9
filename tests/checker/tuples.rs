//! Values of more than one lane.

use crate::case::{Case, def, read};
use regalloc_core::CheckErrorKind::{Class, Slot, Value};
use regalloc_core::ir::{Operand, Origin, SlotId};

pub mod pairs {
    regalloc_macros::tables!("pairs/target.toml");
}

/// Keeps only the input's own instructions, and gives their first operands these registers.
fn assigned(body: &str, regs: &[&str]) -> Case {
    let mut case = Case::with(&pairs::TARGET, &format!("bb.0:\n{body}\nRET"), |_| {});
    for &at in case.all(|inst| !matches!(inst.origin, Origin::Kept(_))).iter().rev() {
        case.remove(at);
    }
    for (at, reg) in
        case.all(|inst| inst.opcode != case.target.opcode_named("CALL")).into_iter().zip(regs)
    {
        case.set_reg(at, 0, case.named(reg));
    }
    case
}

const BUILT_FROM_LANES: &str = "undef %0.sub0:pair = IN\n%0.sub1:pair = IN\nOUT2 %0";

#[test]
fn each_lane_is_followed_on_its_own() {
    assigned(BUILT_FROM_LANES, &["r2", "r3", "r2_r3"]).is_accepted();
    assigned(BUILT_FROM_LANES, &["r3", "r2", "r2_r3"]).is_rejected(Value, "OUT2 reads %0");
    assigned(BUILT_FROM_LANES, &["r2", "r4", "r2_r3"]).is_rejected(Value, "instruction 1");
}

#[test]
fn a_tuple_is_aligned_as_its_class_says() {
    assigned(BUILT_FROM_LANES, &["r1", "r2", "r1_r2"]).is_rejected(Class, "even_pair");
}

#[test]
fn a_def_with_undef_ends_the_other_lanes() {
    let regs = ["r0_r1", "r2", "r2_r3"];
    assigned("%0:pair = IN2\nundef %0.sub0:pair = IN\nOUT2 %0", &regs).is_accepted();
    assigned("%0:pair = IN2\n%0.sub0:pair = IN\nOUT2 %0", &regs).is_rejected(Value, "(IN2)");
}

#[test]
fn a_copy_of_one_lane_names_that_lane() {
    let body = "%0:pair = IN2\n%1:single = COPY %0.sub1\nOUT %1";
    assigned(body, &["r0_r1", "r1"]).is_accepted();
    assigned(body, &["r0_r1", "r0"]).is_rejected(Value, "OUT reads %1");
}

#[test]
fn a_move_of_a_tuple_reads_all_lanes_before_it_writes() {
    let mut case = assigned(BUILT_FROM_LANES, &["r1", "r2", "r2_r3"]);
    case.emit_move(case.find("OUT2"), case.named("r2_r3"), case.named("r1_r2"));
    case.is_accepted();
}

#[test]
fn a_slot_holds_as_many_lanes_as_were_stored() {
    let mut case = assigned("%0:pair = IN2\nCALL nothing\nOUT2 %0", &["r0_r1", "r2_r3"]);
    let slot = Operand::Slot(SlotId::new(0));
    (case.allocation.slots[0].bytes, case.allocation.slots[0].align) = (8, 8);
    case.emit(case.find("OUT2"), Origin::Reload(8), "RESTORE2", &[def(case.named("r2_r3")), slot]);
    let (mut half, call) = (case.clone(), case.find("CALL"));
    case.emit(call, Origin::Spill(8), "SAVE2", &[slot, read(case.named("r0_r1"))]);
    case.is_accepted();
    half.emit(call, Origin::Spill(4), "SAVE", &[slot, read(case.named("r0"))]);
    half.is_rejected(Value, "OUT2 reads %0");
    case.allocation.slots[0].bytes = 4;
    case.is_rejected(Slot, "has 4 bytes, but 8 are accessed");
}
