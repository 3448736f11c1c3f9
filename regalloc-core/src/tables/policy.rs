//! From facts about a function to its mode and reserved registers.
//!
//! A policy is a handful of rules, each guarded by an [`Expr`]. Expressions have no loops, and
//! their types were checked when the description was compiled.

use super::{BankId, ModeId, RegId};
use crate::prelude::*;

/// What a description may ask about a function.
pub trait Facts {
    /// The processor to compile for, if one is named.
    fn cpu(&self) -> Option<&str>;
    /// Whether a subtarget feature is switched on or off, if it is mentioned.
    fn feature(&self, name: &str) -> Option<bool>;
    /// The features that are switched on.
    fn features(&self) -> Vec<&str> {
        Vec::new()
    }
    /// Whether [`Self::feature`] answers for the processor too, so that it need not be a known one.
    #[doc(hidden)]
    fn knows_every_feature(&self) -> bool {
        false
    }
    /// The value of a function attribute; empty for one that has no value.
    fn attribute(&self, name: &str) -> Option<&str>;
    /// Whether the function's definition has this keyword, such as a calling convention.
    fn keyword(&self, name: &str) -> bool;
    /// The triple of the function's module, or an empty text.
    fn triple(&self) -> &str {
        ""
    }
    /// Every value at a dotted path in the function's header, such as `frameInfo.maxAlignment`.
    /// A path through a list, such as `stack.type`, has one value for each entry.
    fn field(&self, path: &str) -> Vec<&str>;
}

/// The rules that choose a [`Setup`](super::Setup).
#[derive(Clone, Debug)]
pub struct Policy {
    /// The processor of a function that names none.
    pub default_cpu: &'static str,
    /// The processors that are described. Empty admits any.
    pub cpus: &'static [&'static str],
    /// The features that the typed API may name. Empty admits any.
    pub features: &'static [&'static str],
    /// The features that switch others on or off with them.
    pub implications: &'static [Implications],
    /// The named expressions. Each refers only to earlier ones.
    pub facts: &'static [Expr],
    /// The first that holds refuses the function, with these pieces joined as the reason.
    pub refusals: &'static [Guarded<&'static [Expr]>],
    /// Likewise, for a function that llc is to finish from text.
    pub lost_in_text: &'static [Guarded<&'static [Expr]>],
    /// The first that holds is the mode. With none, it is the target's first.
    pub modes: &'static [Guarded<ModeId>],
    /// All that hold are reserved.
    pub reserved: &'static [Guarded<&'static [RegId]>],
    /// All that hold are overwritten by the prologue or the epilogue: always, or if the slots take
    /// more than so many bytes.
    pub frame_scratch: &'static [Guarded<(&'static [RegId], Option<Expr>)>],
    /// The most alignment that a slot can have.
    pub stack_align: Option<Expr>,
    /// The paths of header fields whose registers are reserved.
    pub reserving_fields: &'static [&'static str],
    /// The first that holds is callee-saved.
    pub callee_saved: &'static [Guarded<&'static [RegId]>],
    /// At most one for each bank.
    pub budgets: &'static [Budget],
    /// How many waves can run at once. It never rises as [`Expr::Used`] does.
    pub occupancy: Option<Expr>,
    /// All that hold are made to the header of the allocated function.
    pub amendments: &'static [Guarded<Amendment>],
    /// The bank whose slots end up in another, that other, and how many bytes its units take.
    pub spill_lanes: Option<(BankId, BankId, Expr)>,
}

impl Policy {
    /// Gives every function the first mode and all of its registers.
    pub const EMPTY: Self = Self {
        default_cpu: "",
        cpus: &[],
        features: &[],
        implications: &[],
        facts: &[],
        refusals: &[],
        lost_in_text: &[],
        modes: &[],
        reserved: &[],
        frame_scratch: &[],
        stack_align: None,
        reserving_fields: &[],
        callee_saved: &[],
        budgets: &[],
        occupancy: None,
        amendments: &[],
        spill_lanes: None,
    };

