//! The YAML of a function's document: maps and lists in block or flow style, scalars, comments.
//!
//! The writer edits a document in place. So this parser builds one flat array of slices, and
//! neither copies nor decodes a scalar. Anchors, tags, folded scalars and plain scalars of several
//! lines, none of which llc prints, are refused.

mod parser;
mod shortcuts;

use super::diagnostic::{Parsed, fail};
use shortcuts::PlainRegister;
use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Scalar,
    /// The lines after a `|`, with their indentation.
    Literal,
    List,
    Map,
}

/// A value. Its descendants follow it in the array.
#[derive(Debug)]
struct Entry<'a> {
    /// The key as written, or the `-` of an item.
    key: &'a str,
    text: &'a str,
    kind: Kind,
    descendants: u32,
}

pub(super) struct Document<'a> {
    entries: Vec<Entry<'a>>,
    /// The items of `registers` that are not among the entries, which in llc's files is nearly all.
    pub plain_registers: Vec<PlainRegister<'a>>,
    /// Whether a `...` or another document follows.
    pub closed: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Node<'d, 'a>(&'d [Entry<'a>]);

impl<'a> Document<'a> {
    pub fn root(&self) -> Node<'_, 'a> {
        Node(&self.entries)
    }
}

impl<'d, 'a> Node<'d, 'a> {
    pub fn kind(self) -> Kind {
        self.0[0].kind
    }

    /// The key as written, or the `-` of an item of a list in block style.
    pub fn key(self) -> &'a str {
        self.0[0].key
    }

    /// The value as written.
    pub fn text(self) -> &'a str {
        self.0[0].text
    }

    /// A scalar without its quotes.
    pub fn value(self) -> &'a str {
        unquote(self.text())
    }

    /// A scalar without its quotes and escapes.
    pub fn decoded(self) -> Cow<'a, str> {
        match self.text().as_bytes().first() {
            Some(b'\'') => self.value().replace("''", "'").into(),
            Some(b'"') => unescape(self.value()).into(),
            _ => self.value().into(),
        }
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let mut rest = &self.0[1..];
        std::iter::from_fn(move || {
            let size = rest.first()?.descendants as usize + 1;
            rest.split_off(..size).map(Node)
        })
    }

    #[inline]
    pub fn get(self, key: &str) -> Option<Self> {
        self.children().find(|child| unquote(child.key()) == key)
    }

    #[inline]
    pub fn require(self, key: &str) -> Parsed<'a, Self> {
        let Some(child) = self.get(key) else { fail!(self.text(), "`{key}` is missing") };
        Ok(child)
    }

    /// The items of the list under `key`, which may be absent or blank.
    pub fn list(self, key: &str) -> Parsed<'a, impl Iterator<Item = Self> + use<'d, 'a>> {
        let list = self.get(key).filter(|list| !list.text().is_empty());
        if let Some(other) = list.filter(|list| list.kind() != Kind::List) {
            fail!(other.text(), "`{key}` must be a list");
        }
        Ok(list.into_iter().flat_map(Self::children))
    }

    pub fn is_true(self, key: &str) -> bool {
        self.get(key).is_some_and(|flag| {
            ["true", "yes", "on", "y"].iter().any(|yes| flag.value().eq_ignore_ascii_case(yes))
        })
    }

    pub fn number(self) -> Parsed<'a, u32> {
        let Ok(number) = self.value().parse() else { fail!(self.text(), "expected a number") };
        Ok(number)
    }
}

#[inline]
fn unquote(text: &str) -> &str {
    match text.as_bytes() {
        [b'\'', .., b'\''] | [b'"', .., b'"'] => &text[1..text.len() - 1],
        _ => text,
    }
}

/// Decodes the escapes of a scalar in double quotes.
fn unescape(mut text: &str) -> String {
    let mut decoded = String::new();
    while let Some((plain, escape)) = text.split_once('\\') {
        decoded.push_str(plain);
        let mut chars = escape.chars();
        let letter = chars.next().unwrap_or('\\');
        text = chars.as_str();
        let digits = "xuU".find(letter).map_or(0, |rank| 2 << rank);
        let code = text.get(..digits).and_then(|hex| u32::from_str_radix(hex, 16).ok());
        if let Some(character) = code.and_then(char::from_u32) {
            decoded.push(character);
            text = &text[digits..];
        } else {
            let control =
                "0abtnvfre".find(letter).map(|rank| b"\0\x07\x08\t\n\x0b\x0c\r\x1b"[rank]);
            decoded.push(control.map_or(letter, char::from));
        }
    }
    decoded + text
}

/// Whether `text` begins with the `---` or `...` that bounds a document.
pub(super) fn is_marker(text: &str) -> bool {
    (text.starts_with("---") || text.starts_with("..."))
        && text.as_bytes().get(3).is_none_or(u8::is_ascii_whitespace)
}
