//! Places in the files of a description.

use std::ops::Range;

/// A chain of [`Step`](super::Step)s. The default is the empty one, of text that stands for itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Expansion(pub(super) usize);

/// A run of bytes in one of the [`Sources`](super::Sources).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub(super) file: usize,
    start: usize,
    end: usize,
    /// The run is a TOML value, with its quotes, so its text is not simply the file's bytes.
    quoted: bool,
    /// For a quoted run, the part of its text that is meant.
    part: Option<(usize, usize)>,
    /// Holes in its text were filled, so no part of that can be found in the file.
    filled: bool,
    /// The family members and uses of shapes that it was read for.
    pub(super) expansion: Expansion,
}

impl Span {
    /// A key or value of `target.toml`.
    pub fn in_manifest(range: Range<usize>) -> Self {
        Self { file: 0, start: range.start, end: range.end, quoted: true, ..Self::default() }
    }

    /// The start of the file at this position among the sources.
    pub(super) fn in_file(file: usize) -> Self {
        Self { file, ..Self::default() }
    }

    /// The place of a text that is made from the one here.
    pub fn filled(self) -> Self {
        Self { filled: true, ..self }
    }

    /// This place, as one expansion reads it.
    pub fn within(self, expansion: Expansion) -> Self {
        Self { expansion, ..self }
    }

    pub(super) fn place(self) -> Self {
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

    pub(super) fn range(self, file: &str) -> Range<usize> {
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
