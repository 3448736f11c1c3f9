//! Runs the rules, the walks and the proof in their order.

use super::error::CheckError;
use super::model::machine::Machine;
use super::model::subject::Subject;
use super::prove::sharing;
use super::rules::{exclusive, homes, scratch, spill_lanes};
use super::walk::{State, Walk};
use crate::ir::{Allocation, Function};
use crate::tables::Target;

/// Checks one allocation. For many, a [`Checker`] is faster.
pub fn check(
    target: &Target,
    function: &Function,
    allocation: &Allocation,
) -> Result<(), CheckError> {
    Checker::new(target).check(function, allocation)
}

/// Checks allocations for one target, reusing its tables and buffers.
pub struct Checker<'t> {
    pub(crate) machine: Machine<'t>,
    pub(crate) state: State,
}

impl<'t> Checker<'t> {
    /// A checker for `target`.
    pub fn new(target: &'t Target) -> Self {
        Self { machine: Machine::new(target), state: State::default() }
    }

    /// Proves that `allocation` is right for `function`, or reports the first fault found.
    ///
    /// The function itself is trusted: it must be one that the allocator accepts.
    pub fn check(
        &mut self,
        function: &Function,
        allocation: &Allocation,
    ) -> Result<(), CheckError> {
        let subject = &Subject::new(&self.machine, function, allocation);
        let blocks = self.state.reset(subject, 0)?;
        for &block in &blocks {
            Walk::new(subject, &mut self.state, block).finish()?;
        }
        let State { contents, demands, .. } = &mut self.state;
        contents.finish_function(subject);
        demands.prove(subject, contents).map_err(|broken| demands.explain(subject, broken))?;
        spill_lanes::check(subject, &blocks)?;
        exclusive::check(subject, &blocks)?;
        homes::check(subject, &blocks)?;
        scratch::check(subject)?;
        sharing::check(subject, contents, demands.slot_reads())
    }
}
