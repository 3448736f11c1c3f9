//! Programs whose every register `regalloc-x86_64` chose behave as they do when clang builds them.
//!
//! Whether a test can run depends on the processor, which `#[ignore]` cannot express, so the tests
//! are listed at run time. They run with `--include-ignored`: a fixed sample, or all of them if
//! `REGALLOC_TEST_FULL` is set.

mod corpus;
mod features;
mod workspace;

use std::env;
use std::process::ExitCode;

use anyhow::Result;
use libtest_mimic::{Arguments, Completion, Trial};
use regalloc_harness::Level;

use workspace::Workspace;

struct Case {
    name: String,
    level: Level,
    runs_here: bool,
    in_sample: bool,
    /// Builds and verifies a program, and runs it if the processor can.
    test: Test,
}

type Test = Box<dyn FnOnce(&Workspace) -> Result<()> + Send>;

impl Case {
    fn into_trial(self, asked_for: bool) -> Trial {
        let Case { name, level, runs_here, in_sample, test } = self;
        let name = format!("{name}::{level}");
        Trial::ignorable_test(name.clone(), move || {
            if !asked_for {
                return Ok(Completion::ignored_with("needs LLVM 22"));
            }
            if !in_sample && env::var_os("REGALLOC_TEST_FULL").is_none() {
                return Ok(Completion::ignored_with("needs tests/run --full"));
            }
            Workspace::with(&name, level, test).map_err(|error| format!("{error:#}"))?;
            Ok(if runs_here {
                Completion::Completed
            } else {
                Completion::ignored_with("built and verified, but this processor cannot run it")
            })
        })
        // Otherwise the test ignores itself, which shows the reason.
        .with_ignored_flag(asked_for)
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::from_args();
    let asked_for = arguments.ignored || arguments.include_ignored;
    let cases = corpus::cases().into_iter().chain(features::cases());
    let trials = cases.map(|case| case.into_trial(asked_for)).collect();
    libtest_mimic::run(&arguments, trials).exit_code()
}
