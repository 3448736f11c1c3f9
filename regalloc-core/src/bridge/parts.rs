//! Sub-register indices that LLVM shares between banks, in which they lead to different places.

use crate::ir::{Function, Operand, RegOperand, Register};
use crate::tables::Target;

/// Gives each operand the index that is meant in its bank.
pub fn resolve_parts(target: &Target, function: &mut Function) {
    if target.sub_regs.iter().all(|it| it.except.is_none()) {
        return;
    }
    for operand in &mut function.operands {
        if let Operand::Reg(RegOperand { reg: Register::Virtual(vreg), sub: Some(sub), .. }) =
            operand
            && let Some((bank, other)) = target.sub_regs[*sub].except
            && target.regs[target.classes[function.vregs[*vreg].class].regs[0]].bank == bank
        {
            *sub = other;
        }
    }
}
