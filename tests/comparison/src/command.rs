//! Every comparison that needs no knowledge of the machine, as a command.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use regalloc_core::mir;
use regalloc_core::tables::Target;

use crate::compare::{Comparison, Differences};
use crate::probe;

/// List where a description differs from LLVM's tables. Exits with 1 if it does.
#[derive(Parser)]
#[command(bin_name = "tests/compare-with-llvm TARGET.toml")]
struct Options {
    /// Also compare what each function of these files reserves and saves
    #[arg(value_name = "FILE.mir")]
    files: Vec<PathBuf>,

    /// The processor, which chooses the mode [default: the description's]
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,

    /// Features, beyond any in the description's `llc_flags`
    #[arg(long, value_name = "+A,-B", default_value = "", allow_hyphen_values = true)]
    mattr: String,

    /// Only count the opcodes that are described
    #[arg(long, conflicts_with = "files")]
    count: bool,
}

/// Compares `target` as the command line asks.
pub fn main(target: &Target) -> ExitCode {
    match run(target, &Options::parse()) {
        Ok(0) => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

/// Returns how many differences it printed.
fn run(target: &Target, options: &Options) -> Result<usize> {
    let cpu = options.mcpu.as_deref().unwrap_or(target.policy.default_cpu);
    let llvm = probe::try_machine(target, cpu, &options.mattr)?;
    let empty = empty_function(cpu, &probe::all_features(target, &options.mattr));
    let mode =
        mir::parse(target, &empty).context("the policy refuses the subtarget")?[0].setup.mode;
    let comparison = Comparison::new(target, &llvm, |_| None).in_mode(mode);
    println!("opcodes: {}", comparison.coverage());
    if options.count {
        return Ok(0);
    }

    // A description may leave out classes and masks: the reader refuses MIR that names them.
    let mut count = report("registers", comparison.registers());
    count += report("classes", comparison.classes(|_| true));
    count += report("call masks", comparison.masks(|_| true));
    count += report("opcodes", comparison.opcodes(|_| false));
    count += report("folds", comparison.folds());
    count += report("variants", comparison.variants());
    count += report("slot widths", comparison.slot_forms());
    count += report("slot opcodes", comparison.slot_opcodes());
    count += report("an empty function", comparison.reservations(&empty));
    for file in &options.files {
        let name = file.display().to_string();
        let text = fs::read_to_string(file).with_context(|| format!("cannot read {name}"))?;
        count += report(&name, comparison.reservations(&text));
    }
    Ok(count)
}

fn report(topic: &str, found: Differences) -> usize {
    match found.lines().len() {
        0 => println!("{topic}: as in LLVM"),
        count => println!("{topic}: {count} difference(s)"),
    }
    found.lines().iter().for_each(|line| println!("  {line}"));
    found.lines().len()
}

fn empty_function(cpu: &str, features: &str) -> String {
    let attributes = format!(r#""target-cpu"="{cpu}" "target-features"="{features}""#);
    let ir = format!("define void @empty() {attributes} {{ unreachable }}");
    format!("--- |\n  {ir}\n...\n---\nname: empty\nbody: |\n  bb.0:\n...\n")
}
