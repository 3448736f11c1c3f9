//! The variables of the families and shapes around a place, and the filling of `{holes}`.

use std::rc::Rc;

use super::{Argument, Template};
use crate::names::{MAX_LENGTH, too_long, unknown};
use crate::parse::{Node, Rule};
use crate::source::{Diagnostics, Expansion, Span, Step, Word};

/// Variables and their values. A later one hides an earlier one of the same name.
#[derive(Clone, Default)]
pub struct Scope<'a> {
    variables: Vec<(&'a str, Rc<str>)>,
    expansion: Expansion,
}

impl<'a> Scope<'a> {
    /// The scope of one member of a family.
    pub fn member(
        &self,
        variables: &[&'a str],
        values: Vec<Rc<str>>,
        errors: &Diagnostics,
    ) -> Self {
        let shown = variables.iter().zip(&values).filter(|(name, _)| **name != "_");
        let shown = shown.map(|(name, value)| {
            [*name, " = ", if value.is_empty() { "\"\"" } else { &**value }].concat()
        });
        let step = Step::Member(Vec::from_iter(shown).join(", "));
        self.with(step, variables.iter().copied().zip(values), errors)
    }

    pub fn with(
        &self,
        step: Step,
        bindings: impl IntoIterator<Item = (&'a str, Rc<str>)>,
        errors: &Diagnostics,
    ) -> Self {
        let variables = self.bindings().chain(bindings).collect();
        Self { variables, expansion: errors.expand(self.expansion, step) }
    }

    /// A place, as it is read in this scope.
    pub fn locate(&self, span: Span) -> Span {
        span.within(self.expansion)
    }

    pub fn bindings(&self) -> impl Iterator<Item = (&'a str, Rc<str>)> {
        self.variables.iter().cloned()
    }

    fn get(&self, variable: &str) -> Option<&str> {
        self.variables.iter().rev().find(|(name, _)| *name == variable).map(|(_, value)| &**value)
    }

    /// The value of a variable that is named in `place`.
    pub fn value(&self, variable: &str, place: &Node, errors: &Diagnostics) -> Option<&str> {
        self.get(variable).or_else(|| {
            let known = self.variables.iter().map(|(name, _)| *name);
            unknown("variable", &Word::new(variable, self.locate(place.span())), known, errors)
        })
    }

    /// A word or string with its holes filled.
    pub fn fill(&self, node: &Node, errors: &Diagnostics) -> Word {
        let span = self.locate(node.span());
        let text = fill(node.text(), |variable| self.value(variable, node, errors));
        if text.len() > MAX_LENGTH {
            too_long(span, errors);
            return Word::new("", span);
        }
        Word::new(text, span)
    }

    /// Prose with its holes filled. Braces around anything but a variable are left alone.
    pub fn fill_prose(&self, text: &str) -> String {
        fill(text, |variable| self.get(variable))
    }

    pub fn template(&self, node: &Node, errors: &Diagnostics) -> Template {
        let opcode = self.fill(&node.child(0), errors);
        Template { opcode, arguments: self.arguments(&node.child(1), errors) }
    }

    pub fn arguments(&self, node: &Node, errors: &Diagnostics) -> Vec<Argument> {
        let argument = |node: Node| match node.rule() {
            Rule::fixed => Argument::Fixed(self.fill(&node.child(0), errors)),
            Rule::flipped => {
                let [operand, bits] = [0, 1].map(|at| self.fill(&node.child(at), errors));
                Argument::Flipped(operand, bits)
            }
            _ => Argument::Word(self.fill(&node, errors)),
        };
        node.children().map(argument).collect()
    }
}

fn fill<'v>(mut text: &str, value: impl Fn(&str) -> Option<&'v str>) -> String {
    let mut filled = String::new();
    while let Some((before, rest)) = text.split_once('{')
        && let Some((variable, after)) = rest.split_once('}')
    {
        filled += before;
        match value(variable) {
            Some(value) => filled += value,
            None => filled.extend(["{", variable, "}"]),
        }
        text = after;
    }
    filled + text
}
