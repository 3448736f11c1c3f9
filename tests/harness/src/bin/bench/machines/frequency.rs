//! How often each block runs for one entry to its function.
//!
//! LLVM estimates that once, before allocation, and both outputs inherit the figures.

use std::collections::HashMap;
use std::fs;

use anyhow::{Result, ensure};
use regalloc_harness::{Cache, Tool};

use super::mir::Function;

/// What LLVM prints about frequencies on its way to allocation. It would refuse to read some of its
/// own MIR back.
pub fn report(cache: &Cache, label: &str, clang: Tool) -> Result<String> {
    let flags = ["-mllvm", "-stop-after=greedy", "-mllvm", "-print-machine-bfi", "-o", "/dev/null"];
    let clang = clang.args(flags);
    let entry = cache.entry(&format!("{label}-frequencies"), &clang, |directory| {
        Ok(fs::write(directory.join("report"), clang.run(directory)?.stderr)?)
    })?;
    Ok(fs::read_to_string(entry.join("report"))?)
}

/// The last frequencies of each function, from lines such as ` - BB1: float = 0.375, int = 3`.
pub fn parse(report: &str) -> Vec<Vec<f64>> {
    let frequency = |entry: &str| entry.split_once(',')?.0.parse().ok();
    let function = |text: &str| text.split("float = ").skip(1).filter_map(frequency).collect();
    let estimates = Vec::from_iter(report.split("block-frequency-info:").skip(1));
    let of_one = estimates.chunk_by(|a, b| a.lines().next() == b.lines().next());
    of_one.filter_map(|all| all.last().copied().map(function)).collect()
}

/// The blocks of a function before allocation that come from the IR, and their frequencies.
pub struct Original<'a>(Vec<(&'a str, f64)>);

impl<'a> Original<'a> {
    pub fn new(function: &'a Function, frequencies: &[f64]) -> Result<Self> {
        ensure!(function.blocks.len() == frequencies.len(), "{} lacks estimates", function.name);
        let blocks = function.blocks.iter().map(|it| it.origin).zip(frequencies.iter().copied());
        Ok(Self(blocks.filter(|(origin, _)| !origin.is_empty()).collect()))
    }

    /// The frequency of each block of `output`, which has the original ones in their order. Any
    /// other gets what flows into it.
    pub fn carry_over(&self, output: &Function) -> Result<Vec<f64>> {
        let (mut known, mut new) = (HashMap::new(), Vec::new());
        let mut originals = self.0.iter().peekable();
        for block in &output.blocks {
            match originals.next_if(|(origin, _)| *origin == block.origin) {
                Some(&(_, frequency)) => _ = known.insert(block.number, frequency),
                None => new.push(block.number),
            }
        }
        ensure!(originals.next().is_none(), "{} has lost or moved a block", output.name);
        // One new block may follow another, in any order.
        for _ in 0..new.len().min(LONGEST_CHAIN) {
            let inflow = inflow(output, &known);
            known.extend(new.iter().map(|number| (*number, *inflow.get(number).unwrap_or(&0.0))));
        }
        Ok(output.blocks.iter().map(|block| known[&block.number]).collect())
    }
}

/// Far more new blocks in a row than splitting edges and placing prologues make.
const LONGEST_CHAIN: usize = 16;

fn inflow(function: &Function, known: &HashMap<usize, f64>) -> HashMap<usize, f64> {
    let mut inflow = HashMap::new();
    for block in &function.blocks {
        let frequency = known.get(&block.number).unwrap_or(&0.0);
        for &(successor, probability) in &block.successors {
            *inflow.entry(successor).or_default() += frequency * probability;
        }
    }
    inflow
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machines::mir::functions;

    #[test]
    fn a_split_edge_gets_its_share_and_the_other_blocks_keep_their_figures() {
        let function = |blocks: &str| format!("\nname: f\nbody: |\n{}", blocks.replace(';', "\n"));
        let cut = function("bb.0.top:; bb.1.loop:; bb.2.end:");
        let finished = function(
            "bb.0.top:; bb.3:; bb.1.loop:; successors: %bb.3(0x60000000), %bb.2(0x20000000); bb.2.end:",
        );
        let reordered = function("bb.0.top:; bb.2.end:; bb.1.loop:");
        let [cut, finished, reordered] = [&cut, &finished, &reordered].map(|it| functions(it));
        let report = "block-frequency-info: f\n float = 1.0, float = 4.0, float = 1.0, int";
        let original = Original::new(&cut[0], &parse(report)[0]).unwrap();

        assert_eq!(original.carry_over(&finished[0]).unwrap(), [1.0, 3.0, 4.0, 1.0]);
        assert!(original.carry_over(&reordered[0]).is_err());
    }
}
