//! Compares our allocator with greedy on the corpus. `docs/performance.md` gives the method.

mod ablation;
mod counts;
mod listing;
pub mod loops;
mod plugin;
mod profile;
mod quality;
mod report;
mod roles;
mod run_time;
mod speed;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, RangedI64ValueParser};
use rayon::prelude::*;
use regalloc_harness::{
    Build, Corpus, Goal, Group, HELD_OUT, Level, PROGRAMS, Pair, Platform, Program, Subject, Tool,
    built, target_directory,
};

use quality::Quality;
use regalloc_harness::statistics::{FEWEST_SAMPLES, MOST_SAMPLES};

const TARGETS: [&str; 3] = ["x86_64", "aarch64", "riscv64"];

#[derive(clap::Args)]
pub struct Options {
    /// The programs to measure [default: all that weights are tuned on]
    #[arg(value_parser = PossibleValuesParser::new(PROGRAMS.iter().chain(&HELD_OUT).map(|it| it.name)))]
    programs: Vec<String>,

    /// Also measure the programs that are kept out of tuning
    #[arg(long, conflicts_with = "programs")]
    held_out: bool,

    /// The target. Any but x86-64 runs under qemu, and implies --quick
    #[arg(long, default_value = TARGETS[0], value_parser = TARGETS)]
    #[arg(conflicts_with_all = ["run_time", "speed", "level"])]
    target: String,

    /// What clang optimises for
    #[arg(long, default_value = "speed")]
    goal: Goal,

    /// The x86-64 level to compile for
    #[arg(long, default_value = "v1")]
    level: Level,

    /// Skip run time, allocation time and peak memory
    #[arg(long, conflicts_with_all = ["run_time", "speed"])]
    quick: bool,

    /// Show only allocation time and peak memory
    #[arg(long, group = "report")]
    speed: bool,

    /// Charge executed instructions to functions and blocks, worst first (implies --quick)
    #[arg(long, group = "report")]
    profile: bool,

    /// Show only the run time
    #[arg(long, group = "report")]
    run_time: bool,

    /// Show only what each of these techniques is worth [default: all]
    #[arg(long, group = "report", num_args = 0.., value_name = "TECHNIQUE")]
    ablate: Option<Vec<String>>,

    /// Show only the plug-in's code beside that of the text path, and llc's time with it
    #[arg(long, group = "report")]
    plugin: bool,

    /// How many functions a profile shows for each program
    #[arg(long, default_value_t = 10, value_name = "N")]
    top: usize,

    /// Run each workload this many times with each allocator
    #[arg(long, default_value_t = 400, value_name = "N", value_parser = rounds())]
    rounds: u32,

    #[command(flatten)]
    subject: Subject,
}

impl Options {
    fn is_timed(&self) -> bool {
        !self.quick && !self.profile && self.target == TARGETS[0]
    }
}

fn rounds() -> RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(i64::from(FEWEST_SAMPLES)..=i64::from(MOST_SAMPLES))
}

/// A program that both allocators have compiled.
struct Measured {
    program: &'static Program,
    mir: PathBuf,
    workload: Tool,
    /// Holds our build and both listings.
    directory: PathBuf,
    quality: Pair<Quality>,
}

struct Bench {
    corpus: Corpus,
    held_out: Corpus,
    platform: Platform,
    goal: Goal,
    /// Our allocator's command line, short of its input and output.
    alloc: Tool,
    directory: PathBuf,
}

impl Bench {
    fn new(platform: Platform, goal: Goal, subject: &Subject) -> Result<Self> {
        if let Platform::Native(level) = platform {
            ensure!(level != Level::V4, "valgrind cannot run AVX-512");
            ensure!(level.runs_here(), "this machine cannot run {level}");
        }
        let target = target_directory()?;
        Ok(Self {
            corpus: Corpus::open(&target)?,
            held_out: Corpus::open_held_out(&target)?,
            platform,
            goal,
            alloc: subject.alloc(platform.target())?,
            directory: target.join("bench"),
        })
    }

