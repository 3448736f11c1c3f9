//! Registers that hold the right values, but that the instruction may not have.

use crate::case::Case;
use regalloc_core::CheckErrorKind::{Class, Overlap, Reserved, Tie};

/// Runs `inst` between loads of `%0` and `%1`, which are still needed after it.
fn around(inst: &str) -> Case {
    Case::new(&format!(
        "bb.0:
         %0:gr64 = MOV64rm $rsp, 1, $noreg, 0, $noreg
         %1:gr64 = MOV64rm $rsp, 1, $noreg, 8, $noreg
         {inst}
         MOV64mr %0, 1, $noreg, 0, $noreg, %1
         RET 0"
    ))
}

#[test]
fn a_register_that_the_function_reserves_is_not_chosen() {
    let mut case = around("");
    let chosen = case.reg(case.find("MOV64rm"), 0);
    case.function.setup.reserved.push(chosen);
    case.is_rejected(Reserved, "may not be allocated");
}

#[test]
fn the_stack_pointer_is_not_chosen() {
    let mut case = around("%2:gr64 = RDFSBASE64");
    case.set_reg(case.find("RDFSBASE64"), 0, case.named("rsp"));
    case.is_rejected(Reserved, "$rsp was chosen");
}

#[test]
fn a_move_does_not_write_a_register_that_the_mode_lacks() {
    let mut case = around("");
    let mut allowed = case.clone();
    allowed.emit_move(case.find("RET"), case.named("xmm15"), case.named("xmm0"));
    allowed.is_accepted();
    case.emit_move(case.find("RET"), case.named("xmm16"), case.named("xmm0"));
    case.is_rejected(Reserved, "$xmm16 was chosen");
}

#[test]
fn an_operand_is_in_its_described_class() {
    let mut case = Case::new(
        "bb.0:
         %0:gr64 = RDFSBASE64
         TCRETURNri64 %0, 0, csr_64, implicit $rsp, implicit $ssp",
    );
    case.set_reg(case.find("RDFSBASE64"), 0, case.named("rbx"));
    case.set_reg(case.find("TCRETURNri64"), 0, case.named("rbx"));
    case.is_rejected(Class, "%0 in $rbx is outside the class gr64_tc");
}

#[test]
fn where_the_description_is_silent_an_operand_is_in_its_own_class() {
    let mut case = around("INLINEASM &\"\", 1, 10, def undef %2.sub_32bit:gr64_abcd");
    case.set_reg(case.find("INLINEASM"), 3, case.named("r11d"));
    case.is_rejected(Class, "outside the class gr64_abcd");
}

#[test]
fn an_operand_is_the_right_view_of_its_unit() {
    let mut case = around("%2:gr32 = MOVZX32rr8 %0.sub_8bit\nFAKE_USE %2");
    let extend = case.find("MOVZX32rr8");
    let low = case.reg(extend, 1);
    case.set_reg(extend, 1, case.resized(low, 2));
    case.is_rejected(Class, "wrong shape");
    case.set_reg(extend, 1, case.named("ah"));
    case.is_rejected(Class, "wrong shape");
}

#[test]
fn a_high_byte_keeps_its_neighbours_out_of_rex_registers() {
    let mut case = around("%2:gr32 = MOVZX32rr8 %0.sub_8bit_hi");
    case.set_reg(case.find("MOVZX32rr8"), 0, case.named("r11d"));
    case.is_rejected(Class, "the rule rex");
}

#[test]
fn a_described_tie_holds() {
    let mut case = around("%0:gr64 = SUB64rr %0, %1, implicit-def dead $eflags");
    case.set_reg(case.find("SUB64rr"), 0, case.named("r11"));
    case.set_reg(case.find("MOV64mr"), 0, case.named("r11"));
    case.is_rejected(Tie, "%0 in $r11 is tied to %0");
}

#[test]
fn a_tie_of_inline_assembly_holds() {
    let mut case = around("INLINEASM &\"\", 1, 10, def %0, 2147483657, %0(tied-def 3)");
    case.set_reg(case.find("INLINEASM"), 3, case.named("r11"));
    case.set_reg(case.find("MOV64mr"), 0, case.named("r11"));
    case.is_rejected(Tie, "is tied to");
}

