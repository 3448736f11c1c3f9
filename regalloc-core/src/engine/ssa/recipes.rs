//! Finds the values that can be computed again instead of being stored.
//!
//! The description only permits it. What an instance depends on is read off its operands: one that
//! depends on nothing is a *recipe*, and one that depends on values makes its result *derivable*.

use super::import::Importer;
use super::operands::Site;
use super::{Def, Port, Recipe, Ssa, StepId, Value};
use crate::Technique;
use crate::engine::machine::Machine;
use crate::ir::{Function, InstId, Operand, RegOperand, Register};
use crate::tables::{Target, Traits};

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
        if is_repeatable(traits)
            && self.machine.techniques.has(Technique::Constants)
            && !port.is_read()
            && !self.has_several_instructions()
            && self.machine.constraints[port.constraint].whole_bank
            && site.operands.iter().all(depends_on_nothing)
        {
            let value = self.ssa.writes(port)[0];
            self.ssa.values[value].recipe =
                Some(Recipe { inst: site.id, constraint: port.constraint, offset: 0 });
        }
    }
}

/// The most values that a derivable one may be computed from.
pub(crate) const MAX_INGREDIENTS: usize = 2;

fn is_repeatable(traits: Traits) -> bool {
    traits.contains(Traits::REMAT)
        && !traits.intersects(Traits::UNIQUE | Traits::TERMINATOR)
        && (!traits.contains(Traits::LOADS) || traits.contains(Traits::INVARIANT))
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

pub(super) fn mark_derivable(function: &Function, machine: &Machine, ssa: &mut Ssa) {
    for value in (1..ssa.values.len()).map(Value::new) {
        let info = &ssa.values[value];
        if let (Def::Step(step), None, false) = (info.def, info.recipe, info.masked) {
            ssa.values[value].is_derivable = derives(function, machine, ssa, step);
            ssa.has_derivable |= ssa.values[value].is_derivable;
        }
    }
}

#[inline]
fn derives(function: &Function, machine: &Machine, ssa: &Ssa, id: StepId) -> bool {
    let step = ssa.step(id);
    let repeatable = step.sole_instruction().filter(|&it| is_repeatable(function.insts[it].traits));
    let Some(inst) = repeatable else { return false };
    let [inputs @ .., result] = ssa.ports_of(id) else { return false };
    let goes_anywhere = |port: &Port| {
        machine.constraints[port.constraint].whole_bank && !port.early && port.bank == result.bank
    };
    let opcode = function.insts[inst].opcode.map(|opcode| &machine.target.opcodes[opcode]);
    (1..=MAX_INGREDIENTS).contains(&inputs.len())
        && !(result.is_read() || step.is_extended || step.known_base.is_defined())
        && ssa.ports_of(id).iter().all(goes_anywhere)
        && inputs.iter().all(|port| !port.is_written() && ssa.reads(port)[0].is_defined())
        && opcode.is_some_and(|opcode| opcode.implicit_defs.is_empty())
        && has_only_own_operands(function, machine.target, inst)
}
