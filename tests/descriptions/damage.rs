//! No description makes the macro panic, hang or overflow its stack.

use std::{env, panic};

use fastrand::Rng;

use crate::compiler::mistakes;
use crate::{MANIFEST, RULES};

const ODD_TOKENS: [&str; 24] = [
    "",
    "0",
    "1",
    "-1",
    "64",
    "255",
    "256",
    "65536",
    "99999999999999999999",
    "é",
    "\u{feff}",
    "\r",
    "\0",
    "\\n",
    "{",
    "}",
    "{w}",
    "\"",
    "[",
    "(",
    "*",
    "_",
    "self",
    "[0-300]",
];

/// Its words, and each character between them.
fn tokens(text: &str) -> Vec<&str> {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let pieces = text.split_inclusive(|c| !is_letter(c));
    let pieces = pieces
        .flat_map(|it| <[_; 2]>::from(it.split_at(it.trim_end_matches(|c| !is_letter(c)).len())));
    pieces.filter(|token| !token.is_empty()).collect()
}

/// Most edits put one word or line in place of another, which gets past the parser.
fn damage(text: &str, rng: &mut Rng) -> String {
    let by_lines = rng.u8(..4) == 0;
    let mut pieces = if by_lines { text.split_inclusive('\n').collect() } else { tokens(text) };
    let is_alike = |a: &str, b: &str| {
        let kind = |it: &str| it.chars().next().map(|c| (c.is_alphabetic(), c.is_numeric()));
        by_lines || kind(a) == kind(b)
    };
    let at = rng.choice(Vec::from_iter((0..pieces.len()).filter(|&at| pieces[at] != " "))).unwrap();
    let alike = Vec::from_iter(pieces.iter().copied().filter(|it| is_alike(it, pieces[at])));
    match rng.u8(..8) {
        0 => _ = pieces.remove(at),
        1 => pieces.insert(at, rng.choice(alike).unwrap()),
        2 | 3 => pieces[at] = rng.choice(ODD_TOKENS).unwrap(),
        _ => pieces[at] = rng.choice(alike).unwrap(),
    }
    pieces.concat()
}

/// `REGALLOC_TEST_SEEDS=0..100000` tries more.
#[test]
fn randomly_damaged_descriptions_compile_or_are_refused_with_a_place_and_a_hint() {
    let seeds = env::var("REGALLOC_TEST_SEEDS").unwrap_or("0..400".to_owned());
    let (first, end) = seeds.split_once("..").expect("a range of seeds");
    let is_refused = |&seed: &u64| {
        let mut rng = Rng::with_seed(seed);
        let mut files = [MANIFEST, RULES].map(str::to_owned);
        for _ in 0..rng.u8(1..=3) {
            let file = &mut files[rng.usize(..2)];
            *file = damage(file, &mut rng);
        }
        let found = panic::catch_unwind(|| mistakes(&files[0], &files[1]));
        !found.unwrap_or_else(|_| panic!("seed {seed}")).is_empty()
    };
    assert_ne!((first.parse().unwrap()..end.parse().unwrap()).filter(is_refused).count(), 0);
}

fn assert_refused(manifest: &str, rules: &str, message: &str) {
    let found = mistakes(manifest, &format!("{rules}\n{RULES}"));
    assert!(found.iter().any(|it| it.contains(message)), "{message}\n{}", found.join("\n"));
}

/// Lines that each refer to the next one.
fn chain(length: usize, link: impl Fn(usize, usize) -> String) -> String {
    (0..length).map(|at| link(at, at + 1) + "\n").collect()
}

#[test]
fn rules_that_run_away_are_refused() {
    let nested = |open: &str, depth| open.repeat(depth) + &"}".repeat(depth);
    let cases = [
        (nested("family a in 1 {", 100), "nests more than"),
        (nested("family a in 1 {", 100_000), "limit"),
        (format!("family {} {{ }}", ["a in 1"; 3000].join(", ")), "nests more than"),
        (chain(3000, |a, b| format!("shape s{a}() = s{b}()")) + "X s0()", "nests more than"),
        (format!("family a in x{} {{ }}", ", a in {a}{a}".repeat(40)), "longer than"),
        (
            format!("list l0 = x\n{}", chain(40, |a, b| format!("list l{b} = @l{a} @l{a}"))),
            "has over",
        ),
    ];
    for (rules, message) in cases {
        assert_refused(MANIFEST, &rules, message);
    }
}

#[test]
fn manifests_that_run_away_are_refused() {
    let cases = [
        ("[classes]", chain(1000, |a, b| format!("c{a} = 'c{b}'")), "nests more than"),
        ("[classes]", format!("c = '{}x0{}'", "(".repeat(100), ")".repeat(100)), "nests more than"),
        ("[classes]", format!("c = 'x{}'", "[0-0]".repeat(20_000)), "longer than"),
        ("[classes]", format!("c = '{}x0'", "tuples(".repeat(60)), "syntax error"),
        ("[policy.facts]", format!("f = '{}1'", "if (".repeat(60)), "syntax error"),
        ("[policy.facts]", chain(1000, |a, b| format!("f{a} = 'f{b}'")), "nests more than"),
        ("[policy.facts]", format!("f = '{}wide'", "not ".repeat(200)), "nests more than"),
        ("[policy.facts]", format!("f = '1{}'", " + 1".repeat(10_000)), "parts"),
    ];
    for (table, entries, message) in cases {
        assert_refused(&MANIFEST.replace(table, &format!("{table}\n{entries}")), "", message);
    }
}
