//! A crate that `regalloc-new` has made outside the checkout.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use regalloc_harness::{Scratch, Tool};
use tempfile::TempDir;

pub struct Draft {
    folder: TempDir,
    name: String,
}

/// Where the corpora are cached.
pub fn target_directory() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().expect("a target directory")
}

impl Draft {
    pub fn new(scratch: &Scratch, triple: &str, name: &str) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        scratch.run(
            Tool::new(scratch.allocator).arg(triple).arg(folder.path()).args(["--name", name]),
        )?;
        // The versions that the other tests have fetched.
        let pins = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../Cargo.lock");
        fs::copy(pins, folder.path().join("Cargo.lock"))?;
        Ok(Self { folder, name: name.into() })
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    /// Replaces the first occurrence of a text.
    pub fn edit(&self, file: &str, old: &str, new: &str) -> Result<()> {
        let text = fs::read_to_string(self.path(file))?;
        ensure!(text.contains(old), "{file} lacks `{old}`");
        Ok(fs::write(self.path(file), text.replacen(old, new, 1))?)
    }

    /// Returns the folder of what it makes. All drafts share that, so the allocator is built once.
    pub fn build(&self, flags: &[&str]) -> Result<PathBuf> {
        let products = target_directory().join("drafts");
        let cargo =
            Tool::new("cargo").args(["build", "--quiet", "--config", "profile.dev.debug=false"]);
        cargo.args(flags).arg("--target-dir").arg(&products).run(self.folder.path())?;
        Ok(products.join("debug"))
    }

    /// Builds its program, and returns a command that runs that in the crate.
    pub fn command(&self) -> Result<Tool> {
        let program = self.build(&[])?.join(format!("regalloc-{}", self.name));
        Ok(Tool::new("env").arg("-C").arg(self.folder.path()).arg(program))
    }
}
