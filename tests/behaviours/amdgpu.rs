//! Classes that depend on the GPU, and code that must not run under the wrong execution mask.

use regalloc_core::ir::{BlockId, Origin};

use crate::case::{AMDGPU, Added, Case, Code, NOTHING, each};

fn case(mode: &str, body: &str) -> Case {
    Case::on(AMDGPU, "", body).mode(mode)
}

fn vgprs(count: usize) -> String {
    each(0..count, |n| format!("vgpr{n}"))
}

// ---- Classes ----

#[test]
fn a_load_may_start_at_an_odd_register_only_where_the_gpu_allows() {
    let body = "liveins: $vgpr4_vgpr5
        %0:vreg_64 = GLOBAL_LOAD_DWORDX2 $vgpr4_vgpr5, 0, 0
        $vgpr1_vgpr2 = COPY %0
        SI_RETURN implicit $vgpr1_vgpr2";
    let unaligned = case("gfx900", body).allocate();
    assert_eq!(unaligned.reg("GLOBAL_LOAD_DWORDX2", 0), "vgpr1_vgpr2");
    unaligned.assert_adds(NOTHING);
    let aligned = case("gfx90a", body).allocate();
    let pair = aligned.reg("GLOBAL_LOAD_DWORDX2", 0);
    assert!(["vgpr0_vgpr1", "vgpr2_vgpr3", "vgpr4_vgpr5"].contains(&pair), "{aligned}");
}

#[test]
fn a_thread_mask_is_one_or_two_registers_by_the_size_of_the_wave() {
    let compare = |mode, class| case(mode, &format!("%0:{class} = V_CMP_EQ_U32_e64 1, 2"));
    let lanes =
        |case: Case| AMDGPU.regs[case.reg(case.allocate().reg("V_CMP_EQ_U32_e64", 0))].lanes;
    assert_eq!(lanes(compare("gfx1030", "sreg_32")), 1);
    assert_eq!(lanes(compare("gfx1030_wave64", "sreg_64")), 2);
    for (mode, class) in [("gfx1030", "sreg_64"), ("gfx1030_wave64", "sreg_32")] {
        assert!(compare(mode, class).error().to_string().contains(mode));
    }
}

#[test]
fn one_address_meets_a_different_class_at_a_load_and_at_a_tail_call() {
    let body = "liveins: $sgpr40_sgpr41
        %0:ccr_sgpr_64 = COPY $sgpr40_sgpr41
        %1:sreg_32 = S_LOAD_DWORD_IMM %0, 0, 0
        $sgpr4 = S_MOV_B32 0
        $sgpr5 = S_MOV_B32 0
        SI_TCRETURN %0, 0, 0";
    let code = case("gfx900", body).only("sgpr4 sgpr5 sgpr40 sgpr41").allocate();
    assert_eq!(code.reg("S_LOAD_DWORD_IMM", 1), "sgpr40_sgpr41");
    assert_eq!(code.reg("SI_TCRETURN", 0), "sgpr4_sgpr5");
}

#[test]
fn a_vector_instruction_gains_no_scalar_operand() {
    // gfx900 reads one SGPR at most. %1 holds what an SGPR does, and %0 is in two of them.
    let body = "liveins: $sgpr4
        %0:sreg_32 = COPY $sgpr4
        %1:vgpr_32 = COPY %0
        $sgpr5 = COPY %0
        %2:sreg_32 = COPY %0
        %3:vgpr_32 = V_ADD3_U32_e64 %0, %1, %2
        SI_RETURN implicit $sgpr5, implicit %3";
    let code = case("gfx900", body).allocate();
    let [a, b, c] = [1, 2, 3].map(|position| code.reg("V_ADD3_U32_e64", position));
    assert!(a == c && b.starts_with("vgpr"), "{code}");
}

#[test]
fn the_carry_of_an_addition_is_a_def_like_the_first() {
    let add = "dead %0:vgpr_32, %1:sreg_64 = V_ADD_CO_U32_e64 1, 2, 0";
    let hinted = format!("{add}\n $vcc = COPY %1\n SI_RETURN implicit $vcc");
    assert_eq!(case("gfx900", &hinted).allocate().reg("V_ADD_CO_U32_e64", 1), "vcc");

    let spilled = format!("{add}\n INLINEASM &a, 0, csr_amdgpu_noregs\n FAKE_USE %1");
    let slots = case("gfx900", &spilled).allocate().allocation.slots;
    assert!(slots.iter().all(|slot| AMDGPU.banks[slot.bank].name == "sgpr"));
    assert_eq!(slots.iter().map(|slot| slot.bytes).sum::<u16>(), 8);
}

// ---- Divergence ----

/// What precedes a block's first instruction with this opcode, of the code added for VGPRs.
fn vector_code_ahead_of(code: &Code, block: usize, opcode: &str) -> usize {
    let insts = code.allocation.insts_of(BlockId::new(block));
    let position = insts.iter().position(|inst| inst.opcode == AMDGPU.opcode_named(opcode));
    let added = insts[..position.expect("the block has such an instruction")].iter();
    let added = added.filter(|inst| !matches!(inst.origin, Origin::Kept(_) | Origin::Undefined));
    added.filter(|inst| code.names(inst).any(|name| name.starts_with("vgpr"))).count()
}