    /// Whether a feature is on, by the last of the `switches` that bears on it.
    pub(crate) fn feature<'a>(
        &self,
        name: &str,
        mut switches: impl DoubleEndedIterator<Item = (&'a str, bool)>,
    ) -> Option<bool> {
        let related = self.implications.iter().find(|it| it.feature == name);
        let decides = |&(switch, is_on): &(&str, bool)| {
            let others = related.map(|it| if is_on { it.implied_by } else { it.implies });
            switch == name || others.is_some_and(|others| others.contains(&switch))
        };
        switches.rfind(decides).map(|(_, is_on)| is_on)
    }
}

/// How a feature stands to others, directly or not.
#[derive(Debug)]
pub struct Implications {
    /// Its name.
    pub feature: &'static str,
    /// Switching one of these off switches it off.
    pub implies: &'static [&'static str],
    /// Switching one of these on switches it on.
    pub implied_by: &'static [&'static str],
}

/// A header field that must be set for LLVM to finish a function rightly from text.
#[derive(Debug)]
pub struct Amendment {
    /// Its dotted path.
    pub field: &'static str,
    /// The pieces of its value.
    pub value: &'static [Expr],
}

/// A limit on how much of a bank a function may use.
#[derive(Debug)]
pub struct Budget {
    /// The first units of a bank, in order. Its other units are not counted.
    pub regs: &'static [RegId],
    /// How many of them may be used.
    pub at_most: Expr,
}

/// Something that applies under a condition.
#[derive(Debug)]
pub struct Guarded<T> {
    /// The condition.
    pub when: Expr,
    /// What applies.
    pub then: T,
}

/// A boolean, an integer, a text or a list of texts, computed from [`Facts`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Expr {
    /// A boolean.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// A text.
    Text(&'static str),
    /// A list of texts.
    Texts(&'static [&'static str]),
    /// The processor's name.
    Cpu,
    /// How much of this bank's budget is in use. It is 0 except in [`Policy::occupancy`].
    Used(BankId),
    /// The entry at this position of [`Policy::facts`].
    Fact(usize),
    /// The entry of a table.
    Lookup {
        /// The table's name.
        table: &'static str,
        /// Its keys and values.
        entries: &'static [(&'static str, Expr)],
        /// The key.
        key: &'static Expr,
    },
    /// The second if the first holds, else the third. Also stands for `and`, `or` and `not`.
    If(&'static [Expr; 3]),
    /// A function of all these arguments.
    Apply(Operator, &'static [Expr]),
}

/// A built-in function of an [`Expr`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Operator {
    /// [`Facts::feature`], or the second argument.
    Feature,
    /// Those of [`Facts::features`] that are not in a list.
    FeaturesBeyond,
    /// [`Facts::attribute`], or the empty text.
    Attribute,
    /// Whether [`Facts::attribute`] has an answer.
    HasAttribute,
    /// [`Facts::keyword`].
    Keyword,
    /// Whether [`Facts::triple`] contains the text.
    TripleHas,
    /// Whether the first text contains the second.
    Contains,
    /// The first of [`Facts::field`], or the empty text.
    Field,
    /// All of [`Facts::field`].
    Fields,
    /// The integer that a text spells, or the second argument.
    Number,
    /// The largest integer that any of the texts spells, or a default.
    Largest,
    /// Likewise the smallest.
    Smallest,
    /// The sum of the integers that the texts spell.
    Sum,
    /// How many texts a list has.
    Count,
    /// The piece of a text, between commas, at a position; or the empty text.
    Item,
    /// Whether a text is in a list.
    In,
    /// `==`
    Equal,
    /// `<`
    Less,
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `%`
    Remainder,
    /// The smaller integer.
    Min,
    /// The larger integer.
    Max,
}
