//! AArch64 against LLVM.

use std::sync::LazyLock;

use regalloc_core::mir;
use regalloc_targets::aarch64::TARGET;

use crate::compare::Comparison;
use crate::cpus::{self, Case, FRAME_ATTRIBUTES};
use crate::probe::Machine;
use crate::{subtarget, usual};

/// No operand's class depends on the subtarget.
static LLVM: LazyLock<Machine> =
    LazyLock::new(|| subtarget(&TARGET, "generic", "").machine(&TARGET).unwrap());

fn comparison() -> Comparison<'static> {
    Comparison::new(&TARGET, &LLVM)
}

/// The classes of SME's tiles, of its lists with a stride and of FP8, those that no operand asks for, and most that LLVM infers for
/// a tuple when one of its registers is constrained.
fn is_left_out_class(name: &str) -> bool {
    let extensions = ["mpr", "ztr", "strided", "0to7"];
    let unused = ["fixed_regs", "sponly", "in_gpr32arg", "in_gpr64arg"];
    let inferred =
        ["gpr64x8class_with", "pairsclass_with_sube32_in_matrix", "in_gpr64_with_sub_32"];
    let is_inferred_scalable =
        name.starts_with(['z', 'p']) && (name.contains("_with_") || name.contains("_and_"));
    is_inferred_scalable
        || extensions.iter().chain(&unused).chain(&inferred).any(|it| name.contains(it))
}

/// The masks of the routines that support SME, of registers that are saved by copies, and of Arm64EC.
fn is_left_out_mask(name: &str) -> bool {
    ["sme_abi", "cxx_tls_", "arm64ec"].iter().any(|it| name.contains(it))
}

fn has(features: &[String], name: &str) -> bool {
    features.iter().any(|feature| feature == name)
}

fn mode_for(features: &[String]) -> &'static str {
    match ["sve", "neon"].map(|it| has(features, it)) {
        [true, true] => "sve",
        [true, false] => "streaming",
        [false, true] => "neon",
        [false, false] => "scalar",
    }
}

fn module(triple: &str, cases: &[Case]) -> String {
    // LLVM withholds some registers only while there are virtual ones.
    cpus::module(triple, &["%0:gpr64 = IMPLICIT_DEF", "RET_ReallyLR"], cases)
}

const LINUX: &str = "aarch64-unknown-linux-gnu";

