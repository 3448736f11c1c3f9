//! Our allocator and regalloc2's two, behind regalloc2's interface. Nothing here needs Cranelift.
//!
//! All three are compiled in this crate, with the same settings, and run on the same copies of
//! Cranelift's functions.

mod adapter;
mod capture;
mod machine;

use std::fmt;
use std::time::{Duration, Instant};

pub use adapter::Adapter;
use anyhow::{Result, anyhow};
pub use capture::Capture;
use regalloc2::checker::Checker;
use regalloc2::serialize::SerializableFunction;
use regalloc2::{Algorithm, Ctx, Edit, Output, RegallocOptions};

/// Which allocator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Ours.
    Ours,
    /// regalloc2's default.
    Ion,
    /// regalloc2's single-pass allocator.
    Fastalloc,
}

impl Kind {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Ours, Self::Ion, Self::Fastalloc];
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
        match kind {
            Kind::Ours => Self::Ours(Box::default()),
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

/// Has regalloc2's checker prove an allocation.
pub fn check(function: &SerializableFunction, output: &Output) -> Result<()> {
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
    pub fn compare(capture: &Capture, runs: u32) -> Result<[Self; 3]> {
        let mut best = [Self { time: Duration::MAX, ..Self::default() }; 3];
        for _ in 0..runs {
            for (best, kind) in best.iter_mut().zip(Kind::ALL) {
                let figures = Self::measure(kind, capture)?;
                *best = Self { time: figures.time.min(best.time), ..figures };
            }
        }
        Ok(best)
    }
}
