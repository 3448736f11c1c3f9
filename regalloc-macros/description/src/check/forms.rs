//! The code that the allocator writes itself: moves, swaps, spills, reloads and jumps.

use std::collections::HashMap;

use super::context::Context;
use super::coverage;
use super::templates::Templates;
use crate::expand::Scope;
use crate::model::{Arg, Form, Mode, Reg, Template};
use crate::names::{Names, words};
use crate::parse::{Rule, manifest, parse};
use crate::source::Word;

/// A slot is not aligned beyond this unless its form asks for it.
const NATURAL_ALIGN: u8 = 8;

/// A kind of code, and the holes that it must have.
#[derive(Clone, Copy)]
struct Purpose {
    name: &'static str,
    holes: &'static [(&'static str, Arg)],
    /// It writes and reads both registers, and may take several instructions.
    exchanges: bool,
}

const DEST: (&str, Arg) = ("dest", Arg::Dest);
const SOURCE: (&str, Arg) = ("source", Arg::Source);
const SLOT: (&str, Arg) = ("slot", Arg::Slot);

const MOVE: Purpose = Purpose { name: "a move", holes: &[DEST, SOURCE], exchanges: false };
const SWAP: Purpose = Purpose { name: "a swap", exchanges: true, ..MOVE };
const SPILL: Purpose = Purpose { name: "a spill", holes: &[SLOT, SOURCE], ..MOVE };
const RELOAD: Purpose = Purpose { name: "a reload", holes: &[DEST, SLOT], ..MOVE };
const JUMP: Purpose = Purpose { name: "a jump", holes: &[("block", Arg::Block)], ..MOVE };
const UNDEFINED: Purpose = Purpose { name: "`undefined`", holes: &[DEST], ..MOVE };

pub struct Forms {
    /// The forms of each mode.
    modes: Vec<Mode>,
    jump: Option<Template>,
    undefined: Option<Template>,
}

impl Forms {
    /// Gives the modes their forms, and returns `jump` and `undefined`.
    pub fn apply(self, modes: &mut Names<Mode>) -> (Option<Template>, Option<Template>) {
        for (index, forms) in self.modes.into_iter().enumerate() {
            modes[index] = Mode { lacks: std::mem::take(&mut modes[index].lacks), ..forms };
        }
        (self.jump, self.undefined)
    }
}

pub fn check(forms: &manifest::Forms, templates: Templates) -> Forms {
    let checker = Checker(templates);
    check_distinct(forms, templates.context);
    let mut modes: Vec<_> = templates.context.modes.values().map(|_| Mode::default()).collect();
    let mut all_resolved = true;
    let mut add = |form: Option<(Form, Vec<usize>)>, list: fn(&mut Mode) -> &mut Vec<Form>| {
        let Some((form, in_modes)) = form else {
            all_resolved = false;
            return;
        };
        for mode in in_modes {
            let list = list(&mut modes[mode]);
            list.insert(
                list.partition_point(|it| checker.size(it) <= checker.size(&form)),
                form.clone(),
            );
        }
    };
    for it in &forms.moves {
        add(checker.register_form(MOVE, it), |mode| &mut mode.moves);
    }
    for it in &forms.swaps {
        add(checker.register_form(SWAP, it), |mode| &mut mode.swaps);
    }
    for it in &forms.slots {
        add(checker.slot_form(SPILL, &it.spill, it), |mode| &mut mode.spills);
        add(checker.slot_form(RELOAD, &it.reload, it), |mode| &mut mode.reloads);
    }
    // A form whose class is at fault would seem to be missing.
    if all_resolved {
        coverage::check(&modes, templates.context);
    }
    Forms {
        modes,
        jump: jump(&forms.jump, templates),
        undefined: forms
            .undefined
            .as_ref()
            .and_then(|it| checker.with_trait(UNDEFINED, it, "undefined")),
    }
}

pub fn jump(code: &Word, templates: Templates) -> Option<Template> {
    Checker(templates).with_trait(JUMP, code, "terminator")
}

