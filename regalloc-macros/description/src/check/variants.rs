//! The forms of an instruction that move or remove its tie, and the folds that commuting enables.
//!
//! ```text
//! ADD32rr def d, use a = d, use b     commutes a b  ->  ADD32rr(d, b, a)       d is in b's register
//!                                                       ADD32rm(d, b, slot)    a is in the slot
//!                                                       ADD32mr(slot, a)       d and b are
//! ```

use super::templates::{Fit, Templates};
use crate::expand::{self, Argument, Clause, Declaration};
use crate::model::{Arg, Fold, Opcode, Role, Template, Variant};
use crate::names::Names;
use crate::source::{Span, Word};

/// An instruction with two of its uses exchanged.
pub struct Commuted {
    span: Span,
    uses: [usize; 2],
    /// Where one of the two was tied, the other.
    tie: Option<usize>,
    form: Template,
}

/// The `commutes` clauses of an instruction.
pub fn commuted(declaration: &Declaration, opcode: &Opcode, templates: Templates) -> Vec<Commuted> {
    let mut all: Vec<Commuted> = Vec::new();
    for (span, clause) in &declaration.clauses {
        let Clause::Commutes(written) = clause else { continue };
        let Some(new) = commute(written, &declaration.name, *span, opcode, templates) else {
            continue;
        };
        if let Some(first) = all.iter().find(|earlier| earlier.uses == new.uses) {
            let (message, first) = ("these operands already commute", (first.span, "said here"));
            templates.context.errors.conflict(*span, message, "remove one of the clauses", first);
        }
        all.push(new);
    }
    all
}

fn commute(
    written: &expand::Commutes,
    instruction: &Word,
    span: Span,
    opcode: &Opcode,
    templates: Templates,
) -> Option<Commuted> {
    let errors = templates.context.errors;
    let [a, b] = written.uses.each_ref().map(|name| opcode.operand(name, errors));
    let (a, b) = (a?, b?);
    if a == b || [a, b].iter().any(|&it| opcode.operands[it].role != Role::Use) {
        return errors.fail(
            span,
            "only two different uses commute",
            "name two operands that are declared with `use`",
        );
    }
    let mut swapped = opcode.clone();
    let tie = match (opcode.operands[a].tied_to, opcode.operands[b].tied_to) {
        (Some(_), Some(_)) => {
            return errors.fail(span, "two tied uses do not commute", "remove this clause");
        }
        (Some(_), None) => Some(b),
        (None, Some(_)) => Some(a),
        (None, None) => None,
    };
    swapped.operands[a].tied_to = opcode.operands[b].tied_to;
    swapped.operands[b].tied_to = opcode.operands[a].tied_to;

    let name = written.opcode.clone().unwrap_or_else(|| Word::new(&instruction.text, span));
    let arguments = written.arguments.clone().unwrap_or_else(|| exchanged(opcode, a, b, span));
    let template = expand::Template { opcode: name, arguments };
    let form = templates.rewrite(&template, &swapped, &[], Fit::Same)?;
    let new = &templates.opcodes[form.opcode];
    let passes = |at| form.args.contains(&Arg::Operand(at));
    if !opcode.registers().all(passes) {
        return errors.fail(
            span,
            "a commuted form takes every register of the original",
            "pass each `def` and `use` as an argument",
        );
    } else if (&new.clobbers, &new.reads) != (&opcode.clobbers, &opcode.reads) {
        let message = format!("`{}` clobbers or reads other registers", template.opcode);
        return errors.fail(
            template.opcode.span,
            message,
            "give both opcodes the same `clobbers` and `reads`",
        );
    }
    Some(Commuted { span, uses: [a.min(b), a.max(b)], tie, form })
}

/// An instruction's own operands, with those at `a` and `b` in each other's place.
fn exchanged(opcode: &Opcode, a: usize, b: usize, span: Span) -> Vec<Argument> {
    let names = opcode.fields.iter().map(|field| match field.operands.start {
        at if at == a => &opcode.operands[b].name,
        at if at == b => &opcode.operands[a].name,
        _ => &field.name,
    });
    names.map(|name| Argument::Word(Word::new(name, span))).collect()
}

