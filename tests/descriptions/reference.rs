//! The reference mentions every word of the language.

use std::collections::BTreeSet;

const REFERENCE: &str = include_str!("../../docs/descriptions.md");

macro_rules! source {
    ($file:literal) => {
        include_str!(concat!("../../regalloc-macros/description/src/", $file))
    };
}

fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Checks that each of `terms` is in a code block or a code span, outside comments.
#[track_caller]
fn assert_documented<'a>(terms: impl Iterator<Item = &'a str>, one_of_them: &str) {
    let lines = REFERENCE.split('`').skip(1).step_by(2).flat_map(str::lines);
    let code = Vec::from_iter(lines.map(|line| line.split(" # ").next().unwrap())).join("\n");
    let words: BTreeSet<_> = code.split(|c| !is_letter(c)).collect();
    let is_shown =
        |it: &str| if it.contains(is_letter) { words.contains(it) } else { code.contains(it) };

    let terms: BTreeSet<_> = terms.collect();
    assert!(terms.contains(one_of_them), "the terms were not found in the source");
    assert_eq!(Vec::from_iter(terms.into_iter().filter(|term| !is_shown(term))), [""; 0]);
}

#[test]
fn every_keyword_and_sign_of_the_grammar() {
    let grammar = source!("parse/grammar.pest").replace(r#""\"""#, "").replace(r#""\t""#, "");
    let rules = grammar.lines().filter(|line| !line.starts_with("//"));
    assert_documented(rules.flat_map(|line| line.split('"').skip(1).step_by(2)), "clobbers");
}

#[test]
fn every_key_of_the_manifest() {
    let mut renamed = None;
    let keys = source!("parse/manifest.rs").lines().filter_map(|line| {
        if let Some((_, name)) = line.split_once("rename = \"") {
            renamed = name.split('"').next();
        }
        let (field, _) = line.strip_prefix("    ")?.strip_suffix(',')?.split_once(": ")?;
        renamed.take().or(field.strip_prefix("pub "))
    });
    assert_documented(keys, "lane_index");
}

#[test]
fn every_function_of_the_policy() {
    let entries = source!("check/expressions.rs").lines().map(str::trim_start);
    assert_documented(
        entries.filter_map(|it| it.strip_prefix("(\"")?.split('"').next()),
        "largest",
    );
}
