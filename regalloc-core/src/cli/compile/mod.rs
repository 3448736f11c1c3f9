//! `compile`: clang or llc, with this process allocating their registers.
//!
//! They load the same shim as a plug-in has, so no function goes through text, and the object is the
//! one that the plug-in gives.

mod build;
mod job;

pub(super) use build::Build;

use super::failure::Failure;
use super::input::STANDARD_STREAM;
use super::output::{self, Keepsake, Output};
use crate::plugin::Session;
use crate::tables::Target;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(super) struct Compile {
    /// Where to write the object, or - for standard output
    #[arg(short, value_name = "OUT.o")]
    output: PathBuf,
    /// Write assembly in place of an object
    #[arg(short = 'S')]
    assembly: bool,
    #[command(flatten)]
    build: Build,
}

impl Compile {
    pub fn run(&self, target: &'static Target) -> Result<(), Failure> {
        let Self { output: to, assembly, build } = self;
        output::keep_apart(&build.input, to)?;
        let (hand_off, targets) = (build.hand_off(target)?, [target]);
        let session = Session::new(&targets, Ok(build.options(hand_off)?));
        if !build.needs_clang()? || output::is_stream(to) && *to != *"/dev/null" {
            return Output::stage(to, build.printing(hand_off, *assembly)?.run(session)?)?.commit();
        }
        // clang names other files after its output, so it must write that itself.
        let old = Keepsake::of(to)?;
        match build.clang(hand_off, old.path(), *assembly)?.run(session) {
            Ok(printed) => Output::stage(Path::new(STANDARD_STREAM), printed)?.commit(),
            Err(failure) => old.restore().and(Err(failure)),
        }
    }
}