    fn build(&self, program: &'static Program) -> Result<Build<'_>> {
        let corpus = if program.group == Group::HeldOut { &self.held_out } else { &self.corpus };
        corpus.build_for(self.goal, program, self.platform)
    }

    fn measure(&self, program: &'static Program) -> Result<Measured> {
        let build = self.build(program)?;
        let mir = build.mir()?;
        let directory = self.directory.join(build.label());
        let greedy = quality::of_greedy(self.corpus.cache(), &build, &mir)?;
        let ours = quality::of_ours(&self.alloc, &build, &mir, &directory)?;
        ours.listing.write(&directory.join("ours.txt"))?;
        greedy.listing.write(&directory.join("greedy.txt"))?;
        Ok(Measured {
            program,
            mir,
            workload: build.workload(),
            directory,
            quality: Pair { ours, greedy },
        })
    }
}

/// Measures each item. One that fails is reported, and spares the others.
fn in_parallel<T: Sync, U: Send>(
    items: &[T],
    label: impl Fn(&T) -> String + Sync,
    measure: impl Fn(&T) -> Result<U> + Sync,
) -> Vec<Option<U>> {
    let attempt = |(index, item): (usize, &T)| {
        let outcome = measure(item);
        match &outcome {
            Ok(_) => eprintln!("measured {}", label(item)),
            Err(error) => eprintln!("{} failed: {error:#}", label(item)),
        }
        (index, outcome.ok())
    };
    // The large programs are listed late. Starting with them keeps the threads busy to the end.
    let queue = items.iter().enumerate().rev().par_bridge();
    queue.map(attempt).collect::<BTreeMap<_, _>>().into_values().collect()
}

pub fn run(options: &Options) -> Result<()> {
    let platform = Platform::named(&options.target, options.level);
    let bench = Bench::new(platform, options.goal, &options.subject)?;
    let techniques = options.ablate.as_ref().map(|it| ablation::techniques(&bench.alloc, it));
    let techniques = techniques.transpose()?;
    let programs = choose(options, platform);
    if options.speed {
        return speed::compare(&bench, &programs, options.subject.runs);
    }
    let measured = in_parallel(&programs, |it| it.name.to_owned(), |it| bench.measure(it));
    let measured: Vec<_> = measured.into_iter().flatten().collect();
    ensure!(!measured.is_empty(), "every program failed");

    match (techniques, options.plugin) {
        (Some(techniques), _) => ablation::run(&bench, &measured, &techniques)?,
        (_, true) => plugin::compare(&bench, &measured, &built::plugin()?, options)?,
        (None, false) => compare(options, &bench, &measured)?,
    }
    let failed = programs.len() - measured.len();
    ensure!(failed == 0, "{failed} of {} programs failed", programs.len());
    Ok(())
}

fn choose(options: &Options, platform: Platform) -> Vec<&'static Program> {
    let builds_rust = matches!((platform, options.goal), (Platform::Native(_), Goal::Speed));
    let is_chosen = |program: &&Program| match &options.programs[..] {
        [] if program.group == Group::HeldOut => options.held_out,
        [] => builds_rust || program.is_portable(),
        names => names.iter().any(|name| name == program.name),
    };
    PROGRAMS.iter().chain(&HELD_OUT).filter(is_chosen).collect()
}

/// Prints the tables that set us beside greedy. Times are taken one at a time, so that nothing of
/// ours competes for the machine.
fn compare(options: &Options, bench: &Bench, measured: &[Measured]) -> Result<()> {
    if options.profile {
        measured.iter().for_each(|program| profile::print(program, options.top));
    }
    if !options.run_time {
        report::print_quality(measured);
    }
    if !options.is_timed() {
        return Ok(());
    }
    run_time::print(measured, &run_time::measure(bench, measured, options.rounds)?);
    if !options.run_time {
        let programs: Vec<_> = measured.iter().map(|row| row.program).collect();
        speed::compare(bench, &programs, options.subject.runs)?;
    }
    Ok(())
}
