//! Small programs that each hold one awkward feature under register pressure.
//!
//! Each goes through `regalloc-x86_64 compile` as a user's would, and through `alloc`, where the
//! MIR on both sides can be inspected and verified.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use regalloc_harness::{Level, Tool, llvm, require_in_mir};

use crate::Case;
use crate::workspace::Workspace;

struct Feature {
    /// Of the test, and of its file in `programs`.
    name: &'static str,
    lowest_level: Level,
    flags: &'static [&'static str],
    /// What it needs beyond its level, as clang's `-m` flag and the host's check name it.
    extension: Option<&'static str>,
    reference_optimisation: &'static str,
    /// What the MIR must mention, as often as it is listed, or LLVM has optimised the point away.
    evidence: &'static [&'static str],
}

impl Feature {
    const fn new(name: &'static str, evidence: &'static [&'static str]) -> Self {
        Self {
            name,
            lowest_level: Level::V1,
            flags: &[],
            extension: None,
            reference_optimisation: "-O2",
            evidence,
        }
    }

    const fn from(self, lowest_level: Level) -> Self {
        Self { lowest_level, ..self }
    }

    const fn with(self, flags: &'static [&'static str]) -> Self {
        Self { flags, ..self }
    }

    const fn needs(self, extension: &'static str) -> Self {
        Self { extension: Some(extension), ..self }
    }

    const fn with_unoptimised_reference(self) -> Self {
        Self { reference_optimisation: "-O0", ..self }
    }

    fn source(&self) -> PathBuf {
        program(self.name).with_extension("c")
    }

    fn flags(&self) -> impl Iterator<Item = String> {
        // A loop that fails to unroll, and so takes the pressure away, is a warning.
        let common = ["-O2", "-fPIC", "-ffp-contract=off", "-Wall", "-Wextra", "-Werror"];
        let flags = common.into_iter().chain(self.flags.iter().copied()).map(String::from);
        flags.chain(self.extension.map(|name| format!("-m{name}")))
    }

    fn runs_here(&self, level: Level) -> bool {
        level.runs_here() && self.extension.is_none_or(host_has)
    }

    /// Completes a clang command with the flags for this program.
    fn configure(&self, clang: Tool, level: Level) -> Tool {
        clang.args(self.flags()).arg(format!("-march={level}"))
    }
}

fn host_has(extension: &str) -> bool {
    match extension {
        #[cfg(target_arch = "x86_64")]
        "avx512fp16" => std::is_x86_feature_detected!("avx512fp16"),
        #[cfg(target_arch = "x86_64")]
        "avx512vp2intersect" => std::is_x86_feature_detected!("avx512vp2intersect"),
        _ => false,
    }
}

const DEBUG_INFO: Feature = Feature::new("debug_info", &["DBG_"]).with(&["-g"]);

static FEATURES: [Feature; 23] = [
    Feature::new("irreducible_loops", &[]),
    Feature::new("jump_tables", &["%jump-table.1", "JMP64r"]),
    Feature::new("shared_jump_table", &["%jump-table.0", "JMP64r", "JMP64r"]),
    Feature::new("computed_goto", &["ir-block-address-taken", "JMP64m", "JMP64m"]),
    Feature::new("inline_asm", &["regdef-ec", "tiedto", "ABCD"]),
    // Greedy miscompiles this one at some levels: it copies an output only after the jump.
    Feature::new("asm_goto", &["INLINEASM_BR", "indirect-target"]).with_unoptimised_reference(),
    Feature::new("setjmp", &["exposesReturnsTwice: true"]),
    Feature::new("varargs", &["VASTART_SAVE_XMM_REGS"]),
    Feature::new("frames", &["variable-sized", "alignment: 128", "isFrameAddressTaken: true"]),
    Feature::new("thread_locals", &["TLS_addr64", "TLS_base_addr64", "gottpoff", "x86-tpoff"]),
    Feature::new("tail_calls", &["TCRETURNdi64", "TCRETURNri64"]),
    Feature::new("stack_arguments", &["%fixed-stack."]),
    Feature::new("long_double", &["rfp80"]),
    Feature::new("wide_integers", &["ADC64", "DIV64r", "__udivti3"]),
    Feature::new("byte_division", &[" DIV8r", "IDIV8r", "sub_8bit_hi"]),
    Feature::new("calling_conventions", &["csr_win64", "CustomRegMask", "noneregs"]),
    Feature::new("avx2", &["VPGATHERDDY", "VFMADD"]).from(Level::V3),
    Feature::new("avx512", &["vk16wm", "vk64", "VPGATHERDDZ", "VPHADDW"]).from(Level::V4),
    Feature::new("embedded_rounding", &["VMULPSZrrbk", "PSZrb", "VADDSSZrrb_Int"]).from(Level::V4),
    Feature::new("half_precision", &["VSUBSHZrr", "VSUBPHZrrk", "VFMULCPHZ", "VCVTPH2PDZ"])
        .from(Level::V4)
        .needs("avx512fp16"),
    Feature::new("mask_pairs", &["VP2INTERSECTDZ", "sub_mask_1"])
        .from(Level::V4)
        .needs("avx512vp2intersect"),
    Feature::new("atomics", &["LXADD64", "LCMPXCHG64", "LCMPXCHG16B"]),
    DEBUG_INFO,
];

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for feature in &FEATURES {
        for level in Level::ALL.into_iter().filter(|&level| level >= feature.lowest_level) {
            cases.push(Case {
                name: format!("features::{}", feature.name),
                level,
                runs_here: feature.runs_here(level),
                in_sample: level == feature.lowest_level || level == Level::V4,
                test: Box::new(|workspace| behaves_as_the_reference(feature, workspace)),
            });
        }
    }
    let single = |name: &str, test: fn(&Workspace) -> Result<()>| Case {
        name: format!("features::{name}"),
        level: Level::V1,
        runs_here: Level::V1.runs_here(),
        in_sample: true,
        test: Box::new(test),
    };
    cases.push(single("debug_info_leaves_the_allocation_alone", debug_info_is_only_carried));
    cases.push(single("rust_with_std", rust_behaves_as_the_reference));
    cases
}

