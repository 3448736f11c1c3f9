//! The forms of an instruction that take memory in place of a register.
//!
//! ```text
//! ADD32rr def d, use a = d, use b     fold b   ->  ADD32rm(d, a, slot)
//!                                     fold d a ->  ADD32mr(slot, b)
//! ```

use super::context::Context;
use super::templates::{Fit, Templates};
use crate::expand::{self, Argument, Clause, Declaration};
use crate::model::{Arg, Fold, Group, Guard, Opcode, Reg, Registers, Role};
use crate::names::Names;
use crate::source::{Diagnostics, Span, Word};

/// The name of the group in a memory form that a fold declares.
const MEMORY: &str = "mem";

/// The operands that a slot replaces.
#[derive(Clone, Copy, Default)]
struct Folded {
    load: Option<usize>,
    twin: Option<usize>,
    store: Option<usize>,
}

impl Folded {
    fn new(fold: &expand::Fold, opcode: &Opcode, errors: &Diagnostics) -> Option<Self> {
        let mut folded = Self::default();
        for name in &fold.operands {
            let position = opcode.operand(name, errors)?;
            let side = match opcode.operands[position].role {
                Role::Other => {
                    return errors.fail(
                        name.span,
                        format!("`{name}` is not a register"),
                        "only a `def` or a `use` can be folded",
                    );
                }
                Role::Use if folded.load.is_some_and(|it| it != position) => &mut folded.twin,
                Role::Use => &mut folded.load,
                Role::Def | Role::EarlyDef => &mut folded.store,
            };
            if side.replace(position).is_some() {
                return errors.fail(
                    name.span,
                    "a fold takes one def at most, and no use twice",
                    "write a `fold` of its own for each",
                );
            }
        }
        let tied_def = folded.positions().find_map(|it| opcode.operands[it].tied_to);
        let tied_use = folded
            .store
            .and_then(|store| opcode.operands.iter().position(|it| it.tied_to == Some(store)));
        let problem = match (folded.load, folded.store) {
            (Some(_), Some(_)) if tied_def != folded.store => "only tied operands fold together",
            (None, _) | (_, None) if tied_def.or(tied_use).is_some() => {
                "tied operands fold together"
            }
            _ => return Some(folded),
        };
        errors.fail(
            fold.operands[0].span,
            problem,
            "fold a tied pair as `fold d a`, and other operands one at a time",
        )
    }

    fn positions(self) -> impl Iterator<Item = usize> {
        self.load.into_iter().chain(self.twin).chain(self.store)
    }

    fn contains(self, position: usize) -> bool {
        self.positions().any(|it| it == position)
    }
}

fn clauses(declaration: &Declaration) -> impl Iterator<Item = &expand::Fold> {
    declaration.clauses.iter().filter_map(|(_, clause)| match clause {
        Clause::Fold(fold) => Some(&**fold),
        _ => None,
    })
}

/// Declares the opcodes that an instruction's `fold .. new` and `memory` clauses ask for.
pub fn declare_memory_forms(
    declaration: &Declaration,
    opcode: &Opcode,
    groups: &Names<Group>,
    opcodes: &mut Names<Opcode>,
    errors: &Diagnostics,
) {
    for fold in clauses(declaration).filter(|fold| fold.declares) {
        let Some(folded) = Folded::new(fold, opcode, errors) else { continue };
        let Some(group) = groups.values().position(|group| group.slot.is_some()) else {
            return errors.report(
                fold.opcode.span,
                "no group has a `slot`, so there is no address",
                "declare one, as in `group place = use base: word?, slot (slot)`",
            );
        };
        if opcode.fields.iter().any(|field| field.name == MEMORY) {
            return errors.report(
                fold.opcode.span,
                format!("there is already an operand `{MEMORY}`"),
                "rename it, or declare the memory form yourself",
            );
        }
        let mut form = memory_form(opcode, folded, group, groups);
        form.doc = format!(" `{}` with `{}` in memory.", declaration.name, fold.operands[0]);
        opcodes.declare(&fold.opcode, form, errors);
    }
}

