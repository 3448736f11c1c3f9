//! A second bank, lanes of wide constants, and halves of registers.

use regalloc_core::CheckErrorKind::{Class, Form, Value};
use regalloc_core::ir::VReg;

use crate::case::Case;
use crate::written::gfx942;

const IN_THE_OTHER_BANK: &str = "
    %0:vreg_64_align2@vgpr0_vgpr1 = DS_READ_B64_gfx9 undef $vgpr0, 0, 0
    %1:vreg_128_align2@agpr0_agpr1_agpr2_agpr3 = DS_READ_B128_gfx9 undef $vgpr0, 0, 0
    %1 = V_MFMA_F32_16X16X16F16_vgprcd_e64 %0, %0, %1, 0, 0, 0 => [rebanked] \
      $agpr0_agpr1_agpr2_agpr3 = V_MFMA_F32_16X16X16F16_e64 $vgpr0_vgpr1, $vgpr0_vgpr1, \
      $agpr0_agpr1_agpr2_agpr3, 0, 0, 0
    + $vgpr2 = COPY $agpr1
    dead %2:vgpr_32@vgpr3 = V_ADD_U32_e32 1, %1.sub1@vgpr2";

#[test]
fn a_value_may_live_in_the_other_bank_of_a_move() {
    gfx942(IN_THE_OTHER_BANK, &[]).is_accepted();
    gfx942(IN_THE_OTHER_BANK, &[("COPY $agpr1", "COPY $agpr2")])
        .is_rejected(Value, "reads %1.sub1");
    gfx942(IN_THE_OTHER_BANK, &[("sub1@vgpr2", "sub1@agpr1")])
        .is_rejected(Class, "outside the class");
}

#[test]
fn operands_in_the_other_bank_need_the_rebanked_opcode() {
    let unchanged = [("[rebanked]", "[kept]"), ("F16_e64", "F16_vgprcd_e64")];
    gfx942(IN_THE_OTHER_BANK, &unchanged).is_rejected(Class, "outside the class");
    let another = [("F32_16X16X16F16_e64", "F32_4X4X4F16_e64")];
    gfx942(IN_THE_OTHER_BANK, &another).is_rejected(Form, "V_MFMA_F32_16X16X16F16_e64");
}

const BY_LANES: &str = "
    - %0:sreg_64 = S_MOV_B64_IMM_PSEUDO -4294967294
    + [repeat 0] $sgpr4 = S_MOV_B32 2
    + [repeat 0] $sgpr5 = S_MOV_B32 -1
    FAKE_USE %0@sgpr4_sgpr5";

#[test]
fn a_lane_of_a_wide_constant_has_its_own_bits() {
    gfx942(BY_LANES, &[]).is_accepted();
    gfx942(BY_LANES, &[("B32 2", "B32 3")]).is_rejected(Form, "makes no lane");
    gfx942(BY_LANES, &[("B32 -1", "B32 2")]).is_rejected(Value, "FAKE_USE reads %0");
    gfx942(BY_LANES, &[("$sgpr5 =", "dead $sgpr5 =")]).is_rejected(Form, "makes no lane");
}

#[test]
fn equal_lanes_of_a_constant_stand_in_for_each_other() {
    gfx942(BY_LANES, &[("-4294967294", "8589934594"), ("B32 -1", "B32 2")]).is_accepted();
}

const SHARING: &str = "
    %0:vgpr_16@vgpr1_lo16 = V_CVT_F16_U16_t16_e64 0, $vgpr0_lo16, 0, 0, 0
    %1:vgpr_16@vgpr1_hi16 = V_CVT_F16_U16_t16_e64 0, $vgpr0_hi16, 0, 0, 0
    FAKE_USE %0@vgpr1_lo16, %1@vgpr1_hi16";

fn sharing(halves: &[&str], changes: &[(&str, &str)]) -> Case {
    let mut case = gfx942(SHARING, changes);
    let halves = halves.iter().enumerate().map(|(vreg, like)| (VReg::new(vreg), case.named(like)));
    case.allocation.halves = halves.collect();
    case
}

#[test]
fn two_values_may_have_a_half_each() {
    let apart = ["vgpr0_lo16", "vgpr0_hi16"];
    sharing(&apart, &[]).is_accepted();
    sharing(&[], &[]).is_rejected(Class, "wrong shape");
    sharing(&["vgpr0_lo16", "vgpr0"], &[])
        .is_rejected(Class, "a half that its class does not have");
    sharing(&apart, &[("%1@vgpr1_hi16", "%1@vgpr2_hi16")]).is_rejected(Value, "FAKE_USE reads %1");
}

#[test]
fn two_values_may_not_have_the_same_half() {
    let both_low = [("16@vgpr1_hi16", "16@vgpr1_lo16"), ("%1@vgpr1_hi16", "%1@vgpr1_lo16")];
    sharing(&["vgpr0_lo16"; 2], &both_low).is_rejected(Value, "FAKE_USE reads %0");
}
