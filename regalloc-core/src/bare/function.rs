//! The input: blocks, edges, and what each instruction asks of its operands.
//!
//! Nothing is checked as it is added. [`Allocator::allocate`](super::Allocator::allocate) does that.

use super::{Reg, RegSet, Subset};
use crate::ir::{BlockId, InstId, Span, VReg};
use crate::prelude::*;
use crate::tables::BankId;

/// Where an operand may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Constraint {
    /// In any register of its bank.
    Register,
    /// In a register of this subset.
    Within(Subset),
    /// In this register.
    Fixed(Reg),
    /// For a def: in the register of the use at this position.
    Reuse(u16),
    /// In a register or on the stack. At most one such operand of an instruction is taken from or
    /// left in its value's own slot.
    Anywhere,
    /// On the stack, as a copy that lasts for this instruction.
    Stack,
}

/// What an instruction does with a virtual register.
///
/// An instruction reads its uses, then writes its defs and its clobbers. So a def may get the
/// register of a use, unless one of the two is [`exclusive`](Self::exclusive).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operand {
    /// The virtual register.
    pub vreg: VReg,
    /// Where it may be.
    pub constraint: Constraint,
    /// Whether it is written, and not read.
    pub is_def: bool,
    /// Whether it holds its place throughout the instruction.
    pub is_exclusive: bool,
}

impl Operand {
    /// A use.
    #[inline]
    pub fn read(vreg: VReg, constraint: Constraint) -> Self {
        Self { vreg, constraint, is_def: false, is_exclusive: false }
    }

    /// A def.
    #[inline]
    pub fn write(vreg: VReg, constraint: Constraint) -> Self {
        Self { is_def: true, ..Self::read(vreg, constraint) }
    }

    /// Makes a def early, so that it shares with no use. Makes a use late, so that it shares with
    /// no def and no clobber.
    #[inline]
    #[must_use]
    pub fn exclusive(self) -> Self {
        Self { is_exclusive: true, ..self }
    }
}

/// A function to allocate, written block after block. The first block is the entry, and the last
/// instruction of each block is its branch or return.
///
/// A virtual register may be written any number of times, but on every path before it is read.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub(super) vregs: Vec<BankId>,
    pub(super) blocks: Vec<Block>,
    pub(super) insts: Vec<Inst>,
    pub(super) operands: Vec<Operand>,
    pub(super) edges: Vec<Edge>,
    pub(super) params: Vec<VReg>,
    pub(super) args: Vec<VReg>,
    pub(super) clobbers: Vec<RegSet>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub params: Span,
    pub insts: Span,
    pub edges: Span,
    pub is_cold: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Inst {
    pub operands: Span,
    /// A position among the function's sets of clobbers.
    pub clobbers: Option<u32>,
    pub is_constant: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub to: BlockId,
    pub args: Span,
    pub weight: Option<u32>,
}

impl Function {
    /// Empties the function and keeps its memory, for the next one.
    pub fn clear(&mut self) {
        let Self { vregs, blocks, insts, operands, edges, params, args, clobbers } = self;
        vregs.clear();
        blocks.clear();
        insts.clear();
        operands.clear();
        edges.clear();
        params.clear();
        args.clear();
        clobbers.clear();
    }

    /// Declares a virtual register. They are numbered from zero, as are blocks and instructions.
    #[inline]
    pub fn add_vreg(&mut self, bank: BankId) -> VReg {
        self.vregs.push(bank);
        VReg::new(self.vregs.len() - 1)
    }

    /// Starts a block, whose parameters are written by the edges into it.
    #[inline]
    pub fn add_block(&mut self, params: impl IntoIterator<Item = VReg>) -> BlockId {
        self.blocks.push(Block {
            params: Span::append(&mut self.params, params),
            insts: Span::new(self.insts.len(), self.insts.len()),
            edges: Span::new(self.edges.len(), self.edges.len()),
            is_cold: false,
        });
        BlockId::new(self.blocks.len() - 1)
    }

    /// Says that the last block seldom runs, which serves where edges have no weights.
    pub fn mark_cold(&mut self) {
        self.last_block().is_cold = true;
    }

    /// Appends an instruction to the last block.
    #[inline]
    pub fn add_inst(&mut self, operands: impl IntoIterator<Item = Operand>) -> InstId {
        let operands = Span::append(&mut self.operands, operands);
        self.push(Inst { operands, clobbers: None, is_constant: false })
    }

    /// Appends an instruction that also overwrites `clobbers`, as a call does.
    pub fn add_clobbering_inst(
        &mut self,
        operands: impl IntoIterator<Item = Operand>,
        clobbers: RegSet,
    ) -> InstId {
        let inst = self.add_inst(operands);
        if self.clobbers.last() != Some(&clobbers) {
            self.clobbers.push(clobbers);
        }
        self.insts[inst].clobbers = Some(self.clobbers.len() as u32 - 1);
        inst
    }

    /// Appends an instruction that writes `vreg`, in any register, and has no other effect and no
    /// input. It may be dropped, and repeated anywhere in place of a spill and a reload.
    pub fn add_constant(&mut self, vreg: VReg) -> InstId {
        let inst = self.add_inst([Operand::write(vreg, Constraint::Register)]);
        self.insts[inst].is_constant = true;
        inst
    }

    /// Adds an edge from the last block, with an argument for each parameter of `to`. Its `weight`
    /// is its share among the block's edges. If any has none, the shares are estimated.
    #[inline]
    pub fn add_edge(
        &mut self,
        to: BlockId,
        args: impl IntoIterator<Item = VReg>,
        weight: Option<u32>,
    ) {
        let end = self.edges.len() + 1;
        let edges = &mut self.last_block().edges;
        *edges = Span::new(edges.range().start, end);
        self.edges.push(Edge { to, args: Span::append(&mut self.args, args), weight });
    }

    #[inline]
    fn push(&mut self, inst: Inst) -> InstId {
        let end = self.insts.len() + 1;
        let insts = &mut self.last_block().insts;
        *insts = Span::new(insts.range().start, end);
        self.insts.push(inst);
        InstId::new(end - 1)
    }

    /// Starts the entry block if there is none.
    #[inline]
    fn last_block(&mut self) -> &mut Block {
        let last = self.blocks.len().checked_sub(1).unwrap_or_else(|| self.add_block([]).index());
        &mut self.blocks[last]
    }

    #[inline]
    pub(super) fn operands_of(&self, inst: InstId) -> &[Operand] {
        &self.operands[self.insts[inst].operands.range()]
    }

    #[inline]
    pub(super) fn edges_of(&self, block: BlockId) -> &[Edge] {
        &self.edges[self.blocks[block].edges.range()]
    }

    /// Whether the block has edges, and its last instruction does nothing but choose among them.
    #[inline]
    pub(super) fn only_branches(&self, block: BlockId) -> bool {
        let Block { insts, edges, .. } = self.blocks[block];
        let is_idle = |last: &Inst| last.operands.is_empty() && last.clobbers.is_none();
        !edges.is_empty() && self.insts[insts.range()].last().is_some_and(is_idle)
    }

    pub(super) fn clobbers_of(&self, inst: InstId) -> RegSet {
        self.insts[inst].clobbers.map_or(RegSet::EMPTY, |set| self.clobbers[set as usize])
    }
}
