//! Compares our allocator with greedy on kernels. `docs/performance.md` gives the method.

mod executed;
mod quality;
mod report;
mod speed;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use regalloc_harness::amdgpu::{Corpus, Listing, MATRIX_SUITES, SUITES, Suite, Unit};
use regalloc_harness::{Cache, Pair, Subject, Tool, target_directory};

use quality::Compared;

#[derive(clap::Args)]
pub struct Options {
    /// Measure the files whose names, such as darktable-gfx900-tight-blurs, contain all of these
    filters: Vec<String>,

    /// Skip allocation time and peak memory
    #[arg(long)]
    quick: bool,

    /// Show only allocation time and peak memory
    #[arg(long, conflicts_with_all = ["quick", "kernels"])]
    speed: bool,

    /// How many of the worst kernels or files to show for each figure
    #[arg(long, default_value_t = 5, value_name = "N")]
    top: usize,

    /// Show every kernel
    #[arg(long)]
    kernels: bool,

    #[command(flatten)]
    subject: Subject,
}

/// A file that both allocators have compiled.
struct Measured {
    unit: Unit,
    kernels: Vec<Compared>,
}

struct Bench {
    corpus: Corpus,
    /// Our allocator's command line, short of its input and output.
    alloc: Tool,
    directory: PathBuf,
}

impl Bench {
    fn new(options: &Options) -> Result<Self> {
        // Text loses some metadata of a few kernels, which does not bear on their code.
        let (target, alloc) =
            (target_directory()?, options.subject.alloc("amdgpu")?.arg("--replay"));
        Ok(Self { corpus: Corpus::open(&target)?, alloc, directory: target.join("bench") })
    }

    fn directory_of(&self, unit: Unit) -> PathBuf {
        self.directory.join(unit.suite.to_string()).join(unit.file)
    }

    fn measure(&self, unit: Unit) -> Result<Measured> {
        let directory = self.directory_of(unit);
        Cache::empty_directory(&directory)?;
        fs::copy(self.corpus.mir(unit)?, directory.join("cut.mir"))?;
        let greedy = self.corpus.greedy_listing(unit)?;
        fs::write(directory.join("greedy.s"), &greedy.text)?;
        let outputs = ["-o", "allocated.mir", "--stats", "stats.json"];
        self.alloc.clone().arg("cut.mir").args(outputs).run(&directory)?;
        let finish = unit.suite.gpu.resume_allocated(Path::new("allocated.mir"));
        Listing::make(unit.suite.gpu, finish, "ours", &directory)?;
        let listings = Pair { ours: Listing::read("ours", &directory)?, greedy };
        Ok(Measured { unit, kernels: quality::compare(unit, &listings, &directory)? })
    }
}

pub fn run(options: &Options) -> Result<()> {
    let chosen = |unit: &Unit| options.filters.iter().all(|part| unit.to_string().contains(part));
    let units: Vec<_> =
        SUITES.iter().chain(&MATRIX_SUITES).flat_map(Suite::units).filter(chosen).collect();
    ensure!(!units.is_empty(), "no file's name contains all of {:?}", options.filters);
    let bench = Bench::new(options)?;
    if !options.speed {
        compare_code(options, &bench, &units)?;
    }
    if !options.quick {
        speed::compare(&bench, &units, options.subject.runs, options.top)?;
    }
    Ok(())
}

fn compare_code(options: &Options, bench: &Bench, units: &[Unit]) -> Result<()> {
    // A file that fails is reported, and spares the others.
    let measure = |&unit: &Unit| {
        let outcome = bench.measure(unit);
        outcome.inspect_err(|error| eprintln!("{unit} failed: {error:#}")).ok()
    };
    eprintln!("measuring {} files in {}", units.len(), bench.directory.display());
    let measured: Vec<_> = units.par_iter().with_max_len(1).filter_map(measure).collect();
    if options.kernels {
        report::print_kernels(&measured);
        executed::print_kernels(&measured);
    }
    report::print_worst(&measured, options.top);
    report::print_totals(&measured);
    executed::print_worst(&measured, options.top);
    executed::print_means(&measured);
    let failed = units.len() - measured.len();
    ensure!(failed == 0, "{failed} of {} files failed", units.len());
    Ok(())
}
