//! The registers that give an instruction a shorter encoding.

use crate::expand::{Clause, Declaration, Guard};
use crate::model::{Opcode, Role, Shorter};
use crate::source::{Diagnostics, Word};

pub fn check(declaration: &Declaration, opcode: &Opcode, errors: &Diagnostics) -> Option<Shorter> {
    let (span, (names, &compact, when)) =
        declaration.single("`shorter` clause", errors, |clause| match clause {
            Clause::Shorter { reused, compact, when } => Some((reused, compact, when)),
            _ => None,
        })?;
    let results = opcode.operands.iter().filter(|it| it.role == Role::Def).count();
    let is_tied = opcode.operands.iter().any(|it| it.tied_to.is_some());
    if names.len() > 2 || !names.is_empty() && (results != 1 || is_tied) {
        let message = "only an instruction's one result can be `shorter` in a use's register";
        return errors.fail(
            span,
            message,
            "name at most two uses, of an instruction without a tie",
        );
    }
    let mut reused = [None; 2];
    for (position, name) in reused.iter_mut().zip(names) {
        let found = opcode.operand(&in_full(opcode, name), errors)?;
        if opcode.operands[found].role != Role::Use {
            return errors.fail(name.span, format!("`{name}` is not a use"), "name a `use`");
        }
        *position = Some(found);
    }
    let when = when.as_ref().and_then(|Guard { operand, min, max }| {
        let (operand, min, max) = (in_full(opcode, operand), min.clone(), max.clone());
        opcode.guard(&Guard { operand, min, max }, errors)
    });
    Some(Shorter { reused, compact, when })
}

/// An operand of a group goes by its own name here.
fn in_full(opcode: &Opcode, name: &Word) -> Word {
    let mut names = opcode.operands.iter().map(|it| &it.name);
    let own = names.clone().find(|&it| *it == name.text);
    let full = own.or_else(|| names.find(|it| it.rsplit('.').next() == Some(&name.text)));
    Word::new(full.unwrap_or(&name.text).clone(), name.span)
}
