//! Messages that point into the input.
//!
//! Every piece of text that the reader handles is a slice of the file, so a slice is also a
//! position. Lines are counted only when a message is shown.

use std::ops::Range;

/// A message about a place in a file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
#[non_exhaustive]
pub struct Diagnostic {
    /// What is the matter.
    pub message: String,
    /// The line's number, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// The whole line.
    pub excerpt: String,
    /// The bytes of `excerpt` that are meant.
    pub span: Range<usize>,
}

impl Diagnostic {
    /// A message about `at`, which is a slice of `file`.
    pub(crate) fn new(file: &str, at: &str, message: String) -> Self {
        let mut offset = range_in(file, at).start;
        if offset == file.len() {
            offset = file.trim_ascii_end().len();
        }
        let before = &file[..offset];
        let start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let excerpt = file[start..].lines().next().unwrap_or_default();
        Self {
            message,
            line: memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1,
            column: before[start..].chars().count() + 1,
            excerpt: excerpt.to_owned(),
            span: (offset - start).min(excerpt.len())
                ..(offset - start + at.len()).min(excerpt.len()),
        }
    }
}

/// An error whose line is not yet counted. Boxed, because every parsing step returns a result.
#[derive(Debug)]
pub(super) struct Fault<'a>(Box<(&'a str, String)>);

pub(super) type Parsed<'a, T> = Result<T, Fault<'a>>;

impl<'a> Fault<'a> {
    #[cold]
    pub fn new(at: &'a str, message: impl Into<String>) -> Self {
        Self(Box::new((at, message.into())))
    }

    pub fn locate(self, file: &str) -> Diagnostic {
        let (at, message) = *self.0;
        Diagnostic::new(file, at, message)
    }
}

/// Returns a [`Fault`] at a slice of the input, with a formatted message.
macro_rules! fail {
    ($at:expr, $($message:tt)+) => {
        return Err($crate::mir::diagnostic::Fault::new($at, format!($($message)+)))
    };
}
pub(super) use fail;

/// Where `part` lies in `whole`, of which it is a slice.
pub(super) fn range_in(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}
