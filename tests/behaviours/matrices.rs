//! What matrix kernels need: a second bank, tuples that go to memory whole, wide constants, and
//! halves of registers. Each test shows too that it would notice if its technique were gone.

use regalloc_core::Technique;
use regalloc_core::ir::Origin;

use crate::case::{AMDGPU, Added, Case, Code, NOTHING, each};

const CLOBBER_ALL: &str = "INLINEASM &a, 0, csr_amdgpu_noregs";

fn on(cpu: &str, body: &str) -> Case {
    Case::on_cpu(AMDGPU, Some(cpu), "", body)
}

fn first(count: usize, bank: &str) -> String {
    each(0..count, |n| format!("{bank}{n}"))
}

/// Defines `count` values, changes each in every turn of a loop, and then reads them.
fn carried(count: usize, class: &str, change: impl Fn(usize) -> String) -> String {
    format!(
        "{}\n bb.1:\n {}\n S_CBRANCH_SCC1 %bb.1, implicit undef $scc\n bb.2:\n {}",
        each(0..count, |n| format!("INLINEASM &a, 0, def %{n}:{class}")),
        each(0..count, change),
        each(0..count, |n| format!("FAKE_USE %{n}")),
    )
}

fn count(code: &Code, is_it: fn(Origin) -> bool) -> usize {
    code.allocation.insts.iter().filter(|inst| is_it(inst.origin)).count()
}

#[test]
fn sums_that_do_not_fit_stay_in_the_other_bank_for_the_whole_loop() {
    let product = |n| format!("%{n} = V_MFMA_F32_16X16X16F16_vgprcd_e64 %9, %9, %{n}, 0, 0, 0");
    let body = format!(
        "INLINEASM &a, 0, def %9:vreg_64_align2\n{}",
        carried(5, "vreg_128_align2", product)
    );
    let case = on("gfx942", &body).only(&(first(16, "vgpr") + " " + &first(16, "agpr")));
    let code = case.allocate();
    code.assert_adds_in(&[1], NOTHING);
    assert!(count(&code, |it| matches!(it, Origin::Rebanked(_))) >= 2, "{code}");
    assert!(code.regs("V_MFMA_F32_16X16X16F16_e64", 0).iter().all(|it| it.starts_with("agpr")));
    assert!(case.allocate_without(Technique::Overflow).added_in(&[1]).reloads > 0);
}

#[test]
fn sums_that_overfill_the_second_bank_wait_in_the_first() {
    let product = |n| format!("%{n} = V_MFMA_F32_32X32X8F16_mac_e64 %9, %9, %{n}, 0, 0, 0");
    let body = format!("INLINEASM &a, 0, def %9:vreg_64\n{}", carried(3, "areg_512", product));
    let code = on("gfx908", &body).only(&(first(48, "vgpr") + " " + &first(32, "agpr"))).allocate();
    assert_eq!(code.allocation.slots, [], "{code}");
}

#[test]
fn a_value_whose_class_has_both_banks_needs_no_move_to_reach_the_second() {
    let load = |n| format!("%{n}:av_32 = DS_READ_B32_gfx9 $vgpr0, 0, 0");
    let store = |n| format!("DS_WRITE_B32_gfx9 $vgpr0, %{n}, 0, 0");
    let body = format!("liveins: $vgpr0\n{}\n{}", each(0..12, load), each(0..12, store));
    let case = on("gfx90a", &body).only(&(first(8, "vgpr") + " " + &first(8, "agpr")));
    case.allocate().assert_adds(NOTHING);
    assert!(case.allocate_without(Technique::Overflow).added().spills > 0);
}

#[test]
fn a_tuple_is_spilled_and_reloaded_by_one_access() {
    let body = format!("INLINEASM &a, 0, def %0:vreg_256\n {CLOBBER_ALL}\n FAKE_USE %0");
    let case = on("gfx1100", &body);
    case.allocate().assert_adds(Added { spills: 1, reloads: 1, ..NOTHING });
    let narrow = case.allocate_without(Technique::WholeTuples);
    narrow.assert_adds(Added { spills: 8, reloads: 8, ..NOTHING });
}

#[test]
fn lanes_that_are_changed_one_by_one_still_share_their_accesses() {
    let scale = |n| each(0..8, |lane| format!("%{n}.sub{lane} = V_ADD_U32_e32 1, %{n}.sub{lane}"));
    let code = on("gfx1100", &carried(4, "vreg_256", scale)).only(&first(24, "vgpr")).allocate();
    let is_narrow = |it| matches!(it, Origin::Spill(..16) | Origin::Reload(..16));
    assert!(code.added().reloads > 0 && count(&code, is_narrow) == 0, "{code}");
    assert_eq!(code.added_in(&[1]).moves, 0, "{code}");
}

#[test]
fn a_wide_constant_is_made_again_whole() {
    for def in ["%0:sreg_64 = S_MOV_B64_IMM_PSEUDO -4294967294", "%0:vreg_64 = V_MOV_B64_PSEUDO 7"]
    {
        let code = on("gfx900", &format!("{def}\n {CLOBBER_ALL}\n FAKE_USE %0")).allocate();
        code.assert_adds(Added { remats: 1, ..NOTHING });
        assert_eq!(code.allocation.insts.len(), 3, "{code}");
    }
}

#[test]
fn one_lane_of_a_wide_constant_is_made_again_alone() {
    for (lane, number) in [(0, 2), (1, -1)] {
        let body = format!(
            "%0:sreg_64 = S_MOV_B64_IMM_PSEUDO -4294967294\n {CLOBBER_ALL}\n FAKE_USE %0.sub{lane}"
        );
        let code = on("gfx900", &body).allocate();
        code.assert_adds(Added { remats: 1, ..NOTHING });
        assert!(code.has(&format!("= S_MOV_B32 {number}\n")), "{code}");
    }
}

#[test]
fn two_narrow_values_share_a_register_where_that_spares_spills() {
    let convert = |n| format!("%{n} = V_CVT_F16_U16_t16_e64 0, %{n}, 0, 0, 0");
    let case = on("gfx1100", &carried(12, "vgpr_16", convert));
    assert_eq!(case.allocate().allocation.halves, []);
    let case = case.only(&first(6, "vgpr"));
    case.allocate().assert_adds(NOTHING);
    assert!(case.allocate_without(Technique::Halves).added().spills > 0);
}
