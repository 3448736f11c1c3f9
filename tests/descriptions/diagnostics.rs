//! What a report holds, and that one run finds every mistake.

use crate::compiler::mistakes;
use crate::{MANIFEST, RULES};

fn in_rules(addition: &str) -> Vec<String> {
    mistakes(MANIFEST, &format!("{addition}\n{RULES}"))
}

fn in_manifest(edits: &[(&str, &str)], addition: &str) -> Vec<String> {
    let edit = |text: String, (old, new): &(&str, &str)| text.replacen(old, new, 1);
    mistakes(&edits.iter().fold(MANIFEST.to_owned(), edit), &format!("{addition}\n{RULES}"))
}

/// Checks that there is one mistake for each list of texts, and that it has them all.
#[track_caller]
fn assert_reports(found: &[String], expected: &[&[&str]]) {
    let has_all = |(found, texts): (&String, &&[&str])| texts.iter().all(|it| found.contains(it));
    let is_right = found.len() == expected.len() && found.iter().zip(expected).all(has_all);
    assert!(is_right, "{}", found.join("\n"));
}

#[test]
fn each_declaration_shows_its_own_syntax_error() {
    let found = in_rules("X def d: word use a\nY def d\nfamily w 8 {\n  Z{w}\n}\nlist l 1");
    assert_reports(
        &found,
        &[
            &["toy.rules:1:15"],
            &["toy.rules:3:", "`family op in"],
            &["toy.rules:6:", "`list widths"],
        ],
    );
}

#[test]
fn each_line_of_toml_shows_its_own_syntax_error() {
    let found = in_manifest(&[("\"toy\"", "toy"), ("bytes = 8", "bytes 8")], "");
    assert_reports(&found, &[&["target.toml:3:8"], &["target.toml:8:"]]);
}

#[test]
fn wrong_and_missing_values_are_all_found() {
    let edits = [
        ("bytes = 8", "bytes = '8'"),
        ("units = \"v[0-5]\"", ""),
        ("offset = 1 }", "offset = 300 }"),
    ];
    assert_reports(
        &in_manifest(&edits, ""),
        &[&["expected u8"], &["`units` is missing"], &["`300`"]],
    );
}

#[test]
fn misspelt_keys_hide_no_other_mistake() {
    let found = in_manifest(&[("units =", "unit ="), ("[forms]", "[froms]")], "X def d: WORD");
    assert_reports(
        &found,
        &[&["did you mean `units`?"], &["did you mean `forms`?"], &["did you mean `word`?"]],
    );
}

#[test]
fn a_name_that_is_like_no_other_gets_the_choices() {
    let found = in_rules("X def d, use a = result");
    assert_reports(&found, &[&["unknown operand `result`", "choose from `d`, `a`"]]);
}

#[test]
fn a_family_names_the_first_member_that_is_at_fault() {
    let found = in_rules("family op in A B, (w c) in (32 word) (64 lung) { {op}{w} def d: {c} }");
    assert_reports(&found, &[&["`lung`", "member with op = A, w = 64, c = lung"]]);

    let family = "[[family]]\nvariables = 'n'\nmembers = ['5', '6']\nclasses = { 'c{n}' = 'v{n}' }";
    let found = in_manifest(&[("[masks]", &format!("{family}\n[masks]"))], "");
    assert_reports(&found, &[&["`v6`", "member with n = 6"]]);
}

#[test]
fn a_shape_shows_each_use_that_brings_a_mistake() {
    let found = in_rules("shape s(c) = def d: {c}\nX s(wrod)\nY s(word)\nZ s(lnog)");
    let label = "in this use of a shape";
    assert_reports(&found, &[&["`wrod`", "2 | X", label], &["`lnog`", "4 | Z", label]]);

    let found = in_rules("shape s() = def d: wrod\nX s()\nY s()");
    assert_reports(&found, &[&["`wrod`"]]);
}

#[test]
fn both_ends_of_a_conflict_are_labelled() {
    for (rules, label) in [
        ("family w in 1 2 { X def d }", "first declared here, with w = 1"),
        ("X def d: word, use a: long = d", "declared here"),
        ("X def d, use a = d, use b = d", "this one"),
        ("X def d, remat, terminator", "a repeat would repeat this"),
        ("X binary(word), commutes a b, commutes b a", "said here"),
        ("class c by mode { big small: word, big: long }", "first covered here"),
        ("class c by mode { big: word }", "::: target.toml:"),
    ] {
        assert_reports(&in_rules(rules), &[&[label]]);
    }
    for (edit, label) in [
        (("high =", "word = 'w0'\nhigh ="), "first given here"),
        (("long - sp", "long - index"), "its definition starts here"),
        (("waves\"), 1)", "waves\"), budget)"), "its definition starts here"),
    ] {
        assert_reports(&in_manifest(&[edit], ""), &[&[label]]);
    }
}

#[test]
fn a_faulty_class_brings_no_mistakes_in_its_train() {
    let found = in_rules("X def d: wrod, use s: lnog, extends, fold s -> new Y");
    assert_reports(&found, &[&["`wrod`"], &["`lnog`"]]);
    assert_reports(&in_manifest(&[("long - sp", "long - spp")], ""), &[&["`spp`"]]);
}
