//! The plug-in: its code beside that of the text path, and what llc takes with it.
//!
//! Each path has a baseline of its own. The text path's is greedy resumed from the same MIR, and
//! the plug-in's is the same llc command without it.

use std::path::{self, Path};
use std::{fs, thread};

use anyhow::{Context, Result};
use regalloc_harness::{Pair, Table, Tool, llvm};

use super::quality::{self, Figures};
use super::{Bench, Measured, Options, in_parallel, report};
use regalloc_harness::statistics::{Median, geometric_mean};

const TITLES: [&str; 3] = ["instructions", "accesses", "code size"];

pub fn compare(
    bench: &Bench,
    measured: &[Measured],
    library: &Path,
    options: &Options,
) -> Result<()> {
    let library = &path::absolute(library)?;
    let label = |it: &Measured| format!("{} through the plug-in", it.program.name);
    let ratios = in_parallel(measured, label, |text| ratios(bench, text, library));
    anyhow::ensure!(ratios.iter().all(Option::is_some), "a program failed");
    print_quality(measured, &ratios.into_iter().flatten().collect::<Vec<_>>());
    if options.is_timed() {
        print_times(bench, measured, library, options.subject.runs)?;
    }
    Ok(())
}

/// For each of [`TITLES`], the plug-in's ratio and then the text path's.
fn ratios(bench: &Bench, text: &Measured, library: &Path) -> Result<Vec<f64>> {
    let build = bench.build(text.program)?;
    let llc = build.platform.compile(&build.module());
    let directory = text.directory.join("plugin");
    let ours = quality::of_plugin(llc.clone().arg("-load").arg(library), &build, &directory)?;
    let greedy = quality::of_stock(bench.corpus.cache(), &build, llc)?;
    let of = |sides: &Pair<quality::Quality>, metric: usize| {
        let Pair { ours, greedy } = sides.map(|side| {
            let Figures { total, code_bytes } = side.figures;
            [total.instructions, total.accesses, code_bytes][metric] as f64
        });
        ours / greedy
    };
    let plugin = Pair { ours, greedy };
    Ok((0..TITLES.len()).flat_map(|it| [of(&plugin, it), of(&text.quality, it)]).collect())
}

fn print_quality(measured: &[Measured], ratios: &[Vec<f64>]) {
    let titles = TITLES.into_iter().flat_map(|title| [title, "by text"]);
    let mut table = Table::new(["program"].into_iter().chain(titles));
    let mut push = |name: &str, ratios: &[f64]| {
        let cells = ratios.iter().map(|&ratio| report::cell(ratio));
        table.push([name.to_owned()].into_iter().chain(cells).collect());
    };
    measured.iter().zip(ratios).for_each(|(text, ratios)| push(text.program.name, ratios));
    let mean = |column| geometric_mean(ratios.iter().map(|row: &Vec<_>| row[column]));
    push("geomean", &(0..2 * TITLES.len()).map(mean).collect::<Vec<_>>());
    print!("{table}");
}

/// Allocation is a tenth of llc's time, and a machine's speed drifts by more than that. So the three
/// commands run at once, taking turns on one processor, and their CPU times are compared.
fn print_times(bench: &Bench, measured: &[Measured], library: &Path, runs: u32) -> Result<()> {
    let mut table = Table::new(["program", "llc (s)", "checker off", "checker on"]);
    let pinned = Tool::new("taskset").args(["--cpu-list", &first_processor()?]);
    for text in measured {
        eprintln!("timing {}", text.program.name);
        let module = bench.build(text.program)?.module();
        let stock = llvm::compile(&module).args(["-filetype=obj", "-o", "/dev/null"]);
        let ours = stock.clone().arg("-load").arg(library);
        let commands = [(stock, 0), (ours.clone(), 0), (ours, 1)].map(|(llc, checks)| {
            llc.under(pinned.clone().args(["env", &format!("REGALLOC_CHECK={checks}")]))
        });
        let rounds = (0..runs).map(|_| run_at_once(&commands, &text.directory));
        let rounds = rounds.collect::<Result<Vec<_>>>()?;
        let ratio = |which: usize| {
            let ratios = Median::of(rounds.iter().map(|times| times[which] / times[0]));
            format!("{:.3} ({:.3} to {:.3})", ratios.value, ratios.low, ratios.high)
        };
        let stock = format!("{:.1}", Median::of(rounds.iter().map(|times| times[0])).value);
        table.push(vec![text.program.name.to_owned(), stock, ratio(1), ratio(2)]);
    }
    print!("{table}");
    Ok(())
}

/// The user and system time of each.
fn run_at_once(commands: &[Tool], directory: &Path) -> Result<Vec<f64>> {
    let seconds = |command: &Tool| {
        let printed =
            command.clone().under(Tool::new("time").arg("--format=%U %S")).run(directory)?;
        printed.stderr.split_whitespace().map(|time| Ok(time.parse::<f64>()?)).sum()
    };
    thread::scope(|scope| {
        let threads: Vec<_> = commands.iter().map(|it| scope.spawn(move || seconds(it))).collect();
        threads.into_iter().map(|it| it.join().expect("timing does not panic")).collect()
    })
}

/// Of those that this process may use.
fn first_processor() -> Result<String> {
    let status = fs::read_to_string("/proc/self/status")?;
    let list = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    let list = list.context("the kernel lists no processors")?.trim();
    Ok(list.chars().take_while(char::is_ascii_digit).collect())
}
