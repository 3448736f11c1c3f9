//! Compares our allocator with greedy on the cross targets. `docs/performance.md` gives the method.

mod count;
mod frequency;
mod mir;
mod report;

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use regalloc_harness::{
    CROSS, Cache, Corpus, Cross, Pair, Platform, Program, Tool, built, target_directory,
};

use count::Counts;

/// By then LLVM has propagated copies and placed the saves of callee-saved registers, and has not
/// yet merged or moved blocks.
const STOP: &str = "-stop-after=prologepilog";

#[derive(clap::Args)]
pub struct Options {
    /// The targets [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    targets: Vec<String>,

    /// The programs
    #[arg(long, value_name = "NAME", value_delimiter = ',', default_value = "lua,bzip2,zlib,zstd")]
    programs: Vec<String>,

    /// How many of the functions that lose most to show
    #[arg(long, default_value_t = 5, value_name = "N")]
    top: usize,

    /// Further arguments for `alloc`
    #[arg(last = true)]
    alloc_arguments: Vec<String>,
}

/// A program that both allocators have compiled.
struct Measured {
    program: &'static str,
    functions: Vec<(String, Pair<Counts>)>,
}

pub fn run(options: &Options) -> Result<()> {
    let targets = choose("target", CROSS.iter(), |cross| cross.name, &options.targets)?;
    let programs = choose("program", Program::portable(), |it| it.name, &options.programs)?;
    let corpus = Corpus::open(&target_directory()?)?;
    for cross in targets {
        let measure = |&program| measure(&corpus, cross, program, &options.alloc_arguments);
        let measured: Vec<_> =
            programs.par_iter().with_max_len(1).map(measure).collect::<Result<_>>()?;
        report::print_totals(cross.name, &measured);
        report::print_worst(&measured, options.top);
    }
    Ok(())
}

/// Those of `all` that are `wanted`, or all of them if none is.
fn choose<T: Copy>(
    kind: &str,
    all: impl Iterator<Item = T>,
    name: fn(T) -> &'static str,
    wanted: &[String],
) -> Result<Vec<T>> {
    let mut all: Vec<_> = all.collect();
    let names: Vec<_> = all.iter().copied().map(name).collect();
    for one in wanted {
        ensure!(names.contains(&&**one), "no {kind} is `{one}`; there are {}", names.join(", "));
    }
    all.retain(|&it| wanted.is_empty() || wanted.iter().any(|one| one == name(it)));
    Ok(all)
}

fn measure(
    corpus: &Corpus,
    cross: &'static Cross,
    program: &'static Program,
    alloc_arguments: &[String],
) -> Result<Measured> {
    let platform = Platform::Cross(cross);
    let build = corpus.build(program, platform)?;
    let directory = target_directory()?.join("bench").join(build.label());
    eprintln!("measuring in {}", directory.display());
    Cache::empty_directory(&directory)?;
    let cut = build.mir()?;
    fs::copy(&cut, directory.join("cut.mir"))?;

    let greedy = platform.resume_with_greedy(&cut).args([STOP, "-o", "greedy.mir"]);
    let greedy = corpus.cache().product(&format!("{}-greedy", build.label()), &[greedy])?;
    fs::copy(greedy.join("greedy.mir"), directory.join("greedy.mir"))?;

    let alloc =
        Tool::new(built::allocator(cross.name)?).args(["alloc", "cut.mir", "-o", "allocated.mir"]);
    alloc.args(alloc_arguments).run(&directory)?;
    let finish = platform.resume_allocated(Path::new("allocated.mir"));
    finish.args([STOP, "-o", "ours.mir"]).run(&directory)?;

    let frequencies = frequency::report(corpus.cache(), &build.label(), &cut)?;
    Ok(Measured { program: program.name, functions: count_both(&directory, &frequencies)? })
}

fn count_both(directory: &Path, report: &str) -> Result<Vec<(String, Pair<Counts>)>> {
    let read = |name| fs::read_to_string(directory.join(name));
    let texts = [read("cut.mir")?, read("allocated.mir")?, read("ours.mir")?, read("greedy.mir")?];
    let [cut, allocated, ours, greedy] = texts.each_ref().map(|text| mir::functions(text));
    let estimates = frequency::parse(report);
    let lengths = [allocated.len(), ours.len(), greedy.len(), estimates.len()];
    ensure!(lengths == [cut.len(); 4], "the files in {} differ in functions", directory.display());

    let both = |index: usize| {
        let original = frequency::Original::new(&cut[index], &estimates[index])?;
        let count = |input: &[mir::Function], output: &[mir::Function]| {
            let frequencies = original.carry_over(&input[index], &output[index])?;
            anyhow::Ok(Counts::of(&output[index], &frequencies))
        };
        let counts = Pair { ours: count(&allocated, &ours)?, greedy: count(&cut, &greedy)? };
        Ok((cut[index].name.to_owned(), counts))
    };
    (0..cut.len()).map(both).collect()
}
