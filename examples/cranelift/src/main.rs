//! Measures our allocator beside regalloc2's two, inside Cranelift.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use allocators::{Figures, Kind};
use anyhow::{Context, Result, ensure};
use clap::Parser;
use regalloc_cranelift::{Checks, compile, engine, programs, run};
use regalloc_harness::{Corpus, Table, Tool, WebAssembly, exit_code, target_directory};
use wasmtime::Module;

#[derive(Parser)]
enum Command {
    /// Print each allocator's figures, and leave the captured functions in target/measured
    Measure {
        /// The programs [default: all]
        #[arg(value_parser = programs().map(|program| program.name).collect::<Vec<_>>())]
        names: Vec<String>,

        /// Take the best allocation time of this many runs
        #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
        runs: u32,
    },
    /// Run code that `measure` has compiled, which is what valgrind is given
    #[command(hide = true)]
    Execute { code: PathBuf, input: Option<PathBuf> },
}

const COLUMNS: [&str; 6] = ["ns/inst", "Moves", "Spills", "Reloads", "Code bytes", "Executed"];

/// One figure for each of the [`COLUMNS`].
type Row = [f64; COLUMNS.len()];

fn main() -> ExitCode {
    exit_code(match Command::parse() {
        Command::Measure { names, runs } => measure_all(&names, runs),
        Command::Execute { code, input } => execute(&code, input.as_deref()),
    })
}

fn execute(code: &Path, input: Option<&Path>) -> Result<()> {
    // SAFETY: `measure` has just written the file, with this very wasmtime.
    let module = unsafe { Module::deserialize(&engine(Checks::Off)?, fs::read(code)?)? };
    print!("{}", run(&module, input)?);
    Ok(())
}

fn measure_all(names: &[String], runs: u32) -> Result<()> {
    let (corpus, directory) = (Corpus::open(&target_directory()?)?, target_directory()?);
    let directory = directory.join("measured");
    fs::create_dir_all(&directory)?;
    let header = |first| [first].into_iter().chain(COLUMNS);
    let (mut all, mut ratios) = (Table::new(header("")), Table::new(header("Ours over ion")));
    let mut products: Vec<Row> = Vec::new();
    for program in programs().filter(|it| names.is_empty() || names.iter().any(|n| n == it.name)) {
        let name = program.name;
        let rows = measure(name, &corpus.webassembly(program)?, &directory, runs)?;
        for (kind, row) in Kind::ALL.iter().zip(&rows) {
            all.push(cells(&format!("{name}, {kind}"), row, 0));
        }
        let ratio = products.push_mut(std::array::from_fn(|it| rows[0][it] / rows[1][it]));
        ratios.push(cells(name, ratio, 3));
    }
    let product = |column: usize| products.iter().map(|row| row[column]).product::<f64>();
    let mean = std::array::from_fn(|column| product(column).powf(1.0 / products.len() as f64));
    ratios.push(cells("Geometric mean", &mean, 3));
    print!("{all}\n{ratios}");
    Ok(())
}

fn cells(label: &str, row: &Row, decimals: usize) -> Vec<String> {
    let figures = row.iter().map(|figure| format!("{figure:.decimals$}"));
    [label.to_owned()].into_iter().chain(figures).collect()
}

/// A row for each of [`Kind::ALL`].
fn measure(name: &str, program: &WebAssembly, directory: &Path, runs: u32) -> Result<Vec<Row>> {
    let wasm = fs::read(&program.module)?;
    let compiled = Kind::ALL.iter().map(|&kind| compile(&wasm, kind, Checks::Off));
    let compiled = compiled.collect::<Result<Vec<_>>>()?;
    let capture = &compiled[0].capture;
    capture.save(&directory.join(format!("{name}.capture")))?;
    eprintln!("{name}: {} functions, {} instructions", capture.0.len(), capture.instructions());

    let (mut rows, mut outputs) = (Vec::new(), Vec::new());
    let figures = Figures::compare(capture, runs)?;
    for ((kind, compiled), figures) in Kind::ALL.iter().zip(&compiled).zip(figures) {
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
