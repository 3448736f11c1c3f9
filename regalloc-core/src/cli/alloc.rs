//! `alloc`: MIR in, MIR out.

use super::failure::Failure;
use super::files::{self, STANDARD_STREAM, Staged};
use super::pipeline::Pipeline;
use super::stats;
use crate::Technique;
use crate::mir::Options;
use crate::tables::Target;
use std::num::NonZeroUsize;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Alloc {
    /// MIR from just before register allocation, or - for standard input
    #[arg(value_name = "IN.mir")]
    input: PathBuf,
    /// Where to write the allocated MIR
    #[arg(short, value_name = "OUT.mir", default_value = STANDARD_STREAM)]
    output: PathBuf,
    /// The processor [default: each function's own]
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,
    /// How many functions to work on at once [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Do not run the checker on the result
    #[arg(long)]
    no_check: bool,
    /// Write counts and times for each function
    #[arg(long, value_name = "FILE.json")]
    stats: Option<PathBuf>,
    /// Admit what llc could not finish, such as landing pads
    #[arg(long)]
    replay: bool,
    /// Switch a technique off, to measure its worth
    #[arg(long, hide = true, value_name = "TECHNIQUE")]
    without: Vec<Technique>,
}

impl clap::ValueEnum for Technique {
    fn value_variants<'a>() -> &'a [Self] {
        Self::ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(self.name().into())
    }
}

impl Alloc {
    pub fn run(&self, target: &'static Target) -> Result<(), Failure> {
        let file = &files::input_name(&self.input);
        let source = files::decode(file, files::read(&self.input)?)?;
        let options = Options { cpu: self.mcpu.clone(), replay: self.replay };
        let (check, stats) = (!self.no_check, self.stats.is_some());
        let (jobs, without) = (self.jobs, &self.without[..]);
        let allocated =
            Pipeline { target, file, options, jobs, check, stats, without }.run(&source)?;

        let functions: Vec<_> = allocated.functions.iter().flat_map(|done| &done.stats).collect();
        let stats =
            self.stats.as_ref().map(|path| Staged::write(path, [stats::to_json(&functions)]));
        let stats = stats.transpose()?;
        Staged::write(&self.output, allocated.text())?.commit()?;
        stats.map_or(Ok(()), Staged::commit)
    }
}
