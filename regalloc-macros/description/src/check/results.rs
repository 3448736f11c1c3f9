//! Other ways to get an instruction's one result: without its clobbers, or in a wider register.

use super::templates::{Fit, Templates};
use crate::expand::{Clause, Declaration};
use crate::model::{Arg, Opcode, Template};

pub fn flagless(
    declaration: &Declaration,
    opcode: &Opcode,
    templates: Templates,
) -> Option<Template> {
    let errors = templates.context.errors;
    let (span, written) = declaration.single("`flagless` form", errors, |clause| match clause {
        Clause::Flagless(template) => Some(template),
        _ => None,
    })?;
    if !opcode.traits.contains("remat") || opcode.clobbers.is_empty() {
        return errors.fail(
            span,
            "`flagless` is for a `remat` instruction that has clobbers",
            "add `remat` and `clobbers`, or remove this clause",
        );
    }
    let mut template = templates.rewrite(written, opcode, &[], Fit::Same)?;
    let def = Arg::Operand(opcode.defs().next()?);
    let Some(dest) = template.args.iter_mut().find(|arg| **arg == def) else {
        return errors.fail(
            span,
            "this does not write the instruction's def",
            "pass the def as an argument",
        );
    };
    *dest = Arg::Dest;
    if !templates.opcodes[template.opcode].clobbers.is_empty() {
        errors.report(
            span,
            format!("`{}` has clobbers of its own", written.opcode),
            "name an opcode that clobbers nothing",
        );
    }
    Some(template)
}

pub fn extended(
    declaration: &Declaration,
    opcode: &Opcode,
    templates: Templates,
) -> Option<Template> {
    let Templates { context, opcodes, .. } = templates;
    let errors = context.errors;
    let (span, written) = declaration.single("`extended` form", errors, |clause| match clause {
        Clause::Extended(template) => Some(template),
        _ => None,
    })?;
    if !opcode.defs().eq([0]) || opcode.operands.iter().any(|it| it.tied_to.is_some()) {
        let message = "`extended` is for an instruction whose only def is first, and not tied";
        return errors.fail(span, message, "remove this clause");
    }
    let template = templates.rewrite(written, opcode, &[], Fit::WiderDefs)?;
    let (name, new) = (&written.opcode, &opcodes[template.opcode]);
    if template.args.first() != Some(&Arg::Operand(0)) {
        errors.report(
            span,
            "this does not write the instruction's def",
            "pass the def as the first argument",
        );
    } else if !context.sets_whole_unit(new, 0) {
        errors.report(
            name.span,
            format!("`{name}` does not write the whole of its unit"),
            "name an opcode whose def is a whole unit, or `clears` one",
        );
    } else if new.clobbers != opcode.clobbers {
        errors.report(
            name.span,
            format!("`{name}` clobbers other registers"),
            "give both opcodes the same `clobbers`",
        );
    }
    Some(template)
}
