//! Finds a use with no def, for the entries that call that a mistake. The engine itself does not:
//! LLVM's input reads undefined values on purpose.
//!
//! A use that its own block does not satisfy is followed backwards until it meets a def, and is at
//! fault if it reaches the entry. Sixty-four registers travel at once, as the bits of a word, so
//! this needs little time, memory in proportion to the function, and no dominators.

use crate::engine::collections::Lists;
use crate::ir::{BlockId, Flags, Function, InstId, Register, VReg};
use crate::prelude::*;
use crate::{Error, Malformed};

/// A def of any part counts for the whole register. Blocks that cannot be reached are not judged.
///
/// The function's successors, spans and virtual registers must be in range.
pub(crate) fn every_use_is_defined(function: &Function) -> Result<(), Error> {
    let Occurrences { count, uses, defs } = Occurrences::new(function);
    let groups = count.div_ceil(u64::BITS) as usize;
    let (uses, defs) = (grouped(groups, &uses), grouped(groups, &defs));
    let mut needs = Needs::new(function);
    for (uses, defs) in (0..groups).map(|group| (uses.of(group), defs.of(group))) {
        if needs.reaches_the_entry(uses, defs) {
            let culprit = first_to_reach_the_entry(&mut needs, uses, defs);
            return Err(Malformed::UseWithoutDef.at_operand(culprit.inst, culprit.operand as usize));
        }
    }
    Ok(())
}

fn grouped<T: Copy>(count: usize, pairs: &[(u32, T)]) -> Lists<T> {
    let mut lists = Lists::default();
    lists.group(count, pairs.iter().map(|&(list, item)| (list as usize, item)));
    lists
}

fn first_to_reach_the_entry(needs: &mut Needs, uses: &[Use], defs: &[Occurrence]) -> Use {
    let (mut innocent, mut guilty) = (0, uses.len());
    while innocent + 1 < guilty {
        let middle = innocent.midpoint(guilty);
        *(if needs.reaches_the_entry(&uses[..middle], defs) {
            &mut guilty
        } else {
            &mut innocent
        }) = middle;
    }
    uses[innocent]
}

/// A register, by its bit within its group, in a block.
#[derive(Clone, Copy, Default)]
struct Occurrence {
    block: BlockId,
    bit: u8,
}

#[derive(Clone, Copy, Default)]
struct Use {
    of: Occurrence,
    inst: InstId,
    operand: u32,
}

/// The mentions of the registers that are read across blocks, each with its group.
struct Occurrences {
    count: u32,
    uses: Vec<(u32, Use)>,
    defs: Vec<(u32, Occurrence)>,
}

impl Occurrences {
    fn new(function: &Function) -> Self {
        let mut numbers = vec![None; function.vregs.len()];
        let mut last_seen_in = vec![None; function.vregs.len()];
        let (mut count, mut uses) = (0, Vec::new());
        let mut defs: Vec<(VReg, BlockId)> = Vec::with_capacity(function.vregs.len());
        for block in (0..function.blocks.len()).map(BlockId::new) {
            for inst in function.insts_of(block) {
                let earlier_defs = defs.len();
                for (position, operand) in function.operands_of(inst).iter().enumerate() {
                    let Some(operand) = operand.as_reg() else { continue };
                    let Register::Virtual(vreg) = operand.reg else { continue };
                    if operand.is_def() {
                        defs.push((vreg, block));
                    } else if !operand.flags.contains(Flags::UNDEF)
                        && last_seen_in[vreg].replace(block) != Some(block)
                    {
                        let number = *numbers[vreg].get_or_insert(count);
                        count = count.max(number + 1);
                        let (group, of) = occurrence(number, block);
                        uses.push((group, Use { of, inst, operand: position as u32 }));
                    }
                }
                defs[earlier_defs..].iter().for_each(|&(vreg, _)| last_seen_in[vreg] = Some(block));
            }
        }
        let defs = defs.iter().filter_map(|&(vreg, block)| Some(occurrence(numbers[vreg]?, block)));
        Self { count, uses, defs: defs.collect() }
    }
}

fn occurrence(number: u32, block: BlockId) -> (u32, Occurrence) {
    (number / u64::BITS, Occurrence { block, bit: (number % u64::BITS) as u8 })
}

struct Needs {
    preds: Lists<BlockId>,
    written: Vec<u64>,
    /// What each block needs on entry.
    needed: Vec<u64>,
    /// The blocks whose need has grown, in turn. A block is listed again if it grows again.
    grown: Vec<BlockId>,
    is_pending: Vec<bool>,
}

impl Needs {
    fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let edges = function.blocks.iter().enumerate().flat_map(|(from, block)| {
            block.successors.iter().map(move |to| (to.block.index() as u32, BlockId::new(from)))
        });
        Self {
            preds: grouped(count, &Vec::from_iter(edges)),
            written: vec![0; count],
            needed: vec![0; count],
            grown: Vec::new(),
            is_pending: vec![false; count],
        }
    }

    fn reaches_the_entry(&mut self, uses: &[Use], defs: &[Occurrence]) -> bool {
        defs.iter().for_each(|def| self.written[def.block] |= 1 << def.bit);
        uses.iter().rev().for_each(|it| self.need(it.of.block, 1 << it.of.bit));
        let mut next = 0;
        while let Some(&block) = self.grown.get(next) {
            self.is_pending[block] = false;
            for position in self.preds.range(block.index()) {
                let pred = self.preds.items[position];
                self.need(pred, self.needed[block] & !self.written[pred]);
            }
            next += 1;
        }
        let reaches = self.needed[0] != 0;
        defs.iter().for_each(|def| self.written[def.block] = 0);
        self.grown.drain(..).for_each(|block| self.needed[block] = 0);
        reaches
    }

    fn need(&mut self, block: BlockId, registers: u64) {
        if registers & !self.needed[block] != 0 {
            self.needed[block] |= registers;
            if !core::mem::replace(&mut self.is_pending[block], true) {
                self.grown.push(block);
            }
        }
    }
}
