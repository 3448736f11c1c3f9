//! A finished function, and the way back from the engine's numbers to the caller's.

use core::marker::PhantomData;

use super::Machine;
use super::fields::Block;
use crate::Error;
use crate::ir::{self, BlockId, InstId};
use crate::prelude::*;
use crate::tables::{RegId, Target};

/// A finished function for the target `M`, ready for an [`Allocator`](super::Allocator).
#[derive(Clone, Debug)]
pub struct Function<M> {
    pub(super) lowered: Lowered,
    machine: PhantomData<M>,
}

impl<M: Machine> Function<M> {
    pub(super) fn new(lowered: Lowered) -> Self {
        Self { lowered, machine: PhantomData }
    }

    /// The function as the engine sees it: blocks in layout order, and copies in place of block
    /// parameters, inputs and outputs. With the feature `mir`, `mir::dump` writes this as text
    /// that the command line replays.
    pub fn ir(&self) -> &ir::Function {
        &self.lowered.ir
    }
}

#[derive(Clone, Debug)]
pub(super) struct Lowered {
    pub ir: ir::Function,
    /// The callee-saved registers that are not reserved, and so are the prologue's to save.
    pub savable: Vec<RegId>,
    /// For each instruction of `ir`.
    pub sources: Vec<Source>,
    /// For each block of `ir`.
    pub labels: Vec<Block>,
    /// How many labels the builder made, used or not.
    pub label_count: usize,
    /// The blocks of `ir` that have a jump table, in order, and its entries.
    pub tables: Vec<(BlockId, Vec<BlockId>)>,
    /// The blocks of `ir` that end in a call which unwinds, in order, and where that lands.
    pub landings: Vec<(BlockId, BlockId)>,
    /// Its first block only leads to the caller's entries.
    pub forks: bool,
}

/// What the caller said that an instruction of the engine's input stands for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    Pushed(InstId),
    /// The copy for an input or output, with its position as an operand.
    Binding {
        inst: InstId,
        operand: u32,
    },
    /// A copy for an argument of the function, a parameter or a passed value, in this block.
    Copy(BlockId),
    /// A jump in place of a fall-through, in this block.
    Jump(BlockId),
    /// What finds a value in the home of this number, in this block. Like the next two, it is no code.
    Home(BlockId, u32),
    /// What gives this variable a value, in this block.
    Description(BlockId, u32),
    /// What leads to the entries.
    Fork,
}

impl Lowered {
    /// Restates an error about `ir` in the caller's numbers, and adds names.
    pub fn explain(&self, target: &Target, mut error: Error) -> Error {
        error.block = error.block.and_then(|it| self.labels.get(it.index())).map(|it| it.id);
        let Some(at) = error.inst else { return error };
        match self.sources[at] {
            Source::Pushed(inst) => error.inst = Some(inst),
            Source::Binding { inst, operand } => {
                (error.inst, error.operand) = (Some(inst), Some(operand as usize));
            }
            Source::Fork => return Error { block: None, inst: None, operand: None, ..error },
            Source::Copy(block)
            | Source::Jump(block)
            | Source::Home(block, _)
            | Source::Description(block, _) => {
                return Error { block: Some(block), inst: None, operand: None, ..error };
            }
        }
        let located = error.operand.and_then(|it| self.ir.rank_of_located(at, it));
        match (self.name(target, error), self.sources[at], located) {
            (error, Source::Pushed(_), Some(position)) => error.of_located(position),
            (error, ..) => error,
        }
    }

    fn name(&self, target: &Target, mut error: Error) -> Error {
        let is_it = |it: &Source| matches!(*it, Source::Pushed(inst) if Some(inst) == error.inst);
        let Some(at) = self.sources.iter().position(is_it).map(InstId::new) else { return error };
        let Some(opcode) = self.ir.insts[at].opcode.map(|it| &target.opcodes[it]) else {
            return error;
        };
        error.opcode_name = Some(opcode.name);
        error.operand_name = error.operand.and_then(|position| {
            let fixed = || match self.ir.operands_of(at).get(position)?.as_reg()?.reg {
                ir::Register::Physical(reg) => Some(target.regs[reg].name),
                ir::Register::Virtual(_) => None,
            };
            opcode.operands.get(position).map(|it| it.name).or_else(fixed)
        });
        error
    }
}
