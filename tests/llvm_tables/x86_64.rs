//! x86-64 against LLVM.

use std::sync::LazyLock;

use regalloc_core::mir;
use regalloc_core::tables::ModeId;
use regalloc_targets::x86_64::TARGET;

use crate::compare::{Comparison, Differences, access_bytes};
use crate::cpus::{self, Case, FRAME_ATTRIBUTES};
use crate::probe::{Machine, Opcode, Origin};
use crate::{subtarget, usual};

/// The richest subtarget answers for all. Real processors with APX are tuned to refuse some folds.
static LLVM: LazyLock<Machine> =
    LazyLock::new(|| subtarget(&TARGET, "x86-64-v4", APX).machine(&TARGET).unwrap());

const APX: &str = "+egpr,+ndd,+nf,+ccmp,+cf,+zu,+push2pop2,+ppx";

fn against(llvm: &Machine) -> Comparison<'_> {
    let richest = TARGET.modes.iter().position(|it| it.name == "avx512_apx").unwrap();
    Comparison::new(&TARGET, llvm).in_mode(ModeId::new(richest))
}

/// The classes of x32, MMX, AMX and privileged code.
fn is_left_out_class(name: &str) -> bool {
    name.contains("low32_addr") || ["vr64", "tile", "control_reg", "debug_reg"].contains(&name)
}

/// The masks of 32-bit code, of registers that are saved by copies, and of interprocedural allocation.
fn is_left_out_mask(name: &str) -> bool {
    ["csr_32", "win32", "cxx_tls_darwin", "ipra"].iter().any(|it| name.contains(it))
}

fn has(features: &[String], name: &str) -> bool {
    features.iter().any(|feature| feature == name)
}

fn mode_for(features: &[String]) -> &'static str {
    let levels = [
        ("avx512vl", ["avx512", "avx512_apx"]),
        ("avx512f", ["avx512f", "avx512f_apx"]),
        ("avx", ["avx", "avx_apx"]),
    ];
    let level = levels.iter().find(|(feature, _)| has(features, feature));
    level.map_or(["sse", "sse_apx"], |&(_, modes)| modes)[usize::from(has(features, "egpr"))]
}

fn module(cases: &[Case]) -> String {
    cpus::module("x86_64-unknown-linux-gnu", &["RET 0"], cases)
}

