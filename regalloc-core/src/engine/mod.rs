//! The allocator: spill, then colour, on SSA.
//!
//! Values may be permuted before any instruction, so a function can be coloured whenever each
//! instruction on its own has room. The spiller sees to that, and the colourer then only has to
//! keep the permutations few, with a local search to finish. `run_phases` lists the phases.

mod bits;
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

pub use techniques::Technique;

use crate::Error;
use crate::ir::{Allocation, Function};
use crate::prelude::*;
use crate::tables::{Setup, Target};
use context::{Analysis, Context};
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
        let machine = self.machine(&function.setup)?;
        let code = validate::validate(machine, function)?;
        let Some((function, whole_wave)) = whole_wave::set_aside(function, &code, machine)? else {
            return allocate_valid(function, &code, machine);
        };
        let machine = self.machine(&function.setup)?;
        let code = validate::validate(machine, &function)?;
        Ok(Allocation { whole_wave, ..allocate_valid(&function, &code, machine)? })
    }

    /// The same for a function without whole-wave code, in which a use with no def is a mistake.
    pub(crate) fn allocate_strictly(&mut self, function: &Function) -> Result<Allocation, Error> {
        let machine = self.machine(&function.setup)?;
        let mut code = validate::validate(machine, function)?;
        code.is_strict = true;
        allocate_valid(function, &code, machine)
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

fn allocate_valid(
    function: &Function,
    code: &Code,
    machine: &mut Machine,
) -> Result<Allocation, Error> {
    let result = Analysis::new(function, code, machine).and_then(|analysis| {
        occupancy::with_few_registers(&Context::new(function, code, machine, &analysis), run_phases)
    });
    result.map_err(|error| occupancy::blame_budget(machine.target, &function.setup, error))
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
