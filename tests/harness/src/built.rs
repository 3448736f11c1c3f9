//! What the benchmarks measure, built for release when it is first asked for.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::target_directory;

/// A target's executable.
pub fn allocator(target: &str) -> Result<PathBuf> {
    let name = format!("regalloc-{target}");
    build(&["--package", "regalloc-targets", "--bin", &name], &name)
}

/// The plug-in's library.
pub fn plugin() -> Result<PathBuf> {
    build(&["--package", "regalloc-llvm", "--lib"], "libregalloc_llvm.so")
}

/// The program of `tests/meter`.
pub fn meter() -> Result<PathBuf> {
    build(&["--package", "regalloc-meter"], "meter")
}

/// qemu's plug-in of `tests/counter`.
pub fn counter() -> Result<PathBuf> {
    build(&["--package", "regalloc-counter"], "libregalloc_counter.so")
}

/// The folder of the whole repository.
pub fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

fn build(selection: &[&str], file: &str) -> Result<PathBuf> {
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--quiet", "--locked", "--release", "--manifest-path"]);
    let status = cargo.arg(repository().join("Cargo.toml")).args(selection).status()?;
    ensure!(status.success(), "cargo cannot build {file}");
    Ok(target_directory()?.join("release").join(file))
}
