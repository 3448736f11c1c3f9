//! Puts a bare function to the engine, in one pass. This file has the blocks and edges.
//!
//! Each block parameter gets a *carrier*, a virtual register that is live only on the edges into
//! its block. That makes the copies for one edge parallel, and harmless to the others. They cost
//! nothing in the end, since the engine takes a copy as a new name for a value.
//!
//! ```text
//!     branch b1(x, y)              c = ASSIGN x;  d = ASSIGN y
//!   b1(p, q):              =>    b1:
//!     ...                          p = ASSIGN c;  q = ASSIGN d;  ...
//! ```
//!
//! A branch that has no operands is left out, since the block's edges say all there is to say.
//!
//! An edge gets a *stub*, a block of its own after all the others, if its copies cannot go ahead
//! of the branch: where the branch has results, or another of its edges has the same target.

use super::function::Edge;
use super::machine::{Tables, whole};
use super::opcodes::{ASSIGN, GOTO};
use super::operands::Pending;
use super::{Function, Machine, RegSet};
use crate::ir::{self, BlockId, Flags, InstId, RegOperand, Register, Span, Successor, VReg};
use crate::prelude::*;
use crate::tables::{BankId, ClassId, OpcodeId, Traits};
use crate::{Entity, Error, Malformed};

/// How much likelier an edge is than one to a cold block.
const WARM_WEIGHT: u32 = 1000;

/// A function as the engine takes it, and the way back. Its memory serves one after another.
#[derive(Debug, Default)]
pub(super) struct Lowered {
    pub function: ir::Function,
    /// For each of its instructions.
    pub sites: Vec<Site>,
    /// The bytes at the start of the frame that hold the operands which are on the stack.
    pub operand_area: u32,
    /// Its mask for each set of clobbers.
    pub masks: FxHashMap<RegSet, ir::MaskId>,
    /// The operands of the instruction being lowered.
    pub operands: Vec<ir::Operand>,
    /// What must follow it, last first.
    pub results: Vec<Pending>,
    /// For each virtual register, the number of the last instruction or block to write it.
    writers: Vec<u32>,
    /// For each block, the last one to have had an edge straight to it.
    entered_from: Vec<Option<BlockId>>,
    stubs: Vec<Stub>,
    stub_results: Vec<Pending>,
}

/// What an instruction of the engine's stands for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Site {
    pub inst: InstId,
    /// For the instruction itself, the operand that has changed places with its first. For what
    /// goes with it, the operand that this serves.
    pub operand: Option<u16>,
}

#[derive(Clone, Copy, Debug)]
struct Stub {
    branch: InstId,
    edge: Edge,
    results: Span,
}

pub(super) struct Lowerer<'a> {
    pub machine: &'static Tables,
    pub input: &'a Function,
    pub out: &'a mut Lowered,
}

impl Lowered {
    pub fn fill(&mut self, machine: Machine, input: &Function) -> Result<(), Error> {
        if input.blocks.is_empty() {
            return Err(Malformed::NoBlocks.into());
        }
        self.reset(machine.0, input);
        let mut lowerer = Lowerer { machine: machine.0, input, out: self };
        lowerer.declare_vregs()?;
        for block in (0..input.blocks.len()).map(BlockId::new) {
            lowerer.block(block)?;
        }
        (0..lowerer.out.stubs.len()).try_for_each(|stub| lowerer.stub(lowerer.out.stubs[stub]))
    }

    fn reset(&mut self, machine: &Tables, input: &Function) {
        let function = &mut self.function;
        function.setup.clone_from(&machine.setup);
        function.blocks.clear();
        function.insts.clear();
        function.operands.clear();
        function.vregs.clear();
        function.masks.clear();
        self.sites.clear();
        self.operand_area = 0;
        self.masks.clear();
        self.results.clear();
        self.writers.clear();
        self.writers.resize(input.vregs.len(), u32::MAX);
        self.entered_from.clear();
        self.entered_from.resize(input.blocks.len(), None);
        self.stubs.clear();
        self.stub_results.clear();
    }
}

#[inline]
pub(super) fn virtual_reg(vreg: VReg, flags: Flags) -> ir::Operand {
    ir::Operand::Reg(RegOperand::new(Register::Virtual(vreg), flags))
}

