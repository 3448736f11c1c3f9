//! The allocator's output.

use super::{BlockId, InstId, Operand, Span, Successor, VReg};
use crate::prelude::*;
use crate::tables::{BankId, OpcodeId, RegId};

/// A function's final instruction stream, over physical registers and spill slots.
///
/// Symbols and masks are still the input function's. Copies, extensions, undefined values, known
/// addresses and rematerialisable instructions of the input may be missing; every other
/// instruction is there once, in order. A block that cannot be reached is left with no
/// instructions and no successors.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Allocation {
    /// The input's blocks under their own numbers, then the blocks made on edges.
    pub blocks: Vec<AllocatedBlock>,
    /// All blocks in layout order.
    pub layout: Vec<BlockId>,
    /// The instructions of all blocks.
    pub insts: Vec<AllocatedInst>,
    /// The operands of all instructions.
    pub operands: Vec<Operand>,
    /// Indexed by [`SlotId`](super::SlotId). Different slots never overlap.
    pub slots: Vec<Slot>,
    /// The registers that are set aside for whole-wave code.
    pub whole_wave: Vec<RegId>,
    /// The virtual registers that leave the rest of their lane to another. Each comes with a member
    /// of its class that lies in a lane as it does.
    pub halves: Vec<(VReg, RegId)>,
}

/// A block of allocated code.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AllocatedBlock {
    /// Its instructions.
    pub insts: Span,
    /// The input's successors in their order, with new blocks in place of split edges.
    pub successors: Vec<Successor>,
    /// The registers that hold something on entry.
    pub live_ins: Vec<RegId>,
    /// For a new block, the ends of the input's edge that it sits on. Ordinary branches of other blocks
    /// to the same end may lead through it too.
    pub split_edge: Option<(BlockId, BlockId)>,
}

/// An allocated instruction.
///
/// One that comes from the input has its operands at their old positions unless it takes another
/// form, but a known address may have replaced its base and offset. Implicit operands may follow,
/// naming the whole of a register that is partly written. A [located](super::Flags::LOCATED) operand
/// may be a slot or a constant.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct AllocatedInst {
    /// `None` for an instruction of the input that the description lacks.
    pub opcode: Option<OpcodeId>,
    /// Its operands.
    pub operands: Span,
    /// Why it is there.
    pub origin: Origin,
}

/// Why an allocated instruction is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// This instruction of the input, with registers assigned.
    Kept(InstId),
    /// This instruction of the input, in the form at this position of its opcode's folds.
    Folded(InstId, u8),
    /// This instruction of the input, in the form at this position of its opcode's variants.
    Variant(InstId, u8),
    /// This instruction of the input, in its opcode's extended form.
    Extended(InstId),
    /// This instruction of the input, with the opcode that has its operands in another bank.
    Rebanked(InstId),
    /// A repeat of this instruction of the input, or its flagless form, or one lane of it.
    Remat(InstId),
    /// A repeat that writes a slot, by the form at this position of its opcode's folds.
    RematToSlot(InstId, u8),
    /// A repeat of this instruction of the input, which takes an address, with another offset.
    Displaced(InstId),
    /// A move form.
    Move,
    /// An instruction of a swap form.
    Swap,
    /// A spill form that writes this many bytes.
    Spill(u16),
    /// A reload form that reads this many bytes.
    Reload(u16),
    /// The target's mark for a register that holds no particular value.
    Undefined,
    /// The jump that ends a new block.
    Jump,
}

impl Origin {
    /// The same, with another number for the instruction of the input that it names.
    pub(crate) fn map(mut self, renumber: impl Fn(InstId) -> InstId) -> Self {
        match &mut self {
            Self::Kept(inst)
            | Self::Folded(inst, _)
            | Self::Variant(inst, _)
            | Self::Extended(inst)
            | Self::Rebanked(inst)
            | Self::Remat(inst)
            | Self::RematToSlot(inst, _)
            | Self::Displaced(inst) => *inst = renumber(*inst),
            Self::Move
            | Self::Swap
            | Self::Spill(_)
            | Self::Reload(_)
            | Self::Undefined
            | Self::Jump => {}
        }
        self
    }

    /// The instruction of the input whose place this one takes, in whatever form.
    pub fn in_place_of(self) -> Option<InstId> {
        match self {
            Self::Kept(inst)
            | Self::Folded(inst, _)
            | Self::Variant(inst, _)
            | Self::Extended(inst)
            | Self::Rebanked(inst) => Some(inst),
            _ => None,
        }
    }
}

/// A spill slot. A narrow value sits at its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slot {
    /// Its size.
    pub bytes: u16,
    /// Its alignment.
    pub align: u16,
    /// The bank of the values that it holds.
    pub bank: BankId,
}

impl Allocation {
    /// The instructions of a block.
    pub fn insts_of(&self, block: BlockId) -> &[AllocatedInst] {
        &self.insts[self.blocks[block].insts.range()]
    }

    /// The sizes of the slots, added up.
    pub fn slot_bytes(&self) -> u64 {
        self.slots.iter().map(|slot| u64::from(slot.bytes)).sum()
    }

    /// The operands of an instruction.
    pub fn operands_of(&self, inst: &AllocatedInst) -> &[Operand] {
        &self.operands[inst.operands.range()]
    }
}
