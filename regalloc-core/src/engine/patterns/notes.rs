//! What is remarkable about a pattern, so that each pass can skip those that do not concern it.

use super::{Access, Kind, Pattern, Sample};
use crate::Technique;
use crate::ir::{Flags, Function, InstId, Operand, RegOperand, Register};
use crate::tables::{RegId, Target, Traits};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Notes: u16 {
        /// It belongs to the terminators.
        const LEAVES = 1;
        /// Nothing may be inserted between it and an instruction of its kind before it.
        const JOINS = 1 << 1;
        /// It reads an allocatable register or the condition flags.
        const READS_PHYSICAL = 1 << 2;
        /// It has a mask, or writes one of those.
        const WRITES_PHYSICAL = 1 << 3;
        /// It has a mask, or writes an allocatable register.
        const OVERWRITES = 1 << 4;
        const HAS_MASK = 1 << 5;
        /// It has a mask, and returns.
        const CALLS = 1 << 6;
        /// A symbol is the base of its address.
        const NAMES_OBJECT = 1 << 7;
        /// Some operand is a tuple, is early, or cannot go anywhere in its bank.
        const DEMANDING = 1 << 8;
        /// Its one result depends on nothing, so it can be repeated anywhere.
        const CONSTANT = 1 << 9;
        /// It can be repeated wherever the values that it reads are in registers.
        const DERIVES = 1 << 10;
        /// It is a zero extension and nothing else.
        const EXTENDS = 1 << 11;
        /// Its result may be an operand plus a number.
        const SUM = 1 << 12;
        /// A virtual register is the base of its address.
        const ADDRESSES = 1 << 13;
        /// Its opcode has a form that takes a slot.
        const FOLDS = 1 << 14;
    }
}

impl Sample<'_> {
    pub(super) fn notes(&self, pattern: &Pattern) -> Notes {
        let mut notes = self.operands.iter().map(|it| self.physical_notes(it)).collect::<Notes>();
        let leaves = self.function.insts[self.inst].is_terminator();
        notes.set(Notes::LEAVES, leaves);
        notes.set(Notes::JOINS, leaves || self.is_in_whole_wave);
        notes.set(Notes::CALLS, !leaves && notes.contains(Notes::HAS_MASK));
        if !matches!(pattern.kind, Kind::Execute | Kind::Deliver(..)) {
            return notes;
        }
        let is_easy = |it: &Access| self.machine.constraints[it.constraint].whole_bank && !it.early;
        let is_demanding = !pattern.accesses.iter().all(is_easy);
        notes.set(Notes::DEMANDING, is_demanding);
        let extends = self.traits & (Traits::EXTENDS | Traits::UNIQUE) == Traits::EXTENDS;
        notes.set(Notes::EXTENDS, extends && self.operands.len() == 2);

        let Some(opcode) = self.opcode else { return notes };
        notes.set(Notes::FOLDS, !opcode.folds.is_empty());
        notes.set(Notes::SUM, opcode.sum.is_some());
        match opcode.address.map(|address| self.operands[usize::from(address.base)]) {
            Some(Operand::Symbol(_)) => notes |= Notes::NAMES_OBJECT,
            Some(Operand::Reg(RegOperand { reg: Register::Virtual(_), .. })) => {
                notes |= Notes::ADDRESSES;
            }
            _ => {}
        }
        match (pattern.uses(), pattern.defs()) {
            _ if !self.is_repeatable() => {}
            (_, [def]) if def.reads => {}
            ([], [def]) => notes.set(Notes::CONSTANT, self.is_constant(def)),
            ([_, ..], [def]) if !def.masked && opcode.implicit_defs.is_empty() => {
                let is_alone = has_only_own_operands(self.function, self.machine.target, self.inst);
                notes.set(Notes::DERIVES, is_alone && !is_demanding);
            }
            _ => {}
        }
        notes
    }

    fn physical_notes(&self, operand: &Operand) -> Notes {
        let (reg, flags) = match *operand {
            Operand::Mask(_) => {
                return Notes::HAS_MASK | Notes::WRITES_PHYSICAL | Notes::OVERWRITES;
            }
            Operand::Reg(RegOperand { reg: Register::Physical(reg), flags, .. }) => (reg, flags),
            _ => return Notes::empty(),
        };
        let (registers, reg) = (&self.machine.registers, &self.machine.target.regs[reg]);
        let is_allocatable = reg.units().any(|unit| registers.allocatable.contains(unit));
        let is_tracked = is_allocatable || reg.units().any(|unit| registers.flags.contains(unit));
        match flags.contains(Flags::DEF) {
            true if is_allocatable => Notes::WRITES_PHYSICAL | Notes::OVERWRITES,
            true if is_tracked => Notes::WRITES_PHYSICAL,
            false if is_tracked && !flags.contains(Flags::UNDEF) => Notes::READS_PHYSICAL,
            _ => Notes::empty(),
        }
    }

    /// The description only permits this. What an instance depends on is read off its operands.
    fn is_repeatable(&self) -> bool {
        self.traits.contains(Traits::REMAT)
            && !self.traits.intersects(Traits::UNIQUE | Traits::TERMINATOR)
            && (!self.traits.contains(Traits::LOADS) || self.traits.contains(Traits::INVARIANT))
    }

    fn is_constant(&self, def: &Access) -> bool {
        let (regs, mask) = (self.machine.target.regs, self.machine.target.banks[def.bank].mask);
        let is_own_mask = |reg: RegId| mask.is_some_and(|mask| regs[mask].overlaps(&regs[reg]));
        let can_spare = |reg: &RegId| {
            self.opcode.is_some_and(|it| it.flagless.is_some() && it.implicit_defs.contains(reg))
        };
        let depends_on_nothing = |operand: &Operand| match operand {
            Operand::Reg(operand @ RegOperand { reg: Register::Physical(reg), .. }) => {
                match operand.is_def() {
                    true => can_spare(reg),
                    false => regs[*reg].constant || operand.is_implicit() && is_own_mask(*reg),
                }
            }
            other => !matches!(other, Operand::Mask(_)),
        };
        (self.machine.techniques.has(Technique::Constants)
            || self.traits.contains(Traits::NEVER_STORED))
            && self.machine.constraints[def.constraint].whole_bank
            && self.operands.iter().all(depends_on_nothing)
    }
}

/// Whether its physical operands are all clobbers of its opcode, and no virtual one is implicit.
pub(crate) fn has_only_own_operands(function: &Function, target: &Target, inst: InstId) -> bool {
    let opcode = function.insts[inst].opcode;
    let clobbers = opcode.map_or(&[][..], |opcode| target.opcodes[opcode].implicit_defs);
    function.operands_of(inst).iter().filter_map(Operand::as_reg).all(|operand| match operand.reg {
        Register::Physical(reg) => operand.is_def() && clobbers.contains(&reg),
        Register::Virtual(_) => !operand.is_implicit(),
    })
}
