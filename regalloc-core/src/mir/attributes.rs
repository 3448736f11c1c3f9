//! The little that allocation needs from the module of LLVM IR: the triple, each `define` line,
//! the attribute groups and the module's flags. Those are found by searching, and no other line is looked at.

use super::inlining::InlinedCalls;
use crate::bridge::Attribute;
use crate::prelude::FxHashMap;
use std::borrow::Cow;

#[derive(Default)]
pub(super) struct IrIndex<'a> {
    pub triple: Option<&'a str>,
    /// All that precedes the first function's definition.
    pub globals: &'a str,
    pub inlined_calls: InlinedCalls<'a>,
    /// For each function, the text between `define` and its name, the name, and all that follows.
    definitions: FxHashMap<Cow<'a, [u8]>, [&'a str; 3]>,
    groups: FxHashMap<&'a str, Vec<Attribute<'a>>>,
    /// The module's flags that are numbers other than 0. They count as attributes of every function.
    flags: Vec<Attribute<'a>>,
}

/// What the IR says about one function.
#[derive(Default)]
pub(super) struct Definition<'a> {
    /// The linkage, calling convention and the like, which precede the name.
    pub keywords: &'a str,
    /// What its parentheses hold.
    pub parameters: &'a str,
    pub attributes: Vec<Attribute<'a>>,
}

impl<'a> IrIndex<'a> {
    pub fn new(ir: &'a str) -> Self {
        let triple = lines_after(ir, "target triple").next().and_then(|it| it.split('"').nth(1));
        let mut index = Self { triple, inlined_calls: InlinedCalls::new(ir), ..Self::default() };
        let code = lines_after(ir, "define ").next().unwrap_or_default();
        index.globals = &ir[..ir.len() - code.len()];
        lines_after(ir, "define ").for_each(|rest| index.add_definition(rest));
        lines_after(ir, "attributes ").for_each(|rest| index.add_group(rest));
        index.flags =
            lines_after(ir, "!llvm.module.flags").take(1).flat_map(module_flags).collect();
        index
    }

    fn add_definition(&mut self, text: &'a str) {
        if let Some((keywords, rest)) = text.split_once('@') {
            let (name, rest) = token(rest);
            self.definitions.insert(unescape(name), [keywords, name, rest]);
        }
    }

    fn add_group(&mut self, text: &'a str) {
        let (id, rest) = token(text);
        if let Some((_, contents)) = rest.split_once('{') {
            self.groups.insert(id, attributes(contents).collect());
        }
    }

    /// The names, as they are written, of the other functions that LLVM would generate code for.
    #[cfg(feature = "cli")]
    pub fn defined_besides(&self, names: &[String]) -> Vec<&'a str> {
        let names: crate::prelude::FxHashSet<_> = names.iter().map(String::as_bytes).collect();
        let others = self.definitions.iter().filter(|(name, [keywords, ..])| {
            !names.contains(&name[..]) && !keywords.contains("available_externally")
        });
        others.map(|(_, &[_, name, _])| name).collect()
    }

    pub fn definition(&self, name: &str) -> Option<Definition<'a>> {
        let &[keywords, _, rest] = self.definitions.get(name.as_bytes())?;
        let (parameters, rest) = parenthesised(rest.trim_ascii_start());
        let mut definition = Definition { keywords, parameters, attributes: self.flags.clone() };
        for attribute in attributes(rest) {
            match self.groups.get(attribute.0) {
                Some(group) => definition.attributes.extend(group),
                None => definition.attributes.push(attribute),
            }
        }
        Some(definition)
    }
}

/// The flags that `= !{!0, !1}` lists, if they are like `!0 = !{i32 1, !"name", i32 8}`. LLVM prints
/// them behind the list.
fn module_flags(text: &str) -> impl Iterator<Item = Attribute<'_>> {
    let list = text.lines().next().unwrap_or_default();
    let nodes =
        list.split(['{', '}', ',', ' ']).filter(|node| node.len() > 1 && node.starts_with('!'));
    nodes.filter_map(move |node| {
        let at = memchr::memmem::find(text.as_bytes(), format!(" {node} = !{{").as_bytes())?;
        let (_, rest) = text[at..].lines().next()?.split_once("!\"")?;
        let (name, value) = rest.split_once("\", i")?;
        Some((name, value.split([' ', '}']).nth(1).filter(|&number| number != "0")?))
    })
}

/// All that follows `start`, wherever a line begins with it.
fn lines_after<'a>(ir: &'a str, start: &'static str) -> impl Iterator<Item = &'a str> {
    let found = memchr::memmem::find_iter(ir.as_bytes(), start);
    let first_in_line = found.filter(|&at| ir[..at].trim_end_matches([' ', '\t']).ends_with('\n'));
    first_in_line.map(|at| &ir[at + start.len()..])
}

/// The attributes up to the next brace: `name`, `name(value)`, `name=value` or `"name"="value"`.
fn attributes(mut text: &str) -> impl Iterator<Item = Attribute<'_>> {
    std::iter::from_fn(move || {
        text = text.trim_ascii_start();
        if text.is_empty() || text.starts_with(['{', '}']) {
            return None;
        }
        let (name, rest) = token(text);
        let (value, rest) = rest.strip_prefix('=').map_or_else(|| parenthesised(rest), token);
        text = rest;
        Some((name, value))
    })
}

/// Splits off a word, or the contents of a string.
fn token(text: &str) -> (&str, &str) {
    match text.strip_prefix('"') {
        Some(string) => string.split_once('"').unwrap_or((string, "")),
        None => {
            text.split_at(text.find([' ', '\t', '\n', '(', '=', '{', '}']).unwrap_or(text.len()))
        }
    }
}

/// Splits off the contents of the parentheses that `text` begins with, if it does.
fn parenthesised(text: &str) -> (&str, &str) {
    if !text.starts_with('(') {
        return ("", text);
    }
    let (mut depth, mut quoted) = (0, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'"' => quoted = !quoted,
            b'(' if !quoted => depth += 1,
            b')' if !quoted && depth == 1 => return (&text[1..at], &text[at + 1..]),
            b')' if !quoted => depth -= 1,
            _ => {}
        }
    }
    ("", "")
}

/// Decodes the `\XX` and `\\` of a quoted name.
fn unescape(mut name: &str) -> Cow<'_, [u8]> {
    if !name.contains('\\') {
        return name.as_bytes().into();
    }
    let mut bytes = Vec::new();
    while let Some((plain, rest)) = name.split_once('\\') {
        let code = rest.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok());
        bytes.extend(plain.bytes().chain([code.unwrap_or(b'\\')]));
        name = if code.is_some() { &rest[2..] } else { rest.strip_prefix('\\').unwrap_or(rest) };
    }
    bytes.extend(name.bytes());
    bytes.into()
}
