//! Restores what a step says of its ports, after they have been changed.

use smallvec::SmallVec;

use super::{Ssa, StepId, Value};
use crate::engine::machine::{Constraints, FixedId};
use crate::engine::patterns::Notes;
use crate::ir::Span;
use crate::prelude::*;

impl Ssa {
    /// The steps that were imported with any of `notes`.
    pub(super) fn steps_with(&self, notes: Notes) -> Vec<StepId> {
        let (mut steps, mut count) = (vec![StepId::default(); self.step_notes.len()], 0);
        // Every step is written and only some are kept, which saves an unpredictable branch.
        for (step, its_notes) in self.step_notes.iter().enumerate() {
            steps[count] = StepId::new(step);
            count += usize::from(its_notes.intersects(notes));
        }
        steps.truncate(count);
        steps
    }

    /// Puts the step's reads side by side and its writes behind them, and sees whether it is plain.
    #[inline(never)]
    pub(super) fn tidy(&mut self, id: StepId, constraints: &Constraints) {
        let step = &mut self.steps.items[id];
        let (ports, start) = (&mut self.ports[step.ports.range()], step.reads.range().start);
        let old = SmallVec::<[Value; 16]>::from_slice(&self.lanes[start..step.writes.range().end]);
        let mut end = start;
        let mut relocate = |lanes: &mut Span| {
            let first = end;
            for lane in lanes.range() {
                self.lanes[end] = old[lane - start];
                end += 1;
            }
            *lanes = Span::new(first, end);
            end
        };
        let first_write = ports.iter_mut().fold(start, |_, port| relocate(&mut port.reads));
        ports.iter_mut().for_each(|port| _ = relocate(&mut port.writes));
        (step.reads, step.writes) = (Span::new(start, first_write), Span::new(first_write, end));
        let reads = &self.lanes[step.reads.range()];
        step.is_plain = step.kind.executes()
            && step.fixed == FixedId::NONE
            && step.writes.len() <= 1
            && ports.iter().all(|port| constraints[port.constraint].whole_bank && !port.early)
            && are_defined_and_distinct(reads);
    }

    /// Changes the value at a position of `lanes`.
    pub(super) fn replace_lane(&mut self, lane: usize, value: Value) {
        self.lanes[lane] = value;
        let steps = &mut self.steps.items;
        let owner = steps.partition_point(|step| step.reads.range().start <= lane) - 1;
        let step = &mut steps[owner];
        step.is_plain = step.is_plain && are_defined_and_distinct(&self.lanes[step.reads.range()]);
    }
}

fn are_defined_and_distinct(values: &[Value]) -> bool {
    values.iter().enumerate().all(|(at, value)| value.is_defined() && !values[..at].contains(value))
}
