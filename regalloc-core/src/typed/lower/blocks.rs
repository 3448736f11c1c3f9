//! Writes a block: its instructions, the copies around them, and its edges.

use super::edges::{self, Edges};
use super::fixed::Fixed;
use super::numbers;
use crate::ir::{BlockId, Flags, Inst, InstId, Operand, RegOperand, Register, Span};
use crate::prelude::*;
use crate::tables::{Arg, OpcodeId, RegId, Role, Target, Traits};
use crate::typed::draft::{Binding, Draft, DraftInst};
use crate::typed::function::{Lowered, Source};
use crate::{Entity, Error, ErrorKind, Malformed};

pub(super) struct Lowering<'a> {
    target: &'static Target,
    copy: Option<OpcodeId>,
    draft: &'a Draft,
    /// The place in the layout of each of the caller's blocks, if it was begun.
    places: Vec<Option<BlockId>>,
    edges: Edges,
    fixed: Fixed,
    pub out: Lowered,
}

fn physical(reg: RegId) -> RegOperand {
    RegOperand::new(Register::Physical(reg), Flags::empty())
}

impl<'a> Lowering<'a> {
    pub fn new(
        target: &'static Target,
        copy: Option<OpcodeId>,
        draft: &'a Draft,
        places: Vec<Option<BlockId>>,
        out: Lowered,
    ) -> Self {
        let (edges, fixed) = (Edges::new(draft.blocks.len()), Fixed::new(target, &out.ir));
        let mut lowering = Self { target, copy, draft, places, edges, fixed, out };
        lowering.reserve();
        lowering
    }

    /// Makes room for the usual case, in which an instruction has about one implicit operand.
    fn reserve(&mut self) {
        let draft = self.draft;
        let in_blocks: usize =
            draft.blocks.iter().map(|it| it.params.len() + it.passes.len()).sum();
        let copies = draft.arguments.len() + draft.bindings.len() + in_blocks;
        let insts = draft.insts.len() + copies;
        self.out.sources.reserve(insts);
        self.out.ir.insts.reserve(insts);
        self.out.ir.operands.reserve(draft.writer.operands.len() + insts + 2 * copies);
        self.out.ir.blocks.reserve(draft.order.len());
    }

    /// `next` is the block that was begun after it.
    pub fn block(&mut self, block: BlockId, next: Option<BlockId>) -> Result<(), Error> {
        let place = self.out.ir.add_block();
        self.fixed.forget_all();
        self.receive(block)?;
        self.body(block)?;
        let falls_into = edges::fall_through(self.draft, block, next)?;
        let next_place = BlockId::new(place.index() + 1);
        if let Some(to) = falls_into.and_then(|to| self.places[to]).filter(|&to| to != next_place) {
            self.jump(block, to);
        }
        self.connect(block, place, falls_into).map_err(|fault| fault.in_block(block))
    }

    fn place_of(&self, block: BlockId) -> Result<BlockId, Malformed> {
        self.places[block].ok_or(Malformed::NeverBegun(block))
    }

    /// Hands the edges and the jump table over, with blocks numbered by their places.
    fn connect(
        &mut self,
        block: BlockId,
        place: BlockId,
        falls_into: Option<BlockId>,
    ) -> Result<(), Malformed> {
        let mut successors = self.edges.successors(self.draft, block, falls_into)?;
        for edge in &mut successors {
            edge.block = self.place_of(edge.block)?;
        }
        self.out.ir.blocks[place].successors = successors;
        let table = &self.draft.blocks[block].table;
        if !table.is_empty() {
            let entries = table.iter().map(|&to| self.place_of(to)).collect::<Result<_, _>>()?;
            self.out.tables.push((place, entries));
        }
        Ok(())
    }

