//! Writes a block: its instructions, the copies around them, and its edges.

use super::edges::{self, Edges};
use super::fixed::Fixed;
use super::{located, numbers};
use crate::ir::{
    BlockId, Flags, Inst, InstId, Operand, RegOperand, Register, Span, Successor,
    USUAL_ENTRY_WEIGHT,
};
use crate::prelude::*;
use crate::tables::{Arg, OpcodeId, RegId, Role, Target, Traits};
use crate::typed::draft::{Binding, Description, Draft, DraftInst};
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
        let in_blocks: usize = draft
            .blocks
            .iter()
            .map(|it| it.arguments.len() + it.params.len() + it.passes.len())
            .sum();
        let copies = draft.bindings.len() + in_blocks;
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

    /// Writes the block that leads to each entry. No value lives in it, so it gets no code.
    pub fn fork(&mut self) -> Result<(), Error> {
        let (draft, place) = (self.draft, self.out.ir.add_block());
        for entry in [BlockId::new(0)].into_iter().chain(draft.entries.iter().copied()) {
            let weight = Some(if entry.index() == 0 { USUAL_ENTRY_WEIGHT } else { 1 });
            let edge = Successor { weight, ..Successor::new(self.place_of(entry)?) };
            self.out.ir.blocks[place].successors.push(edge);
            draft.blocks[entry].arguments.iter().for_each(|it| self.declare_live_in(it.reg));
        }
        self.note(Traits::TERMINATOR | Traits::BARRIER, [], Source::Fork);
        Ok(())
    }

    /// Appends an instruction that only tells the engine something.
    fn note(
        &mut self,
        traits: Traits,
        operands: impl IntoIterator<Item = Operand>,
        source: Source,
    ) {
        let operands = Span::append(&mut self.out.ir.operands, operands);
        self.out.ir.push_inst(Inst { opcode: None, traits, operands });
        self.out.sources.push(source);
    }

    fn declare_live_in(&mut self, reg: RegId) {
        let last = self.out.ir.blocks.len() - 1;
        let live_ins = &mut self.out.ir.blocks[last].live_ins;
        live_ins.extend((!live_ins.contains(&reg)).then_some(reg));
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
            if self.draft.entries.contains(&edge.block) {
                return Err(Malformed::EdgeToEntry(edge.block));
            }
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

    /// Takes over the block's parameters, an entry's arguments, or the outputs of the call before it.
    fn receive(&mut self, id: BlockId) -> Result<(), Error> {
        let (draft, block) = (self.draft, &self.draft.blocks[id]);
        if !block.params.is_empty() && draft.entries.contains(&id) {
            return Err(Malformed::EntryParameters.in_block(id));
        }
        for &Binding { reg, value } in &block.arguments {
            self.declare_live_in(reg);
            self.copy([value, physical(reg)], Source::Copy(id))?;
        }
        for &(number, value) in &block.homes {
            self.note(Traits::empty(), located::found(value), Source::Home(id, number));
        }
        if let Some(call) = block.follows {
            let outputs = draft.bindings[draft.insts[call].bindings.range()].iter();
            outputs.filter(|it| it.value.is_def()).for_each(|it| self.declare_live_in(it.reg));
            self.bind(call, true)?;
        }
        block.params.iter().try_for_each(|carrier| self.copy(carrier.deliver(), Source::Copy(id)))
    }

    fn body(&mut self, block: BlockId) -> Result<(), Error> {
        let draft = self.draft;
        let insts = draft.blocks[block].insts.unwrap_or_default().range();
        let leaves = Traits::TERMINATOR | Traits::LEAVES;
        let branches = insts.clone().find(|&inst| draft.insts[inst].traits.intersects(leaves));
        let branches = branches.unwrap_or(insts.end);

        let mut descriptions = draft.blocks[block].descriptions.iter().peekable();
        for inst in insts.start..branches {
            while let Some(description) = descriptions.next_if(|it| it.ahead_of <= inst) {
                self.describe(block, description)?;
            }
            self.pushed(InstId::new(inst))?;
        }
        descriptions.try_for_each(|description| self.describe(block, description))?;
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

    fn describe(&mut self, block: BlockId, it: &Description) -> Result<(), Error> {
        self.fixed.admit(it.value, None).map_err(|fault| fault.in_block(block))?;
        self.note(Traits::DEBUG, [Operand::Reg(it.value)], Source::Description(block, it.variable));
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
        let passes_a_root =
            draft.located[inst.located.range()].iter().any(|it| it.is_def() && is_passed(it));
        if position.is_none() && !passes_a_root {
            return Ok(());
        }
        let cause = "a block argument that a terminator writes".to_owned();
        Err(Error { operand: position, ..ErrorKind::Unsupported(cause).at(branch) })
    }

    fn pushed(&mut self, id: InstId) -> Result<(), Error> {
        let draft = self.draft;
        let DraftInst { opcode, traits, operands, bindings, located, mask, landing } =
            draft.insts[id];
        let bindings = &draft.bindings[bindings.range()];
        if landing.is_some() && mask.is_none() {
            return Err(
                ErrorKind::Unsupported("a handler for what is not a call".to_owned()).at(id)
            );
        }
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
        if !located.is_empty() {
            let ir = &mut self.out.ir;
            located::append(&mut ir.operands, &draft.located[located.range()]);
            ir.insts.last_mut().expect("it was just added").operands =
                Span::new(first, ir.operands.len());
        }

        let implicit = &self.out.ir.operands[first + operands.len()..];
        self.fixed.step(implicit).map_err(|(position, reg)| Error {
            operand_name: Some(self.target.regs[reg].name),
            ..Malformed::UseWithoutDef.at_operand(id, operands.len() + position)
        })?;
        let Some(landing) = landing.and_then(|it| self.places[it]) else {
            return self.bind(id, true);
        };
        self.out.landings.push((BlockId::new(self.out.ir.blocks.len() - 1), landing));
        Ok(())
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
            Operand::Slot(_) | Operand::Displaced(..) | Operand::Constant(_) => {
                Err(Malformed::AllocatedOperand)
            }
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
