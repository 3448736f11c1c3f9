//! Where the difference from greedy arises: functions and their blocks, worst first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use regalloc_harness::Table;

use super::listing::{Charge, Function};
use super::{Measured, Pair};

const BLOCKS_SHOWN: usize = 4;
const NAME_WIDTH: usize = 44;

/// A function or block as both allocators compiled it.
struct Site<'a> {
    name: &'a str,
    charge: Pair<Charge>,
    line: Pair<usize>,
}

impl Site<'_> {
    fn excess(&self, figure: fn(&Charge) -> u64) -> i64 {
        figure(&self.charge.ours).cast_signed() - figure(&self.charge.greedy).cast_signed()
    }

    fn row(&self, indent: &str) -> Vec<String> {
        let both = |figure: fn(&Charge) -> u64| {
            let Pair { ours, greedy } = self.charge.map(|charge| figure(charge) / 1000);
            format!("{ours}/{greedy}")
        };
        vec![
            format!("{indent}{:.NAME_WIDTH$}", self.name),
            format!("{:+}", self.excess(|charge| charge.instructions) / 1000),
            format!("{:+}", self.excess(Charge::stack) / 1000),
            both(|charge| charge.instructions),
            both(|charge| charge.spills),
            both(|charge| charge.reloads),
            both(|charge| charge.folded),
            both(|charge| charge.moves),
            both(|charge| charge.saves),
            format!("{}/{}", self.line.ours, self.line.greedy),
        ]
    }
}

/// Matches the two sides by name, and sorts by how many more instructions and stack accesses we need.
fn worst_first<'a, T>(
    sides: Pair<&BTreeMap<&'a str, T>>,
    summary: impl Fn(&T) -> (Charge, usize),
) -> Vec<Site<'a>> {
    let names: BTreeSet<_> = sides.ours.keys().chain(sides.greedy.keys()).copied().collect();
    let site = |name| {
        let found = sides.map(|side| side.get(name).map(&summary).unwrap_or_default());
        Site { name, charge: found.map(|found| found.0), line: found.map(|found| found.1) }
    };
    let mut sites: Vec<_> = names.into_iter().map(site).collect();
    sites.sort_by_key(|site| {
        let excess = site.excess(|charge| charge.instructions + charge.stack());
        Reverse((excess, site.charge.ours.instructions))
    });
    sites
}

pub fn print(measured: &Measured, top: usize) {
    let name = measured.program.name;
    let mut table = Table::new([
        name, "+instr", "+stack", "instr", "spills", "reloads", "folded", "moves", "saves", "line",
    ]);
    let charge = measured.quality.map(|quality| quality.listing.total());
    let mut total = Site { name: "(all)", charge, line: Pair::default() }.row("");
    total.pop();
    table.push(total);

    let functions = measured.quality.map(|quality| quality.listing.functions());
    let never_ran = Function::default();
    let sites = worst_first(functions.map(|side| side), |function| (function.total, function.line));
    for function in sites.iter().take(top) {
        table.push(function.row(""));
        let blocks = functions.map(|side| &side.get(function.name).unwrap_or(&never_ran).blocks);
        for block in
            worst_first(blocks, |block| (block.total, block.line)).iter().take(BLOCKS_SHOWN)
        {
            table.push(block.row("    "));
        }
    }
    println!("{table}Thousands executed, ours/greedy. The lines are those of");
    println!("{}/{{ours,greedy}}.txt\n", measured.directory.display());
}
