//! Instructions with holes: the allocator writes them out blindly, so every argument must fit.

use super::context::Context;
use crate::expand::{self, Argument};
use crate::model::{Arg, Group, Holds, Opcode, Operand, Role, Template};
use crate::names::{Names, unknown};
use crate::source::{Span, Word};

/// A name that a template may use, and the arguments that it stands for.
pub type Hole<'a> = (&'a str, Vec<Arg>);

/// Which operands of an instruction a template may name by a wider register of the same unit.
#[derive(Clone, Copy)]
pub enum Fit {
    Same,
    WiderUses,
    WiderDefs,
}

#[derive(Clone, Copy)]
pub struct Templates<'a> {
    pub context: Context<'a>,
    pub groups: &'a Names<Group>,
    pub opcodes: &'a Names<Opcode>,
}

impl Templates<'_> {
    /// Resolves a template that has these holes.
    pub fn resolve(&self, written: &expand::Template, holes: &[Hole]) -> Option<Template> {
        let (name, errors) = (&written.opcode, self.context.errors);
        let index = self.opcodes.find(name, errors)?;
        let opcode = &self.opcodes[index];
        let mut args = Vec::new();
        for written in &written.arguments {
            let resolved = argument(written, holes, self.context)?;
            let field = opcode.fields.iter().find(|field| field.operands.start == args.len());
            match field.and_then(|field| field.group).filter(|_| resolved == [Arg::Slot]) {
                Some(group) => args.extend(self.groups[group].slot.as_ref().or_else(|| {
                    let group = self.groups.name(group);
                    errors.fail(
                        name.span,
                        format!("`{name}` takes the group `{group}`, which has no `slot`"),
                        format!("add a clause such as `slot (slot, 0)` to `{group}`"),
                    )
                })?),
                None => args.extend(resolved),
            }
        }
        if let Some(problem) = misfit(&args, &opcode.operands) {
            let message = format!("`{name}` {problem}");
            errors.conflict(
                name.span,
                message,
                "give one argument of the right kind for each operand or group, in order",
                (self.opcodes.span(index), "declared here"),
            );
            return None;
        }
        Some(Template { opcode: index, args })
    }

    /// Resolves a template that replaces `old`, whose operands are holes besides `extra`.
    pub fn rewrite(
        &self,
        written: &expand::Template,
        old: &Opcode,
        extra: &[Hole],
        fit: Fit,
    ) -> Option<Template> {
        let own = old
            .fields
            .iter()
            .map(|it| (&*it.name, it.operands.clone().map(Arg::Operand).collect()));
        let holes: Vec<_> = extra.iter().cloned().chain(own).collect();
        let template = self.resolve(written, &holes)?;
        for (arg, new) in template.args.iter().zip(&self.opcodes[template.opcode].operands) {
            let &(Arg::Operand(position) | Arg::Flipped(position, _)) = arg else { continue };
            let was = &old.operands[position];
            let tie = new.tied_to.map(|def| template.args[def]);
            if let Some(problem) = self.difference(was, new, tie, fit) {
                let (name, was, new) = (&written.opcode, &was.name, &new.name);
                let message = format!("`{was}` cannot become `{new}` of `{name}`: {problem}");
                let declared = self.opcodes.span(template.opcode);
                self.context.errors.conflict(
                    name.span,
                    message,
                    "an operand keeps its role, its tie and its registers in the other form",
                    (declared, "declared here"),
                );
                return None;
            }
        }
        Some(template)
    }

    /// Why the operand `old` cannot be passed as `new`, which is tied to the argument `tie`.
    fn difference(
        &self,
        old: &Operand,
        new: &Operand,
        tie: Option<Arg>,
        fit: Fit,
    ) -> Option<&'static str> {
        let fits = |(was, now)| match (fit, old.role.is_def()) {
            (Fit::WiderUses, false) | (Fit::WiderDefs, true) => self.context.widens(was, now),
            _ => self.context.overlap(was, now),
        };
        let modes = 0..self.context.modes.len();
        let mut classes = modes.filter_map(|mode| old.class(mode).zip(new.class(mode)));
        if old.role != new.role && !(old.role.is_def() && new.role.is_def()) {
            Some("their roles differ")
        } else if old.tied_to.map(Arg::Operand) != tie {
            Some("their ties differ")
        } else if !classes.all(fits) {
            Some("their classes share no register")
        } else {
            None
        }
    }
}

