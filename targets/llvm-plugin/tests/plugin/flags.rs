//! A sample of `tests/stress flags`: generated programs under hardening, frame and ABI flags.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use regalloc_harness::flags::{Outcome, Run};
use regalloc_harness::{Case, Scratch};

const SEEDS: Range<u64> = 0..300;
/// Each of these has found a fault that is too rare for the sample.
const RARE: [u64; 9] = [688, 915, 1916, 3166, 3355, 3829, 5183, 8844, 9062];
/// More would mean that the programs or the tools are broken, and that little is tested.
const MOST_SKIPPED: usize = 10;

pub fn cases() -> Vec<Case> {
    vec![Case::new("flags::a_sample_behaves_as_with_stock_clang", sample)]
}

fn sample(scratch: &Scratch) -> Result<()> {
    let run = Run { plug_in: Path::new(scratch.allocator), root: &scratch.directory };
    let (mut failures, mut skipped) = (Vec::new(), 0);
    let ranges = RARE.map(|seed| seed..seed + 1).into_iter().chain([SEEDS]);
    for verdict in ranges.flat_map(|seeds| run.verdicts(seeds, |_| true, |_| ())) {
        match verdict.outcome {
            Ok(outcome) => skipped += usize::from(outcome == Outcome::Skipped),
            Err(error) => failures.push(format!("{error:#}")),
        }
    }
    ensure!(failures.is_empty(), "{} seeds fail:\n\n{}", failures.len(), failures.join("\n\n"));
    ensure!(skipped <= MOST_SKIPPED, "stock clang fails on {skipped} seeds");
    Ok(())
}
