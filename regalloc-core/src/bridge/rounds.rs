//! The first of two rounds, which allocates one bank and leaves the others as they are.
//!
//! The engine needs to know nothing of this. It is given a function in which the other banks'
//! virtual registers are symbols, and so passes them on untouched.

use crate::ir::{Function, Operand, RegOperand, Register};
use crate::tables::{BankId, Target, Traits};

/// What stays true of an instruction whose operands are hidden.
const OF_CONTROL: Traits = Traits::TERMINATOR
    .union(Traits::BARRIER)
    .union(Traits::LEAVES)
    .union(Traits::RETURNS_TWICE)
    .union(Traits::TAIL_CALL);

fn bank_of(target: &Target, function: &Function, reg: Register) -> BankId {
    target.regs[match reg {
        Register::Virtual(vreg) => target.classes[function.vregs[vreg].class].regs[0],
        Register::Physical(reg) => reg,
    }]
    .bank
}

/// The bank of the target's first round, if the function names any register of it.
pub fn first_round(target: &Target, function: &Function) -> Option<BankId> {
    let bank = target.llvm.as_ref()?.first_round?.bank;
    let mut regs = function.operands.iter().filter_map(Operand::as_reg);
    regs.any(|it| bank_of(target, function, it.reg) == bank).then_some(bank)
}

/// Hides the virtual registers of every other bank than `bank`.
pub fn hide_other_banks(target: &Target, function: &mut Function, bank: BankId) {
    let hidden = Operand::Symbol(function.add_symbol("<later>"));
    for id in 0..function.insts.len() {
        let is_other = |it: &RegOperand| bank_of(target, function, it.reg) != bank;
        let is_later = |it: &RegOperand| is_other(it) && matches!(it.reg, Register::Virtual(_));
        let mut inst = function.insts[id];
        let mut operands = function.operands[inst.operands.range()].to_vec();
        if inst.traits.contains(Traits::DEBUG) {
            // One that names both kinds finds the later ones nowhere.
            if operands.iter().filter_map(Operand::as_reg).all(is_other) {
                operands.fill(hidden);
            }
        } else if operands.iter().filter_map(Operand::as_reg).any(is_later) {
            operands
                .iter_mut()
                .filter(|it| it.as_reg().is_some_and(is_later))
                .for_each(|it| *it = hidden);
            if !inst.traits.contains(Traits::VARIADIC) {
                (inst.opcode, inst.traits) = (None, inst.traits & OF_CONTROL);
            }
        }
        function.operands[inst.operands.range()].copy_from_slice(&operands);
        function.insts[id] = inst;
    }
}
