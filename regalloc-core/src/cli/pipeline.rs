//! Reads, allocates, checks and prints a file's functions, a part of the file on whichever thread
//! is free. A part goes through one stage at a time, which keeps that stage's code in the caches.
//!
//! A function's result depends on nothing but its text, and results are used in the file's order,
//! so the output, the warnings and the error are the same with any number of threads.

use super::failure::{self, Blame, Failure, Place};
use super::input::{Input, Part};
use super::ordered;
use super::progress::Progress;
use super::stats::{self, Counts, FunctionStats};
use crate::ir::Allocation;
use crate::mir::{Diagnostic, MirFunction, Module, Options};
use crate::tables::Target;
use crate::{Allocator, Checker, Error, ErrorKind, Technique};
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Instant;

pub(super) struct Pipeline<'a> {
    pub target: &'static Target,
    pub options: Options,
    /// `None` is one for each processor.
    pub jobs: Option<NonZeroUsize>,
    pub check: bool,
    pub stats: bool,
    pub without: &'a [Technique],
}

/// What there is to know about some functions, beside their text.
#[derive(Default)]
pub(super) struct Summary<'n> {
    pub stats: Vec<FunctionStats>,
    names: Vec<String>,
    undescribed: BTreeMap<String, Uses<'n>>,
}

/// Those of an opcode that the description lacks.
struct Uses<'n> {
    first: (Place<'n>, Diagnostic),
    count: usize,
}

/// A part of the output.
struct Finished<'n> {
    text: String,
    summary: Summary<'n>,
}

impl Pipeline<'_> {
    /// Gives the output to `write`, piece by piece.
    pub fn run<'n>(
        &self,
        input: Input<'n>,
        mut write: impl FnMut(&str) -> Result<(), Failure> + Send,
    ) -> Result<Summary<'n>, Failure> {
        let Input { first, rest } = input;
        let opening = &Module::opening(self.target, &first.source, self.options.clone())
            .map_err(|bad| Failure::at(Blame::Input, first.place, &bad))?;
        if first.is_last && opening.is_empty() {
            let file = first.place.file;
            return Err(Failure::new(Blame::Input, format!("{file} is empty: it has no MIR")));
        }
        let (first, progress) = (&first, &Progress::new(rest.bytes));
        let new_worker = || {
            let mut worker = Worker::new(self, progress);
            move |later: Option<Result<Part<'n>, Failure>>| match later.transpose()? {
                None => worker.finish(opening, first, ""),
                Some(part) => {
                    let module = (opening.sequel(&part.source))
                        .map_err(|bad| Failure::at(Blame::Input, part.place, &bad))?;
                    worker.finish(&module, &part, module.preamble())
                }
            }
        };
        // The IR is written like any result, while the other threads are at work.
        let (mut preamble, mut summary) = (opening.preamble(), Summary::default());
        let consume = |finished: Finished<'n>| {
            summary.append(finished.summary);
            write(std::mem::take(&mut preamble))?;
            write(&finished.text)
        };
        let jobs = self.jobs.or_else(|| std::thread::available_parallelism().ok());
        let parts = std::iter::once(None).chain(rest.map(Some));
        ordered::for_each(jobs.unwrap_or(NonZeroUsize::MIN), parts, new_worker, consume)?;
        progress.clear();
        self.warn_of_undescribed(&summary);
        opening.bodiless(&summary.names).inspect(|warning| failure::warn(first.place, warning));
        Ok(summary)
    }

    /// One warning for each opcode that may be misspelt, at its first use.
    fn warn_of_undescribed(&self, summary: &Summary<'_>) {
        for (opcode, Uses { first: (place, at), count }) in &summary.undescribed {
            let times = if *count == 1 { "once".into() } else { format!("{count} times") };
            let message = format!(
                "the description of {} lacks `{opcode}` (used {times}); if that is no slip, it \
                 is allocated by the classes of its registers",
                self.target.name
            );
            failure::warn(*place, &Diagnostic { message, ..at.clone() });
        }
    }
}

impl Summary<'_> {
    fn append(&mut self, later: Self) {
        self.stats.extend(later.stats);
        self.names.extend(later.names);
        for (opcode, uses) in later.undescribed {
            let count = uses.count;
            self.undescribed.entry(opcode).and_modify(|known| known.count += count).or_insert(uses);
        }
    }
}

/// What one thread keeps from part to part.
struct Worker<'p> {
    pipeline: &'p Pipeline<'p>,
    progress: &'p Progress,
    allocator: Allocator,
    checker: Option<Checker<'static>>,
}

