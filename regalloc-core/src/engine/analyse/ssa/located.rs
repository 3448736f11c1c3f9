//! The operands that an instruction only locates, as a stack map does.
//!
//! Each has a port, behind the others that read, which takes no unit. Its value lives through the
//! step wherever it is. The port of a *root* is written too: the value is put in the result's slot
//! ahead of the step, unless the two share that, and the result has no register until it is read.

use super::form::Ssa;
use super::records::{NextUse, Port, Step, StepId, Value, ValueFlags};

/// How many located uses are looked past. The bound keeps spilling linear.
const LOOK_AHEAD: usize = 32;

impl Ssa {
    #[inline]
    pub fn located(&self, step: &Step) -> impl Iterator<Item = &Port> + Clone {
        let ports = if self.locating.is_empty() { &[] } else { self.ports_of(step) };
        ports.iter().filter(|port| port.is_located)
    }

    #[inline]
    pub fn locates(&self, step: &Step) -> bool {
        self.located(step).next().is_some()
    }

    /// The lanes whose values a step locates and leaves as they are.
    #[inline]
    pub fn observed(&self, step: &Step) -> impl Iterator<Item = usize> + Clone {
        let lanes = self.located(step).filter(|it| !it.is_written()).map(|it| it.reads().start);
        lanes.filter(|&lane| self.lanes[lane].value.is_defined())
    }

    /// The lane that each root of a step reads, and the one that it writes.
    #[inline]
    pub fn roots(&self, step: &Step) -> impl Iterator<Item = [usize; 2]> {
        self.located(step)
            .filter(|it| it.is_written())
            .map(|it| [it.reads().start, it.writes().start])
    }

    /// The value and the result of every root, with its step.
    pub fn all_roots(&self) -> impl Iterator<Item = (StepId, [Value; 2])> {
        self.locating.iter().flat_map(move |&step| {
            self.roots(self.step(step))
                .map(move |lanes| (step, lanes.map(|it| self.lanes[it].value)))
        })
    }

    /// The first use from `next` on that wants a value in a register.
    #[inline]
    pub fn next_need(&self, value: Value, mut next: NextUse) -> NextUse {
        for _ in 0..if self.locating.is_empty() { 0 } else { LOOK_AHEAD } {
            let ports = next.step().map_or(&[][..], |step| self.ports_of(self.step(step)));
            match ports.iter().find(|port| self.values_in(port.reads()).any(|it| it == value)) {
                Some(port) if port.is_located => next = self.lanes[port.reads().start].next_use,
                _ => break,
            }
        }
        next
    }

    /// A located value must be somewhere, so it is stored even if it could be made again.
    pub(crate) fn give_located_values_a_place(&mut self) {
        let remade = ValueFlags::RECIPE | ValueFlags::DERIVABLE | ValueFlags::COVERED;
        if self.locating.is_empty() {
            return;
        }
        for port in self.ports.iter().filter(|it| it.is_located) {
            self.values[self.lanes[port.reads().start].value].flags -= remade;
            for result in &self.lanes[port.writes()] {
                let width = &mut self.values[result.value].width;
                *width = port.bytes.max(*width);
                self.widest[port.bank] = self.widest[port.bank].max(*width);
            }
        }
    }
}
