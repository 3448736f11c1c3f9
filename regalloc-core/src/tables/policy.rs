//! From facts about a function to its mode and reserved registers, and the hand-off with LLVM.
//!
//! A policy is a handful of rules, each guarded by an [`Expr`]. Expressions have no loops, and
//! their types were checked when the description was compiled.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::{ModeId, RegId, Target};

/// What a description may ask about a function.
pub trait Facts {
    /// The processor to compile for, if one is named.
    fn cpu(&self) -> Option<&str>;
    /// Whether a subtarget feature is switched on or off, if it is mentioned.
    fn feature(&self, name: &str) -> Option<bool>;
    /// The value of a function attribute; empty for one that has no value.
    fn attribute(&self, name: &str) -> Option<&str>;
    /// Whether the function's definition has this keyword, such as a calling convention.
    fn keyword(&self, name: &str) -> bool;
    /// Every value at a dotted path in the function's header, such as `frameInfo.maxAlignment`.
    /// A path through a list, such as `stack.type`, has one value for each entry.
    fn field(&self, path: &str) -> Vec<&str>;
}

/// The rules that choose a [`Setup`].
#[derive(Debug)]
pub struct Policy {
    /// The processor of a function that names none.
    pub default_cpu: &'static str,
    /// The processors that are described. Empty admits any.
    pub cpus: &'static [&'static str],
    /// The named expressions. Each refers only to earlier ones.
    pub facts: &'static [Expr],
    /// The first that holds refuses the function, with these pieces joined as the reason.
    pub refusals: &'static [Guarded<&'static [Expr]>],
    /// The first that holds is the mode. With none, it is the target's first.
    pub modes: &'static [Guarded<ModeId>],
    /// All that hold are reserved.
    pub reserved: &'static [Guarded<&'static [RegId]>],
    /// The first that holds is callee-saved.
    pub callee_saved: &'static [Guarded<&'static [RegId]>],
}

impl Policy {
    /// Gives every function the first mode and all of its registers.
    pub const EMPTY: Self = Self {
        default_cpu: "",
        cpus: &[],
        facts: &[],
        refusals: &[],
        modes: &[],
        reserved: &[],
        callee_saved: &[],
    };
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
#[derive(Debug)]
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
pub enum Operator {
    /// [`Facts::feature`], or the second argument.
    Feature,
    /// [`Facts::attribute`], or the empty text.
    Attribute,
    /// Whether [`Facts::attribute`] has an answer.
    HasAttribute,
    /// [`Facts::keyword`].
    Keyword,
    /// The first of [`Facts::field`], or the empty text.
    Field,
    /// All of [`Facts::field`].
    Fields,
    /// The integer that a text spells, or the second argument.
    Number,
    /// The largest integer that any of the texts spells, or a default.
    Largest,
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

/// The part of the machine that one function may use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Setup {
    /// The variant of the machine.
    pub mode: ModeId,
    /// Registers that this function must leave alone, besides those that its mode lacks.
    pub reserved: Vec<RegId>,
    /// Registers that cost a save and a restore if the function writes them.
    pub callee_saved: Vec<RegId>,
}

impl Target {
    /// Applies the description's rules to a function's facts. An error says why it is refused.
    pub fn setup(&self, facts: &dyn Facts) -> Result<Setup, String> {
        let policy = &self.policy;
        let cpu = facts.cpu().unwrap_or(policy.default_cpu);
        if !policy.cpus.is_empty() && !policy.cpus.contains(&cpu) {
            let known = policy.cpus.join(", ");
            return Err(format!("unknown CPU `{cpu}`; {} knows {known}", self.name));
        }

        let mut evaluator = Evaluator { policy, facts, cpu, known: vec![None; policy.facts.len()] };
        if let Some(reason) = evaluator.first(policy.refusals)? {
            return Err(evaluator.join(reason)?);
        }
        let mode = evaluator.first(policy.modes)?.unwrap_or_default();
        let callee_saved = evaluator.first(policy.callee_saved)?.unwrap_or_default().to_vec();
        let mut reserved = Vec::new();
        for rule in policy.reserved {
            if evaluator.holds(&rule.when)? {
                reserved.extend(rule.then);
            }
        }
        Ok(Setup { mode, reserved, callee_saved })
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Value<'a> {
    Bool(bool),
    Int(i64),
    Text(&'a str),
    Texts(Cow<'a, [&'a str]>),
}

/// Evaluates lazily, so that a lookup fails only where its result is needed.
struct Evaluator<'a> {
    policy: &'a Policy,
    facts: &'a dyn Facts,
    cpu: &'a str,
    /// The named expressions that were needed so far.
    known: Vec<Option<Value<'a>>>,
}

impl<'a> Evaluator<'a> {
    fn first<T: Copy>(&mut self, rules: &[Guarded<T>]) -> Result<Option<T>, String> {
        for rule in rules {
            if self.holds(&rule.when)? {
                return Ok(Some(rule.then));
            }
        }
        Ok(None)
    }

