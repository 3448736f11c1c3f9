//! The registers that give an instruction a shorter encoding.

use crate::expand::{Clause, Declaration, Guard};
use crate::model::{Opcode, Role, Saving, Shorter};
use crate::source::{Diagnostics, Span, Word};

pub fn check(declaration: &Declaration, opcode: &Opcode, errors: &Diagnostics) -> Option<Shorter> {
    let is_it = |it: &&Clause| matches!(it, Clause::Shorter { .. } | Clause::Destructive(_));
    let what = "`shorter` or `destructive` clause";
    match declaration.single(what, errors, |clause| Some(clause).filter(is_it))? {
        (span, Clause::Shorter { reused, compact, by, when }) => {
            let when = when.as_ref().and_then(|Guard { operand, min, max }| {
                let (operand, min, max) = (in_full(opcode, operand), min.clone(), max.clone());
                opcode.guard(&Guard { operand, min, max }, errors)
            });
            let saves =
                by.as_ref().and_then(|it| it.number(errors)).map_or(Saving::Usual, Saving::Bytes);
            Some(Shorter {
                reused: uses(span, reused, opcode, errors)?,
                compact: *compact,
                when,
                saves,
            })
        }
        (span, Clause::Destructive(names)) => {
            let reused = uses(span, names, opcode, errors)?;
            Some(Shorter { reused, compact: false, when: None, saves: Saving::Move })
        }
        _ => None,
    }
}

/// The positions of the uses whose register the result may take.
fn uses(
    span: Span,
    names: &[Word],
    opcode: &Opcode,
    errors: &Diagnostics,
) -> Option<[Option<usize>; 3]> {
    let mut reused = [None; 3];
    let results = opcode.operands.iter().filter(|it| it.role == Role::Def).count();
    let is_tied = opcode.operands.iter().any(|it| it.tied_to.is_some());
    if names.len() > reused.len() || !names.is_empty() && (results != 1 || is_tied) {
        let message = "only an instruction's one result can be `shorter` in a use's register";
        return errors.fail(
            span,
            message,
            "name at most three uses, of an instruction without a tie",
        );
    }
    for (position, name) in reused.iter_mut().zip(names) {
        let found = opcode.operand(&in_full(opcode, name), errors)?;
        if opcode.operands[found].role != Role::Use {
            return errors.fail(name.span, format!("`{name}` is not a use"), "name a `use`");
        }
        *position = Some(found);
    }
    Some(reused)
}

/// An operand of a group goes by its own name here.
fn in_full(opcode: &Opcode, name: &Word) -> Word {
    let mut names = opcode.operands.iter().map(|it| &it.name);
    let own = names.clone().find(|&it| *it == name.text);
    let full = own.or_else(|| names.find(|it| it.rsplit('.').next() == Some(&name.text)));
    Word::new(full.unwrap_or(&name.text).clone(), name.span)
}
