//! The manual's ways to a GPU's code object: a whole HIP build, and Triton.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use regalloc_harness::amdgpu::triton;
use regalloc_harness::{Cache, Case, Scratch, Tool, llvm};

use crate::installer::flags;
use crate::rig::{NATIVE, Rig, command, program, shared, target_directory};

const PROCESSORS: [&str; 2] = ["gfx950", "gfx1201"];

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("gpu_builds::hip", |it| hip(it, &[])),
        Case::new("gpu_builds::hip_with_relocatable_device_code", |it| hip(it, &["-fgpu-rdc"])),
        Case::new("gpu_builds::triton", triton_hook),
    ]
}

fn hip(scratch: &Scratch, more: &[&str]) -> Result<()> {
    let clang = llvm::tool("clang++")
        .args(["-O2", "-nogpulib", "-nogpuinc", "-no-hip-rt", "-Qunused-arguments", "-w"])
        .args(PROCESSORS.map(|it| format!("--offload-arch={it}")))
        .args(more);
    let compile = scratch.in_clang(clang.clone()).arg(program("saxpy.hip"));
    scratch.run(compile.args(["-c", "-o", "saxpy.o"]))?;
    let link = clang.args(["--hip-link", "saxpy.o", "-o", "program"]);
    scratch.run(link.args(flags(scratch, "offload")?))?;
    ensure!(scratch.output(NATIVE)?.stdout == "saxpy\nlaunched\n", "the host's code misbehaves");

    scratch.run(llvm::tool("llvm-objdump").args(["--offloading", "program"]))?;
    for cpu in PROCESSORS {
        let mut files = fs::read_dir(&scratch.directory)?.flatten().map(|it| it.path());
        let object = files.find(|it| it.to_string_lossy().ends_with(cpu));
        is_ours(scratch, &object.with_context(|| format!("the program has no code for {cpu}"))?)?;
    }
    Ok(())
}

/// Runs the manual's own lines.
fn triton_hook(scratch: &Scratch) -> Result<()> {
    let manual = fs::read_to_string(shared("../docs/amdgpu.md"))?;
    let hook = manual.split("```python").nth(1).and_then(|it| it.split("```").next());
    let allocator = command(scratch, "amdgpu")?.to_string();
    let hook = hook.context("the manual has no hook")?.replace("regalloc-amdgpu", &allocator);
    let main = "import triton_kernels\n\
        kernel = triton_kernels.compiled('gemm', 'gfx942', 'M=128', 'N=128', 'K=64', 'num_warps=4')\n\
        open('gemm.hsaco', 'wb').write(kernel.asm['hsaco'])";
    fs::write(scratch.directory.join("user.py"), format!("{hook}\n{main}\n"))?;
    fs::copy(
        shared("corpus/kernels/triton_kernels.py"),
        scratch.directory.join("triton_kernels.py"),
    )?;
    let cache = Tool::new("env").arg("XDG_CACHE_HOME=".to_owned() + env!("CARGO_TARGET_TMPDIR"));
    scratch.run(triton(&Cache::open(target_directory()?)?)?.arg("user.py").under(cache))?;
    is_ours(scratch, Path::new("gemm.hsaco"))
}

/// Whether a file is a loadable code object that says that we allocated it.
fn is_ours(scratch: &Scratch, object: &Path) -> Result<()> {
    let readelf = llvm::tool("llvm-readelf").args(["--file-header", "--string-dump=.comment"]);
    let said = scratch.run(readelf.arg(object))?.stdout;
    let is_right = ["Shared object", "AMDGPU", "regalloc"].iter().all(|it| said.contains(it));
    ensure!(is_right, "{} is not our code object:\n{said}", object.display());
    Ok(())
}
