//! From LLVM's blocks to the allocator's.
//!
//! LLVM lets control leave a block from its middle: by `asm goto`, or by a call that unwinds. The
//! allocator wants such an instruction to be the last of its block, so the block is cut into pieces
//! there, and each edge goes to the piece that it leaves from:
//!
//! ```text
//! bb.0: successors: next, pad        bb.0: successors: bb.1, pad
//!   CALL @f                            CALL @f
//!   %0 = COPY $result         =>     bb.1: successors: next
//!   JUMP next                          %0 = COPY $result
//!                                      JUMP next
//! ```

use super::edges::{self, branch_targets, fall_through, last_inst};
use super::jump_tables::{self, JumpTable};
use super::unwinding;
use crate::ir::{Block, BlockId, Function, InstId, Operand, Span, Successor, SymbolId};
use crate::tables::Traits;

/// How a function's blocks relate to those that LLVM has.
#[derive(Debug, Default)]
pub struct Outline {
    /// Indexed by block.
    pub pieces: Vec<Piece>,
    /// The function's jump tables.
    pub jump_tables: Vec<JumpTable>,
    /// The positions of the operands that were added to calls that unwind, in rising order.
    pub added_operands: Vec<usize>,
}

/// One of LLVM's blocks, or a part of one.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// The position of that block in LLVM's layout.
    pub source: BlockId,
    /// Which part it is.
    pub kind: PieceKind,
}

/// Where a [`Piece`] begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PieceKind {
    /// At the start of an ordinary block.
    Start,
    /// At the start of a landing pad.
    Pad,
    /// After an instruction that the description says may leave.
    AfterBranch,
    /// After a call that may unwind.
    AfterCall,
}

impl Outline {
    /// Cuts up and renumbers the blocks of `function`, which are LLVM's and have their successors.
    pub fn new(function: &mut Function, pads: &[BlockId], jump_tables: Vec<JumpTable>) -> Self {
        let mut positions = vec![0; function.blocks.len()];
        for block in &mut function.blocks {
            edges::merge_duplicates(&mut block.successors, &mut positions);
        }
        let whole = |source| Piece { source, kind: PieceKind::Start };
        let pieces = (0..function.blocks.len()).map(BlockId::new).map(whole).collect();
        let mut outline = Self { pieces, jump_tables, added_operands: Vec::new() };
        pads.iter().for_each(|&pad| outline.pieces[pad].kind = PieceKind::Pad);

        pads.iter().for_each(|&pad| unwinding::mark_label(function, pad));
        let mut calls = Vec::new();
        if !pads.is_empty() {
            (calls, outline.added_operands) =
                unwinding::mark_calls(function, |block| outline.is_pad(block));
        }
        if function.insts.iter().any(|inst| inst.traits.contains(Traits::LEAVES)) {
            outline.cut(function, &calls);
            outline.hand_down_edges(function);
        }
        outline
    }

    /// Works out which edges can be split. `table_of` gives the jump table that a symbol names.
    pub fn mark_splittable_edges(
        &mut self,
        function: &mut Function,
        table_of: &dyn Fn(&Function, SymbolId) -> Option<u32>,
    ) {
        for block in (0..function.blocks.len()).map(BlockId::new) {
            edges::mark_direct(function, block, |to| self.is_pad(to));
        }
        unwinding::pin_returns(function);
        jump_tables::mark_edges(function, &mut self.jump_tables, table_of);
    }

    /// Whether a block, which may be one that the allocator added, is a landing pad.
    pub fn is_pad(&self, block: BlockId) -> bool {
        self.pieces.get(block.index()).is_some_and(|piece| piece.kind == PieceKind::Pad)
    }

    /// Each block's first piece is left with all of its edges. `calls` are those that unwind.
    fn cut(&mut self, function: &mut Function, calls: &[InstId]) {
        let (mut blocks, mut renumbered) = (Vec::new(), Vec::new());
        for whole in core::mem::take(&mut self.pieces) {
            let last = last_inst(function, whole.source).map_or(0, InstId::index);
            let mut block = core::mem::take(&mut function.blocks[whole.source]);
            let insts = block.insts.range();
            renumbered.push(BlockId::new(blocks.len()));
            self.pieces.push(whole);
            let leaves = |&inst: &usize| function.insts[inst].traits.contains(Traits::LEAVES);
            for inst in (insts.start..last).filter(leaves) {
                block.insts = Span::new(block.insts.range().start, inst + 1);
                let rest = Block { insts: Span::new(inst + 1, insts.end), ..Block::default() };
                blocks.push(core::mem::replace(&mut block, rest));
                let unwinds = calls.binary_search(&InstId::new(inst)).is_ok();
                let kind = if unwinds { PieceKind::AfterCall } else { PieceKind::AfterBranch };
                self.pieces.push(Piece { kind, ..whole });
            }
            blocks.push(block);
        }
        function.blocks = blocks;

        let edges = function.blocks.iter_mut().flat_map(|block| &mut block.successors);
        let operands = function.operands.iter_mut().filter_map(|operand| match operand {
            Operand::Block(block) => Some(block),
            _ => None,
        });
        let entries = self.jump_tables.iter_mut().flat_map(|table| &mut table.entries);
        for block in edges.map(|edge| &mut edge.block).chain(operands).chain(entries) {
            *block = renumbered[*block];
        }
    }

    /// Each piece keeps the edges that leave from it, and hands the others to the next.
    fn hand_down_edges(&self, function: &mut Function) {
        for (index, pair) in self.pieces.windows(2).enumerate() {
            if pair[0].source != pair[1].source {
                continue;
            }
            let (block, next) = (BlockId::new(index), BlockId::new(index + 1));
            let mut rest = core::mem::take(&mut function.blocks[block].successors);
            let (named, later) =
                (branch_targets(function, block), self.reached_from(function, next));
            let unwinds = pair[1].kind == PieceKind::AfterCall;
            let leaves = |to: BlockId| named.contains(&to) || unwinds && self.is_pad(to);

            let mut own: Vec<_> = rest.iter().filter(|edge| leaves(edge.block)).copied().collect();
            rest.retain(|edge| !leaves(edge.block) || later.contains(&edge.block));
            let weight =
                rest.iter().try_fold(0, |sum: u32, edge| Some(sum.saturating_add(edge.weight?)));
            own.insert(0, Successor { weight, ..Successor::new(next) });
            (function.blocks[block].successors, function.blocks[next].successors) = (own, rest);
        }
    }

    /// Where the pieces from `first` to the end of its block branch or fall through to.
    fn reached_from(&self, function: &Function, first: BlockId) -> Vec<BlockId> {
        let source = self.pieces[first].source;
        let count =
            self.pieces[first.index()..].iter().take_while(|it| it.source == source).count();
        let pieces = (first.index()..first.index() + count).map(BlockId::new);
        let next = pieces.clone().next_back().and_then(|last| fall_through(function, last));
        let next = next.filter(|&next| !self.is_pad(next));
        pieces.flat_map(|piece| branch_targets(function, piece)).chain(next).collect()
    }
}
