//! Random functions on random targets. Each can be allocated, by the way that it is made. So it
//! must be, and must then pass the checker and behave as before in the interpreter.
//!
//! A seed gives one function, and each run of [`FUNCTIONS_PER_TARGET`] seeds shares a target.

mod machine;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use clap::Parser;
use rayon::prelude::*;
use regalloc_core::ir::{Allocation, Function, Origin};
use regalloc_core::{Allocator, Checker, mir};

use machine::{Machine, Program, lay_out, simulate};

/// A target's tables are never freed, so a long run cannot have one for each function.
const FUNCTIONS_PER_TARGET: u64 = 128;
const MOST_REPORTS: usize = 3;

/// Allocates, checks and simulates random functions on random targets
#[derive(Parser)]
struct Options {
    /// A range such as 0..1000000, or one seed to replay
    #[arg(value_parser = range)]
    seeds: Range<u64>,
    /// Take only one seed in so many, to meet more targets sooner
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    step: u64,
}

fn range(text: &str) -> Result<Range<u64>, std::num::ParseIntError> {
    match text.split_once("..") {
        Some((start, end)) => Ok(start.parse()?..end.parse()?),
        None => text.parse().map(|seed: u64| seed..seed.saturating_add(1)),
    }
}

fn main() -> ExitCode {
    let Options { seeds, step } = Options::parse();
    let tally = try_seeds(seeds, step);
    tally.failures.iter().take(MOST_REPORTS).for_each(|&(seed, _)| println!("{}", report(seed)));
    tally.failures.iter().for_each(|(seed, fault)| println!("seed {seed}: {fault}"));
    let Tally { targets, functions, instructions, added: [moves, spills, reloads, others], .. } =
        tally;
    println!(
        "{functions} functions of {instructions} instructions on {targets} targets: {} failed\n\
         {moves} moves, {spills} spills, {reloads} reloads, {others} folds, variants and repeats",
        tally.failures.len()
    );
    if tally.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[derive(Default)]
struct Tally {
    targets: usize,
    functions: usize,
    instructions: usize,
    /// Moves, spills, reloads, and the other rewrites.
    added: [usize; 4],
    failures: Vec<(u64, String)>,
}

impl Tally {
    fn count(&mut self, allocation: &Allocation) {
        for inst in &allocation.insts {
            self.added[match inst.origin {
                Origin::Kept(_) | Origin::Undefined | Origin::Jump => continue,
                Origin::Move | Origin::Swap => 0,
                Origin::Spill(_) => 1,
                Origin::Reload(_) => 2,
                _ => 3,
            }] += 1;
        }
    }

    fn plus(mut self, other: Self) -> Self {
        self.targets += other.targets;
        self.functions += other.functions;
        self.instructions += other.instructions;
        self.added = std::array::from_fn(|kind| self.added[kind] + other.added[kind]);
        self.failures.extend(other.failures);
        self
    }
}

fn try_seeds(seeds: Range<u64>, step: u64) -> Tally {
    let on_target = |target: u64| {
        let own = target * FUNCTIONS_PER_TARGET..(target + 1) * FUNCTIONS_PER_TARGET;
        let (mut bench, mut tally) = (Bench::new(target), Tally { targets: 1, ..Tally::default() });
        for seed in
            own.filter(|seed| seeds.contains(seed) && (seed - seeds.start).is_multiple_of(step))
        {
            let function = bench.function(seed);
            (tally.functions, tally.instructions) =
                (tally.functions + 1, tally.instructions + function.insts.len());
            match bench.judge(&function, seed) {
                Ok(allocation) => tally.count(&allocation),
                Err(fault) => tally.failures.push((seed, fault)),
            }
        }
        tally
    };
    let targets = seeds.start / FUNCTIONS_PER_TARGET..seeds.end.div_ceil(FUNCTIONS_PER_TARGET);
    targets.into_par_iter().map(on_target).reduce(Tally::default, Tally::plus)
}

/// The failure of a seed, with a function that is as small as it can be made.
fn report(seed: u64) -> String {
    let mut bench = Bench::new(seed / FUNCTIONS_PER_TARGET);
    let (machine, program) = (bench.machine, bench.machine.program(seed));
    let mut kind = |program: &Program| {
        let fault = bench.judge(&lay_out(machine, program), seed).err()?;
        fault.split(':').next().map(str::to_owned)
    };
    let first = kind(&program);
    let function = lay_out(machine, &program.shrink(|smaller| kind(smaller) == first));
    let fault =
        bench.judge(&function, seed).err().unwrap_or("it fails only after other functions".into());
    let allocated = catch_unwind(|| Allocator::new(machine.target).allocate(&function));
    let listing =
        allocated.ok().and_then(Result::ok).map(|it| mir::listing(machine.target, &function, &it));
    let (opcodes, dump) = (machine.describe(&function), mir::dump(machine.target, &function));
    format!("seed {seed}: {fault}\n{opcodes}{dump}{}", listing.unwrap_or_default())
}

/// One target, with an allocator and a checker that serve all its functions.
struct Bench {
    machine: &'static Machine,
    allocator: Allocator,
    checker: Checker<'static>,
}

impl Bench {
    fn new(seed: u64) -> Self {
        Self::of(Box::leak(Box::new(Machine::new(seed))))
    }

    fn of(machine: &'static Machine) -> Self {
        Self {
            machine,
            allocator: Allocator::new(machine.target),
            checker: Checker::new(machine.target),
        }
    }

    fn function(&self, seed: u64) -> Function {
        lay_out(self.machine, &self.machine.program(seed))
    }

    /// A fault starts with its kind and a colon.
    fn judge(&mut self, function: &Function, seed: u64) -> Result<Allocation, String> {
        let verdict = catch_unwind(AssertUnwindSafe(|| {
            let allocation =
                self.allocator.allocate(function).map_err(|it| format!("refused: {it}"))?;
            self.checker
                .check(function, &allocation)
                .map_err(|it| format!("checker, {:?}: {it}", it.kind))?;
            simulate(self.machine, function, &allocation, seed)
                .map_err(|it| format!("interpreter: {it}"))?;
            Ok(allocation)
        }));
        verdict.unwrap_or_else(|_| {
            *self = Self::of(self.machine);
            Err("panic: see above".into())
        })
    }
}
