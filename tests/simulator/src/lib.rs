//! Runs AMDGPU MIR before and after register allocation, and compares what it does.
//!
//! A whole wave is simulated, each thread with its own vector registers. Masks, branches, moves,
//! spills, calls and whatever crosses threads mean what they mean to the hardware. Any other
//! instruction writes a hash of its inputs, so a wrong input spoils all that follows from it.
//!
//! Hashes make poor conditions: no loop would count to its bound. So the run of the original
//! *chooses* the outcome of each comparison, by its seed, and records that in a trace along with
//! everything that the world could see. The run of the allocated code takes the same outcomes and
//! must show the same.
//!
//! The original may read what it never wrote. Each of its bits is therefore known or not, and only
//! known bits are compared. The allocated code has no such licence: where it has written nothing,
//! it finds garbage.

mod across;
mod code;
mod execute;
mod explore;
mod meaning;
mod opaque;
mod parse;
mod pressure;
mod trace;
mod wave;
mod word;

use std::fmt;
use std::ops::AddAssign;

use anyhow::{Context, Result, ensure};

pub use code::{Function, Start};
pub use parse::parse;

use execute::Run;
use explore::{Dice, Explorer};
use trace::{Recorder, Replayer};

/// Every function runs with this many seeds, and then until it is covered or has had its share.
const LEAST_SEEDS: u64 = 8;
const MOST_SEEDS: u64 = 2000;
/// How many times its own length a function may execute in one run, and in all further ones.
const STEPS_PER_RUN: usize = 30;
const STEPS_IN_ALL: usize = 400;
/// Added to every length, so that short functions have time for their loops.
const SPARE_LENGTH: usize = 200;

/// How much a successful comparison has shown.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coverage {
    /// The blocks of the original.
    pub blocks: usize,
    /// Those that ran with some thread enabled.
    pub blocks_reached: usize,
    /// The 32-bit words that the original showed to the world.
    pub words: usize,
    /// Those of which at least a half was defined, as for a 16-bit store.
    pub words_compared: usize,
    /// The runs of the original.
    pub runs: usize,
    /// Those that ended by themselves. The others are compared as far as they went.
    pub runs_finished: usize,
}

impl AddAssign for Coverage {
    fn add_assign(&mut self, other: Self) {
        self.blocks += other.blocks;
        self.blocks_reached += other.blocks_reached;
        self.words += other.words;
        self.words_compared += other.words_compared;
        self.runs += other.runs;
        self.runs_finished += other.runs_finished;
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} of {} blocks reached, ", self.blocks_reached, self.blocks)?;
        write!(out, "{} of {} words compared, ", self.words_compared, self.words)?;
        write!(out, "{} of {} runs finished", self.runs_finished, self.runs)
    }
}

/// Fails, naming the first difference, unless each function of the MIR file `allocated` behaves as
/// its namesake in `original`. A wave has `threads` threads.
pub fn compare(original: &str, allocated: &str, threads: usize) -> Result<Coverage> {
    compare_from(original, allocated, threads, Start::AnyThreads)
}

/// The same, for functions that may need their whole wave.
pub fn compare_from(
    original: &str,
    allocated: &str,
    threads: usize,
    start: Start,
) -> Result<Coverage> {
    let (mut original, mut allocated) = (parse(original, threads)?, parse(allocated, threads)?);
    original.iter_mut().chain(&mut allocated).for_each(|function| function.start = start);
    ensure!(!original.is_empty(), "there is no function to run");
    ensure!(
        original.iter().map(Function::name).eq(allocated.iter().map(Function::name)),
        "the files hold different functions"
    );
    let mut coverage = Coverage::default();
    for (original, allocated) in original.iter().zip(&allocated) {
        coverage += compare_function(original, allocated)
            .with_context(|| format!("{} behaves differently once allocated", original.name))?;
    }
    Ok(coverage)
}

fn compare_function(original: &Function, allocated: &Function) -> Result<Coverage> {
    let length = original.length() + SPARE_LENGTH;
    let mut coverage = Coverage { blocks: original.blocks.len(), ..Coverage::default() };
    let mut explorer = Explorer::new(original);
    let mut steps = 0;
    for seed in 0..MOST_SEEDS {
        let covered = explorer.blocks_reached() == coverage.blocks;
        if seed >= LEAST_SEEDS && (covered || steps > STEPS_IN_ALL * length) {
            break;
        }
        // Some runs start afresh, in case what keeps a block from running was settled long before.
        let venture = explorer.venture(seed).filter(|_| seed >= LEAST_SEEDS && seed % 3 != 0);
        let dice = venture.unwrap_or_else(|| Dice::new(seed));
        let mut first = Run::new(original, &dice, Recorder::default());
        let finished = first.execute(STEPS_PER_RUN * length).is_ok();
        explorer.learn(&dice, &first.arrivals);
        steps += first.steps;

        // Between two steps of the original there is no room for a loop of inserted code.
        let fuel = (first.steps + 1).saturating_mul(allocated.length());
        let mut second = Run::new(allocated, &dice, Replayer::new(&first.trace));
        let end = second.execute(fuel);
        second.trace.verdict(end).with_context(|| format!("in run {seed}"))?;

        coverage.runs += 1;
        coverage.runs_finished += usize::from(finished);
        coverage.words += first.trace.shown;
        coverage.words_compared += first.trace.defined;
    }
    coverage.blocks_reached = explorer.blocks_reached();
    Ok(coverage)
}
