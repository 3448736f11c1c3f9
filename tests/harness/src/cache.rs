//! Directories of build products, named after what they were made from.
//!
//! Our own sources enter the cache under a hash of their contents, and each later step reads only
//! other entries. So a step's command lines name all of its inputs, and can be its key. Nothing is
//! ever invalidated, and any number of checkouts and processes may share one cache.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{self, Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};

use crate::{Tool, llvm};

/// A hash of `key`, fit for a file name.
pub fn fingerprint(key: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// The build products of one version of LLVM.
pub struct Cache {
    root: PathBuf,
}

impl Cache {
    /// Opens the cache in `$REGALLOC_CORPUS_CACHE`, or else under cargo's target directory.
    pub fn open(target_directory: &Path) -> Result<Self> {
        let base = env::var_os("REGALLOC_CORPUS_CACHE")
            .map_or_else(|| target_directory.join("corpus"), PathBuf::from);
        let version = llvm::tool("clang").arg("--version").run(Path::new("."))?.stdout;
        let root = path::absolute(base)?.join(fingerprint(version.lines().next()));
        fs::create_dir_all(&root).with_context(|| format!("cannot create {}", root.display()))?;
        Ok(Self { root })
    }

    /// The directory that `fill` makes, calling it only if no one has for this `key`.
    pub fn entry(
        &self,
        name: &str,
        key: impl Hash,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let entry = self.root.join(format!("{name}-{}", fingerprint(key)));
        let lock = File::create(entry.with_extension("lock"))?;
        lock.lock()?;
        if !entry.exists() {
            // An entry appears whole or not at all, even if the build is interrupted.
            let partial = entry.with_extension("partial");
            Self::empty_directory(&partial)?;
            fill(&partial)?;
            fs::rename(&partial, &entry)?;
        }
        Ok(entry)
    }

    /// The directory in which `tools` have run, one after the other.
    pub fn product(&self, name: &str, tools: &[Tool]) -> Result<PathBuf> {
        self.entry(name, tools, |directory| {
            tools.iter().try_for_each(|tool| tool.run(directory).map(drop))
        })
    }

    /// A directory with copies of `files`, which are relative to `base`.
    pub fn snapshot(&self, name: &str, base: &Path, files: &[String]) -> Result<PathBuf> {
        let read = |file: &String| {
            let text = fs::read(base.join(file)).with_context(|| format!("cannot read {file}"))?;
            Ok((file.clone(), text))
        };
        let contents = files.iter().map(read).collect::<Result<Vec<_>>>()?;
        self.entry(name, &contents, |directory| {
            for (file, text) in &contents {
                let copy = directory.join(file);
                fs::create_dir_all(copy.parent().unwrap_or(directory))?;
                fs::write(copy, text)?;
            }
            Ok(())
        })
    }

    /// Creates `directory`, removing whatever it held.
    pub fn empty_directory(directory: &Path) -> io::Result<()> {
        if directory.exists() {
            fs::remove_dir_all(directory)?;
        }
        fs::create_dir_all(directory)
    }
}
