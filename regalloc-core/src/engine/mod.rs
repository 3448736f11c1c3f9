//! The allocator: spill, then colour, on SSA.
//!
//! Values may be permuted before any instruction, so a function can be coloured whenever each
//! instruction on its own has room. The spiller sees to that, and the colourer then only has to
//! keep the permutations few. [`Allocator::allocate`] lists the phases.

mod cfg;
mod colour;
mod context;
mod emit;
mod lists;
mod liveness;
mod machine;
mod merge_sets;
mod moves;
mod physical;
mod placement;
mod ranges;
mod slots;
mod spill;
mod ssa;
mod stores;
mod unit_set;
mod validate;

use crate::Error;
use crate::ir::{Allocation, Function};
use crate::tables::{Setup, Target};
use cfg::Cfg;
use context::Context;
use emit::Decisions;
use liveness::Liveness;
use machine::Machine;
use merge_sets::MergeSets;
use physical::Physical;
use slots::Slots;
use stores::Stores;

/// Allocates functions for one target. Reusing it saves working out the target's tables again.
#[derive(Debug)]
pub struct Allocator {
    target: &'static Target,
    machines: Vec<Machine>,
}

impl Allocator {
    /// An allocator for `target`.
    pub fn new(target: &'static Target) -> Self {
        Self { target, machines: Vec::new() }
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
        let machine = self.machine(&function.setup);
        let cfg = Cfg::new(function);
        let physical = Physical::new(function, machine, &cfg);
        let ssa = ssa::import(function, machine, &cfg, &physical)?;
        let liveness = Liveness::new(&ssa, &cfg);
        let cx = &Context { function, machine, cfg, physical, ssa, liveness };

        let plan = spill::spill(cx)?;
        let ranges = ranges::live_ranges(cx);
        let slots = Slots::assign(cx, &plan, &ranges)?;
        let stores = Stores::place(cx, &plan, &slots);
        let sets = MergeSets::new(ranges, merge_sets::register_affinities(cx), cx.ssa.max_lanes);
        let colouring = colour::colour(cx, &plan, &slots, &sets)?;
        emit::emit(cx, &Decisions { plan, slots, stores, colouring })
    }

    fn machine(&mut self, setup: &Setup) -> &mut Machine {
        let known = self.machines.iter().position(|machine| machine.setup == *setup);
        let position = known.unwrap_or_else(|| {
            self.machines.push(Machine::new(self.target, setup));
            self.machines.len() - 1
        });
        &mut self.machines[position]
    }
}
