//! Lowers one instruction.
//!
//! Its operands keep their positions, except that one which may be a slot changes places with the
//! first. Whatever a plain virtual register cannot say is said by a copy ahead of the instruction
//! for a use, or behind it for a def:
//!
//! | Constraint | The operand becomes                   |
//! |------------|---------------------------------------|
//! | `Fixed`    | that physical register                |
//! | `Within`   | a temporary of the subset's class     |
//! | `Stack`    | its offset in the frame, as a number  |
//! | `Home`     | likewise                              |
//!
//! A late use gets a def of its own that nothing reads, which keeps the others out of its register.

use smallvec::SmallVec;

use super::located;
use super::lowered::{Lowered, Site};
use crate::bare::machine::{Tables, whole};
use crate::bare::opcodes::{ASSIGN, CONSTANT, FETCH, INST, INST_READING, INST_WRITING, STASH};
use crate::bare::{Constraint, Function, Operand, RegSet, VReg, conflicts};
use crate::ir::{self, BlockId, Flags, InstId, RegOperand, Register, Span};
use crate::prelude::*;
use crate::tables::{BankId, OpcodeId, RegId, Traits};
use crate::{Conflict, Entity, Error, ErrorKind, Malformed};

/// The memory that [`Insts`] works in.
#[derive(Debug, Default)]
pub(super) struct InstBuffers {
    /// The operands of the instruction being lowered.
    operands: Vec<ir::Operand>,
    /// The results that must be collected after that instruction, last first.
    results: Vec<Pending>,
    /// For each virtual register, the number of the last instruction or block to write it.
    writers: Vec<u32>,
}

/// Appends the instructions of one function to `out`.
pub(super) struct Insts<'a> {
    machine: &'static Tables,
    input: &'a Function,
    buffers: &'a mut InstBuffers,
    pub out: &'a mut Lowered,
}

/// A result that is yet to be taken from where its instruction left it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pending {
    position: u16,
    from: ir::Operand,
}

/// The instruction being lowered.
struct Draft<'a> {
    inst: InstId,
    operands: &'a [Operand],
    /// The operand that may be a slot.
    foldable: Option<u16>,
    /// Where its operands on the stack end.
    stack_bytes: u32,
    /// For each bank that has been asked, the registers that its other operands leave over.
    spare: SmallVec<[(BankId, usize); 4]>,
    has_fixed: bool,
    has_ties: bool,
}

impl<'a> Insts<'a> {
    pub fn new(
        machine: &'static Tables,
        input: &'a Function,
        buffers: &'a mut InstBuffers,
        out: &'a mut Lowered,
    ) -> Self {
        buffers.results.clear();
        buffers.writers.clear();
        buffers.writers.resize(input.vregs.len(), u32::MAX);
        Self { machine, input, buffers, out }
    }

    /// Lowers an instruction that does not end its block, and collects its results.
    #[inline(always)]
    pub fn instruction(&mut self, inst: InstId) -> Result<(), Error> {
        if !self.plain_instruction(inst) {
            self.any_instruction(inst)?;
            while let Some(result) = self.buffers.results.pop() {
                self.collect(inst, result);
            }
        }
        Ok(())
    }

    /// Lowers the last instruction of a block. Nothing may follow it there, so its results are
    /// appended to `results` for its edges to collect.
    pub fn terminator(&mut self, inst: InstId, results: &mut Vec<Pending>) -> Result<Span, Error> {
        if !self.plain_instruction(inst) {
            self.any_instruction(inst)?;
        }
        let last = self.out.function.insts.len() - 1;
        self.out.function.insts[last].traits |= Traits::TERMINATOR | Traits::BARRIER;
        Ok(Span::append(results, self.buffers.results.drain(..).rev()))
    }

    #[inline]
    pub fn bank(&self, vreg: VReg) -> Result<BankId, Malformed> {
        if !vreg.suits(self.input.edition) {
            return Err(Malformed::Stale);
        }
        let bank = self.input.vregs.get(vreg.index()).copied();
        bank.ok_or(Malformed::Unknown(Entity::Value))
    }

    /// `writer` tells instructions and blocks apart, none of which may write `vreg` twice.
    #[inline]
    pub fn bank_written(&mut self, vreg: VReg, writer: usize) -> Result<BankId, Malformed> {
        let bank = self.bank(vreg)?;
        match core::mem::replace(&mut self.buffers.writers[vreg], writer as u32) == writer as u32 {
            true => Err(Malformed::WrittenTwice),
            false => Ok(bank),
        }
    }

