//! Measures our two tiers beside regalloc2's two allocators, inside Cranelift.

mod run_time;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use allocators::{Figures, Kind, loops};
use anyhow::{Context, Result, ensure};
use clap::Parser;
use regalloc_cranelift::{Checks, Compiled, compile, engine, programs, run};
use regalloc_harness::statistics::{FEWEST_SAMPLES, MOST_SAMPLES, geometric_mean};
use regalloc_harness::{Corpus, Table, Tool, WebAssembly, exit_code, target_directory};
use wasmtime::Module;

#[derive(Parser)]
enum Command {
    /// Print each allocator's figures, and leave the programs and their captured functions in target/measured
    Measure {
        /// The programs [default: all]
        #[arg(value_parser = programs().map(|program| program.name).collect::<Vec<_>>())]
        names: Vec<String>,

        /// Take the best allocation time of this many runs
        #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
        runs: u32,

        /// Time the compiled programs in this many rounds
        #[arg(long, default_value_t = 31, value_parser = clap::value_parser!(u32).range(ROUNDS))]
        rounds: u32,
    },
    /// Run code that `measure` has compiled, which is what valgrind is given
    #[command(hide = true)]
    Execute { code: PathBuf, input: Option<PathBuf> },
}

const ROUNDS: RangeInclusive<i64> = FEWEST_SAMPLES as i64..=MOST_SAMPLES as i64;
const OURS: [Kind; 2] = [Kind::Ours, Kind::Fast];
const COLUMNS: [&str; 6] = ["ns/inst", "Moves", "Spills", "Reloads", "Code bytes", "Executed"];

/// One figure for each of the [`COLUMNS`].
type Row = [f64; COLUMNS.len()];

fn main() -> ExitCode {
    exit_code(match Command::parse() {
        Command::Measure { names, runs, rounds } => measure_all(&names, runs, rounds),
        Command::Execute { code, input } => execute(&code, input.as_deref()),
    })
}

fn execute(code: &Path, input: Option<&Path>) -> Result<()> {
    // SAFETY: `measure` has just written the file, with this very wasmtime.
    let module = unsafe { Module::deserialize(&engine(Checks::Off)?, fs::read(code)?)? };
    print!("{}", run(&module, input)?);
    Ok(())
}

fn measure_all(names: &[String], runs: u32, rounds: u32) -> Result<()> {
    let (corpus, directory) = (Corpus::open(&target_directory()?)?, target_directory()?);
    let directory = directory.join("measured");
    fs::create_dir_all(&directory)?;
    let (mut all, mut figures, mut times) =
        (Table::new([""].into_iter().chain(COLUMNS)), Vec::new(), Vec::new());
    for program in programs().filter(|it| names.is_empty() || names.iter().any(|n| n == it.name)) {
        let (name, program) = (program.name, corpus.webassembly(program)?);
        let compiled =
            Kind::ALL.iter().map(|&kind| compile(&fs::read(&program.module)?, kind, Checks::Off));
        let compiled = compiled.collect::<Result<Vec<_>>>()?;
        let rows = measure(name, &program, &compiled, &directory, runs)?;
        Kind::ALL
            .iter()
            .zip(&rows)
            .for_each(|(kind, row)| all.push(cells(&format!("{name}, {kind}"), row, 0)));
        figures.push((name, rows));
        times.push((name, run_time::measure(&compiled, program.input.as_deref(), rounds)?));
    }
    println!("{all}");
    OURS.into_iter().for_each(|kind| println!("{}", over_ion(kind, &figures)));
    println!("{}", run_time::table(&times));
    print!("{}", loops()?);
    Ok(())
}

fn over_ion(kind: Kind, figures: &[(&str, Vec<Row>)]) -> Table {
    let title = format!("{kind} over ion");
    let mut table = Table::new([&*title].into_iter().chain(COLUMNS));
    let ratio =
        |rows: &[Row], column| rows[kind as usize][column] / rows[Kind::Ion as usize][column];
    for (name, rows) in figures {
        table.push(cells(name, &std::array::from_fn(|column| ratio(rows, column)), 3));
    }
    let mean = |column| geometric_mean(figures.iter().map(|(_, rows)| ratio(rows, column)));
    table.push(cells("Geometric mean", &std::array::from_fn(mean), 3));
    table
}

fn loops() -> Result<Table> {
    let mut table = Table::new(["Loads / stores in a turn", "ours", "fast", "ion"]);
    for (name, are_roots) in [("Deoptimisation state", false), ("Roots", true)] {
        let all = [loops::ours(are_roots, false)?, loops::ours(are_roots, true)?, loops::ion()?];
        table.push(
            [name.to_owned()]
                .into_iter()
                .chain(all.map(|[loads, stores]| format!("{loads} / {stores}")))
                .collect(),
        );
    }
    Ok(table)
}

fn cells(label: &str, row: &Row, decimals: usize) -> Vec<String> {
    let figures = row.iter().map(|figure| format!("{figure:.decimals$}"));
    [label.to_owned()].into_iter().chain(figures).collect()
}

/// A row for each of [`Kind::ALL`].
fn measure(
    name: &str,
    program: &WebAssembly,
    compiled: &[Compiled],
    directory: &Path,
    runs: u32,
) -> Result<Vec<Row>> {
    let capture = &compiled[0].capture;
    fs::copy(&program.module, directory.join(format!("{name}.wasm")))?;
    capture.save(&directory.join(format!("{name}.capture")))?;
    eprintln!("{name}: {} functions, {} instructions", capture.0.len(), capture.instructions());

    let (mut rows, mut outputs) = (Vec::new(), Vec::new());
    let figures = Figures::compare(capture, runs)?;
    for ((kind, compiled), figures) in Kind::ALL.iter().zip(compiled).zip(figures) {
        let code = directory.join(format!("{name}-{kind}.cwasm"));
        fs::write(&code, compiled.module.serialize()?)?;
        let (executed, output) = count(&code, program.input.as_deref(), directory)?;
        outputs.push(output);
        let Figures { time, moves, spills, reloads } = figures;
        let [moves, spills, reloads, bytes, executed] =
            [moves, spills, reloads, compiled.code_bytes(), executed].map(|count| count as f64);
        let time = time.as_nanos() as f64 / capture.instructions() as f64;
        rows.push([time, moves, spills, reloads, bytes, executed]);
    }
    ensure!(outputs.iter().all(|it| *it == outputs[0]), "{name}'s output depends on the allocator");
    Ok(rows)
}

/// The instructions that the compiled code executes, and what it prints.
fn count(code: &Path, input: Option<&Path>, directory: &Path) -> Result<(usize, String)> {
    let cachegrind = Tool::new("valgrind").args(["--quiet", "--tool=cachegrind", "--cache-sim=no"]);
    let cachegrind = cachegrind.args(["--branch-sim=yes", "--cachegrind-out-file=counts"]);
    let execute = Tool::new(env::current_exe()?).arg("execute").arg(code).args(input);
    let printed = execute.under(cachegrind).with_deadline().run(directory)?;
    // Generated code is all that has no symbol, but for a little of the dynamic loader.
    let counts = fs::read_to_string(directory.join("counts"))?;
    let line = counts.lines().skip_while(|&line| line != "fn=???").nth(1);
    let executed = line.and_then(|line| line.split(' ').nth(1)?.parse().ok());
    Ok((executed.context("cachegrind counted no generated code")?, printed.stdout))
}
