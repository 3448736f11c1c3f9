//! What one wave of a kernel is expected to execute: the instructions of its final assembly, each
//! weighted by how often its block runs.
//!
//! The frequencies follow from the branch probabilities, which are fixed ahead of allocation. A loop
//! whose bound is not known runs 32 times.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Gpu, Kernel};
use crate::{Tool, llvm};

/// With these flags llc lists the frequency of each block. They do not change the code.
const LIST_FREQUENCIES: [&str; 2] = ["-basic-block-address-map", "-pgo-analysis-map=bb-freq"];

/// The opcodes that copy, if they read a register.
const MOVES: [&str; 8] = [
    "v_mov_",
    "v_dual_mov_",
    "v_pk_mov_",
    "s_mov_",
    "v_swap_",
    "v_accvgpr_",
    "v_readlane_",
    "v_writelane_",
];

/// Numbers of instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    /// All, with the waits and the `s_nop`s. A pair that is issued together counts once.
    pub instructions: f64,
    /// Those that copy between registers of any kind.
    pub moves: f64,
    /// Those of them that name an AGPR.
    pub agpr_copies: f64,
    /// Those that spill to scratch memory, or reload from there.
    pub scratch: f64,
}

/// What a wave executes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Execution {
    /// From the start of the kernel to its end.
    pub whole: Counts,
    /// In one turn of the loop whose own blocks execute most, if there is a loop.
    pub hottest_loop: Option<Counts>,
}

impl Counts {
    fn add(&mut self, instruction: &str, times: f64) {
        let (code, comment) = instruction.split_once(';').unwrap_or((instruction, ""));
        let source = code.split(',').nth(1).unwrap_or_default().trim();
        let is_move = MOVES.iter().any(|it| code.starts_with(it))
            && source.starts_with(['v', 's', 'a'])
            && !code.contains("_dpp");
        let count = |holds: bool| if holds { times } else { 0.0 };
        self.instructions += times;
        self.moves += count(is_move);
        self.agpr_copies += count(is_move && code.starts_with("v_accvgpr_"));
        self.scratch += count(comment.contains("-byte Folded") && !is_move);
    }

    fn per(self, times: f64) -> Self {
        let Self { instructions, moves, agpr_copies, scratch } = self;
        let [instructions, moves, agpr_copies, scratch] =
            [instructions, moves, agpr_copies, scratch].map(|it| it / times);
        Self { instructions, moves, agpr_copies, scratch }
    }
}

#[derive(Default)]
struct Block<'a> {
    label: &'a str,
    /// The label of the header of its innermost loop.
    in_loop: Option<&'a str>,
    instructions: Vec<&'a str>,
}

fn blocks<'a>(kernel: &Kernel<'a>) -> Vec<Block<'a>> {
    let (mut blocks, mut block) = (Vec::new(), Block::default());
    for line in kernel.lines().take_while(|line| !line.starts_with(".amdhsa_kernel")) {
        if line.starts_with(".LBB_END") {
            blocks.push(std::mem::take(&mut block));
        } else if let Some((label, _)) = line.strip_prefix(".L").and_then(|it| it.split_once(':')) {
            block.label = if label.starts_with("BB") { label } else { block.label };
        } else if line
            .split(' ')
            .next()
            .is_some_and(|it| it.contains('_') && !it.contains([':', '.', ';']))
        {
            block.instructions.push(line);
        }
        if let Some((_, header)) = line.split_once("in Loop: Header=") {
            block.in_loop = header.split(' ').next();
        } else if line.contains("Loop Header: Depth=") {
            block.in_loop = Some(block.label);
        }
    }
    blocks
}

/// An assembly file, with the frequencies of its blocks.
pub struct Listing {
    /// The assembly.
    pub text: String,
    block_map: String,
}

