//! How fast the generated code is: the CPU time of the workloads, run natively.
//!
//! Where a function happens to lie changes its speed by more than an allocator does. So each build
//! is linked in many orders, which take turns.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use regalloc_harness::{Group, Table, Tool, llvm};

use super::quality::ALLOCATED;
use super::{Bench, Measured, Pair, in_parallel};
use regalloc_harness::statistics::{Median, geometric_mean};

const LINK_ORDERS: u32 = 25;

/// The seconds that each side took, round by round.
type Rounds = Vec<Pair<f64>>;

/// Runs every program in each round, so that a change in the machine's load reaches them all.
pub fn measure(bench: &Bench, measured: &[Measured], rounds: u32) -> Result<Vec<Rounds>> {
    let label = |it: &Measured| format!("{} in each link order", it.program.name);
    let linked = in_parallel(measured, label, |it| link_both(bench, it));
    let linked: Vec<_> = linked.into_iter().collect::<Option<_>>().context("a program failed")?;
    eprintln!("running the workloads");
    let mut times = vec![Rounds::new(); measured.len()];
    for round in 0..rounds {
        for ((program, folders), times) in measured.iter().zip(&linked).zip(&mut times) {
            times.push(run_both(&program.workload, folders, round)?);
        }
    }
    Ok(times)
}

/// The folders that hold, each in a folder named by its number, the executables of all orders.
fn link_both(bench: &Bench, measured: &Measured) -> Result<Pair<PathBuf>> {
    let build = bench.build(measured.program)?;
    let link = |llc: Tool, side: &str| {
        let folder = measured.directory.join("orders").join(side);
        fs::create_dir_all(&folder)?;
        llc.args(["-function-sections", "-filetype=obj", "-o", "program.o"]).run(&folder)?;
        for order in 0..LINK_ORDERS {
            let directory = folder.join(order.to_string());
            fs::create_dir_all(&directory)?;
            // A seed of zero would be a random one.
            let shuffle = format!("-Wl,--shuffle-sections=.text*={}", order + 1);
            llvm::link("../program.o").arg(shuffle).run(&directory)?;
            build.check_output(&directory)?;
        }
        anyhow::Ok(folder)
    };
    Ok(Pair {
        ours: link(llvm::resume_allocated(&measured.directory.join(ALLOCATED)), "ours")?,
        greedy: link(llvm::resume_with_greedy(&measured.mir), "greedy")?,
    })
}

fn run_both(workload: &Tool, folders: &Pair<PathBuf>, round: u32) -> Result<Pair<f64>> {
    let Pair { ours, greedy } = folders.map(|it| it.join((round % LINK_ORDERS).to_string()));
    let time = |directory| cpu_seconds(workload, directory);
    Ok(if round.is_multiple_of(2) {
        Pair { ours: time(&ours)?, greedy: time(&greedy)? }
    } else {
        Pair { greedy: time(&greedy)?, ours: time(&ours)? }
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
    for (title, is_held_out) in [("geomean, tuned on", false), ("geomean, held out", true)] {
        let is_member = |it: &(&Measured, _)| (it.0.program.group == Group::HeldOut) == is_held_out;
        let members = Vec::from_iter(measured.iter().zip(times).filter(is_member).map(|it| it.1));
        if let [first, _, ..] = members[..] {
            let mean = |round: usize| geometric_mean(members.iter().map(|it| ratio(&it[round])));
            let title = [title.to_owned(), String::new(), String::new()];
            table.push(row(title, Median::of((0..first.len()).map(mean))));
        }
    }
    print!("{table}");
}

fn row(start: [String; 3], Median { value, low, high }: Median) -> Vec<String> {
    start.into_iter().chain([format!("{value:.3}"), format!("{low:.3} to {high:.3}")]).collect()
}
