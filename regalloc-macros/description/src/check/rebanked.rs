//! The opcode that does the same as another, with some of its operands in another bank.

use super::templates::Templates;
use crate::expand::{Clause, Declaration};
use crate::model::{Opcode, Operand};

pub fn check(declaration: &Declaration, opcode: &Opcode, templates: Templates) -> Option<usize> {
    let Templates { context, opcodes, .. } = templates;
    let errors = context.errors;
    let (_, name) = declaration.single("`rebanked` opcode", errors, |clause| match clause {
        Clause::Rebanked(name) => Some(name),
        _ => None,
    })?;
    let index = opcodes.find(name, errors)?;
    let (other, modes) = (&opcodes[index], 0..context.modes.len());
    let pairs = || opcode.operands.iter().zip(&other.operands);
    let lanes = |operand: &Operand, mode| {
        let first = *context.registers.classes[operand.class(mode)?].regs.first()?;
        let (_, lanes, bytes) = context.registers.regs[first].shape();
        Some((lanes, bytes))
    };
    let is_alike = |(ours, theirs): (&Operand, &Operand)| {
        (ours.role, ours.tied_to) == (theirs.role, theirs.tied_to)
            && modes.clone().all(|mode| lanes(ours, mode) == lanes(theirs, mode))
    };
    let changes_bank = |(ours, theirs): (&Operand, &Operand)| {
        let mut classes = modes.clone().filter_map(|mode| ours.class(mode).zip(theirs.class(mode)));
        classes.any(|(ours, theirs)| !context.overlap(ours, theirs))
    };
    let problem = if opcode.operands.len() != other.operands.len() || !pairs().all(is_alike) {
        "has operands of other roles, ties or sizes"
    } else if (&opcode.clobbers, &opcode.reads, &opcode.traits)
        != (&other.clobbers, &other.reads, &other.traits)
    {
        "has other `clobbers`, `reads` or traits"
    } else if opcode.traits.contains("remat") {
        "is `remat`, so it would be repeated in the wrong form"
    } else if !pairs().any(changes_bank) {
        "has no operand in another bank"
    } else {
        return Some(index);
    };
    let (hint, declared) = ("a `rebanked` opcode differs only in its classes", opcodes.span(index));
    errors.conflict(name.span, format!("`{name}` {problem}"), hint, (declared, "declared here"));
    None
}
