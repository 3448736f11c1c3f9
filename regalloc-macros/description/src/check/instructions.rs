//! Groups and instructions: their operands, ties and traits.

use std::rc::Rc;

use super::context::Context;
use super::templates::{self, Templates};
use super::{addresses, folds, lanewise, numbers, rebanked, results, shorter, variants, within};
use crate::expand::{self, Clause, Declaration, Declarations};
use crate::model::{Field, Group, Guard, Holds, Numbers, Opcode, Operand, Role};
use crate::names::{Names, nearest, unknown};
use crate::source::{Diagnostics, Span, Word};

/// The operand kinds that are built in.
const KINDS: [(&str, Holds); 3] =
    [("imm", Holds::Immediate), ("block", Holds::Block), ("any", Holds::Anything)];

/// The traits that contradict `remat`.
const EFFECTS: [&str; 7] =
    ["terminator", "barrier", "leaves", "variadic", "debug", "whole_wave_begin", "whole_wave_end"];

pub fn check(rules: &Declarations, context: Context) -> (Names<Group>, Names<Opcode>) {
    let errors = context.errors;
    let by_mode = classes_by_mode(rules, context);
    let numbers = numbers::declare(&rules.numbers, errors);
    let mut checker = Checker { context, by_mode, numbers, groups: Names::new("group") };
    for declaration in &rules.groups {
        let group = checker.group(declaration);
        checker.groups.declare(&declaration.name, group, errors);
    }
    checker.check_kinds_are_distinct();

    let mut opcodes = Names::new("opcode");
    let (mut declared, mut narrowings) = (Vec::new(), within::Narrowings::new());
    for declaration in &rules.instructions {
        let opcode = checker.instruction(declaration);
        folds::declare_memory_forms(declaration, &opcode, &checker.groups, &mut opcodes, errors);
        if opcodes.declare(&declaration.name, opcode, errors).is_some() {
            within::narrow(declaration, &mut opcodes, context, &mut narrowings);
            declared.push(declaration);
        }
    }

    // Templates name opcodes by position, so they wait until the order is final.
    opcodes.sort();
    for index in 0..opcodes.len() {
        opcodes[index].address = addresses::first_in(&opcodes[index], &checker.groups);
    }
    add_rewrites(&declared, &mut opcodes, &checker.groups, context);
    numbers::check_forms(&opcodes, errors);
    (checker.groups, opcodes)
}

/// Gives each declared instruction the other forms that it may take.
fn add_rewrites(
    declared: &[&Declaration],
    opcodes: &mut Names<Opcode>,
    groups: &Names<Group>,
    context: Context,
) {
    let mut commuting = Vec::new();
    for declaration in declared {
        let Some(index) = opcodes.position(&declaration.name.text) else { continue };
        let (opcode, templates) = (&opcodes[index], Templates { context, groups, opcodes });
        let commuted = variants::commuted(declaration, opcode, templates);
        opcodes[index] = Opcode {
            flagless: results::flagless(declaration, opcode, templates),
            extended: results::extended(declaration, opcode, templates),
            rebanked: rebanked::check(declaration, opcode, templates),
            lanewise: lanewise::check(declaration, opcode, templates),
            shorter: shorter::check(declaration, opcode, context.errors),
            folds: folds::check(declaration, opcode, templates),
            variants: variants::check(declaration, opcode, &commuted, templates),
            sum: addresses::sum(declaration, opcode, context),
            ..opcode.clone()
        };
        commuting.push((index, commuted));
    }
    // None is added until all are found, so that they derive from written folds alone.
    let derive = |(index, commuted): (usize, Vec<_>)| {
        (index, variants::derived_folds(&opcodes[index], &commuted, opcodes))
    };
    for (index, folds) in commuting.into_iter().map(derive).collect::<Vec<_>>() {
        opcodes[index].folds.extend(folds);
    }
}

