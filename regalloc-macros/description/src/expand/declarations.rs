//! What the rule files declare, with no family, condition or shape left. Names are not resolved.

use crate::model::Role;
use crate::source::{Diagnostics, Span, Word};

#[derive(Default)]
pub struct Declarations {
    pub instructions: Vec<Declaration>,
    pub groups: Vec<Declaration>,
    pub numbers: Vec<Numbers>,
    pub classes_by_mode: Vec<ClassByMode>,
    pub neighbour_rules: Vec<NeighbourRule>,
}

/// An instruction or a group.
pub struct Declaration {
    pub name: Word,
    pub doc: String,
    pub clauses: Vec<(Span, Clause)>,
}

impl Declaration {
    /// Where one of its defs or uses is declared.
    pub fn place_of(&self, operand: &str) -> Span {
        let declares = |it: &Clause| matches!(it, Clause::Register(it) if it.name.text == operand);
        self.clauses.iter().find(|(_, it)| declares(it)).map_or(self.name.span, |(span, _)| *span)
    }

    /// The clause that `select` picks, which is a `what` and must not be repeated.
    pub fn single<'a, T>(
        &'a self,
        what: &str,
        errors: &Diagnostics,
        select: impl Fn(&'a Clause) -> Option<T>,
    ) -> Option<(Span, T)> {
        let mut picked = self.clauses.iter().filter_map(|(span, it)| Some((*span, select(it)?)));
        let first = picked.next()?;
        if let Some((second, _)) = picked.next() {
            let message = format!("an instruction has one {what}");
            errors.conflict(second, message, "remove one of them", (first.0, "the first is here"));
        }
        Some(first)
    }
}

pub enum Clause {
    Register(Register),
    /// An operand that is not a register, or a group.
    Plain {
        name: Word,
        kind: Word,
    },
    /// `field.operand: kind`, which gives a number of a group a kind of this instruction's own.
    Narrowed {
        operand: Word,
        kind: Word,
    },
    Clobbers(Vec<Word>),
    Reads(Vec<Word>),
    Trait(String),
    Fold(Box<Fold>),
    Commutes(Commutes),
    Untied(Template, Option<Guard>),
    Flagless(Template),
    Extended(Template),
    Rebanked(Word),
    Lanewise(Word),
    Shorter {
        reused: Vec<Word>,
        compact: bool,
        by: Option<Word>,
        when: Option<Guard>,
    },
    Destructive(Vec<Word>),
    Within(Word),
    Value(Value),
    Refuse(String),
    Slot(Vec<Argument>),
    Address(Address),
}

pub struct Register {
    pub role: Role,
    pub name: Word,
    pub class: Option<Word>,
    pub optional: bool,
    pub tie: Option<Word>,
}

/// A `fold` or `memory` clause.
pub struct Fold {
    pub operands: Vec<Word>,
    pub opcode: Word,
    pub arguments: Option<Vec<Argument>>,
    pub bytes: Option<Word>,
    pub align: Option<Word>,
    pub when: Option<Guard>,
    /// The clause declares `opcode`.
    pub declares: bool,
    /// The allocator may use it.
    pub folds: bool,
}

/// `when operand in min..max`
pub struct Guard {
    pub operand: Word,
    pub min: Word,
    pub max: Word,
}

pub struct Commutes {
    pub uses: [Word; 2],
    pub opcode: Option<Word>,
    pub arguments: Option<Vec<Argument>>,
}

/// `value def = base + offset`. Without an offset, `base` is a group.
pub struct Value {
    pub def: Word,
    pub base: Word,
    pub offset: Option<Word>,
    pub subtracts: bool,
}

pub struct Address {
    pub arguments: Vec<Argument>,
    pub bits: Word,
    pub symbol_bits: Word,
}

pub struct Template {
    pub opcode: Word,
    pub arguments: Vec<Argument>,
}

#[derive(Clone)]
pub enum Argument {
    /// A number, `noreg` or a hole.
    Word(Word),
    /// `$name`
    Fixed(Word),
    /// `operand ^ bits`
    Flipped(Word, Word),
}

/// `imm name = runs except runs`
pub struct Numbers {
    pub name: Word,
    pub runs: Vec<Run>,
    pub exceptions: Vec<Run>,
}

/// `first`, `first..last` or `first..last by step`
pub struct Run {
    pub first: Word,
    pub last: Option<Word>,
    pub step: Option<Word>,
}

pub struct ClassByMode {
    pub name: Word,
    /// Each mode and its class.
    pub arms: Vec<(Word, Word)>,
}

pub struct NeighbourRule {
    pub name: Word,
    pub when: Word,
    pub others: Word,
}
