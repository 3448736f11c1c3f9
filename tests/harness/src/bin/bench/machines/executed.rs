//! The instructions that a program executes under qemu.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use regalloc_harness::{
    Cache, Corpus, Machine, Pair, Program, Table, Tool, built, target_directory,
};

pub fn print(corpus: &Corpus, machine: &Machine, programs: &[&str], plugin: &Path) -> Result<()> {
    let programs = Vec::from_iter(Program::portable().filter(|it| programs.contains(&it.name)));
    let counter = built::counter()?;
    let measure = |it: &&Program| measure(corpus, machine, it, plugin, &counter);
    let counts: Vec<_> = programs.par_iter().with_max_len(1).map(measure).collect::<Result<_>>()?;
    let ratios = Vec::from_iter(counts.iter().map(|it| it.ours as f64 / it.greedy as f64));

    let mut table = Table::new([machine.name, "Executed by greedy's code", "Ours over that"]);
    for ((program, count), ratio) in programs.iter().zip(&counts).zip(&ratios) {
        table.push(vec![program.name.into(), count.greedy.to_string(), format!("{ratio:.3}")]);
    }
    let mean = (ratios.iter().map(|it| it.ln()).sum::<f64>() / ratios.len() as f64).exp();
    table.push(vec!["Geometric mean".into(), String::new(), format!("{mean:.3}")]);
    print!("{table}");
    Ok(())
}

fn measure(
    corpus: &Corpus,
    machine: &Machine,
    program: &Program,
    plugin: &Path,
    counter: &Path,
) -> Result<Pair<u64>> {
    let label = format!("{}-{}-executed", program.name, machine.name);
    let build = machine.link(machine.compile(&corpus.module_for(machine, program)?));
    let run = machine
        .runs(corpus.cache())?
        .into_iter()
        .next()
        .context("this machine's programs cannot be run")?;
    let run = run
        .args(corpus.arguments(program)?)
        .under(Tool::new("env").arg(format!("QEMU_PLUGIN={}", counter.display())));
    let count = |build: &Tool, directory: &Path| {
        build.run(directory)?;
        anyhow::Ok(fs::write(
            directory.join("output"),
            run.clone().with_deadline().run(directory)?.stdout,
        )?)
    };
    let stock = corpus.cache().entry(&label, (&build, &run), |it| count(&build, it))?;
    let ours = target_directory()?.join("bench").join(&label);
    Cache::empty_directory(&ours)?;
    count(&build.arg(format!("-fplugin={}", plugin.display())), &ours)?;
    anyhow::ensure!(
        fs::read(ours.join("output"))? == fs::read(stock.join("output"))?,
        "{label} prints something else"
    );
    Ok(Pair { ours: total(&ours)?, greedy: total(&stock)? })
}

/// Of the whole process.
fn total(directory: &Path) -> Result<u64> {
    let counts = fs::read_to_string(directory.join("counts.txt"))?;
    counts
        .lines()
        .map(|line| line.rsplit(' ').next().unwrap_or_default().parse::<u64>())
        .sum::<Result<_, _>>()
        .context("the counts are garbled")
}
