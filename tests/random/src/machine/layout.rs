//! Writes a program out as blocks.

use regalloc_core::ir::{BlockId, Flags, Function, Operand, RegOperand, Register, Successor};
use regalloc_core::tables::OpcodeId;
use regalloc_random::{Edge, Exit};

use super::vocabulary::{Code, Program};
use super::{Machine, Registers};

type Item = regalloc_random::Item<Code>;

struct Layout {
    machine: &'static Machine,
    function: Function,
    block: BlockId,
    /// The first block of each region.
    starts: Vec<BlockId>,
    /// The block has written the flags, so it may read them.
    has_flags: bool,
}

pub fn lay_out(machine: &'static Machine, program: &Program) -> Function {
    let mut next = 0;
    let mut function = Function::new("random", machine.setup.clone());
    function.returns_twice = program.returns_twice;
    program.kinds.iter().for_each(|&it| _ = function.add_vreg(machine.registers.class_of(it)));
    machine.target.masks.iter().for_each(|mask| _ = function.add_mask(mask.name, mask.preserved));
    let starts = program.regions.iter().map(|region| {
        let start = BlockId::new(next);
        next += 1 + blocks_within(&region.items);
        start
    });
    let mut layout = Layout {
        machine,
        function,
        block: BlockId::new(0),
        starts: starts.collect(),
        has_flags: false,
    };
    for region in &program.regions {
        layout.start_block();
        layout.items(&region.items);
        let Some((exit, code)) = &region.ending else { continue };
        layout.code(code, &[]);
        for &Edge { to, weight, .. } in &region.edges {
            let mut edge = Successor::new(layout.starts[to]);
            (edge.weight, edge.splittable) = (weight, *exit != Exit::Dispatch);
            layout.function.blocks[layout.block].successors.push(edge);
        }
    }
    layout.function
}

fn blocks_within(items: &[Item]) -> usize {
    items.iter().flat_map(|item| &item.1).map(|body| 2 + blocks_within(body)).sum()
}

impl Layout {
    fn start_block(&mut self) {
        (self.block, self.has_flags) = (self.function.add_block(), false);
    }

    fn items(&mut self, items: &[Item]) {
        items.iter().for_each(|item| self.code(&item.0, &item.1));
    }

    fn code(&mut self, code: &Code, bodies: &[Vec<Item>]) {
        match code {
            Code::Insts(insts) => insts.iter().for_each(|it| self.of_region(it.0, &it.1)),
            Code::Branch => self.divergent(&bodies[0], false),
            Code::Loop => self.divergent(&bodies[0], true),
        }
    }

    fn divergent(&mut self, inner: &[Item], is_loop: bool) {
        let (registers, threads) =
            (&self.machine.registers, self.machine.opcodes.threads.expect("a bank is masked"));
        let saved =
            self.function.add_vreg(registers.class_of(registers.whole_shape(Registers::SCALARS)));
        let saved = |flags| Operand::Reg(RegOperand::new(Register::Virtual(saved), flags));
        let number = Operand::Imm(-(self.block.index() as i64) - 1);
        let first = BlockId::new(self.block.index() + 1);
        let join = BlockId::new(first.index() + 1 + blocks_within(inner));

        self.inst(threads.save, &[saved(Flags::DEF), number]);
        self.leave((!is_loop).then_some((threads.if_none, join)), number);
        self.items(inner);
        self.leave(is_loop.then_some((threads.if_any, first)), number);
        self.inst(threads.wake, &[saved(Flags::empty()), number]);
    }

    /// Falls into a new block, after parking some threads for a `branch` on the mask.
    fn leave(&mut self, branch: Option<(OpcodeId, BlockId)>, number: Operand) {
        if let Some(((opcode, to), threads)) = branch.zip(self.machine.opcodes.threads) {
            self.inst(threads.narrow, &[number]);
            self.inst(opcode, &[Operand::Block(to)]);
        }
        let targets =
            branch.map(|it| it.1).into_iter().chain([BlockId::new(self.block.index() + 1)]);
        self.function.blocks[self.block].successors.extend(targets.map(Successor::new));
        self.start_block();
    }

    fn of_region(&mut self, opcode: OpcodeId, operands: &[Operand]) {
        let resolve = |&operand: &Operand| match operand {
            Operand::Block(region) => Operand::Block(self.starts[region.index()]),
            other => other,
        };
        self.inst(opcode, &operands.iter().map(resolve).collect::<Vec<_>>());
    }

    /// Adds the implicit operands.
    fn inst(&mut self, opcode: OpcodeId, operands: &[Operand]) {
        let (info, flags) = (&self.machine.target.opcodes[opcode], self.machine.registers.flags);
        let defs = info
            .implicit_defs
            .iter()
            .map(|&reg| Operand::physical(reg, Flags::IMPLICIT | Flags::DEF));
        let unwritten =
            |reg| if reg == flags && !self.has_flags { Flags::UNDEF } else { Flags::empty() };
        let uses = info
            .implicit_uses
            .iter()
            .map(|&reg| Operand::physical(reg, Flags::IMPLICIT | unwritten(reg)));
        self.function.add_inst(
            self.machine.target,
            Some(opcode),
            operands.iter().copied().chain(defs).chain(uses),
        );
        self.has_flags &= !operands.iter().any(|operand| matches!(operand, Operand::Mask(_)));
        self.has_flags |= info.implicit_defs.contains(&flags);
    }
}