/// %0 to %2 are live across a divergent `if` with this arm, and are read after it.
fn around_an_if(arm: &str) -> Case {
    let body = format!(
        "liveins: $sgpr4_sgpr5
        INLINEASM &a, 0, def %0:vgpr_32, def %1:vgpr_32, def %2:vgpr_32
        %8:sreg_64 = COPY $exec, implicit-def $exec
        $exec = S_MOV_B64_term $sgpr4_sgpr5
        S_CBRANCH_EXECZ %bb.2
        bb.1:
        {arm}
        bb.2:
        $exec = S_OR_B64 $exec, %8
        FAKE_USE %0, %1, %2"
    );
    case("gfx900", &body).only(&vgprs(3))
}

#[test]
fn no_vector_copy_goes_ahead_of_the_restore_of_the_mask() {
    let code = around_an_if("%3:vgpr_32 = COPY %0\n %0 = COPY %1\n %1 = COPY %3").allocate();
    assert_eq!(code.added().moves, 1, "{code}");
    assert_eq!(code.split_edges(), []);
    assert_eq!(vector_code_ahead_of(&code, 2, "S_OR_B64"), 0, "{code}");
}

#[test]
fn no_vector_reload_goes_ahead_of_the_restore_of_the_mask() {
    let code = around_an_if("INLINEASM &a, 0, def %3:vreg_96").allocate();
    assert!(code.added().reloads > 0, "{code}");
    assert_eq!(code.split_edges(), []);
    assert_eq!(vector_code_ahead_of(&code, 2, "S_OR_B64"), 0, "{code}");
}

#[test]
fn no_spill_runs_with_an_empty_mask_after_a_readfirstlane_loop() {
    let body = "INLINEASM &a, 0, def %0:vgpr_32
        %1:sreg_64 = S_MOV_B64 $exec
        bb.1:
        %2:sreg_32 = V_READFIRSTLANE_B32 %0
        %3:sreg_64 = V_CMP_EQ_U32_e64 %2, %0
        %4:sreg_64 = S_AND_SAVEEXEC_B64 %3
        bb.2:
        INLINEASM &a, 0, def %5:vgpr_32, %2
        $exec = S_XOR_B64_term $exec, %4
        SI_WATERFALL_LOOP %bb.1
        bb.3:
        $exec = S_MOV_B64 %1
        INLINEASM &a, 0, def %6:vreg_64
        FAKE_USE %0, %5";
    let code = case("gfx900", body).only(&vgprs(2)).allocate();
    assert!(code.added().spills > 0, "{code}");
    let mut blocks = code.allocation.blocks.iter().take_while(|block| block.split_edge.is_none());
    let exit = blocks.position(|block| block.successors.is_empty()).expect("there is an exit");
    assert_eq!(vector_code_ahead_of(&code, exit, "S_MOV_B64"), 0, "{code}");
}

#[test]
fn a_vector_value_is_not_rebuilt_from_a_scalar_after_its_divergent_loop() {
    // Each thread keeps the count of the iteration in which it left.
    let body = "%0:sreg_32 = S_MOV_B32 0
        %1:sreg_64 = S_MOV_B64 0
        bb.1:
        %0 = S_ADD_I32 %0, 1
        %2:vgpr_32 = V_MOV_B32_e32 %0
        INLINEASM &a, 0, def %1, %1(tied-def 2)
        $exec = S_ANDN2_B64_term $exec, %1
        S_CBRANCH_EXECNZ %bb.1
        bb.2:
        $exec = S_OR_B64 $exec, %1
        INLINEASM &a, 0, def %3:vgpr_32
        FAKE_USE %2, %0";
    let code = case("gfx900", body).only(&vgprs(1)).allocate();
    code.assert_adds(Added { spills: 1, reloads: 1, ..NOTHING });
}

#[test]
fn a_constant_is_still_computed_again_after_nested_divergent_branches() {
    let body = "liveins: $sgpr4_sgpr5
        %0:vgpr_32 = V_MOV_B32_e32 7
        %1:sreg_64 = COPY $exec, implicit-def $exec
        $exec = S_MOV_B64_term $sgpr4_sgpr5
        S_CBRANCH_EXECZ %bb.4
        bb.1:
        %2:sreg_64 = COPY $exec, implicit-def $exec
        $exec = S_MOV_B64_term %1
        S_CBRANCH_EXECZ %bb.3
        bb.2:
        bb.3:
        $exec = S_OR_B64 $exec, %2
        bb.4:
        $exec = S_OR_B64 $exec, %1
        FAKE_USE %0
        INLINEASM &a, 0, csr_amdgpu_noregs
        FAKE_USE %0";
    case("gfx900", body).allocate().assert_adds(Added { remats: 1, ..NOTHING });
}
