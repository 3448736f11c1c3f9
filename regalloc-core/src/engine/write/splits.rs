//! The blocks that are put on edges: their numbers, their places, and the branches that lead to them.

use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::{EdgeId, Node};
use crate::engine::edits::{Edits, Site};
use crate::ir::{AllocatedBlock, Allocation, BlockId, Operand, Origin};
use crate::prelude::*;

/// A block to be made on an edge.
#[derive(Clone, Copy)]
pub(super) struct Split {
    pub edge: EdgeId,
    pub from: BlockId,
    pub to: BlockId,
}

pub(super) struct Splits {
    /// In the order of the blocks that their edges leave. They are numbered after the input's blocks.
    pub list: Vec<Split>,
}

impl Split {
    /// A new block goes between its ends if they are neighbours, since the edge may be a fall-through.
    pub fn falls_through(self) -> bool {
        self.from.index() + 1 == self.to.index()
    }

    fn on(cx: &Context, edge: EdgeId) -> Self {
        let ends = cx.cfg.nodes[cx.cfg.edges[edge].from].block.zip(cx.cfg.edges[edge].target);
        let (from, to) = ends.expect("only an edge of the input is split");
        Self { edge, from, to }
    }
}

impl Splits {
    pub fn new(cx: &Context, edits: &Edits) -> Self {
        let is_owner =
            |&edge: &EdgeId| edits.sites[edge] == Site::Split && edits.owner_of(edge) == edge;
        let count = edits.sites.iter().filter(|&&site| site == Site::Split).count();
        let mut list = Vec::with_capacity(count);
        list.extend(cx.cfg.edge_ids().filter(is_owner).take(count).map(|edge| Split::on(cx, edge)));
        list.sort_unstable_by_key(|it| (it.from, it.edge));
        Self { list }
    }

    /// Makes the successors and the terminators of a node's block lead to the new blocks.
    #[inline]
    pub fn redirect(
        &self,
        cx: &Context,
        edits: &Edits,
        node: Node,
        (block, out): (&mut AllocatedBlock, &mut Allocation),
    ) {
        let mut successors = block.successors.iter_mut();
        for edge in cx.cfg.succs(node).filter(|&edge| edits.sites[edge] == Site::Split) {
            let Split { edge, from, to } = Split::on(cx, edits.owner_of(edge));
            let position = self.list.partition_point(|it| (it.from, it.edge) < (from, edge));
            let new = BlockId::new(cx.function.blocks.len() + position);
            // Edges that can be split are in the order of the successors.
            successors.find(|it| it.block == to).into_iter().for_each(|it| it.block = new);
            let is_terminator = |origin| matches!(origin, Origin::Kept(it) if cx.function.insts[it].is_terminator());
            for inst in out.insts[block.insts.range()].iter().filter(|it| is_terminator(it.origin))
            {
                let operands = out.operands[inst.operands.range()].iter_mut();
                operands
                    .filter(|it| **it == Operand::Block(to))
                    .for_each(|it| *it = Operand::Block(new));
            }
        }
    }

    /// The order of all blocks, of which the input has so many.
    pub fn layout(&self, old: usize) -> Vec<BlockId> {
        let new = (old..).map(BlockId::new).zip(&self.list);
        let (mut layout, mut next) = (Vec::with_capacity(old + self.list.len()), 0);
        for (block, split) in new.clone().filter(|(_, it)| it.falls_through()) {
            let end = split.to.index();
            layout
                .extend((core::mem::replace(&mut next, end)..end).map(BlockId::new).chain([block]));
        }
        layout.extend((next..old).map(BlockId::new));
        layout.extend(new.filter(|(_, it)| !it.falls_through()).map(|(block, _)| block));
        layout
    }
}
