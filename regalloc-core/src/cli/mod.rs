//! The command line that every target's binary shares.
//!
//! ```no_run
//! # fn target() -> &'static regalloc_core::tables::Target { unimplemented!() }
//! fn main() -> std::process::ExitCode {
//!     regalloc_core::cli::main(target())
//! }
//! ```

mod alloc;
mod cache;
#[doc(hidden)]
pub mod compare;
#[cfg(unix)]
mod compile;
mod describe;
mod explain;
#[doc(hidden)]
pub mod failure;
mod input;
mod lint;
mod ordered;
mod output;
mod pipeline;
mod places;
#[doc(hidden)]
pub mod probe;
mod progress;
#[cfg(unix)]
mod selftest;
mod stats;
#[doc(hidden)]
pub mod tool;

use crate::tables::Target;
use clap::{CommandFactory, FromArgMatches, Parser};
use failure::Failure;
use std::process::ExitCode;

#[derive(Parser)]
#[command(version, after_help = "Exit status: 1 for bad input, 2 for bad usage, 3 for a bug.")]
enum Command {
    /// Allocate the registers of every function in a MIR file
    Alloc(alloc::Alloc),
    /// Compile C, C++, OpenCL C or LLVM IR with LLVM, using this allocator in place of LLVM's
    #[cfg(unix)]
    Compile(compile::Compile),
    /// Show the target, or one of its opcodes, classes or registers
    Describe(describe::Describe),
    /// List what allocation adds to each function, or write a page with the reasons for one
    Explain(explain::Explain),
    /// Show where the description differs from LLVM's own tables
    Lint(lint::Lint),
    /// Try the description on random functions, and on programs that are run
    #[cfg(unix)]
    Selftest(selftest::Selftest),
}

/// Runs the command that the process's arguments name.
pub fn main(target: &'static Target) -> ExitCode {
    let arguments = Command::command()
        .name(format!("regalloc-{}", target.name))
        .about(format!("A register allocator for {}", target.name))
        .get_matches();
    let command = Command::from_arg_matches(&arguments).unwrap_or_else(|error| error.exit());
    let outcome = failure::catch_panic(|| match &command {
        Command::Alloc(alloc) => alloc.run(target),
        #[cfg(unix)]
        Command::Compile(compile) => compile.run(target),
        Command::Describe(describe) => describe.run(target),
        Command::Explain(explain) => explain.run(target),
        Command::Lint(lint) => lint.run(target),
        #[cfg(unix)]
        Command::Selftest(selftest) => selftest.run(target),
    });
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
