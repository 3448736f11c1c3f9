//! What a compiler with the plug-in must say, and whether it must go on.

use anyhow::{Context, Result, bail, ensure};
use regalloc_harness::{Scratch, Tool};

use crate::rig::with_options;

/// Undoes the strict mode that every other test runs in.
pub const BY_DEFAULT: [&str; 2] = ["-u", "REGALLOC_FALLBACK"];

pub fn has_all(messages: &str, words: &[&str]) -> Result<()> {
    ensure!(
        words.iter().all(|word| messages.contains(word)),
        "not all of {words:?} in:\n{messages}"
    );
    Ok(())
}

/// The command succeeds, and says these things.
pub fn says(scratch: &Scratch, tool: Tool, options: &[&str], words: &[&str]) -> Result<()> {
    has_all(&scratch.run(with_options(tool, options))?.stderr, words)
}

/// The command ends with an ordinary error that says these things, and leaves no output.
pub fn refuses(scratch: &Scratch, tool: Tool, options: &[&str], words: &[&str]) -> Result<()> {
    let Err(error) = scratch.run(with_options(tool.args(["-o", "refused"]), options)) else {
        bail!("the command succeeded");
    };
    let (command, messages) = error
        .to_string()
        .split_once('\n')
        .map(|(a, b)| (a.to_owned(), b.to_owned()))
        .context("no message")?;
    ensure!(
        command.ends_with("(exit status: 1)")
            && !messages.contains("signal")
            && !messages.contains("Stack dump"),
        "{error}"
    );
    ensure!(!scratch.directory.join("refused").exists(), "the command left output");
    has_all(&messages, words)
}
