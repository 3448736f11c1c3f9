//! The work for one pipeline, which LLVM builds for each module and runs on one thread.

use regalloc_shim::{self as llvm, Names, Outcome};

use super::export::Export;
use super::failure::Failure;
use super::import::Import;
use super::numbers::Numbers;
use super::options::Options;
use super::{debug, target_info};
use crate::bridge::Output;
use crate::prelude::FxHashSet;
use crate::tables::{HandOff, Target};
use crate::{Allocator, Checker};

pub struct Pipeline {
    target: &'static Target,
    hand_off: &'static HandOff,
    pub names: Names,
    /// Made for the first function, and again after a panic has taken it away.
    engine: Option<Engine>,
    seen_undescribed: FxHashSet<u32>,
}

struct Engine {
    numbers: Numbers,
    allocator: Allocator,
    checker: Checker<'static>,
}

impl Pipeline {
    pub fn new(target: &'static Target, hand_off: &'static HandOff) -> Self {
        let (names, seen_undescribed) = Default::default();
        Self { target, hand_off, names, engine: None, seen_undescribed }
    }

    pub fn allocate(
        &mut self,
        input: &llvm::Function,
        options: &Options,
    ) -> Result<Outcome, Failure> {
        options.admit_cpu(&input.facts)?;
        let mut engine = self.engine.take().unwrap_or_else(|| Engine {
            numbers: Numbers::new(self.target, &self.names),
            allocator: Allocator::new(self.target),
            checker: Checker::new(self.target),
        });
        let outcome = self.run(&mut engine, input, options);
        self.engine = Some(engine);
        outcome
    }

    fn run(
        &mut self,
        Engine { numbers, allocator, checker }: &mut Engine,
        input: &llvm::Function,
        options: &Options,
    ) -> Result<Outcome, Failure> {
        let (target, names) = (self.target, &self.names);
        let (mut function, outline) = Import { target, numbers, names, input }.function()?;
        if let Some(most) = options.max_registers {
            function.setup.limit_registers(target, most);
        }
        let allocation = allocator.allocate(&function)?;
        if options.checks {
            checker.check(&function, &allocation)?;
        }

        let (function, allocation, outline) = (&function, &allocation, &outline);
        let output = Output::new(target, function, allocation);
        let export = Export::new(numbers, input, (function, outline), allocation, output);
        let mut outcome = export.write(&debug::statements(checker, &export)?)?;
        outcome.target_info = target_info::amended(self.hand_off, &output, &input.facts)?;

        let insts = input.insts.iter().zip(&function.insts);
        let lacking = insts.filter(|(_, inst)| inst.opcode.is_none()).map(|(it, _)| it.opcode);
        outcome.undescribed = lacking.filter(|&it| self.seen_undescribed.insert(it)).collect();
        Ok(outcome)
    }
}
