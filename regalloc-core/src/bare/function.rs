//! The input: blocks, edges, and what each instruction asks of its operands.
//!
//! Nothing is checked as it is added. [`Allocator::allocate`](super::Allocator::allocate) does that.

use core::ops::Range;

use super::vreg::Edition;
use super::{Constraint, Operand, RegSet, VReg};
use crate::ir::{BlockId, InstId, Span};
use crate::prelude::*;
use crate::tables::BankId;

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
    /// In the order of their instructions.
    pub(super) located: Vec<Located>,
    /// Besides the first block, in order.
    pub(super) entries: Vec<BlockId>,
    pub(super) tracked: Vec<VReg>,
    pub(super) reserved_bytes: u16,
    pub(super) is_hurried: bool,
    /// Chosen with the first virtual register.
    pub(super) edition: Edition,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Located {
    /// `None` if there was no instruction yet.
    pub inst: Option<InstId>,
    pub vreg: VReg,
    pub is_root: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub params: Span,
    pub insts: Span,
    pub edges: Span,
    pub is_cold: bool,
    /// How many edges it is said to have.
    pub ways: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Inst {
    pub operands: Span,
    /// A position among the function's sets of clobbers.
    pub clobbers: Option<u32>,
    pub is_constant: bool,
    pub locates: bool,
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
        self.vregs.clear();
        self.blocks.clear();
        self.insts.clear();
        self.operands.clear();
        self.edges.clear();
        self.params.clear();
        self.args.clear();
        self.clobbers.clear();
        self.located.clear();
        self.entries.clear();
        self.tracked.clear();
        (self.reserved_bytes, self.is_hurried) = (0, false);
    }

    /// Chooses the fast tier, which takes less time and gives somewhat slower code.
    pub fn hurry(&mut self) {
        self.is_hurried = true;
    }

    /// Keeps the offsets on the stack below `bytes` for places of the caller's own, where values can
    /// have their [homes](Constraint::Home). They need not lie with the rest of the frame.
    pub fn reserve_stack(&mut self, bytes: u16) {
        self.reserved_bytes = bytes;
    }

    /// Asks for a virtual register's [whereabouts](super::Allocation::whereabouts). That changes no code.
    pub fn track(&mut self, vreg: VReg) {
        self.tracked.push(vreg);
    }

    /// Declares a virtual register. They are numbered from zero, as are blocks and instructions.
    #[inline]
    pub fn add_vreg(&mut self, bank: BankId) -> VReg {
        if self.vregs.is_empty() {
            self.edition = Edition::unique();
        }
        self.vregs.push(bank);
        VReg::of(self.edition, self.vregs.len() - 1)
    }

    /// Starts a block, whose parameters are written by the edges into it.
    #[inline]
    pub fn add_block(&mut self, params: impl IntoIterator<Item = VReg>) -> BlockId {
        self.blocks.push(Block {
            params: Span::append(&mut self.params, params),
            insts: Span::new(self.insts.len(), self.insts.len()),
            edges: Span::new(self.edges.len(), self.edges.len()),
            is_cold: false,
            ways: None,
        });
        BlockId::new(self.blocks.len() - 1)
    }

    /// Starts a block at which the function can be entered too, as for on-stack replacement. Its
    /// first instruction writes what arrives there. No edge may lead to it.
    pub fn add_entry(&mut self) -> BlockId {
        let block = self.add_block([]);
        self.entries.extend((block.index() > 0).then_some(block));
        block
    }

    /// Says that the last block ends in a branch that can go on in so many ways. It is an error to
    /// add more or fewer edges.
    #[inline]
    pub fn mark_branch(&mut self, ways: u32) {
        self.last_block().ways = Some(ways);
    }

    /// Says that the last block ends in a return or a trap, and has no edge.
    #[inline]
    pub fn mark_return(&mut self) {
        self.mark_branch(0);
    }

    /// Says that the last block seldom runs, which serves where edges have no weights.
    pub fn mark_cold(&mut self) {
        self.last_block().is_cold = true;
    }

    /// Appends an instruction to the last block.
    #[inline]
    pub fn add_inst(&mut self, operands: impl IntoIterator<Item = Operand>) -> InstId {
        let operands = Span::append(&mut self.operands, operands);
        self.push(Inst { operands, clobbers: None, is_constant: false, locates: false })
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

    /// Asks where `vregs` are during the last instruction, which needs no register for them and
    /// causes no move. [`Allocation::located`](super::Allocation::located) has the answers.
    pub fn locate(&mut self, vregs: impl IntoIterator<Item = VReg>) {
        self.add_located(vregs, false);
    }

    /// Likewise for *roots*, which the last instruction may change where they are, as a collector
    /// that moves objects does. Each is on the stack, and no other copy of it is used afterwards.
    pub fn add_roots(&mut self, vregs: impl IntoIterator<Item = VReg>) {
        self.add_located(vregs, true);
    }

    fn add_located(&mut self, vregs: impl IntoIterator<Item = VReg>, is_root: bool) {
        let last = self.blocks.last().and_then(|it| it.insts.range().next_back()).map(InstId::new);
        for vreg in vregs {
            self.located.push(Located { inst: last, vreg, is_root });
            last.into_iter().for_each(|inst| self.insts[inst].locates = true);
        }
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

    /// The positions in `located` of what an instruction locates.
    #[inline]
    pub(super) fn located_by(&self, inst: InstId) -> Range<usize> {
        if !self.insts[inst].locates {
            return 0..0;
        }
        self.located.partition_point(|it| it.inst < Some(inst))
            ..self.located.partition_point(|it| it.inst <= Some(inst))
    }

    #[inline]
    pub(super) fn roots_of(&self, inst: InstId) -> impl Iterator<Item = VReg> {
        self.located[self.located_by(inst)].iter().filter(|it| it.is_root).map(|it| it.vreg)
    }

    /// The first block, and then the further entries.
    pub(super) fn all_entries(&self) -> impl Iterator<Item = BlockId> {
        [BlockId::new(0)].into_iter().chain(self.entries.iter().copied())
    }

    pub(super) fn is_entry(&self, block: BlockId) -> bool {
        block.index() == 0 || self.entries.binary_search(&block).is_ok()
    }

    #[inline]
    pub(super) fn edges_of(&self, block: BlockId) -> &[Edge] {
        &self.edges[self.blocks[block].edges.range()]
    }

    /// Whether the block has edges, and its last instruction does nothing but choose among them.
    #[inline]
    pub(super) fn only_branches(&self, block: BlockId) -> bool {
        let Block { insts, edges, .. } = self.blocks[block];
        let is_idle =
            |last: &Inst| last.operands.is_empty() && last.clobbers.is_none() && !last.locates;
        !edges.is_empty() && self.insts[insts.range()].last().is_some_and(is_idle)
    }

    pub(super) fn clobbers_of(&self, inst: InstId) -> RegSet {
        self.insts[inst].clobbers.map_or(RegSet::EMPTY, |set| self.clobbers[set as usize])
    }
}
