//! Tells the copies and undefined values that need no instruction from those that do.

use super::{Kind, Sample};
use crate::engine::machine::{Shape, Wanted};
use crate::ir::{Flags, Operand, RegOperand, Register};
use crate::tables::Traits;

impl Sample<'_> {
    pub(super) fn kind(&mut self) -> Kind {
        match self.operands {
            _ if self.is_in_whole_wave => Kind::Execute,
            [Operand::Reg(def), Operand::Reg(source), rest @ ..]
                if self.traits.contains(Traits::COPY)
                    && rest.iter().all(|operand| self.reads_machine_state(operand))
                    && self.is_plain_copy(def, source) =>
            {
                self.copy(def, source)
            }
            [Operand::Reg(def @ RegOperand { reg: Register::Virtual(vreg), .. })]
                if self.traits.contains(Traits::UNDEFINED) && def.is_def() =>
            {
                if self.updates(*vreg, def) { Kind::Nothing } else { Kind::Undefine }
            }
            _ => Kind::Execute,
        }
    }

    fn reads_machine_state(&self, operand: &Operand) -> bool {
        operand.as_reg().is_some_and(|operand| {
            matches!(operand.reg, Register::Physical(reg) if !self.machine.is_allocatable(reg))
                && !operand.is_def()
        })
    }

    /// Whether it copies whole lanes, or their low ends, between allocatable places of one bank.
    fn is_plain_copy(&self, def: &RegOperand, source: &RegOperand) -> bool {
        let shape = |operand: &RegOperand| match operand.reg {
            Register::Virtual(vreg) => Some(self.shape(vreg, operand)),
            Register::Physical(reg) => (self.machine.is_allocatable(reg))
                .then(|| Shape::of_reg(&self.machine.target.regs[reg])),
        };
        let (Some(to), Some(from)) = (shape(def), shape(source)) else { return false };
        let updates = matches!(def.reg, Register::Virtual(vreg) if self.updates(vreg, def));
        (def.is_def(), source.is_def(), updates) == (true, false, false)
            && (to.bank, to.lanes, to.offset, from.offset) == (from.bank, from.lanes, 0, 0)
    }

    fn copy(&mut self, def: &RegOperand, source: &RegOperand) -> Kind {
        match (def.reg, source.reg) {
            (Register::Virtual(_), _) if source.flags.contains(Flags::UNDEF) => Kind::Undefine,
            (Register::Virtual(_), Register::Virtual(_)) => Kind::Rename,
            (Register::Virtual(_), Register::Physical(from)) => Kind::Receive(from),
            (Register::Physical(to), Register::Virtual(_)) => {
                Kind::Deliver(to, self.machine.constraint(Wanted::Exactly(to)))
            }
            (Register::Physical(_), Register::Physical(_)) => Kind::Execute,
        }
    }
}
