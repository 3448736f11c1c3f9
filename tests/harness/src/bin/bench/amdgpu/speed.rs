//! What allocating each suite costs in time and memory.

use std::fs;

use anyhow::Result;
use regalloc_harness::amdgpu::Unit;
use regalloc_harness::{Race, Speed};

use super::Bench;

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

/// Measures the files one at a time, so that nothing of ours competes for the machine. Shows the
/// `top` files on which we gain least, and then the suites.
pub fn compare(bench: &Bench, units: &[Unit], runs: u32, top: usize) -> Result<()> {
    eprintln!("timing {} files", units.len());
    let file = |&unit: &Unit| Ok((unit, measure(bench, unit, runs)?));
    let mut files: Vec<_> = units.iter().map(file).collect::<Result<_>>()?;
    let total = |title: String, files: &[(Unit, Speed)]| {
        Speed::total(files.iter().map(|file| file.1)).map(|total| (title, total))
    };
    let suites = files.chunk_by(|a, b| std::ptr::eq(a.0.suite, b.0.suite));
    let mut sums: Vec<_> = suites.filter_map(|it| total(it[0].0.suite.to_string(), it)).collect();
    sums.extend(total("all".into(), &files).filter(|_| sums.len() > 1));

    files.sort_by(|a, b| a.1.times_greedy().total_cmp(&b.1.times_greedy()));
    let worst = files.iter().take(top).map(|(unit, speed)| (unit.to_string(), *speed));
    Speed::print("worst files, then suites", &worst.chain(sums).collect::<Vec<_>>());
    Ok(())
}

fn measure(bench: &Bench, unit: Unit, runs: u32) -> Result<Speed> {
    let (mir, directory) = (&bench.corpus.mir(unit)?, &bench.directory_of(unit));
    fs::create_dir_all(directory)?;
    let ours = bench.alloc.clone().arg(mir);
    let llc = unit.suite.gpu.resume_with_greedy(&bench.corpus.mir_for_greedy(unit)?);
    let llc = llc.arg("-stop-after=virtregrewriter,2");
    Race { ours, llc, greedy_passes: &GREEDY_PASSES, mir, directory }.measure(runs)
}
