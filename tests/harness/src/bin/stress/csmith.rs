//! A Csmith program prints a checksum of its variables, which must not depend on the allocator.

use anyhow::Result;
use regalloc_harness::{Level, Platform, Scratch, Tool, llvm};

use crate::Outcome;
use crate::route::Route;

/// Where Debian's `libcsmith-dev` has the header.
const INCLUDE: &str = "-I/usr/include/csmith";
/// Csmith does not promise that a program ends. Those that do take milliseconds.
const PATIENCE: &str = "0.25";
const DEADLINE: &str = "30";

pub fn compare(scratch: &Scratch, route: &Route, seed: u64) -> Result<Outcome> {
    // Each target gets programs of its own.
    let number = seed * 256 + u64::from(route.platform.target().as_bytes()[0]);
    let csmith = Tool::new("csmith").args(["--seed", &number.to_string(), "--max-funcs", "6"]);
    scratch.run(csmith.args(["--no-argc", "-o", "program.c"]))?;
    let clang = || llvm::tool("clang").args(["program.c", "-w", "-fPIC", INCLUDE]);
    let run = |platform: Platform, seconds| {
        scratch.run(platform.program().under(Tool::new("timeout").arg(seconds)))
    };
    scratch.run(clang().args(["-O0", "-fuse-ld=lld", "-o", "program"]))?;
    let Ok(reference) = run(Level::V1.into(), PATIENCE) else { return Ok(Outcome::Skipped) };

    let level = ["-O2", "-O1", "-O3", "-Os", "-O2", "-O2", "-O1"][seed as usize % 7];
    let optimising = clang()
        .args([level, &route.platform.clang_flag()])
        .args(seed.is_multiple_of(3).then_some("-fno-inline"));
    route.compile_c(scratch, optimising.clone())?;
    if matches!(route.platform, Platform::Native(level) if !level.runs_here()) {
        return Ok(Outcome::Built);
    }
    let behaves = |object| {
        scratch.run(route.platform.link(object))?;
        run(route.platform, DEADLINE)?.expect(&reference.stdout)
    };
    let Err(error) = behaves("program.o") else { return Ok(Outcome::Passed) };
    // LLVM has bugs of its own.
    scratch.run(optimising.args(["-c", "-o", "stock.o"]))?;
    if behaves("stock.o").is_ok() { Err(error) } else { Ok(Outcome::Skipped) }
}
