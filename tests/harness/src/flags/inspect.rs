//! Faults of AArch64 code that no run shows. They are looked for in LLVM's dump of each function
//! as it stands after allocation.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};

/// Makes clang print what [`inspect`] reads.
pub const DUMP: [&str; 2] = ["-mllvm", "-print-before=prologepilog"];

pub fn inspect(dump: &str) -> Result<()> {
    for text in dump.split("# Machine code for function ").skip(1) {
        let function = Listing::new(text);
        for (at, &line) in function.lines.iter().enumerate() {
            if is_load_exclusive(line) {
                function.forbid_store_in_sequence(at)?;
            } else if opcode(line) == "LOAD_STACK_GUARD" {
                function.forbid_spill_of_guard(at)?;
            }
        }
    }
    Ok(())
}

struct Listing<'a> {
    lines: Vec<&'a str>,
    /// The line of each block's label, by its number.
    labels: HashMap<&'a str, usize>,
}

impl<'a> Listing<'a> {
    fn new(text: &'a str) -> Self {
        let lines: Vec<_> = text.lines().map(str::trim).collect();
        let labels = lines.iter().enumerate().filter_map(|(at, line)| Some((label(line)?, at)));
        Self { labels: labels.collect(), lines }
    }

    /// Hardware may clear its monitor at any store, and the sequence would then never succeed.
    fn forbid_store_in_sequence(&self, load: usize) -> Result<()> {
        let ends = |line: &str| {
            is_load_exclusive(line) || is_store_exclusive(line) || opcode(line) == "CLREX"
        };
        for at in self.reached(load, ends) {
            let line = self.lines[at];
            let is_store = opcode(line).starts_with("ST") && !is_store_exclusive(line);
            if is_store
                && self.reached(at, ends).iter().any(|&it| is_store_exclusive(self.lines[it]))
            {
                bail!("a store is in an exclusive sequence:\n{}\n{line}", self.lines[load]);
            }
        }
        Ok(())
    }

    /// An overflow could replace the canary and its reference alike. Line `def` puts the guard in a
    /// register, whose only store must be the canary's, which is volatile.
    fn forbid_spill_of_guard(&self, def: usize) -> Result<()> {
        let mut holders = vec![def];
        let mut seen = HashSet::from([def]);
        while let Some(def) = holders.pop() {
            let Some(register) = registers(split(self.lines[def]).0).next() else { continue };
            let overwrites = |line: &str| registers(split(line).0).any(|it| it == register);
            for at in self.reached(def, |line| overwrites(line) || opcode(line).starts_with("BL")) {
                let line = self.lines[at];
                if registers(split(line).1).next() != Some(register) {
                    continue;
                }
                if line.contains(":: (store") && line.contains("into %stack.") {
                    bail!("the stack guard is spilled:\n{}\n{line}", self.lines[def]);
                }
                if opcode(line) == "COPY" && seen.insert(at) {
                    holders.push(at);
                }
            }
        }
        Ok(())
    }

    /// The lines on any path from line `start` up to, and with, the first that `ends` it.
    fn reached(&self, start: usize, ends: impl Fn(&str) -> bool) -> Vec<usize> {
        let (mut reached, mut seen) = (Vec::new(), HashSet::new());
        let mut pending = self.after(start);
        while let Some(at) = pending.pop() {
            if seen.insert(at) {
                reached.push(at);
                if !ends(self.lines[at]) {
                    pending.extend(self.after(at));
                }
            }
        }
        reached
    }

    /// The next line of the block or, at its end, the labels of its successors.
    fn after(&self, at: usize) -> Vec<usize> {
        if self.lines.get(at + 1).is_some_and(|line| label(line).is_none()) {
            return vec![at + 1];
        }
        let mut block = self.lines[..=at].iter().rev().take_while(|line| label(line).is_none());
        let successors = block.find_map(|line| line.strip_prefix("successors:")).unwrap_or("");
        successors.split("%bb.").skip(1).map(|rest| self.labels[digits(rest)]).collect()
    }
}

fn label(line: &str) -> Option<&str> {
    line.strip_prefix("bb.").map(digits)
}

fn digits(text: &str) -> &str {
    text.split(|it: char| !it.is_ascii_digit()).next().unwrap_or_default()
}

/// An instruction's results, and the rest of it.
fn split(line: &str) -> (&str, &str) {
    line.split_once(" = ").unwrap_or(("", line))
}

fn opcode(line: &str) -> &str {
    let mut words = split(line).1.split(' ');
    words.find(|word| word.starts_with(char::is_uppercase)).unwrap_or_default()
}

/// The general registers that the text names, with `$w8` and `$x8` as one.
fn registers(text: &str) -> impl Iterator<Item = &str> {
    let names = text.split('$').skip(1).filter_map(|rest| rest.split([' ', ',']).next());
    names.map(|name| match name {
        "lr" => "30",
        "fp" => "29",
        _ => name.trim_start_matches(['w', 'x']),
    })
}

fn is_load_exclusive(line: &str) -> bool {
    ["LDX", "LDAX"].iter().any(|prefix| opcode(line).starts_with(prefix))
}

fn is_store_exclusive(line: &str) -> bool {
    ["STX", "STLX"].iter().any(|prefix| opcode(line).starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SPILL: &str = "STRXui $x8, %stack.1, 0 :: (store (s64) into %stack.1)";

    /// A function whose first block branches to the other two.
    fn is_faulty([first, second, third]: [&str; 3]) -> bool {
        let head = "# Machine code for function f:\nbb.0:\nsuccessors: %bb.1(0x4), %bb.2(0x4)";
        inspect(&format!("{head}\n{first}\nbb.1:\n{second}\nbb.2:\n{third}\n")).is_err()
    }

    #[test]
    fn a_store_is_a_fault_only_on_the_way_to_the_store_exclusive() {
        let (load, store) = ("$x8 = LDAXRX $x0", "early-clobber $w9 = STLXRX $x1, $x0");
        assert!(is_faulty([&format!("{load}\n{SPILL}"), store, ""]));
        assert!(!is_faulty([load, store, SPILL]));
        assert!(!is_faulty([load, &format!("{store}\n{SPILL}"), ""]));
    }

    #[test]
    fn a_store_is_a_fault_only_while_its_register_has_the_guard() {
        let load = "$x8 = LOAD_STACK_GUARD";
        let canary = "STRXui $x8, %stack.0, 0 :: (volatile store (s64) into %stack.0)";
        assert!(is_faulty([load, "", SPILL]));
        assert!(is_faulty(["$x9 = LOAD_STACK_GUARD", &format!("$x8 = COPY $x9\n{SPILL}"), ""]));
        assert!(!is_faulty([load, canary, &format!("$w8 = MOVi32imm 1\n{SPILL}")]));
    }
}