    /// Most instructions read some registers and write at most one, which may reuse another.
    /// Returns false, having changed nothing, for any other.
    #[inline(always)]
    fn plain_instruction(&mut self, inst: InstId) -> bool {
        let (info, banks) = (self.input.insts[inst], &self.input.vregs[..]);
        let operands = self.input.operands_of(inst);
        let (mut defs, mut tie) = (0, None);
        for (position, operand) in operands.iter().enumerate() {
            defs += usize::from(operand.is_def);
            match operand.constraint {
                _ if operand.is_exclusive || operand.vreg.index() >= banks.len() => return false,
                _ if !operand.vreg.suits(self.input.edition) => return false,
                Constraint::Register => {}
                Constraint::Reuse(read) if operand.is_def => tie = Some((read.into(), position)),
                _ => return false,
            }
        }
        let is_sound = |(read, def): (usize, usize)| {
            let is_alike = |it: &Operand| banks[it.vreg] == banks[operands[def].vreg];
            read != def && def <= u8::MAX.into() && operands.get(read).is_some_and(is_alike)
        };
        if defs > 1
            || info.clobbers.is_some()
            || info.is_constant | info.locates
            || !tie.is_none_or(is_sound)
        {
            return false;
        }
        let start = self.out.function.operands.len();
        let flags = |it: &Operand| if it.is_def { Flags::DEF } else { Flags::empty() };
        let lowered = operands.iter().map(|it| virtual_reg(it.vreg, flags(it)));
        self.out.emit(Site { inst, operand: None }, INST, lowered);
        if let Some((read, def)) = tie
            && let ir::Operand::Reg(read) = &mut self.out.function.operands[start + read]
        {
            read.tied_to = Some(def as u8);
        }
        true
    }

    fn any_instruction(&mut self, inst: InstId) -> Result<(), Error> {
        let operands = self.input.operands_of(inst);
        let Ok(count) = u16::try_from(operands.len()) else {
            return Err(ErrorKind::Unsupported("over 65,535 operands".to_owned()).at(inst));
        };
        let mut draft = Draft {
            inst,
            operands,
            foldable: None,
            stack_bytes: self.input.reserved_bytes.into(),
            spare: SmallVec::new(),
            has_fixed: false,
            has_ties: false,
        };
        self.buffers.operands.clear();
        for position in 0..count {
            let lowered = self.operand(&mut draft, position);
            self.buffers
                .operands
                .push(lowered.map_err(|kind| kind.at_operand(inst, position.into()))?);
        }
        if draft.stack_bytes > self.input.reserved_bytes.into() || draft.has_fixed {
            self.stage(&draft)?;
        }
        if draft.has_ties {
            self.tie(&draft)?;
        }
        self.finish(&draft)
    }

    #[inline]
    fn operand(&mut self, draft: &mut Draft, position: u16) -> Result<ir::Operand, ErrorKind> {
        let operand = draft.operands[usize::from(position)];
        let (bank, flags) = match operand {
            Operand { vreg, is_def: false, is_exclusive, .. } => {
                draft.has_ties |= is_exclusive;
                (self.bank(vreg)?, Flags::empty())
            }
            Operand { vreg, is_exclusive, .. } => {
                let early = if is_exclusive { Flags::EARLY_CLOBBER } else { Flags::empty() };
                (self.bank_written(vreg, draft.inst.index())?, Flags::DEF | early)
            }
        };
        let (lowered, is_copy) = match operand.constraint {
            Constraint::Register => return Ok(virtual_reg(operand.vreg, flags)),
            _ => self.constrained(draft, position, bank, flags)?,
        };
        if is_copy && operand.is_def {
            self.buffers.results.push(Pending { position, from: lowered });
        }
        Ok(lowered)
    }

