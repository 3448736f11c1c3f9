//! Reading inputs, and writing outputs whole or not at all. `-` is standard input or output.

use super::failure::{Blame, Failure};
use crate::mir::{Diagnostic, Source};
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

pub(super) const STANDARD_STREAM: &str = "-";

/// What messages call an input.
pub(super) fn input_name(path: &Path) -> String {
    if path == STANDARD_STREAM { "<stdin>".into() } else { path.display().to_string() }
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    let bytes = if path == STANDARD_STREAM {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).map(|_| bytes)
    } else {
        fs::read(path)
    };
    bytes.map_err(|error| {
        Failure::new(Blame::Input, format!("cannot read {}: {error}", input_name(path)))
    })
}

pub(super) fn decode(name: &str, bytes: Vec<u8>) -> Result<Source, Failure> {
    String::from_utf8(bytes).map(Source::new).map_err(|error| {
        let valid = error.utf8_error().valid_up_to();
        let text = String::from_utf8_lossy(&error.as_bytes()[..=valid]);
        let message = "this is not UTF-8 text, as MIR is; the `compile` command takes bitcode";
        Failure::at(Blame::Input, name, &Diagnostic::new(&text, &text[valid..], message.into()))
    })
}

/// An output that is written, but has not yet taken its place. Dropping it leaves no trace.
#[must_use]
pub(super) struct Staged(Option<(NamedTempFile, PathBuf)>);

impl Staged {
    /// Writes `pieces` beside `path`. A stream or device cannot be replaced, and gets them at once.
    pub fn write<T: AsRef<[u8]>>(
        path: &Path,
        pieces: impl IntoIterator<Item = T>,
    ) -> Result<Self, Failure> {
        let staged = if path == STANDARD_STREAM {
            match write_all(io::stdout().lock(), pieces) {
                // The reader has seen all that it wants, as `head` does.
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(None),
                result => result.map(|()| None),
            }
        } else if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
            File::create(path).and_then(|device| write_all(device, pieces)).map(|()| None)
        } else {
            // Through a symbolic link, the file is replaced and the link stays.
            let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
            temporary_for(&path)
                .and_then(|file| write_all(file.as_file(), pieces).map(|()| Some((file, path))))
        };
        staged.map(Self).map_err(|error| cannot_write(path, &error))
    }

    pub fn commit(self) -> Result<(), Failure> {
        let Some((file, path)) = self.0 else { return Ok(()) };
        file.persist(&path).map(drop).map_err(|failed| cannot_write(&path, &failed.error))
    }
}

/// A new file in the folder of `path`, with the permissions that `path` has or would get.
fn temporary_for(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let file = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    if let Ok(existing) = fs::metadata(path) {
        file.as_file().set_permissions(existing.permissions())?;
    }
    Ok(file)
}

fn write_all<T: AsRef<[u8]>>(
    to: impl Write,
    pieces: impl IntoIterator<Item = T>,
) -> io::Result<()> {
    let mut to = BufWriter::with_capacity(1 << 16, to);
    pieces.into_iter().try_for_each(|piece| to.write_all(piece.as_ref()))?;
    to.flush()
}

fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::new(Blame::Input, format!("cannot write {}: {error}", path.display()))
}
