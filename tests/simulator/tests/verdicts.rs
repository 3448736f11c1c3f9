//! The simulator accepts what is right and rejects its wrong twin. `tests/kernels/planted.rs` has
//! the mistakes of divergence.

use anyhow::Result;
use regalloc_simulator::{Coverage, compare, parse};

fn mir(body: &str) -> String {
    format!("---\nname: f\nbody: |\n  bb.0:\n{body}\n...\n")
}

fn simulate(original: &str, allocated: &str) -> Result<Coverage> {
    compare(&mir(original), &mir(allocated), 64)
}

/// `allocated` must pass, and must fail once its first `right` is replaced by `wrong`.
#[track_caller]
fn tells_apart(original: &str, allocated: &str, right: &str, wrong: &str) {
    simulate(original, allocated).expect("the right code passes");
    let error = simulate(original, &allocated.replacen(right, wrong, 1)).expect_err("a difference");
    assert!(error.to_string().contains("behaves differently"), "{error:#}");
}

#[test]
fn a_reload_finds_the_lanes_of_its_own_slot() {
    let original = "%0:vreg_64 = COPY $vgpr0_vgpr1
        STORE %0.sub1";
    let allocated = "SI_SPILL_V64_SAVE $vgpr0_vgpr1, %stack.0, $sgpr32, 0, implicit $exec
        $vgpr4_vgpr5 = SI_SPILL_V64_RESTORE %stack.0, $sgpr32, 0, implicit $exec
        STORE $vgpr5";
    tells_apart(original, allocated, "%stack.0", "%stack.1");
    tells_apart(original, allocated, "STORE $vgpr5", "STORE $vgpr4");
}

#[test]
fn an_undefined_lane_may_hold_anything_but_its_neighbour_may_not() {
    let original = "undef %0.sub1:vreg_64 = V_NOT_B32_e32 $vgpr0, implicit $exec
        STORE %0";
    let allocated = "$vgpr7 = V_NOT_B32_e32 $vgpr0, implicit $exec
        STORE $vgpr6_vgpr7";
    tells_apart(original, allocated, "$vgpr7 =", "$vgpr6 =");
    let coverage = simulate(original, allocated).unwrap();
    assert_eq!(coverage.words_compared * 2, coverage.words);
}

#[test]
fn three_xors_swap_with_an_undefined_register() {
    let allocated = "$vgpr1 = IMPLICIT_DEF
        $vgpr0 = V_XOR_B32_e32 $vgpr0, $vgpr1, implicit $exec
        $vgpr1 = V_XOR_B32_e32 $vgpr0, $vgpr1, implicit $exec
        $vgpr0 = V_XOR_B32_e32 $vgpr0, $vgpr1, implicit $exec
        STORE $vgpr1";
    tells_apart("STORE $vgpr0", allocated, "STORE $vgpr1", "STORE $vgpr0");
}

#[test]
fn inserted_code_must_spare_scc() {
    let original = "S_CMP_LT_I32 $sgpr0, $sgpr1, implicit-def $scc
        $sgpr2 = S_CSELECT_B32 $sgpr0, $sgpr1, implicit $scc
        STORE $sgpr2";
    let allocated = original.replace("$sgpr2 =", "$sgpr5 = S_MOV_B32 0\n$sgpr2 =");
    tells_apart(original, &allocated, "S_MOV_B32 0", "S_XOR_B32 $sgpr5, 1, implicit-def $scc");
}

#[test]
fn writing_a_half_spares_the_other() {
    let original = "%0:vgpr_32 = COPY $vgpr0
        %0.hi16:vgpr_32 = COPY $vgpr1_lo16
        STORE %0";
    let allocated = "$vgpr0_hi16 = COPY $vgpr1_lo16
        STORE $vgpr0";
    tells_apart(original, allocated, "$vgpr0_hi16", "$vgpr0_lo16");
}

#[test]
fn a_call_spoils_what_its_convention_does_not_keep() {
    let original = "%0:vgpr_32 = COPY $vgpr0
        $sgpr30_sgpr31 = SI_CALL $sgpr4_sgpr5, 0, csr_amdgpu
        STORE %0";
    let allocated = "$vgpr39 = COPY $vgpr0
        $vgpr40 = COPY $vgpr0
        $sgpr30_sgpr31 = SI_CALL $sgpr4_sgpr5, 0, csr_amdgpu
        STORE $vgpr40";
    tells_apart(original, allocated, "STORE $vgpr40", "STORE $vgpr39");
}

#[test]
fn an_early_clobber_spoils_an_input_in_its_register() {
    let original = "early-clobber %0:vgpr_32 = V_NOT_B32_e32 $vgpr0, implicit $exec
        STORE %0";
    let allocated = "$vgpr2 = COPY $vgpr0
        $vgpr1 = COPY $vgpr0
        early-clobber $vgpr1 = V_NOT_B32_e32 $vgpr2, implicit $exec
        STORE $vgpr1";
    tells_apart(original, allocated, "e32 $vgpr2", "e32 $vgpr1");
}

#[test]
fn whole_wave_code_overwrites_parked_threads() {
    let code = |temporary: &str| {
        format!(
            "$sgpr0_sgpr1 = V_CMP_LT_I32_e64 0, $vgpr0, implicit $exec
            $sgpr2_sgpr3 = S_AND_SAVEEXEC_B64 $sgpr0_sgpr1, implicit-def $exec
            $sgpr4_sgpr5 = ENTER_STRICT_WWM -1, implicit-def $exec
            {temporary} = V_MOV_B32_e32 0, implicit $exec
            $exec = EXIT_STRICT_WWM $sgpr4_sgpr5
            $vgpr1 = V_MOV_B32_e32 1, implicit $exec
            $exec = S_OR_B64 $exec, $sgpr2_sgpr3
            STORE $vgpr1"
        )
    };
    tells_apart(&code("%0:vgpr_32"), &code("$vgpr2"), "$vgpr2", "$vgpr1");
}

#[test]
fn an_endless_loop_is_compared_as_far_as_it_ran() {
    let code = "STORE $vgpr0\nS_BRANCH %bb.0";
    assert_eq!(simulate(code, code).unwrap().runs_finished, 0);
    tells_apart(code, code, "S_BRANCH %bb.0", "bb.1:\nS_BRANCH %bb.1");
}

#[test]
fn the_peak_counts_lanes_and_not_registers() {
    let text = mir("%0:vreg_128 = LOAD $sgpr0
        STORE %0.sub0_sub1_sub2
        %1:vreg_64 = LOAD $sgpr0
        STORE %0.sub2, %1");
    assert_eq!(parse(&text, 64).unwrap()[0].peak_of_live_lanes(), 3);
}
