//! How fast the generated code is: the CPU time of the workloads, run natively.

use std::path::Path;

use anyhow::Result;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use regalloc_harness::{Table, Tool};

use super::{Measured, Pair};
use crate::statistics::{Median, geometric_mean};

/// The seconds that each side took, round by round.
type Rounds = Vec<Pair<f64>>;

/// Runs every program in each round, so that a change in the machine's load reaches them all.
pub fn measure(measured: &[Measured], rounds: u32) -> Result<Vec<Rounds>> {
    eprintln!("running the workloads");
    let mut times = vec![Rounds::new(); measured.len()];
    for round in 0..=rounds {
        for (program, times) in measured.iter().zip(&mut times) {
            let pair = run_both(program, round % 2 == 0)?;
            // The first round only brings the executables into memory.
            times.extend((round > 0).then_some(pair));
        }
    }
    Ok(times)
}

fn run_both(program: &Measured, ours_first: bool) -> Result<Pair<f64>> {
    let Pair { ours, greedy } = program.quality.map(|quality| &quality.directory);
    let time = |directory| cpu_seconds(&program.workload, directory);
    Ok(if ours_first {
        Pair { ours: time(ours)?, greedy: time(greedy)? }
    } else {
        Pair { greedy: time(greedy)?, ours: time(ours)? }
    })
}

/// User and system time. No other child of this process may end meanwhile.
fn cpu_seconds(workload: &Tool, directory: &Path) -> Result<f64> {
    let of_children =
        || getrusage(UsageWho::RUSAGE_CHILDREN).map(|it| it.user_time() + it.system_time());
    let before = of_children()?;
    workload.run(directory)?;
    Ok((of_children()? - before).num_microseconds() as f64 / 1e6)
}

pub fn print(measured: &[Measured], times: &[Rounds]) {
    let mut table = Table::new(["program", "run time (ms)", "greedy", "ratio", "95% interval"]);
    let ratio = |pair: &Pair<f64>| pair.ours / pair.greedy;
    for (program, rounds) in measured.iter().zip(times) {
        let typical = |side: fn(&Pair<f64>) -> f64| {
            format!("{:.1}", Median::of(rounds.iter().map(side)).value * 1e3)
        };
        let name = program.program.name.to_owned();
        let sides = [name, typical(|pair| pair.ours), typical(|pair| pair.greedy)];
        table.push(row(sides, Median::of(rounds.iter().map(ratio))));
    }
    if let [first, _, ..] = times {
        let mean =
            |round| geometric_mean(times.iter().map(|rounds: &Rounds| ratio(&rounds[round])));
        let title = [format!("geomean, all {}", times.len()), String::new(), String::new()];
        table.push(row(title, Median::of((0..first.len()).map(mean))));
    }
    print!("{table}");
}

fn row(start: [String; 3], Median { value, low, high }: Median) -> Vec<String> {
    start.into_iter().chain([format!("{value:.3}"), format!("{low:.3} to {high:.3}")]).collect()
}
