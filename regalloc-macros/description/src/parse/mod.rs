//! From text to trees: serde for `target.toml`, and one grammar for the rule files and for the
//! small languages inside the manifest's strings.

mod document;
pub mod manifest;
mod syntax_errors;

use pest::iterators::Pair;
use pest::{Parser, Token};

use crate::nesting::{MAX_DEPTH, too_deep};
use crate::source::{Diagnostics, Span, Word};
pub use document::manifest;
pub use grammar::Rule;

/// How many syntax errors of one rule file are shown.
const MAX_SYNTAX_ERRORS: usize = 100;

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

    /// How many nodes lie below this one.
    pub fn size(&self) -> usize {
        self.pair.clone().into_inner().flatten().count()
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
    let mut at = match attempt(Rule::file, file, errors) {
        Ok(tree) => return Some(tree?.child(0)),
        Err(at) => at,
    };
    // The rest is parsed only for its syntax errors, from the next line that is not indented.
    for _ in 1..MAX_SYNTAX_ERRORS {
        let is_unindented = |&at: &usize| file.text[at..].starts_with(char::is_alphabetic);
        let start =
            file.text[at..].match_indices('\n').map(|it| at + it.0 + 1).find(is_unindented)?;
        let rest = Word::new(&file.text[start..], file.span.part(start..file.text.len()));
        at = start + attempt(Rule::file, &rest, errors).err()?;
    }
    None
}

/// Parses the whole of `text` as a `rule`.
pub fn parse<'a>(rule: Rule, text: &'a Word, errors: &Diagnostics) -> Option<Node<'a>> {
    attempt(rule, text, errors).ok()?
}

/// An error is the position of a syntax error; `None` is a tree too deep to walk.
fn attempt<'a>(
    rule: Rule,
    text: &'a Word,
    errors: &Diagnostics,
) -> Result<Option<Node<'a>>, usize> {
    let mut pairs = grammar::Grammar::parse(rule, &text.text)
        .map_err(|error| syntax_errors::report(error, rule, text, errors))?;
    let mut depth = 0;
    for token in pairs.clone().tokens() {
        match token {
            Token::Start { pos, .. } if depth == MAX_DEPTH => {
                return Ok(too_deep(text.span.part(pos.pos()..pos.pos()), errors));
            }
            Token::Start { .. } => depth += 1,
            Token::End { .. } => depth -= 1,
        }
    }
    Ok(pairs.next().map(|pair| Node { pair, origin: text.span }))
}
