//! What allocating each program costs in time and memory.

use std::fs;

use anyhow::Result;
use regalloc_harness::{Program, Race, Speed, llvm};

use super::Bench;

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

/// Measures the programs one at a time, so that nothing of ours competes for the machine.
pub fn compare(bench: &Bench, programs: &[&'static Program], runs: u32) -> Result<()> {
    let row =
        |&program: &&'static Program| Ok((program.name.to_owned(), measure(bench, program, runs)?));
    let mut rows: Vec<_> = programs.iter().map(row).collect::<Result<_>>()?;
    let total = Speed::total(rows.iter().map(|row| row.1)).filter(|_| rows.len() > 1);
    rows.extend(total.map(|total| ("all".to_owned(), total)));
    Speed::print("program", &rows);
    Ok(())
}

fn measure(bench: &Bench, program: &'static Program, runs: u32) -> Result<Speed> {
    eprintln!("timing {}", program.name);
    let build = bench.build(program)?;
    let (mir, directory) = (&build.mir()?, &bench.directory.join(build.label()));
    fs::create_dir_all(directory)?;
    let ours = bench.alloc.clone().arg(mir);
    let llc = llvm::resume_with_greedy(mir).arg("-stop-after=stack-slot-coloring");
    Race { ours, llc, greedy_passes: &GREEDY_PASSES, mir, directory }.measure(runs)
}
