//! Takes a function through the phases.

use core::borrow::BorrowMut;

use super::analyse::{Analyser, Context, Memo, every_use_is_defined, pressure, validate_setup};
use super::edits::Edits;
use super::events::Events;
use super::machine::Machine;
use super::phases::Phases;
use super::spill::Plan;
use super::techniques::{Technique, Techniques};
use super::threads::{Limits, blame_budget, set_aside};
use super::write::write;
use crate::ir::{Allocation, Function};
use crate::prelude::*;
use crate::tables::{Setup, Target, Traits};
use crate::{Error, ErrorKind};

/// For a function with more instructions, memory is given back as soon as it can be. Taking it
/// again costs little beside the work.
const MOST_KEPT: usize = 1 << 14;

/// Allocates functions for one target. Reusing it saves memory, and working out the target's tables
/// again.
#[derive(Debug)]
pub struct Allocator {
    target: &'static Target,
    techniques: Techniques,
    machines: Vec<(Machine, Memo)>,
    workspace: Box<Workspace>,
}

#[derive(Debug, Default)]
struct Workspace {
    analyser: Analyser,
    phases: Phases,
}

/// Makes a result of the edits.
trait Finish<T>: FnMut(&Context, &Plan, &Edits) -> Result<T, Error> {}
impl<T, F: FnMut(&Context, &Plan, &Edits) -> Result<T, Error>> Finish<T> for F {}

impl Allocator {
    /// An allocator for `target`.
    pub fn new(target: &'static Target) -> Self {
        Self {
            target,
            techniques: Techniques::default(),
            machines: Vec::new(),
            workspace: Box::default(),
        }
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
        self.fit_frame(function, write)
    }

    /// The same, with the reasons.
    #[cfg(feature = "cli")]
    pub(crate) fn explain(
        &mut self,
        function: &Function,
    ) -> Result<super::explain::Explanation, Error> {
        self.fit_frame(function, super::explain::explain)
    }

    /// Gives the result to `read` as [`Events`]. A use with no def is a mistake here.
    pub(crate) fn allocate_strictly(
        &mut self,
        function: &Function,
        mut read: impl FnMut(&Events),
    ) -> Result<(), Error> {
        let machine = self.scan(function)?;
        self.run(machine, function, true, |cx: &Context, _: &Plan, edits: &Edits| {
            read(&Events { cx, edits });
            Ok(())
        })
    }

    /// Only the result tells whether the frame is so large that its prologue takes registers.
    fn fit_frame<T: BorrowMut<Allocation>>(
        &mut self,
        function: &Function,
        finish: impl Finish<T> + Copy,
    ) -> Result<T, Error> {
        let (result, setup) = (self.with_whole_wave(function, finish)?, &function.setup);
        if setup.scratch_for(result.borrow().slot_bytes()).all(|it| setup.reserved.contains(&it)) {
            return Ok(result);
        }
        let mut function = function.clone();
        function.setup.reserved.extend(setup.frame_scratch.iter().map(|scratch| scratch.reg));
        self.with_whole_wave(&function, finish)
    }

    fn with_whole_wave<T: BorrowMut<Allocation>>(
        &mut self,
        function: &Function,
        finish: impl Finish<T>,
    ) -> Result<T, Error> {
        let machine = self.scan(function)?;
        if self.workspace.analyser.scanner.traits.contains(Traits::WHOLE_WAVE_BEGIN)
            && let Some((function, whole_wave)) =
                set_aside(function, &mut self.machines[machine].0)?
        {
            let machine = self.scan(&function)?;
            let mut result = self.run(machine, &function, false, finish)?;
            result.borrow_mut().whole_wave = whole_wave;
            return Ok(result);
        }
        self.run(machine, function, false, finish)
    }

    /// Validates the function, and returns the position of its machine.
    fn scan(&mut self, function: &Function) -> Result<usize, Error> {
        let position = self.machine(&function.setup)?;
        let (machine, memo) = &mut self.machines[position];
        self.workspace.analyser.scanner.scan(machine, memo, function)?;
        Ok(position)
    }

    fn machine(&mut self, setup: &Setup) -> Result<usize, Error> {
        self.machines.retain(|(_, memo)| !memo.is_overgrown());
        if let Some(known) = self.machines.iter().position(|(machine, _)| *machine.setup == *setup)
        {
            return Ok(known);
        }
        validate_setup(self.target, setup)?;
        self.machines
            .push((Machine::new(self.target, setup, self.techniques), Memo::new(self.target)));
        Ok(self.machines.len() - 1)
    }

    /// For the function that has just been scanned.
    fn run<T>(
        &mut self,
        machine: usize,
        function: &Function,
        is_strict: bool,
        finish: impl Finish<T>,
    ) -> Result<T, Error> {
        let (machine, memo) = &mut self.machines[machine];
        self.workspace.phases.is_frugal = function.insts.len() > MOST_KEPT;
        let result = self.workspace.run(machine, memo, function, is_strict, finish);
        if self.workspace.phases.is_frugal {
            *self.workspace = Workspace::default();
        }
        result.map_err(|error| blame_budget(self.target, &function.setup, error))
    }
}

impl Workspace {
    fn run<T>(
        &mut self,
        machine: &mut Machine,
        memo: &mut Memo,
        function: &Function,
        is_strict: bool,
        mut finish: impl Finish<T>,
    ) -> Result<T, Error> {
        let Self { analyser, phases } = self;
        analyser.analyse(machine, memo, function)?;
        if is_strict && analyser.importer.reads_unwritten() {
            every_use_is_defined(function)?;
        }
        if phases.is_frugal {
            analyser.shed();
        }
        if !machine.setup.occupancy.is_empty() {
            return self.with_few_registers(machine, memo, function, finish);
        }
        analyser.lend(machine, memo, function, |cx| {
            phases.spill(cx)?;
            phases.assign_and_edit(cx)?;
            finish(cx, &phases.plan, &phases.edits)
        })
    }

    /// Where fewer registers mean more waves, allows as few as is worthwhile.
    fn with_few_registers<T>(
        &mut self,
        machine: &Machine,
        memo: &Memo,
        function: &Function,
        mut finish: impl Finish<T>,
    ) -> Result<T, Error> {
        let Self { analyser, phases } = self;
        let mut limits = Limits::new(
            machine,
            function,
            &analyser.lend(machine, memo, function, pressure::peaks),
        );
        loop {
            let attempt =
                analyser.lend(&machine.without(limits.withheld()), memo, function, |cx| {
                    phases.spill(cx)?;
                    if limits.revise(Some(&phases.plan.slots.slots)) {
                        return Ok(None);
                    }
                    phases.assign_and_edit(cx)?;
                    let needs_more = limits.revise(Some(&phases.edits.slots));
                    (!needs_more).then(|| finish(cx, &phases.plan, &phases.edits)).transpose()
                });
            match attempt {
                Ok(Some(result)) => return Ok(result),
                Err(error)
                    if matches!(error.kind, ErrorKind::Internal(_)) || !limits.revise(None) =>
                {
                    return Err(error);
                }
                _ => {}
            }
        }
    }
}
