//! Tied instructions that are commuted or take their three-address form, to save a move.

use regalloc_core::{Conflict, ErrorKind, Technique};

use crate::case::{Added, Case, NOTHING, load, store};

const MOVED: Added = Added { moves: 1, ..NOTHING };

/// `operation` overwrites %2, a copy of %0 that lives on. %1 dies there.
fn with_a_surviving_first_use(operation: &str) -> Case {
    Case::new(&format!(
        "{}\n{}\n%2:gr64 = COPY %0\n{operation}\n{}\n{}",
        load(0),
        load(1),
        store(2),
        store(0)
    ))
}

#[test]
fn an_instruction_is_commuted_to_overwrite_the_use_that_dies() {
    let case = with_a_surviving_first_use("%2 = IMUL64rr %2, %1");
    case.allocate().assert_adds(NOTHING);
    case.allocate_without(Technique::Commuting).assert_adds(MOVED);
    with_a_surviving_first_use("%2 = SUB64rr %2, %1").allocate().assert_adds(MOVED);
}

#[test]
fn commuting_a_conditional_move_inverts_its_condition() {
    let code = with_a_surviving_first_use("TEST64rr %1, %1\n%2 = CMOV64rr %2, %1, 4").allocate();
    code.assert_adds(NOTHING);
    assert!(code.has(", 5, implicit $eflags"), "{code}");
}

#[test]
fn commuting_renames_the_def_and_its_enclosing_implicit_def_and_no_use() {
    let and = "%2.sub_32bit = AND32rr %2.sub_32bit, %1.sub_32bit, implicit-def %2";
    let code = with_a_surviving_first_use(and).allocate();
    code.assert_adds(NOTHING);
    let (loaded, names) = (code.regs("MOV64rm", 0), code.names(code.all("AND32rr")[0]));
    let names: Vec<_> = names.filter(|&name| name != "eflags").map(|name| &name[1..]).collect();
    let (survivor, dying) = (&loaded[0][1..], &loaded[1][1..]);
    assert_eq!(names[..4], [dying, dying, survivor, dying], "{code}");
}

#[test]
fn a_multiply_add_that_reads_its_tied_value_twice_is_commuted_with_the_addend() {
    let code = Case::new(
        "bb.0:
        liveins: $xmm0, $xmm1
        %0:vr128 = COPY $xmm1
        %1:vr128 = COPY $xmm0
        %0 = VFMADD213PSr %0, %0, %1
        $xmm0 = COPY %0
        RET 0, $xmm0",
    )
    .mode("avx")
    .allocate();
    code.assert_adds(NOTHING);
    assert!(code.has("$xmm0 = VFMADD231PSr $xmm0, $xmm1, $xmm1"), "{code}");
}

#[test]
fn a_sum_whose_uses_live_on_takes_its_three_address_form() {
    for operation in ["%2 = ADD64rr %2, %1\nFAKE_USE %1", "%2 = DEC64r %2", "%2 = SHL64ri %2, 3"] {
        let case = with_a_surviving_first_use(operation);
        let code = case.allocate();
        code.assert_adds(NOTHING);
        assert_eq!(code.all("LEA64r").len(), 1, "{code}");
        case.allocate_without(Technique::ThreeAddress).assert_adds(MOVED);
    }
}

#[test]
fn there_is_no_three_address_form_if_the_flags_are_read_or_the_guard_fails() {
    for operation in ["%2 = DEC64r %2\n$al = SETCCr 4", "%2 = SHL64ri %2, 4"] {
        with_a_surviving_first_use(operation).allocate().assert_adds(MOVED);
    }
}

#[test]
fn a_tie_that_is_granted_keeps_its_short_form() {
    let code = Case::new(&format!("{}\n%0 = DEC64r %0\n{}", load(0), store(0))).allocate();
    assert_eq!(code.all("DEC64r").len(), 1, "{code}");
}

#[test]
fn an_implicit_def_that_repeats_the_result_has_its_register() {
    let operation = "%2 = ADD64rr %2, %1, implicit-def $eflags, implicit-def %2";
    with_a_surviving_first_use(operation).allocate();
}

#[test]
fn two_results_in_one_virtual_register_are_refused() {
    for second in ["def %2", "def %2, %2(tied-def 4)", "def %2.sub_8bit"] {
        let operation = format!("INLINEASM &\"\", 1, def %2, %2(tied-def 2), {second}");
        let error = with_a_surviving_first_use(&operation).error();
        assert!(matches!(&error.kind, ErrorKind::Unsupported(it) if it.contains("two defs")));
    }
}

#[test]
fn a_tie_between_a_virtual_and_a_physical_register_is_refused() {
    let asm = "INLINEASM &\"\", 1, def %2, $rsp(tied-def 2)";
    for operation in ["%2 = DEC64r $rsp", "$rax = DEC64r %2", asm] {
        let error = with_a_surviving_first_use(operation).error();
        assert!(matches!(&error.kind, ErrorKind::Unsupported(it) if it.contains("tied to")));
    }
}

#[test]
fn tied_physical_registers_must_be_one() {
    with_a_surviving_first_use("$rsp = DEC64r $rsp").allocate();
    let error = with_a_surviving_first_use("$rax = DEC64r $rsp").error();
    assert_eq!(error.kind, ErrorKind::Conflict(Conflict::Tie));
}

#[test]
fn an_undescribed_opcode_ties_only_the_same_part_of_a_register() {
    let code =
        with_a_surviving_first_use("%2.sub_32bit = NEW %2.sub_32bit, implicit-def %2").allocate();
    assert_eq!(code.added().moves, 1, "{code}");
    for operation in ["undef %2.sub_16bit = NEW %2.sub_32bit", "%2 = NEW %2.sub_8bit"] {
        let code = with_a_surviving_first_use(operation).allocate();
        assert_eq!(code.added().moves, 0, "{code}");
    }
}

#[test]
fn a_stated_tie_of_an_undescribed_opcode_is_its_only_one() {
    let body = format!("{}\n%0 = STRANGE undef %0(tied-def 0), %0\n{}", load(0), store(0));
    Case::new(&body).allocate().assert_adds(NOTHING);
}