#[track_caller]
fn assert_as_in_llvm(cases: &[Case]) {
    for triple in [LINUX, "arm64-apple-macosx14.0.0", "aarch64-pc-windows-msvc"] {
        comparison().functions(&usual(&TARGET), &module(triple, cases), mode_for).assert_none();
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_register_file_matches() {
    cpus::assert_same_register_file(&comparison(), is_left_out_class, is_left_out_mask);
}

#[test]
#[ignore = "needs LLVM 22"]
fn opcodes_match() {
    comparison().opcodes(|_| false).assert_none();
}

#[test]
#[ignore = "needs LLVM 22"]
fn spills_and_reloads_are_llvms() {
    comparison().slot_forms().assert_none();
    comparison().slot_opcodes().assert_none();
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_processor_is_accepted() {
    let cases = LLVM.processors.keys().map(|cpu| Case::with(format!(r#""target-cpu"="{cpu}""#)));
    assert_as_in_llvm(&Vec::from_iter(cases));
}

#[test]
fn what_text_loses_is_refused() {
    let parse = |convention, from: &str, to: &str| {
        let text = module(LINUX, &[Case::default().in_convention(convention)]).replace(from, to);
        mir::parse(&TARGET, &text).map(drop).map_err(|error| error.to_string())
    };
    let start = "body: |\n  bb.0:";
    let table = format!("jumpTable: {{ entries: [{{ id: 0, blocks: [] }}] }}\n{start}");
    let assembly = "\n    INLINEASM &nop, 1";
    assert_eq!(parse("ccc", start, &table), Ok(()));
    assert_eq!(parse("ccc", start, &format!("{start}{assembly}")), Ok(()));
    let with = |line: &str, count| parse("ccc", start, &(table.clone() + &line.repeat(count)));
    assert_eq!(with("\n    HINT 0", 16_000), Ok(()));
    assert_eq!(with("\n    DBG_VALUE $x0", 17_000), Ok(()));
    assert!(with("\n    HINT 0", 17_000).unwrap_err().contains("jump tables"));
    assert!(parse("ccc", start, &(table + assembly)).unwrap_err().contains("jump tables"));

    let argument = format!("fixedStack: [{{ id: 0 }}]\n{start}");
    assert_eq!(parse("ccc", start, &argument), Ok(()));
    assert!(parse("tailcc", start, &argument).unwrap_err().contains("pops"));

    let variadic = format!("frameInfo: {{ hasVAStart: true }}\n{start}");
    assert_eq!(parse("ccc", start, &variadic), Ok(()));
    assert!(parse("win64cc", start, &variadic).unwrap_err().contains("ms_abi"));
}

#[test]
fn the_system_decides_about_x18() {
    let reserves_x18 = |triple| {
        let functions = mir::parse(&TARGET, &module(triple, &[Case::default()])).unwrap();
        functions[0].setup.reserved.contains(&TARGET.reg_named("x18").unwrap())
    };
    assert!(reserves_x18("aarch64-unknown-linux-android24"));
    assert!(!reserves_x18(LINUX));
    assert!(reserves_x18("arm64-apple-macosx14.0.0") && reserves_x18("aarch64-pc-windows-msvc"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn features_reserve_what_llvm_reserves() {
    let numbers = (1..=7).chain(9..=15).chain([18]).chain(20..=28);
    let mut cases: Vec<_> =
        numbers.map(|n| Case::with_features(&format!("+reserve-x{n}"))).collect();
    cases.extend(["+reserve-lr-for-ra", "-neon", "-fp-armv8"].map(Case::with_features));
    cases.push(Case::with("speculative_load_hardening"));
    assert_as_in_llvm(&cases);
}

#[test]
#[ignore = "needs LLVM 22"]
fn frames_reserve_what_llvm_reserves() {
    let frames = [
        "",
        "hasCalls: true",
        "maxAlignment: 16",
        "maxAlignment: 32",
        "maxCallFrameSize: 255",
        "maxCallFrameSize: 256",
        "localFrameSize: 255",
        "localFrameSize: 256",
        "isFrameAddressTaken: true",
        "isReturnAddressTaken: true",
        "hasOpaqueSPAdjustment: true",
        "hasStackMap: true",
        "hasPatchPoint: true",
    ];
    let headers = frames.map(|frame| format!("frameInfo: {{ {frame} }}"));
    assert_as_in_llvm(&cpus::frames(&FRAME_ATTRIBUTES, &headers));
}

#[test]
#[ignore = "needs LLVM 22"]
fn scalable_vectors_reserve_what_llvm_reserves() {
    let mut attributes =
        ["+sve", "+sve2", "+sme"].map(|it| Case::with_features(it).attributes).to_vec();
    attributes.extend(["neoverse-v2", "apple-m4"].map(|cpu| format!(r#""target-cpu"="{cpu}""#)));
    for features in ["+sme", "+sme,+sve"] {
        let mode = |it| format!(r#""target-features"="{features}" "aarch64_pstate_sm_{it}""#);
        attributes.extend(["enabled", "compatible", "body"].map(mode));
    }
    attributes.push(r#""aarch64_pstate_sm_compatible""#.into());
    let attributes = Vec::from_iter(attributes.iter().map(String::as_str));
    comparison()
        .reservations(&usual(&TARGET), &module(LINUX, &cpus::frames(&attributes, &[""])))
        .assert_none();
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_feature_reserves_what_it_implies() {
    let header = "frameInfo: { maxCallFrameSize: 0 }\nstack: [{ id: 0, type: variable-sized, alignment: 1 }]";
    // Text is not told of extra callee-saved registers, nor of the disassembler's `all`.
    let names =
        TARGET.policy.features.iter().filter(|it| !it.starts_with("call-saved") && **it != "all");
    let case = |name| Case { header: header.into(), ..Case::with_features(&format!("+{name}")) };
    comparison()
        .reservations(&usual(&TARGET), &module(LINUX, &Vec::from_iter(names.map(case))))
        .assert_none();
}

#[test]
#[ignore = "needs LLVM 22"]
fn calling_conventions_save_what_llvm_saves() {
    let conventions = "ccc fastcc coldcc tailcc ghccc graalcc swiftcc swifttailcc win64cc \
                       aarch64_vector_pcs preserve_mostcc preserve_allcc preserve_nonecc";
    let cases = conventions.split_whitespace().map(|it| Case::default().in_convention(it));
    assert_as_in_llvm(&cases.collect::<Vec<_>>());
    // LLVM has this one for no Apple system.
    let scalable = Case::with_features("+sve").in_convention("aarch64_sve_vector_pcs");
    comparison().functions(&usual(&TARGET), &module(LINUX, &[scalable]), mode_for).assert_none();
}
