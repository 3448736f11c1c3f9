//! AMDGPU against LLVM.

use std::fmt::Write;
use std::process::Command;
use std::sync::LazyLock;

use regalloc_core::mir::{Module, Options, Source};
use regalloc_core::tables::ModeId;
use regalloc_targets::amdgpu::TARGET;

use crate::compare::Comparison;
use crate::probe::Machine;
use crate::usual;

const WAVE64: &str = "+wavefrontsize64";

/// A processor and its features, and the mode that they mean.
const SUBTARGETS: [(&str, &str, &str); 12] = [
    ("gfx900", "", "gfx900"),
    ("gfx908", "", "gfx908"),
    ("gfx90a", "", "gfx90a"),
    ("gfx942", "", "gfx942"),
    ("gfx950", "", "gfx942"),
    ("gfx1030", "", "gfx1030"),
    ("gfx1030", WAVE64, "gfx1030_wave64"),
    ("gfx1100", "", "gfx1100"),
    ("gfx1100", WAVE64, "gfx1100_wave64"),
    ("gfx1201", "", "gfx1100"),
    ("gfx1201", WAVE64, "gfx1100_wave64"),
    ("gfx1151", "", "gfx1100"),
];

/// Those, and every other processor with its default features.
fn every_subtarget() -> impl Iterator<Item = (&'static str, &'static str)> {
    let with_features = SUBTARGETS.iter().filter(|it| !it.1.is_empty()).map(|it| (it.0, it.1));
    TARGET.policy.cpus.iter().map(|&cpu| (cpu, "")).chain(with_features)
}

/// Registers, classes and masks are the same for every processor. The description's classes and
/// masks leave out the special registers, which are never allocated.
static LLVM: LazyLock<Machine> = LazyLock::new(|| {
    let mut llvm = crate::subtarget(&TARGET, "gfx90a", "").registers().unwrap();
    let is_ordinary = |name: &String| {
        ["sgpr", "vgpr", "agpr", "vcc"].iter().any(|bank| name.starts_with(bank))
            && !name.contains("null")
    };
    let classes = llvm.classes.values_mut().map(|class| &mut class.members);
    classes.chain(llvm.masks.values_mut()).for_each(|members| members.retain(is_ordinary));
    llvm
});

fn against(llvm: &Machine) -> Comparison<'_> {
    Comparison::new(&TARGET, llvm)
}

fn mode_named(name: &str) -> ModeId {
    ModeId::new(TARGET.modes.iter().position(|mode| mode.name == name).unwrap())
}

fn mode_for(features: &[String]) -> &'static str {
    let has = |name| features.iter().any(|feature| feature == name);
    match (has("gfx11-insts"), has("gfx10-insts"), has("wavefrontsize64")) {
        (true, _, false) => "gfx1100",
        (true, _, true) => "gfx1100_wave64",
        (_, true, false) => "gfx1030",
        (_, true, true) => "gfx1030_wave64",
        _ if has("gfx940-insts") => "gfx942",
        _ if has("gfx90a-insts") => "gfx90a",
        _ if has("mai-insts") => "gfx908",
        _ => "gfx900",
    }
}

fn is_cdna(cpu: &str) -> bool {
    cpu == "gfx908" || aligns_tuples(cpu)
}

fn aligns_tuples(cpu: &str) -> bool {
    matches!(cpu, "gfx90a" | "gfx942" | "gfx950")
}

/// LLVM's view of a subtarget's opcodes, with the places where the description knows better.
fn subtarget(cpu: &str, features: &str) -> Machine {
    let mut llvm = Machine {
        opcodes: crate::subtarget(&TARGET, cpu, features).opcodes(&TARGET).unwrap(),
        classes: LLVM.classes.clone(),
        ..Machine::default()
    };
    llvm.classes.retain(|name, _| !name.contains("_with_"));
    if aligns_tuples(cpu) {
        // Some pseudo-instructions admit odd tuples, and then expand to illegal code.
        let is_odd_tuple = |name: &String| {
            let first = name.split_once("_").filter(|(_, rest)| rest.contains("gpr"));
            first.is_some_and(|(it, _)| {
                !it.starts_with('s') && it.ends_with(['1', '3', '5', '7', '9'])
            })
        };
        llvm.classes.values_mut().for_each(|class| class.members.retain(|it| !is_odd_tuple(it)));
    }
    // LLVM forgets that the scaled products are written in passes, as all others of their size are.
    let is_unmarked =
        |name: &str| name.starts_with("V_MFMA_SCALE_F32_32X32") && !name.contains("_mac");
    for (_, product) in llvm.opcodes.iter_mut().filter(|(name, _)| is_unmarked(name)) {
        product.operands[0].early = true;
    }
    // LLVM's own spills add the stack pointer, in case the slot ends up in memory.
    for (_, spill) in llvm.opcodes.iter_mut().filter(|(name, _)| name.starts_with("SI_SPILL_S")) {
        spill.implicit_uses.push("sgpr32".into());
    }
    llvm
}

