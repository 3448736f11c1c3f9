//! The tables that the benchmark prints.

use std::cmp::Ordering;

use regalloc_harness::{Pair, Table};

use super::Measured;
use super::count::Counts;

type Figure = fn(&Counts) -> f64;

const KINDS: [(&str, Figure); 4] = [
    ("Spills", |it| it.spills),
    ("Reloads", |it| it.reloads),
    ("Moves", |it| it.moves),
    ("Saves", |it| it.saves),
];

const RATIOS: [(&str, Figure); 3] = [
    ("First three", |it| it.overhead() - it.saves),
    ("All four", Counts::overhead),
    ("Instructions", |it| it.instructions),
];

pub fn print_totals(machine: &str, programs: &[Measured]) {
    println!("{machine}: weighted counts as ours / greedy's, then ours over greedy's\n");
    let mut table = table("Program");
    let totals: Vec<_> = programs.iter().map(total).collect();
    for (measured, total) in programs.iter().zip(&totals) {
        table.push(row(measured.program.to_owned(), total));
    }
    let mean = |figure| {
        let logarithms: f64 = totals.iter().map(|total| ratio(total, figure).ln()).sum();
        format!("{:.3}", (logarithms / totals.len() as f64).exp())
    };
    let mut means = vec!["Geometric mean".to_owned()];
    means.extend(KINDS.map(|_| String::new()));
    means.extend(RATIOS.map(|(_, figure)| mean(figure)));
    table.push(means);
    print!("{table}");
}

/// The functions that add most to their program's ratio.
pub fn print_worst(programs: &[Measured], count: usize) {
    let mut losses = Vec::new();
    for measured in programs {
        let whole = total(measured).greedy.overhead();
        losses.extend(measured.functions.iter().map(|(name, counts)| {
            let loss = (counts.ours.overhead() - counts.greedy.overhead()) / whole;
            (loss, format!("{} {name}", measured.program), counts)
        }));
    }
    losses.retain(|&(loss, ..)| loss > 0.0);
    losses.sort_by(|a, b| b.0.total_cmp(&a.0));
    losses.truncate(count);
    if !losses.is_empty() {
        let mut table = table("Function that loses most");
        losses.into_iter().for_each(|(_, name, counts)| table.push(row(name, counts)));
        print!("{table}");
    }
}

/// The vector loops, and those that grow most.
pub fn print_longest(programs: &[Measured], count: usize) {
    let named = |it: &Measured| {
        Vec::from_iter(
            it.loops.iter().map(|(name, lengths)| (format!("{} {name}", it.program), *lengths)),
        )
    };
    let mut loops = Vec::from_iter(programs.iter().flat_map(named));
    let growth = |lengths: &Pair<usize>| lengths.ours as f64 / lengths.greedy as f64;
    let how_many = |order| loops.iter().filter(|(_, it)| it.ours.cmp(&it.greedy) == order).count();
    let [shorter, equal, longer] =
        [Ordering::Less, Ordering::Equal, Ordering::Greater].map(how_many);
    let mean =
        (loops.iter().map(|(_, it)| growth(it).ln()).sum::<f64>() / loops.len() as f64).exp();
    println!(
        "Vector loops: {shorter} shorter, {equal} equal and {longer} longer, by a geometric mean of {mean:.3}\n"
    );

    loops.sort_by(|a, b| growth(&b.1).total_cmp(&growth(&a.1)));
    let mut table = Table::new(["Loop that grows most", "Instructions"]);
    for (name, Pair { ours, greedy }) in loops.into_iter().take(count.min(longer)) {
        table.push(vec![name, format!("{ours} / {greedy}")]);
    }
    if count.min(longer) > 0 {
        print!("{table}");
    }
}

fn table(subject: &str) -> Table {
    Table::new([subject].into_iter().chain(KINDS.iter().chain(&RATIOS).map(|&(name, _)| name)))
}

fn row(name: String, counts: &Pair<Counts>) -> Vec<String> {
    let both =
        |figure: Figure| format!("{:.0} / {:.0}", figure(&counts.ours), figure(&counts.greedy));
    let ratios = RATIOS.map(|(_, figure)| format!("{:.3}", ratio(counts, figure)));
    [name].into_iter().chain(KINDS.map(|(_, figure)| both(figure))).chain(ratios).collect()
}

fn total(measured: &Measured) -> Pair<Counts> {
    let counts = || measured.functions.iter().map(|(_, counts)| counts);
    Pair { ours: counts().map(|it| it.ours).sum(), greedy: counts().map(|it| it.greedy).sum() }
}

fn ratio(counts: &Pair<Counts>, figure: Figure) -> f64 {
    figure(&counts.ours) / figure(&counts.greedy)
}
