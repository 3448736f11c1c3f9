//! The table of code quality, with its geometric means.

use regalloc_harness::{Group, Table};

use super::quality::Quality;
use super::{Measured, Pair};
use regalloc_harness::statistics::geometric_mean;

type Figure = fn(&Pair<Quality>) -> f64;

const COLUMNS: [(&str, Figure); 6] = [
    ("instructions", |it| ratio(it, |side| side.figures.total.instructions)),
    ("accesses", |it| ratio(it, |side| side.figures.total.accesses)),
    ("stack accesses", |it| ratio(it, |side| side.listing.total().stack())),
    ("code", |it| ratio(it, |side| side.figures.code_bytes)),
    ("our overhead", |it| overhead(&it.ours, &it.greedy)),
    ("greedy's overhead", |it| overhead(&it.greedy, &it.greedy)),
];

const MEANS: [(&str, &[Group]); 3] = [
    ("geomean, first five", &[Group::Classic]),
    ("geomean, tuned on", &[Group::Classic, Group::Other]),
    ("geomean, held out", &[Group::HeldOut]),
];

fn ratio(sides: &Pair<Quality>, figure: fn(&Quality) -> u64) -> f64 {
    figure(&sides.ours) as f64 / figure(&sides.greedy) as f64
}

/// The spills, reloads, moves and saves of `side`, as a share of greedy's instructions.
fn overhead(side: &Quality, greedy: &Quality) -> f64 {
    side.listing.total().overhead() as f64 / greedy.figures.total.instructions as f64
}

/// Empty for what is not counted on this target.
pub fn cell(ratio: f64) -> String {
    if ratio.is_nan() { String::new() } else { format!("{ratio:.3}") }
}

pub fn print_quality(measured: &[Measured]) {
    let mut table = Table::new(["program"].into_iter().chain(COLUMNS.map(|it| it.0)));
    let mut push = |name: &str, figures: [f64; COLUMNS.len()]| {
        let cells = figures.map(cell);
        table.push([name.to_owned()].into_iter().chain(cells).collect());
    };
    let rows = Vec::from_iter(
        measured.iter().map(|it| (it.program, COLUMNS.map(|(_, of)| of(&it.quality)))),
    );
    rows.iter().for_each(|(program, figures)| push(program.name, *figures));
    for (title, groups) in MEANS {
        let members = Vec::from_iter(rows.iter().filter(|row| groups.contains(&row.0.group)));
        if members.len() > 1 {
            let mean = |column: usize| geometric_mean(members.iter().map(|row| row.1[column]));
            push(title, std::array::from_fn(mean));
        }
    }
    print!("{table}");
}