/// The opcodes whose classes LLVM gives only for the processors that have them.
fn is_absent(cpu: &str, opcode: &str) -> bool {
    let needs_cdna = ["MFMA", "SPILL_A", "_agpr"].iter().any(|mark| opcode.contains(mark));
    let other_family = if aligns_tuples(cpu) { "_gfx12" } else { "_gfx90a" };
    needs_cdna && !is_cdna(cpu) || opcode.contains(other_family)
}

#[test]
#[ignore = "needs LLVM 22"]
fn registers_and_masks_match() {
    let comparison = against(&LLVM);
    comparison.registers().assert_none();
    comparison.masks(|name| name.starts_with("amdgpu_all") || name.contains("chain")).assert_none();
}

#[test]
#[ignore = "needs LLVM 22"]
fn classes_match() {
    let mut llvm = Machine { classes: LLVM.classes.clone(), ..Machine::default() };
    assert!(llvm.classes.remove("vreg_1").unwrap().members.is_empty());
    // The classes of trap handlers and of scalar halves, and most that LLVM infers for a tuple
    // when one of its lanes is constrained.
    let left_out = ["ttmp", "_with_", "lo16", "sgpr_hi16", "pseudo"];
    against(&llvm).classes(|name| left_out.iter().any(|it| name.contains(it))).assert_none();
}

