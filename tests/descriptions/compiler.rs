//! Descriptions compiled from memory, without rustc.

use std::io;
use std::path::Path;

use regalloc_description::{Output, compile};

/// The mistakes in a description whose one rule file is `toy.rules`. Each must be well formed.
pub fn mistakes(manifest: &str, rules: &str) -> Vec<String> {
    let read = |path: &Path| match path.to_str() {
        Some("target.toml") => Ok(manifest.to_owned()),
        Some("toy.rules") => Ok(rules.to_owned()),
        _ => Err(io::ErrorKind::NotFound.into()),
    };
    let Err(found) = compile(Path::new("target.toml"), Output::TablesAndTypes, read) else {
        return Vec::new();
    };
    assert!(!found.is_empty(), "the description was refused without a reason");
    for mistake in &found {
        assert!(has_place(mistake) && mistake.contains('^'), "no place:\n{mistake}");
        assert!(mistake.contains("= help: "), "no hint:\n{mistake}");
    }
    found
}

/// Whether it has a line such as `--> toy.rules:3:14`.
fn has_place(mistake: &str) -> bool {
    let mut places = mistake.lines().filter_map(|line| line.trim_start().strip_prefix("--> "));
    places.any(|place| place.split(':').filter(|it| it.parse::<u32>().is_ok()).count() == 2)
}
