//! What the rule files declare, with no family, condition or shape left. Names are not resolved.

use crate::model::Role;
use crate::source::{Span, Word};

#[derive(Default)]
pub struct Declarations {
    pub instructions: Vec<Declaration>,
    pub groups: Vec<Declaration>,
    pub classes_by_mode: Vec<ClassByMode>,
    pub neighbour_rules: Vec<NeighbourRule>,
}

/// An instruction or a group.
pub struct Declaration {
    pub name: Word,
    pub doc: String,
    pub clauses: Vec<(Span, Clause)>,
}

pub enum Clause {
    Register(Register),
    /// An operand that is not a register, or a group.
    Plain {
        name: Word,
        kind: Word,
    },
    Clobbers(Vec<Word>),
    Reads(Vec<Word>),
    Trait(String),
    Fold(Fold),
    Flagless(Template),
    Refuse(String),
    Slot(Vec<Argument>),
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
    /// The clause declares `opcode`.
    pub declares: bool,
    /// The allocator may use it.
    pub folds: bool,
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
