//! An opcode that the description lacks is allocated rightly. So that there are plenty, every
//! opcode that is nothing special goes by another name while we see it.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use regalloc_core::tables::{Target, Traits};
use regalloc_harness::amdgpu::Gpu;
use regalloc_harness::{Case, Corpus, Platform, Program, Scratch, llvm};
use regalloc_targets::{aarch64, amdgpu, riscv64, x86_64};

use crate::rig::{Rig, command, platform_named, shared, target_directory};

const DISGUISE: &str = "UNKNOWN_";

pub fn cases() -> Vec<Case> {
    let mut cases = vec![Case::new("undescribed::in_the_plugin", in_the_plugin)];
    for target in [&x86_64::TARGET, &aarch64::TARGET, &riscv64::TARGET] {
        for program in Program::portable() {
            let name = format!("undescribed::{}::{}", program.name, target.name);
            let test = move |it: &Scratch| runs(it, target, program, platform_named(target.name)?);
            cases.push(Case::new(name, test).in_sample_if(program.name == "bzip2"));
        }
    }
    for name in ["branches", "calls", "halves", "waterfalls", "whole_wave"] {
        for gpu in ["gfx900", "gfx90a", "gfx1100"].map(Gpu::new) {
            let case = Case::new(format!("undescribed::{name}::{gpu}"), move |it| {
                simulates(it, name, gpu)
            });
            cases.push(case.in_sample_if(gpu.cpu == "gfx90a"));
        }
    }
    cases
}

fn in_the_plugin(scratch: &Scratch) -> Result<()> {
    ensure!(x86_64::TARGET.opcode_named("BEXTRI32ri").is_none(), "the opcode is described");
    let source = "unsigned f(unsigned x) { return __builtin_ia32_bextri_u32(x, 0x0404); }";
    fs::write(scratch.directory.join("rare.c"), source)?;
    let build = llvm::tool("clang").args(["-O2", "-mtbm", "-Werror", "-S", "rare.c"]);
    scratch.allocate_all(scratch.in_clang(build))?;
    ensure!(scratch.read("rare.s")?.contains("$1028, %edi, %eax"), "it has cost a move");
    Ok(())
}

fn runs(scratch: &Scratch, target: &Target, program: &Program, platform: Platform) -> Result<()> {
    let corpus = Corpus::open(target_directory()?)?;
    let build = corpus.build(program, platform)?;
    allocate_in_disguise(scratch, target, &fs::read_to_string(build.mir()?)?)?;
    let resume = platform.resume_allocated(Path::new("after.mir"));
    scratch.run(resume.args(["-verify-machineinstrs", "-filetype=obj", "-o", "program.o"]))?;
    scratch.run(platform.link("program.o"))?;
    build.check_output(&scratch.directory)
}

fn simulates(scratch: &Scratch, name: &str, gpu: Gpu) -> Result<()> {
    let clang = gpu.clang(&shared(&format!("kernels/programs/{name}.cl")));
    let budget = if gpu.cpu == "gfx90a" { "-DTIGHT=20" } else { "-DTIGHT=40" };
    scratch.run(clang.args(["-cl-std=CL2.0", budget, "-S", "-o", "module.ll"]))?;
    let before = scratch.run(gpu.cut(Path::new("module.ll")).args(["-o", "-"]))?.stdout;
    let after = allocate_in_disguise(scratch, &amdgpu::TARGET, &before)?;
    let coverage = regalloc_simulator::compare(&before, &after, gpu.threads)?;
    ensure!(coverage.blocks_reached * 4 >= coverage.blocks * 3, "too few blocks ran");
    Ok(())
}

/// Leaves the result in `after.mir` too.
fn allocate_in_disguise(scratch: &Scratch, target: &Target, mir: &str) -> Result<String> {
    let plain = Traits::REMAT
        | Traits::LOADS
        | Traits::EXTENDS
        | Traits::MAY_NOT_WRITE
        | Traits::SPOILS_FLAGS;
    let is_plain = |word| {
        target.opcode_named(word).is_some_and(|it| plain.contains(target.opcodes[it].traits))
    };
    let mut disguised = String::new();
    for line in mir.split_inclusive('\n') {
        let writes_mask =
            line.contains("$exec =") || line.contains("$exec_lo =") || line.contains("def $exec");
        match line.split([' ', '\n']).find(|&word| is_plain(word)) {
            // The policy finds the frames of calls by their opcode's name, which stays a part.
            Some(opcode) if line.starts_with("    ") && !writes_mask => {
                disguised +=
                    &line.replacen(&format!(" {opcode}"), &format!(" {DISGUISE}{opcode}"), 1);
            }
            _ => disguised += line,
        }
    }
    fs::write(scratch.directory.join("before.mir"), disguised)?;
    let alloc =
        command(scratch, target.name)?.args(["alloc", "before.mir", "--stats", "stats.json"]);
    let printed = scratch.run(alloc)?;
    ensure!(printed.stderr.is_empty(), "the allocator warned:\n{}", printed.stderr);
    let stats: serde_json::Value = serde_json::from_str(&scratch.read("stats.json")?)?;
    let count = |key| stats["total"][key].as_u64().unwrap_or(0);
    ensure!(count("undescribed") * 3 > count("instructions"), "too few are in disguise");
    let after = printed.stdout.replace(DISGUISE, "");
    fs::write(scratch.directory.join("after.mir"), &after)?;
    Ok(after)
}
