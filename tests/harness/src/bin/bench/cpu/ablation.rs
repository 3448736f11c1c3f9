//! What each technique is worth: the code without it, against the code with everything.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use regalloc_harness::{Table, Tool};

use super::quality::{self, Figures};
use super::{Bench, Measured, in_parallel};
use regalloc_harness::statistics::geometric_mean;

const COLUMNS: [fn(&Figures) -> u64; 3] =
    [|it| it.total.instructions, |it| it.total.accesses, |it| it.code_bytes];

/// The techniques that were asked for, or else all.
pub fn techniques(alloc: &Tool, wanted: &[String]) -> Result<Vec<String>> {
    // The allocator may be any build, so it is asked: it lists them when it is given none of them.
    let refusal = alloc.clone().args(["--without", "?"]).run(Path::new(".")).err();
    let refusal = format!("{:#}", refusal.context("the allocator accepts any technique")?);
    let known = possible_values(&refusal)
        .with_context(|| format!("the allocator lists no techniques: {refusal}"))?;
    for name in wanted {
        ensure!(known.contains(name), "no technique `{name}`; there are {}", known.join(", "));
    }
    let chosen = |name: &String| wanted.is_empty() || wanted.contains(name);
    Ok(known.into_iter().filter(chosen).collect())
}

fn possible_values(usage_error: &str) -> Option<Vec<String>> {
    let list = usage_error.split_once("[possible values:")?.1.split_once(']')?.0;
    Some(list.split(',').map(|name| name.trim().to_owned()).collect())
}

/// Prints a row for each technique. One whose build fails is reported, and spares the others.
pub fn run(bench: &Bench, measured: &[Measured], techniques: &[String]) -> Result<()> {
    let builds = measured.iter().flat_map(|it| techniques.iter().map(move |name| (it, name)));
    let builds: Vec<_> = builds.collect();
    let label = |(it, name): &(&Measured, &String)| format!("{} without {name}", it.program.name);
    let outcomes = in_parallel(&builds, label, |&(it, name)| ratios(bench, it, name));

    let mut table =
        Table::new(["without", "instructions", "accesses", "code", "most instructions"]);
    for (index, name) in techniques.iter().enumerate() {
        let by_program = outcomes.iter().skip(index).step_by(techniques.len()).copied();
        let cells = by_program.collect::<Option<Vec<_>>>().map(|it| summary(measured, &it));
        table.push([vec![name.clone()], cells.unwrap_or_else(|| vec!["failed".into()])].concat());
    }
    print!("{table}");
    let failed = outcomes.iter().filter(|outcome| outcome.is_none()).count();
    ensure!(failed == 0, "{failed} of {} builds failed", builds.len());
    Ok(())
}

/// Each column's figure without the technique, over that with it.
fn ratios(bench: &Bench, measured: &Measured, technique: &str) -> Result<[f64; 3]> {
    let build = bench.build(measured.program)?;
    let alloc = bench.alloc.clone().args(["--without", technique]);
    let directory = bench.directory.join("without").join(technique).join(build.label());
    let with = &measured.quality.ours;
    let without = quality::of_variant(&alloc, &build, &measured.mir, &directory, with)?;
    Ok(COLUMNS.map(|figure| figure(&without) as f64 / figure(&with.figures) as f64))
}

/// The geometric means, and the program that misses the technique most.
fn summary(measured: &[Measured], ratios: &[[f64; 3]]) -> Vec<String> {
    let mean = |column: usize| geometric_mean(ratios.iter().map(|it| it[column]));
    let means = (0..COLUMNS.len()).map(|column| format!("{:.4}", mean(column)));
    let most = measured.iter().zip(ratios).max_by(|a, b| a.1[0].total_cmp(&b.1[0]));
    means.chain(most.map(|(it, ratios)| format!("{} {:.4}", it.program.name, ratios[0]))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn techniques_are_read_from_a_usage_error() {
        let error = "error: invalid value '?'\n  [possible values: folds, three-address]\n";
        assert_eq!(possible_values(error).unwrap(), ["folds", "three-address"]);
        assert_eq!(possible_values("error: unexpected argument"), None);
    }
}
