//! Lowers blocks, their parameters and their edges.
//!
//! Parameters go by [`Carrier`]s. A branch that has no operands is left out, since the block's
//! edges say all there is to say.
//!
//! An edge gets a *stub*, a block of its own after all the others, if its copies cannot go ahead
//! of the branch: where the branch has results, or another of its edges has the same target.
//!
//! With several entries, block 0 only leads to them, and the caller's first block follows its last.

use super::insts::{InstBuffers, Insts, Pending};
use super::lowered::{Lowered, Site};
use super::outline;
use crate::bare::function::Edge;
use crate::bare::machine::whole;
use crate::bare::opcodes::{ASSIGN, FORK, GOTO};
use crate::bare::{Function, Machine};
use crate::ir::{
    BlockId, Carrier, Flags, InstId, Operand, RegOperand, Span, Successor, USUAL_ENTRY_WEIGHT,
    VirtualReg,
};
use crate::prelude::*;
use crate::{Entity, Error, Malformed};

/// How much likelier an edge is than one to a cold block.
const WARM_WEIGHT: u32 = 1000;

/// The memory that lowering works in.
#[derive(Debug, Default)]
pub(in crate::bare) struct Lowerer {
    insts: InstBuffers,
    edges: EdgeBuffers,
    has_way_in: Vec<bool>,
}

#[derive(Debug, Default)]
struct EdgeBuffers {
    /// For each parameter of the function's blocks.
    carriers: Vec<Carrier>,
    /// For each block, the last one to have had an edge straight to it.
    entered_from: Vec<Option<BlockId>>,
    stubs: Vec<Stub>,
    stub_results: Vec<Pending>,
}

#[derive(Clone, Copy, Debug)]
struct Stub {
    branch: InstId,
    edge: Edge,
    /// The results of the branch, among [`EdgeBuffers::stub_results`].
    results: Span,
}

struct Blocks<'a> {
    input: &'a Function,
    insts: Insts<'a>,
    edges: &'a mut EdgeBuffers,
    first_stub: usize,
}

impl Lowerer {
    /// Replaces what `out` holds with `input`.
    pub fn lower(
        &mut self,
        machine: Machine,
        input: &Function,
        out: &mut Lowered,
    ) -> Result<(), Error> {
        outline::check(machine.0, input, &mut self.has_way_in)?;
        let (count, forks) = (input.blocks.len(), !input.entries.is_empty());
        let first_stub = count + usize::from(forks);
        out.clear();
        out.resize_blocks(first_stub);
        out.function.setup.is_hurried = input.is_hurried;
        out.operand_area = input.reserved_bytes.into();
        out.first_block = BlockId::new(if forks { count } else { 0 });
        self.edges.reset(count);
        let insts = Insts::new(machine.0, input, &mut self.insts, out);
        let mut blocks = Blocks { input, insts, edges: &mut self.edges, first_stub };
        blocks.declare_vregs(machine)?;
        if forks {
            blocks.fork();
        }
        let order = (usize::from(forks)..count).chain(forks.then_some(0));
        order.map(BlockId::new).try_for_each(|block| blocks.block(block))?;
        let stubs = blocks.edges.stubs.len();
        blocks.insts.out.resize_blocks(first_stub + stubs);
        (0..stubs).try_for_each(|stub| blocks.stub(stub))
    }
}

impl EdgeBuffers {
    fn reset(&mut self, blocks: usize) {
        self.carriers.clear();
        self.entered_from.clear();
        self.entered_from.resize(blocks, None);
        self.stubs.clear();
        self.stub_results.clear();
    }
}

