//! Compares the plug-in with greedy on machines that are not at hand. `docs/performance.md` gives the
//! method.

mod count;
mod executed;
mod frequency;
mod loops;
mod mir;
mod report;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use regalloc_harness::{
    Cache, Corpus, MACHINES, Machine, Pair, Program, Tool, built, target_directory,
};

use count::Counts;

/// By then LLVM has propagated copies and placed the saves of callee-saved registers, and has not
/// yet merged or moved blocks.
const STOP: &str = "-stop-after=prologepilog";

/// The name of a machine's program in intrinsics.
const INTRINSICS: &str = "intrinsics";

#[derive(clap::Args)]
pub struct Options {
    /// The machines [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    machines: Vec<String>,

    /// The programs, of which `intrinsics` is a machine's own [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    programs: Vec<String>,

    /// Count what the programs execute under qemu, in place of the estimates
    #[arg(long, requires = "machines")]
    executed: bool,

    /// How many of the functions and loops that lose most to show
    #[arg(long, default_value_t = 5, value_name = "N")]
    top: usize,

    /// The plug-in [default: a release build of this checkout]
    #[arg(long, value_name = "LIBRARY")]
    plugin: Option<PathBuf>,
}

/// A program that both allocators have compiled.
struct Measured {
    program: &'static str,
    functions: Vec<(String, Pair<Counts>)>,
    /// The length of each vector loop.
    loops: Vec<(String, Pair<usize>)>,
}

pub fn run(options: &Options) -> Result<()> {
    let machines = choose("machine", MACHINES.iter().map(|it| it.name), &options.machines)?;
    let programs = Program::portable().map(|it| it.name).chain([INTRINSICS]);
    let programs = choose("program", programs, &options.programs)?;
    let plugin = options.plugin.clone().map_or_else(built::plugin, Ok)?;
    let corpus = Corpus::open(&target_directory()?)?;
    for machine in machines.into_iter().map(Machine::named) {
        if options.executed {
            executed::print(&corpus, machine, &programs, &plugin)?;
            continue;
        }
        let programs = programs.par_iter().with_max_len(1);
        let programs = programs.filter(|&&it| it != INTRINSICS || machine.intrinsics.is_some());
        let measured: Vec<_> =
            programs.map(|it| measure(&corpus, machine, it, &plugin)).collect::<Result<_>>()?;
        report::print_totals(machine.name, &measured);
        report::print_worst(&measured, options.top);
        report::print_longest(&measured, options.top);
    }
    Ok(())
}

/// Those of `all` that are `wanted`, or all of them if none is.
fn choose(
    kind: &str,
    all: impl Iterator<Item = &'static str>,
    wanted: &[String],
) -> Result<Vec<&'static str>> {
    let mut names = Vec::from_iter(all);
    for one in wanted {
        ensure!(names.contains(&&**one), "no {kind} is `{one}`; there are {}", names.join(", "));
    }
    names.retain(|name| wanted.is_empty() || wanted.iter().any(|it| it == name));
    Ok(names)
}

fn module(corpus: &Corpus, machine: &Machine, program: &str) -> Result<PathBuf> {
    if let Some(program) = Program::portable().find(|it| it.name == program) {
        return corpus.module_for(machine, program);
    }
    let files = machine.intrinsics.into_iter().chain(["pressure.h", "vectors.h"]);
    let files = Vec::from_iter(files.map(String::from));
    let programs = built::repository().join("tests/end_to_end/programs");
    let source = corpus.cache().snapshot(INTRINSICS, &programs, &files)?.join(&files[0]);
    let clang =
        machine.clang().args(["-c", "-emit-llvm", "-fno-discard-value-names", "-o", "module.bc"]);
    Ok(corpus.cache().product(INTRINSICS, &[clang.arg(source)])?.join("module.bc"))
}

fn measure(
    corpus: &Corpus,
    machine: &Machine,
    program: &'static str,
    plugin: &Path,
) -> Result<Measured> {
    let label = format!("{program}-{}", machine.name);
    let directory = target_directory()?.join("bench").join(&label);
    eprintln!("measuring in {}", directory.display());
    Cache::empty_directory(&directory)?;

    let clang = machine
        .compile(&module(corpus, machine, program)?)
        .args(["-S", "-fno-discard-value-names"]);
    let outputs = |clang: Tool, name: &str| {
        let mir = clang.clone().args(["-mllvm", STOP, "-o", &format!("{name}.mir")]);
        [mir, clang.args(["-o", &format!("{name}.s")])]
    };
    let cut = clang.clone().args(["-mllvm", "-stop-before=greedy", "-o", "cut.mir"]);
    let stock = Vec::from_iter(outputs(clang.clone(), "greedy").into_iter().chain([cut]));
    let stock = corpus.cache().product(&format!("{label}-greedy"), &stock)?;
    for file in ["cut.mir", "greedy.mir", "greedy.s"] {
        fs::copy(stock.join(file), directory.join(file))?;
    }
    let frequencies = frequency::report(corpus.cache(), &label, clang.clone())?;
    for step in outputs(clang.arg(format!("-fplugin={}", plugin.display())), "ours") {
        step.run(&directory)?;
    }

    let [ours, greedy] = ["ours.s", "greedy.s"].map(|it| fs::read_to_string(directory.join(it)));
    let loops = loops::lengths(Pair { ours: &ours?, greedy: &greedy? }, program == INTRINSICS);
    Ok(Measured { program, functions: count_both(&directory, &frequencies)?, loops })
}

fn count_both(directory: &Path, report: &str) -> Result<Vec<(String, Pair<Counts>)>> {
    let read = |name| fs::read_to_string(directory.join(name));
    let texts = [read("cut.mir")?, read("ours.mir")?, read("greedy.mir")?];
    let [cut, ours, greedy] = texts.each_ref().map(|text| mir::functions(text));
    let estimates = frequency::parse(report);
    let lengths = [ours.len(), greedy.len(), estimates.len()];
    ensure!(lengths == [cut.len(); 3], "the files in {} differ in functions", directory.display());

    let both = |index: usize| {
        let original = frequency::Original::new(&cut[index], &estimates[index])?;
        let count =
            |output: &mir::Function| anyhow::Ok(Counts::of(output, &original.carry_over(output)?));
        let counts = Pair { ours: count(&ours[index])?, greedy: count(&greedy[index])? };
        Ok((cut[index].name.to_owned(), counts))
    };
    (0..cut.len()).map(both).collect()
}
