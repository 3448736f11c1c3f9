//! Works out a block's successors and their weights, and checks the arguments on each edge.

use crate::ir::{BlockId, Operand, Successor};
use crate::prelude::*;
use crate::tables::Traits;
use crate::typed::draft::{Draft, DraftInst};
use crate::{Error, Malformed};

/// How many times likelier an ordinary block is than a cold one.
const WARM_WEIGHT: u32 = 2000;

pub(super) struct Edges {
    /// The edges of the block in hand, to the caller's blocks.
    successors: Vec<Successor>,
    /// Where each block is among them.
    positions: Vec<Option<usize>>,
    passed: Vec<(BlockId, usize)>,
}

impl Edges {
    pub fn new(blocks: usize) -> Self {
        Self { successors: Vec::new(), positions: vec![None; blocks], passed: Vec::new() }
    }

    /// The edges that leave `block`, to blocks by the caller's numbers.
    pub fn successors(
        &mut self,
        draft: &Draft,
        block: BlockId,
        falls_into: Option<BlockId>,
    ) -> Result<Vec<Successor>, Malformed> {
        self.gather(draft, block, falls_into);
        self.weigh(draft, block)?;
        self.match_arguments(draft, block)?;
        self.successors.iter().for_each(|edge| self.positions[edge.block] = None);
        Ok(self.successors.drain(..).collect())
    }

    fn add(&mut self, to: BlockId) -> &mut Successor {
        let position = *self.positions[to].get_or_insert_with(|| {
            self.successors.push(Successor::new(to));
            self.successors.len() - 1
        });
        &mut self.successors[position]
    }

    fn position_of(&self, to: BlockId) -> Result<usize, Malformed> {
        self.positions[to].ok_or(Malformed::NotASuccessor(to))
    }

    fn gather(&mut self, draft: &Draft, block: BlockId, falls_into: Option<BlockId>) {
        let leaves =
            |inst: &&DraftInst| inst.traits.intersects(Traits::TERMINATOR | Traits::LEAVES);
        for inst in insts_of(draft, block).iter().filter(leaves) {
            for operand in &draft.writer.operands[inst.operands.range()] {
                if let Operand::Block(to) = *operand {
                    // A second return goes to the block's own address, past any code on the edge.
                    self.add(to).splittable &= !inst.traits.contains(Traits::RETURNS_TWICE);
                }
            }
        }
        for to in draft.blocks[block].table.iter().copied().chain(falls_into) {
            self.add(to);
        }
        draft.blocks[block].addressed.iter().for_each(|&to| self.add(to).splittable = false);
    }

    fn weigh(&mut self, draft: &Draft, block: BlockId) -> Result<(), Malformed> {
        let blocks = &draft.blocks;
        let is_cold = |edge: &Successor| blocks[edge.block].is_cold;
        if !blocks[block].frequencies.is_empty() {
            self.successors.iter_mut().for_each(|edge| edge.weight = Some(0));
            for &(to, count) in &blocks[block].frequencies {
                let position = self.position_of(to)?;
                self.successors[position].weight = Some(count);
            }
        } else if self.successors.iter().any(is_cold) && !self.successors.iter().all(is_cold) {
            for edge in &mut self.successors {
                edge.weight = Some(if is_cold(edge) { 1 } else { WARM_WEIGHT });
            }
        }
        Ok(())
    }

    /// Each parameter of each successor must be passed once, and nothing else.
    fn match_arguments(&mut self, draft: &Draft, block: BlockId) -> Result<(), Malformed> {
        let blocks = &draft.blocks;
        self.passed.clear();
        for pass in &blocks[block].passes {
            self.position_of(pass.to)?;
            self.passed.push((pass.to, pass.param));
        }
        self.passed.sort_unstable();
        if let Some(&[(to, param), _]) = self.passed.array_windows().find(|[a, b]| a == b) {
            return Err(Malformed::ExtraArgument { to, param });
        }
        let wanted = (self.successors.iter())
            .flat_map(|edge| (0..blocks[edge.block].params.len()).map(|param| (edge.block, param)));
        let mut missing = wanted.filter(|wanted| self.passed.binary_search(wanted).is_err());
        missing.next().map_or(Ok(()), |(to, param)| Err(Malformed::MissingArgument { to, param }))
    }
}

fn insts_of(draft: &Draft, block: BlockId) -> &[DraftInst] {
    &draft.insts[draft.blocks[block].insts.unwrap_or_default().range()]
}

/// The block that control falls into, if it does.
pub(super) fn fall_through(
    draft: &Draft,
    block: BlockId,
    next: Option<BlockId>,
) -> Result<Option<BlockId>, Error> {
    let is_barred = insts_of(draft, block).iter().any(|it| it.traits.contains(Traits::BARRIER));
    if is_barred || draft.blocks[block].is_dead_end {
        return Ok(None);
    }
    next.map(Some).ok_or_else(|| Malformed::FallsOffTheEnd.in_block(block))
}
