//! The work for one pipeline, which LLVM builds for each module and runs on one thread.

use regalloc_shim::{self as llvm, Names, Outcome, Registers};

use super::export::Export;
use super::failure::Failure;
use super::import::Import;
use super::numbers::Numbers;
use super::options::Options;
use super::{debug, learning, target_info};
use crate::bridge::{Output, rescaling, rounds};
use crate::ir::{Allocation, Function};
use crate::tables::Target;
use crate::{Allocator, Checker};

/// A function that has been allocated.
pub struct Sighting<'a> {
    /// The description, or that with what LLVM has added to it.
    pub target: &'static Target,
    /// As the engine saw it.
    pub function: &'a Function,
    /// What the engine made of it.
    pub allocation: &'a crate::ir::Allocation,
    /// As the shim sent it.
    pub input: &'a llvm::Function<'a>,
    /// What the numbers in that stand for.
    pub names: &'a Names,
}

/// Is shown each function that is allocated.
pub type Observer<'o> = &'o mut dyn FnMut(Sighting);

pub struct Pipeline {
    described: &'static Target,
    options: Options,
    pub names: Names,
    /// Made for the first function, and again after a panic has taken it away.
    engine: Option<Engine>,
    /// For the functions that use what only LLVM knows. The others never see it, so that their code
    /// does not depend on their neighbours.
    completed: Option<Engine>,
    /// The last function's features, as LLVM's bits and as sorted names.
    features: (Vec<u64>, Vec<String>),
}

struct Engine {
    numbers: Numbers,
    allocator: Allocator,
    checker: Checker<'static>,
}

impl Engine {
    fn new(target: &'static Target, names: &Names) -> Self {
        let (allocator, checker) = (Allocator::new(target), Checker::new(target));
        Self { numbers: Numbers::new(target, names), allocator, checker }
    }
}

impl Pipeline {
    pub fn new(described: &'static Target, options: Options) -> Self {
        let (names, engine, completed, features) = Default::default();
        Self { described, options, names, engine, completed, features }
    }

    pub fn learn(&mut self, registers: &Registers) {
        let numbers = &self.engine.as_ref().expect("a function has wanted them").numbers;
        let target = learning::completed(numbers, &self.names, registers);
        self.completed = Some(Engine::new(target, &self.names));
    }

    pub fn allocate(
        &mut self,
        input: &llvm::Function,
        observer: Observer,
    ) -> Result<Outcome, Failure> {
        self.options.admit_cpu(&input.facts)?;
        self.name_features(input.facts.features);
        let mut engine =
            self.engine.take().unwrap_or_else(|| Engine::new(self.described, &self.names));
        let outcome = self.run(&mut engine, input, observer);
        let has_missed = engine.numbers.has_missed.take();
        self.engine = Some(engine);
        if !has_missed {
            return outcome;
        }
        let Some(mut engine) = self.completed.take() else {
            return Ok(Outcome { wants_registers: true, ..Outcome::default() });
        };
        let outcome = self.run(&mut engine, input, observer);
        self.completed = Some(engine);
        outcome
    }

    fn name_features(&mut self, bits: &[u64]) {
        if self.features.0 != bits {
            let is_on = |&(at, _): &(usize, &str)| bits[at / 64] >> (at % 64) & 1 != 0;
            let names = self.names.features.lines().enumerate().filter(is_on);
            self.features = (bits.to_vec(), names.map(|(_, name)| name.to_owned()).collect());
            self.features.1.sort_unstable();
        }
    }

    fn run(
        &self,
        Engine { numbers, allocator, checker }: &mut Engine,
        input: &llvm::Function,
        observer: Observer,
    ) -> Result<Outcome, Failure> {
        let (target, names, features) = (numbers.target, &self.names, &self.features.1);
        let (mut function, outline) =
            Import { target, numbers, names, features, input }.function()?;
        if let Some(most) = self.options.max_registers {
            function.limit_registers(target, most);
        }
        let first_round = rounds::first_round(target, &function).filter(|_| !input.is_half_done);
        if let Some(bank) = first_round {
            rounds::hide_other_banks(target, &mut function, bank);
        }
        let is_rescaled = rescaling::confine(target, &mut function);
        let allocation = allocator.allocate(&function)?;
        if is_rescaled {
            refuse_misplaced(target, &allocation, &input.facts)?;
        }
        if self.options.checks {
            checker.check(&function, &allocation)?;
        }

        let (function, allocation, outline) = (&function, &allocation, &outline);
        let output = Output::new(target, function, allocation);
        let export = Export::new(numbers, input, (function, outline), allocation, output);
        let mut outcome = export.write(&debug::statements(checker, &export)?)?;
        let hand_off = target.llvm.as_ref().expect("the triple chose the target by that");
        outcome.target_info = target_info::amended(hand_off, &output, &input.facts)?;
        outcome.is_half_done = first_round.is_some();
        observer(Sighting { target, function, allocation, input, names });
        Ok(outcome)
    }
}

fn refuse_misplaced(
    target: &Target,
    allocation: &Allocation,
    facts: &llvm::Facts,
) -> Result<(), String> {
    let mark = target.llvm.as_ref().and_then(|it| it.rescaled_body);
    let starts_rescaled = facts.attributes.iter().any(|&(name, _)| Some(name) == mark);
    match rescaling::find_misplaced(target, allocation, starts_rescaled) {
        Some(_) => {
            Err("it needs a scalable slot or a swap where its vectors have another size".into())
        }
        None => Ok(()),
    }
}
