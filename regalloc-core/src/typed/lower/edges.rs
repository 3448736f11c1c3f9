//! Works out a block's successors and their weights, and checks the arguments on each edge.

use super::Lowering;
use crate::ir::{BlockId, Operand, Successor};
use crate::prelude::*;
use crate::tables::Traits;
use crate::typed::draft::DraftInst;
use crate::{Error, Malformed};

/// How many times likelier an ordinary block is than a cold one.
const WARM_WEIGHT: u32 = 2000;

pub(super) struct Scratch {
    /// The edges of the block in hand, to the caller's blocks.
    successors: Vec<Successor>,
    /// Where each block is among them.
    positions: Vec<Option<usize>>,
    passed: Vec<(BlockId, usize)>,
}

impl Scratch {
    pub fn new(blocks: usize) -> Self {
        Self { successors: Vec::new(), positions: vec![None; blocks], passed: Vec::new() }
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
}

impl<'a> Lowering<'a> {
    fn insts_of(&self, block: BlockId) -> &'a [DraftInst] {
        &self.draft.insts[self.draft.blocks[block].insts.unwrap_or_default().range()]
    }

    /// The block that control falls into, if it does.
    pub(super) fn fall_through(
        &self,
        block: BlockId,
        next: Option<BlockId>,
    ) -> Result<Option<BlockId>, Error> {
        let is_barred = self.insts_of(block).iter().any(|it| it.traits.contains(Traits::BARRIER));
        if is_barred || self.draft.blocks[block].is_dead_end {
            return Ok(None);
        }
        next.map(Some).ok_or_else(|| Malformed::FallsOffTheEnd.in_block(block))
    }

    pub(super) fn connect(
        &mut self,
        block: BlockId,
        place: BlockId,
        falls_into: Option<BlockId>,
    ) -> Result<(), Error> {
        self.gather(block, falls_into);
        self.weigh(block)
            .and_then(|()| self.match_arguments(block))
            .and_then(|()| self.renumber(block, place))
            .map_err(|fault| fault.in_block(block))
    }

    fn gather(&mut self, block: BlockId, falls_into: Option<BlockId>) {
        let draft = self.draft;
        let leaves =
            |inst: &&DraftInst| inst.traits.intersects(Traits::TERMINATOR | Traits::LEAVES);
        for inst in self.insts_of(block).iter().filter(leaves) {
            for operand in &draft.writer.operands[inst.operands.range()] {
                if let Operand::Block(to) = *operand {
                    // A second return goes to the block's own address, past any code on the edge.
                    self.edges.add(to).splittable &= !inst.traits.contains(Traits::RETURNS_TWICE);
                }
            }
        }
        for to in draft.blocks[block].table.iter().copied().chain(falls_into) {
            self.edges.add(to);
        }
        draft.blocks[block].addressed.iter().for_each(|&to| self.edges.add(to).splittable = false);
    }

    fn weigh(&mut self, block: BlockId) -> Result<(), Malformed> {
        let (blocks, edges) = (&self.draft.blocks, &mut self.edges);
        let is_cold = |edge: &Successor| blocks[edge.block].is_cold;
        if !blocks[block].frequencies.is_empty() {
            edges.successors.iter_mut().for_each(|edge| edge.weight = Some(0));
            for &(to, count) in &blocks[block].frequencies {
                let position = edges.position_of(to)?;
                edges.successors[position].weight = Some(count);
            }
        } else if edges.successors.iter().any(is_cold) && !edges.successors.iter().all(is_cold) {
            for edge in &mut edges.successors {
                edge.weight = Some(if is_cold(edge) { 1 } else { WARM_WEIGHT });
            }
        }
        Ok(())
    }

    /// Each parameter of each successor must be passed once, and nothing else.
    fn match_arguments(&mut self, block: BlockId) -> Result<(), Malformed> {
        let (blocks, edges) = (&self.draft.blocks, &mut self.edges);
        edges.passed.clear();
        for pass in &blocks[block].passes {
            edges.position_of(pass.to)?;
            edges.passed.push((pass.to, pass.param));
        }
        edges.passed.sort_unstable();
        if let Some(&[(to, param), _]) = edges.passed.array_windows().find(|[a, b]| a == b) {
            return Err(Malformed::ExtraArgument { to, param });
        }
        let wanted = (edges.successors.iter())
            .flat_map(|edge| (0..blocks[edge.block].params.len()).map(|param| (edge.block, param)));
        let mut missing = wanted.filter(|wanted| edges.passed.binary_search(wanted).is_err());
        missing.next().map_or(Ok(()), |(to, param)| Err(Malformed::MissingArgument { to, param }))
    }

    /// Hands the edges and the jump table over, with blocks numbered by their places.
    fn renumber(&mut self, block: BlockId, place: BlockId) -> Result<(), Malformed> {
        let mut successors = self.edges.successors.clone();
        self.edges.successors.drain(..).for_each(|edge| self.edges.positions[edge.block] = None);
        for edge in &mut successors {
            edge.block = self.place_of(edge.block)?;
        }
        self.out.ir.blocks[place].successors = successors;
        let table = &self.draft.blocks[block].table;
        if !table.is_empty() {
            let entries = table.iter().map(|&to| self.place_of(to)).collect::<Result<_, _>>()?;
            self.out.tables.push((place, entries));
        }
        Ok(())
    }
}