/// Resolves the `slot` clause of a group with these operands.
pub fn slot_address(
    written: &[Argument],
    operands: &[Operand],
    span: Span,
    context: Context,
) -> Vec<Arg> {
    let holes = [("slot", vec![Arg::Slot])];
    let args = group_arguments(written, &holes, operands, span, context).and_then(|args| {
        if args.contains(&Arg::Slot) {
            return Some(args);
        }
        context.errors.fail(
            span,
            "the group must be given `slot`",
            "put `slot` where the address of a spill slot goes",
        )
    });
    // A stand-in of the right length keeps the group's uses quiet.
    args.unwrap_or_else(|| vec![Arg::Slot; operands.len()])
}

/// Resolves one argument for each operand of a group.
pub fn group_arguments(
    written: &[Argument],
    holes: &[Hole],
    operands: &[Operand],
    span: Span,
    context: Context,
) -> Option<Vec<Arg>> {
    let args: Option<Vec<_>> = written.iter().map(|it| argument(it, holes, context)).collect();
    let args = args?.concat();
    match misfit(&args, operands) {
        Some(problem) => context.errors.fail(
            span,
            format!("the group {problem}"),
            "give one argument of the right kind for each of its operands, in order",
        ),
        None => Some(args),
    }
}

fn argument(written: &Argument, holes: &[Hole], context: Context) -> Option<Vec<Arg>> {
    let Context { registers, errors, .. } = context;
    let is_number = |word: &Word| word.text.starts_with(|c: char| c == '-' || c.is_ascii_digit());
    Some(match written {
        Argument::Fixed(name) => vec![Arg::Reg(registers.regs.find(name, errors)?)],
        Argument::Flipped(name, bits) => {
            match argument(&Argument::Word(name.clone()), holes, context)?[..] {
                [Arg::Operand(position)] => vec![Arg::Flipped(position, bits.number(errors)?)],
                _ => {
                    return errors.fail(
                        name.span,
                        "only an operand's bits can be flipped",
                        "write the number itself",
                    );
                }
            }
        }
        Argument::Word(word) if word.text == "noreg" => vec![Arg::NoReg],
        Argument::Word(word) if is_number(word) => vec![Arg::Imm(word.number(errors)?)],
        Argument::Word(word) => match holes.iter().find(|(name, _)| *name == word.text) {
            Some((_, args)) => args.clone(),
            None => return unknown("argument", word, holes.iter().map(|(name, _)| *name), errors),
        },
    })
}

/// What is wrong with passing `args` as `operands`.
fn misfit(args: &[Arg], operands: &[Operand]) -> Option<String> {
    if args.len() != operands.len() {
        return Some(format!("has {} operand(s), but gets {}", operands.len(), args.len()));
    }
    args.iter().zip(operands).find_map(|(arg, operand)| {
        let lacks = |number| operand.numbers.as_ref().is_some_and(|it| !it.holds((number, number)));
        let what = match (arg, operand.holds) {
            (&Arg::Imm(number), _) if lacks(number) => &number.to_string(),
            (Arg::Dest | Arg::Source, _) if operand.role == Role::Other => "a register",
            (Arg::Reg(_), Holds::Immediate | Holds::Block) => "a register",
            (Arg::Imm(_), Holds::Register | Holds::Block) => "a number",
            (Arg::Flipped(..), holds) if holds != Holds::Immediate => "flipped bits",
            (Arg::NoReg, Holds::Register | Holds::Immediate | Holds::Block) => "`noreg`",
            (Arg::Slot, Holds::Register | Holds::Immediate | Holds::Block) => "a slot",
            (Arg::Block, Holds::Register | Holds::OptionalRegister | Holds::Immediate) => "a block",
            _ => return None,
        };
        Some(format!("cannot take {what} as `{}`", operand.name))
    })
}