    fn holds(&mut self, condition: &Expr) -> Result<bool, String> {
        Ok(self.value(condition)? == Value::Bool(true))
    }

    fn join(&mut self, pieces: &[Expr]) -> Result<String, String> {
        pieces.iter().map(|piece| self.text(piece)).collect()
    }

    fn text(&mut self, expr: &Expr) -> Result<Cow<'a, str>, String> {
        Ok(match self.value(expr)? {
            Value::Bool(value) => value.to_string().into(),
            Value::Int(value) => value.to_string().into(),
            Value::Text(text) => text.into(),
            Value::Texts(texts) => texts.join(", ").into(),
        })
    }

    fn value(&mut self, expr: &Expr) -> Result<Value<'a>, String> {
        Ok(match *expr {
            Expr::Bool(value) => Value::Bool(value),
            Expr::Int(value) => Value::Int(value),
            Expr::Text(text) => Value::Text(text),
            Expr::Texts(texts) => Value::Texts(texts.into()),
            Expr::Cpu => Value::Text(self.cpu),
            Expr::Fact(index) => self.fact(index)?,
            Expr::Lookup { table, entries, key } => {
                let key = self.text(key)?;
                let entry = entries.iter().find(|(name, _)| *name == key);
                self.value(&entry.ok_or_else(|| format!("the table `{table}` lacks `{key}`"))?.1)?
            }
            Expr::If([condition, then, otherwise]) => {
                let chosen = if self.holds(condition)? { then } else { otherwise };
                self.value(chosen)?
            }
            Expr::Apply(operator, arguments) => {
                let arguments: SmallVec<[_; 2]> =
                    arguments.iter().map(|it| self.value(it)).collect::<Result<_, _>>()?;
                self.apply(operator, &arguments)
                    .ok_or_else(|| format!("the policy cannot compute {operator:?}{arguments:?}"))?
            }
        })
    }

    fn fact(&mut self, index: usize) -> Result<Value<'a>, String> {
        if let Some(value) = &self.known[index] {
            return Ok(value.clone());
        }
        let value = self.value(&self.policy.facts[index])?;
        Ok(self.known[index].insert(value).clone())
    }

    fn apply(&self, operator: Operator, arguments: &[Value<'a>]) -> Option<Value<'a>> {
        use Value::{Bool, Int, Text, Texts};
        let facts = self.facts;
        Some(match (operator, arguments) {
            (Operator::Feature, &[Text(name), Bool(default)]) => {
                Bool(facts.feature(name).unwrap_or(default))
            }
            (Operator::Attribute, [Text(name)]) => Text(facts.attribute(name).unwrap_or("")),
            (Operator::HasAttribute, [Text(name)]) => Bool(facts.attribute(name).is_some()),
            (Operator::Keyword, [Text(name)]) => Bool(facts.keyword(name)),
            (Operator::Field, [Text(path)]) => Text(facts.field(path).first().unwrap_or(&"")),
            (Operator::Fields, [Text(path)]) => Texts(facts.field(path).into()),
            (Operator::Number, &[Text(text), Int(default)]) => Int(text.parse().unwrap_or(default)),
            (Operator::Largest, [Texts(texts), Int(default)]) => {
                Int(texts.iter().filter_map(|text| text.parse().ok()).max().unwrap_or(*default))
            }
            (Operator::In, [Text(text), Texts(list)]) => Bool(list.contains(text)),
            (Operator::Equal, [a, b]) => Bool(a == b),
            (Operator::Less, [Int(a), Int(b)]) => Bool(a < b),
            (Operator::Add, &[Int(a), Int(b)]) => Int(a.checked_add(b)?),
            (Operator::Subtract, &[Int(a), Int(b)]) => Int(a.checked_sub(b)?),
            (Operator::Multiply, &[Int(a), Int(b)]) => Int(a.checked_mul(b)?),
            (Operator::Divide, &[Int(a), Int(b)]) => Int(a.checked_div(b)?),
            (Operator::Remainder, &[Int(a), Int(b)]) => Int(a.checked_rem(b)?),
            (Operator::Min, &[Int(a), Int(b)]) => Int(a.min(b)),
            (Operator::Max, &[Int(a), Int(b)]) => Int(a.max(b)),
            _ => return None,
        })
    }
}

/// How to stop llc before its allocator and resume it after.
#[derive(Debug)]
pub struct HandOff {
    /// The triple to compile for.
    pub triple: &'static str,
    /// The first components of the triples that are this target's.
    pub architectures: &'static [&'static str],
    /// Flags for clang.
    pub clang_flags: &'static [&'static str],
    /// The clang flag that takes the processor's name, up to and including its `=`.
    pub clang_cpu_flag: &'static str,
    /// Flags for both runs of llc.
    pub llc_flags: &'static [&'static str],
    /// The flag that stops the first run.
    pub cut: &'static str,
    /// The flag that starts the second run.
    pub resume: &'static str,
}
