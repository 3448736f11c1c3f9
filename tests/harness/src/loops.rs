//! The small kernels of `tests/corpus/loops`, each a file of its own.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use crate::build::package;

/// A small piece of hot code.
pub struct Kernel {
    /// That of its file. Its functions are called `hot_<name>` and `hot_<name>_<anything>`.
    pub name: String,
    /// No weight may be tuned on it.
    pub is_held_out: bool,
}

impl Kernel {
    /// Whether the function of this name counts as part of it.
    pub fn has(&self, function: &str) -> bool {
        let rest = function.strip_prefix("hot_").and_then(|it| it.strip_prefix(&self.name));
        rest.is_some_and(|it| it.is_empty() || it.starts_with('_'))
    }
}

/// Every kernel.
pub fn kernels() -> Result<Vec<Kernel>> {
    let kernel = |file: &String| {
        let (folder, name) = file.strip_suffix(".c")?.split_once('/')?;
        Some(Kernel { name: name.to_owned(), is_held_out: folder == "held_out" })
    };
    Ok(files()?.iter().filter_map(kernel).collect())
}

/// Their sources and headers, relative to [`folder`].
pub(crate) fn files() -> Result<Vec<String>> {
    let mut files = Vec::from(["kernel.h", "main.c"].map(String::from));
    for part in ["tuning", "held_out"] {
        for entry in fs::read_dir(folder().join(part))? {
            files.push(format!("{part}/{}", entry?.file_name().display()));
        }
    }
    files.sort();
    Ok(files)
}

pub(crate) fn folder() -> PathBuf {
    package().join("loops")
}