/// For each class that depends on the mode, its class in each mode.
fn classes_by_mode(rules: &Declarations, context: Context) -> Names<Vec<usize>> {
    let Context { registers, modes, errors } = context;
    let mut by_mode = Names::new("class");
    for expand::ClassByMode { name, arms } in &rules.classes_by_mode {
        if let Some(class) = registers.classes.position(&name.text) {
            let message = format!("the class `{name}` is declared twice");
            errors.conflict(
                name.span,
                message,
                "rename or remove one of them",
                (registers.classes.span(class), "first declared here"),
            );
        }
        let mut classes = vec![None; modes.len()];
        for (mode, class) in arms {
            let class = registers.classes.find(class, errors);
            let Some(index) = modes.find(mode, errors) else { continue };
            let firsts =
                context.with_likes(index).map(|it| classes[it].replace((mode.span, class)));
            if let Some((first, _)) = firsts.fold(None, Option::or) {
                let message = format!("the mode `{mode}` is covered twice");
                let hint = "a mode has one class; remove it from one of the arms";
                errors.conflict(mode.span, message, hint, (first, "first covered here"));
            }
        }
        let uncovered = (0..modes.len()).filter(|&mode| classes[mode].is_none());
        let uncovered = Vec::from_iter(uncovered);
        if let Some(&mode) = uncovered.first() {
            let message = format!("`{name}` does not cover the mode `{}`", modes.name(mode));
            let all = Vec::from_iter(uncovered.iter().map(|&mode| modes.name(mode))).join(" ");
            let hint = format!("add an arm such as `{all}: CLASS`");
            errors.conflict(name.span, message, hint, (modes.span(mode), "declared here"));
        }
        let classes = classes.into_iter().map(|arm| arm?.1).collect::<Option<_>>();
        by_mode.declare(name, classes.unwrap_or_default(), errors);
    }
    by_mode
}

struct Checker<'a> {
    context: Context<'a>,
    by_mode: Names<Vec<usize>>,
    numbers: Names<Rc<Numbers>>,
    groups: Names<Group>,
}