/// The variants of an instruction: first those that commute it, then its `untied` forms.
pub fn check(
    declaration: &Declaration,
    opcode: &Opcode,
    commuted: &[Commuted],
    templates: Templates,
) -> Vec<Variant> {
    let moved = commuted.iter().filter(|it| it.tie.is_some());
    let moved = moved.map(|it| Variant { tie: it.tie, when: None, form: it.form.clone() });
    let removed = declaration.clauses.iter().filter_map(|(span, clause)| match clause {
        Clause::Untied(form, when) => untied(form, when.as_ref(), *span, opcode, templates),
        _ => None,
    });
    moved.chain(removed).collect()
}

fn untied(
    written: &expand::Template,
    when: Option<&expand::Guard>,
    span: Span,
    opcode: &Opcode,
    templates: Templates,
) -> Option<Variant> {
    let (name, errors) = (&written.opcode, templates.context.errors);
    if opcode.operands.iter().filter(|operand| operand.tied_to.is_some()).count() != 1 {
        return errors.fail(
            span,
            "`untied` is for an instruction that has one tie",
            "remove this clause, or tie a use with `= d`",
        );
    }
    let mut free = opcode.clone();
    free.operands.iter_mut().for_each(|operand| operand.tied_to = None);
    let form = templates.rewrite(written, &free, &[], Fit::WiderUses)?;
    if !opcode.registers().all(|at| form.args.contains(&Arg::Operand(at))) {
        return errors.fail(
            name.span,
            "an untied form takes every register of the original",
            "pass each `def` and `use` as an argument",
        );
    } else if !templates.opcodes[form.opcode].clobbers.is_empty() {
        return errors.fail(
            name.span,
            format!("`{name}` has clobbers of its own"),
            "name an opcode that clobbers nothing",
        );
    }
    Some(Variant { tie: None, when: when.and_then(|it| opcode.guard(it, errors)), form })
}

/// The folds that an instruction gains from those of its commuted forms.
pub fn derived_folds(opcode: &Opcode, commuted: &[Commuted], opcodes: &Names<Opcode>) -> Vec<Fold> {
    let mut derived: Vec<Fold> = Vec::new();
    for commuted in commuted {
        for new in opcodes[commuted.form.opcode].folds.iter().filter_map(|it| commuted.fold(it)) {
            if !opcode.folds.iter().chain(&derived).any(|known| known.key() == new.key()) {
                derived.push(new);
            }
        }
    }
    derived
}

impl Commuted {
    /// A fold of the commuted form, in terms of the original's operands.
    fn fold(&self, fold: &Fold) -> Option<Fold> {
        let original = |at: usize| match self.form.args[at] {
            Arg::Operand(position) => Some(position),
            _ => None,
        };
        let load = original(fold.load?).filter(|load| self.uses.contains(load))?;
        if fold.twin.is_some() || fold.when.is_some() {
            return None;
        }
        let store = match fold.store {
            Some(store) => Some(original(store)?),
            None => None,
        };
        let args = fold.form.args.iter().map(|&arg| self.substitute(arg)).collect::<Option<_>>()?;
        let form = Template { opcode: fold.form.opcode, args };
        let tie = self.tie.filter(|_| store.is_none());
        Some(Fold { load: Some(load), store, tie, form, ..*fold })
    }

    fn substitute(&self, arg: Arg) -> Option<Arg> {
        match arg {
            Arg::Operand(at) => Some(self.form.args[at]),
            Arg::Flipped(at, bits) => match self.form.args[at] {
                Arg::Operand(position) => Some(Arg::Flipped(position, bits)),
                Arg::Flipped(position, more) => Some(Arg::Flipped(position, bits ^ more)),
                Arg::Imm(number) => Some(Arg::Imm(number ^ i64::from(bits))),
                _ => None,
            },
            _ => Some(arg),
        }
    }
}
