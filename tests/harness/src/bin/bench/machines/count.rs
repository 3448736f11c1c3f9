//! What allocation costs, read from its output. The same code counts for both allocators.

use std::iter::Sum;

use super::mir::{Function, Slot};

/// Opcodes that emit nothing, by their first letters.
const SILENT: [&str; 6] = ["KILL", "IMPLICIT_DEF", "DBG_", "CFI_", "LIFETIME_", "MEMBARRIER"];

/// Instructions, each weighted by the frequency of its block.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub spills: f64,
    pub reloads: f64,
    pub moves: f64,
    /// Saves and restores of callee-saved registers.
    pub saves: f64,
    /// Those and all others, which shows the price of rematerialising.
    pub instructions: f64,
}

impl Counts {
    pub fn of(function: &Function, frequencies: &[f64]) -> Self {
        let mut counts = Self::default();
        for (block, &weight) in function.blocks.iter().zip(frequencies) {
            block.instructions.iter().for_each(|line| counts.add(function, line, weight));
            let swaps = block.instructions.windows(3).filter(|run| is_swap(run)).count();
            counts.moves += 3.0 * weight * swaps as f64;
        }
        counts
    }

    pub fn overhead(&self) -> f64 {
        self.spills + self.reloads + self.moves + self.saves
    }

    fn add(&mut self, function: &Function, line: &str, weight: f64) {
        let opcode = opcode(line);
        if SILENT.iter().any(|silent| opcode.starts_with(silent)) {
            return;
        }
        let is_transfer = opcode == "COPY" || line.contains("%stack.");
        let weight = weight * if is_transfer { pieces(line) as f64 } else { 1.0 };
        self.instructions += weight;
        let slot = |preposition| {
            let id = line.split_once(preposition)?.1.split(|c: char| !c.is_ascii_digit()).next()?;
            function.slots.get(id).copied()
        };
        match (slot(" into %stack."), slot(" from %stack.")) {
            (Some(Slot::CalleeSaved), _) | (_, Some(Slot::CalleeSaved)) => self.saves += weight,
            _ if line.contains("frame-")
                && ["PUSH", "POP"].iter().any(|it| opcode.starts_with(it)) =>
            {
                self.saves += weight
            }
            (Some(Slot::Value), _) => self.spills += weight,
            (_, Some(Slot::Value)) => self.reloads += weight,
            _ if opcode == "COPY" || opcode.starts_with("XCHG") && opcode.ends_with("rr") => {
                self.moves += weight
            }
            _ => {}
        }
    }
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |a, b| Self {
            spills: a.spills + b.spills,
            reloads: a.reloads + b.reloads,
            moves: a.moves + b.moves,
            saves: a.saves + b.saves,
            instructions: a.instructions + b.instructions,
        })
    }
}

/// Registers and flags are in lower case.
fn opcode(line: &str) -> &str {
    line.split(' ').find(|word| word.starts_with(char::is_uppercase)).unwrap_or_default()
}

/// How many instructions a copy or a spill of a tuple such as `$z0_z1` becomes.
fn pieces(line: &str) -> usize {
    let register = line.split([' ', ',']).find(|word| word.starts_with('$')).unwrap_or_default();
    register.split('_').filter(|part| part.contains(char::is_numeric)).count().max(1)
}

/// Whether these are the three exclusive ors that exchange two registers.
fn is_swap(run: &[&str]) -> bool {
    let is_xor = |line: &&str| ["XOR", "EOR"].iter().any(|it| opcode(line).starts_with(it));
    if !run.iter().all(is_xor) {
        return false;
    }
    let registers = |line| str::split(line, [' ', ',']).filter(|word| word.starts_with('$'));
    let results: Vec<_> = run.iter().filter_map(|line| registers(line).next()).collect();
    let only_those = run.iter().flat_map(|line| registers(line)).all(|it| results.contains(&it));
    matches!(results[..], [a, b, c] if a == c && a != b && only_those)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_counted_at_its_block_s_frequency() {
        let text = "
name: f
stack:
  - { id: 0, name: local, type: default, callee-saved-register: '' }
  - { id: 1, name: '', type: spill-slot, callee-saved-register: '' }
  - { id: 10, name: '', type: spill-slot,
      callee-saved-register: '$x1' }
body: |
  bb.0:
    liveins: $x10
    frame-setup SD killed $x1, $x2, 8 :: (store (s64) into %stack.10)
    frame-setup CFI_INSTRUCTION offset $x1, -8
    SD $x10, $x2, 0 :: (store (s64) into %stack.1)
  bb.1:
    renamable $x11 = LD $x2, 0 :: (load (s64) from %stack.1)
    $x12 = LD $x2, 16 :: (load (s64) from %stack.0)
    $x10 = COPY killed renamable $x11
    $v8_v9 = COPY $v10_v11
    $x10 = XOR $x10, $x12
    $x12 = XOR $x10, $x12
    $x10 = XOR $x10, $x12
    $x12 = XOR $x10, $x13
...";
        let counts = Counts::of(&crate::machines::mir::functions(text)[0], &[1.0, 10.0]);
        let expected =
            Counts { spills: 1.0, reloads: 10.0, moves: 60.0, saves: 1.0, instructions: 92.0 };
        assert_eq!(counts, expected);
    }
}