impl Checker<'_> {
    fn check_kinds_are_distinct(&self) {
        for (index, name) in self.numbers.names().enumerate() {
            let is_built_in =
                KINDS.iter().any(|(kind, _)| *kind == name) || numbers::of_width(name).is_some();
            if is_built_in || self.groups.position(name).is_some() {
                let message = format!("`{name}` is already a kind of operand");
                self.context.errors.report(self.numbers.span(index), message, "rename this one");
            }
        }
    }

    fn group(&self, declaration: &Declaration) -> Group {
        let errors = self.context.errors;
        if KINDS.iter().any(|(kind, _)| *kind == declaration.name.text) {
            errors.report(
                declaration.name.span,
                format!("`{}` is built in", declaration.name),
                "give the group another name",
            );
        }
        let Opcode { operands, fields, .. } = self.operands(declaration);
        if fields.is_empty() || fields.iter().any(|field| field.group.is_some()) {
            errors.report(
                declaration.name.span,
                "a group holds operands, and no other group",
                "list its operands, as in `use base: word?, offset: imm`",
            );
        }
        let (mut slot, mut address) = (None, None);
        for (span, clause) in &declaration.clauses {
            match clause {
                Clause::Register(expand::Register { role: Role::Use, tie: None, .. }) => {}
                Clause::Plain { .. } => {}
                Clause::Slot(arguments) if slot.is_none() => {
                    slot = Some(templates::slot_address(arguments, &operands, *span, self.context));
                }
                Clause::Address(written) if address.is_none() => {
                    address = addresses::address(written, &operands, *span, self.context);
                }
                _ => errors.report(
                    *span,
                    "a group has only untied inputs, one `slot` and one `address`",
                    "move this clause to the instructions that take the group",
                ),
            }
        }
        Group { doc: declaration.doc.clone(), operands, slot, address }
    }

    fn instruction(&self, declaration: &Declaration) -> Opcode {
        let Context { registers, errors, .. } = self.context;
        let mut opcode = self.operands(declaration);
        let add = |regs: &mut Vec<usize>, names: &[Word]| {
            for reg in names.iter().filter_map(|name| registers.regs.find(name, errors)) {
                if !regs.contains(&reg) {
                    regs.push(reg);
                }
            }
        };
        for (span, clause) in &declaration.clauses {
            match clause {
                Clause::Register(register) => _ = self.tie(register, declaration, &mut opcode),
                Clause::Narrowed { operand, kind } => _ = self.narrow(operand, kind, &mut opcode),
                Clause::Clobbers(names) => add(&mut opcode.clobbers, names),
                Clause::Reads(names) => add(&mut opcode.reads, names),
                Clause::Trait(name) => _ = opcode.traits.insert(name.clone()),
                Clause::Refuse(reason) => opcode.refusal = Some(reason.clone()),
                Clause::Slot(_) => errors.report(
                    *span,
                    "only a group has a `slot`",
                    "move it to a `group`, and take that as an operand",
                ),
                Clause::Address(_) => errors.report(
                    *span,
                    "only a group has an `address`",
                    "move it to a `group`, and take that as an operand",
                ),
                _ => {}
            }
        }
        for (span, clause) in &declaration.clauses {
            if let Clause::Trait(name) = clause {
                self.check_trait(name, *span, declaration, &opcode);
            }
        }
        self.check_not_a_misspelt_trait(declaration);
        opcode
    }

    /// An opcode that has the declaration's operands and nothing else.
    fn operands(&self, declaration: &Declaration) -> Opcode {
        let errors = self.context.errors;
        let mut opcode = Opcode { doc: declaration.doc.clone(), ..Opcode::default() };
        let mut names = Names::new("operand");
        for (_, clause) in &declaration.clauses {
            let (name, group, operands) = match clause {
                Clause::Register(register) => (&register.name, None, vec![self.register(register)]),
                Clause::Plain { name, kind } => match self.groups.position(&kind.text) {
                    Some(group) => (name, Some(group), self.groups[group].operands_in(&name.text)),
                    None => (name, None, vec![self.plain(name, kind)]),
                },
                _ => continue,
            };
            names.declare(name, (), errors);
            opcode.push_field(&name.text, group, operands);
        }
        if opcode.operands.len() > u8::MAX.into() {
            errors.report(
                declaration.name.span,
                format!("the limit is {} operands", u8::MAX),
                "describe the first ones, and add the trait `variadic`",
            );
        }
        opcode
    }

    fn register(&self, register: &expand::Register) -> Operand {
        let classes =
            register.class.as_ref().and_then(|name| self.classes(name)).unwrap_or_default();
        let holds = if register.optional { Holds::OptionalRegister } else { Holds::Register };
        Operand {
            faulty: register.class.is_some() && classes.is_empty(),
            name: register.name.text.clone(),
            role: register.role,
            holds,
            classes,
            tied_to: None,
            numbers: None,
        }
    }

    fn classes(&self, name: &Word) -> Option<Vec<usize>> {
        let classes = &self.context.registers.classes;
        let known = classes.names().chain(self.by_mode.names());
        (classes.position(&name.text).map(|class| vec![class]))
            .or_else(|| self.by_mode.position(&name.text).map(|it| self.by_mode[it].clone()))
            .or_else(|| unknown("class", name, known, self.context.errors))
    }

    fn plain(&self, name: &Word, kind: &Word) -> Operand {
        let Context { registers, errors, .. } = self.context;
        let holds = KINDS.iter().find(|(it, _)| *it == kind.text).map(|(_, holds)| *holds);
        let numbers = self.numbers_named(kind);
        let holds = holds.or(numbers.as_ref().map(|_| Holds::Immediate)).or_else(|| {
            if registers.classes.position(&kind.text).is_some() {
                return errors.fail(
                    name.span,
                    format!("`{name}` needs `def` or `use` before it"),
                    format!("write `use {name}: {kind}` for an input"),
                );
            }
            let known = KINDS.iter().map(|(it, _)| *it).chain(self.groups.names());
            unknown("operand kind", kind, known.chain(self.kinds_of_number()), errors)
        });
        let holds = holds.unwrap_or(Holds::Anything);
        Operand {
            name: name.text.clone(),
            role: Role::Other,
            holds,
            classes: Vec::new(),
            faulty: false,
            tied_to: None,
            numbers,
        }
    }

    fn numbers_named(&self, kind: &Word) -> Option<Rc<Numbers>> {
        let declared = self.numbers.position(&kind.text).map(|it| self.numbers[it].clone());
        declared.or_else(|| numbers::of_width(&kind.text))
    }

    /// For hints, with a few widths to stand for all.
    fn kinds_of_number(&self) -> impl Iterator<Item = &str> {
        self.numbers.names().chain(["simm12", "uimm8", "imm32"])
    }

    fn narrow(&self, name: &Word, kind: &Word, opcode: &mut Opcode) -> Option<()> {
        let errors = self.context.errors;
        let position = opcode.operand(name, errors)?;
        let operand = &mut opcode.operands[position];
        if operand.holds != Holds::Immediate || operand.numbers.is_some() {
            let hint = "an instruction may give one kind to what its group declares as `imm`";
            return errors.fail(name.span, format!("`{name}` is not a plain `imm`"), hint);
        }
        let unknown = || unknown("kind of immediate", kind, self.kinds_of_number(), errors);
        operand.numbers = Some(self.numbers_named(kind).or_else(unknown)?);
        Some(())
    }

    fn tie(
        &self,
        register: &expand::Register,
        declaration: &Declaration,
        opcode: &mut Opcode,
    ) -> Option<()> {
        let Context { modes, errors, .. } = self.context;
        let (name, tie) = (&register.name, register.tie.as_ref()?);
        let (user, def) = (opcode.operand(name, errors)?, opcode.operand(tie, errors)?);
        let [a, b] = [user, def].map(|position| &opcode.operands[position]);
        if a.role != Role::Use || !b.role.is_def() {
            return errors.fail(
                tie.span,
                "a tie goes from a use to a def",
                "write it like `def d: word, use a: word = d`",
            );
        }
        if let Some(rival) = opcode.operands.iter().find(|operand| operand.tied_to == Some(def)) {
            let message = format!("another use is already tied to `{tie}`");
            let hint = "a result shares its register with one input; remove a tie";
            let rival = (declaration.place_of(&rival.name), "this one");
            errors.conflict(tie.span, message, hint, rival);
            return None;
        }
        let mut pairs = (0..modes.len()).filter_map(|mode| a.class(mode).zip(b.class(mode)));
        if pairs.any(|(a, b)| !self.context.overlap(a, b)) {
            let message =
                format!("`{name}` and `{tie}` are tied, but their classes share no register");
            let hint = "tied operands are one register, so give them one class";
            let def = (declaration.place_of(&tie.text), "declared here");
            errors.conflict(tie.span, message, hint, def);
        }
        opcode.operands[user].tied_to = Some(def);
        Some(())
    }

    fn check_trait(&self, name: &str, span: Span, declaration: &Declaration, opcode: &Opcode) {
        let roles: Vec<_> = opcode.operands.iter().map(|operand| operand.role).collect();
        let is_result = |it: &&Operand| it.role.is_def() && it.holds == Holds::Register;
        let one_def = opcode.operands.iter().filter(is_result).count() == 1;
        let has = |name| opcode.traits.contains(name);
        let branches =
            has("terminator") && opcode.operands.iter().any(|it| it.holds == Holds::Block);
        let is_flags = |reg| self.context.registers.banks.values().any(|it| it.flags.contains(reg));
        let needs = match name {
            "copy" if roles != [Role::Def, Role::Use] || !opcode.clobbers.is_empty() => {
                "a def, then a use, and nothing else"
            }
            "extends" if roles != [Role::Def, Role::Use] || !opcode.clobbers.is_empty() => {
                "a def, then a use, and nothing else"
            }
            "extends" if !self.context.sets_whole_unit(opcode, 0) => {
                "a def that is a whole unit, or that `clears` one"
            }
            "may_not_write" if opcode.defs().next().is_none() => "a def",
            "undefined" if !one_def || roles[0] != Role::Def => "one def, as its first operand",
            "remat" if !one_def => "exactly one def",
            "remat" if EFFECTS.iter().any(|&it| opcode.traits.contains(it)) => {
                "no other effect, and all of its operands described"
            }
            "parks_when_taken" | "parks_when_not_taken" if !branches => {
                "a block operand, and the trait `terminator`"
            }
            "wakes" if has("terminator") || has("leaves") => "neither `terminator` nor `leaves`",
            "phi" | "sequence" | "inserts" | "extracts"
                if !has("variadic") || !roles.is_empty() =>
            {
                "the trait `variadic`, and no operands of its own"
            }
            "widens" if roles != [Role::Def, Role::Other, Role::Use, Role::Other] => {
                "a def, a number, a use and an index"
            }
            "narrows" if !has("leaves") => "the trait `leaves`",
            "tail_call" if !has("terminator") || !has("barrier") => {
                "the traits `terminator` and `barrier`"
            }
            "calls" if has("remat") || has("copy") || has("tail_call") => {
                "none of the traits `remat`, `copy` and `tail_call`"
            }
            "spoils_flags" if !opcode.clobbers.iter().any(is_flags) => {
                "a bank's `flags` among its `clobbers`"
            }
            "never_stored" if !has("remat") || has("loads") || roles != [Role::Def] => {
                "the trait `remat` without `loads`, and a def as its only operand"
            }
            _ => return,
        };
        let message = format!("to be `{name}`, `{}` must have {needs}", declaration.name);
        let hint = format!("if the operands and the other traits are right, remove `{name}`");
        let is_effect = |it: &Clause| matches!(it, Clause::Trait(it) if EFFECTS.contains(&&**it));
        match declaration.clauses.iter().find(|(_, it)| name == "remat" && is_effect(it)) {
            Some(&(effect, _)) => self.context.errors.conflict(
                span,
                message,
                hint,
                (effect, "a repeat would repeat this"),
            ),
            None => self.context.errors.report(span, message, hint),
        }
    }

    /// Alone on its line, a misspelt trait reads as an instruction with no clauses.
    fn check_not_a_misspelt_trait(&self, Declaration { name, clauses, .. }: &Declaration) {
        let others = "copy undefined remat loads extends may_not_write wakes narrows tail_call \
                      returns_twice never_stored opens_exclusive closes_exclusive spoils_flags";
        let traits = EFFECTS.into_iter().chain(others.split(' '));
        // Real opcodes such as `ecall` are near `calls`, so only its singular is suspect.
        let is_near = name.text == "call" || nearest(&name.text, traits.clone()).is_some();
        if clauses.is_empty() && is_near {
            unknown::<()>("trait", name, traits.chain(["calls"]), self.context.errors);
        }
    }
}

