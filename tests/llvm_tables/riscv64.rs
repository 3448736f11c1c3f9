//! RISC-V against LLVM.

use std::sync::LazyLock;

use regalloc_core::mir;
use regalloc_targets::riscv64::TARGET;

use crate::compare::{Comparison, Coverage};
use crate::cpus::{self, Case, FRAME_ATTRIBUTES};
use crate::probe::Machine;
use crate::{subtarget, usual};

static LLVM: LazyLock<Machine> =
    LazyLock::new(|| subtarget(&TARGET, "generic-rv64", "+zfh,+v").machine(&TARGET).unwrap());

fn against(llvm: &Machine) -> Comparison<'_> {
    Comparison::new(&TARGET, llvm)
}

/// The classes of tiles and quadruple precision, and of the operands of compressed and
/// vendors' instructions and of the shadow stack, which are chosen after allocation.
fn is_left_out_class(name: &str) -> bool {
    let marks = ["fpr128", "gprall", "gprx0", "gprx1", "gprx5", "nox31", "x2", "sr07", "_with_"];
    name.starts_with('t') || name == "sp" || marks.iter().any(|it| name.contains(it))
}

/// The masks of interrupt handlers, which no one calls, and of interprocedural
/// allocation.
fn is_left_out_mask(name: &str) -> bool {
    ["_rve", "interrupt", "ipra"].iter().any(|it| name.contains(it))
}

fn module(cases: &[Case]) -> String {
    cpus::module("riscv64-unknown-linux-gnu", &["PseudoRET"], cases)
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_register_file_matches() {
    cpus::assert_same_register_file(&against(&LLVM), is_left_out_class, is_left_out_mask);
}

#[test]
#[ignore = "needs LLVM 22"]
fn opcodes_folds_and_spills_match() {
    let comparison = against(&LLVM);
    comparison.opcodes(|_| false).assert_none();
    comparison.folds().assert_none();
    comparison.slot_forms().assert_none();
    comparison.slot_opcodes().assert_none();
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_count_of_opcodes_leaves_out_the_refused_and_the_unknown() {
    let Coverage { described, in_llvm } = against(&LLVM).coverage();
    let refused = TARGET.opcodes.iter().filter(|it| it.refusal.is_some()).count();
    assert!(refused > 0);
    assert_eq!(described, TARGET.opcodes.len() - refused);
    // Most of LLVM's are for vectors, and it counts them without being asked about any.
    assert!(in_llvm > 2 * described);
    let unasked = subtarget(&TARGET, "generic-rv64", "").registers().unwrap();
    assert_eq!(against(&unasked).coverage(), Coverage { described: 0, in_llvm });

    let shown = Coverage { described: 912, in_llvm: 23_005 }.to_string();
    assert_eq!(shown, "912 of LLVM's 23,005 are described");
}

#[test]
#[ignore = "needs LLVM 22"]
fn another_spill_or_a_missing_fold_is_noticed() {
    let mut llvm = LLVM.clone();
    llvm.classes.get_mut("gpr").unwrap().slot_code.as_mut().unwrap()[0][0].opcode = "SW".into();
    llvm.opcodes.get_mut("ANDI").unwrap().operands[1].folds.clear();
    assert!(against(&llvm).slot_opcodes().mention("gpr: the slot form"));
    assert!(against(&llvm).folds().mention("ANDI a -> LBU: LLVM does not"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn frames_and_conventions_take_what_they_do_in_llvm() {
    let attributes = [&FRAME_ATTRIBUTES[..], &[r#""interrupt"="machine""#]].concat();
    let headers = [
        "",
        "frameInfo: { hasCalls: true }",
        "frameInfo: { maxAlignment: 32 }",
        "frameInfo: { isFrameAddressTaken: true }",
    ];
    let conventions = ["ccc", "fastcc", "ghccc", "graalcc", "preserve_mostcc"];
    let mut cases = cpus::frames(&attributes, &headers);
    cases.extend(conventions.map(|convention| Case::default().in_convention(convention)));
    cases.push(Case::with_features("+d,+v").in_convention("riscv_vector_cc"));
    against(&LLVM).reservations(&usual(&TARGET), &module(&cases)).assert_none();
}

#[test]
#[ignore = "needs LLVM 22"]
fn features_reserve_what_llvm_reserves() {
    let fixed = (1..=31).map(|n| Case::with_features(&format!("+d,+reserve-x{n}")));
    against(&LLVM).reservations(&usual(&TARGET), &module(&Vec::from_iter(fixed))).assert_none();
}

#[test]
#[ignore = "needs LLVM 22"]
fn vectors_take_a_base_pointer_where_they_do_in_llvm() {
    let features = ["+d", "+d,+v", "+d,+zve32x", "+d,+zve64d", "+rva23u64", "+d,+zvkn"];
    let mut attributes = features.map(|it| Case::with_features(it).attributes).to_vec();
    attributes.push(r#""target-cpu"="sifive-x280""#.into());
    let attributes = Vec::from_iter(attributes.iter().map(String::as_str));
    let sizes = ["", "maxCallFrameSize: 0", "maxCallFrameSize: 16"];
    let headers = sizes.map(|size| format!("frameInfo: {{ {size} }}"));
    against(&LLVM)
        .reservations(&usual(&TARGET), &module(&cpus::frames(&attributes, &headers)))
        .assert_none();
}

#[test]
fn the_embedded_base_has_sixteen_registers() {
    let functions = mir::parse(&TARGET, &module(&[Case::with_features("+e")])).unwrap();
    let is_reserved = |name| functions[0].setup.reserved.contains(&TARGET.reg_named(name).unwrap());
    assert_eq!(["x15", "x16", "x31"].map(is_reserved), [false, true, true]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_processor_is_accepted() {
    for cpu in LLVM.processors.keys() {
        let case = Case::with(format!(r#""target-cpu"="{cpu}" "target-features"="+v,+zba""#));
        mir::parse(&TARGET, &module(&[case])).expect(cpu);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_opcode_on_which_llvm_crashes_is_named() {
    let mut llvm = LLVM.clone();
    llvm.opcodes.get_mut("ANDI").unwrap().crashed = true;
    assert!(against(&llvm).folds().mention("ANDI: LLVM crashes"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_register_that_llvm_never_allocates_is_noticed() {
    let mut llvm = LLVM.clone();
    llvm.classes.values_mut().for_each(|class| class.order.retain(|it| it != "x7"));
    assert!(against(&llvm).registers().mention("x7: it is allocated here, and never by LLVM"));
}
