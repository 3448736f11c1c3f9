//! Code that reaches one private array from the address of another finds it there.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use regalloc_harness::Scratch;
use regalloc_harness::amdgpu::Gpu;

use crate::Case;

/// The small arrays lie beyond the reach of an offset, so LLVM addresses all three from `a`.
const BODY: &str = "() {
  %far = alloca [8196 x i8], align 4, addrspace(5)
  %a = alloca [5 x i32], align 4, addrspace(5)
  %b = alloca [5 x i32], align 64, addrspace(5)
  %c = alloca [5 x i32], align 16, addrspace(5)
  store volatile i32 1, ptr addrspace(5) %far
  store volatile i32 2, ptr addrspace(5) %a
  store volatile i32 3, ptr addrspace(5) %b
  store volatile i32 4, ptr addrspace(5) %c
  ret void
}";

pub fn cases() -> Vec<Case> {
    let cases = ["gfx900", "gfx1101"].into_iter().flat_map(|cpu| {
        ["amdgpu_kernel", "ccc"].map(|convention| Case {
            name: format!("frames::{convention}::{cpu}"),
            in_sample: true,
            test: Box::new(move |scratch| distances_are_kept(scratch, Gpu::new(cpu), convention)),
        })
    });
    cases.collect()
}

fn distances_are_kept(scratch: &Scratch, gpu: Gpu, convention: &str) -> Result<()> {
    let ir = format!("target triple = \"amdgcn-amd-amdhsa\" define {convention} void @f{BODY}");
    fs::write(scratch.directory.join("module.ll"), ir)?;
    scratch.run(gpu.cut(Path::new("module.ll")).args(["-o", "cut.mir"]))?;
    let cut = scratch.read("cut.mir")?;
    let shares_a_base = |line: &str| line.contains("%stack.1.a") && line.contains("%ir.c");
    ensure!(cut.lines().any(shares_a_base), "`c` is not reached from `a`");

    scratch.allocate("cut.mir")?;
    let llc = gpu.resume_allocated(Path::new("allocated.mir"));
    let resumed = scratch.run(llc.args(["-stop-after=prologepilog", "-o", "-"]))?.stdout;
    let start = field(&resumed, "far", "offset")?;
    for name in ["a", "b", "c"] {
        let assumed = field(&cut, name, "local-offset")?;
        let placed = field(&resumed, name, "offset")? - start;
        ensure!(placed == assumed, "`{name}` is {placed} bytes into the block, not {assumed}");
    }
    Ok(())
}

/// A number in the entry of the stack object `name`.
fn field(mir: &str, name: &str, key: &str) -> Result<i64> {
    let (_, entry) = mir.split_once(&format!("name: {name},")).context("no such object")?;
    let (_, value) = entry.split_once(&format!(" {key}: ")).context("no such key")?;
    Ok(value.split(',').next().unwrap_or_default().parse()?)
}