fn memory_form(opcode: &Opcode, folded: Folded, group: usize, groups: &Names<Group>) -> Opcode {
    let mut form = Opcode { fields: Vec::new(), operands: Vec::new(), ..opcode.clone() };
    let mut new_positions = Vec::new();
    for field in &opcode.fields {
        let start = form.operands.len();
        new_positions.extend(start..start + field.operands.len());
        if !folded.contains(field.operands.start) {
            form.push_field(
                &field.name,
                field.group,
                opcode.operands[field.operands.clone()].to_vec(),
            );
        } else if folded.positions().min() == Some(field.operands.start) {
            form.push_field(MEMORY, Some(group), groups[group].operands_in(MEMORY));
        }
    }
    for operand in &mut form.operands {
        operand.tied_to = operand.tied_to.map(|def| new_positions[def]);
    }
    form.traits.retain(|name| !matches!(&**name, "remat" | "copy" | "undefined" | "extends"));
    form.traits.extend(folded.load.map(|_| "loads".to_owned()));
    form
}

/// The folds that an instruction lists, narrowest first.
pub fn check(declaration: &Declaration, opcode: &Opcode, templates: Templates) -> Vec<Fold> {
    let mut folds: Vec<(Span, Fold)> = Vec::new();
    for written in clauses(declaration).filter(|fold| fold.folds) {
        let Some(new) = fold(written, opcode, templates) else { continue };
        if let Some(&(first, _)) = folds.iter().find(|(_, earlier)| shadows(earlier, &new)) {
            let message = format!("`{}` already has this fold", declaration.name);
            let hint = "remove one, or put the one with the narrower `when` first";
            let first = (first, "this one is always chosen");
            templates.context.errors.conflict(written.opcode.span, message, hint, first);
        }
        folds.push((written.opcode.span, new));
    }
    folds.sort_by_key(|(_, fold)| fold.bytes);
    folds.into_iter().map(|(_, fold)| fold).collect()
}

/// Whether `earlier` applies wherever `later` does.
fn shadows(earlier: &Fold, later: &Fold) -> bool {
    let covers = |wide: Guard| {
        later.when.is_some_and(|it| {
            it.operand == wide.operand && wide.min <= it.min && it.max <= wide.max
        })
    };
    let [(a, a_bytes, a_align, _), (b, b_bytes, b_align, _)] = [earlier.key(), later.key()];
    (a, a_bytes, a_align) == (b, b_bytes, b_align) && earlier.when.is_none_or(covers)
}

fn fold(written: &expand::Fold, opcode: &Opcode, templates: Templates) -> Option<Fold> {
    let (name, errors) = (&written.opcode, templates.context.errors);
    let folded = Folded::new(written, opcode, errors)?;
    let arguments =
        written.arguments.clone().or_else(|| implied(name, opcode, folded, templates))?;
    let template = expand::Template { opcode: name.clone(), arguments };
    let form = templates.rewrite(&template, opcode, &[("slot", vec![Arg::Slot])], Fit::Same)?;

    let passes = |position| form.args.contains(&Arg::Operand(position));
    if !form.args.contains(&Arg::Slot) || folded.positions().any(passes) {
        errors.report(
            name.span,
            "a fold passes `slot` in place of the folded operands",
            "write it like `fold b -> OPCODE(d, a, slot)`",
        );
    } else if let Some(lost) = opcode.defs().find(|&def| !folded.contains(def) && !passes(def)) {
        errors.report(
            name.span,
            format!("`{name}` does not write `{}`", opcode.operands[lost].name),
            "pass it as an argument, or fold it too",
        );
    }
    let clobbers = &templates.opcodes[form.opcode].clobbers;
    if let Some(&reg) = clobbers.iter().find(|reg| !opcode.clobbers.contains(reg)) {
        let reg = templates.context.registers.regs.name(reg);
        errors.report(
            name.span,
            format!("`{name}` clobbers `{reg}`, but the original does not"),
            "a fold may clobber only what the instruction does",
        );
    }

    let bytes = width(written, opcode, folded, templates)?;
    let align = written.align.as_ref().map_or(Some(1u8), |align| align.number(errors))?;
    if !align.is_power_of_two() {
        errors.report(
            written.align.as_ref()?.span,
            "an alignment is a power of two",
            "use 1, 2, 4, 8, 16 and so on",
        );
    }
    let when = written.when.as_ref().and_then(|guard| opcode.guard(guard, errors));
    let Folded { load, twin, store } = folded;
    Some(Fold { load, twin, store, tie: None, bytes, align, when, form })
}

