//! The operands that an instruction only locates, as a stack map does.
//!
//! Each has a port, behind the others that read, which takes no unit. Its value lives through the
//! step wherever it is. The port of a *root* is written too: the value is put in the result's slot
//! ahead of the step, unless the two share that, and the result has no register until it is read.
//! A root that reads nothing is *found* in its slot.

use super::form::Ssa;
use super::records::{Def, NextUse, Port, PortId, Step, StepId, Value, ValueFlags};
use crate::ir::{Flags, Function, InstId, RegOperand, Register};
use crate::tables::{Target, Traits};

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

    /// Whether a value is found in a slot that is not the allocator's to write.
    pub fn is_at_home(&self, value: Value) -> bool {
        let Def::Step(step) = self.values[value].def() else { return false };
        let is_it = |[read, written]: [usize; 2]| {
            self.lanes[written].value == value && !self.lanes[read].value.is_defined()
        };
        self.roots(self.step(step)).any(is_it)
    }

    /// The instruction whose constant a located port stands for.
    pub fn located_constant(&self, port: PortId) -> Option<InstId> {
        let found = self.located_constants.binary_search_by_key(&port, |it| it.0);
        found.ok().map(|it| self.located_constants[it].1)
    }

    /// Has the located uses that allow it name a constant's instruction, and not read its result.
    fn name_constants(&mut self, target: &Target, function: &Function) {
        for position in 0..self.locating.len() {
            let operands = function.insts[self.step(self.locating[position]).inst()].operands;
            for operand in operands.range() {
                let allows =
                    |it: &RegOperand| it.flags.contains(Flags::LOCATED | Flags::OR_CONSTANT);
                let id = self.port_of[operand];
                if function.operands[operand].as_reg().is_some_and(allows)
                    && let Some(inst) = self.constant_at(target, function, &self.ports[id])
                {
                    self.lanes[self.ports[id].reads().start].value = Value::UNDEFINED;
                    self.located_constants.push((id, inst));
                }
            }
        }
    }

    /// The instruction that makes all that a port reads, from numbers alone.
    fn constant_at(&self, target: &Target, function: &Function, port: &Port) -> Option<InstId> {
        let (value, kinds) = (self.read(port, 0), ValueFlags::RECIPE | ValueFlags::ADDRESS);
        let is_constant = self.values[value].flags & kinds == ValueFlags::RECIPE;
        let inst = (is_constant && !port.is_written()).then(|| self.recipe(value).inst)?;
        let result = function.operands_of(inst).first()?.as_reg()?;
        let Register::Virtual(vreg) = result.reg else { return None };
        let whole = &target.regs[target.classes[function.vregs[vreg].class].regs[0]];
        let is_whole = result.sub.is_none() && whole.lanes == 1 && port.bytes <= whole.bytes;
        (is_whole && !function.insts[inst].traits.contains(Traits::LOADS)).then_some(inst)
    }

    /// Any other located value must be somewhere, so it is stored even if it could be made again.
    pub(crate) fn give_located_values_a_place(&mut self, target: &Target, function: &Function) {
        let remade = ValueFlags::RECIPE | ValueFlags::DERIVABLE | ValueFlags::COVERED;
        if self.locating.is_empty() {
            return;
        }
        self.name_constants(target, function);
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
