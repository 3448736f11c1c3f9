//! The tables of registers and size: by kernel, and by suite.

use std::cmp::Reverse;

use regalloc_harness::{Pair, Table};

use super::Measured;
use super::quality::{Compared, Quality};

type Figure = fn(&Quality) -> u64;
/// By how much a kernel is worse than it should be.
type Loss = fn(&Compared) -> i64;

/// The figures that add up over kernels, and of which less is better.
const SUMS: [(&str, Figure); 3] = [
    ("VGPRs", |quality| quality.vgprs),
    ("spills", |quality| quality.spills),
    ("code (B)", |quality| quality.code_bytes),
];

const LOSSES: [(&str, Loss); 5] = [
    ("fewer waves", |kernel| -excess(kernel, |quality| quality.waves)),
    ("more VGPRs", |kernel| excess(kernel, |quality| quality.vgprs)),
    ("VGPRs above the peak", |kernel| kernel.quality.ours.vgprs as i64 - kernel.peak as i64),
    ("more spills", |kernel| excess(kernel, |quality| quality.spills)),
    ("more code", |kernel| excess(kernel, |quality| quality.code_bytes)),
];

fn excess(kernel: &Compared, figure: Figure) -> i64 {
    let Pair { ours, greedy } = kernel.quality.map(figure);
    ours as i64 - greedy as i64
}

pub fn all_kernels(measured: &[Measured]) -> impl Iterator<Item = (&Measured, &Compared)> {
    measured.iter().flat_map(|file| file.kernels.iter().map(move |kernel| (file, kernel)))
}

pub fn print_kernels(measured: &[Measured]) {
    print!("{}", kernel_table("kernel", all_kernels(measured)));
}

pub fn print_worst(measured: &[Measured], top: usize) {
    for (title, loss) in LOSSES {
        let mut losers: Vec<_> = all_kernels(measured).filter(|row| loss(row.1) > 0).collect();
        losers.sort_by_key(|row| Reverse(loss(row.1)));
        if !losers.is_empty() && top > 0 {
            let title = format!("{title}: the worst of {}", losers.len());
            print!("{}", kernel_table(&title, losers.into_iter().take(top)));
        }
    }
}

fn kernel_table<'a>(
    title: &str,
    rows: impl Iterator<Item = (&'a Measured, &'a Compared)>,
) -> Table {
    let waves: (&str, Figure) = ("waves", |quality| quality.waves);
    let figures = || [waves].into_iter().chain(SUMS);
    let titles = figures().flat_map(|(title, _)| [title, "greedy"]);
    let mut table = Table::new([title, "peak"].into_iter().chain(titles));
    for (file, kernel) in rows {
        let Measured { unit, .. } = file;
        let mut row =
            vec![format!("{}/{} {}", unit.suite, unit.file, kernel.name), kernel.peak.to_string()];
        for Pair { ours, greedy } in figures().map(|(_, figure)| kernel.quality.map(figure)) {
            row.extend([ours.to_string(), greedy.to_string()]);
        }
        table.push(row);
    }
    table
}

pub fn print_totals(measured: &[Measured]) {
    let titles = SUMS.iter().map(|sum| sum.0);
    let first = ["suite", "kernels", "gain waves", "lose waves", "peak"];
    let mut table =
        Table::new(first.into_iter().chain(titles.flat_map(|title| [title, "greedy", "ratio"])));
    let suites: Vec<_> =
        measured.chunk_by(|a, b| std::ptr::eq(a.unit.suite, b.unit.suite)).collect();
    for suite in &suites {
        table.push(totals(suite[0].unit.suite.to_string(), suite));
    }
    if suites.len() > 1 {
        table.push(totals("all".into(), measured));
    }
    print!("{table}");
}

fn totals(title: String, files: &[Measured]) -> Vec<String> {
    let kernels = || all_kernels(files).map(|row| row.1);
    let gains = || kernels().map(|kernel| excess(kernel, |quality| quality.waves));
    let counts = [
        kernels().count(),
        gains().filter(|&gain| gain > 0).count(),
        gains().filter(|&gain| gain < 0).count(),
    ];
    let mut row = vec![title];
    row.extend(counts.map(|count| count.to_string()));
    row.push(kernels().map(|kernel| kernel.peak).sum::<u64>().to_string());
    for (_, figure) in SUMS {
        row.extend(sum(kernels().map(|kernel| kernel.quality.map(|side| figure(side) as f64))));
    }
    row
}

fn sum(figures: impl Iterator<Item = Pair<f64>>) -> [String; 3] {
    let (ours, greedy) =
        figures.fold((0.0, 0.0), |sum, pair| (sum.0 + pair.ours, sum.1 + pair.greedy));
    let ratio = if greedy > 0.0 { format!("{:.3}", ours / greedy) } else { "-".into() };
    [format!("{ours:.0}"), format!("{greedy:.0}"), ratio]
}
