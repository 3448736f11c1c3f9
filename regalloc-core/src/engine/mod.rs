//! The allocator: spill, then colour, on SSA.
//!
//! Values may be permuted before any instruction, so a function can be coloured whenever each
//! instruction on its own has room. The spiller sees to that, and the colourer then only has to
//! keep the permutations few, with a local search to finish. `decide` lists the phases.

mod bits;
mod cfg;
mod colour;
mod context;
mod emit;
mod exclusive;
#[cfg(feature = "cli")]
pub(crate) mod explain;
mod frame;
mod lists;
mod liveness;
mod machine;
mod merge_sets;
mod moves;
mod occupancy;
mod patterns;
mod physical;
mod placement;
mod ranges;
mod recolour;
mod slots;
mod spill;
mod ssa;
mod stores;
mod techniques;
mod unit_set;
pub(crate) mod validate;
mod variants;
mod whole_wave;

pub(crate) use emit::{Event, Events};
pub(crate) use moves::{Move, Place, Source, Transfer};
pub use techniques::Technique;

use crate::Error;
use crate::ir::{Allocation, Function};
use crate::prelude::*;
use crate::tables::{Setup, Target};
use context::{Analysis, Context};
use core::borrow::{Borrow, BorrowMut};
use emit::Decisions;
use machine::Machine;
use merge_sets::MergeSets;
use patterns::Code;
use slots::Slots;
use stores::Stores;
use techniques::Techniques;

/// Allocates functions for one target. Reusing it saves working out the target's tables again.
#[derive(Debug)]
pub struct Allocator {
    target: &'static Target,
    techniques: Techniques,
    machines: Vec<Machine>,
}

impl Allocator {
    /// An allocator for `target`.
    pub fn new(target: &'static Target) -> Self {
        Self { target, techniques: Techniques::default(), machines: Vec::new() }
    }

    /// The same allocator, but for one technique.
    #[doc(hidden)]
    #[must_use]
    pub fn without(self, technique: Technique) -> Self {
        Self { techniques: self.techniques.without(technique), ..Self::new(self.target) }
    }

    /// Gives every virtual register of `function` a physical register wherever it is used.
    ///
    /// The result depends on the function alone, not on what was allocated before.
    ///
    /// # Errors
    ///
    /// If the function is malformed, asks for the impossible, or needs something unsupported.
    pub fn allocate(&mut self, function: &Function) -> Result<Allocation, Error> {
        self.run(function, finish)
    }

    /// The same, with the reasons.
    #[cfg(feature = "cli")]
    pub(crate) fn explain(&mut self, function: &Function) -> Result<explain::Explanation, Error> {
        self.run(function, |cx| explain::explain(cx, &decide(cx)?))
    }

    /// Only the result tells whether the frame is so large that its prologue takes registers.
    fn run<T: BorrowMut<Allocation>>(
        &mut self,
        function: &Function,
        attempt: Attempt<T>,
    ) -> Result<T, Error> {
        let result = self.run_once(function, attempt)?;
        let setup = &function.setup;
        if setup.scratch_for(result.borrow().slot_bytes()).all(|it| setup.reserved.contains(&it)) {
            return Ok(result);
        }
        let mut function = function.clone();
        function.setup.reserved.extend(setup.frame_scratch.iter().map(|scratch| scratch.reg));
        self.run_once(&function, attempt)
    }

    fn run_once<T: BorrowMut<Allocation>>(
        &mut self,
        function: &Function,
        attempt: Attempt<T>,
    ) -> Result<T, Error> {
        let machine = self.machine(&function.setup)?;
        let code = validate::validate(machine, function)?;
        let Some((function, whole_wave)) = whole_wave::set_aside(function, &code, machine)? else {
            return allocate_valid(function, &code, machine, attempt);
        };
        let machine = self.machine(&function.setup)?;
        let code = validate::validate(machine, &function)?;
        let mut result = allocate_valid(&function, &code, machine, attempt)?;
        result.borrow_mut().whole_wave = whole_wave;
        Ok(result)
    }

    /// Gives the result to `read` as [`Events`]. A use with no def is a mistake here.
    pub(crate) fn allocate_strictly(
        &mut self,
        function: &Function,
        read: impl FnOnce(&Events) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let machine = self.machine(&function.setup)?;
        let mut code = validate::validate(machine, function)?;
        code.is_strict = true;
        let analysis = Analysis::new(function, &code, machine)?;
        let cx = &Context::new(function, &code, machine, &analysis);
        let decisions = &decide(cx)?;
        read(&Events { cx, decisions, schedule: &emit::Schedule::new(cx, decisions)? })
    }

    fn machine(&mut self, setup: &Setup) -> Result<&mut Machine, Error> {
        self.machines.retain(|machine| !machine.is_overgrown());
        if let Some(known) = self.machines.iter().position(|machine| machine.setup == *setup) {
            return Ok(&mut self.machines[known]);
        }
        validate::setup(self.target, setup)?;
        let machine = Machine::new(self.target, setup, self.techniques);
        Ok(self.machines.push_mut(machine))
    }
}

/// Allocates with the registers that the context allows.
type Attempt<T> = fn(&Context) -> Result<T, Error>;

fn allocate_valid<T: Borrow<Allocation>>(
    function: &Function,
    code: &Code,
    machine: &mut Machine,
    attempt: Attempt<T>,
) -> Result<T, Error> {
    let result = Analysis::new(function, code, machine).and_then(|analysis| {
        occupancy::with_few_registers(&Context::new(function, code, machine, &analysis), attempt)
    });
    result.map_err(|error| occupancy::blame_budget(machine.target, &function.setup, error))
}

fn decide(cx: &Context) -> Result<Decisions, Error> {
    let plan = spill::spill(cx)?;
    let slots = Slots::assign(cx, &plan)?;
    let stores = Stores::place(cx, &plan, &slots);
    let sets = MergeSets::for_registers(cx, &plan);
    let mut colouring = colour::colour(cx, &plan, &slots, &sets)?;
    recolour::recolour(cx, &plan, &stores, &mut colouring);
    Ok(Decisions { plan, slots, stores, colouring })
}

fn finish(cx: &Context) -> Result<Allocation, Error> {
    let decisions = decide(cx)?;
    emit::write(cx, &decisions, &emit::Schedule::new(cx, &decisions)?)
}
