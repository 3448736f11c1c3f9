//! What stock clang takes, we take: in strict mode, and with warnings as errors.

use std::path::{Path, PathBuf};

use anyhow::Result;
use regalloc_harness::{Case, Scratch, llvm};

use crate::rig::{NATIVE, Rig, clang, program, shared, unusual};

const HIP: &str = "-x hip -nogpulib -nogpuinc --cuda-device-only --offload-arch=gfx942";

pub fn cases() -> Vec<Case> {
    let gpu = |cpu: &str| format!("--target=amdgcn-amd-amdhsa -nogpulib -mcpu={cpu}");
    let mut files = vec![
        ("asm_out_of_registers.c", "-march=atom -fno-omit-frame-pointer".to_owned()),
        ("buffer_to_lds.hip", HIP.to_owned()),
        ("foreign_registers.ll", String::new()),
        ("high_sgpr.ll", gpu("gfx900")),
        ("list_element.ll", "--target=aarch64-linux-gnu".to_owned()),
        ("uci.c", "--target=aarch64-linux-gnu".to_owned()),
        ("vmovw.c", "-march=sapphirerapids".to_owned()),
        ("x32.c", "--target=riscv64-linux-gnu -march=rva23u64 -ffixed-x9".to_owned()),
    ];
    for file in ["four_pointers.cl", "half_asm.cl", "trap.cl"] {
        files.extend(["gfx900", "gfx90a", "gfx942", "gfx1100"].map(|cpu| (file, gpu(cpu))));
    }
    let compiles = |(file, flags): (&'static str, String)| {
        let name = format!("unusual::{file}::{}", flags.rsplit('=').next().unwrap_or_default());
        Case::new(name, move |it| {
            it.allocate_all(it.in_clang(unusual(file, &flags).arg("-c"))).map(drop)
        })
    };
    let others = [
        Case::new("unusual::features_imply_others", implied_features),
        Case::new("unusual::halves_are_spilled_as_the_processor_can", halves_are_spilled),
    ];
    let hardened =
        ["computed_goto.c", "jump_tables.c", "shared_jump_table.c", "setjmp.c", "tail_calls.c"];
    let hardened = hardened.map(|it| shared("end_to_end/programs").join(it)).into_iter();
    let hardened = hardened.chain([shared("unusual/slh.c"), program("throws.cpp")]);
    let programs = hardened.map(|it| (it, "-mspeculative-load-hardening"));
    let runs = |(source, flags): (PathBuf, &'static str)| {
        let name = format!("unusual::runs::{}", source.file_name().unwrap_or_default().display());
        Case::new(name, move |it| runs_right(it, &source, flags))
    };
    let runs = programs.chain([(shared("unusual/asm_beside_vector.c"), "")]).map(runs);
    files.into_iter().map(compiles).chain(others).chain(runs).collect()
}

fn implied_features(scratch: &Scratch) -> Result<()> {
    for feature in ["vnni", "vbmi", "bf16", "fp16", "ifma", "bitalg", "vpopcntdq"] {
        let llc = llvm::compile(&shared("unusual/implied_avx512.ll")).args(["-o", "out.s"]);
        scratch.allocate_all(scratch.in_llc(llc.arg(format!("-mattr=+avx512{feature}"))))?;
    }
    Ok(())
}

/// LLVM's verifier is off, since it rejects what LLVM's own hardening makes.
fn runs_right(scratch: &Scratch, source: &Path, flags: &str) -> Result<()> {
    let build = clang(source, NATIVE).args(["-o", "program"]);
    scratch.run(build.clone().arg("-O0"))?;
    let reference = scratch.output(NATIVE)?.stdout;
    let build = build.arg("-O2").args(flags.split_whitespace());
    scratch.allocate_all(build.arg(format!("-fplugin={}", scratch.allocator)))?;
    scratch.output(NATIVE)?.expect(&reference)
}

/// The assembler refuses an instruction that the processor lacks.
fn halves_are_spilled(scratch: &Scratch) -> Result<()> {
    for extension in ["xandesbfhcvt", "zfbfmin"] {
        let flags = format!("--target=riscv64-linux-gnu -march=rv64gc_{extension}");
        scratch.allocate_all(scratch.in_clang(unusual("half_across_calls.c", &flags).arg("-S")))?;
        scratch
            .run(llvm::tool("clang").args(flags.split(' ')).args(["-c", "half_across_calls.s"]))?;
    }
    Ok(())
}
