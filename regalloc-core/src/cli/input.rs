//! Reading a file of MIR in parts, each of whole documents. `-` is standard input.
//!
//! Memory that is touched for the first time costs more than the parsing of what it holds. So only
//! the first part, which has the IR, is kept. The others are read when a thread is ready for one,
//! into the memory that the last one left.

use super::failure::{Blame, Failure, Place};
use crate::mir::{self, Diagnostic, Source};
use memchr::memmem;
use std::fs::{self, File};
use std::io::{self, BufRead, Cursor, Read};
use std::path::Path;

pub(super) const STANDARD_STREAM: &str = "-";

/// A part ends with the first document that brings it to this size.
const PART_BYTES: usize = 256 << 10;
/// A small file has smaller parts, so that several threads can share it.
const FEWEST_PARTS: usize = 16;
/// How much is read at a time.
const STEP_BYTES: usize = 64 << 10;

/// The limit on what must be held at once.
const MOST_BYTES: usize = 512 << 20;

/// What messages call an input.
pub(super) fn name(path: &Path) -> String {
    if path == STANDARD_STREAM { "<stdin>".into() } else { path.display().to_string() }
}

/// What a file's name says that it holds.
#[derive(PartialEq, Eq)]
pub(super) enum Language {
    /// Something for clang.
    Source,
    Ir,
    Mir,
}

impl Language {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" | "i" | "C" | "cc" | "cpp" | "cxx" | "c++" | "ii" | "cl" => Some(Self::Source),
            "ll" | "bc" => Some(Self::Ir),
            "mir" => Some(Self::Mir),
            _ => None,
        }
    }

    /// Standard input has no name, so its start must tell. That is left for the next reader.
    pub fn of_standard_input(path: &Path) -> Option<Self> {
        let mut stdin = (path == STANDARD_STREAM).then(|| io::stdin().lock())?;
        let start = stdin.fill_buf().ok()?;
        let is_ir = start.starts_with(b"BC\xc0\xde") || mir::is_ir(&String::from_utf8_lossy(start));
        Some(if is_ir { Self::Ir } else { Self::Mir })
    }
}

/// Reads a whole file.
pub(super) fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    let read = || {
        let reader: Box<dyn Read> = if path == STANDARD_STREAM {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path)?)
        };
        let mut bytes = Vec::new();
        reader.take(MOST_BYTES as u64).read_to_end(&mut bytes)?;
        admit(bytes.len()).map(|()| bytes)
    };
    read().map_err(|error| cannot_read(&name(path), &error))
}

fn admit(bytes: usize) -> io::Result<()> {
    let message = || {
        format!(
            "too large: a stream, or one document of a file, has less than {} MiB",
            MOST_BYTES >> 20
        )
    };
    if bytes < MOST_BYTES { Ok(()) } else { Err(io::Error::other(message())) }
}

fn cannot_read(file: &str, error: &io::Error) -> Failure {
    Failure::new(Blame::Input, format!("cannot read {file}: {error}"))
}

/// A file of which the first part has been read.
pub(super) struct Input<'n> {
    /// Has the IR, if the file has any.
    pub first: Part<'n>,
    pub rest: Parts<'n>,
}

pub(super) struct Part<'n> {
    pub source: Source,
    pub place: Place<'n>,
    pub is_last: bool,
}

/// Where the cuts fall depends on the file alone, so that the messages do too.
pub(super) struct Parts<'n> {
    /// `None` once the last part is taken.
    reader: Option<Box<dyn Read + Send>>,
    /// The size of the whole file.
    pub bytes: usize,
    /// What has been read of the next part.
    pending: Vec<u8>,
    place: Place<'n>,
}

impl<'n> Input<'n> {
    pub fn open(file: &'n str, path: &Path) -> Result<Self, Failure> {
        match fs::metadata(path).ok().filter(|it| it.is_file() && path != STANDARD_STREAM) {
            Some(metadata) => {
                let reader = File::open(path).map_err(|error| cannot_read(file, &error))?;
                Self::new(file, Box::new(reader), metadata.len() as usize)
            }
            None => Self::of_bytes(file, read(path)?),
        }
    }

    fn of_bytes(file: &'n str, bytes: Vec<u8>) -> Result<Self, Failure> {
        let length = bytes.len();
        Self::new(file, Box::new(Cursor::new(bytes)), length)
    }

    fn new(file: &'n str, reader: Box<dyn Read + Send>, bytes: usize) -> Result<Self, Failure> {
        let mut pending = Vec::new();
        // The IR may be most of the file. Room that stays untouched is free, and growing is not.
        let _ = pending.try_reserve(bytes.min(MOST_BYTES) + STEP_BYTES);
        let place = Place { file, lines_before: 0 };
        let mut rest = Parts { reader: Some(reader), bytes, pending, place };
        Ok(Self { first: rest.next().expect("even an empty file has a part")?, rest })
    }
}

impl<'n> Iterator for Parts<'n> {
    type Item = Result<Part<'n>, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut reader = self.reader.take()?;
        let cut = match self.read_to_cut(&mut reader) {
            Ok(cut) => cut,
            Err(error) => return Some(Err(cannot_read(self.place.file, &error))),
        };
        let mut bytes = std::mem::take(&mut self.pending);
        if let Some(cut) = cut {
            self.reader = Some(reader);
            self.pending.reserve(2 * self.least_bytes() + STEP_BYTES);
            self.pending.extend_from_slice(&bytes[cut..]);
            bytes.truncate(cut);
        }
        let place = self.place;
        self.place.lines_before += memchr::memchr_iter(b'\n', &bytes).count();
        Some(decode(place, bytes).map(|source| Part { source, place, is_last: cut.is_none() }))
    }
}

impl Parts<'_> {
    fn least_bytes(&self) -> usize {
        PART_BYTES.min(self.bytes / FEWEST_PARTS)
    }

    /// Reads until `pending` has the start of the part after it, or to the end of the file.
    fn read_to_cut(&mut self, reader: &mut dyn Read) -> io::Result<Option<usize>> {
        const MARKER: &[u8] = b"\n---";
        let mut from = self.least_bytes();
        loop {
            let unseen = self.pending.get(from..).unwrap_or_default();
            for at in memmem::find_iter(unseen, MARKER).map(|at| from + at) {
                let is_marker =
                    self.pending.get(at + MARKER.len()).is_some_and(u8::is_ascii_whitespace);
                // Comments alone make no first part, since the IR may follow them.
                if is_marker && (self.place.lines_before > 0 || has_content(&self.pending[..at])) {
                    return Ok(Some(at + 1));
                }
            }
            from = from.max(self.pending.len().saturating_sub(MARKER.len()));
            admit(self.pending.len())?;
            if reader.take(STEP_BYTES as u64).read_to_end(&mut self.pending)? == 0 {
                return Ok(None);
            }
        }
    }
}

fn has_content(bytes: &[u8]) -> bool {
    let mut lines = bytes.split(|&byte| byte == b'\n').map(String::from_utf8_lossy);
    lines.any(|line| Source::has_content(&line))
}

fn decode(place: Place<'_>, bytes: Vec<u8>) -> Result<Source, Failure> {
    String::from_utf8(bytes).map(Source::new).map_err(|error| {
        let valid = error.utf8_error().valid_up_to();
        let text = String::from_utf8_lossy(&error.as_bytes()[..=valid]);
        let message = "this is not UTF-8 text, as MIR is; the `compile` command takes bitcode";
        Failure::at(Blame::Input, place, &Diagnostic::new(&text, &text[valid..], message.into()))
    })
}