#[test]
#[ignore = "needs LLVM 22"]
fn opcodes_and_spills_match_in_every_mode() {
    for (cpu, features, mode) in SUBTARGETS {
        let llvm = subtarget(cpu, features);
        let comparison = against(&llvm).in_mode(mode_named(mode));
        println!("in {mode}");
        comparison.opcodes(|opcode| is_absent(cpu, opcode)).assert_none();
        comparison.slot_forms().assert_none();
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn one_mode_does_not_pass_for_another() {
    let llvm = subtarget("gfx90a", "");
    let found = |mode| against(&llvm).in_mode(mode_named(mode)).opcodes(|_| false);
    assert!(found("gfx900").mention("GLOBAL_LOAD_DWORDX2 d: class"));
    assert!(found("gfx1030").mention("V_CMP_EQ_U32_e64 d: class"));
}

/// A module with one function for each convention, list of attributes and body. The name of each
/// spells out its attributes, for the sake of failures.
fn module(functions: &[(&str, String, String)]) -> String {
    let mut ir = String::new();
    for (index, (convention, attributes, body)) in functions.iter().enumerate() {
        let words = attributes.split(|c: char| !c.is_alphanumeric());
        let words = words.filter(|word| !["", "amdgpu"].contains(word));
        let name = format!("f{index}_{convention}_{}", words.collect::<Vec<_>>().join("_"));
        writeln!(ir, "define {convention} void @{name}() {attributes} {{\n{body}\nret void\n}}")
            .unwrap();
    }
    ir
}

fn llc(cpu: &str, features: &str, flags: &[&str], ir: &str) -> String {
    let mut llc = Command::new("llc-22");
    llc.arg(format!("-mtriple={}", TARGET.llvm.as_ref().unwrap().triple));
    llc.args([format!("-mcpu={cpu}"), format!("-mattr={features}")]).args(["-O2", "-o", "-"]);
    regalloc_core::cli::tool::filter(llc.args(flags), ir).unwrap()
}

const CUT: &[&str] = &["-stop-before=greedy"];

/// What decides how many waves a function aims for.
const SHAPES: [&str; 14] = [
    "",
    r#""amdgpu-flat-work-group-size"="1,256""#,
    r#""amdgpu-flat-work-group-size"="8,8""#,
    r#""amdgpu-flat-work-group-size"="768,768""#,
    r#""amdgpu-flat-work-group-size"="128,640" "amdgpu-lds-size"="20000""#,
    r#""amdgpu-flat-work-group-size"="65,128" "amdgpu-lds-size"="5000""#,
    r#""amdgpu-flat-work-group-size"="1,256" "amdgpu-lds-size"="21800""#,
    r#""amdgpu-flat-work-group-size"="8,8" "amdgpu-lds-size"="32768""#,
    r#""amdgpu-flat-work-group-size"="1,256" "amdgpu-waves-per-eu"="2,3""#,
    r#""amdgpu-flat-work-group-size"="1,64" "amdgpu-waves-per-eu"="7,7""#,
    r#""amdgpu-waves-per-eu"="1,2""#,
    r#""amdgpu-waves-per-eu"="8""#,
    r#""amdgpu-waves-per-eu"="10""#,
    r#""amdgpu-waves-per-eu"="16,16""#,
];

#[test]
#[ignore = "needs LLVM 22"]
fn budgets_and_reservations_match() {
    let requests = [
        "",
        r#""amdgpu-num-vgpr"="24" "amdgpu-num-sgpr"="32" "amdgpu-no-flat-scratch-init""#,
        r#""amdgpu-num-vgpr"="100" "amdgpu-num-sgpr"="91" "amdgpu-agpr-alloc"="0""#,
        r#""amdgpu-num-vgpr"="300" "amdgpu-num-sgpr"="200" "amdgpu-agpr-alloc"="10,40""#,
    ];
    let mut functions = Vec::new();
    for shape in SHAPES {
        let kernel = |request| ("amdgpu_kernel", format!("{shape} {request}"), String::new());
        functions.extend(requests.map(kernel));
    }
    for convention in ["ccc", "fastcc", "amdgpu_kernel"] {
        for align in [4, 16, 128] {
            let body = format!(
                "%a = alloca i32, align {align}, addrspace(5)\n\
                 store volatile i32 0, ptr addrspace(5) %a"
            );
            functions.push((convention, String::new(), body));
        }
        functions.push((convention, r#""stackrealign""#.into(), String::new()));
    }
    let variants =
        [("gfx900", "-xnack"), ("gfx90a", "+enable-flat-scratch"), ("gfx1030", "+cumode")];
    for (cpu, features) in every_subtarget().chain(variants) {
        println!("on {cpu} {features}");
        let mir = llc(cpu, features, CUT, &module(&functions));
        against(&Machine::default()).functions(&usual(&TARGET), &mir, mode_for).assert_none();
    }
}

/// Kernels that do nothing but name their last registers, against the waves that llc reports.
#[test]
#[ignore = "needs LLVM 22"]
fn occupancy_matches() {
    for (cpu, features) in every_subtarget() {
        let agprs = if is_cdna(cpu) { 9 } else { 0 };
        let vgprs = [1, 24, 25, 41, 64, 65, 85, 96, 97, 129, 256].map(|vgprs| [20, vgprs, 0]);
        let others =
            [[74, 1, 0], [75, 1, 0], [83, 1, 0], [95, 1, 0], [20, 50, agprs], [20, 53, agprs]];
        let mut cases: Vec<_> = vgprs.into_iter().chain(others).map(|it| (SHAPES[1], it)).collect();
        // The size of the LDS in use is not the attribute's to set.
        let shapes = SHAPES.into_iter().filter(|shape| !shape.contains("lds"));
        cases.extend(shapes.map(|shape| (shape, [20, 1, 0])));

        let kernel = |&(shape, used): &(&str, [u16; 3])| {
            let last = ["s", "v", "a"].into_iter().zip(used).filter(|&(_, count)| count > 0);
            let last: String =
                last.map(|(bank, count)| format!(",~{{{bank}{}}}", count - 1)).collect();
            let body =
                format!(r#"call void asm sideeffect "", "~{{vcc}},~{{flat_scratch}}{last}"()"#);
            ("amdgpu_kernel", shape.to_owned(), body)
        };
        let ir = module(&cases.iter().map(kernel).collect::<Vec<_>>());
        let assembly = llc(cpu, features, &[], &ir);
        let theirs = assembly.lines().filter_map(|line| line.strip_prefix("; Occupancy: "));
        let theirs: Vec<u16> = theirs.map(|waves| waves.parse().unwrap()).collect();
        assert_eq!(theirs.len(), cases.len());

        let source = Source::new(llc(cpu, features, CUT, &ir));
        let mir = Module::new(&TARGET, &source, Options::default()).unwrap();
        for (index, ((shape, used), waves)) in cases.iter().zip(theirs).enumerate() {
            let function = mir.read(index).unwrap();
            let case = format!("{cpu} {features} {shape} {used:?}");
            assert_eq!(mir.occupancy(&function, used), Some(waves), "{case}");

            let steps = &function.function().setup.occupancy;
            let by_steps = |bank: usize| {
                let mut steps = steps.iter().filter(|step| step.bank.index() == bank);
                steps.find(|step| step.registers >= used[bank]).map(|step| u16::from(step.waves))
            };
            if used[2] == 0 {
                assert_eq!(by_steps(0).min(by_steps(1)), Some(waves), "the steps of {case}");
            }
        }
    }
}
