//! `alloc`: MIR in, MIR out.

use super::failure::{Blame, Failure};
use super::input::{self, Input, Language, STANDARD_STREAM};
use super::output::{self, Output, Staged};
use super::pipeline::Pipeline;
use super::stats;
use crate::Technique;
use crate::mir::Options;
use crate::tables::Target;
use std::num::{NonZeroU16, NonZeroUsize};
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
    /// Allocate at most this many registers of each bank, to put ordinary code under pressure
    #[arg(long, value_name = "N")]
    max_registers: Option<NonZeroU16>,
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
        self.check_paths()?;
        let file = input::name(&self.input);
        let input = Input::open(&file, &self.input)?;
        let mut output = Output::create(&self.output)?;
        let mut report = self.stats.as_deref().map(Output::create).transpose()?;
        let options = Options {
            cpu: self.mcpu.clone(),
            replay: self.replay,
            max_registers: self.max_registers,
        };
        let (check, stats) = (!self.no_check, self.stats.is_some());
        let (jobs, without) = (self.jobs, &self.without[..]);
        let pipeline = Pipeline { target, options, jobs, check, stats, without };
        let summary = pipeline.run(input, |text| output.write(text.as_bytes()))?;

        if let Some(report) = &mut report {
            report.write(stats::to_json(&summary.stats).as_ref())?;
        }
        let (output, report) = (output.finish()?, report.map(Output::finish).transpose()?);
        output.commit()?;
        report.map_or(Ok(()), Staged::commit)
    }

    fn check_paths(&self) -> Result<(), Failure> {
        if Language::of(&self.input) == Some(Language::Source) {
            let name = self.input.display();
            let message =
                format!("{name} is not MIR; the `compile` command takes C, C++ and OpenCL C");
            return Err(Failure::new(Blame::Input, message));
        }
        let Some(stats) = &self.stats else { return Ok(()) };
        if *stats == *STANDARD_STREAM && self.output == *STANDARD_STREAM {
            let message = "the MIR and the statistics cannot both go to standard output; use -o";
            return Err(Failure::new(Blame::Usage, message));
        }
        output::keep_apart(&self.input, stats)?;
        output::keep_apart(&self.output, stats)
    }
}
