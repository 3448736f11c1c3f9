//! Reads `target.toml` into a [`Manifest`], and finds all of its mistakes on the way.
//!
//! serde stops at the first. So the entry at fault is taken out, or given the key that was
//! probably meant, and the document is read again.

use std::ops::Range;

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer, Error};

use super::manifest::Manifest;
use crate::names::{nearest, unknown};
use crate::source::{Diagnostics, Span, Word};

/// The version of the format that this crate reads.
const VERSION: i64 = 1;

/// Each mistake costs a reading of the whole document, so only this many are looked for.
const MAX_READINGS: usize = 100;

pub fn manifest(text: &str, errors: &Diagnostics) -> Option<Manifest> {
    let mut document = syntax(text, errors)?;
    check_version(&document, errors)?;
    let (mut removed, mut is_whole) = (Vec::new(), true);
    for _ in 0..MAX_READINGS {
        let error = match Manifest::deserialize(Deserializer::from(document.clone())) {
            Ok(manifest) => return is_whole.then_some(manifest),
            Err(error) => error,
        };
        let meant = report(&error, &removed, errors);
        is_whole &= meant.is_some();
        removed.push(amend(document.get_mut(), &error.span()?, meant)?);
    }
    None
}

fn syntax<'a>(text: &'a str, errors: &Diagnostics) -> Option<Spanned<DeTable<'a>>> {
    let (document, mut mistakes) = DeTable::parse_recoverable(text);
    // The later ones of a line follow from its first.
    let line = |error: &Error| text.get(..error.span()?.start)?.rfind('\n');
    mistakes.truncate(MAX_READINGS);
    mistakes.sort_by_key(line);
    mistakes.dedup_by_key(|error| line(error));
    for error in &mistakes {
        let (span, message) = (place(error), error.message());
        match earlier_key(document.get_ref(), error, text) {
            Some(first) => {
                errors.conflict(span, message, "remove one of them", (first, "first given here"));
            }
            None => errors.report(span, message, "this file is TOML, where a text needs quotes"),
        }
    }
    mistakes.is_empty().then_some(document)
}

/// If the mistake is a repeated key, the nearest one before it that is spelled the same.
fn earlier_key(document: &DeTable, error: &Error, text: &str) -> Option<Span> {
    let span = error.span().filter(|_| error.message().contains("duplicate key"))?;
    let (mut tables, mut spans) = (vec![document], Vec::new());
    while let Some(table) = tables.pop() {
        for (key, value) in table {
            let elements = value.get_ref().as_array().into_iter().flatten();
            tables.extend(elements.chain([value]).filter_map(|it| it.get_ref().as_table()));
            spans.push(key.span());
        }
    }
    spans.retain(|it| it.start < span.start && text.get(it.clone()) == text.get(span.clone()));
    spans.into_iter().max_by_key(|it| it.start).map(Span::in_manifest)
}

/// The version comes first, since another may have other keys.
fn check_version(document: &Spanned<DeTable>, errors: &Diagnostics) -> Option<()> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Spanned<i64>,
    }
    let hint = format!("begin the file with `version = {VERSION}`");
    let version = match Versioned::deserialize(Deserializer::from(document.clone())) {
        Ok(Versioned { version }) if *version.get_ref() == VERSION => return Some(()),
        Ok(Versioned { version }) => version,
        Err(error) => return errors.fail(place(&error), error.message(), hint),
    };
    let message = format!("this is format version {version}, but only {VERSION} can be read");
    let is_newer = *version.get_ref() > VERSION;
    let hint = if is_newer { "use a newer release of `regalloc-macros`" } else { &hint };
    errors.fail(Span::in_manifest(version.span()), message, hint)
}

fn place(error: &Error) -> Span {
    Span::in_manifest(error.span().unwrap_or(0..0))
}

/// Reports serde's error, unless it only misses one of the `removed` keys. For a misspelt key,
/// returns the right one.
fn report<'e>(error: &'e Error, removed: &[String], errors: &Diagnostics) -> Option<&'e str> {
    let (span, message) = (place(error), error.message());
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next() {
        Some(key) if message.starts_with("unknown field") => {
            unknown::<()>("key", &Word::new(key, span), quoted.clone(), errors);
            return nearest(key, quoted);
        }
        Some(key) if message.starts_with("missing field") => {
            if !removed.iter().any(|it| it == key) {
                errors.report(span, format!("the key `{key}` is missing"), "add it to this table");
            }
        }
        _ => errors.report(span, message, "the reference of descriptions shows each key's values"),
    }
    None
}

/// Takes out the entry whose key or value is at `span`, and returns its key. With `new_key`, puts
/// it back under that one.
fn amend(table: &mut DeTable, span: &Range<usize>, new_key: Option<&str>) -> Option<String> {
    let mut values = table.iter_mut().map(|(_, value)| value.get_mut());
    if let Some(key) = values.find_map(|value| amend_within(value, span, new_key)) {
        return Some(key);
    }
    let (key, _) = table.iter().find(|(key, value)| [key.span(), value.span()].contains(span))?;
    let key = key.clone();
    let value = table.remove(&key)?;
    if let Some(new_key) = new_key {
        table.entry(Spanned::new(key.span(), new_key.to_owned().into())).or_insert(value);
    }
    Some(key.into_inner().into_owned())
}

fn amend_within(value: &mut DeValue, span: &Range<usize>, new_key: Option<&str>) -> Option<String> {
    match value {
        DeValue::Table(table) => amend(table, span, new_key),
        DeValue::Array(array) => {
            let within = array.iter_mut().find_map(|it| amend_within(it.get_mut(), span, new_key));
            within.or_else(|| {
                let count = array.len();
                *array = array.iter().filter(|it| it.span() != *span).cloned().collect();
                (array.len() < count).then(String::new)
            })
        }
        _ => None,
    }
}
