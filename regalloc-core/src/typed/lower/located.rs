//! The operands for what an instruction only locates, and for values that are found in their homes.

use crate::ir::{Flags, Operand, RegOperand};
use crate::prelude::*;

fn with(value: RegOperand, flags: Flags) -> Operand {
    Operand::Reg(RegOperand { flags: flags | Flags::LOCATED, ..value })
}

/// A def for each different root, and then a use for each value in its order.
pub(super) fn append(operands: &mut Vec<Operand>, values: &[RegOperand]) {
    let mut seen = FxHashSet::default();
    let roots = values.iter().filter(|it| it.is_def() && seen.insert(it.reg));
    operands.extend(roots.map(|&root| with(root, Flags::DEF)));
    operands.extend(values.iter().map(|&value| with(value, Flags::OR_CONSTANT)));
}

/// To the engine, a value at home is a root that reads nothing.
pub(super) fn found(value: RegOperand) -> [Operand; 2] {
    [with(value, Flags::DEF), with(value, Flags::UNDEF)]
}
