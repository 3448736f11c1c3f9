//! The files of a description, and places in them.

mod diagnostics;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{fmt, io};

pub use diagnostics::{Diagnostics, Expansion, Step};

/// A run of bytes in one of the [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    file: usize,
    start: usize,
    end: usize,
    /// The run is a TOML value, with its quotes, so its text is not simply the file's bytes.
    quoted: bool,
    /// For a quoted run, the part of its text that is meant.
    part: Option<(usize, usize)>,
    /// Holes in its text were filled, so no part of that can be found in the file.
    filled: bool,
    /// The family members and uses of shapes that it was read for.
    expansion: Expansion,
}

impl Span {
    /// A key or value of `target.toml`.
    pub fn in_manifest(range: Range<usize>) -> Self {
        Self { file: 0, start: range.start, end: range.end, quoted: true, ..Self::default() }
    }

    /// The place of a text that is made from the one here.
    pub fn filled(self) -> Self {
        Self { filled: true, ..self }
    }

    /// This place, as one expansion reads it.
    pub fn within(self, expansion: Expansion) -> Self {
        Self { expansion, ..self }
    }

    fn place(self) -> Self {
        self.within(Expansion::default())
    }

    /// A part of the text that is written here.
    pub fn part(self, range: Range<usize>) -> Self {
        if self.filled {
            self
        } else if self.quoted {
            let base = self.part.map_or(0, |(start, _)| start);
            Self { part: Some((base + range.start, base + range.end)), ..self }
        } else {
            Self { start: self.start + range.start, end: self.start + range.end, ..self }
        }
    }

    fn range(self, file: &str) -> Range<usize> {
        let written = &file[self.start..self.end];
        // An escape shifts what follows it, so such a string is shown whole.
        let Some((start, end)) = self.part.filter(|_| !written.contains(['\\', '\r'])) else {
            return self.start..self.end;
        };
        let openers = ["\"\"\"\n", "'''\n", "\"\"\"", "'''", "\"", "'"];
        let base = self.start
            + openers.iter().find(|it| written.starts_with(**it)).map_or(0, |it| it.len());
        base + start..base + end
    }
}

/// A piece of text and where it comes from. In a family, the holes are already filled.
#[derive(Clone, Debug, Default)]
pub struct Word {
    pub text: String,
    pub span: Span,
}

impl Word {
    pub fn new(text: impl Into<String>, span: Span) -> Self {
        Self { text: text.into(), span }
    }

    /// The number that this spells.
    pub fn number<T: FromStr>(&self, errors: &Diagnostics) -> Option<T> {
        let problem =
            || format!("`{self}` is not a number that fits {}", std::any::type_name::<T>());
        self.text
            .parse()
            .ok()
            .or_else(|| errors.fail(self.span, problem(), "write it in decimal, and within range"))
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// `target.toml`, then the rule files.
pub struct Sources {
    files: Vec<(PathBuf, Word)>,
}

impl Sources {
    pub fn new(path: &Path, manifest: &str) -> Self {
        Self { files: vec![(path.to_owned(), Word::new(normalise(manifest), Span::default()))] }
    }

    /// Reads the rule files, which are named relative to the manifest. False if one cannot be read.
    pub fn load(
        &mut self,
        names: &[Word],
        mut read: impl FnMut(&Path) -> io::Result<String>,
        errors: &Diagnostics,
    ) -> bool {
        let mut all_read = true;
        for (position, name) in names.iter().enumerate() {
            if let Some(first) = names[..position].iter().find(|it| it.text == name.text) {
                let (message, first) =
                    (format!("`{name}` is listed twice"), (first.span, "first listed here"));
                errors.conflict(name.span, message, "remove one of them", first);
                continue;
            }
            let path = self.files[0].0.parent().unwrap_or(Path::new("")).join(&name.text);
            let span = Span { file: self.files.len(), ..Span::default() };
            match read(&path) {
                Ok(text) => self.files.push((path, Word::new(normalise(&text), span))),
                Err(error) => {
                    let hint = "a rule file is UTF-8 text, and is named relative to this file";
                    errors.report(name.span, format!("cannot read `{name}`: {error}"), hint);
                    all_read = false;
                }
            }
        }
        all_read
    }

    pub fn manifest(&self) -> &str {
        &self.files[0].1.text
    }

    pub fn rule_files(&self) -> impl Iterator<Item = &Word> {
        self.files[1..].iter().map(|(_, contents)| contents)
    }
}

/// The same text, however an editor has saved it.
fn normalise(text: &str) -> String {
    text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n")
}