impl Listing {
    /// Has `llc` write `name.s` in `directory`, and assembles that.
    pub fn make(gpu: Gpu, llc: Tool, name: &str, directory: &Path) -> Result<()> {
        let [listing, object, map] = ["s", "o", "blocks"].map(|it| format!("{name}.{it}"));
        llc.args(LIST_FREQUENCIES).args(["-o", &listing]).run(directory)?;
        gpu.assemble(Path::new(&listing)).args(["-o", &object]).run(directory)?;
        let printed = llvm::tool("llvm-readobj").args(["--bb-addr-map", &object]).run(directory)?;
        Ok(fs::write(directory.join(map), printed.stdout)?)
    }

    /// Reads what [`Self::make`] has made.
    pub fn read(name: &str, directory: &Path) -> Result<Self> {
        let read = |extension| fs::read_to_string(directory.join(format!("{name}.{extension}")));
        Ok(Self { text: read("s")?, block_map: read("blocks")? })
    }

    /// What a wave executes of one of its kernels.
    pub fn execution(&self, kernel: &Kernel) -> Result<Execution> {
        let heading = format!("Name: {}\n", kernel.name);
        let entry = self.block_map.split("Function {").find(|it| it.contains(&heading));
        let lines = entry.with_context(|| format!("{} has no blocks", kernel.name))?.lines();
        let frequencies = lines.filter_map(|line| line.trim().strip_prefix("Frequency: "));
        Execution::of(kernel, &frequencies.map(str::parse).collect::<Result<Vec<_>, _>>()?)
    }
}

impl Execution {
    /// `frequencies` are those of the kernel's blocks, at any scale.
    fn of(kernel: &Kernel, frequencies: &[f64]) -> Result<Self> {
        let (blocks, mut whole) = (blocks(kernel), Counts::default());
        ensure!(blocks.len() == frequencies.len(), "{} lacks frequencies", kernel.name);
        let mut loops: BTreeMap<&str, (Counts, f64)> = BTreeMap::new();
        for (block, frequency) in blocks.iter().zip(frequencies) {
            let times = frequency / frequencies[0];
            // A jump that follows a branch runs no more often than the block that it leads to.
            let times_of = |instruction: &str| {
                let label = instruction.strip_prefix("s_branch .L");
                let target = label.and_then(|label| blocks.iter().position(|it| it.label == label));
                target.map_or(times, |it| times.min(frequencies[it] / frequencies[0]))
            };
            block.instructions.iter().for_each(|it| whole.add(it, times_of(it)));
            if let Some(header) = block.in_loop {
                let (counts, turns) = loops.entry(header).or_default();
                block.instructions.iter().for_each(|it| counts.add(it, times_of(it)));
                *turns += if header == block.label { times } else { 0.0 };
            }
        }
        let hottest = loops.values().max_by(|a, b| a.0.instructions.total_cmp(&b.0.instructions));
        Ok(Self { whole, hottest_loop: hottest.map(|&(counts, turns)| counts.per(turns)) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::amdgpu::kernels;

    #[test]
    fn a_loop_counts_as_often_as_it_runs_and_once_for_each_turn() {
        let listing = "; -- Begin function k
            k:   ; @k
            v_mov_b32_e32 v0, 0
            .LBB_END0_0:
            .LBB0_1: ; =>This Inner Loop Header: Depth=1
            v_accvgpr_read_b32 v1, a0 ; Reload Reuse
            .LBB_END0_1:
            .LBB0_2: ;   in Loop: Header=BB0_1 Depth=1
            scratch_load_dword v2, off, off ; 4-byte Folded Reload
            v_dual_mov_b32 v3, v2 :: v_dual_mov_b32 v4, v1
            .LBB_END0_2:
            .amdhsa_kernel k
            .amdhsa_next_free_vgpr 4";
        let found = Execution::of(&kernels(listing)[0], &[2.0, 16.0, 8.0]).unwrap();
        let whole = Counts { instructions: 17.0, moves: 12.0, agpr_copies: 8.0, scratch: 4.0 };
        let turn = Counts { instructions: 2.0, moves: 1.5, agpr_copies: 1.0, scratch: 0.5 };
        assert_eq!(found, Execution { whole, hottest_loop: Some(turn) });
    }
}