    /// Takes over the block's parameters, or the function's arguments.
    fn receive(&mut self, block: BlockId) -> Result<(), Error> {
        let draft = self.draft;
        for &Binding { reg, value } in draft.arguments.iter().filter(|_| block.index() == 0) {
            let live_ins = &mut self.out.ir.blocks[0].live_ins;
            live_ins.extend((!live_ins.contains(&reg)).then_some(reg));
            self.copy([value, physical(reg)], Source::Copy(block))?;
        }
        for carrier in &draft.blocks[block].params {
            self.copy(carrier.deliver(), Source::Copy(block))?;
        }
        Ok(())
    }

    fn body(&mut self, block: BlockId) -> Result<(), Error> {
        let draft = self.draft;
        let insts = draft.blocks[block].insts.unwrap_or_default().range();
        let leaves = Traits::TERMINATOR | Traits::LEAVES;
        let branches = insts.clone().find(|&inst| draft.insts[inst].traits.intersects(leaves));
        let branches = branches.unwrap_or(insts.end);

        (insts.start..branches).try_for_each(|inst| self.pushed(InstId::new(inst)))?;
        for pass in &draft.blocks[block].passes {
            let carrier = draft.blocks[pass.to].params[pass.param];
            self.fixed.admit(pass.value, None).map_err(|fault| fault.in_block(block))?;
            self.copy(carrier.fill(pass.value), Source::Copy(block))?;
        }
        for inst in (branches..insts.end).map(InstId::new) {
            self.pushed(inst)?;
            self.refuse_passing_a_result(block, inst)?;
        }
        Ok(())
    }

    /// Arguments are read ahead of the branches, so they would miss what one of those writes.
    fn refuse_passing_a_result(&self, block: BlockId, branch: InstId) -> Result<(), Error> {
        let (draft, inst) = (self.draft, self.draft.insts[branch]);
        let roles = self.target.opcodes[inst.opcode].operands.iter().map(|it| it.role);
        let is_passed =
            |def: &RegOperand| draft.blocks[block].passes.iter().any(|it| it.value.reg == def.reg);
        let position = roles.zip(&draft.writer.operands[inst.operands.range()]).position(
            |it| matches!(it, (Role::Def | Role::EarlyDef, Operand::Reg(def)) if is_passed(def)),
        );
        position.map_or(Ok(()), |position| {
            let cause = "a block argument that a terminator writes".to_owned();
            Err(ErrorKind::Unsupported(cause).at_operand(branch, position))
        })
    }

    fn pushed(&mut self, id: InstId) -> Result<(), Error> {
        let draft = self.draft;
        let DraftInst { opcode, traits, operands, bindings, mask } = draft.insts[id];
        let bindings = &draft.bindings[bindings.range()];
        self.bind(id, false)?;

        let first = self.out.ir.operands.len();
        for (position, &operand) in draft.writer.operands[operands.range()].iter().enumerate() {
            let operand = self.described(opcode, position, operand);
            self.out.ir.operands.push(operand.map_err(|fault| fault.at_operand(id, position))?);
        }
        let flags = |binding: &Binding| Flags::IMPLICIT | (binding.value.flags & Flags::DEF);
        let fixed = bindings.iter().map(|binding| Operand::physical(binding.reg, flags(binding)));
        self.out.ir.operands.extend(fixed.chain(mask.map(Operand::Mask)));
        self.complete(opcode, traits, first, Source::Pushed(id));

        let implicit = &self.out.ir.operands[first + operands.len()..];
        self.fixed.step(implicit).map_err(|(position, reg)| Error {
            operand_name: Some(self.target.regs[reg].name),
            ..Malformed::UseWithoutDef.at_operand(id, operands.len() + position)
        })?;
        self.bind(id, true)
    }

