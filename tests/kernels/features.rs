//! Kernels of our own, for what the corpus lacks, through `alloc` and through `compile`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regalloc_harness::amdgpu::{Gpu, compare_descriptors, kernels};
use regalloc_harness::{Scratch, Tool, machine_code};
use regalloc_simulator::Start;

use crate::{Case, stages};

const GFX900: Gpu = Gpu::new("gfx900");
const GFX908: Gpu = Gpu::new("gfx908");
const GFX90A: Gpu = Gpu::new("gfx90a");
const GFX942: Gpu = Gpu::new("gfx942");
const GFX950: Gpu = Gpu::new("gfx950");
const GFX1030: Gpu = Gpu::new("gfx1030");
const GFX1100: Gpu = Gpu::new("gfx1100");
const EVERY_GPU: &[Gpu] = &[
    GFX900,
    GFX90A,
    GFX942,
    GFX1030,
    Gpu { threads: 64, ..GFX1030 },
    GFX1100,
    Gpu { threads: 64, ..GFX1100 },
    GFX908,
    GFX950,
    Gpu::new("gfx1201"),
];

struct Feature {
    /// The name of the file in `programs`.
    name: &'static str,
    gpus: &'static [Gpu],
    /// What the MIR must contain, lest LLVM optimise the feature away.
    evidence: &'static [&'static str],
}

const FEATURES: [Feature; 10] = [
    Feature { name: "branches", gpus: EVERY_GPU, evidence: &["S_OR_SAVEEXEC", "S_CBRANCH_EXECNZ"] },
    Feature { name: "calls", gpus: EVERY_GPU, evidence: &["SI_CALL", "SI_TCRETURN"] },
    Feature { name: "divergent_calls", gpus: EVERY_GPU, evidence: &["SI_CALL", "S_AND_SAVEEXEC"] },
    Feature {
        name: "waterfalls",
        gpus: EVERY_GPU,
        evidence: &["S_AND_SAVEEXEC", "V_INDIRECT_REG"],
    },
    Feature {
        name: "whole_wave",
        gpus: EVERY_GPU,
        evidence: &["ENTER_STRICT_WWM", "_dpp", "V_WRITELANE"],
    },
    Feature { name: "halves", gpus: EVERY_GPU, evidence: &["_F16"] },
    Feature { name: "wmma", gpus: &[GFX1100], evidence: &["V_WMMA"] },
    Feature { name: "neighbours", gpus: EVERY_GPU, evidence: &["_dpp"] },
    Feature { name: "traps", gpus: EVERY_GPU, evidence: &["S_TRAP", "INLINEASM"] },
    Feature {
        name: "loads_into_lds",
        gpus: &[GFX900, GFX90A, GFX942, GFX1030],
        evidence: &["BUFFER_LOAD_DWORD_LDS", "GLOBAL_LOAD_LDS"],
    },
];

const MFMA: Feature =
    Feature { name: "mfma", gpus: &[GFX90A, GFX942, GFX950], evidence: &["V_MFMA"] };

/// One way to build a feature.
#[derive(Clone, Copy)]
struct Build {
    feature: &'static Feature,
    gpu: Gpu,
    /// Whether the kernels have fewer registers than they carry values.
    tight: bool,
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    let mut add = |build: Build, in_sample, test: fn(Build, &Scratch) -> Result<()>| {
        let Build { feature, gpu, tight } = build;
        let name = format!("own::{}::{gpu}{}", feature.name, if tight { "-tight" } else { "" });
        cases.push(Case { name, in_sample, test: Box::new(move |scratch| test(build, scratch)) });
    };
    for (row, feature) in FEATURES.iter().enumerate() {
        for (column, &gpu) in feature.gpus.iter().enumerate() {
            // The sample is a pattern that meets every feature and every processor several times.
            for (tight, phase) in [(true, 0), (false, 1)] {
                add(
                    Build { feature, gpu, tight },
                    (row + column) % 3 == phase,
                    is_allocated_correctly,
                );
            }
        }
    }
    for &gpu in MFMA.gpus {
        add(Build { feature: &MFMA, gpu, tight: false }, true, accumulator_stays_in_place);
    }
    cases
}

pub fn program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/kernels/programs/{name}.cl"))
}

impl Build {
    fn flags(self) -> Vec<&'static str> {
        // With AGPRs there are twice as many registers.
        let budget = if [GFX908, GFX90A, GFX942, GFX950].contains(&self.gpu) {
            "-DTIGHT=20"
        } else {
            "-DTIGHT=40"
        };
        let flags = ["-cl-std=CL2.0", "-nogpulib", "-Wall", "-Wextra", "-Werror"];
        flags.into_iter().chain(self.tight.then_some(budget)).collect()
    }
}

fn is_allocated_correctly(build: Build, scratch: &Scratch) -> Result<()> {
    let Build { feature, gpu, tight } = build;
    let (source, ir) = (program(feature.name), Path::new("module.ll"));
    scratch.run(gpu.clang(&source).args(build.flags()).args(["-S", "-o"]).arg(ir))?;
    scratch.run(gpu.cut(ir).args(["-o", "cut.mir"]))?;
    let mir = scratch.read("cut.mir")?;
    let halves = (feature.name == "halves" && gpu.cpu == GFX1100.cpu).then_some(&".hi16");
    for text in feature.evidence.iter().chain(halves) {
        ensure!(machine_code(&mir).any(|line| line.contains(text)), "the MIR lacks `{text}`");
    }

    let stats = stages::allocate_and_verify(scratch, gpu, Start::AnyThreads)?;
    ensure!(!tight || stats["spills"].as_u64() > Some(0), "the kernels are under no pressure");

    let compile = Tool::new("compile").arg(&source).args(["-S", "-o", "compiled.s"]);
    let compile = compile.args(["--mcpu", gpu.cpu, "--"]).args(gpu.wave_flags());
    // With the wrong options LLVM silently drops scalar spills, which its verifier notices.
    scratch.regalloc(compile.args(build.flags()).args(["-mllvm", "-verify-machineinstrs"]))?;
    scratch.run(gpu.assemble(Path::new("compiled.s")))?;
    let straight = scratch.run(gpu.llc(ir).args(["-o", "-"]))?.stdout;
    compare_descriptors(&scratch.read("compiled.s")?, &straight)
}

fn accumulator_stays_in_place(build: Build, scratch: &Scratch) -> Result<()> {
    is_allocated_correctly(build, scratch)?;
    let assembly = scratch.read("ours.s")?;
    let lines: Vec<_> = kernels(&assembly).first().context("no kernel")?.lines().collect();
    let start = lines.iter().position(|line| line.contains("Loop Header")).context("no loop")?;
    let label =
        lines[..=start].iter().rev().find_map(|line| line.split_once(':')).context("no label")?.0;
    let end = lines.iter().rposition(|line| line.ends_with(label)).context("no back edge")?;
    let body = lines.get(start..end).context("no back edge")?;

    let products: Vec<_> = body.iter().filter(|line| line.starts_with("v_mfma")).collect();
    ensure!(products.len() == 2, "the loop does not hold both products:\n{}", body.join("\n"));
    let moves = ["v_accvgpr", "v_mov_b64", "v_pk_mov", "v_swap", "scratch_", "buffer_"];
    let is_move = |line: &&str| {
        let copies_a_vector = line.starts_with("v_mov_b32") && line.contains(", v");
        copies_a_vector || moves.iter().any(|opcode| line.starts_with(opcode))
    };
    ensure!(!body.iter().any(is_move), "the loop moves vectors:\n{}", body.join("\n"));
    Ok(())
}
