//! Building a function from typed instructions.

use core::marker::PhantomData;

use super::{Kind, Machine, Value, VirtualInst};
use crate::ir::{BlockId, Flags, Function, Operand, Register, Successor, SymbolId};
use crate::prelude::*;
use crate::tables::{OpcodeId, RegId, Role, Setup, Traits};

/// Builds a [`Function`] for the target `M`.
///
/// Blocks are laid out in the order in which they are made, and may be filled in any order. Edges
/// follow from block operands and from falling through.
pub struct Builder<M> {
    function: Function,
    blocks: Vec<Draft>,
    current: BlockId,
    machine: PhantomData<M>,
}

#[derive(Default)]
struct Draft {
    insts: Vec<(OpcodeId, Vec<Operand>)>,
    live_ins: Vec<RegId>,
}

impl<M: Machine> Builder<M> {
    /// Starts a function in its entry block.
    pub fn new(name: impl Into<String>, setup: Setup) -> Self {
        let (function, blocks) = (Function::new(name, setup), vec![Draft::default()]);
        Self { function, blocks, current: BlockId::new(0), machine: PhantomData }
    }

    /// Declares a virtual register.
    pub fn value<K: Kind<Machine = M>>(&mut self) -> Value<K> {
        let class = const { K::CLASS.expect("a virtual register needs a class") };
        Value::new(Register::Virtual(self.function.add_vreg(class)))
    }

    /// Declares that a physical register holds something on entry to the current block.
    pub fn live_in(&mut self, reg: M::Reg) -> Value<M> {
        self.blocks[self.current].live_ins.push(reg.into());
        Value::physical(reg)
    }

    /// Declares a symbol by the way it is written in text.
    pub fn symbol(&mut self, text: &str) -> SymbolId {
        self.function.add_symbol(text)
    }

    /// The operand for one of the description's call masks, if it has one of this name.
    pub fn mask(&mut self, name: &str) -> Option<Operand> {
        let mask = M::TARGET.masks.iter().find(|mask| mask.name == name)?;
        Some(Operand::Mask(self.function.add_mask(name, mask.preserved)))
    }

    /// Makes a block after the last one.
    pub fn block(&mut self) -> BlockId {
        self.blocks.push(Draft::default());
        BlockId::new(self.blocks.len() - 1)
    }

    /// Makes a block from [`Self::block`] the one that instructions go to.
    pub fn switch_to(&mut self, block: BlockId) {
        self.current = block;
    }

    /// Appends an instruction, with its opcode's implicit operands, to the current block.
    pub fn push(&mut self, inst: M::Inst) {
        self.push_with(inst, []);
    }

    /// Like [`Self::push`], with further operands such as a call's mask and arguments.
    pub fn push_with(&mut self, inst: M::Inst, extra: impl IntoIterator<Item = Operand>) {
        let mut operands = Vec::new();
        let opcode = inst.encode(&mut operands);
        let info = &M::TARGET.opcodes[opcode];
        for (operand, described) in operands.iter_mut().zip(info.operands) {
            match (operand, described.role) {
                (Operand::Reg(reg), Role::Def) => reg.flags |= Flags::DEF,
                (Operand::Reg(reg), Role::EarlyDef) => {
                    reg.flags |= Flags::DEF | Flags::EARLY_CLOBBER
                }
                _ => {}
            }
        }
        operands.extend(extra);
        for (regs, flags) in
            [(info.implicit_defs, Flags::DEF), (info.implicit_uses, Flags::empty())]
        {
            operands
                .extend(regs.iter().map(|&reg| Operand::physical(reg, flags | Flags::IMPLICIT)));
        }
        self.blocks[self.current].insts.push((opcode, operands));
    }

    /// The finished function.
    pub fn finish(mut self) -> Function {
        let count = self.blocks.len();
        for (index, draft) in self.blocks.into_iter().enumerate() {
            let next = (index + 1 < count).then(|| BlockId::new(index + 1));
            let block = self.function.add_block();
            self.function.blocks[block].successors = draft.successors::<M>(next);
            self.function.blocks[block].live_ins = draft.live_ins;
            for (opcode, operands) in draft.insts {
                self.function.add_inst(M::TARGET, Some(opcode), operands);
            }
        }
        self.function
    }
}

impl Draft {
    fn successors<M: Machine>(&self, next: Option<BlockId>) -> Vec<Successor> {
        let is = |opcode: OpcodeId, traits| M::TARGET.opcodes[opcode].traits.intersects(traits);
        let branches = self.insts.iter().filter(|it| is(it.0, Traits::TERMINATOR | Traits::LEAVES));
        let targets =
            branches.flat_map(|(_, operands)| operands).filter_map(|operand| match operand {
                Operand::Block(block) => Some(*block),
                _ => None,
            });
        let falls_through = self.insts.last().is_none_or(|it| !is(it.0, Traits::BARRIER));
        let mut successors = Vec::new();
        for edge in targets.chain(next.filter(|_| falls_through)).map(Successor::new) {
            if !successors.contains(&edge) {
                successors.push(edge);
            }
        }
        successors
    }
}