    /// Also says whether the operand has become a copy of its value.
    fn constrained(
        &mut self,
        draft: &mut Draft,
        position: u16,
        bank: BankId,
        flags: Flags,
    ) -> Result<(ir::Operand, bool), ErrorKind> {
        let operand = draft.operands[usize::from(position)];
        let itself = (virtual_reg(operand.vreg, flags), false);
        let copy = match conflicts::resolve(self.input, draft.operands, operand)? {
            Constraint::Register => return Ok(itself),
            Constraint::Reuse(_) => {
                draft.has_ties = true;
                return Ok(itself);
            }
            Constraint::Anywhere if self.finds_register(draft, position, bank) => {
                return Ok(itself);
            }
            Constraint::Anywhere | Constraint::Stack => {
                let bytes = self.machine.target.banks[bank].lane_bytes.into();
                let offset = draft.stack_bytes.next_multiple_of(bytes);
                draft.stack_bytes = offset + bytes;
                ir::Operand::Imm(offset.into())
            }
            Constraint::Home(offset) => {
                let starts =
                    |it: BlockId| self.input.blocks[it].insts.range().start == draft.inst.index();
                if !operand.is_def || !self.input.all_entries().any(starts) {
                    return Err(
                        Malformed::BadHome("is for a def of an entry's first instruction").into()
                    );
                }
                ir::Operand::Imm(offset.into())
            }
            Constraint::Fixed(reg) => {
                draft.has_fixed = true;
                let id = self.machine.id_of(reg).filter(|_| self.machine.banks[bank].contains(reg));
                ir::Operand::physical(id.ok_or(Conflict::OutsideBank)?, flags)
            }
            Constraint::Within(subset) => {
                let class = self.machine.class_of(subset);
                let (class, of) = class.ok_or(Malformed::Unknown(Entity::Class))?;
                if of != bank {
                    return Err(Conflict::OutsideBank.into());
                }
                let temporary = self.out.function.add_vreg(class);
                if !operand.is_def {
                    self.supply(draft, position, ASSIGN, virtual_reg(temporary, Flags::DEF));
                }
                virtual_reg(temporary, flags)
            }
        };
        Ok((copy, true))
    }

    /// Whether an operand that may be anywhere is sure of a register, whatever the others take.
    fn finds_register(&self, draft: &mut Draft, position: u16, bank: BankId) -> bool {
        let operand = draft.operands[usize::from(position)];
        let reuses = |other: &Operand| other.constraint == Constraint::Reuse(position);
        if !operand.is_def && draft.operands.iter().any(reuses) {
            return true;
        }
        let known = draft.spare.iter().position(|&(other, _)| other == bank).unwrap_or_else(|| {
            draft.spare.push((bank, self.spare_registers(draft.inst, bank)));
            draft.spare.len() - 1
        });
        let spare = &mut draft.spare[known].1;
        let Some(left) = spare.checked_sub(1) else { return false };
        *spare = left;
        if operand.is_def || !operand.is_exclusive {
            draft.foldable.get_or_insert(position);
        }
        true
    }

    fn spare_registers(&self, inst: InstId, bank: BankId) -> usize {
        let (mut closed, mut taken) = (self.input.clobbers_of(inst), 0);
        for operand in self.input.operands_of(inst) {
            match operand.constraint {
                Constraint::Fixed(reg) => closed.insert(reg),
                Constraint::Anywhere | Constraint::Stack | Constraint::Home(_) => {}
                // A def that reuses a register counts for the use too, should that be anywhere.
                _ => taken += usize::from(self.bank(operand.vreg) == Ok(bank)),
            }
        }
        (self.machine.banks[bank] - closed).len().saturating_sub(taken)
    }

    /// Puts the uses on the stack and in their fixed registers. The copies to and from fixed
    /// registers go next to the instruction, where the engine makes them one parallel move.
    fn stage(&mut self, draft: &Draft) -> Result<(), Error> {
        let uses = || (0..).zip(draft.operands).filter(|(_, operand)| !operand.is_def);
        if draft.stack_bytes > self.input.reserved_bytes.into() {
            self.out.operand_area = self.out.operand_area.max(draft.stack_bytes);
            for (position, _) in uses() {
                if let offset @ ir::Operand::Imm(_) = self.buffers.operands[usize::from(position)] {
                    self.supply(draft, position, STASH, offset);
                }
            }
        }
        let is_physical = |result: &Pending| physical(&result.from).is_some();
        self.buffers.results.sort_by_key(is_physical);
        conflicts::among_fixed(self.machine, self.input, draft.inst)?;
        let mut supplied = RegSet::EMPTY;
        for (position, _) in uses() {
            let Some(id) = physical(&self.buffers.operands[usize::from(position)]) else {
                continue;
            };
            if !supplied.contains(self.machine.regs[id]) {
                supplied.insert(self.machine.regs[id]);
                self.supply(draft, position, ASSIGN, ir::Operand::physical(id, Flags::DEF));
            }
        }
        Ok(())
    }

    /// Copies a use to `place`, which is a def or an offset.
    fn supply(&mut self, draft: &Draft, position: u16, opcode: OpcodeId, place: ir::Operand) {
        let value = virtual_reg(draft.operands[usize::from(position)].vreg, Flags::empty());
        let site = Site { inst: draft.inst, operand: Some(position) };
        self.out.emit(site, opcode, if opcode == STASH { [value, place] } else { [place, value] });
    }

