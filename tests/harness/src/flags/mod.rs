//! Generated programs, crossed with the flags that change frames and conventions.
//!
//! The checker proves an allocation against what LLVM states. This run looks for what LLVM takes
//! for granted after allocation and does not state, such as a prologue's scratch registers.
//!
//! A seed decides a combination of a program, a target, flags and a limit on registers. Built with
//! the plug-in, it must print what stock clang's plain build prints. If it does not, it is tried
//! alone, and skipped if stock clang gets it wrong with the same flags: LLVM has bugs of its own.

mod batch;
mod catalogue;
mod combination;
mod compiler;
mod dice;
mod inspect;
mod program;
mod target;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::slice;

use anyhow::{Context, Result, anyhow};
use rayon::prelude::*;

use crate::Scratch;
use batch::Batch;
use combination::{Combination, Settings};
use compiler::Compiler;

/// Enough to make linking cheap, and few enough to keep all processors busy to the end.
const BATCH_SIZE: usize = 50;

/// What became of a seed that did not fail.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// It does what it should.
    Passed,
    /// It is allocated and verified, but this processor cannot run it.
    Built,
    /// It runs too long, or LLVM cannot compile it by itself.
    Skipped,
}

/// What became of a seed.
pub struct Verdict {
    /// The name of its target.
    pub target: &'static str,
    /// Whether it had a limit on registers.
    pub has_few_registers: bool,
    /// An error gives the seed, the symptom, and the commands that repeat it.
    pub outcome: Result<Outcome>,
}

/// A run of combinations through one build of the plug-in.
pub struct Run<'a> {
    /// The plug-in's library, by its absolute path.
    pub plug_in: &'a Path,
    /// The folder to work in. Each failure keeps a folder here.
    pub root: &'a Path,
}

impl Run<'_> {
    /// Tries those of the seeds whose target is `wanted`, in parallel, and shows each verdict to
    /// `watch` as soon as it is known.
    pub fn verdicts(
        &self,
        seeds: Range<u64>,
        wanted: impl Fn(&str) -> bool,
        watch: impl Fn(&Verdict) + Send + Sync,
    ) -> Vec<Verdict> {
        let seeds = seeds.filter(|&seed| wanted(Settings::new(seed).target.name()));
        let verdicts = batches(seeds).into_iter().par_bridge().flat_map_iter(|seeds| {
            self.judge(&seeds.into_iter().map(Combination::new).collect::<Vec<_>>())
        });
        verdicts.inspect(watch).collect()
    }

    fn judge(&self, combinations: &[Combination]) -> Vec<Verdict> {
        let mut results = self.try_together(combinations).into_iter();
        let verdict = |combination: &Combination| {
            let Combination { seed, settings, .. } = combination;
            let outcome = match results.next() {
                Some(Ok(())) => Ok(success(combination)),
                result => self.try_alone(combination, result.and_then(Result::err)),
            };
            Verdict {
                target: settings.target.name(),
                has_few_registers: settings.max_registers.is_some(),
                outcome: outcome.with_context(|| format!("seed {seed}, {settings}")),
            }
        };
        combinations.iter().map(verdict).collect()
    }

    /// A result for each combination, or none at all if the batch fails as a whole.
    fn try_together(&self, combinations: &[Combination]) -> Vec<Result<()>> {
        let mut results = Vec::new();
        let name = format!("flags-batch-{}", combinations[0].seed);
        // Whatever spoils the batch shows again when its members are tried alone.
        let _ = self.scratch(name).for_test(|scratch| {
            let batch = Batch::new(&scratch, combinations);
            let compared = batch.and_then(|it| it.compare(Compiler::PlugIn(self.plug_in)));
            results = compared.unwrap_or_default();
            Ok(())
        });
        results
    }

    /// A failure in a batch stands even if it does not recur, since it may depend on addresses.
    fn try_alone(&self, one: &Combination, in_batch: Option<anyhow::Error>) -> Result<Outcome> {
        let mut outcome = success(one);
        self.scratch(format!("flags-{}", one.seed)).for_test(|scratch| {
            let batch = Batch::new(&scratch, slice::from_ref(one))?;
            let compare = |compiler| batch.compare(compiler)?.into_iter().collect::<Result<()>>();
            if compare(Compiler::Stock).is_err() {
                outcome = Outcome::Skipped;
                return Ok(());
            }
            let ours = Compiler::PlugIn(self.plug_in);
            let in_batch = in_batch.map(|error| error.context("only in a batch"));
            let Some(error) = compare(ours).err().or(in_batch) else { return Ok(()) };
            let commands = batch.commands(ours, one).map(|command| format!("\n  {command}"));
            Err(anyhow!("{error:#}\nTo repeat it there:{}", commands.concat()))
        })?;
        Ok(outcome)
    }

    fn scratch(&self, name: String) -> Scratch {
        Scratch { directory: self.root.join(name), allocator: "" }
    }
}

/// Groups the seeds whose programs can be linked together.
fn batches(seeds: impl Iterator<Item = u64>) -> Vec<Vec<u64>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for seed in seeds {
        let settings = Settings::new(seed);
        groups.entry((settings.target, settings.runtime())).or_default().push(seed);
    }
    groups.values().flat_map(|seeds| seeds.chunks(BATCH_SIZE)).map(Vec::from).collect()
}

fn success(combination: &Combination) -> Outcome {
    if combination.settings.runs_here() { Outcome::Passed } else { Outcome::Built }
}
