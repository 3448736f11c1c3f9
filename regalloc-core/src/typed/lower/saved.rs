//! The registers that a prologue may have to save, and its epilogue then restores.

use crate::ir::{InstId, Operand, RegOperand, Register};
use crate::prelude::*;
use crate::tables::{RegId, Target, Traits};
use crate::typed::draft::{Binding, Draft};
use crate::typed::function::Lowered;
use crate::{Conflict, Error};

/// The callee-saved registers, but for the caller's own: restoring one would undo a write to it.
pub(super) fn savable(target: &Target, draft: &Draft) -> Vec<RegId> {
    let setup = &draft.function.setup;
    let operands = draft.writer.operands.iter().filter_map(Operand::as_reg);
    let values = operands.chain(draft.bindings.iter().map(|binding| &binding.value));
    let fixed = values.filter_map(|value| match value.reg {
        Register::Physical(reg) => Some(reg),
        Register::Virtual(_) => None,
    });
    let reserved = draft.reserved.iter().chain(target.modes[setup.mode].reserved).copied();
    let mut is_own = vec![false; target.unit_count()];
    for unit in reserved.chain(fixed).flat_map(|reg| target.regs[reg].units()) {
        is_own[unit] = true;
    }
    let is_savable = |&reg: &RegId| !target.regs[reg].units().any(|unit| is_own[unit]);
    setup.callee_saved.iter().copied().filter(is_savable).collect()
}

/// The epilogue runs ahead of a tail call, and would overwrite an input in a saved register.
pub(super) fn check_tail_calls(target: &Target, draft: &Draft, out: &Lowered) -> Result<(), Error> {
    let is_restored = |reg: RegId| {
        out.savable.iter().any(|&saved| target.regs[saved].overlaps(&target.regs[reg]))
    };
    let insts = draft.insts.iter().enumerate();
    for (id, inst) in insts.filter(|(_, inst)| inst.traits.contains(Traits::TAIL_CALL)) {
        let mut inputs = draft.bindings[inst.bindings.range()].iter().zip(inst.operands.len()..);
        if let Some((input, position)) =
            inputs.find(|(input, _)| is_restored(input.reg) && !is_passed_on(draft, out, input))
        {
            let reg = target.regs[input.reg].name;
            let error = Conflict::Clobbered { reg }.at_operand(InstId::new(id), position);
            return Err(Error { operand_name: Some(reg), ..error });
        }
    }
    Ok(())
}

/// Whether an input is what its register held on entry, which is just what the epilogue restores.
fn is_passed_on(draft: &Draft, out: &Lowered, input: &Binding) -> bool {
    let is_def = |it: &&RegOperand| it.is_def() && it.reg == input.value.reg;
    draft.entries.is_empty()
        && draft.blocks[0].arguments.iter().any(|it| (it.reg, it.value) == (input.reg, input.value))
        && out.ir.operands.iter().filter_map(Operand::as_reg).filter(is_def).count() == 1
}
