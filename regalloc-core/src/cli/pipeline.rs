//! Reads, allocates, checks and prints a module's functions, a batch on whichever thread is free.
//! A batch goes through one stage at a time, which keeps that stage's code in the caches.
//!
//! A function's result depends on nothing but its text, and results are put back in the file's
//! order, so the output, the warnings and the error are the same with any number of threads.

use super::failure::{self, Blame, Failure};
use super::stats::{self, Counts, FunctionStats};
use crate::ir::Allocation;
use crate::mir::{Diagnostic, MirFunction, Module, Options, Source};
use crate::tables::{Target, Traits};
use crate::{Allocator, CheckError, Checker, Error, ErrorKind, Technique};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The most text that a batch has, unless it is one function.
const BATCH_BYTES: usize = 400_000;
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

        let bytes: usize = (0..count).map(|index| module.document(index).len()).sum();
        let progress = Progress::new(bytes);
        // A small module must still give every thread several batches.
        let most = if jobs == 1 { BATCH_BYTES } else { BATCH_BYTES.min(bytes / (4 * jobs)) };
        let (batches, next) = (batches(module, most), AtomicUsize::new(0));
        let per_thread = pool.broadcast(|_| {
            let mut allocator =
                self.without.iter().copied().fold(Allocator::new(self.target), Allocator::without);
            let mut checker = self.check.then(|| Checker::new(self.target));
            let mut results = Vec::new();
            while let Some(batch) = batches.get(next.fetch_add(1, Relaxed)) {
                let finished =
                    self.finish_batch(module, batch.clone(), &mut allocator, &mut checker);
                if finished.iter().any(Result::is_err) {
                    // Every earlier batch has been taken, so the first error will be found.
                    next.store(batches.len(), Relaxed);
                }
                results.push((batch.start, finished));
                progress.advance(batch.clone().map(|index| module.document(index).len()).sum());
            }
            results
        });
        let mut results: Vec<_> = per_thread.into_iter().flatten().collect();
        results.sort_by_key(|&(start, _)| start);
        results.into_iter().flat_map(|(_, finished)| finished).collect()
    }

    fn finish_batch<'s>(
        &self,
        module: &Module<'s>,
        batch: Range<usize>,
        allocator: &mut Allocator,
        checker: &mut Option<Checker<'_>>,
    ) -> Vec<Result<Finished<'s>, Failure>> {
        let read = stage(batch.map(Ok), |index| {
            module.read(index).map_err(|bad| Failure::at(Blame::Input, self.file, &bad))
        });
        let allocated = stage(read, |input| {
            let (allocation, alloc_ns) = timed(|| allocator.allocate(input.function()));
            let allocation = allocation.map_err(|error| self.failure(&input, &error))?;
            Ok(Work { input, allocation, alloc_ns, check_ns: 0 })
        });
        let checked = stage(allocated, |work| {
            let Some(checker) = checker else { return Ok(work) };
            let (verdict, check_ns) =
                timed(|| checker.check(work.input.function(), &work.allocation));
            verdict.map_err(|error| self.check_failure(&work.input, &error))?;
            Ok(Work { check_ns, ..work })
        });
        stage(checked, |work| Ok(self.print(module, &work)))
    }

    fn print<'s>(&self, module: &Module<'s>, work: &Work<'s>) -> Finished<'s> {
        let (Work { input, allocation, .. }, function) = (work, work.input.function());
        let stats = self.stats.then(|| {
            let mut counts = Counts::of(self.target, function, allocation);
            (counts.alloc_ns, counts.check_ns) = (work.alloc_ns, work.check_ns);
            let used = stats::extents(self.target, allocation);
            let occupancy = module.occupancy(input, &used);
            let registers = stats::by_bank(self.target, &used);
            FunctionStats { name: function.name.clone(), counts, registers, occupancy }
        });
        Finished {
            text: input.write(allocation),
            undescribed: input.undescribed_opcodes().to_vec(),
            stats,
            has_asm_goto: function.insts.iter().any(|inst| is_asm_goto(inst.traits)),
        }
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

/// A function between two stages.
struct Work<'a> {
    input: MirFunction<'a>,
    allocation: Allocation,
    alloc_ns: u64,
    check_ns: u64,
}

fn batches(module: &Module<'_>, most_bytes: usize) -> Vec<Range<usize>> {
    let (mut batches, mut bytes) = (Vec::<Range<usize>>::new(), 0);
    for index in 0..module.function_count() {
        let more = module.document(index).len();
        match batches.last_mut().filter(|_| bytes + more <= most_bytes) {
            Some(batch) => (batch.end, bytes) = (index + 1, bytes + more),
            None => {
                batches.push(index..index + 1);
                bytes = more;
            }
        }
    }
    batches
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
