//! `explain`: one function's allocation as a page of HTML.
//!
//! The page has no script and fetches nothing, and its policy forbids both. Whatever comes from the
//! input goes through [`Escaped`].

mod chart;
mod listing;
mod overview;
mod page;
mod reasons;

use super::failure::{Blame, Failure};
use super::input::{self, Input, Part};
use super::output::{self, Output};
use super::pipeline::failure_in;
use crate::engine::explain::{Explanation, Name};
use crate::mir::{MirFunction, Module, Options};
use crate::tables::Target;
use crate::{Allocator, check};
use std::fmt::{self, Display};
use std::num::NonZeroU16;
use std::path::PathBuf;

/// How many functions a message lists.
const MOST_NAMES: usize = 8;

#[derive(clap::Args)]
pub(super) struct Explain {
    /// MIR from just before register allocation, or - for standard input
    #[arg(value_name = "IN.mir")]
    input: PathBuf,
    /// Where to write the page, or - for standard output
    #[arg(short, value_name = "REPORT.html")]
    output: PathBuf,
    /// The function, if the file has several
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// The processor [default: the function's own]
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,
    /// Allocate at most this many registers of each bank
    #[arg(long, value_name = "N")]
    max_registers: Option<NonZeroU16>,
}

impl Explain {
    pub fn run(&self, target: &'static Target) -> Result<(), Failure> {
        output::keep_apart(&self.input, &self.output)?;
        let file = input::name(&self.input);
        let Input { first, rest } = Input::open(&file, &self.input)?;
        // A page is only for study, so landing pads do no harm.
        let options =
            Options { cpu: self.mcpu.clone(), replay: true, max_registers: self.max_registers };
        let opening = Module::opening(target, &first.source, options);
        let opening = opening.map_err(|bad| Failure::at(Blame::Input, first.place, &bad))?;
        let mut search = Search { wanted: self.function.as_deref(), names: Vec::new(), page: None };
        search.look_through(target, &opening, &first)?;
        for part in rest {
            let part = part?;
            let module = opening
                .sequel(&part.source)
                .map_err(|bad| Failure::at(Blame::Input, part.place, &bad))?;
            search.look_through(target, &module, &part)?;
        }
        Output::stage(&self.output, search.finish(&file)?)?.commit()
    }
}

struct Search<'a> {
    wanted: Option<&'a str>,
    /// Those seen so far, each with the size of its text.
    names: Vec<(usize, String)>,
    page: Option<Result<String, Failure>>,
}

impl Search<'_> {
    fn look_through(
        &mut self,
        target: &'static Target,
        module: &Module,
        part: &Part,
    ) -> Result<(), Failure> {
        let bad_input = |bad| Failure::at(Blame::Input, part.place, &bad);
        if part.is_last {
            module.check_end().map_err(bad_input)?;
        }
        for index in 0..module.function_count() {
            let name = module.name(index).map_err(bad_input)?;
            if self.page.is_none() && self.wanted.is_none_or(|wanted| wanted == name) {
                let function = module.read(index).map_err(bad_input);
                self.page = Some(function.and_then(|function| page_for(target, &function, part)));
            }
            self.names.push((module.document(index).len(), name));
        }
        Ok(())
    }

    fn finish(mut self, file: &str) -> Result<String, Failure> {
        let count = self.names.len();
        match self.wanted {
            Some(wanted) => {
                self.names.sort_by_cached_key(|(_, name)| strsim::levenshtein(name, wanted))
            }
            None => self.names.sort_by_key(|&(size, _)| std::cmp::Reverse(size)),
        }
        let names = self
            .names
            .iter()
            .take(MOST_NAMES)
            .map(|(_, name)| &**name)
            .collect::<Vec<_>>()
            .join(", ");
        let (blame, message) = match (self.page, self.wanted) {
            (Some(page), wanted) if wanted.is_some() || count == 1 => return page,
            _ if count == 0 => (Blame::Input, format!("{file} has no functions")),
            (_, Some(wanted)) => (
                Blame::Input,
                format!("{file} has no function `{wanted}`; the nearest are {names}"),
            ),
            (_, None) => (
                Blame::Usage,
                format!(
                    "{file} has {count} functions, so --function must name one; the largest are {names}"
                ),
            ),
        };
        Err(Failure::new(blame, message))
    }
}

fn page_for(target: &'static Target, input: &MirFunction, part: &Part) -> Result<String, Failure> {
    let checked = Allocator::new(target).explain(input.function()).and_then(|explanation| {
        check(target, input.function(), &explanation.allocation)?;
        Ok(explanation)
    });
    let explanation = checked.map_err(|error| failure_in(part.place, input, &error))?;
    Ok(Report { target, input, explanation: &explanation }.to_string())
}

/// Displayed as the page.
#[derive(Clone, Copy)]
struct Report<'a> {
    target: &'a Target,
    input: &'a MirFunction<'a>,
    explanation: &'a Explanation,
}

impl<'a> Report<'a> {
    fn name(&self, value: Name) -> &'a str {
        value.map_or("(unnamed)", |operand| self.input.register_name(operand))
    }
}

/// Text that stays text, between tags or within an attribute's double quotes.
struct Escaped<T>(T);

impl<T: Display> Display for Escaped<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|character| match character {
            '&' => out.write_str("&amp;"),
            '<' => out.write_str("&lt;"),
            '>' => out.write_str("&gt;"),
            '"' => out.write_str("&quot;"),
            _ if character.is_control() => out.write_str("\u{fffd}"),
            _ => write!(out, "{character}"),
        })
    }
}

/// Executions per call, to about three digits.
struct Frequency(f32);

impl Display for Frequency {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            0.0 | 100.0.. => write!(out, "{:.0}", self.0),
            1.0.. => write!(out, "{:.1}", self.0),
            0.001.. => write!(out, "{:.3}", self.0),
            _ => write!(out, "{:.0e}", self.0),
        }
    }
}