#[test]
fn an_undescribed_opcode_has_ties_and_the_early_defs_that_it_shows() {
    let mut tied = around("%0:gr64, early-clobber %2:gr64 = MYSTERY %0, %1");
    let (mut early, mystery) = (tied.clone(), tied.first(|inst| inst.opcode.is_none()));
    tied.set_reg(mystery, 0, tied.named("r11"));
    tied.is_rejected(Tie, "is tied to");
    let used = early.reg(mystery, 3);
    early.set_reg(mystery, 1, used);
    early.is_rejected(Overlap, "is written early");
}

#[test]
fn what_an_undescribed_opcode_reads_twice_is_in_one_register() {
    let mut case = around("MYSTERY %1, %1");
    let mystery = case.first(|inst| inst.opcode.is_none());
    let (copy, original) = (case.named("r11"), case.reg(mystery, 0));
    case.set_reg(mystery, 1, copy);
    case.emit_move(mystery, copy, original);
    case.is_rejected(Tie, "%1 in $r11 is tied to %1");
}

#[test]
#[cfg(feature = "aarch64")]
fn a_lane_that_assembly_names_is_where_its_class_has_it() {
    for inst in ["MYSTERY 0, 0,", "INLINEASM &\"\", 1,"] {
        let body =
            format!("bb.0:\n{inst} def undef %0.qsub0:qq_with_qsub0_in_fpr128_lo\nRET_ReallyLR");
        let mut case = Case::with(&regalloc_targets::aarch64::TARGET, &body, |_| {});
        let at = case.first(|_| true);
        case.set_reg(at, 2, case.named("q15"));
        case.is_accepted();
        case.set_reg(at, 2, case.named("q16"));
        case.is_rejected(Class, "outside the class");
    }
}

#[test]
fn an_early_def_avoids_even_a_last_use() {
    let mut case = Case::new(
        "bb.0:
         %0:gr64 = RDFSBASE64
         INLINEASM &\"\", 1, 11, def early-clobber %1:gr64, 9, %0
         RET 0",
    );
    let asm = case.find("INLINEASM");
    let used = case.reg(asm, 5);
    case.set_reg(asm, 3, used);
    case.is_rejected(Overlap, "is written early, and overlaps %0");
}

#[test]
fn a_use_avoids_a_physical_early_clobber() {
    let mut case = Case::new(
        "bb.0:
         %0:gr64 = RDFSBASE64
         INLINEASM &\"\", 1, 9, %0, 12, implicit-def dead early-clobber $rdx
         RET 0",
    );
    case.set_reg(case.find("RDFSBASE64"), 0, case.named("rdx"));
    case.set_reg(case.find("INLINEASM"), 3, case.named("rdx"));
    case.is_rejected(Overlap, "$rdx is written early");
}

#[test]
fn defs_do_not_overlap_even_if_they_are_dead() {
    let mut case = around("INLINEASM &\"\", 1, 10, def %2:gr64, 10, def %3:gr32");
    let asm = case.find("INLINEASM");
    let first = case.reg(asm, 3);
    case.set_reg(asm, 5, case.resized(first, 4));
    case.is_rejected(Overlap, "overlaps the def of %3");
}

#[test]
fn an_encoding_without_apxs_prefix_cannot_name_its_registers() {
    let body = "bb.0:\n%0:gr64 = RDFSBASE64\n%1:gr64 = ADD64rr_ND %0, %0\n%2:gr64 = ANDN64rr %0, %1\nRET 0";
    let mut case = Case::with(&regalloc_targets::x86_64::TARGET, body, |function| {
        let mut modes = regalloc_targets::x86_64::TARGET.modes.iter();
        let apx = modes.position(|it| it.name == "sse_apx").unwrap();
        function.setup.mode = regalloc_core::tables::ModeId::new(apx);
    });
    let (add, and, r16) = (case.find("ADD64rr_ND"), case.find("ANDN64rr"), case.named("r16"));
    case.set_reg(add, 0, r16);
    case.set_reg(and, 2, r16);
    case.is_rejected(Class, "norex2");
}