/// The arguments of a fold that gives none: the slot for the group, and the rest in order.
fn implied(
    name: &Word,
    old: &Opcode,
    folded: Folded,
    templates: Templates,
) -> Option<Vec<Argument>> {
    let errors = templates.context.errors;
    let new = &templates.opcodes[templates.opcodes.find(name, errors)?];
    let kept = old.fields.iter().filter(|field| !folded.contains(field.operands.start));
    let mut names: Vec<_> = kept.map(|field| &*field.name).collect();
    let Some(address) = new.fields.iter().position(|field| field.group.is_some()) else {
        return errors.fail(
            name.span,
            format!("`{name}` has no group to take the slot"),
            "give it a group that has a `slot`, or spell out its arguments",
        );
    };
    names.insert(address.min(names.len()), "slot");
    Some(names.into_iter().map(|it| Argument::Word(Word::new(it, name.span))).collect())
}

/// How many bytes a fold accesses.
fn width(
    written: &expand::Fold,
    opcode: &Opcode,
    folded: Folded,
    templates: Templates,
) -> Option<u8> {
    let Context { registers, errors, .. } = templates.context;
    let operand = &opcode.operands[folded.positions().next()?];
    let classes = (!operand.faulty).then_some(&operand.classes)?;
    // A result that clears its unit may be stored with the zeros above it.
    let is_clear = |def| templates.context.sets_whole_unit(opcode, def);
    let has_zeros = folded.load.is_none() && folded.store.is_some_and(is_clear);
    // For each class: the bytes that a value fills, and the bytes of its register.
    let sizes = classes.iter().map(|&class| {
        let class = &registers.classes[class];
        let &Reg { bank, part, .. } = &registers.regs[*class.regs.first()?];
        let room = if has_zeros { registers.banks[bank].bytes } else { part.bytes };
        Some([class.bytes, room].map(|bytes| usize::from(bytes) * usize::from(part.lanes)))
    });
    let sizes: Vec<_> = sizes.collect::<Option<_>>()?;
    if let Some(word) = &written.bytes {
        let bytes: u8 = word.number(errors)?;
        if bytes == 0 || sizes.iter().any(|[_, room]| usize::from(bytes) > *room) {
            errors.report(
                word.span,
                format!("`{}` does not have {bytes} bytes", written.operands[0]),
                "a fold accesses at least one byte, and no more than the register holds",
            );
        }
        return Some(bytes);
    }
    let common = sizes
        .first()
        .map(|[filled, _]| *filled)
        .filter(|&it| sizes.iter().all(|size| size[0] == it));
    common.and_then(|bytes| bytes.try_into().ok()).or_else(|| {
        let operand = &written.operands[0];
        errors.fail(
            operand.span,
            format!("`{operand}` has no single size; give the fold's `bytes`"),
            "write it like `fold b -> OPCODE bytes 4`",
        )
    })
}

/// Where slots are accessed only as a whole, a narrower fold could not know its slot's size.
pub fn check_whole(opcodes: &Names<Opcode>, registers: &Registers, errors: &Diagnostics) {
    for (index, (name, opcode)) in opcodes.iter().enumerate() {
        let is_narrow = |fold: &&Fold| {
            let folded = fold.load.or(fold.store).map(|it| &opcode.operands[it]);
            let first = folded.and_then(|it| registers.classes[*it.classes.first()?].regs.first());
            first.is_some_and(|&reg| fold.bytes < registers.banks[registers.regs[reg].bank].bytes)
        };
        if let Some(fold) = opcode.folds.iter().find(is_narrow) {
            let message = format!("`{name}` folds {} bytes, which is part of a slot", fold.bytes);
            let hint = "with `whole_slots`, a fold accesses as much as a unit has";
            errors.report(opcodes.span(index), message, hint);
        }
    }
}
