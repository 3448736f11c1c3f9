//! The table of code quality, with its geometric means.

use regalloc_harness::{PROGRAMS, Table};

use super::quality::Quality;
use super::{Measured, Pair};
use crate::statistics::geometric_mean;

/// A figure that gets three columns: ours, greedy's and their ratio.
struct Metric {
    title: &'static str,
    value: fn(&Quality) -> f64,
}

const QUALITY: [Metric; 3] = [
    Metric {
        title: "instructions (M)",
        value: |code| code.figures.total.instructions as f64 / 1e6,
    },
    Metric { title: "accesses (M)", value: |code| code.figures.total.accesses as f64 / 1e6 },
    Metric { title: "code (kB)", value: |code| code.figures.code_bytes as f64 / 1e3 },
];

pub fn print_quality(measured: &[Measured]) {
    let titles = QUALITY.iter().flat_map(|metric| [metric.title, "greedy", "ratio"]);
    let mut table = Table::new(["program"].into_iter().chain(titles));
    for Measured { program, quality, .. } in measured {
        let mut row = vec![program.name.to_owned()];
        for Pair { ours, greedy } in QUALITY.iter().map(|metric| quality.map(metric.value)) {
            row.extend([format!("{ours:.1}"), format!("{greedy:.1}")]);
            row.push(format!("{:.3}", ours / greedy));
        }
        table.push(row);
    }

    let all: Vec<_> = measured.iter().map(|row| &row.quality).collect();
    let classic: Vec<_> =
        measured.iter().filter(|row| row.program.classic).map(|row| &row.quality).collect();
    let has_every_classic = classic.len() == PROGRAMS.iter().filter(|p| p.classic).count();
    if has_every_classic && all.len() > classic.len() {
        table.push(means(&format!("geomean, first {}", classic.len()), &classic));
    }
    if all.len() > 1 {
        table.push(means(&format!("geomean, all {}", all.len()), &all));
    }
    print!("{table}");
}

fn means(title: &str, rows: &[&Pair<Quality>]) -> Vec<String> {
    let mut row = vec![title.to_owned()];
    for metric in QUALITY {
        let ratios = rows.iter().map(|sides| sides.map(metric.value)).map(|v| v.ours / v.greedy);
        let mean = geometric_mean(ratios);
        row.extend([String::new(), String::new(), format!("{mean:.3}")]);
    }
    row
}
