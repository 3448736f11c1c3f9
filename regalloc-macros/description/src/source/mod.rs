//! The files of a description, and places in them.

mod diagnostics;
mod span;

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{fmt, io};

pub use diagnostics::{Diagnostics, Step};
pub use span::{Expansion, Span};

/// The name and the text of the rules that every target of LLVM's can list.
const BUILT_IN: (&str, &str) = ("<llvm>", include_str!("llvm.rules"));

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
            let span = Span::in_file(self.files.len());
            if name.text == BUILT_IN.0 {
                self.files.push((BUILT_IN.0.into(), Word::new(BUILT_IN.1, span)));
                continue;
            }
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

    /// The mistakes in `errors`, each with snippets of these files.
    pub fn render(&self, errors: &Diagnostics) -> Vec<String> {
        errors.render(&Vec::from_iter(self.files.iter().map(|(path, it)| (&**path, &*it.text))))
    }

    /// The files' names, and for each span its file's number and its line, in four bytes.
    pub fn lines(&self, spans: impl Iterator<Item = Span>) -> (Vec<String>, Vec<u8>) {
        let breaks = |text: &str| Vec::from_iter(text.match_indices('\n').map(|it| it.0));
        let breaks = Vec::from_iter(self.files.iter().map(|(_, it)| breaks(&it.text)));
        let place = |span: Span| {
            let start = span.range(&self.files[span.file].1.text).start;
            let line = 1 + breaks[span.file].partition_point(|&it| it < start);
            ((line << u8::BITS | span.file & 0xff) as u32).to_le_bytes()
        };
        let names = self.files.iter().map(|(path, _)| path.display().to_string());
        (names.collect(), spans.flat_map(place).collect())
    }

    /// Whether this is in the rules that come with the macro.
    pub fn is_built_in(&self, span: Span) -> bool {
        self.files[span.file].0 == Path::new(BUILT_IN.0)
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