/// A function between two stages.
struct Work<'a> {
    input: MirFunction<'a>,
    allocation: Allocation,
    alloc_ns: u64,
    check_ns: u64,
}

impl<'p> Worker<'p> {
    fn new(pipeline: &'p Pipeline<'p>, progress: &'p Progress) -> Self {
        let &Pipeline { target, check, without, .. } = pipeline;
        let allocator = without.iter().copied().fold(Allocator::new(target), Allocator::without);
        Self { pipeline, progress, allocator, checker: check.then(|| Checker::new(target)) }
    }

    /// The output for the functions of `part`, which `module` has found, after `preamble`.
    fn finish<'n>(
        &mut self,
        module: &Module<'_>,
        part: &Part<'n>,
        preamble: &str,
    ) -> Result<Finished<'n>, Failure> {
        let bad_input = |bad| Failure::at(Blame::Input, part.place, &bad);
        if part.is_last {
            module.check_end().map_err(bad_input)?;
        }
        let indices = 0..module.function_count();
        let read = stage(indices.map(Ok), |index| module.read(index).map_err(bad_input));
        let allocated = stage(read, |input| {
            let (allocation, alloc_ns) = timed(|| self.allocator.allocate(input.function()));
            let allocation = allocation.map_err(|error| failure_in(part.place, &input, &error))?;
            Ok(Work { input, allocation, alloc_ns, check_ns: 0 })
        });
        let checked = stage(allocated, |work| {
            let Some(checker) = &mut self.checker else { return Ok(work) };
            let (verdict, check_ns) =
                timed(|| checker.check(work.input.function(), &work.allocation));
            verdict.map_err(|error| failure_in(part.place, &work.input, &error.into()))?;
            Ok(Work { check_ns, ..work })
        });
        // Physical registers, with their flags, take more room than virtual ones.
        let mut text = String::with_capacity(2 * (module.text().len() - module.preamble().len()));
        text.push_str(preamble);
        let mut summary = Summary::default();
        let printed = stage(checked, |work| {
            work.input.append_to(&mut text, &work.allocation);
            self.sum_up(module, part.place, &work, &mut summary);
            Ok(())
        });
        self.progress.advance(module.text().len());
        printed.into_iter().collect::<Result<(), _>>().map(|()| Finished { text, summary })
    }

    fn sum_up<'a, 'n>(
        &self,
        module: &Module<'a>,
        place: Place<'n>,
        work: &Work<'a>,
        summary: &mut Summary<'n>,
    ) {
        let (Work { input, allocation, .. }, function) = (work, work.input.function());
        let target = self.pipeline.target;
        if self.pipeline.stats {
            let mut counts = Counts::of(target, function, allocation);
            (counts.alloc_ns, counts.check_ns) = (work.alloc_ns, work.check_ns);
            let used = stats::extents(target, allocation);
            let (occupancy, registers) =
                (module.occupancy(input, &used), stats::by_bank(target, &used));
            let name = function.name.clone();
            summary.stats.push(FunctionStats { name, counts, registers, occupancy });
        }
        summary.names.push(function.name.clone());
        for &opcode in input.undescribed_opcodes().iter().filter(|_| module.is_by_hand()) {
            let first = || (place, Diagnostic::new(module.text(), opcode, String::new()));
            let uses = summary.undescribed.entry(opcode.to_owned());
            uses.or_insert_with(|| Uses { first: first(), count: 0 }).count += 1;
        }
    }
}

pub(super) fn failure_in(place: Place<'_>, input: &MirFunction<'_>, error: &Error) -> Failure {
    let is_ours = matches!(error.kind, ErrorKind::Internal(_));
    let mut diagnostic = input.locate(error);
    diagnostic.message = format!("in `{}`: {}", input.function().name, diagnostic.message);
    Failure::at(if is_ours { Blame::Ours } else { Blame::Input }, place, &diagnostic)
}

/// Does `work` for each function up to the first that fails, which ends the result.
fn stage<T, U>(
    functions: impl IntoIterator<Item = Result<T, Failure>>,
    mut work: impl FnMut(T) -> Result<U, Failure>,
) -> Vec<Result<U, Failure>> {
    let mut done = Vec::new();
    for function in functions {
        done.push(function.and_then(|function| failure::catch_panic(|| work(function))));
        if done.last().is_some_and(Result::is_err) {
            break;
        }
    }
    done
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, u64) {
    let start = Instant::now();
    (work(), start.elapsed().as_nanos() as u64)
}