impl Lowerer<'_> {
    /// The caller's keep their numbers, and the carriers follow in the order of the parameters.
    fn declare_vregs(&mut self) -> Result<(), Error> {
        for &bank in &self.input.vregs {
            if bank.index() >= self.machine.banks.len() {
                return Err(Malformed::Unknown(Entity::Bank).into());
            }
            self.out.function.add_vreg(whole(bank));
        }
        for (number, block) in self.input.blocks.iter().enumerate() {
            for &param in &self.input.params[block.params.range()] {
                let bank = self.bank_written(param, self.input.insts.len() + number);
                self.temporary(whole(bank.map_err(|kind| kind.in_block(BlockId::new(number)))?));
            }
        }
        Ok(())
    }

    fn carrier(&self, param: usize) -> VReg {
        VReg::new(self.input.vregs.len() + param)
    }

    fn block(&mut self, id: BlockId) -> Result<(), Error> {
        let block = &self.input.blocks[id];
        let mut insts = block.insts.range().map(InstId::new);
        let branch = insts.next_back();
        let branch = branch.ok_or_else(|| Malformed::EmptyBlock.in_block(id))?;
        if id.index() == 0 && !block.params.is_empty() {
            return Err(Malformed::EntryParameters.in_block(id));
        }
        self.out.function.add_block();
        let site = Site { inst: InstId::new(block.insts.range().start), operand: None };
        for param in block.params.range() {
            self.assign(site, self.input.params[param], self.carrier(param));
        }
        for inst in insts {
            self.instruction(inst)?;
            while let Some(result) = self.out.results.pop() {
                self.collect(inst, result);
            }
        }
        self.branch(id, branch)
    }

    fn branch(&mut self, from: BlockId, branch: InstId) -> Result<(), Error> {
        let (input, first_stub) = (self.input, self.out.stubs.len());
        let has_results = input.operands_of(branch).iter().any(|operand| operand.is_def);
        let edges = input.edges_of(from);
        let is_cold = |edge: &Edge| input.blocks.get(edge.to.index()).is_some_and(|to| to.is_cold);
        let knows_cold = edges.iter().any(is_cold) && edges.iter().any(|it| it.weight.is_none());
        let mut successors = Vec::with_capacity(edges.len());
        for &edge in edges {
            let last = self.out.entered_from.get_mut(edge.to.index());
            let last = last.ok_or_else(|| Malformed::Unknown(Entity::Block).at(branch))?;
            let block = if has_results || last.replace(from) == Some(from) {
                self.out.stubs.push(Stub { branch, edge, results: Span::default() });
                BlockId::new(input.blocks.len() + self.out.stubs.len() - 1)
            } else {
                self.pass_arguments(branch, edge)?;
                edge.to
            };
            let by_heat = knows_cold.then(|| if is_cold(&edge) { 1 } else { WARM_WEIGHT });
            successors.push(Successor { weight: by_heat.or(edge.weight), ..Successor::new(block) });
        }
        self.out.function.blocks[from].successors = successors;
        if input.only_branches(from) {
            return Ok(());
        }
        self.instruction(branch)?;
        let Lowered { function, results, stubs, stub_results, .. } = self.out;
        let results = Span::append(stub_results, results.drain(..).rev());
        stubs[first_stub..].iter_mut().for_each(|stub| stub.results = results);
        let last = function.insts.len() - 1;
        function.insts[last].traits |= Traits::TERMINATOR | Traits::BARRIER;
        Ok(())
    }

    fn stub(&mut self, Stub { branch, edge, results }: Stub) -> Result<(), Error> {
        let block = self.out.function.add_block();
        self.out.function.blocks[block].successors.push(Successor::new(edge.to));
        results.range().for_each(|result| self.collect(branch, self.out.stub_results[result]));
        self.pass_arguments(branch, edge)?;
        self.emit(Site { inst: branch, operand: None }, GOTO, [ir::Operand::Block(edge.to)]);
        Ok(())
    }

    #[inline]
    fn pass_arguments(&mut self, branch: InstId, edge: Edge) -> Result<(), Error> {
        let (to, params) = (edge.to, self.input.blocks[edge.to].params);
        if edge.args.len() != params.len() {
            let param = edge.args.len().min(params.len());
            return Err(match param < params.len() {
                true => Malformed::MissingArgument { to, param }.at(branch),
                false => Malformed::ExtraArgument { to, param }.at(branch),
            });
        }
        for (&arg, param) in self.input.args[edge.args.range()].iter().zip(params.range()) {
            let bank = self.bank(arg).map_err(|kind| kind.at(branch))?;
            if bank != self.input.vregs[self.input.params[param]] {
                return Err(Malformed::WrongKind.at(branch));
            }
            self.assign(Site { inst: branch, operand: None }, self.carrier(param), arg);
        }
        Ok(())
    }

    #[inline]
    pub fn bank(&self, vreg: VReg) -> Result<BankId, Malformed> {
        let bank = self.input.vregs.get(vreg.index()).copied();
        bank.ok_or(Malformed::Unknown(Entity::Value))
    }

    /// `writer` tells instructions and blocks apart, none of which may write `vreg` twice.
    #[inline]
    pub fn bank_written(&mut self, vreg: VReg, writer: usize) -> Result<BankId, Malformed> {
        let bank = self.bank(vreg)?;
        match core::mem::replace(&mut self.out.writers[vreg], writer as u32) == writer as u32 {
            true => Err(Malformed::WrittenTwice),
            false => Ok(bank),
        }
    }

    #[inline]
    pub fn temporary(&mut self, class: ClassId) -> VReg {
        self.out.function.add_vreg(class)
    }

    #[inline]
    fn assign(&mut self, site: Site, to: VReg, from: VReg) {
        self.emit(site, ASSIGN, [virtual_reg(to, Flags::DEF), virtual_reg(from, Flags::empty())]);
    }

    #[inline(always)]
    pub fn emit(
        &mut self,
        site: Site,
        opcode: OpcodeId,
        operands: impl IntoIterator<Item = ir::Operand>,
    ) {
        self.out.function.add_inst(&self.machine.target, Some(opcode), operands);
        self.out.sites.push(site);
    }
}