impl Blocks<'_> {
    /// The caller's virtual registers keep their numbers, and the carriers follow.
    fn declare_vregs(&mut self, machine: Machine) -> Result<(), Error> {
        let input = self.input;
        if input.vregs.iter().any(|bank| bank.index() >= machine.0.banks.len()) {
            return Err(Malformed::Unknown(Entity::Bank).into());
        }
        let vregs = input.vregs.iter().map(|&it| VirtualReg { class: whole(it), preferred: None });
        self.insts.out.function.vregs.extend(vregs);
        for (number, block) in input.blocks.iter().enumerate() {
            for &param in &input.params[block.params.range()] {
                let written = self.insts.bank_written(param, input.insts.len() + number);
                written.map_err(|kind| kind.in_block(BlockId::new(number)))?;
                self.edges.carriers.push(Carrier::new(&mut self.insts.out.function, param.into()));
            }
        }
        Ok(input.tracked.iter().try_for_each(|&vreg| self.insts.bank(vreg).map(drop))?)
    }

    fn fork(&mut self) {
        let (block, start) = (BlockId::new(0), self.open(BlockId::new(0)));
        for entry in self.input.all_entries() {
            let weight = Some(if entry.index() == 0 { USUAL_ENTRY_WEIGHT } else { 1 });
            let successor = Successor { weight, ..Successor::new(self.insts.out.block_for(entry)) };
            self.insts.out.function.blocks[block].successors.push(successor);
        }
        self.insts.out.emit(Site { inst: InstId::new(0), operand: None }, FORK, []);
        self.close(block, start);
    }

    fn block(&mut self, id: BlockId) -> Result<(), Error> {
        let block = &self.input.blocks[id];
        let mut insts = block.insts.range().map(InstId::new);
        let branch = insts.next_back().expect("no block is empty");
        if id.index() == 0 && !block.params.is_empty() {
            return Err(Malformed::EntryParameters.in_block(id));
        }
        let own = self.insts.out.block_for(id);
        let start = self.open(own);
        for param in block.params.range() {
            self.copy(InstId::new(block.insts.range().start), self.edges.carriers[param].deliver());
        }
        insts.try_for_each(|inst| self.insts.instruction(inst))?;
        self.branch(id, branch)?;
        self.close(own, start);
        Ok(())
    }

    fn branch(&mut self, from: BlockId, branch: InstId) -> Result<(), Error> {
        let (input, first_stub) = (self.input, self.edges.stubs.len());
        let has_results = input.operands_of(branch).iter().any(|operand| operand.is_def)
            || input.roots_of(branch).next().is_some();
        let (edges, own) = (input.edges_of(from), self.insts.out.block_for(from));
        let is_cold = |edge: &Edge| input.blocks.get(edge.to.index()).is_some_and(|to| to.is_cold);
        let knows_cold = edges.iter().any(is_cold) && edges.iter().any(|it| it.weight.is_none());
        for &edge in edges {
            let last = self.edges.entered_from.get_mut(edge.to.index());
            let last = last.ok_or_else(|| Malformed::Unknown(Entity::Block).at(branch))?;
            let block = if has_results || last.replace(from) == Some(from) {
                self.edges.stubs.push(Stub { branch, edge, results: Span::default() });
                BlockId::new(self.first_stub + self.edges.stubs.len() - 1)
            } else {
                self.pass_arguments(branch, edge)?;
                self.insts.out.block_for(edge.to)
            };
            let by_heat = knows_cold.then(|| if is_cold(&edge) { 1 } else { WARM_WEIGHT });
            let successor = Successor { weight: by_heat.or(edge.weight), ..Successor::new(block) };
            self.insts.out.function.blocks[own].successors.push(successor);
        }
        if !input.only_branches(from) {
            let results = self.insts.terminator(branch, &mut self.edges.stub_results)?;
            self.edges.stubs[first_stub..].iter_mut().for_each(|stub| stub.results = results);
        }
        Ok(())
    }

    fn stub(&mut self, number: usize) -> Result<(), Error> {
        let Stub { branch, edge, results } = self.edges.stubs[number];
        let (id, to) = (BlockId::new(self.first_stub + number), self.insts.out.block_for(edge.to));
        let start = self.open(id);
        self.insts.out.function.blocks[id].successors.push(Successor::new(to));
        for &result in &self.edges.stub_results[results.range()] {
            self.insts.collect(branch, result);
        }
        self.pass_arguments(branch, edge)?;
        self.insts.out.emit(Site { inst: branch, operand: None }, GOTO, [Operand::Block(to)]);
        self.close(id, start);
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
            let bank = self.insts.bank(arg).map_err(|kind| kind.at(branch))?;
            if bank != self.input.vregs[self.input.params[param]] {
                return Err(Malformed::WrongKind.at(branch));
            }
            let argument = RegOperand::whole(arg.into(), Flags::empty());
            self.copy(branch, self.edges.carriers[param].fill(argument));
        }
        Ok(())
    }

    /// Takes away a block's old edges, and returns the position of its first instruction.
    #[inline]
    fn open(&mut self, block: BlockId) -> usize {
        let function = &mut self.insts.out.function;
        function.blocks[block].successors.clear();
        function.insts.len()
    }

    /// Gives a block the instructions from `start` on.
    #[inline]
    fn close(&mut self, block: BlockId, start: usize) {
        let function = &mut self.insts.out.function;
        function.blocks[block].insts = Span::new(start, function.insts.len());
    }

    #[inline]
    fn copy(&mut self, inst: InstId, operands: [RegOperand; 2]) {
        self.insts.out.emit(Site { inst, operand: None }, ASSIGN, operands.map(Operand::Reg));
    }
}