    pub fn collect(&mut self, inst: InstId, Pending { position, from }: Pending) {
        let Operand { vreg, constraint, .. } = self.input.operands_of(inst)[usize::from(position)];
        let (to, site) = (virtual_reg(vreg, Flags::DEF), Site { inst, operand: Some(position) });
        match from {
            ir::Operand::Reg(RegOperand { reg, .. }) => {
                let from = ir::Operand::Reg(RegOperand::new(reg, Flags::empty()));
                self.out.emit(site, ASSIGN, [to, from]);
            }
            offset if matches!(constraint, Constraint::Home(_)) => {
                located::find(self.out, site, vreg, offset)
            }
            offset => self.out.emit(site, FETCH, [to, offset]),
        }
    }

    /// Ties each use to the def that reuses its register, or to a new def if it is late.
    #[inline]
    fn tie(&mut self, draft: &Draft) -> Result<(), Error> {
        for (position, operand) in draft.operands.iter().enumerate() {
            let (read, def) = match (operand.constraint, self.buffers.operands[position]) {
                (Constraint::Reuse(read), _) => (usize::from(read), position),
                (_, ir::Operand::Reg(late)) if operand.is_exclusive && !operand.is_def => {
                    let guard = self.guard(late.reg, operand.vreg);
                    self.buffers.operands.push(guard);
                    (position, self.buffers.operands.len() - 1)
                }
                _ => continue,
            };
            let ir::Operand::Reg(read @ RegOperand { reg: Register::Virtual(_), .. }) =
                &mut self.buffers.operands[read]
            else {
                continue;
            };
            let error = |kind: ErrorKind| kind.at_operand(draft.inst, position);
            let too_late = || ErrorKind::Unsupported("a tie beyond the 256th operand".to_owned());
            let def =
                u8::try_from(exchanged(def, draft.foldable)).map_err(|_| error(too_late()))?;
            if read.tied_to.replace(def).is_some() {
                return Err(error(Conflict::Tie.into()));
            }
        }
        Ok(())
    }

    fn guard(&mut self, late: Register, vreg: VReg) -> ir::Operand {
        let reg = match late {
            Register::Virtual(_) => {
                Register::Virtual(self.out.function.add_vreg(whole(self.input.vregs[vreg])))
            }
            physical => physical,
        };
        ir::Operand::Reg(RegOperand::new(reg, Flags::DEF | Flags::DEAD))
    }

    #[inline]
    fn finish(&mut self, draft: &Draft) -> Result<(), Error> {
        let operands = &mut self.buffers.operands;
        let inst = self.input.insts[draft.inst];
        let opcode = match draft.foldable.map(usize::from) {
            Some(position) => {
                operands.swap(0, position);
                if draft.operands[position].is_def { INST_WRITING } else { INST_READING }
            }
            None if inst.is_constant => CONSTANT,
            None => INST,
        };
        if inst.clobbers.is_some() {
            let mask = self.out.mask(self.machine, self.input.clobbers_of(draft.inst));
            operands.push(ir::Operand::Mask(mask));
        }
        if inst.locates {
            self.add_located(draft.inst).map_err(|kind| kind.at(draft.inst))?;
        }
        let site = Site { inst: draft.inst, operand: draft.foldable };
        self.out.emit(site, opcode, self.buffers.operands.iter().copied());
        Ok(())
    }

    fn add_located(&mut self, inst: InstId) -> Result<(), Malformed> {
        let (input, roots) = (self.input, located::roots(self.input, inst));
        if input.insts[inst].is_constant {
            return Err(Malformed::NothingToLocate);
        }
        input.located[input.located_by(inst)]
            .iter()
            .try_for_each(|it| self.bank(it.vreg).map(drop))?;
        roots.iter().try_for_each(|&root| self.bank_written(root, inst.index()).map(drop))?;
        self.buffers.operands.extend(located::operands(input, inst, &roots));
        Ok(())
    }
}

/// The other position of an operand, when `foldable` has changed places with the first.
#[inline]
pub(in crate::bare) fn exchanged(position: usize, foldable: Option<u16>) -> usize {
    match (position, foldable.map_or(0, usize::from)) {
        (0, foldable) => foldable,
        (position, foldable) if position == foldable => 0,
        (position, _) => position,
    }
}

#[inline]
fn virtual_reg(vreg: impl Into<ir::VReg>, flags: Flags) -> ir::Operand {
    ir::Operand::Reg(RegOperand::whole(vreg.into(), flags))
}

#[inline]
fn physical(operand: &ir::Operand) -> Option<RegId> {
    match operand.as_reg()?.reg {
        Register::Physical(id) => Some(id),
        Register::Virtual(_) => None,
    }
}
