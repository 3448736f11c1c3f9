//! The tables of what is executed: by kernel, and as means.

use regalloc_harness::amdgpu::{Counts, Suite};
use regalloc_harness::{Pair, Table};

use super::Measured;
use super::quality::Compared;
use super::report::all_kernels;
use regalloc_harness::statistics::geometric_mean;

type Row<'a> = (&'a Measured, &'a Compared);
/// The part of a kernel that a table is about, if the kernel counts there.
type Part = fn(Row) -> Option<Pair<Counts>>;

const PARTS: [(&str, Part); 3] = [
    ("executed", |(_, kernel)| Some(kernel.quality.map(|it| it.execution.whole))),
    ("hottest loop", hottest_loop),
    ("hottest loop where greedy spills", |row| {
        hottest_loop(row).filter(|it| it.greedy.scratch + it.greedy.agpr_copies > 0.0)
    }),
];

fn hottest_loop((file, kernel): Row) -> Option<Pair<Counts>> {
    let Pair { ours, greedy } = kernel.quality.map(|it| it.execution.hottest_loop);
    file.unit.suite.is_matrix().then_some(Pair { ours: ours?, greedy: greedy? })
}

fn ratio(counts: &Pair<Counts>) -> f64 {
    counts.ours.instructions / counts.greedy.instructions
}

fn rows(measured: &[Measured], part: Part) -> Vec<(Row<'_>, Pair<Counts>)> {
    all_kernels(measured).filter_map(|row| Some((row, part(row)?))).collect()
}

pub fn print_kernels(measured: &[Measured]) {
    PARTS[..2].iter().for_each(|&(title, part)| print_rows(title, &rows(measured, part)));
}

pub fn print_worst(measured: &[Measured], top: usize) {
    for &(title, part) in &PARTS[..2] {
        let mut rows = rows(measured, part);
        rows.sort_by(|a, b| ratio(&b.1).total_cmp(&ratio(&a.1)));
        print_rows(&format!("{title}: the worst"), &rows[..top.min(rows.len())]);
    }
}

fn print_rows(title: &str, rows: &[(Row, Pair<Counts>)]) {
    let mut table = Table::new([title, "ratio", "instructions", "moves", "scratch", "waves"]);
    for ((file, kernel), counts) in rows {
        let figures = [
            counts.map(|it| it.instructions),
            counts.map(|it| it.moves),
            counts.map(|it| it.scratch),
            kernel.quality.map(|it| it.waves as f64),
        ];
        let name = format!("{}/{} {}", file.unit.suite, file.unit.file, kernel.name);
        let cells = figures.map(|Pair { ours, greedy }| format!("{ours:.0} / {greedy:.0}"));
        table.push([name, format!("{:.3}", ratio(counts))].into_iter().chain(cells).collect());
    }
    if !rows.is_empty() {
        print!("{table}");
    }
}

pub fn print_means(measured: &[Measured]) {
    for (title, part) in PARTS {
        let rows = rows(measured, part);
        let suite = |row: &(Row, _)| -> &'static Suite { row.0.0.unit.suite };
        let mut table = Table::new([title, "kernels", "instructions", "worst", "moves", "scratch"]);
        for rows in rows.chunk_by(|a, b| std::ptr::eq(suite(a), suite(b))) {
            table.push(means(suite(&rows[0]).to_string(), rows.iter().map(|it| it.1).collect()));
        }
        for (name, tight) in [("default budgets", false), ("tight budgets", true)] {
            let chosen = rows.iter().filter(|it| suite(it).tight == tight);
            let counts: Vec<_> = chosen.map(|it| it.1).collect();
            if !counts.is_empty() {
                table.push(means(name.into(), counts));
            }
        }
        if !rows.is_empty() {
            print!("{table}");
        }
    }
}

/// Many kernels have no moves or no scratch accesses, so those are summed, each as a share of
/// greedy's instructions in its kernel.
fn means(title: String, counts: Vec<Pair<Counts>>) -> Vec<String> {
    let summed = |figure: fn(&Counts) -> f64| {
        let shares = counts.iter().map(|it| it.map(|side| figure(side) / it.greedy.instructions));
        let (ours, greedy) =
            shares.fold((0.0, 0.0), |sum, it| (sum.0 + it.ours, sum.1 + it.greedy));
        if greedy > 0.0 { format!("{:.3}", ours / greedy) } else { "-".into() }
    };
    vec![
        title,
        counts.len().to_string(),
        format!("{:.3}", geometric_mean(counts.iter().map(ratio))),
        format!("{:.3}", counts.iter().map(ratio).fold(0.0, f64::max)),
        summed(|it| it.moves),
        summed(|it| it.scratch),
    ]
}
