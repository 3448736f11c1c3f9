//! What the parser expected, in the author's terms.

use pest::error::{Error, ErrorVariant, InputLocation};

use super::Rule;
use crate::source::{Diagnostics, Word};

/// How each construct is written, by the word that begins it.
const SPELLINGS: [(&str, &str); 15] = [
    ("list", "list widths = 8 16 32"),
    ("family", "family op in ADD SUB, w in @widths { ... }"),
    ("if", "if w == 8 { ... } else { ... }"),
    ("shape", "shape unary(c) = def d: {c}, use a: {c} = d"),
    ("group", "group place = use base: word?, offset: imm"),
    ("class", "class pointer by mode { small: word, big: long }"),
    ("rule", "rule name when an operand is in A, the others are in B"),
    ("imm", "imm shift = 1 2 4..64 by 4 except 12"),
    ("slot", "slot (slot, 0)"),
    ("address", "address (base, offset) bits 12 symbol_bits 12"),
    ("fold", "fold b -> OPCODE"),
    ("memory", "memory b -> OPCODE"),
    ("commutes", "commutes a b"),
    ("untied", "untied OPCODE(d, a, b)"),
    ("value", "value d = a + k"),
];

/// Reports that `text` is not a `rule`, and returns the position at which it went wrong.
pub fn report(error: Error<Rule>, rule: Rule, text: &Word, errors: &Diagnostics) -> usize {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    let message = match error.variant {
        ErrorVariant::ParsingError { positives, .. } => expectation(&positives),
        ErrorVariant::CustomError { message } => message,
    };
    let (before, after) = text.text.split_at(at);
    let token = after.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(after.len());
    let line = before.rfind('\n').map_or(0, |end| end + 1);
    errors.report(text.span.part(at..at + token), message, hint(rule, &text.text[line..]));
    at
}

/// How to write a `rule`, or the construct that `line` begins.
fn hint(rule: Rule, line: &str) -> String {
    let keyword = line.split_whitespace().next();
    let example = match rule {
        Rule::code => "OPCODE(dest, source)",
        Rule::sized_set => "r[0-7] sp - r0",
        Rule::formula => "cpu in old and not feature(\"wide\")",
        _ if keyword.is_none() => return "a `{` or `[` may lack its closing bracket".to_owned(),
        _ => match SPELLINGS.iter().find(|(it, _)| Some(*it) == keyword) {
            Some((_, example)) => example,
            None => "OPCODE def d: word, use a: word = d, k: imm",
        },
    };
    format!("this is written like `{example}`")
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
        Rule::EOI => "the end",
        Rule::name | Rule::word | Rule::folded | Rule::variables | Rule::flipped => "a name",
        Rule::string => "a string",
        Rule::integer | Rule::runs | Rule::run => "a number",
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
