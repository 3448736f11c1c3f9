//! Kernels whose every register `regalloc-amdgpu` chose do, in the simulator, what they did before.
//!
//! The tests that need LLVM run with `--include-ignored`: a fixed sample, or all of them if
//! `REGALLOC_TEST_FULL` is set.

mod corpus;
mod features;
mod frames;
mod planted;
mod refusals;
mod stages;

use std::env;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use libtest_mimic::{Arguments, Completion, Trial};
use regalloc_harness::Scratch;

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

/// A test that needs LLVM.
struct Case {
    name: String,
    in_sample: bool,
    test: Test,
}

type Test = Box<dyn FnOnce(&Scratch) -> Result<()> + Send>;

impl Case {
    fn into_trial(self, asked_for: bool) -> Trial {
        let Case { name, in_sample, test } = self;
        let directory = Path::new(SCRATCH).join("kernels").join(name.replace("::", "."));
        let scratch = Scratch { directory, allocator: env!("CARGO_BIN_EXE_regalloc-amdgpu") };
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

fn main() -> ExitCode {
    let arguments = Arguments::from_args();
    let asked_for = arguments.ignored || arguments.include_ignored;
    let cases = [corpus::cases(), features::cases(), frames::cases(), refusals::cases()];
    let trials = cases.into_iter().flatten().map(|case| case.into_trial(asked_for));
    libtest_mimic::run(&arguments, trials.chain(planted::trials()).collect()).exit_code()
}
