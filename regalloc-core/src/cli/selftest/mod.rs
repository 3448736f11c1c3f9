//! `selftest`: random functions through the checker, and programs against stock clang's.

mod programs;
mod random;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::compile::Build;
use super::failure::{Blame, Failure};
use super::input::STANDARD_STREAM;
use super::output::Output;
use crate::tables::Target;

#[derive(clap::Args)]
pub(super) struct Selftest {
    /// More C programs to run. Each prints results that its allocation must not change
    #[arg(value_name = "PROGRAM.c", requires = "run")]
    programs: Vec<PathBuf>,
    /// How many random functions to try
    #[arg(long, value_name = "N", default_value_t = 300)]
    functions: u64,
    /// Also build programs and run them with this command, such as qemu-arm, or env to run them here
    #[arg(long, value_name = "COMMAND")]
    run: Option<String>,
    /// The processor [default: the description's]
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,
    /// The folder of LLVM's programs [default: search PATH]
    #[arg(long, value_name = "FOLDER")]
    llvm: Option<PathBuf>,
    /// More flags for clang, when it compiles and when it links
    #[arg(last = true, value_name = "CLANG_FLAGS", requires = "run")]
    clang_flags: Vec<OsString>,
}

impl Selftest {
    pub fn run(&self, target: &'static Target) -> Result<(), Failure> {
        let print = |text: String| Output::stage(Path::new(STANDARD_STREAM), text + "\n")?.commit();
        print(random::run(target, self.mcpu.as_deref(), self.functions)?)?;
        let Some(runner) = &self.run else {
            return print("No program was run. Give --run a command that can run them.".into());
        };
        let runner = Vec::from_iter(runner.split_whitespace());
        if runner.is_empty() {
            return Err(Failure::new(
                Blame::Usage,
                "--run needs a command; env runs a program here",
            ));
        }
        let build = Build {
            input: PathBuf::new(),
            mcpu: self.mcpu.clone(),
            max_registers: None,
            llvm: self.llvm.clone(),
            clang_flags: self.clang_flags.clone(),
        };
        print(programs::run(target, &build, &runner, &self.programs)?)
    }
}
