//! The files of a description, places in them, and the mistakes found there.
//!
//! A compiler span cannot point into a file that is not Rust, so snippets are rendered here.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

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
        self.text.parse().ok().or_else(|| errors.fail(self.span, problem()))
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
    pub fn new(path: &Path, manifest: String) -> Self {
        Self { files: vec![(path.to_owned(), Word::new(manifest, Span::default()))] }
    }

    /// Reads the rule files, which are named relative to the manifest.
    pub fn load(
        &mut self,
        names: &[Word],
        mut read: impl FnMut(&Path) -> io::Result<String>,
        errors: &Diagnostics,
    ) {
        for name in names {
            let path = self.files[0].0.parent().unwrap_or(Path::new("")).join(&name.text);
            let span = Span { file: self.files.len(), ..Span::default() };
            match read(&path) {
                Ok(text) => self.files.push((path, Word::new(text, span))),
                Err(error) => errors.report(name.span, format!("cannot read `{name}`: {error}")),
            }
        }
    }

    pub fn manifest(&self) -> &str {
        &self.files[0].1.text
    }

    pub fn rule_files(&self) -> impl Iterator<Item = &Word> {
        self.files[1..].iter().map(|(_, contents)| contents)
    }
}

struct Mistake {
    message: String,
    /// The other end of a conflict.
    related: Option<(Span, &'static str)>,
}

/// The mistakes found so far. A place keeps only its first, or a family would repeat it.
#[derive(Default)]
pub struct Diagnostics(RefCell<BTreeMap<Span, Mistake>>);

impl Diagnostics {
    pub fn report(&self, span: Span, message: impl Into<String>) {
        let mistake = Mistake { message: message.into(), related: None };
        self.0.borrow_mut().entry(span).or_insert(mistake);
    }

    /// Reports a mistake that leaves no result.
    pub fn fail<T>(&self, span: Span, message: impl Into<String>) -> Option<T> {
        self.report(span, message);
        None
    }

    /// Reports a mistake that involves a second place.
    pub fn conflict(&self, span: Span, message: String, other: Span, label: &'static str) {
        let related = (other != span).then_some((other, label));
        self.0.borrow_mut().entry(span).or_insert(Mistake { message, related });
    }

    pub fn has(&self, span: Span) -> bool {
        self.0.borrow().contains_key(&span)
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    /// Every mistake in the order of the text, without the `error: ` that the compiler adds.
    pub fn render(self, sources: &Sources) -> Vec<String> {
        let snippet = |span: Span, kind: AnnotationKind, label: Option<&'static str>| {
            let (path, contents) = &sources.files[span.file];
            Snippet::source(&contents.text)
                .path(path.to_string_lossy())
                .annotation(kind.span(span.range(&contents.text)).label(label))
        };
        let render = |(span, mistake): (Span, Mistake)| {
            let related = mistake
                .related
                .map(|(span, label)| snippet(span, AnnotationKind::Context, Some(label)));
            let group = Level::ERROR
                .no_name()
                .primary_title(mistake.message)
                .element(snippet(span, AnnotationKind::Primary, None))
                .elements(related);
            Renderer::plain().render(&[group])
        };
        self.0.into_inner().into_iter().map(render).collect()
    }
}
