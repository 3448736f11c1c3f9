//! What allocating costs: time on one thread, and peak memory.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use regalloc_harness::{Tool, llvm};

use crate::{Measured, Pair};

/// The rows of `-time-passes` that make up greedy: the allocator, the analyses that it needs and
/// the passes that finish its work. On x86-64 the first instance only allocates AMX tiles.
const GREEDY_PASSES: [&str; 11] = [
    "Greedy Register Allocator #2",
    "Virtual Register Rewriter",
    "Live Interval Analysis",
    "Slot index numbering",
    "Machine Block Frequency Analysis",
    "Live Stack Slot Analysis",
    "Virtual Register Map",
    "Live Register Matrix",
    "Bundle Machine CFG Edges",
    "Spill Code Placement Analysis",
    "Stack Slot Coloring",
];

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub peak_bytes: f64,
}

impl Cost {
    const NONE: Cost = Cost { seconds: f64::INFINITY, peak_bytes: 0.0 };

    /// Noise only ever adds time, whereas the largest peak is the one that must fit.
    fn merge(&mut self, run: Cost) {
        self.seconds = self.seconds.min(run.seconds);
        self.peak_bytes = self.peak_bytes.max(run.peak_bytes);
    }
}

/// The two take turns, so that a change in the machine's load reaches both.
pub fn measure(alloc: &Tool, program: &Measured, runs: u32) -> Result<Pair<Cost>> {
    eprintln!("timing {}", program.program.name);
    let mut best = Pair { ours: Cost::NONE, greedy: Cost::NONE };
    for _ in 0..runs {
        best.ours.merge(of_ours(alloc, &program.mir, &program.directory)?);
        best.greedy.merge(of_greedy(&program.mir, &program.directory)?);
    }
    Ok(best)
}

fn of_ours(alloc: &Tool, mir: &Path, directory: &Path) -> Result<Cost> {
    let flags = ["-o", "allocated.mir", "--jobs", "1", "--stats", "stats.json"];
    let (_, peak_bytes) = run(alloc.clone().arg(mir).args(flags), directory)?;
    let stats: serde_json::Value =
        serde_json::from_slice(&fs::read(directory.join("stats.json"))?)?;
    let nanoseconds = stats["total"]["alloc_ns"].as_f64().context("--stats gave no alloc_ns")?;
    Ok(Cost { seconds: nanoseconds / 1e9, peak_bytes })
}

fn of_greedy(mir: &Path, directory: &Path) -> Result<Cost> {
    let flags = ["-stop-after=stack-slot-coloring", "-filetype=null", "-o", "-", "-time-passes"];
    let (report, peak_bytes) = run(llvm::resume_with_greedy(mir).args(flags), directory)?;
    let row =
        |pass| llvm::wall_time(&report, pass).with_context(|| format!("llc did not time {pass}"));
    Ok(Cost { seconds: GREEDY_PASSES.into_iter().map(row).sum::<Result<_>>()?, peak_bytes })
}

/// Returns what the tool printed on standard error, and its peak resident memory in bytes.
fn run(tool: Tool, directory: &Path) -> Result<(String, f64)> {
    let time = Tool::new("time").args(["--format=%M", "--output=peak"]);
    let printed = tool.under(time).run(directory)?;
    let kibibytes: f64 = fs::read_to_string(directory.join("peak"))?.trim().parse()?;
    Ok((printed.stderr, kibibytes * 1024.0))
}
