//! The allocator: spill, then colour, on SSA.
//!
//! Values may be permuted before any instruction, so a function can be coloured whenever each
//! instruction on its own has room. The spiller sees to that, and the colourer then only has to
//! keep the permutations few, with a local search to finish. `run_phases` lists the phases.

mod cfg;
mod colour;
mod context;
mod emit;
mod frame;
mod lists;
mod liveness;
mod machine;
mod merge_sets;
mod moves;
mod occupancy;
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

pub use techniques::Technique;

use crate::Error;
use crate::ir::{Allocation, Function};
use crate::prelude::*;
use crate::tables::{Setup, Target};
use context::{Analysis, Context};
use emit::Decisions;
use machine::Machine;
use merge_sets::MergeSets;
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
        validate::validate(self.target, function)?;
        match whole_wave::set_aside(function, self.machine(&function.setup))? {
            Some((function, whole_wave)) => {
                Ok(Allocation { whole_wave, ..self.allocate_valid(&function)? })
            }
            None => self.allocate_valid(function),
        }
    }

    fn allocate_valid(&mut self, function: &Function) -> Result<Allocation, Error> {
        let machine = self.machine(&function.setup);
        let target = machine.target;
        let result = Analysis::new(function, machine).and_then(|analysis| {
            occupancy::with_few_registers(&Context::new(function, machine, &analysis), run_phases)
        });
        result.map_err(|error| occupancy::blame_budget(target, &function.setup, error))
    }

    fn machine(&mut self, setup: &Setup) -> &mut Machine {
        let known = self.machines.iter().position(|machine| machine.setup == *setup);
        let position = known.unwrap_or_else(|| {
            self.machines.push(Machine::new(self.target, setup, self.techniques));
            self.machines.len() - 1
        });
        &mut self.machines[position]
    }
}

fn run_phases(cx: &Context) -> Result<Allocation, Error> {
    let plan = spill::spill(cx)?;
    let slots = Slots::assign(cx, &plan)?;
    let stores = Stores::place(cx, &plan, &slots);
    let sets = MergeSets::for_registers(cx, &plan);
    let mut colouring = colour::colour(cx, &plan, &slots, &sets)?;
    recolour::recolour(cx, &plan, &stores, &mut colouring);
    emit::emit(cx, &Decisions { plan, slots, stores, colouring })
}