    fn described(
        &self,
        opcode: OpcodeId,
        position: usize,
        operand: Operand,
    ) -> Result<Operand, Malformed> {
        let (described, mode) =
            (&self.target.opcodes[opcode].operands[position], self.out.ir.setup.mode);
        match operand {
            Operand::Imm(number) => {
                numbers::check(self.target, described, mode, number).map(|()| operand)
            }
            Operand::Block(to) => self.place_of(to).map(Operand::Block),
            Operand::Symbol(symbol) if !self.out.ir.has_symbol(symbol) => {
                Err(Malformed::Unknown(Entity::Symbol))
            }
            Operand::Slot(_) | Operand::Displaced(..) => Err(Malformed::AllocatedOperand),
            Operand::Reg(value @ RegOperand { reg: Register::Physical(_), .. }) => {
                self.fixed.admit(value, described.class(mode)).map(|()| operand)
            }
            _ => Ok(operand),
        }
    }

    /// Copies an instruction's inputs into their registers, or its outputs out of theirs.
    fn bind(&mut self, inst: InstId, outputs: bool) -> Result<(), Error> {
        let DraftInst { operands, bindings, .. } = self.draft.insts[inst];
        let bindings = self.draft.bindings[bindings.range()].iter().zip(operands.len()..);
        for (&Binding { reg, value }, operand) in bindings {
            if value.is_def() != outputs {
                continue;
            }
            self.fixed.admit(value, None).map_err(|fault| fault.at_operand(inst, operand))?;
            let (to, from) = if outputs { (value, physical(reg)) } else { (physical(reg), value) };
            self.copy([to, from], Source::Binding { inst, operand: operand as u32 })?;
            self.fixed.write(reg);
        }
        Ok(())
    }

    fn copy(&mut self, operands: [RegOperand; 2], source: Source) -> Result<(), Error> {
        let Some(opcode) = self.copy else {
            let cause = "arguments, inputs and outputs, as no opcode is marked `copy`";
            return Err(ErrorKind::Unsupported(cause.to_owned()).into());
        };
        let first = self.out.ir.operands.len();
        self.out.ir.operands.extend(operands.map(Operand::Reg));
        self.complete(opcode, self.target.opcodes[opcode].traits, first, source);
        Ok(())
    }

    fn jump(&mut self, block: BlockId, to: BlockId) {
        let (jump, first) =
            (self.target.jump_in(self.out.ir.setup.mode), self.out.ir.operands.len());
        self.out.ir.operands.extend(jump.args.iter().map(|arg| match *arg {
            Arg::Block => Operand::Block(to),
            Arg::Imm(number) => Operand::Imm(number),
            Arg::Reg(reg) => Operand::Reg(physical(reg)),
            _ => Operand::NoReg,
        }));
        let traits = self.target.opcodes[jump.opcode].traits;
        self.complete(jump.opcode, traits, first, Source::Jump(block));
    }

    /// Makes an instruction of the operands from `first` on, with what its opcode says of them.
    fn complete(&mut self, opcode: OpcodeId, traits: Traits, first: usize, source: Source) {
        let (info, ir) = (&self.target.opcodes[opcode], &mut self.out.ir);
        for (operand, described) in ir.operands[first..].iter_mut().zip(info.operands) {
            match (operand, described.role) {
                (Operand::Reg(reg), Role::Def) => reg.flags |= Flags::DEF,
                (Operand::Reg(reg), Role::EarlyDef) => {
                    reg.flags |= Flags::DEF | Flags::EARLY_CLOBBER;
                }
                _ => {}
            }
        }
        let stated = first + info.operands.len()..ir.operands.len();
        let defs = info.implicit_defs.iter().map(|&reg| (reg, Flags::IMPLICIT | Flags::DEF));
        for (reg, flags) in defs.chain(info.implicit_uses.iter().map(|&it| (it, Flags::IMPLICIT))) {
            let operand = Operand::physical(reg, flags);
            if !ir.operands[stated.clone()].contains(&operand) {
                ir.operands.push(operand);
            }
        }
        let operands = Span::new(first, ir.operands.len());
        ir.push_inst(Inst { opcode: Some(opcode), traits, operands });
        self.out.sources.push(source);
    }
}
