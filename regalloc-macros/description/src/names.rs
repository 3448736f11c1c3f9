//! Things that are declared once and found by name.

use std::ops::{Index, IndexMut};

use indexmap::IndexMap;

use crate::source::{Diagnostics, Span, Word};

/// More names than this in one pattern are taken for a slip of the hand.
const MAX_NAMES: usize = 4096;

/// Names that Rust or the generated code has taken.
const RESERVED: [&str; 11] =
    ["self", "Self", "super", "crate", "None", "Some", "Ok", "Err", "ALL", "TARGET", "Machine"];

/// A hint lists the known names if there are no more than these.
const MAX_LISTED: usize = 16;

/// The most bytes in a name or a family's value, which could otherwise double at each level.
pub const MAX_LENGTH: usize = 1024;

/// The declarations of one kind, numbered in order.
pub struct Names<T> {
    kind: &'static str,
    entries: IndexMap<String, (Span, T)>,
}

impl<T> Names<T> {
    pub fn new(kind: &'static str) -> Self {
        Self { kind, entries: IndexMap::new() }
    }

    /// Adds a declaration, unless its name is taken or could not be a Rust identifier.
    pub fn declare(&mut self, name: &Word, value: T, errors: &Diagnostics) -> Option<usize> {
        let kind = self.kind;
        if !is_identifier(&name.text) {
            let hint = if RESERVED.contains(&&*name.text) {
                "the generated Rust needs this name, so choose another"
            } else {
                "a name is a letter, and then letters, digits or `_`"
            };
            return errors.fail(name.span, format!("`{name}` is not a valid {kind} name"), hint);
        }
        if let Some((first, _)) = self.entries.get(&name.text) {
            let message = format!("the {kind} `{name}` is declared twice");
            errors.conflict(
                name.span,
                message,
                "rename or remove one of them",
                (*first, "first declared here"),
            );
            return None;
        }
        Some(self.entries.insert_full(name.text.clone(), (name.span, value)).0)
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.entries.get_index_of(name)
    }

    /// Like [`Self::position`], but reports a name that is not declared.
    pub fn find(&self, name: &Word, errors: &Diagnostics) -> Option<usize> {
        self.position(&name.text).or_else(|| unknown(self.kind, name, self.names(), errors))
    }

    pub fn name(&self, index: usize) -> &str {
        self.entries.get_index(index).map_or("", |(name, _)| name)
    }

    pub fn span(&self, index: usize) -> Span {
        self.entries[index].0
    }

    pub fn spans(&self) -> impl Iterator<Item = Span> {
        (0..self.len()).map(|index| self.span(index))
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.entries.values().map(|(_, value)| value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.entries.values_mut().map(|(_, value)| value)
    }

    /// `is_kept` has an entry for each.
    pub fn retain(&mut self, is_kept: &[bool]) {
        let mut is_kept = is_kept.iter();
        self.entries.retain(|_, _| is_kept.next() == Some(&true));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.names().zip(self.values())
    }

    /// Renumbers the declarations in the order of their names.
    pub fn sort(&mut self) {
        self.entries.sort_unstable_keys();
    }

    /// Reports the first declaration that the tables' indices have no room for.
    pub fn limit(&self, most: usize, errors: &Diagnostics) {
        if self.len() > most {
            errors.report(
                self.span(most),
                format!("one {} too many: the limit is {most}", self.kind),
                "remove those that no function uses",
            );
        }
    }
}

impl<T> Index<usize> for Names<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self.entries[index].1
    }
}

impl<T> IndexMut<usize> for Names<T> {
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.entries[index].1
    }
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_')
        && !RESERVED.contains(&name)
}

/// Reports a name that is none of `known`, and suggests the nearest.
pub fn unknown<'a, T>(
    kind: &str,
    name: &Word,
    known: impl IntoIterator<Item = &'a str>,
    errors: &Diagnostics,
) -> Option<T> {
    let message = format!("unknown {kind} `{name}`");
    // The search is slow, and a family would repeat it for each member.
    if errors.repeats(name.span, &message) {
        return None;
    }
    let known = Vec::from_iter(known);
    let in_other_case = known.iter().copied().find(|it| it.eq_ignore_ascii_case(&name.text));
    let hint = match in_other_case.or_else(|| nearest(&name.text, known.iter().copied())) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if known.is_empty() => format!("no {kind} is declared at this point"),
        None if known.len() <= MAX_LISTED => format!("choose from `{}`", known.join("`, `")),
        None => format!("none of the {} that are declared has a similar name", known.len()),
    };
    errors.fail(name.span, message, hint)
}

/// The one of `known` that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let most = name.len().div_ceil(3);
    let alike = known.into_iter().filter(|it| it.len().abs_diff(name.len()) <= most);
    let distances = alike.map(|it| (strsim::osa_distance(name, it), it));
    let (distance, nearest) = distances.min_by_key(|&(distance, _)| distance)?;
    (distance <= most && distance < name.len()).then_some(nearest)
}

pub fn too_long(span: Span, errors: &Diagnostics) {
    errors.report(span, format!("this is longer than {MAX_LENGTH} bytes"), "shorten it");
}

/// The words of a list that is separated by white space.
pub fn words(list: &Word) -> impl Iterator<Item = Word> {
    let mut end = 0;
    list.text.split_whitespace().map(move |word| {
        let start = end + list.text[end..].find(word).unwrap_or(0);
        end = start + word.len();
        Word::new(word, list.span.part(start..end))
    })
}

/// The names in a list, with ranges such as `r[8-15]d` spelled out.
pub fn spell_out(list: &Word, errors: &Diagnostics) -> Vec<Word> {
    let mut names = Vec::new();
    for word in words(list) {
        if word.text.len() > MAX_LENGTH {
            too_long(word.span, errors);
            continue;
        }
        match unroll(&word.text) {
            Some(texts) => names.extend(texts.into_iter().map(|it| Word::new(it, word.span))),
            None => errors.report(
                word.span,
                format!("a range is written `[first-last]`, rising, for at most {MAX_NAMES} names"),
                "`r[8-15]` stands for `r8` to `r15`",
            ),
        }
    }
    names
}

fn unroll(pattern: &str) -> Option<Vec<String>> {
    let Some((head, rest)) = pattern.split_once('[') else {
        return Some(vec![pattern.to_owned()]);
    };
    let (range, tail) = rest.split_once(']')?;
    let (first, last) = range.split_once('-')?;
    let numbers = first.parse::<u16>().ok()?..=last.parse().ok()?;
    let tails = unroll(tail)?;
    (1..=MAX_NAMES).contains(&(numbers.len() * tails.len())).then(|| {
        numbers.flat_map(|n| tails.iter().map(move |tail| format!("{head}{n}{tail}"))).collect()
    })
}
