//! Compares our allocator with greedy on the corpus. `docs/performance.md` gives the method.

mod cost;
mod listing;
mod profile;
mod quality;
mod report;

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use clap::builder::PossibleValuesParser;
use rayon::prelude::*;
use regalloc_harness::{Corpus, Level, PROGRAMS, Pair, Program, Tool};

use cost::Cost;
use quality::Quality;

/// Compare regalloc-x86_64 with LLVM's greedy allocator, both resumed from the same MIR.
#[derive(Parser)]
#[command(name = "tests/bench", bin_name = "tests/bench")]
struct Options {
    /// The programs to measure [default: all]
    #[arg(value_parser = PossibleValuesParser::new(PROGRAMS.iter().map(|program| program.name)))]
    programs: Vec<String>,

    /// The x86-64 level to compile for
    #[arg(long, default_value = "v1")]
    level: Level,

    /// Skip allocation time and peak memory
    #[arg(long)]
    quick: bool,

    /// Charge executed instructions to functions and blocks, worst first (implies --quick)
    #[arg(long)]
    profile: bool,

    /// How many functions a profile shows for each program
    #[arg(long, default_value_t = 10, value_name = "N")]
    top: usize,

    /// Take the best time of this many runs
    #[arg(long, default_value_t = 3, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,

    /// The allocator to measure [default: the release build]
    #[arg(long, value_name = "PATH")]
    allocator: Option<PathBuf>,

    /// Further arguments for `regalloc-x86_64 alloc`
    #[arg(last = true)]
    alloc_arguments: Vec<String>,
}

/// A program that both allocators have compiled.
struct Measured {
    program: &'static Program,
    mir: PathBuf,
    /// Holds our build and both listings.
    directory: PathBuf,
    quality: Pair<Quality>,
}

struct Bench {
    corpus: Corpus,
    level: Level,
    /// Our allocator's command line, short of its input and output.
    alloc: Tool,
    directory: PathBuf,
}

impl Bench {
    fn new(options: &Options) -> Result<Self> {
        ensure!(options.level != Level::V4, "valgrind cannot run AVX-512");
        ensure!(options.level.runs_here(), "this machine cannot run {}", options.level);
        let this = env::current_exe()?;
        let target = this.parent().and_then(Path::parent).context("no target directory")?;
        let allocator =
            options.allocator.clone().unwrap_or_else(|| this.with_file_name("regalloc-x86_64"));
        let alloc = Tool::new(std::path::absolute(allocator)?).arg("alloc");
        Ok(Self {
            corpus: Corpus::open(target)?,
            level: options.level,
            alloc: alloc.args(&options.alloc_arguments),
            directory: target.join("bench"),
        })
    }

    fn measure(&self, program: &'static Program) -> Result<Measured> {
        let build = self.corpus.build(program, self.level)?;
        let mir = build.mir()?;
        let directory = self.directory.join(build.label());
        let greedy = quality::of_greedy(self.corpus.cache(), &build, &mir)?;
        let ours = quality::of_ours(&self.alloc, &build, &mir, &directory)?;
        ours.listing.write(&directory.join("ours.txt"))?;
        greedy.listing.write(&directory.join("greedy.txt"))?;
        Ok(Measured { program, mir, directory, quality: Pair { ours, greedy } })
    }

    /// Measures in parallel. A program that fails is reported, and spares the others.
    fn measure_all(&self, programs: &[&'static Program]) -> Vec<Measured> {
        let measure = |(index, &program): (usize, &&'static Program)| {
            let outcome = self.measure(program);
            match &outcome {
                Ok(_) => eprintln!("measured {}", program.name),
                Err(error) => eprintln!("{} failed: {error:#}", program.name),
            }
            Some((index, outcome.ok()?))
        };
        // The large programs are listed late. Starting with them keeps the threads busy to the end.
        let queue = programs.iter().enumerate().rev().par_bridge();
        queue.filter_map(measure).collect::<BTreeMap<_, _>>().into_values().collect()
    }
}

fn main() -> ExitCode {
    let Err(error) = run(&Options::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(options: &Options) -> Result<()> {
    let bench = Bench::new(options)?;
    let chosen = |program: &&Program| {
        options.programs.is_empty() || options.programs.iter().any(|name| name == program.name)
    };
    let programs: Vec<_> = PROGRAMS.iter().filter(chosen).collect();
    let measured = bench.measure_all(&programs);

    if options.profile {
        measured.iter().for_each(|program| profile::print(program, options.top));
    }
    report::print_quality(&measured);
    if !options.quick && !options.profile {
        // One at a time, so that nothing of ours competes for the machine.
        let time = |program: &Measured| cost::measure(&bench.alloc, program, options.runs);
        let costs: Vec<Pair<Cost>> = measured.iter().map(time).collect::<Result<_>>()?;
        report::print_costs(&measured, &costs);
    }
    let failed = programs.len() - measured.len();
    ensure!(failed == 0, "{failed} of {} programs failed", programs.len());
    Ok(())
}
