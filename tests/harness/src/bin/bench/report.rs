//! The two tables of results, with their geometric means.

use regalloc_harness::{PROGRAMS, Program, Table};

use crate::cost::Cost;
use crate::quality::Quality;
use crate::statistics::geometric_mean;
use crate::{Measured, Pair};

/// A figure that gets three columns: ours, greedy's and their ratio.
struct Metric<T> {
    title: &'static str,
    value: fn(&T) -> f64,
}

const QUALITY: [Metric<Quality>; 3] = [
    Metric {
        title: "instructions (M)",
        value: |code| code.figures.total.instructions as f64 / 1e6,
    },
    Metric { title: "accesses (M)", value: |code| code.figures.total.accesses as f64 / 1e6 },
    Metric { title: "code (kB)", value: |code| code.figures.code_bytes as f64 / 1e3 },
];

const COST: [Metric<Cost>; 2] = [
    Metric { title: "allocation (ms)", value: |cost| cost.seconds * 1e3 },
    Metric { title: "peak memory (MB)", value: |cost| cost.peak_bytes / 1e6 },
];

pub fn print_quality(measured: &[Measured]) {
    let rows: Vec<_> = measured.iter().map(|row| (row.program, &row.quality)).collect();
    print!("{}", table(&QUALITY, &rows));
}

pub fn print_costs(measured: &[Measured], costs: &[Pair<Cost>]) {
    let rows: Vec<_> = measured.iter().map(|row| row.program).zip(costs).collect();
    print!("{}", table(&COST, &rows));
}

fn table<T>(metrics: &[Metric<T>], rows: &[(&Program, &Pair<T>)]) -> Table {
    let titles = metrics.iter().flat_map(|metric| [metric.title, "greedy", "ratio"]);
    let mut table = Table::new(["program"].into_iter().chain(titles));
    for (program, sides) in rows {
        let mut row = vec![program.name.to_owned()];
        for Pair { ours, greedy } in metrics.iter().map(|metric| sides.map(metric.value)) {
            row.extend([format!("{ours:.1}"), format!("{greedy:.1}")]);
            row.push(format!("{:.3}", ours / greedy));
        }
        table.push(row);
    }

    let all: Vec<_> = rows.iter().map(|row| row.1).collect();
    let classic: Vec<_> = rows.iter().filter(|row| row.0.classic).map(|row| row.1).collect();
    let has_every_classic = classic.len() == PROGRAMS.iter().filter(|p| p.classic).count();
    if has_every_classic && all.len() > classic.len() {
        table.push(means(&format!("geomean, first {}", classic.len()), metrics, &classic));
    }
    if all.len() > 1 {
        table.push(means(&format!("geomean, all {}", all.len()), metrics, &all));
    }
    table
}

fn means<T>(title: &str, metrics: &[Metric<T>], rows: &[&Pair<T>]) -> Vec<String> {
    let mut row = vec![title.to_owned()];
    for metric in metrics {
        let ratios = rows.iter().map(|sides| sides.map(metric.value)).map(|v| v.ours / v.greedy);
        let mean = geometric_mean(ratios);
        row.extend([String::new(), String::new(), format!("{mean:.3}")]);
    }
    row
}
