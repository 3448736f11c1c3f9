//! What the command lines of the benchmarks share.

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::{Tool, built};

/// The options that the benchmarks have.
#[derive(clap::Args)]
pub struct Subject {
    /// Take the best time of this many runs
    #[arg(long, default_value_t = 3, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub runs: u32,

    /// The allocator to measure, or a folder with one for each target [default: the release build]
    #[arg(long, value_name = "PATH")]
    allocator: Option<PathBuf>,

    /// Further arguments for `alloc`
    #[arg(last = true)]
    alloc_arguments: Vec<String>,
}

impl Subject {
    /// A target's command line, short of its input and output.
    pub fn alloc(&self, target: &str) -> Result<Tool> {
        let allocator = match &self.allocator {
            Some(given) if given.is_dir() => {
                path::absolute(given.join(format!("regalloc-{target}")))?
            }
            Some(given) => path::absolute(given)?,
            None => built::allocator(target)?,
        };
        Ok(Tool::new(allocator).arg("alloc").args(&self.alloc_arguments))
    }

    /// Whether `--allocator` gives the executable of this target.
    pub fn is_for(&self, target: &str) -> bool {
        self.allocator.as_ref().is_some_and(|path| path.ends_with(format!("regalloc-{target}")))
    }
}

/// Cargo's target directory, which holds the running benchmark.
pub fn target_directory() -> Result<PathBuf> {
    let this = env::current_exe()?;
    Ok(this.parent().and_then(Path::parent).context("no target directory")?.to_owned())
}

/// Reports a benchmark's error, if it has one.
pub fn exit_code(outcome: Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}
