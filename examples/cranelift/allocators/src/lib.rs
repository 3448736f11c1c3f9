//! Our two tiers and regalloc2's two allocators, behind regalloc2's interface. Nothing here needs Cranelift.
//!
//! All are compiled with the same settings, and run on the same copies of
//! Cranelift's functions.

mod capture;
pub mod loops;

use std::fmt;
use std::time::{Duration, Instant};

use adapter::Adapter;
use anyhow::{Context, Result, anyhow};
pub use capture::Capture;
use regalloc2::checker::Checker;
use regalloc2::serialize::SerializableFunction;
use regalloc2::{Algorithm, Ctx, Edit, Output, RegallocOptions};

/// Which allocator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Our default tier.
    Ours,
    /// Our fast tier.
    Fast,
    /// regalloc2's default.
    Ion,
    /// regalloc2's single-pass allocator.
    Fastalloc,
}

impl Kind {
    /// All of them, in the order of their numbers.
    pub const ALL: [Self; 4] = [Self::Ours, Self::Fast, Self::Ion, Self::Fastalloc];
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&format!("{self:?}").to_lowercase())
    }
}

/// An allocator, with the memory that it keeps from one function to the next.
pub enum Allocator {
    /// Ours.
    Ours(Box<Adapter>),
    /// One of regalloc2's.
    Upstream(Algorithm),
}

impl Allocator {
    /// An allocator of this kind, without any checker.
    pub fn new(kind: Kind) -> Self {
        Self::around(Adapter::default(), kind)
    }

    /// The same with our own checker, if it is one of ours.
    pub fn checked(kind: Kind) -> Self {
        Self::around(Adapter::checked(), kind)
    }

    fn around(mut adapter: Adapter, kind: Kind) -> Self {
        adapter.is_hurried = kind == Kind::Fast;
        match kind {
            Kind::Ours | Kind::Fast => Self::Ours(adapter.into()),
            Kind::Ion => Self::Upstream(Algorithm::Ion),
            Kind::Fastalloc => Self::Upstream(Algorithm::Fastalloc),
        }
    }

    /// Leaves the result in `context.output`.
    pub fn run(&mut self, function: &SerializableFunction, context: &mut Ctx) -> Result<()> {
        let env = function.machine_env();
        match *self {
            Self::Ours(ref mut adapter) => adapter.run(function, env, &mut context.output),
            Self::Upstream(algorithm) => {
                let options = RegallocOptions { algorithm, ..RegallocOptions::default() };
                Ok(regalloc2::run_upstream(function, env, &options, context).map(drop)?)
            }
        }
    }
}

/// Has our checker and regalloc2's prove what both our tiers make of some functions.
pub fn prove(capture: &Capture) -> Result<()> {
    for kind in [Kind::Ours, Kind::Fast] {
        let (mut ours, mut context) = (Allocator::checked(kind), Ctx::default());
        for (number, function) in capture.0.iter().enumerate() {
            let outcome =
                ours.run(function, &mut context).and_then(|()| check(function, &context.output));
            outcome.with_context(|| format!("{kind}, function {number}"))?;
        }
    }
    Ok(())
}

fn check(function: &SerializableFunction, output: &Output) -> Result<()> {
    let mut checker = Checker::new(function, function.machine_env());
    checker.prepare(output);
    checker.run().map_err(|errors| anyhow!("regalloc2's checker objects: {errors:?}"))
}

/// What one allocator does with some functions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Figures {
    /// From regalloc2's input to its output.
    pub time: Duration,
    /// From register to register.
    pub moves: usize,
    /// From a register to the stack.
    pub spills: usize,
    /// From the stack to a register.
    pub reloads: usize,
}

impl Figures {
    /// Allocates each function once, with a new allocator.
    pub fn measure(kind: Kind, capture: &Capture) -> Result<Self> {
        let (mut allocator, mut context) = (Allocator::new(kind), Ctx::default());
        let mut figures = Self::default();
        for function in &capture.0 {
            let start = Instant::now();
            allocator.run(function, &mut context)?;
            figures.time += start.elapsed();
            for (_, Edit::Move { from, to }) in &context.output.edits {
                figures.moves += usize::from(from.is_reg() && to.is_reg());
                figures.spills += usize::from(to.is_stack());
                figures.reloads += usize::from(from.is_stack());
            }
        }
        Ok(figures)
    }

    /// The same for each of [`Kind::ALL`], with its best time. They take turns, so that a busy
    /// moment of the machine falls on all alike.
    pub fn compare(capture: &Capture, runs: u32) -> Result<[Self; Kind::ALL.len()]> {
        let mut best = [Self { time: Duration::MAX, ..Self::default() }; _];
        for _ in 0..runs {
            for (best, kind) in best.iter_mut().zip(Kind::ALL) {
                let figures = Self::measure(kind, capture)?;
                *best = Self { time: figures.time.min(best.time), ..figures };
            }
        }
        Ok(best)
    }
}
