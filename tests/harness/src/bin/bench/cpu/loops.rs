//! Compares our allocator with greedy on small kernels, each by the functions that bear its name.

use anyhow::{Result, ensure};
use regalloc_harness::loops::{Kernel, kernels};
use regalloc_harness::{Goal, LOOPS, Level, Pair, Platform, Subject, Table};

use super::listing::Charge;
use super::{Bench, Measured, TARGETS, in_parallel};
use regalloc_harness::statistics::geometric_mean;

#[derive(clap::Args)]
pub struct Options {
    /// The targets [default: all]
    #[arg(long, value_delimiter = ',', value_parser = TARGETS)]
    target: Vec<String>,

    /// The x86-64 level to compile for
    #[arg(long, default_value = "v1")]
    level: Level,

    /// Also show the kernels that are kept out of tuning
    #[arg(long)]
    held_out: bool,

    #[command(flatten)]
    subject: Subject,
}

/// A kernel's instructions and stack accesses on one target.
type Counts = Pair<[u64; 2]>;

pub fn run(options: &Options) -> Result<()> {
    let is_chosen =
        |name: &&str| options.target.is_empty() || options.target.iter().any(|it| it == name);
    let targets = Vec::from_iter(TARGETS.into_iter().filter(is_chosen));
    let measure = |target: &&str| {
        let platform = Platform::named(target, options.level);
        Bench::new(platform, Goal::Speed, &options.subject)?.measure(&LOOPS)
    };
    let measured = in_parallel(&targets, |it| (*it).to_owned(), measure);
    ensure!(measured.iter().all(Option::is_some), "a target failed");
    let measured = Vec::from_iter(measured.into_iter().flatten());
    let (held_out, tuned): (Vec<_>, _) = kernels()?.into_iter().partition(|it| it.is_held_out);
    print("tuned on", &tuned, &targets, &measured)?;
    if options.held_out { print("held out", &held_out, &targets, &measured) } else { Ok(()) }
}

fn print(title: &str, kernels: &[Kernel], targets: &[&str], measured: &[Measured]) -> Result<()> {
    let columns: Vec<_> = measured.iter().map(|it| count(it, kernels)).collect::<Result<_>>()?;
    let titles = targets.iter().flat_map(|&target| [target, "stack"]);
    let mut table = Table::new([title].into_iter().chain(titles));
    let mut push = |name: &str, cells: &dyn Fn(&[Counts]) -> [String; 2]| {
        let cells = columns.iter().flat_map(|column| cells(column));
        table.push([name.to_owned()].into_iter().chain(cells).collect());
    };
    let ratio = |it: &Counts| it.ours[0] as f64 / it.greedy[0] as f64;
    for (row, kernel) in kernels.iter().enumerate() {
        push(&kernel.name, &|column| {
            let it = &column[row];
            [format!("{:.3}", ratio(it)), format!("{}/{}", it.ours[1], it.greedy[1])]
        });
    }
    push("geomean", &|column| {
        // Many kernels have none, so each one's are taken as a share of greedy's instructions.
        let shares = |side: fn(&Counts) -> u64| -> f64 {
            column.iter().map(|it| side(it) as f64 / it.greedy[0] as f64).sum()
        };
        let stack = shares(|it| it.ours[1]) / shares(|it| it.greedy[1]);
        [geometric_mean(column.iter().map(ratio)), stack].map(|it| format!("{it:.3}"))
    });
    push("worst", &|column| {
        [format!("{:.3}", column.iter().map(ratio).fold(0.0, f64::max)), String::new()]
    });
    print!("{table}");
    Ok(())
}

fn count(measured: &Measured, kernels: &[Kernel]) -> Result<Vec<Counts>> {
    let functions = measured.quality.map(|side| side.listing.functions());
    let of_kernel = |kernel: &Kernel| {
        let counts = functions.map(|side| {
            let own = side.iter().filter(|(name, _)| kernel.has(name));
            let sum = |figure: fn(&Charge) -> u64| own.clone().map(|it| figure(&it.1.total)).sum();
            [sum(|it| it.instructions), sum(Charge::stack)]
        });
        ensure!(counts.greedy[0] > 0, "no function of {} has run", kernel.name);
        Ok(counts)
    };
    kernels.iter().map(of_kernel).collect()
}
