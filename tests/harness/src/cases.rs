//! Tests that need LLVM. They run with `--include-ignored`: a fixed sample, or all of them if
//! `REGALLOC_TEST_FULL` is set.

use std::env;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use libtest_mimic::{Arguments, Completion, Trial};

use crate::Scratch;

/// One such test.
pub struct Case {
    /// Its name, in parts with `::` between them.
    pub name: String,
    /// Whether it runs without `REGALLOC_TEST_FULL`.
    pub in_sample: bool,
    /// What it does, in a directory of its own.
    pub test: Test,
}

type Test = Box<dyn FnOnce(&Scratch) -> Result<()> + Send>;

impl Case {
    /// A test of the sample.
    pub fn new(
        name: impl Into<String>,
        test: impl FnOnce(&Scratch) -> Result<()> + Send + 'static,
    ) -> Self {
        Self { name: name.into(), in_sample: true, test: Box::new(test) }
    }

    /// Leaves it out of the sample unless this holds.
    pub fn in_sample_if(self, in_sample: bool) -> Self {
        Self { in_sample, ..self }
    }

    /// The `main` of a test binary. The cases work below `root`, and `others` always run.
    pub fn run_all(
        cases: impl IntoIterator<Item = Self>,
        others: impl IntoIterator<Item = Trial>,
        root: &Path,
        allocator: &'static str,
    ) -> ExitCode {
        let arguments = Arguments::from_args();
        let asked_for = arguments.ignored || arguments.include_ignored;
        let trials = cases.into_iter().map(|case| {
            let directory = root.join(case.name.replace("::", "."));
            case.into_trial(Scratch { directory, allocator }, asked_for)
        });
        libtest_mimic::run(&arguments, trials.chain(others).collect()).exit_code()
    }

    fn into_trial(self, scratch: Scratch, asked_for: bool) -> Trial {
        let Case { name, in_sample, test } = self;
        Trial::ignorable_test(name, move || {
            if !asked_for {
                return Ok(Completion::ignored_with("needs LLVM 22"));
            }
            if !in_sample && env::var_os("REGALLOC_TEST_FULL").is_none() {
                return Ok(Completion::ignored_with("needs tests/run --full"));
            }
            scratch.for_test(|scratch| test(&scratch)).map_err(|error| format!("{error:#}"))?;
            Ok(Completion::Completed)
        })
        // Otherwise the test ignores itself, which shows the reason.
        .with_ignored_flag(asked_for)
    }
}
