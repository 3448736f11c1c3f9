//! Programs for the cross targets, with every register chosen by us, behave under qemu as they do
//! when clang builds them.
//!
//! The tests run with `--include-ignored`: a fixed sample, or all of them if `REGALLOC_TEST_FULL`
//! is set.

mod corpus;
mod features;
mod targets;

use std::env;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use libtest_mimic::{Arguments, Completion, Trial};
use regalloc_harness::{Platform, Scratch};

use targets::{TARGETS, Target};

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

struct Case {
    name: String,
    in_sample: bool,
    /// Whether qemu can run what the test builds.
    runs: bool,
    test: Test,
}

type Test = Box<dyn FnOnce(&Scratch, Platform) -> Result<()> + Send>;

impl Case {
    fn into_trial(self, target: &'static Target, asked_for: bool) -> Trial {
        let Case { name, in_sample, runs, test } = self;
        let name = format!("{}::{name}", target.name);
        let directory = Path::new(SCRATCH).join("cross").join(name.replace("::", "."));
        Trial::ignorable_test(name, move || {
            if !asked_for {
                return Ok(Completion::ignored_with("needs LLVM 22 and qemu"));
            }
            if !in_sample && env::var_os("REGALLOC_TEST_FULL").is_none() {
                return Ok(Completion::ignored_with("needs tests/run --full"));
            }
            Scratch { directory, allocator: target.allocator }
                .for_test(|scratch| test(&scratch, target.platform()?))
                .map_err(|error| format!("{error:#}"))?;
            Ok(if runs {
                Completion::Completed
            } else {
                Completion::ignored_with("built and verified, but qemu cannot run it")
            })
        })
        // Otherwise the test ignores itself, which shows the reason.
        .with_ignored_flag(asked_for)
    }
}

/// Takes the last allocation through LLVM's verifier to `program.s`.
fn verify(scratch: &Scratch, platform: Platform, more: &[&str]) -> Result<()> {
    // LLVM's own assembler loses the labels of `asm goto` when it resumes from text.
    let flags = ["-verify-machineinstrs", "-no-integrated-as", "-o", "program.s"];
    scratch
        .run(platform.resume_allocated(Path::new("allocated.mir")).args(flags).args(more))
        .map(drop)
}

fn main() -> ExitCode {
    let arguments = Arguments::from_args();
    let asked_for = arguments.ignored || arguments.include_ignored;
    let trials = TARGETS.iter().flat_map(|target| {
        let cases = corpus::cases().chain(features::cases(target));
        cases.map(move |case| case.into_trial(target, asked_for))
    });
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}
