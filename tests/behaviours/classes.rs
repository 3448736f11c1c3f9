//! An operand's class comes from its opcode, its position, the mode and its neighbours.

use regalloc_core::Allocator;

use crate::case::{Added, CLOBBER_ALL, Case, NOTHING, X86, each, load, store};

fn vectors_live_at_once(count: usize) -> Case {
    let address = "$rip, 1, $noreg, &g, $noreg";
    Case::new(&format!(
        "{}\n{}",
        each(0..count, |n| format!("%{n}:vr128x = COPY $xmm0\n%{n} = ARITH_FENCE %{n}")),
        each(0..count, |n| format!("INLINEASM &a, 0, %{n}, {address}")),
    ))
}

#[test]
fn the_mode_decides_which_registers_exist() {
    let case = vectors_live_at_once(24);
    assert_eq!(case.clone().mode("avx512").allocate().added().spills, 0);
    assert!(case.mode("avx").allocate().added().spills >= 8);
}

#[test]
fn the_mode_decides_how_a_value_is_spilled() {
    let case = Case::new(&format!("%0:vr128 = COPY $xmm0\n{CLOBBER_ALL}\nFAKE_USE %0"));
    for (mode, spill) in [("sse", "MOVUPSmr"), ("avx", "VMOVUPSmr"), ("avx512", "VMOVUPSZ128mr")] {
        let code = case.clone().mode(mode).allocate();
        assert_eq!(code.all(spill).len(), 1, "{code}");
    }
}

#[test]
fn one_value_meets_a_different_class_at_each_operand() {
    // r10 will do as a base and as an index, but the target of a tail call must be elsewhere.
    let code = Case::new(
        "liveins: $r10
        %0:gr64_tc_with_sub_8bit = COPY $r10
        MOV64mi32 %0, 1, $noreg, 0, $noreg, 1
        MOV32mi $noreg, 4, %0, 0, $noreg, 2
        INLINEASM &a, 0, implicit-def $r11
        TCRETURNri64 %0, 0",
    )
    .only("r10 r11")
    .allocate();
    assert_eq!(code.reg("MOV64mi32", 0), "r10");
    assert_eq!(code.reg("MOV32mi", 2), "r10");
    assert_eq!(code.reg("TCRETURNri64", 0), "r11");
}

#[test]
fn a_copy_of_the_stack_pointer_is_not_used_as_an_index_in_its_place() {
    let code = Case::new("%0:gr64 = COPY $rsp\n MOV32mi $noreg, 4, %0, 0, $noreg, 2").allocate();
    assert_eq!(code.reg("MOV32mi", 2), "rax");
}

#[test]
fn the_class_of_a_virtual_register_binds_only_where_the_description_is_silent() {
    let code = Case::new(
        "liveins: $esi
        %0:gr32_abcd = COPY $esi
        TEST32rr %0, %0
        INLINEASM &a, 0, implicit-def $rcx
        INLINEASM &a, 0, %0",
    )
    .only("rsi rcx")
    .allocate();
    assert_eq!(code.reg("TEST32rr", 0), "esi");
    assert_eq!(code.regs("INLINEASM", 2), ["rcx", "ecx"]);
}

#[test]
fn a_frame_pointer_is_reserved_only_in_the_function_that_has_one() {
    let body = format!("{}\n{}", each(0..15, load), each(0..15, store));
    let framed = Case::on(X86, "frameInfo: { isFrameAddressTaken: true }", &body);
    let frameless = Case::new(&body);
    for order in [[true, false], [false, true]] {
        let mut allocator = Allocator::new(X86);
        for has_frame in order {
            let code = if has_frame { &framed } else { &frameless }.allocate_with(&mut allocator);
            assert_eq!(code.regs("MOV64rm", 0).contains(&"rbp"), !has_frame, "{code}");
            assert_eq!(code.added().spills, usize::from(has_frame), "{code}");
        }
    }
}

#[test]
fn a_high_byte_keeps_its_neighbours_out_of_rex_registers() {
    // The opcode's own classes allow r8b, as the low byte shows.
    for (byte, neighbour) in [("sub_8bit", "r8b"), ("sub_8bit_hi", "cl")] {
        let code = Case::new(&format!(
            "liveins: $eax, $r8b
            %0:gr32_abcd = COPY $eax
            %1:gr8 = COPY $r8b
            CMP8rr %0.{byte}, %1"
        ))
        .only("rax rcx r8")
        .allocate();
        assert_eq!(code.reg("CMP8rr", 1), neighbour, "{code}");
    }
}

#[test]
fn a_physical_high_byte_does_so_too() {
    let code = Case::new("liveins: $ah, $r8b\n %0:gr8 = COPY $r8b\n CMP8rr $ah, %0")
        .only("rax rcx r8")
        .allocate();
    assert_eq!(code.reg("CMP8rr", 1), "cl");
}

#[test]
fn only_the_second_output_of_inline_assembly_is_spilled() {
    let code = Case::new(&format!(
        "INLINEASM &a, 0, 10, def dead %0:gr32, 10, def %1:gr64
        {CLOBBER_ALL}
        {}",
        store(1)
    ))
    .allocate();
    code.assert_adds(Added { spills: 1, reloads: 1, ..NOTHING });
    assert_eq!(code.reg("MOV64mr", 5), code.reg("INLINEASM", 5));
}

#[test]
fn a_hint_reaches_a_def_that_is_not_the_first_operand() {
    let code = Case::new(
        "liveins: $rdx
        dead %0:gr64, %1:gr64 = MULX64rr undef %2:gr64
        $r9 = COPY %1
        RET 0, $r9",
    )
    .allocate();
    assert_eq!(code.reg("MULX64rr", 1), "r9");
    code.assert_adds(NOTHING);
}
