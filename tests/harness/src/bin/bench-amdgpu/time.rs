//! How long allocating takes on one thread.

use std::fs;

use anyhow::{Context, Result};
use regalloc_harness::amdgpu::Unit;
use regalloc_harness::{Pair, llvm};

use crate::Bench;

/// The rows of `-time-passes` that make up greedy. It runs for SGPRs, for whole-wave registers and
/// for VGPRs, and rebuilds some of its analyses each time.
const GREEDY_PASSES: [&str; 20] = [
    "Greedy Register Allocator",
    "Greedy Register Allocator #2",
    "Greedy Register Allocator #3",
    "Virtual Register Rewriter",
    "Virtual Register Rewriter #2",
    "Virtual Register Rewriter #3",
    "Virtual Register Map",
    "Virtual Register Map #2",
    "Virtual Register Map #3",
    "Live Register Matrix",
    "Live Register Matrix #2",
    "Live Register Matrix #3",
    "Live Stack Slot Analysis",
    "Live Stack Slot Analysis #2",
    "Live Interval Analysis",
    "Slot index numbering",
    "Machine Block Frequency Analysis",
    "Bundle Machine CFG Edges",
    "Spill Code Placement Analysis",
    "Stack Slot Coloring",
];

/// The best of `runs`, in seconds. The two take turns, so that a change in load reaches both.
pub fn measure(bench: &Bench, unit: Unit, runs: u32) -> Result<Pair<f64>> {
    let mut best = Pair { ours: f64::INFINITY, greedy: f64::INFINITY };
    for _ in 0..runs {
        best.ours = best.ours.min(of_ours(bench, unit)?);
        best.greedy = best.greedy.min(of_greedy(bench, unit)?);
    }
    Ok(best)
}

fn of_ours(bench: &Bench, unit: Unit) -> Result<f64> {
    let directory = bench.directory_of(unit);
    bench.allocate(unit)?.args(["--jobs", "1"]).run(&directory)?;
    let stats: serde_json::Value =
        serde_json::from_slice(&fs::read(directory.join("stats.json"))?)?;
    Ok(stats["total"]["alloc_ns"].as_f64().context("--stats gave no alloc_ns")? / 1e9)
}

fn of_greedy(bench: &Bench, unit: Unit) -> Result<f64> {
    let flags = ["-stop-after=virtregrewriter,2", "-filetype=null", "-o", "-", "-time-passes"];
    let llc = unit.suite.gpu.resume_with_greedy(&bench.corpus.mir_for_greedy(unit)?).args(flags);
    let report = llc.run(&bench.directory_of(unit))?.stderr;
    let row =
        |pass| llvm::wall_time(&report, pass).with_context(|| format!("llc did not time {pass}"));
    GREEDY_PASSES.into_iter().map(row).sum()
}
