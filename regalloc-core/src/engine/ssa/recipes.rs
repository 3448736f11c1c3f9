//! Finds the values that can be computed again instead of being stored.
//!
//! The description only permits it. Whether an instance depends on nothing is read off its operands.

use super::Recipe;
use super::import::Importer;
use super::operands::Site;
use crate::Technique;
use crate::ir::{Operand, RegOperand, Register};
use crate::tables::Traits;

impl Importer<'_> {
    /// Gives the result a recipe if the instruction can be repeated anywhere.
    pub(super) fn note_recipe(&mut self, site: &Site, first_port: usize) {
        let traits = self.function.insts[site.id].traits;
        let (Some(opcode), [port]) = (site.opcode, &self.ssa.ports[first_port..]) else { return };
        let (regs, mask) = (self.machine.target.regs, self.machine.target.banks[port.bank].mask);
        let is_own_mask = |reg| mask.is_some_and(|mask| regs[mask].overlaps(reg));
        let depends_on_nothing = |operand: &Operand| match operand {
            Operand::Reg(operand @ RegOperand { reg: Register::Physical(reg), .. }) => {
                match operand.is_def() {
                    true => opcode.flagless.is_some() && opcode.implicit_defs.contains(reg),
                    false => {
                        regs[*reg].constant || operand.is_implicit() && is_own_mask(&regs[*reg])
                    }
                }
            }
            other => !matches!(other, Operand::Mask(_)),
        };
        if traits.contains(Traits::REMAT)
            && self.machine.techniques.has(Technique::Constants)
            && !traits.intersects(Traits::UNIQUE | Traits::TERMINATOR)
            && (!traits.contains(Traits::LOADS) || traits.contains(Traits::INVARIANT))
            && !port.is_read()
            && !self.has_several_instructions()
            && self.machine.constraints[port.constraint].whole_bank
            && site.operands.iter().all(depends_on_nothing)
        {
            let value = self.ssa.writes(port)[0];
            self.ssa.values[value].recipe =
                Some(Recipe { inst: site.id, constraint: port.constraint });
        }
    }
}
