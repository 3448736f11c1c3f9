//! Finds the constraints of one instruction that contradict each other, and names the operand.
//!
//! What is left for the engine to find is an instruction that needs more registers than there are.

use super::machine::Tables;
use super::{Constraint, Function, Operand, RegSet};
use crate::ir::InstId;
use crate::{Conflict, Error, ErrorKind, Malformed};

/// The operand's constraint, where reusing a fixed register counts as being fixed to it.
#[inline]
pub(super) fn resolve(
    function: &Function,
    operands: &[Operand],
    operand: Operand,
) -> Result<Constraint, ErrorKind> {
    let Constraint::Reuse(position) = operand.constraint else { return Ok(operand.constraint) };
    let read = operands.get(usize::from(position)).filter(|read| operand.is_def && !read.is_def);
    let read = read.ok_or(Malformed::BadTie)?;
    let bank = |operand: &Operand| function.vregs.get(operand.vreg.index());
    let is_foreign = bank(read).is_some() && bank(read) != bank(&operand);
    match read.constraint {
        _ if is_foreign || operand.is_exclusive || read.is_exclusive => Err(Conflict::Tie.into()),
        Constraint::Stack | Constraint::Home(_) => Err(Conflict::Tie.into()),
        fixed @ Constraint::Fixed(_) => Ok(fixed),
        _ => Ok(operand.constraint),
    }
}

/// Checks the operands that are fixed to registers against each other, and against the clobbers.
pub(super) fn among_fixed(
    machine: &Tables,
    function: &Function,
    inst: InstId,
) -> Result<(), Error> {
    let operands = function.operands_of(inst);
    let fixed = operands.iter().enumerate().filter_map(|(position, &operand)| {
        let Ok(Constraint::Fixed(reg)) = resolve(function, operands, operand) else { return None };
        Some((position, operand, reg))
    });
    let clobbers = function.clobbers_of(inst);
    let mut named = RegSet::EMPTY;
    for (position, operand, reg) in fixed.clone() {
        let earlier = fixed.clone().take_while(|&(other, ..)| other < position);
        let mut rivals = named.contains(reg).then_some(earlier).into_iter().flatten();
        let name = || machine.id_of(reg).map_or("", |id| machine.target.regs[id].name);
        if rivals.any(|(_, other, its)| its == reg && clash(operand, other)) {
            return Err(Conflict::SameRegister { reg: name() }.at_operand(inst, position));
        }
        if operand.is_exclusive && !operand.is_def && clobbers.contains(reg) {
            return Err(Conflict::Clobbered { reg: name() }.at_operand(inst, position));
        }
        named.insert(reg);
    }
    Ok(())
}

/// Whether the two cannot be in one register.
fn clash(a: Operand, b: Operand) -> bool {
    match (a.is_def, b.is_def) {
        (false, false) => a.vreg != b.vreg,
        (true, true) => true,
        _ => a.is_exclusive || b.is_exclusive,
    }
}
