//! SVE's and RISC-V's vectors.

use crate::case::Case;
use regalloc_core::CheckErrorKind::{Class, Overlap, Slot, Value};
use regalloc_core::ir::Origin;
use regalloc_core::tables::{ModeId, Target};
use regalloc_targets::{aarch64, riscv64};

/// In the first mode, which has the vectors.
fn with_vectors(target: &'static Target, body: &str) -> Case {
    Case::with(target, &format!("bb.0:\n{body}"), |function| {
        function.setup.mode = ModeId::new(0);
        function
            .setup
            .reserved
            .retain(|&reg| target.banks[target.regs[reg].bank].scalable.is_none());
    })
}

fn across_a_call(mask: &str) -> Case {
    let body = format!("%0:zpr = LDR_ZXI $sp, 0\nBL &f, {mask}\nSTR_ZXI %0, $sp, 0\nRET_ReallyLR");
    with_vectors(&aarch64::TARGET, &body)
}

#[test]
fn a_call_that_keeps_neons_part_of_a_register_loses_the_rest() {
    let mut case = across_a_call("csr_aarch64_sve_aapcs");
    assert!(case.allocation.slots.is_empty());
    let kept = case.reg(case.find("LDR_ZXI"), 0);
    case.function.masks[0].preserved = vec![case.resized(kept, 16)];
    case.is_rejected(Value, "clobbered by `BL");
}

#[test]
fn a_scalable_value_needs_a_scalable_spill_and_slot() {
    let mut case = across_a_call("csr_aarch64_aapcs");
    let mut fixed_slot = case.clone();
    fixed_slot.allocation.slots[0].bytes = 16;
    fixed_slot.is_rejected(Slot, "has 16 bytes");

    let spill = case.spill();
    let source = case.reg(spill, 0);
    case.set_reg(spill, 0, case.resized(source, 16));
    case.rewrite(spill, "STRQui", Origin::Spill(16));
    case.is_rejected(Value, "left out by `STRQui");
}

#[test]
fn only_the_first_eight_predicates_govern() {
    let body = "%0:ppr_3b = LDR_PXI $sp, 0\n%1:zpr = LDR_ZXI $sp, 0
                %2:zpr = MUL_ZPZZ_S_UNDEF %0, %1, %1\nSTR_ZXI %2, $sp, 0\nRET_ReallyLR";
    let mut case = with_vectors(&aarch64::TARGET, body);
    case.set_reg(case.find("LDR_PXI"), 0, case.named("p8"));
    case.set_reg(case.find("MUL_ZPZZ_S_UNDEF"), 1, case.named("p8"));
    case.is_rejected(Class, "ppr_3b");
}

/// A masked widening addition, with these registers for its input and its result.
fn widening(input: &str, result: &str) -> Case {
    let body = "%0:vr = VL1RE8_V $x2\n$v0 = VL1RE8_V $x2
                early-clobber %1:vrm2nov0 = PseudoVWADD_VV_M1_MASK %0, $v0
                VS2R_V %1, $x2\nPseudoRET";
    let mut case = with_vectors(&riscv64::TARGET, body);
    let (add, [input, result]) =
        (case.first(|inst| inst.opcode.is_none()), [input, result].map(|it| case.named(it)));
    case.set_reg(case.find("VL1RE8_V"), 0, input);
    case.set_reg(add, 1, input);
    case.set_reg(add, 0, result);
    case.set_reg(case.find("VS2R_V"), 0, result);
    case
}

#[test]
fn a_widened_result_overlaps_neither_its_input_nor_its_mask() {
    widening("v4", "v2m2").is_accepted();
    widening("v3", "v2m2").is_rejected(Overlap, "");
    widening("v4", "v0m2").is_rejected(Class, "vrm2nov0");
}

#[test]
fn a_group_is_not_the_segment_tuple_of_the_same_registers() {
    widening("v4", "v2_v3").is_rejected(Class, "");
}
