//! Any description is either compiled, or refused with a message. Nothing panics.
//!
//! An input is a `target.toml`, then a line of `%%`, then what each of its rule files holds.

#![no_main]

use std::path::Path;

use regalloc_description::{Output, compile};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (manifest, rules) = text.split_once("\n%%\n").unwrap_or((text, ""));
    let path = Path::new("target.toml");
    let read = |file: &Path| Ok(if file == path { manifest } else { rules }.to_owned());
    if let Err(messages) = compile(path, Output::TablesAndTypes, read) {
        assert!(!messages.is_empty());
    }
});
