//! Computes the policy's expressions for one function.

use alloc::borrow::Cow;

use super::{Expr, Facts, Guarded, Operator, Policy};
use crate::prelude::*;

#[derive(Clone, Debug, PartialEq)]
enum Value<'a> {
    Bool(bool),
    Int(i64),
    Text(&'a str),
    Texts(Cow<'a, [&'a str]>),
}

/// Evaluates lazily, so that a lookup fails only where its result is needed.
pub(super) struct Evaluator<'a> {
    policy: &'a Policy,
    facts: &'a dyn Facts,
    pub cpu: &'a str,
    /// The named expressions that were needed so far.
    known: Vec<Option<Value<'a>>>,
    /// The answers to [`Expr::Used`], by bank.
    used: Vec<u16>,
    /// How often they were asked for.
    askings: usize,
    /// The known facts that asked, which are forgotten when the answers change.
    dependent: Vec<usize>,
}

impl<'a> Evaluator<'a> {
    pub fn new(policy: &'a Policy, facts: &'a dyn Facts) -> Self {
        let cpu = facts.cpu().unwrap_or(policy.default_cpu);
        let known = vec![None; policy.facts.len()];
        Self { policy, facts, cpu, known, used: Vec::new(), askings: 0, dependent: Vec::new() }
    }

    /// An integer expression, brought into the range of a count.
    pub fn count(&mut self, expr: &Expr, used: &[u16]) -> Result<u16, String> {
        self.suppose(used);
        let count = self.size(expr);
        self.suppose(&[]);
        Ok(count?.try_into().unwrap_or(u16::MAX))
    }

    /// An integer expression, brought into the range of a number of bytes.
    pub fn size(&mut self, expr: &Expr) -> Result<u32, String> {
        match self.value(expr)? {
            Value::Int(size) => Ok(size.max(0).try_into().unwrap_or(u32::MAX)),
            other => Err(format!("the policy gives {other:?} for a number")),
        }
    }

    fn suppose(&mut self, used: &[u16]) {
        used.clone_into(&mut self.used);
        self.dependent.drain(..).for_each(|fact| self.known[fact] = None);
    }

    pub fn first<T: Copy>(&mut self, rules: &[Guarded<T>]) -> Result<Option<T>, String> {
        for rule in rules {
            if self.holds(&rule.when)? {
                return Ok(Some(rule.then));
            }
        }
        Ok(None)
    }

    pub fn holds(&mut self, condition: &Expr) -> Result<bool, String> {
        Ok(self.value(condition)? == Value::Bool(true))
    }

    pub fn join(&mut self, pieces: &[Expr]) -> Result<String, String> {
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
            Expr::Used(bank) => {
                self.askings += 1;
                Value::Int(self.used.get(bank.index()).copied().unwrap_or(0).into())
            }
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
            Expr::Apply(operator, [only]) => {
                let arguments = [self.value(only)?];
                self.apply(operator, &arguments)?
            }
            Expr::Apply(operator, [left, right]) => {
                let arguments = [self.value(left)?, self.value(right)?];
                self.apply(operator, &arguments)?
            }
            Expr::Apply(operator, arguments) => {
                return Err(format!("{operator:?} has {} arguments", arguments.len()));
            }
        })
    }

    fn fact(&mut self, index: usize) -> Result<Value<'a>, String> {
        if let Some(value) = &self.known[index] {
            self.askings += usize::from(self.dependent.contains(&index));
            return Ok(value.clone());
        }
        let askings = self.askings;
        let value = self.value(&self.policy.facts[index])?;
        self.known[index] = Some(value.clone());
        self.dependent.extend((self.askings != askings).then_some(index));
        Ok(value)
    }

    fn apply(&self, operator: Operator, arguments: &[Value<'a>]) -> Result<Value<'a>, String> {
        let value = self.compute(operator, arguments);
        value.ok_or_else(|| format!("the policy cannot compute {operator:?}{arguments:?}"))
    }

    fn compute(&self, operator: Operator, arguments: &[Value<'a>]) -> Option<Value<'a>> {
        use Value::{Bool, Int, Text, Texts};
        let facts = self.facts;
        Some(match (operator, arguments) {
            (Operator::Feature, &[Text(name), Bool(default)]) => {
                Bool(facts.feature(name).unwrap_or(default))
            }
            (Operator::FeaturesBeyond, [Texts(known)]) => {
                Texts(facts.features().into_iter().filter(|it| !known.contains(it)).collect())
            }
            (Operator::Attribute, [Text(name)]) => Text(facts.attribute(name).unwrap_or("")),
            (Operator::HasAttribute, [Text(name)]) => Bool(facts.attribute(name).is_some()),
            (Operator::Keyword, [Text(name)]) => Bool(facts.keyword(name)),
            (Operator::TripleHas, [Text(text)]) => Bool(facts.triple().contains(text)),
            (Operator::Field, [Text(path)]) => Text(facts.field(path).first().unwrap_or(&"")),
            (Operator::Fields, [Text(path)]) => Texts(facts.field(path).into()),
            (Operator::Number, &[Text(text), Int(default)]) => Int(text.parse().unwrap_or(default)),
            (Operator::Largest, [Texts(texts), Int(default)]) => {
                Int(numbers(texts).max().unwrap_or(*default))
            }
            (Operator::Smallest, [Texts(texts), Int(default)]) => {
                Int(numbers(texts).min().unwrap_or(*default))
            }
            (Operator::Sum, [Texts(texts)]) => Int(numbers(texts).try_fold(0, i64::checked_add)?),
            (Operator::Count, [Texts(texts)]) => Int(texts.len().try_into().ok()?),
            (Operator::Item, &[Text(text), Int(position)]) => {
                Text(text.split(',').nth(position.try_into().ok()?).unwrap_or("").trim())
            }
            (Operator::Contains, [Text(text), Text(part)]) => Bool(text.contains(part)),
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

fn numbers(texts: &[&str]) -> impl Iterator<Item = i64> {
    texts.iter().filter_map(|text| text.parse().ok())
}
