//! What stock clang takes, we take: in strict mode, and with warnings as errors.

use anyhow::Result;
use regalloc_harness::{Case, Scratch, llvm};

use crate::rig::{NATIVE, Rig, shared, unusual};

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
        Case::new("unusual::load_hardening_runs_right", load_hardening),
    ];
    files.into_iter().map(compiles).chain(others).collect()
}

fn implied_features(scratch: &Scratch) -> Result<()> {
    for feature in ["vnni", "vbmi", "bf16", "fp16", "ifma", "bitalg", "vpopcntdq"] {
        let llc = llvm::compile(&shared("unusual/implied_avx512.ll")).args(["-o", "out.s"]);
        scratch.allocate_all(scratch.in_llc(llc.arg(format!("-mattr=+avx512{feature}"))))?;
    }
    Ok(())
}

/// LLVM's verifier rejects what its own hardening makes of this.
fn load_hardening(scratch: &Scratch) -> Result<()> {
    scratch.run(unusual("slh.c", "-O0 -o program"))?;
    let reference = scratch.output(NATIVE)?.stdout;
    let build = unusual("slh.c", "-mspeculative-load-hardening -o program");
    scratch.allocate_all(build.arg(format!("-fplugin={}", scratch.allocator)))?;
    scratch.output(NATIVE)?.expect(&reference)
}
