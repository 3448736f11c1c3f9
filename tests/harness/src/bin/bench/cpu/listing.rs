//! llc's assembly with an execution count on each line, and what those add up to.
//!
//! llc labels each block with the IR block that it came from.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::counts::Events;
use super::roles::{self, Role};

/// Stands for the blocks that have no name in the IR, such as split edges.
const UNNAMED: &str = "(unnamed)";

pub struct Listing {
    assembly: String,
    by_line: Vec<Events>,
    roles: Vec<Option<Role>>,
}

/// The executed instructions of some code.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Charge {
    pub instructions: u64,
    pub accesses: u64,
    pub spills: u64,
    pub reloads: u64,
    /// Computations with an operand in a spill slot.
    pub folded: u64,
    pub moves: u64,
    /// Saves and restores of callee-saved registers.
    pub saves: u64,
    /// The other accesses to the stack.
    pub locals: u64,
}

#[derive(Default)]
pub struct Function<'a> {
    pub total: Charge,
    pub blocks: BTreeMap<&'a str, Block>,
    /// Where it starts in the written listing.
    pub line: usize,
}

/// The machine blocks that come from one IR block.
#[derive(Default)]
pub struct Block {
    pub total: Charge,
    /// Where the first of them that ran is in the written listing.
    pub line: usize,
}

impl Charge {
    /// The instructions that access the stack.
    pub fn stack(&self) -> u64 {
        self.spills + self.reloads + self.folded + self.saves + self.locals
    }

    /// The instructions that a machine with enough registers would not need.
    pub fn overhead(&self) -> u64 {
        self.spills + self.reloads + self.moves + self.saves
    }

    fn add(&mut self, role: Option<Role>, events: Events) {
        self.instructions += events.instructions;
        self.accesses += events.accesses;
        *match role {
            Some(Role::Spill) => &mut self.spills,
            Some(Role::Reload) => &mut self.reloads,
            Some(Role::Folded) => &mut self.folded,
            Some(Role::Move) => &mut self.moves,
            Some(Role::Save) => &mut self.saves,
            Some(Role::Local) => &mut self.locals,
            None => return,
        } += events.instructions;
    }
}

/// The function that begins at a line such as `main:  # @main`.
fn function_at(line: &str) -> Option<&str> {
    let (code, comment) = roles::split(line);
    code.trim_end().strip_suffix(':').filter(|_| comment.starts_with('@'))
}

/// The IR block that begins at a line such as `.LBB0_3:  # %loop` or `# %bb.4:  # %exit`.
fn block_at(line: &str) -> Option<&str> {
    let (label, rest) = line.split_once(':')?;
    let is_block = label.starts_with(".LBB") || roles::split(label).1.starts_with("%bb.");
    is_block.then(|| name_in(rest).unwrap_or(UNNAMED))
}

fn name_in(comment: &str) -> Option<&str> {
    roles::split(comment).1.strip_prefix('%')
}

impl Listing {
    pub fn new(assembly: String, by_line: Vec<Events>) -> Self {
        let roles = roles::of(&Vec::from_iter(assembly.lines()), |it| by_line[it].instructions > 0);
        Self { assembly, by_line, roles }
    }

    fn lines(&self) -> impl Iterator<Item = (&str, Events)> {
        self.assembly.lines().zip(self.by_line.iter().copied())
    }

    /// Writes the assembly line for line, with the counts in the margin.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let mut file = BufWriter::new(File::create(path)?);
        for (line, events) in self.lines() {
            match events.instructions {
                0 => writeln!(file, "{:11} {line}", "")?,
                count => writeln!(file, "{count:11} {line}")?,
            }
        }
        file.flush()
    }

    pub fn total(&self) -> Charge {
        let mut total = Charge::default();
        self.roles.iter().zip(&self.by_line).for_each(|(&role, &events)| total.add(role, events));
        total
    }

    /// The functions that ran, by name.
    pub fn functions(&self) -> BTreeMap<&str, Function<'_>> {
        let mut functions = BTreeMap::new();
        let (mut function, mut block) = ((UNNAMED, 0), (UNNAMED, 0));
        for (number, (line, events)) in (1..).zip(self.lines()) {
            if events.instructions > 0 {
                let fresh = || Function { line: function.1, ..Function::default() };
                let function = functions.entry(function.0).or_insert_with(fresh);
                function.total.add(self.roles[number - 1], events);
                let fresh = || Block { line: block.1, ..Block::default() };
                let block = function.blocks.entry(block.0).or_insert_with(fresh);
                block.total.add(self.roles[number - 1], events);
            } else if let Some(name) = function_at(line) {
                function = (name, number);
            } else if let Some(name) = block_at(line) {
                block = (name, number);
            } else if let (UNNAMED, Some(name)) = (block.0, name_in(line)) {
                // The label's own comment said that its address is taken, and the name follows.
                block.0 = name;
            }
        }
        functions
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overhead_is_charged_by_kind_to_functions_and_blocks() {
        let lines = [
            (0, "f:     # @f"),
            (0, "# %bb.0:     # %entry"),
            (1, "\tpushq\t%rbx"),
            (1, "\tmovq\t%rdi, 8(%rsp)     # 8-byte Spill"),
            (0, ".LBB0_1:     # Block address taken"),
            (0, "             # %loop"),
            (9, "\tmovq\t8(%rsp), %rax     # 8-byte Reload"),
            (9, "\taddq\t8(%rsp), %rax     # 8-byte Folded Reload"),
            (9, "\tmovq\t%fs:0, %rcx"),
            (9, "\tmovq\t%rax, (%rcx)"),
            (0, "# %bb.2:"),
            (4, "\tvmovaps\t%ymm1, %ymm0"),
        ];
        let assembly = lines.map(|(_, line)| line).join("\n");
        let counts = lines.map(|(instructions, _)| Events { instructions, accesses: 0 });
        let listing = Listing::new(assembly, counts.to_vec());
        let function = &listing.functions()["f"];
        let Charge { instructions, spills, reloads, folded, moves, saves, .. } = function.total;
        assert_eq!([instructions, spills, reloads, folded, moves, saves], [42, 1, 9, 9, 4, 1]);
        let blocks: Vec<_> = (function.blocks.iter())
            .map(|(&name, block)| (name, block.line, block.total.instructions))
            .collect();
        assert_eq!(blocks, [(UNNAMED, 11, 4), ("entry", 2, 2), ("loop", 5, 36)]);
    }
}