impl Group {
    /// Its operands as those of an instruction's field.
    pub(super) fn operands_in(&self, field: &str) -> Vec<Operand> {
        let qualify = |it: &Operand| Operand { name: format!("{field}.{}", it.name), ..it.clone() };
        self.operands.iter().map(qualify).collect()
    }
}

impl Opcode {
    pub(super) fn push_field(&mut self, name: &str, group: Option<usize>, operands: Vec<Operand>) {
        let start = self.operands.len();
        self.operands.extend(operands);
        self.fields.push(Field {
            name: name.to_owned(),
            group,
            operands: start..self.operands.len(),
        });
    }

    /// The positions of its defs.
    pub(super) fn defs(&self) -> impl Iterator<Item = usize> {
        (0..self.operands.len()).filter(|&at| self.operands[at].role.is_def())
    }

    /// The positions of its defs and uses.
    pub(super) fn registers(&self) -> impl Iterator<Item = usize> {
        (0..self.operands.len()).filter(|&at| self.operands[at].role != Role::Other)
    }

    /// Resolves a `when` on one of its operands.
    pub(super) fn guard(&self, written: &expand::Guard, errors: &Diagnostics) -> Option<Guard> {
        let (name, operand) = (&written.operand, self.operand(&written.operand, errors)?);
        let (min, max) = (written.min.number(errors)?, written.max.number(errors)?);
        if self.operands[operand].holds != Holds::Immediate {
            return errors.fail(
                name.span,
                format!("`{name}` is not an `imm`"),
                "`when` tests an operand that is declared like `k: imm`",
            );
        } else if min > max {
            return errors.fail(
                written.min.span,
                "this range is empty",
                "the lower end comes first",
            );
        }
        Some(Guard { operand, min, max })
    }

    /// The position of an operand that is not in a group.
    pub(super) fn operand(&self, name: &Word, errors: &Diagnostics) -> Option<usize> {
        let position = self.operands.iter().position(|operand| operand.name == name.text);
        position
            .or_else(|| unknown("operand", name, self.operands.iter().map(|it| &*it.name), errors))
    }
}
