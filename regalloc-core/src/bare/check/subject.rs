//! The function and the allocation under test, and the questions that both proofs ask of them.

use crate::bare::function::Located;
use crate::bare::{Allocation, BlockId, Edit, Function, InstId, Machine, Place, Point, VReg};
use crate::prelude::*;
use crate::{CheckError, CheckErrorKind};

pub(super) type Checked = Result<(), CheckError>;

pub(super) struct Subject<'a> {
    pub machine: Machine,
    pub function: &'a Function,
    pub allocation: &'a Allocation,
    /// For each block.
    pub is_reached: Vec<bool>,
}

fn reached(function: &Function) -> Vec<bool> {
    let (mut is_reached, mut pending) =
        (vec![false; function.blocks.len()], Vec::from_iter(function.all_entries()));
    while let Some(block) = pending.pop() {
        if !core::mem::replace(&mut is_reached[block], true) {
            pending.extend(function.edges_of(block).iter().map(|edge| edge.to));
        }
    }
    is_reached
}

impl<'a> Subject<'a> {
    pub fn new(machine: Machine, function: &'a Function, allocation: &'a Allocation) -> Self {
        Self { machine, function, allocation, is_reached: reached(function) }
    }

    pub fn reached_blocks(&self) -> impl Iterator<Item = BlockId> {
        (0..self.is_reached.len()).map(BlockId::new).filter(|&block| self.is_reached[block])
    }

    pub fn insts_of(&self, block: BlockId) -> impl DoubleEndedIterator<Item = InstId> + use<> {
        self.function.blocks[block].insts.range().map(InstId::new)
    }

    pub fn bytes_of(&self, vreg: VReg) -> u8 {
        self.machine.target().banks[self.function.vregs[vreg]].lane_bytes
    }

    /// What an instruction locates, with the places that the allocation gives.
    pub fn located(
        &self,
        inst: InstId,
    ) -> impl Iterator<Item = (Located, Place)> + Clone + use<'a> {
        let asked = &self.function.located[self.function.located_by(inst)];
        asked.iter().copied().zip(self.allocation.located(inst).iter().copied())
    }

    /// What the edits are sorted by: an instruction, then 0 ahead of it and more on its edges.
    pub fn rank(&self, point: Point) -> (usize, usize) {
        match point {
            Point::Before(inst) => (inst.index(), 0),
            Point::Edge(block, edge) => {
                (self.function.blocks[block].insts.range().end - 1, edge + 1)
            }
        }
    }

    /// The edits must be known to be in order.
    pub fn edits_at(&self, point: Point) -> impl DoubleEndedIterator<Item = Edit> {
        let edits = self.allocation.edits();
        let later = &edits[edits.partition_point(|it| self.rank(it.0) < self.rank(point))..];
        later[..later.iter().take_while(|it| it.0 == point).count()].iter().map(|it| it.1)
    }

    #[cold]
    pub fn fault(&self, kind: CheckErrorKind, point: Point, message: String) -> CheckError {
        let (block, inst) = match point {
            Point::Edge(block, _) => (block, None),
            Point::Before(inst) => {
                let blocks = &self.function.blocks;
                let block = blocks.partition_point(|it| it.insts.range().end <= inst.index());
                (BlockId::new(block), Some(inst))
            }
        };
        CheckError { kind, block, inst, message }
    }
}
