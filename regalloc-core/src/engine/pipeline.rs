//! Takes a function through the phases, as it is given.

use super::analyse::ssa::{RUN_LANES, TupleSteps};
use super::analyse::{Analyser, Context, Memo, pressure, validate_setup};
use super::assign::Effort;
use super::attempts::{Finish, Outcome, Search};
use super::machine::Machine;
use super::phases::Phases;
use super::techniques::{Technique, Techniques};
use super::threads::{Peak, blame_budget, copies_are_dear, spills_masked_bank};
use crate::ir::Function;
use crate::prelude::*;
use crate::tables::{Setup, Target, Traits};
use crate::{Error, ErrorKind};

/// For a function with more instructions, memory is given back as soon as it can be. Taking it
/// again costs little beside the work.
const MOST_KEPT: usize = 1 << 14;

/// It holds one function at a time, for which [`Self::scan`], [`Self::analyse`] and [`Self::decide`]
/// must be called in that order.
#[derive(Debug)]
pub(super) struct Pipeline {
    pub target: &'static Target,
    pub techniques: Techniques,
    machines: Vec<(Machine, Memo)>,
    /// The position of the function's machine.
    current: usize,
    workspace: Box<Workspace>,
}

#[derive(Debug, Default)]
struct Workspace {
    analyser: Analyser,
    /// For each bank, on a machine where the choice of banks or of their sizes depends on them.
    peaks: Vec<Peak>,
    phases: Phases,
}

impl Pipeline {
    pub fn new(target: &'static Target, techniques: Techniques) -> Self {
        Self { target, techniques, machines: Vec::new(), current: 0, workspace: Box::default() }
    }

    /// Validates the function, and returns the traits that any of its instructions has.
    pub fn scan(&mut self, function: &Function) -> Result<Traits, Error> {
        self.current = self.find_machine(&function.setup)?;
        let ((machine, memo), scanner) =
            (&mut self.machines[self.current], &mut self.workspace.analyser.scanner);
        scanner.scan(machine, memo, function)?;
        Ok(scanner.traits)
    }

    #[inline]
    pub fn analyse(&mut self, function: &Function) -> Result<(), Error> {
        self.analyse_with(function, true)
    }

    /// The steps that tuples get depend on the pressure, so there may be more than one round.
    fn analyse_with(&mut self, function: &Function, may_add_steps: bool) -> Result<(), Error> {
        let (machine, memo) = &mut self.machines[self.current];
        let Workspace { analyser, peaks, phases } = &mut *self.workspace;
        let mut steps = TupleSteps {
            for_copies: may_add_steps && self.techniques.has(Technique::Gathering),
            for_runs: false,
        };
        peaks.clear();
        loop {
            let result = analyser.analyse(machine, memo, function, steps);
            result.map_err(|error| blame_budget(self.target, &function.setup, error))?;
            if machine.setup.occupancy.is_empty() && machine.forms.crossing.is_none() {
                break;
            }
            let tried = steps;
            analyser.lend(machine, memo, function, |cx| {
                *peaks = pressure::peaks(cx);
                steps.for_copies &= !copies_are_dear(&cx.machine.setup, peaks);
                steps.for_runs |= may_add_steps
                    && spills_masked_bank(cx.machine, peaks)
                    && cx.widest_masked_tuple() > RUN_LANES;
            });
            if steps == tried {
                break;
            }
        }
        phases.is_frugal = function.insts.len() > MOST_KEPT;
        if phases.is_frugal {
            analyser.shed();
        }
        Ok(())
    }

    pub fn prepare(&mut self, function: &Function) -> Result<(), Error> {
        self.scan(function)?;
        self.analyse(function)
    }

    /// Spills, assigns and edits, and has `finish` make a result of that.
    pub fn decide<T>(
        &mut self,
        function: &Function,
        mut finish: impl Finish<T>,
    ) -> Result<Outcome<T>, Error> {
        match self.decide_once(function, &mut finish) {
            // A step that was added for a tuple's sake may be the one that does not fit.
            Err(error)
                if matches!(error.kind, ErrorKind::Conflict(_)) && self.machine().has_masks() =>
            {
                self.scan(function)?;
                self.analyse_with(function, false)?;
                self.decide_once(function, &mut finish)
            }
            outcome => outcome,
        }
    }

    fn decide_once<T>(
        &mut self,
        function: &Function,
        finish: &mut impl Finish<T>,
    ) -> Result<Outcome<T>, Error> {
        let (machine, memo) = &self.machines[self.current];
        let Workspace { analyser, peaks, phases } = &mut *self.workspace;
        let outcome = match machine.setup.occupancy.is_empty() {
            true => analyser.lend(machine, memo, function, |cx| {
                let recolours = cx.uses(Technique::Recolouring);
                phases.spill(cx, &[])?;
                phases.assign_and_edit(cx, Effort { plans_everything: false, recolours })?;
                Ok(Outcome {
                    result: finish(cx, &phases.plan, &phases.edits)?,
                    added: 0.0,
                    executed: 0.0,
                })
            }),
            false => Search { machine, memo, function, analyser, phases, finish, planned: None }
                .run(peaks),
        };
        if self.workspace.phases.is_frugal {
            *self.workspace = Workspace::default();
        }
        outcome.map_err(|error| blame_budget(self.target, &function.setup, error))
    }

    /// Brings back the analysis of a function that has been decided, if it was given up.
    pub fn recall(&mut self, function: &Function) -> Result<&mut Self, Error> {
        if function.insts.len() > MOST_KEPT {
            self.prepare(function)?;
        }
        Ok(self)
    }

    /// Shows `look` the analysed function and its peaks, on a machine that has use for those.
    #[inline]
    pub fn inspect<T>(
        &mut self,
        function: &Function,
        look: impl FnOnce(&Context, &[Peak]) -> Option<T>,
    ) -> Option<T> {
        let (Workspace { analyser, peaks, .. }, (machine, memo)) =
            (&mut *self.workspace, &self.machines[self.current]);
        (!peaks.is_empty()).then(|| analyser.lend(machine, memo, function, |cx| look(cx, peaks)))?
    }

    /// The same on any machine, and without the peaks.
    pub fn look<T>(&mut self, function: &Function, look: impl FnOnce(&Context) -> T) -> T {
        let (machine, memo) = &self.machines[self.current];
        self.workspace.analyser.lend(machine, memo, function, look)
    }

    pub fn peaks(&self) -> &[Peak] {
        &self.workspace.peaks
    }

    /// Whether the analysed function may read a variable before it has been written.
    pub fn reads_unwritten(&self) -> bool {
        self.workspace.analyser.reads_unwritten
    }

    pub fn machine(&mut self) -> &mut Machine {
        &mut self.machines[self.current].0
    }

    fn find_machine(&mut self, setup: &Setup) -> Result<usize, Error> {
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
}