/// Of two forms for one class, size and mode, the second would never be chosen.
fn check_distinct(forms: &manifest::Forms, Context { modes, errors, .. }: Context) {
    let registers =
        [("move", &forms.moves), ("swap", &forms.swaps)].into_iter().flat_map(|(kind, forms)| {
            forms.iter().map(move |it| (kind, &it.class, &it.modes, [it.bytes, None]))
        });
    let slots = forms.slots.iter().map(|it| ("slot", &it.class, &it.modes, [it.bytes, it.align]));
    let mut seen = HashMap::new();
    for (kind, class, listed, sizes) in registers.chain(slots) {
        let is_listed =
            |mode: &str| listed.as_ref().is_none_or(|it| words(it).any(|it| it.text == mode));
        let holds = |(name, mode): &(&str, &Mode)| {
            is_listed(name) || mode.like.is_some_and(|it| is_listed(modes.name(it)))
        };
        for (mode, _) in modes.iter().filter(holds) {
            if let Some(first) = seen.insert((kind, &class.text, sizes, mode), class.span) {
                let message = format!("`{class}` already has a {kind} form in the mode `{mode}`");
                let hint = "remove one, or give them different `modes`";
                errors.conflict(class.span, message, hint, (first, "this one is chosen"));
            }
        }
    }
}

struct Checker<'a>(Templates<'a>);