#[track_caller]
fn assert_as_in_llvm_on_every_system(cases: &[Case]) {
    for system in ["unknown-linux-gnu", "apple-macosx14.0.0", "pc-windows-msvc", "w64-windows-gnu"]
    {
        let module = cpus::module(&format!("x86_64-{system}"), &["RET 0"], cases);
        against(&LLVM).functions(&usual(&TARGET), &module, mode_for).assert_none();
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_register_file_matches() {
    cpus::assert_same_register_file(&against(&LLVM), is_left_out_class, is_left_out_mask);
}

#[test]
#[ignore = "needs LLVM 22"]
fn opcodes_match() {
    // The prologue sets its result before it saves anything, so the class is narrower than LLVM's.
    // So are those of Windows's tail calls, for the jumps that they become on other systems.
    against(&LLVM)
        .opcodes(|name| name == "PLEA64r" || name.starts_with("TCRETURN_WIN"))
        .except(is_sse_without_apx)
        .assert_none();
}

/// Every processor with APX has AVX, so SSE's opcodes are as narrow as the VEX forms beside them.
fn is_sse_without_apx(difference: &str) -> bool {
    let (opcode, rest) = difference.split_once(' ').expect("a subject");
    let has_vex_form = TARGET.opcode_named(&format!("V{opcode}")).is_some();
    let is_sse = !opcode.starts_with('V') && LLVM.opcodes[opcode].assembly.contains("xmm");
    (is_sse || has_vex_form) && rest.contains(r#"class: [] only here, ["r16"#)
}

#[test]
#[ignore = "needs LLVM 22"]
fn folds_match() {
    against(&LLVM).folds().assert_none();
}

#[test]
#[ignore = "needs LLVM 22"]
fn variants_match() {
    let mut llvm = LLVM.clone();
    for name in ["SHL32ri", "SHL64ri"] {
        // `a + a` is shorter than LLVM's `2 * a`, which needs a displacement.
        let doubled = llvm.opcodes.get_mut(name).unwrap().untied[0].as_mut().unwrap();
        assert_eq!(doubled.operands[1..3], [Origin::Absent, Origin::Number(2)]);
        doubled.operands.splice(1..3, [Origin::Operand(1), Origin::Number(1)]);
    }
    against(&llvm).variants().assert_none();
}

#[test]
#[ignore = "needs LLVM 22"]
fn extended_forms_read_no_more_than_the_original() {
    let width = |name: &str| access_bytes(&LLVM.opcodes[name].assembly).expect(name);
    let extended = TARGET.opcodes.iter().filter_map(|it| Some((it.name, it.extended?.opcode)));
    let widths = extended.map(|(name, form)| (width(name), width(TARGET.opcodes[form].name)));
    assert_eq!(widths.collect::<Vec<_>>(), [(2, 2), (1, 1)]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_states_the_width_of_every_fold() {
    for fold in TARGET.opcodes.iter().flat_map(|opcode| opcode.folds) {
        let name = TARGET.opcodes[fold.form.opcode].name;
        assert!(access_bytes(&LLVM.opcodes[name].assembly).is_some(), "{name}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn spills_and_reloads_have_their_widths_in_every_mode() {
    for mode in (0..TARGET.modes.len()).map(ModeId::new) {
        against(&LLVM).in_mode(mode).slot_forms().assert_none();
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_processor_gets_its_mode_or_is_refused() {
    let mut supported = Vec::new();
    for (cpu, features) in &LLVM.processors {
        let case = Case::with(format!(r#""target-cpu"="{cpu}""#));
        if has(features, "64bit") {
            supported.push(case);
        } else {
            let error = mir::parse(&TARGET, &module(&[case])).expect_err(cpu).to_string();
            assert!(error.contains("unknown CPU"), "{error}");
        }
    }
    against(&LLVM).functions(&usual(&TARGET), &module(&supported), mode_for).assert_none();
}

#[test]
fn the_x32_abi_is_refused_by_name() {
    for triple in ["x86_64-unknown-linux-gnux32", "x86_64-unknown-linux-muslx32"] {
        let error = mir::parse(&TARGET, &cpus::module(triple, &["RET 0"], &[Case::default()]));
        assert!(error.unwrap_err().to_string().contains("x32 ABI"), "{triple}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_feature_overrides_the_processor_with_what_it_implies() {
    let is_refused = |name: &str| {
        ["bit-mode", "64bit", "retpoline", "lvi-cfi"].iter().any(|it| name.contains(it))
    };
    let names = TARGET.policy.features.iter().filter(|it| !is_refused(it));
    let switches = String::from_iter(names.map(|name| format!("+{name} -{name} ")));
    let features =
        switches + "+avx512f,-avx512f,+avx -avx,+avx512vnni +avx10.1,-avx512bw +avx512bw,-fma";
    let mut cases = Vec::new();
    for cpu in ["x86-64", "x86-64-v3", "x86-64-v4", "knl"] {
        cases.extend(features.split_whitespace().map(|features| {
            let Case { attributes, .. } = Case::with_features(features);
            Case::with(format!(r#""target-cpu"="{cpu}" {attributes}"#))
        }));
    }
    against(&LLVM).functions(&usual(&TARGET), &module(&cases), mode_for).assert_none();
}

#[test]
#[ignore = "needs LLVM 22"]
fn frames_reserve_what_llvm_reserves() {
    let headers = [
        "",
        "frameInfo: { hasCalls: true }",
        "frameInfo: { maxAlignment: 16 }",
        "frameInfo: { maxAlignment: 32 }",
        "frameInfo: { isFrameAddressTaken: true }",
        "frameInfo: { isReturnAddressTaken: true }",
        "frameInfo: { hasOpaqueSPAdjustment: true }",
        "frameInfo: { hasOpaqueSPAdjustment: true, maxAlignment: 64 }",
        "frameInfo: { hasStackMap: true }",
        "frameInfo: { hasPatchPoint: true }",
        "callsEHReturn: true",
        "callsUnwindInit: true",
        "hasEHFunclets: true",
    ];
    let cases = cpus::frames(&FRAME_ATTRIBUTES, &headers);
    assert_as_in_llvm_on_every_system(&cases);
}

#[test]
#[ignore = "needs LLVM 22"]
fn calling_conventions_save_what_llvm_saves() {
    let conventions = "ccc fastcc coldcc tailcc ghccc anyregcc swiftcc swifttailcc win64cc \
                       x86_64_sysvcc x86_regcallcc x86_vectorcallcc intel_ocl_bicc \
                       preserve_mostcc preserve_allcc preserve_nonecc";
    let mut cases = Vec::new();
    for cpu in ["x86-64", "x86-64-v3", "x86-64-v4"] {
        let cpu = format!(r#""target-cpu"="{cpu}""#);
        let conventions = conventions.split_whitespace();
        cases.extend(conventions.map(|convention| Case::with(&cpu).in_convention(convention)));
        for who in ["caller", "callee"] {
            cases.push(Case::with(format!(r#"{cpu} "no_{who}_saved_registers""#)));
        }
    }
    assert_as_in_llvm_on_every_system(&cases);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_changed_table_is_noticed() {
    fn opcode<'a>(llvm: &'a mut Machine, name: &str) -> &'a mut Opcode {
        llvm.opcodes.get_mut(name).unwrap()
    }
    let mut llvm = LLVM.clone();
    llvm.registers.get_mut("ah").unwrap().units = llvm.registers["al"].units.clone();
    llvm.classes.get_mut("gr64_tc").unwrap().members.push("rbx".into());
    llvm.classes.get_mut("fr32").unwrap().spill_bytes = 8;
    llvm.masks.get_mut("csr_win64").unwrap().push("ymm6".into());
    opcode(&mut llvm, "ADD8rr").operands[1].tied_to = None;
    opcode(&mut llvm, "ADD16rr").operands[0].early = true;
    opcode(&mut llvm, "LEA64r").operands[1].class = Some("gr64_abcd".into());
    opcode(&mut llvm, "NOT32r").implicit_defs.push("eflags".into());
    opcode(&mut llvm, "JCC_1").barrier = true;
    opcode(&mut llvm, "MOV32ri").rematerializable = false;
    opcode(&mut llvm, "ADDSSrm").assembly = "addss xmm0, qword ptr [rax]".into();
    opcode(&mut llvm, "VADDPSrr").operands[2].folds[0].align = 16;
    opcode(&mut llvm, "SUB32rr").operands[2].folds[0].operands[1] = Origin::Operand(2);
    opcode(&mut llvm, "SUB64rr").operands[2].folds.clear();
    opcode(&mut llvm, "MOVSX64rr32").pure = false;
    opcode(&mut llvm, "XOR32rr").commuted.clear();
    opcode(&mut llvm, "CMOV32rr").commuted[0].operands[3] = Origin::Number(1);
    opcode(&mut llvm, "DEC64r").untied[0] = None;

    let changed = against(&llvm);
    let expect = |found: Differences, texts: &[&str]| {
        texts.iter().for_each(|text| assert!(found.mention(text), "{text} is not in {found:?}"));
    };
    expect(changed.registers(), &["ah: aliases"]);
    expect(changed.classes(|_| false), &["gr64_tc: members", "fr32: the size", "tile: the class"]);
    expect(changed.masks(|_| false), &["csr_win64: preserved", "csr_32: the mask"]);
    expect(
        changed.opcodes(|_| false),
        &["ADD8rr a: the tie", "ADD16rr d: being early", "LEA64r mem"],
    );
    expect(changed.opcodes(|_| false), &["NOT32r: clobbers", "JCC_1: barrier", "MOV32ri: remat"]);
    expect(changed.folds(), &["ADDSSrm: the width", "VADDPSrm: the alignment"]);
    expect(changed.folds(), &["SUB32rm: the order", "SUB64rm: LLVM does not"]);
    expect(changed.opcodes(|_| false), &["MOVSX64rr32: remat"]);
    expect(changed.folds(), &["XOR32rr b -> XOR32mr", "CMOV32rr a -> CMOV32rm: the order"]);
    expect(changed.variants(), &["CMOV32rr commuted", "DEC64r untied"]);
}