fn program(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/end_to_end/programs").join(file)
}

fn behaves_as_the_reference(feature: &Feature, workspace: &Workspace) -> Result<()> {
    let clang = feature.configure(llvm::link(feature.source()), workspace.level);
    workspace.run(clang.arg(feature.reference_optimisation))?;
    let reference = output(workspace, feature.runs_here(workspace.level))?;

    cut(feature, workspace)?;
    let (_, stats) = workspace.allocate("cut.mir")?;
    ensure!(stats["spills"].as_u64() > Some(0), "the program is under no pressure");
    workspace.verify_and_link()?;
    expect(workspace, reference.as_deref())?;

    let compile = Tool::new("compile").arg(feature.source()).args(["-o", "program.o"]);
    let compile = compile.arg(format!("--mcpu={}", workspace.level));
    workspace.regalloc(compile.arg("--").args(feature.flags()))?;
    workspace.run(llvm::link("program.o"))?;
    expect(workspace, reference.as_deref())
}

/// Writes `cut.mir`, and returns its text.
fn cut(feature: &Feature, workspace: &Workspace) -> Result<String> {
    let clang = llvm::tool("clang").arg(feature.source()).args(["-c", "-emit-llvm", "-o", "ir.bc"]);
    workspace.run(feature.configure(clang, workspace.level))?;
    workspace.run(llvm::cut(Path::new("ir.bc")).args(["-o", "cut.mir"]))?;
    let mir = workspace.read("cut.mir")?;
    require_in_mir(&mir, feature.evidence)?;
    Ok(mir)
}

/// What the executable prints, if this processor can run it.
fn output(workspace: &Workspace, runs_here: bool) -> Result<Option<String>> {
    let run = || Ok(workspace.run(Tool::new("./program"))?.stdout);
    runs_here.then(run).transpose()
}

fn expect(workspace: &Workspace, reference: Option<&str>) -> Result<()> {
    reference.map_or(Ok(()), |reference| workspace.run(Tool::new("./program"))?.expect(reference))
}

fn debug_info_is_only_carried(workspace: &Workspace) -> Result<()> {
    let is_debug = |line: &&str| line.trim_start().starts_with("DBG_");
    let code = |mir: &str| -> Vec<String> {
        let lines = mir.lines().filter(|line| !is_debug(line) && !line.trim().is_empty());
        lines.map(|line| format!("{line}\n")).collect()
    };
    let mir = cut(&DEBUG_INFO, workspace)?;
    fs::write(workspace.directory.join("stripped.mir"), code(&mir).concat())?;
    let (without, _) = workspace.allocate("stripped.mir")?;
    let (with, _) = workspace.allocate("cut.mir")?;
    ensure!(with.lines().any(|line| is_debug(&line)), "the debug instructions are gone");
    ensure!(code(&with) == code(&without), "the debug instructions changed the allocation");

    workspace.verify_and_link()?;
    workspace.run(llvm::tool("llvm-dwarfdump").args(["--verify", "program"])).map(drop)
}

fn rust_behaves_as_the_reference(workspace: &Workspace) -> Result<()> {
    let rustc = Tool::new("rustc")
        .arg(program("standard_library.rs"))
        .args(["--edition=2024", "--crate-name=program", "-Dwarnings", "-O", "-Cpanic=abort"])
        .args(["-Clto=fat", "-Ccodegen-units=1", "--emit=llvm-ir,link"]);
    workspace.run(rustc)?;
    let reference = output(workspace, workspace.level.runs_here())?;

    workspace
        .run(llvm::remove_unwinding(Path::new("program.ll")).args(["-S", "-o", "plain.ll"]))?;
    workspace.regalloc(Tool::new("compile").args(["plain.ll", "-o", "program.o"]))?;
    workspace.run(llvm::link("program.o"))?;
    expect(workspace, reference.as_deref())
}
