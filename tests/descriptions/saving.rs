//! However an editor saves a description, it means the same.

use std::fs;
use std::path::Path;

use regalloc_description::{Output, compile};

use crate::compiler::mistakes;
use crate::{MANIFEST, RULES};

mod in_a_folder_with_a_space {
    regalloc_macros::tables!("a folder/target.toml");
}

type Habit = fn(&str) -> String;

const HABITS: [(&str, Habit); 5] = [
    ("CRLF", |text| text.replace('\n', "\r\n")),
    ("a byte-order mark", |text| format!("\u{feff}{text}")),
    ("tabs", |text| map_lines(text, with_tabs)),
    ("no final newline", |text| text.trim_end().to_owned()),
    ("non-ASCII comments", |text| map_lines(text, with_comment)),
];

fn map_lines(text: &str, edit: fn(&str) -> String) -> String {
    text.lines().map(|line| edit(line) + "\n").collect()
}

/// Prose is passed on as it is written, so it keeps its spaces.
fn with_tabs(line: &str) -> String {
    let is_prose = ["##", "because", "refuse"].iter().any(|it| line.contains(it));
    if is_prose { line.to_owned() } else { line.replace(' ', "\t") }
}

fn with_comment(line: &str) -> String {
    if line.contains("##") {
        line.to_owned()
    } else {
        format!("{line} # größer → 寄存器 🙂")
    }
}

/// The code that is generated from the toy description, once it is saved in a new `folder`.
fn generated(folder: &str, save: impl Fn(&str) -> String) -> String {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join(folder);
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("target.toml"), save(MANIFEST)).unwrap();
    fs::write(folder.join("toy.rules"), save(RULES)).unwrap();
    let read = |path: &Path| fs::read_to_string(path);
    let code = compile(&folder.join("target.toml"), Output::TablesAndTypes, read);
    code.unwrap_or_else(|mistakes| panic!("{}", mistakes.join("\n"))).to_string()
}

#[test]
fn every_way_of_saving_gives_the_same_tables_and_types() {
    let plain = generated("plain", str::to_owned);
    for (name, save) in HABITS {
        assert!(save(MANIFEST) != MANIFEST && save(RULES) != RULES, "{name} changes nothing");
        assert!(generated("saved", save) == plain, "{name}");
    }
    let all = |text: &str| HABITS.iter().rev().fold(text.to_owned(), |text, (_, save)| save(&text));
    assert!(generated("my größe folder", all) == plain);
}

#[test]
fn the_macro_reads_a_folder_with_a_space_in_its_name() {
    assert_eq!(in_a_folder_with_a_space::TARGET.name, "spaced");
}

#[test]
fn a_mistake_keeps_its_line_and_column() {
    let (manifest, rules) = (MANIFEST.replace("- sp", "- spp"), format!("X def d: wrod\n{RULES}"));
    let places = |found: Vec<String>| -> Vec<_> {
        found.iter().map(|it| it.lines().nth(1).unwrap().to_owned()).collect()
    };
    let plain = places(mistakes(&manifest, &rules));
    assert_eq!(plain.len(), 2);
    for (name, save) in HABITS {
        assert_eq!(places(mistakes(&save(&manifest), &save(&rules))), plain, "{name}");
    }
}
