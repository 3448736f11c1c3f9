//! How often each line of a program's assembly runs: by cachegrind on x86-64, else under qemu.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use regalloc_harness::{Build, Platform, Tool, built, llvm};

/// The name of the assembly, which its debug information must carry.
pub const ASSEMBLY: &str = "program.s";
const CACHEGRIND: &str = "cachegrind.out";
/// What `tests/counter` writes, and the line of each address in it.
const BY_ADDRESS: &str = "counts.txt";
const LINES: &str = "lines.txt";

/// What has been counted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Events {
    pub instructions: u64,
    /// Reads and writes of data. Only cachegrind counts these.
    pub accesses: u64,
}

/// Runs the workload, which prints what it always does, and leaves the counts in its directory.
pub fn command(build: &Build) -> Result<Tool> {
    let counter = match build.platform {
        Platform::Native(_) => Tool::new("valgrind")
            .args(["--quiet", "--tool=cachegrind", "--cache-sim=yes"])
            .arg(format!("--cachegrind-out-file={CACHEGRIND}")),
        Platform::Cross(_) => {
            Tool::new("env").arg(format!("QEMU_PLUGIN={}", built::counter()?.display()))
        }
    };
    Ok(build.workload().under(counter).with_deadline())
}

/// Must follow [`command`].
pub fn find_lines(platform: Platform, directory: &Path) -> Result<()> {
    if let Platform::Cross(_) = platform {
        let counts = fs::read_to_string(directory.join(BY_ADDRESS))?;
        let addresses = counts.lines().filter_map(|line| line.split(' ').next());
        fs::write(directory.join("addresses"), Vec::from_iter(addresses).join("\n"))?;
        let lines = llvm::tool("llvm-addr2line").args(["-s", "-e", "program", "@addresses"]);
        fs::write(directory.join(LINES), lines.run(directory)?.stdout)?;
    }
    Ok(())
}

/// Adds the counts for the assembly to `by_line`, and returns those of the whole process.
pub fn read(platform: Platform, directory: &Path, by_line: &mut [Events]) -> Result<Events> {
    let text = |name| fs::read_to_string(directory.join(name));
    let total = match platform {
        Platform::Native(_) => read_cachegrind(&text(CACHEGRIND)?, by_line),
        Platform::Cross(_) => read_addresses(&text(BY_ADDRESS)?, &text(LINES)?, by_line),
    };
    total.with_context(|| format!("cannot understand the counts in {}", directory.display()))
}

fn line_numbered<'a>(by_line: &'a mut [Events], number: &str) -> Option<&'a mut Events> {
    by_line.get_mut(number.parse::<usize>().ok()?.checked_sub(1)?)
}

fn read_addresses(counts: &str, lines: &str, by_line: &mut [Events]) -> Option<Events> {
    let (mut total, mut lines) = (Events::default(), lines.lines());
    for row in counts.lines() {
        let count: u64 = row.split_once(' ')?.1.parse().ok()?;
        total.instructions += count;
        if let (ASSEMBLY, number) = lines.next()?.split_once(':')? {
            line_numbered(by_line, number)?.instructions += count;
        }
    }
    Some(total)
}

fn read_cachegrind(text: &str, by_line: &mut [Events]) -> Option<Events> {
    let names = text.lines().find_map(|line| line.strip_prefix("events:"))?;
    let column = |event| names.split_whitespace().position(|name| name == event);
    let (executed, reads, writes) = (column("Ir")?, column("Dr")?, column("Dw")?);
    let events = |row: &str| {
        let row: Vec<u64> =
            row.split_whitespace().map(|n| n.parse().ok()).collect::<Option<_>>()?;
        let accesses = row.get(reads)? + row.get(writes)?;
        Some(Events { instructions: *row.get(executed)?, accesses })
    };

    let mut in_assembly = false;
    for line in text.lines() {
        if let Some(file) = line.strip_prefix("fl=") {
            in_assembly = file.ends_with(ASSEMBLY);
        } else if let Some(row) = line.strip_prefix("summary:") {
            return events(row);
        } else if in_assembly && !line.starts_with("fn=") {
            let (number, row) = line.split_once(' ')?;
            let (sum, counted) = (line_numbered(by_line, number)?, events(row)?);
            sum.instructions += counted.instructions;
            sum.accesses += counted.accesses;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_of_other_files_reach_only_the_total() {
        let text = "events: Ir I1mr Dr Dw\nfl=memcpy.S\nfn=memcpy\n1 100 0 50 50\n\
                    fl=/build/program.s\nfn=main\n2 7 1 3 4\nsummary: 107 1 53 54\n";
        let mut by_line = [Events::default(); 2];
        let total = read_cachegrind(text, &mut by_line);
        assert_eq!(total, Some(Events { instructions: 107, accesses: 107 }));
        assert_eq!(by_line, [Events::default(), Events { instructions: 7, accesses: 7 }]);
    }

    #[test]
    fn a_line_that_is_two_instructions_counts_both() {
        let (counts, lines) = ("0x0 100\n0x4 7\n0x8 7\n", "??:0\nprogram.s:2\nprogram.s:2\n");
        let mut by_line = [Events::default(); 2];
        assert_eq!(read_addresses(counts, lines, &mut by_line).unwrap().instructions, 114);
        assert_eq!(by_line.map(|it| it.instructions), [0, 14]);
    }
}
