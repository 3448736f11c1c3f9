//! The variables of the families and shapes around a place, and the filling of `{holes}`.

use std::rc::Rc;

use super::{Argument, Template};
use crate::names::unknown;
use crate::parse::{Node, Rule};
use crate::source::{Diagnostics, Word};

/// Variables and their values. A later one hides an earlier one of the same name.
#[derive(Clone, Default)]
pub struct Scope<'a>(Vec<(&'a str, Rc<str>)>);

impl<'a> Scope<'a> {
    pub fn with(&self, bindings: impl IntoIterator<Item = (&'a str, Rc<str>)>) -> Self {
        Self(self.0.iter().cloned().chain(bindings).collect())
    }

    pub fn bindings(&self) -> impl Iterator<Item = (&'a str, Rc<str>)> {
        self.0.iter().cloned()
    }

    fn get(&self, variable: &str) -> Option<&str> {
        self.0.iter().rev().find(|(name, _)| *name == variable).map(|(_, value)| &**value)
    }

    /// The value of a variable that is named in `place`.
    pub fn value(&self, variable: &str, place: &Node, errors: &Diagnostics) -> Option<&str> {
        self.get(variable).or_else(|| {
            let known = self.0.iter().map(|(name, _)| *name);
            unknown("variable", &Word::new(variable, place.span()), known, errors)
        })
    }

    /// A word or string with its holes filled.
    pub fn fill(&self, node: &Node, errors: &Diagnostics) -> Word {
        Word::new(fill(node.text(), |variable| self.value(variable, node, errors)), node.span())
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
