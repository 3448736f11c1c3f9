//! A function as the engine takes it, and the way back to the caller's.

use crate::bare::RegSet;
use crate::bare::machine::Tables;
use crate::bare::opcodes::OPCODES;
use crate::ir::{Block, BlockId, Function, Inst, InstId, Mask, MaskId, Operand, Span};
use crate::prelude::*;
use crate::tables::{OpcodeId, RegId};

/// Its memory serves one function after another.
#[derive(Debug)]
pub(in crate::bare) struct Lowered {
    pub function: Function,
    /// For each instruction of `function`.
    pub sites: Vec<Site>,
    /// The bytes at the start of the frame: the caller's own, and then the operands on the stack.
    pub operand_area: u32,
    /// The engine's number for the caller's first block. It is not 0 if that leads to several entries.
    pub first_block: BlockId,
    /// The function's mask for each set of clobbers.
    mask_ids: FxHashMap<RegSet, MaskId>,
    /// Masks and blocks of earlier functions, kept for the memory that they own.
    spare_masks: Vec<Mask>,
    spare_blocks: Vec<Block>,
}

/// What an instruction of the engine's stands for.
#[derive(Clone, Copy, Debug)]
pub(in crate::bare) struct Site {
    pub inst: InstId,
    /// For the instruction itself, the operand that has changed places with its first. For what
    /// goes with it, the operand that this serves.
    pub operand: Option<u16>,
}

impl Lowered {
    pub fn new(machine: &Tables) -> Self {
        Self {
            function: Function::new("", machine.setup.clone()),
            sites: Vec::new(),
            operand_area: 0,
            first_block: BlockId::new(0),
            mask_ids: FxHashMap::default(),
            spare_masks: Vec::new(),
            spare_blocks: Vec::new(),
        }
    }

    /// Empties the function. Its blocks stay, to be overwritten where they are.
    pub(super) fn clear(&mut self) {
        let function = &mut self.function;
        function.insts.clear();
        function.operands.clear();
        function.vregs.clear();
        self.spare_masks.append(&mut function.masks);
        self.mask_ids.clear();
        self.sites.clear();
    }

    /// The engine's number for one of the caller's blocks.
    #[inline]
    pub fn block_for(&self, block: BlockId) -> BlockId {
        if block.index() == 0 { self.first_block } else { block }
    }

    /// Each new block has whatever an earlier function left in it.
    pub(super) fn resize_blocks(&mut self, count: usize) {
        let (blocks, spare) = (&mut self.function.blocks, &mut self.spare_blocks);
        spare.extend(blocks.drain(count.min(blocks.len())..).rev());
        blocks.resize_with(count, || spare.pop().unwrap_or_default());
    }

    /// Appends an instruction. Its block takes it in once the block is complete.
    #[inline(always)]
    pub(super) fn emit(
        &mut self,
        site: Site,
        opcode: OpcodeId,
        operands: impl IntoIterator<Item = Operand>,
    ) {
        let operands = Span::append(&mut self.function.operands, operands);
        let traits = OPCODES[opcode].traits;
        self.function.insts.push(Inst { opcode: Some(opcode), traits, operands });
        self.sites.push(site);
    }

    /// The mask that preserves all registers but `clobbers`.
    pub(super) fn mask(&mut self, machine: &Tables, clobbers: RegSet) -> MaskId {
        *self.mask_ids.entry(clobbers).or_insert_with(|| {
            let preserved = || Vec::with_capacity(machine.regs.len());
            let new = || Mask { text: "clobbers".to_owned(), preserved: preserved() };
            let mut mask = self.spare_masks.pop().unwrap_or_else(new);
            let kept = machine.regs.iter().enumerate().filter(|&(_, &reg)| !clobbers.contains(reg));
            mask.preserved.clear();
            mask.preserved.extend(kept.map(|(id, _)| RegId::new(id)));
            self.function.masks.push(mask);
            MaskId::new(self.function.masks.len() - 1)
        })
    }
}
