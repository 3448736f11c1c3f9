//! What a [`Builder`](super::Builder) has recorded, and [`lower`](super::lower) reads.

use core::mem::take;

use super::codec::Writer;
use super::fields::Owner;
use super::{Block, Kind, Value};
use crate::ir::{self, BlockId, Carrier, InstId, Mask, MaskId, RegOperand, Register, Span, VReg};
use crate::prelude::*;
use crate::tables::{OpcodeId, RegId, Target, Traits};
use crate::{Entity, Error, Malformed};

/// What has been said about a function. Blocks and instructions have the caller's numbers.
pub(super) struct Draft {
    /// Has the declarations, and no code yet.
    pub function: ir::Function,
    /// The registers that the caller or the policy has taken for its own.
    pub reserved: Vec<RegId>,
    pub writer: Writer,
    pub insts: Vec<DraftInst>,
    pub bindings: Vec<Binding>,
    /// The located uses of all instructions. A root is marked as a def.
    pub located: Vec<RegOperand>,
    /// Further entries of the function.
    pub entries: Vec<BlockId>,
    /// The entry that was begun last.
    pub entry: BlockId,
    /// Each block that a call unwinds to, and the handler that it leads on to.
    pub landings: Vec<(BlockId, BlockId)>,
    pub blocks: Vec<DraftBlock>,
    /// The blocks in the order in which they were begun.
    pub order: Vec<BlockId>,
    /// The block of each parameter, and its position there.
    pub params: FxHashMap<VReg, (BlockId, usize)>,
    pub mistake: Option<Error>,
}

#[derive(Clone, Copy)]
pub(super) struct DraftInst {
    pub opcode: OpcodeId,
    pub traits: Traits,
    pub operands: Span,
    pub bindings: Span,
    pub located: Span,
    pub mask: Option<MaskId>,
    /// The block that it unwinds to.
    pub landing: Option<BlockId>,
}

/// A value that is in a particular register as an instruction reads it, or as a def, writes it.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub reg: RegId,
    pub value: RegOperand,
}

#[derive(Default)]
pub(super) struct DraftBlock {
    /// `None` until it is begun.
    pub insts: Option<Span>,
    pub params: Vec<Carrier>,
    /// For an entry, the values that arrive in registers, and those in homes with their numbers.
    pub arguments: Vec<Binding>,
    pub homes: Vec<(u32, RegOperand)>,
    /// The call that it is one way out of, and whose outputs it takes.
    pub follows: Option<InstId>,
    pub descriptions: Vec<Description>,
    pub passes: Vec<Pass>,
    pub frequencies: Vec<(BlockId, u32)>,
    pub table: Vec<BlockId>,
    pub addressed: Vec<BlockId>,
    pub is_cold: bool,
    pub is_dead_end: bool,
}

/// A variable of the source gets a value, for debuggers.
#[derive(Clone, Copy)]
pub(super) struct Description {
    /// The number of the next instruction.
    pub ahead_of: usize,
    pub variable: u32,
    pub value: RegOperand,
}

#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub to: BlockId,
    pub param: usize,
    pub value: RegOperand,
}

impl Draft {
    pub fn owner(&self) -> Owner {
        self.writer.owner
    }

    pub fn note(&mut self, mistake: Error) {
        self.mistake.get_or_insert(mistake);
    }

    pub fn current_id(&self) -> BlockId {
        self.order[self.order.len() - 1]
    }

    pub fn current(&mut self) -> &mut DraftBlock {
        let id = self.current_id();
        &mut self.blocks[id]
    }

    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(DraftBlock::default());
        BlockId::new(self.blocks.len() - 1)
    }

    /// Ends the current block with `call`, which gets a new block for each of its two ways out. Each
    /// takes the call's outputs. What has been said of edges holds for theirs.
    pub fn unwind(&mut self, call: InstId, handler: BlockId) {
        let [landing, sequel] = [self.add_block(), self.add_block()];
        let insts = Some(Span::new(self.insts.len(), self.insts.len()));
        let block = self.current();
        block.addressed.push(landing);
        let (to_handler, passes) = block.passes.drain(..).partition(|it| it.to == handler);
        let (frequencies, is_dead_end) =
            (take(&mut block.frequencies), take(&mut block.is_dead_end));
        let way_out =
            |is_cold| DraftBlock { insts, follows: Some(call), is_cold, ..DraftBlock::default() };
        self.blocks[sequel] =
            DraftBlock { passes, frequencies, is_dead_end, ..way_out(block.is_cold) };
        self.blocks[landing] = DraftBlock { passes: to_handler, ..way_out(true) };
        self.order.push(sequel);
        self.landings.push((landing, handler));
        self.insts[call].traits |= Traits::LEAVES;
        self.insts[call].landing = Some(landing);
    }

    /// The block's number, if it is of this builder.
    pub fn own(&mut self, block: Block) -> Option<BlockId> {
        let is_own = block.owner == self.owner();
        if !is_own {
            self.note(Malformed::Foreign(Entity::Block).in_block(self.current_id()));
        }
        is_own.then_some(block.id)
    }

    /// The mask that preserves these registers, or else the function's callee-saved ones.
    pub fn mask(&mut self, target: &Target, preserved: Option<&[RegId]>) -> MaskId {
        let function = &mut self.function;
        let preserved = preserved.unwrap_or(&function.setup.callee_saved);
        let known = function.masks.iter().position(|mask| mask.preserved == preserved);
        MaskId::new(known.unwrap_or_else(|| {
            let named = target.masks.iter().find(|mask| mask.preserved == preserved);
            let text = named.map_or("custom_mask", |mask| mask.name).to_owned();
            function.masks.push(Mask { text, preserved: preserved.to_vec() });
            function.masks.len() - 1
        }))
    }

    /// Gives a mask to each call that states none. A second return that is not a call's finds
    /// nothing in its registers.
    pub fn supply_masks(&mut self, target: &Target) {
        for inst in 0..self.insts.len() {
            let DraftInst { traits, mask: None, .. } = self.insts[inst] else { continue };
            if traits.intersects(Traits::CALLS | Traits::RETURNS_TWICE) {
                let preserved = (!traits.contains(Traits::CALLS)).then_some(&[][..]);
                self.insts[inst].mask = Some(self.mask(target, preserved));
            }
        }
    }

    pub fn resolve<K: Kind>(&self, param: Value<K>, value: Value<K>) -> Result<Pass, Malformed> {
        let RegOperand { reg: Register::Virtual(vreg), sub: None, .. } =
            param.operand(self.owner())?
        else {
            return Err(Malformed::NotAParameter);
        };
        let &(to, param) = self.params.get(&vreg).ok_or(Malformed::NotAParameter)?;
        let value = value.expecting(self.function.vregs[vreg].class).operand(self.owner())?;
        Ok(Pass { to, param, value })
    }
}
