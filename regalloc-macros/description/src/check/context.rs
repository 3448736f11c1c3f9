//! The registers and modes that instructions and forms are checked against.

use crate::model::{Mode, Opcode, Operand, Part, Reg, Registers};
use crate::names::Names;
use crate::source::Diagnostics;

/// What instructions and forms are checked against.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub registers: &'a Registers,
    pub modes: &'a Names<Mode>,
    pub errors: &'a Diagnostics,
}

impl Context<'_> {
    /// A mode, and those that are like it.
    pub fn with_likes(&self, mode: usize) -> impl Iterator<Item = usize> {
        (0..self.modes.len()).filter(move |&it| it == mode || self.modes[it].like == Some(mode))
    }

    /// Whether two classes share a register.
    pub fn overlap(&self, a: usize, b: usize) -> bool {
        let [a_regs, b_regs] = [a, b].map(|class| &self.registers.classes[class].regs);
        a == b
            || a_regs.is_empty()
            || b_regs.is_empty()
            || a_regs.iter().any(|it| b_regs.contains(it))
    }

    /// Whether a register of the class `wide` starts where one of `narrow` does, and is no smaller.
    pub fn widens(&self, narrow: usize, wide: usize) -> bool {
        let parts = |class: usize| {
            self.registers.classes[class].regs.iter().map(|&reg| self.registers.regs[reg].part)
        };
        self.overlap(narrow, wide)
            || parts(narrow).any(|narrow| {
                parts(wide)
                    .any(|wide| Part { bytes: wide.bytes.max(narrow.bytes), ..narrow } == wide)
            })
    }

    /// Whether an operand has a class, and every register that it may be passes `test`.
    pub fn all_regs(&self, operand: &Operand, test: impl Fn(&Reg) -> bool) -> bool {
        let mut regs = operand.classes.iter().flat_map(|&it| &self.registers.classes[it].regs);
        (operand.faulty || !operand.classes.is_empty())
            && regs.all(|&reg| test(&self.registers.regs[reg]))
    }

    /// Whether a register is exactly one unit.
    pub fn is_whole(&self, reg: &Reg) -> bool {
        reg.part.lanes == 1 && reg.part.bytes == self.registers.banks[reg.bank].bytes
    }

    /// Whether a def leaves nothing of what its unit held.
    pub fn sets_whole_unit(&self, opcode: &Opcode, def: usize) -> bool {
        !opcode.traits.contains("may_not_write")
            && self.all_regs(&opcode.operands[def], |reg| reg.clears || self.is_whole(reg))
    }
}
