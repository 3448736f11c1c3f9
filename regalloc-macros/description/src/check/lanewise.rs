//! The opcode that makes one lane of a wide constant.

use super::templates::Templates;
use crate::expand::{Clause, Declaration};
use crate::model::{Opcode, Role};

/// The bytes of the numbers that instructions carry.
const NUMBER_BYTES: usize = 8;

pub fn check(declaration: &Declaration, opcode: &Opcode, templates: Templates) -> Option<usize> {
    let Templates { context, opcodes, .. } = templates;
    let errors = context.errors;
    let (span, name) = declaration.single("`lanewise` opcode", errors, |clause| match clause {
        Clause::Lanewise(name) => Some(name),
        _ => None,
    })?;
    let index = opcodes.find(name, errors)?;
    let (narrow, mut modes) = (&opcodes[index], 0..context.modes.len());
    let result = |opcode: &Opcode, mode| {
        let class = opcode.operands.first().filter(|it| it.role == Role::Def)?.class(mode)?;
        Some(context.registers.regs[*context.registers.classes[class].regs.first()?].shape())
    };
    let sets_a_number = |opcode: &Opcode| {
        opcode.traits.contains("remat") && opcode.operands.len() == 2 && opcode.clobbers.is_empty()
    };
    let is_wide = |mode| {
        result(opcode, mode).is_some_and(|(_, lanes, bytes)| {
            lanes > 1 && usize::from(lanes) * usize::from(bytes) <= NUMBER_BYTES
        })
    };
    if !sets_a_number(opcode) || !modes.clone().all(is_wide) {
        let message = "`lanewise` is for a `remat` instruction that only puts a number in a tuple";
        return errors.fail(
            span,
            message,
            "it needs a def, a number of 64 bits at most, and no clobbers",
        );
    }
    let makes_a_lane = |mode| {
        result(narrow, mode) == result(opcode, mode).map(|(bank, _, bytes)| (bank, 1, bytes))
    };
    if sets_a_number(narrow) && narrow.reads == opcode.reads && modes.all(makes_a_lane) {
        return Some(index);
    }
    let hint = "it must be `remat`, with a def of one lane, a number, and the same `reads`";
    let message = format!("`{name}` does not put a number in one lane of that tuple");
    errors.conflict(name.span, message, hint, (opcodes.span(index), "declared here"));
    None
}
