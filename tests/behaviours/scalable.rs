//! Registers whose size only the running machine knows, and forms that overwrite an input.

use crate::case::{AARCH64, Added, Case, NOTHING, RISCV, X86, each};

fn sve(body: &str) -> Case {
    Case::on_cpu(AARCH64, Some("neoverse-v2"), "", body)
}

#[test]
fn a_neon_value_gets_a_fixed_slot_and_a_scalable_one_does_not() {
    let code = sve("%0:zpr = LDR_ZXI $sp, 0
        %1:fpr128 = LDRQui $sp, 0
        %2:fpr64 = LDRDui $sp, 0
        BL &f, csr_aarch64_aapcs
        FAKE_USE %0, %1, %2")
    .allocate();
    code.assert_adds(Added { spills: 2, reloads: 2, ..NOTHING });
    assert_eq!([code.all("STR_ZXI").len(), code.all("STRQui").len()], [1, 1], "{code}");
}

#[test]
fn a_destructive_form_overwrites_the_input_that_dies() {
    for (dying, kept) in [(2, "%1"), (3, "%0")] {
        let code = sve(&format!(
            "%9:zpr = LDR_ZXI $sp, 9
            %0:zpr = LDR_ZXI $sp, 0
            %1:zpr = LDR_ZXI $sp, 1
            %2:ppr_3b = LDR_PXI $sp, 2
            FAKE_USE %9
            %3:zpr = FDIV_ZPZZ_S_UNDEF %2, %0, %1
            FAKE_USE %3, {kept}"
        ))
        .allocate();
        assert_eq!(
            code.reg("FDIV_ZPZZ_S_UNDEF", 0),
            code.reg("FDIV_ZPZZ_S_UNDEF", dying),
            "{code}"
        );
    }
}

#[test]
fn a_three_address_form_of_apx_takes_the_register_that_makes_it_short() {
    let body = "%9:gr64 = RDFSBASE64\n%0:gr64 = RDFSBASE64\n%1:gr64 = RDFSBASE64\nFAKE_USE %9
                %2:gr64 = SUB64rr_ND %0, %1\nFAKE_USE %2";
    let code = Case::on_cpu(X86, Some("diamondrapids"), "", body).allocate();
    assert_eq!(code.reg("SUB64rr_ND", 0), code.reg("SUB64rr_ND", 1), "{code}");
}

#[test]
fn apx_has_room_for_thirty_values() {
    let reads = each(0..30, |vreg| format!("FAKE_USE %{vreg}"));
    let body = each(0..30, |vreg| format!("%{vreg}:gr64 = RDFSBASE64\n")) + &reads;
    Case::on_cpu(X86, Some("diamondrapids"), "", &body).allocate().assert_adds(NOTHING);
    assert!(Case::new(&body).allocate().added().spills >= 15);
}

#[test]
fn a_group_is_spilled_by_one_instruction() {
    let body = "%0:vrm8 = VL8RE8_V $x2\nPseudoCALL &f, csr_ilp32d_lp64d\nFAKE_USE %0";
    let code = Case::on_cpu(RISCV, Some("sifive-x280"), "", body).allocate();
    code.assert_adds(Added { spills: 1, reloads: 1, ..NOTHING });
    assert_eq!(code.all("VS8R_V").len(), 1, "{code}");
}

#[test]
fn a_list_that_has_one_value_twice_is_made_ahead_of_its_loop() {
    let code = sve("undef %0.zsub0:zpr2 = LDR_ZXI $sp, 0
        %0.zsub1 = COPY %0.zsub0
        bb.1:
        FAKE_USE %0
        Bcc 0, %bb.1, implicit undef $nzcv
        bb.2:
        RET_ReallyLR")
    .allocate();
    code.assert_adds_in(&[1], NOTHING);
}
