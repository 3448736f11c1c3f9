//! From the command line to a survey of the input's functions, and from that to the output.

use super::survey::Survey;
use crate::cli::failure::{Blame, Failure};
use crate::cli::input::{self, Input, Language, Part, STANDARD_STREAM};
use crate::cli::output::{self, Output};
use crate::cli::pipeline::failure_in;
use crate::mir::{Module, Options};
use crate::tables::Target;
use std::ffi::OsString;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(in crate::cli) struct Explain {
    /// Source or IR, as for `compile`; MIR from just before allocation; or - for IR or MIR on standard input
    #[arg(value_name = "IN.{c,cpp,cl,ll,bc,mir}")]
    input: PathBuf,
    /// Where to write the page, or - for standard output
    #[arg(short, value_name = "REPORT.html")]
    output: Option<PathBuf>,
    /// The function [default: list them all, dearest first]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Show source lines and the names of variables
    #[arg(short = 'g')]
    debug: bool,
    /// The processor [default: the function's own]
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,
    /// Allocate at most this many registers of each bank
    #[arg(long, value_name = "N")]
    max_registers: Option<NonZeroU16>,
    /// The folder of LLVM's programs [default: search PATH]
    #[arg(long, value_name = "FOLDER")]
    llvm: Option<PathBuf>,
    /// More flags for clang
    #[arg(last = true, value_name = "CLANG_FLAGS")]
    clang_flags: Vec<OsString>,
}

impl Explain {
    pub fn run(&self, target: &'static Target) -> Result<(), Failure> {
        let stdout = Path::new(STANDARD_STREAM);
        let to = self.output.as_deref().unwrap_or(stdout);
        output::keep_apart(&self.input, to)?;
        let (file, mut survey) = (input::name(&self.input), Survey::new(self.function.as_deref()));
        match Language::of(&self.input).or_else(|| Language::of_standard_input(&self.input)) {
            #[cfg(unix)]
            Some(language @ (Language::Source | Language::Ir)) => {
                self.survey_compiled(target, language, &mut survey)?;
            }
            _ => self.survey_mir(target, &file, &mut survey)?,
        }
        let (page, ranking) = survey.finish(&file)?;
        if let Some(page) = page.filter(|_| self.function.is_some() || self.output.is_some()) {
            return Output::stage(to, page)?.commit();
        }
        if to != stdout {
            Output::stage(to, ranking.page(&file).to_string())?.commit()?;
        }
        Output::stage(stdout, ranking.to_string())?.commit()
    }

    #[cfg(unix)]
    fn survey_compiled(
        &self,
        target: &'static Target,
        language: Language,
        survey: &mut Survey,
    ) -> Result<(), Failure> {
        use super::{compiled::Compiled, legend::Legend};
        use crate::cli::compile::Build;

        // IR has what debug information it has.
        let debug = (self.debug && language == Language::Source).then(|| "-g".into());
        let build = Build {
            input: self.input.clone(),
            mcpu: self.mcpu.clone(),
            max_registers: self.max_registers,
            llvm: self.llvm.clone(),
            clang_flags: debug.into_iter().chain(self.clang_flags.iter().cloned()).collect(),
        };
        let mut outcome = Ok(());
        build.observe(target, &mut |seen| {
            let input = Compiled::new(&seen);
            if outcome.is_ok() && survey.wants(&seen.function.name, input.title()) {
                outcome = survey.add(seen.target, &input);
            }
        })?;
        outcome.map_err(|error| Failure::new(Blame::Ours, error.to_string()))
    }

    fn survey_mir(
        &self,
        target: &'static Target,
        file: &str,
        survey: &mut Survey,
    ) -> Result<(), Failure> {
        if self.debug || !self.clang_flags.is_empty() {
            let message = format!("{file} is taken as MIR, so -g and clang's flags do not apply");
            return Err(Failure::new(Blame::Usage, message));
        }
        let Input { first, rest } = Input::open(file, &self.input)?;
        // A page is only for study, so landing pads do no harm.
        let options =
            Options { cpu: self.mcpu.clone(), replay: true, max_registers: self.max_registers };
        let opening = Module::opening(target, &first.source, options);
        let opening = opening.map_err(|bad| Failure::at(Blame::Input, first.place, &bad))?;
        survey_part(target, &opening, &first, survey)?;
        for part in rest {
            let part = part?;
            let module = opening.sequel(&part.source);
            let module = module.map_err(|bad| Failure::at(Blame::Input, part.place, &bad))?;
            survey_part(target, &module, &part, survey)?;
        }
        Ok(())
    }
}

fn survey_part(
    target: &'static Target,
    module: &Module,
    part: &Part,
    survey: &mut Survey,
) -> Result<(), Failure> {
    let bad_input = |bad| Failure::at(Blame::Input, part.place, &bad);
    if part.is_last {
        module.check_end().map_err(bad_input)?;
    }
    for index in 0..module.function_count() {
        let name = module.name(index).map_err(bad_input)?;
        if survey.wants(&name, &name) {
            let input = module.read(index).map_err(bad_input)?;
            survey.add(target, &input).map_err(|error| failure_in(part.place, &input, &error))?;
        }
    }
    Ok(())
}
