//! Generated programs through the allocator: Csmith's against clang, llvm-stress's through the
//! verifier and the checker, and our own against clang under many flags. A seed decides the program
//! and how it is built.

mod csmith;
mod route;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, path};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use rayon::prelude::*;
use regalloc_harness::flags::{self, Outcome, Verdict};
use regalloc_harness::{CROSS, Level, Platform, Scratch, Table, exit_code, llvm, target_directory};

use route::Route;

/// Puts generated programs through the allocator. A failure keeps its files in target/stress
#[derive(Parser)]
struct Options {
    generator: Generator,
    /// A range such as 0..2000
    #[arg(value_parser = range)]
    seeds: Range<u64>,
    /// x86_64, riscv64 or aarch64
    #[arg(long, value_delimiter = ',', default_value = "x86_64,riscv64,aarch64")]
    targets: Vec<String>,
    /// The plug-in to test [default: the one beside this program]
    #[arg(long, value_name = "PATH")]
    plugin: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Generator {
    Csmith,
    LlvmStress,
    /// Hardening, sanitiser, frame and ABI flags. The seed chooses the target
    Flags,
}

/// Tests one seed's program by one route.
type Test = fn(&Scratch, &Route, u64) -> Result<Outcome>;

fn range(text: &str) -> Result<Range<u64>> {
    let (start, end) = text.split_once("..").context("expected a range")?;
    Ok(start.parse()?..end.parse()?)
}

fn main() -> ExitCode {
    exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let beside = env::current_exe()?.with_file_name("libregalloc_llvm.so");
    let plug_in = &path::absolute(options.plugin.as_ref().unwrap_or(&beside))?;
    let root = &path::absolute(target_directory()?)?.join("stress");
    let verdicts = match options.generator {
        Generator::Csmith => on_each_target(options, plug_in, root, csmith::compare)?,
        Generator::LlvmStress => on_each_target(options, plug_in, root, verify_random_ir)?,
        Generator::Flags => {
            let wanted = |target: &str| options.targets.iter().any(|it| it == target);
            let run = flags::Run { plug_in, root };
            run.verdicts(options.seeds.clone(), wanted, print_failure)
        }
    };
    summarise(&verdicts)
}

fn on_each_target(
    options: &Options,
    plug_in: &Path,
    root: &Path,
    test: Test,
) -> Result<Vec<Verdict>> {
    let binaries = env::current_exe()?.with_file_name("");
    let runs = matches!(options.generator, Generator::Csmith);
    let cases = options
        .targets
        .iter()
        .flat_map(|target| options.seeds.clone().map(move |seed| (target, seed)));
    let verdicts = cases.par_bridge().map(|(target, seed)| {
        let route = Route::new(platform(target, seed, runs)?, &binaries, plug_in, seed);
        let outcome = attempt(test, &route, root.join(format!("{target}-{seed}")), seed);
        let verdict = Verdict {
            target: route.platform.target(),
            has_few_registers: route.max_registers.is_some(),
            outcome: outcome.with_context(|| format!("{target}, seed {seed}, {route}")),
        };
        print_failure(&verdict);
        Ok(verdict)
    });
    verdicts.collect()
}

fn print_failure(verdict: &Verdict) {
    if let Err(error) = &verdict.outcome {
        println!("{error:#}\n");
    }
}

fn summarise(verdicts: &[Verdict]) -> Result<()> {
    let mut counts = BTreeMap::<_, [usize; 4]>::new();
    for Verdict { target, has_few_registers, outcome } in verdicts {
        let column = outcome.as_ref().map_or(3, |&it| it as usize);
        counts.entry((target, *has_few_registers)).or_default()[column] += 1;
    }
    let mut table = Table::new(["target", "passed", "built only", "skipped", "failed"]);
    for (&(target, has_few), row) in &counts {
        let label = format!("{target}{}", if has_few { ", few registers" } else { "" });
        table.push([label].into_iter().chain(row.map(|count| count.to_string())).collect());
    }
    print!("{table}");
    ensure!(counts.values().all(|row| row[3] == 0), "some programs failed");
    ensure!(counts.values().any(|row| row[0] > 0), "no program passed");
    Ok(())
}

fn platform(target: &str, seed: u64, runs: bool) -> Result<Platform> {
    if target == "x86_64" {
        // Many processors cannot run the last level, so programs that are to run seldom get it.
        let position = if runs { seed / 2 % 25 / 8 } else { seed / 2 % 4 };
        return Ok(Level::ALL[position as usize].into());
    }
    let cross = CROSS.iter().find(|cross| cross.name == target);
    cross.map(Platform::Cross).with_context(|| format!("there is no target {target}"))
}

fn attempt(test: Test, route: &Route, directory: PathBuf, seed: u64) -> Result<Outcome> {
    let mut outcome = Outcome::Skipped;
    Scratch { directory, allocator: "" }.for_test(|scratch| {
        outcome = test(&scratch, route, seed)?;
        Ok(())
    })?;
    Ok(outcome)
}

fn verify_random_ir(scratch: &Scratch, route: &Route, seed: u64) -> Result<Outcome> {
    let (ir, size) = (Path::new("program.ll"), 50 + seed % 7 * 50);
    scratch.run(
        llvm::tool("llvm-stress")
            .args([format!("-seed={seed}"), format!("-size={size}")])
            .arg("-o")
            .arg(ir),
    )?;
    match route.compile_ir(scratch, ir) {
        Ok(()) => Ok(Outcome::Passed),
        Err(_) if scratch.run(route.stock_llc(ir)).is_err() => Ok(Outcome::Skipped),
        Err(error) => Err(error),
    }
}