impl Checker<'_> {
    fn lanes(&self, form: &Form) -> u8 {
        let registers = self.0.context.registers;
        registers.regs[registers.classes[form.class].regs[0]].part.lanes
    }

    fn size(&self, form: &Form) -> usize {
        usize::from(form.bytes) * usize::from(self.lanes(form))
    }

    fn register_form(
        &self,
        purpose: Purpose,
        it: &manifest::RegisterForm,
    ) -> Option<(Form, Vec<usize>)> {
        let (form, modes) = self.form(purpose, &it.code, &it.class, it.bytes, &it.modes)?;
        Some((Form { cost: it.cost.map_or(form.cost, u8::from), ..form }, modes))
    }

    fn slot_form(
        &self,
        purpose: Purpose,
        code: &Word,
        it: &manifest::SlotForm,
    ) -> Option<(Form, Vec<usize>)> {
        let (form, modes) = self.form(purpose, code, &it.class, it.bytes, &it.modes)?;
        let align = it.align.unwrap_or(form.bytes.min(NATURAL_ALIGN).next_power_of_two());
        if !align.is_power_of_two() {
            self.0.context.errors.report(
                it.class.span,
                "an alignment is a power of two",
                "use 1, 2, 4, 8, 16 and so on",
            );
        }
        let accesses = it.lanes_at_once.map_or(1, |most| self.lanes(&form).div_ceil(most.get()));
        let cost = it.cost.map_or(form.cost, u8::from).saturating_mul(accesses);
        Some((Form { align, cost, ..form }, modes))
    }

    /// A form, and the modes that have it.
    fn form(
        &self,
        purpose: Purpose,
        code: &Word,
        class_name: &Word,
        bytes: Option<u8>,
        modes: &Option<Word>,
    ) -> Option<(Form, Vec<usize>)> {
        let Context { registers, modes: all_modes, errors } = self.0.context;
        let modes: Vec<_> = match modes {
            Some(names) => {
                let named = words(names).filter_map(|name| all_modes.find(&name, errors));
                named.flat_map(|mode| self.0.context.with_likes(mode)).collect()
            }
            None => (0..all_modes.len()).collect(),
        };
        let templates = self.code(purpose, code).unwrap_or_default();
        let class = registers.classes.find(class_name, errors)?;
        let members = &registers.classes[class].regs;
        let first = &registers.regs[*members.first()?];
        // A move of one lane may cross to a bank that the same threads write.
        let may_cross = purpose.name == MOVE.name && first.part.lanes == 1;
        let shape = |reg: &Reg| {
            let ((bank, lanes, bytes), info) = (reg.shape(), &registers.banks[reg.bank]);
            (if may_cross { None } else { Some(bank) }, info.mask, info.bytes, lanes, bytes)
        };
        if members.iter().any(|&reg| shape(&registers.regs[reg]) != shape(first)) {
            errors.report(
                class_name.span,
                format!("`{class_name}` mixes banks or sizes"),
                "write a form for each bank and size",
            );
        }
        let bytes = bytes.unwrap_or(registers.classes[class].bytes);
        if !(1..=first.part.bytes).contains(&bytes) {
            errors.report(
                class_name.span,
                format!("`{class_name}` does not have {bytes} bytes"),
                "leave `bytes` out, or name a class of wider registers",
            );
        }
        for template in &templates {
            self.check_accepts(template, members, &modes, code);
        }
        Some((Form { class, bytes, align: 1, cost: templates.len() as u8, code: templates }, modes))
    }

    /// Checks that every one of `regs` may be `dest` and `source`.
    fn check_accepts(&self, template: &Template, regs: &[usize], modes: &[usize], code: &Word) {
        let Context { registers, errors, .. } = self.0.context;
        let operands = template.args.iter().zip(&self.0.opcodes[template.opcode].operands);
        for (_, operand) in operands.filter(|(arg, _)| matches!(arg, Arg::Dest | Arg::Source)) {
            for class in modes.iter().filter_map(|&mode| operand.class(mode)) {
                let allowed = &registers.classes[class].regs;
                if let Some(&reg) =
                    regs.iter().find(|it| !allowed.is_empty() && !allowed.contains(it))
                {
                    let (opcode, reg) =
                        (self.0.opcodes.name(template.opcode), registers.regs.name(reg));
                    errors.report(
                        code.span,
                        format!("`{opcode}` cannot take `{reg}` as `{}`", operand.name),
                        "give the form a narrower `class`, or the operand a wider one",
                    );
                }
            }
        }
    }

    fn code(&self, purpose: Purpose, text: &Word) -> Option<Vec<Template>> {
        let errors = self.0.context.errors;
        let holes: Vec<_> = purpose.holes.iter().map(|&(name, arg)| (name, vec![arg])).collect();
        let nodes = parse(Rule::code, text, errors)?.all(Rule::template);
        let code =
            nodes.map(|node| self.0.resolve(&Scope::default().template(&node, errors), &holes));
        let code: Vec<_> = code.collect::<Option<_>>()?;
        match self.flaw(purpose, &code) {
            Some(flaw) => errors.fail(
                text.span,
                format!("{} {flaw}", purpose.name),
                "compare its arguments with the opcode's operands and clobbers",
            ),
            None => Some(code),
        }
    }

    /// Why `code` cannot serve its purpose.
    fn flaw(&self, purpose: Purpose, code: &[Template]) -> Option<String> {
        let registers = self.0.context.registers;
        let opcode = |template: &Template| &self.0.opcodes[template.opcode];
        let has = |hole: Arg, written: bool| {
            let mut args = code.iter().flat_map(|it| it.args.iter().zip(&opcode(it).operands));
            args.any(|(&arg, operand)| arg == hole && operand.role.is_def() == written)
        };
        for &(name, hole) in purpose.holes {
            let (writes, reads) =
                (hole == Arg::Dest || purpose.exchanges, hole != Arg::Dest || purpose.exchanges);
            if writes != has(hole, true) {
                return Some(format!("must {}write `{name}`", if writes { "" } else { "not " }));
            } else if reads && !has(hole, false) {
                return Some(format!("must read `{name}`"));
            }
        }
        let breaks_tie = |it: &Template| {
            let mut args = it.args.iter().zip(&opcode(it).operands);
            args.any(|(&arg, operand)| operand.tied_to.is_some_and(|def| it.args[def] != arg))
        };
        if code.iter().any(breaks_tie) {
            Some("must pass tied operands the same register".to_owned())
        } else if !purpose.exchanges && code.len() > 1 {
            Some("must be one instruction".to_owned())
        } else if code
            .iter()
            .flat_map(|it| &opcode(it).clobbers)
            .any(|&reg| registers.is_allocated(reg))
        {
            Some("must not clobber a register that is allocated".to_owned())
        } else {
            None
        }
    }

    fn with_trait(&self, purpose: Purpose, text: &Word, name: &str) -> Option<Template> {
        let template = self.code(purpose, text)?.pop()?;
        if !self.0.opcodes[template.opcode].traits.contains(name) {
            let message =
                format!("`{}` lacks the trait `{name}`", self.0.opcodes.name(template.opcode));
            self.0.context.errors.report(
                text.span,
                message,
                format!("add `{name}` to its clauses"),
            );
        }
        Some(template)
    }
}
