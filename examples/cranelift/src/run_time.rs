//! How long the compiled programs take, on our tiers over ion.

use std::path::Path;
use std::time::Instant;

use allocators::Kind;
use anyhow::Result;
use regalloc_cranelift::{Compiled, run};
use regalloc_harness::Table;
use regalloc_harness::statistics::{Median, geometric_mean};

const TIMED: [Kind; 3] = [Kind::Ours, Kind::Fast, Kind::Ion];

/// For each round, the ratios of the default tier and of the fast one.
pub type Rounds = Vec<[f64; 2]>;

/// `compiled` has the code of each of [`Kind::ALL`]. They take turns at going first.
pub fn measure(compiled: &[Compiled], input: Option<&Path>, rounds: u32) -> Result<Rounds> {
    let round = |first: usize| {
        let mut seconds = [0.0; TIMED.len()];
        for turn in (first..first + TIMED.len()).map(|it| it % TIMED.len()) {
            let start = Instant::now();
            run(&compiled[TIMED[turn] as usize].module, input)?;
            seconds[turn] = start.elapsed().as_secs_f64();
        }
        let [ours, fast, ion] = seconds;
        Ok([ours / ion, fast / ion])
    };
    (0..rounds as usize).map(round).collect()
}

pub fn table(programs: &[(&str, Rounds)]) -> Table {
    let mut table =
        Table::new(["Run time over ion", "ours", "95% interval", "fast", "95% interval"]);
    let mean = |round: usize| {
        [0, 1].map(|tier| geometric_mean(programs.iter().map(|it| it.1[round][tier])))
    };
    let means = ("Geometric mean", (0..programs[0].1.len()).map(mean).collect());
    for (name, rounds) in programs.iter().chain([&means]) {
        let medians = [0, 1].map(|tier| Median::of(rounds.iter().map(|it| it[tier])));
        let cells = medians
            .map(|it| [format!("{:.3}", it.value), format!("{:.3} to {:.3}", it.low, it.high)]);
        table.push([(*name).to_owned()].into_iter().chain(cells.into_iter().flatten()).collect());
    }
    table
}
