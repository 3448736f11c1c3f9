//! Reads, allocates, checks and prints a module's functions, each on whichever thread is free.
//!
//! A function's result depends on nothing but its text, and results are put back in the file's
//! order, so the output, the warnings and the error are the same with any number of threads.

use super::failure::{self, Blame, Failure};
use super::stats::{self, Counts, FunctionStats};
use crate::mir::{Diagnostic, MirFunction, Module, Options, Source};
use crate::tables::{Target, Traits};
use crate::{Allocator, CheckError, Checker, Error, ErrorKind, Technique};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A shorter run shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(500);

pub(super) struct Pipeline<'a> {
    pub target: &'static Target,
    /// What messages call the input.
    pub file: &'a str,
    pub options: Options,
    /// `None` is one for each processor.
    pub jobs: Option<NonZeroUsize>,
    pub check: bool,
    pub stats: bool,
    pub without: &'a [Technique],
}

pub(super) struct Allocated<'a> {
    preamble: &'a str,
    pub functions: Vec<Finished<'a>>,
}

pub(super) struct Finished<'a> {
    text: String,
    undescribed: Vec<&'a str>,
    pub stats: Option<FunctionStats>,
    pub has_asm_goto: bool,
}

impl Allocated<'_> {
    /// The output file, piece by piece.
    pub fn text(&self) -> impl Iterator<Item = &str> {
        let functions = self.functions.iter().map(|function| function.text.as_str());
        std::iter::once(self.preamble).chain(functions)
    }
}

impl Pipeline<'_> {
    pub fn run<'s>(&self, source: &'s Source) -> Result<Allocated<'s>, Failure> {
        let module = Module::new(self.target, source, self.options.clone())
            .map_err(|diagnostic| Failure::at(Blame::Input, self.file, &diagnostic))?;
        let functions = self.finish_all(&module)?;
        self.warn_of_undescribed(&module, &functions);
        Ok(Allocated { preamble: module.preamble(), functions })
    }

    fn finish_all<'s>(&self, module: &Module<'s>) -> Result<Vec<Finished<'s>>, Failure> {
        let count = module.function_count();
        let jobs = self.jobs.or_else(|| std::thread::available_parallelism().ok());
        let jobs = jobs.map_or(1, NonZeroUsize::get).min(count.max(1));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).build().map_err(|error| {
            Failure::new(Blame::Usage, format!("cannot start {jobs} threads: {error}"))
        })?;

        let progress = Progress::new((0..count).map(|index| module.document(index).len()).sum());
        let next = AtomicUsize::new(0);
        let per_thread = pool.broadcast(|_| {
            let mut allocator =
                self.without.iter().copied().fold(Allocator::new(self.target), Allocator::without);
            let mut checker = self.check.then(|| Checker::new(self.target));
            let mut results = Vec::new();
            while let Some(index) = Some(next.fetch_add(1, Relaxed)).filter(|&index| index < count)
            {
                let result = failure::catch_panic(|| {
                    self.finish(module, index, &mut allocator, checker.as_mut())
                });
                if result.is_err() {
                    // Every earlier function has been taken, so the first error will be found.
                    next.store(count, Relaxed);
                }
                results.push((index, result));
                progress.advance(module.document(index).len());
            }
            results
        });
        let mut results: Vec<_> = per_thread.into_iter().flatten().collect();
        results.sort_by_key(|&(index, _)| index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    fn finish<'s>(
        &self,
        module: &Module<'s>,
        index: usize,
        allocator: &mut Allocator,
        checker: Option<&mut Checker<'_>>,
    ) -> Result<Finished<'s>, Failure> {
        let input = module.read(index).map_err(|bad| Failure::at(Blame::Input, self.file, &bad))?;
        let function = input.function();
        let (allocation, alloc_ns) = timed(|| allocator.allocate(function));
        let allocation = allocation.map_err(|error| self.failure(&input, &error))?;
        let (verdict, check_ns) = match checker {
            Some(checker) => timed(|| checker.check(function, &allocation)),
            None => (Ok(()), 0),
        };
        verdict.map_err(|error| self.check_failure(&input, &error))?;
        let stats = self.stats.then(|| {
            let mut counts = Counts::of(self.target, function, &allocation);
            (counts.alloc_ns, counts.check_ns) = (alloc_ns, check_ns);
            let used = stats::extents(self.target, &allocation);
            let occupancy = module.occupancy(&input, &used);
            let registers = stats::by_bank(self.target, &used);
            FunctionStats { name: function.name.clone(), counts, registers, occupancy }
        });
        Ok(Finished {
            text: input.write(&allocation),
            undescribed: input.undescribed_opcodes().to_vec(),
            stats,
            has_asm_goto: function.insts.iter().any(|inst| is_asm_goto(inst.traits)),
        })
    }

    fn check_failure(&self, input: &MirFunction<'_>, error: &CheckError) -> Failure {
        let kind = ErrorKind::Internal(format!("the checker rejects the allocation: {error}"));
        self.failure(input, &Error { block: Some(error.block), inst: error.inst, ..kind.into() })
    }

    fn failure(&self, input: &MirFunction<'_>, error: &Error) -> Failure {
        let is_ours = matches!(error.kind, ErrorKind::Internal(_));
        let mut diagnostic = input.locate(error);
        diagnostic.message = format!("in `{}`: {}", input.function().name, diagnostic.message);
        Failure::at(if is_ours { Blame::Ours } else { Blame::Input }, self.file, &diagnostic)
    }

    /// One warning for each opcode, at its first use.
    fn warn_of_undescribed(&self, module: &Module<'_>, functions: &[Finished<'_>]) {
        let mut uses: BTreeMap<&str, (&str, usize)> = BTreeMap::new();
        for &opcode in functions.iter().flat_map(|function| &function.undescribed) {
            uses.entry(opcode).or_insert((opcode, 0)).1 += 1;
        }
        for (first, count) in uses.into_values() {
            let times = if count == 1 { "once".into() } else { format!("{count} times") };
            let message = format!(
                "the description of {} lacks `{first}` (used {times}), so it is allocated \
                 conservatively",
                self.target.name
            );
            failure::warn(self.file, &Diagnostic::new(module.text(), first, message));
        }
    }
}

/// Nothing else leaves a block from its middle by a branch.
fn is_asm_goto(traits: Traits) -> bool {
    traits.contains(Traits::LEAVES) && !traits.contains(Traits::NARROWS)
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, u64) {
    let start = Instant::now();
    (work(), start.elapsed().as_nanos() as u64)
}

/// A bar on standard error, if that is a terminal. It is cleared when dropped.
struct Progress {
    bar: ProgressBar,
    appear: Once,
}

impl Progress {
    fn new(bytes: usize) -> Self {
        let style = ProgressStyle::with_template("allocating {wide_bar} {percent:>3}%");
        let bar = ProgressBar::with_draw_target(Some(bytes as u64), ProgressDrawTarget::hidden())
            .with_style(style.expect("the template is valid"));
        Self { bar, appear: Once::new() }
    }

    fn advance(&self, bytes: usize) {
        if self.bar.elapsed() > PATIENCE {
            self.appear.call_once(|| self.bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
        self.bar.inc(bytes as u64);
    }
}
