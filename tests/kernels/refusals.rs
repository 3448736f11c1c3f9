//! What cannot be allocated gets an error that names the cause, and no output.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use regalloc_harness::Scratch;
use regalloc_harness::amdgpu::Gpu;

use crate::Case;
use crate::features::program;

pub fn cases() -> Vec<Case> {
    let case = |name: &str, test: fn(&Scratch) -> Result<()>| Case {
        name: format!("refusals::{name}"),
        in_sample: true,
        test: Box::new(test),
    };
    vec![
        case("an_unknown_processor", unknown_processor),
        case("a_budget_too_small_for_one_instruction", small_budget),
    ]
}

/// Runs the allocator, which must blame the input in a message with all of `words`.
fn refuses(scratch: &Scratch, arguments: &[&str], words: &[&str]) -> Result<()> {
    let mut command = Command::new(scratch.allocator);
    let output =
        command.args(arguments).args(["-o", "output"]).current_dir(&scratch.directory).output()?;
    let message = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.code() == Some(1),
        "{arguments:?} ended with {}:\n{message}",
        output.status
    );
    ensure!(words.iter().all(|word| message.contains(word)), "not all of {words:?} in:\n{message}");
    ensure!(!scratch.directory.join("output").exists(), "{arguments:?} left output");
    Ok(())
}

fn cut(scratch: &Scratch, gpu: Gpu, source: &Path) -> Result<()> {
    scratch.run(gpu.clang(source).args(["-cl-std=CL2.0", "-S", "-o", "module.ll"]))?;
    scratch.run(gpu.cut(Path::new("module.ll")).args(["-o", "cut.mir"])).map(drop)
}

/// LLVM knows gfx803, so only we can refuse it.
fn unknown_processor(scratch: &Scratch) -> Result<()> {
    cut(scratch, Gpu::new("gfx803"), &program("branches"))?;
    refuses(scratch, &["alloc", "cut.mir"], &["gfx803"])?;
    refuses(scratch, &["compile", "module.ll", "--mcpu", "gfx803"], &["gfx803"])?;
    refuses(scratch, &["alloc", "cut.mir", "--mcpu", "gfx7777"], &["gfx7777"])
}

/// The product needs 34 registers at once, and has 24.
fn small_budget(scratch: &Scratch) -> Result<()> {
    let source = fs::read_to_string(program("mfma"))?;
    let source = source.replace("kernel void", "kernel __attribute__((amdgpu_num_vgpr(12))) void");
    fs::write(scratch.directory.join("small.cl"), source)?;
    fs::copy(program("mfma").with_file_name("pressure.h"), scratch.directory.join("pressure.h"))?;
    cut(scratch, Gpu::new("gfx90a"), Path::new("small.cl"))?;
    refuses(scratch, &["alloc", "cut.mir"], &["product", "V_MFMA", "budget"])
}
