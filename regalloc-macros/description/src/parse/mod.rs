//! From text to trees: serde for `target.toml`, and one grammar for the rule files and for the
//! small languages inside the manifest's strings.

pub mod manifest;

use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};
use pest::iterators::Pair;

use crate::source::{Diagnostics, Span, Word};
pub use grammar::Rule;
pub use manifest::manifest;

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "parse/grammar.pest"]
    pub struct Grammar;
}

/// A node of a syntax tree.
#[derive(Clone)]
pub struct Node<'a> {
    pair: Pair<'a, Rule>,
    /// Where the parsed text is.
    origin: Span,
}

impl<'a> Node<'a> {
    pub fn rule(&self) -> Rule {
        self.pair.as_rule()
    }

    /// The text; for a string, what is between the quotes.
    pub fn text(&self) -> &'a str {
        match self.rule() {
            Rule::string => self.pair.as_str().trim_matches('"'),
            _ => self.pair.as_str(),
        }
    }

    pub fn span(&self) -> Span {
        let span = self.pair.as_span();
        self.origin.part(span.start()..span.start() + span.as_str().trim_end().len())
    }

    pub fn word(&self) -> Word {
        Word::new(self.text(), self.span())
    }

    pub fn children(&self) -> impl Iterator<Item = Self> + use<'a> {
        let origin = self.origin;
        self.pair.clone().into_inner().map(move |pair| Self { pair, origin })
    }

    /// The child at a position that the grammar guarantees.
    pub fn child(&self, position: usize) -> Self {
        self.children().nth(position).expect("the grammar requires this child")
    }

    pub fn all(&self, rule: Rule) -> impl Iterator<Item = Self> + use<'a> {
        self.children().filter(move |child| child.rule() == rule)
    }

    pub fn find(&self, rule: Rule) -> Option<Self> {
        self.all(rule).next()
    }
}

/// Parses a rule file into its list of items.
pub fn rules<'a>(file: &'a Word, errors: &Diagnostics) -> Option<Node<'a>> {
    Some(parse(Rule::file, file, errors)?.child(0))
}

/// Parses the whole of `text` as a `rule`.
pub fn parse<'a>(rule: Rule, text: &'a Word, errors: &Diagnostics) -> Option<Node<'a>> {
    let error = match grammar::Grammar::parse(rule, &text.text) {
        Ok(mut pairs) => return pairs.next().map(|pair| Node { pair, origin: text.span }),
        Err(error) => error,
    };
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    let message = match error.variant {
        ErrorVariant::ParsingError { positives, .. } => expectation(&positives),
        ErrorVariant::CustomError { message } => message,
    };
    errors.fail(text.span.part(at..at), message)
}

fn expectation(rules: &[Rule]) -> String {
    let phrases: indexmap::IndexSet<_> = rules.iter().filter_map(|&rule| phrase(rule)).collect();
    match Vec::from_iter(phrases).split_last() {
        None => "syntax error".to_owned(),
        Some((only, [])) => format!("syntax error: expected {only}"),
        Some((last, rest)) => format!("syntax error: expected {} or {last}", rest.join(", ")),
    }
}

/// What a rule is to the author. Keywords are left out: their construct is named instead.
fn phrase(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::EOI => "nothing more",
        Rule::name | Rule::word | Rule::folded | Rule::variables | Rule::flipped => "a name",
        Rule::string => "a string",
        Rule::integer => "a number",
        Rule::item | Rule::items | Rule::file => "a declaration",
        Rule::clause | Rule::clauses => "a clause",
        Rule::members | Rule::row | Rule::splice => "a member",
        Rule::binding => "`variable in members`",
        Rule::condition | Rule::all_of | Rule::test => "a condition",
        Rule::is | Rule::is_not => "a comparison",
        Rule::tie => "`= def`",
        Rule::parameters | Rule::arguments => "`(`",
        Rule::fixed => "`$register`",
        Rule::mode_arm => "`modes: class`",
        Rule::template | Rule::code => "`OPCODE(arguments)`",
        Rule::sized_set | Rule::set | Rule::union | Rule::pattern => "a set of registers",
        Rule::expression | Rule::not => "an expression",
        Rule::set_op | Rule::comparison => "an operator",
        _ => return None,
    })
}
