//! Writing outputs whole or not at all. `-` is standard output.
//!
//! A file is written as its text comes, but has no name until it is whole, so that not even a
//! signal leaves a part of it behind. A stream or a device cannot take anything back, so its text
//! is held until then.

use super::failure::{Blame, Failure};
use super::input::STANDARD_STREAM;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use tempfile::TempPath;

/// An output that is being written. Dropping it leaves no trace.
pub(super) struct Output {
    path: PathBuf,
    store: Store,
}

enum Store {
    /// In the folder of the path.
    Nameless(File),
    Held(Vec<Vec<u8>>),
}

/// An output that is written, but has not yet taken its place. Dropping it leaves no trace.
#[must_use]
pub(super) struct Staged(Option<(TempPath, PathBuf)>);

impl Output {
    pub fn create(path: &Path) -> Result<Self, Failure> {
        if is_stream(path) {
            return Ok(Self { path: path.to_owned(), store: Store::Held(Vec::new()) });
        }
        let path = behind_links(path);
        let file = tempfile::tempfile_in(folder_of(&path));
        Ok(Self {
            store: Store::Nameless(file.map_err(|error| cannot_write(&path, &error))?),
            path,
        })
    }

    /// Writes an output that is all at hand.
    pub fn stage(path: &Path, bytes: impl AsRef<[u8]>) -> Result<Staged, Failure> {
        let mut output = Self::create(path)?;
        output.write(bytes.as_ref())?;
        output.finish()
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        match &mut self.store {
            Store::Nameless(file) => {
                file.write_all(bytes).map_err(|error| cannot_write(&self.path, &error))?;
            }
            Store::Held(pieces) => pieces.push(bytes.to_owned()),
        }
        Ok(())
    }

    /// A stream or a device gets its text now.
    pub fn finish(self) -> Result<Staged, Failure> {
        let Self { path, store } = self;
        let staged = match store {
            Store::Nameless(file) => name_beside(&file, &path).map(Some),
            Store::Held(pieces) => release(&pieces, &path).map(|()| None),
        };
        let temporary = staged.map_err(|error| cannot_write(&path, &error))?;
        Ok(Staged(temporary.map(|temporary| (temporary, path))))
    }
}

impl Staged {
    pub fn commit(self) -> Result<(), Failure> {
        let Some((temporary, path)) = self.0 else { return Ok(()) };
        temporary.persist(&path).map_err(|failed| cannot_write(&path, &failed.error))
    }
}

/// What a path held before another program was let loose on it.
pub(super) struct Keepsake {
    path: PathBuf,
    /// A copy without a name, and what was known of the original.
    old: Option<(File, fs::Metadata)>,
}

impl Keepsake {
    pub fn of(path: &Path) -> Result<Self, Failure> {
        let path = if path.is_symlink() { behind_links(path) } else { path.to_owned() };
        let copy = || {
            let (mut old, mut copy) =
                (File::open(&path)?, tempfile::tempfile_in(folder_of(&path))?);
            io::copy(&mut old, &mut copy)?;
            io::Result::Ok((copy, old.metadata()?))
        };
        let old = path.is_file().then(copy).transpose();
        Ok(Self { old: old.map_err(|error| cannot_write(&path, &error))?, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Puts back the old file with its date, lest a build take it for new, or else removes a new one.
    pub fn restore(self) -> Result<(), Failure> {
        let restore = || match &self.old {
            None if self.path.is_file() => fs::remove_file(&self.path),
            None => Ok(()),
            Some((copy, metadata)) => {
                let name = name_beside(copy, &self.path)?;
                File::open(&name)?.set_modified(metadata.modified()?)?;
                fs::set_permissions(&name, metadata.permissions())?;
                Ok(name.persist(&self.path)?)
            }
        };
        restore().map_err(|error| cannot_write(&self.path, &error))
    }
}

/// Through a symbolic link, the file is replaced and the link stays.
fn behind_links(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// Refuses an `output` that would take the place of `other`.
pub(super) fn keep_apart(other: &Path, output: &Path) -> Result<(), Failure> {
    let resolve = |path: &Path| fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
    if is_stream(output) || is_stream(other) || resolve(other) != resolve(output) {
        return Ok(());
    }
    Err(Failure::new(Blame::Usage, format!("{} would be overwritten", other.display())))
}

pub(super) fn is_stream(path: &Path) -> bool {
    path == STANDARD_STREAM || fs::metadata(path).is_ok_and(|existing| !existing.is_file())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}

/// Gives `file` a temporary name beside `path`, and the permissions that `path` has or would get.
/// Where the system cannot name a file that is open, a copy takes its place.
fn name_beside(mut file: &File, path: &Path) -> io::Result<TempPath> {
    let (builder, folder) = (tempfile::Builder::new(), folder_of(path));
    let name = match builder.make_in(folder, |name| link(file, name)) {
        Ok(linked) => linked.into_temp_path(),
        Err(_) => {
            let mut copy = builder.make_in(folder, |name| File::create_new(name))?;
            file.rewind()?;
            io::copy(&mut file, copy.as_file_mut())?;
            copy.into_temp_path()
        }
    };
    if let Ok(existing) = fs::metadata(path) {
        fs::set_permissions(&name, existing.permissions())?;
    }
    Ok(name)
}

#[cfg(target_os = "linux")]
fn link(file: &File, name: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    use std::os::fd::AsRawFd;

    let open_file = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(linkat(CWD, open_file, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
fn link(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

fn release(pieces: &[Vec<u8>], path: &Path) -> io::Result<()> {
    let write_to = |to: &mut dyn Write| {
        pieces.iter().try_for_each(|piece| to.write_all(piece))?;
        to.flush()
    };
    if path != STANDARD_STREAM {
        return write_to(&mut File::create(path)?);
    }
    match write_to(&mut io::stdout().lock()) {
        // The reader has seen all that it wants, as `head` does.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::new(Blame::Input, format!("cannot write {}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_cannot_be_given_a_name_is_copied() {
        let folder = tempfile::tempdir().unwrap();
        // A file that has lost its last name can never have another.
        let mut file = tempfile::NamedTempFile::new_in(&folder).unwrap().into_file();
        file.write_all(b"whole").unwrap();
        let name = name_beside(&file, &folder.path().join("out")).unwrap();
        assert_eq!(fs::read(name).unwrap(), b"whole");
    }
}
