//! Drops the zero extensions of values whose upper bytes are zero already.
//!
//! An instruction selector sees one block at a time, and must extend whatever comes from another.
//! Here every def is in view, so such an extension is only a copy, and copies are free.
//!
//! ```text
//!     %1 = ADD32rr ...               writing 32 bits clears the other 32
//!     %2 = phi %1, ...
//!     %3 = MOV32rr %2                %3 is %2, read at 64 bits
//! ```

use super::{Def, Ssa, StepId, Value};
use crate::engine::cfg::Cfg;
use crate::engine::machine::Machine;
use crate::ir::{Function, Span};
use crate::prelude::*;
use crate::tables::{OpcodeInfo, Traits};

/// Stands for a value of which no byte is known to be zero.
const ALL_BYTES: u8 = u8::MAX;

/// Makes the result of each needless extension an alias of its source. Returns whether any was.
pub(super) fn drop_needless(
    (function, machine, cfg): (&Function, &Machine, &Cfg),
    ssa: &mut Ssa,
    phis: &[Value],
    alias: &mut [Value],
) -> bool {
    let mut finder = Finder { function, machine, cfg, ssa, of_phi: Vec::new() };
    let steps = (0..finder.ssa.steps.items.len()).map(StepId::new);
    let mut extensions: Vec<_> = steps.filter_map(|step| finder.extension(step)).collect();
    if extensions.is_empty() {
        return false;
    }
    finder.solve_phis(phis);
    extensions.retain(|extension| finder.significant(extension.source) <= extension.bytes);
    for extension in &extensions {
        finder.extend_defs(extension.source);
    }
    for &Extension { step, source, result, .. } in &extensions {
        alias[result] = source;
        ssa.remove_step(step);
    }
    !extensions.is_empty()
}

struct Extension {
    step: StepId,
    source: Value,
    result: Value,
    /// How many of the source's bytes it keeps.
    bytes: u8,
}

struct Finder<'a> {
    function: &'a Function,
    machine: &'a Machine,
    cfg: &'a Cfg,
    ssa: &'a mut Ssa,
    /// The significant bytes of each phi, and 0 once its defs have been extended.
    of_phi: Vec<u8>,
}

impl Finder<'_> {
    #[inline]
    fn opcode(&self, step: StepId) -> Option<&'static OpcodeInfo> {
        let inst = &self.function.insts[self.ssa.step(step).sole_instruction()?];
        Some(&self.machine.target.opcodes[inst.opcode?])
    }

    #[inline]
    fn extension(&self, step: StepId) -> Option<Extension> {
        let [from, to] = self.ssa.ports_of(step) else { return None };
        let inst = self.function.insts.get(self.ssa.step(step).insts.range().start)?;
        let is_plain = inst.traits & (Traits::EXTENDS | Traits::UNIQUE) == Traits::EXTENDS
            && inst.operands.len() == 2
            && self.ssa.step(step).is_single_instruction()
            && self.machine.constraints[from.constraint].shape.offset == 0
            && !to.is_read();
        match (self.ssa.reads(from), self.ssa.writes(to)) {
            (&[source], &[result]) if is_plain => {
                Some(Extension { step, source, result, bytes: from.bytes })
            }
            _ => None,
        }
    }

    /// Starts from the hope that phis add nothing, so that loops do not stand in the way.
    fn solve_phis(&mut self, phis: &[Value]) {
        self.of_phi = vec![0; self.ssa.values.len()];
        let mut changed = true;
        while core::mem::take(&mut changed) {
            for &phi in phis {
                if self.of_phi[phi] != ALL_BYTES {
                    let widest =
                        self.ssa.inputs(self.cfg, phi).iter().map(|&v| self.significant(v));
                    let widest = widest.max().unwrap_or(ALL_BYTES);
                    changed |= core::mem::replace(&mut self.of_phi[phi], widest) != widest;
                }
            }
        }
    }

    /// How many low bytes of a value may be other than zero, if its defs are extended where needed.
    fn significant(&self, value: Value) -> u8 {
        match self.ssa.values[value].def {
            Def::Nowhere => ALL_BYTES,
            Def::Phi(_) => self.of_phi[value],
            Def::Step(step) => self.written_by(step, value).unwrap_or(ALL_BYTES),
        }
    }

    fn written_by(&self, step: StepId, value: Value) -> Option<u8> {
        if let Some(extension) = self.extension(step) {
            return Some(extension.bytes);
        }
        let opcode = self.opcode(step)?;
        let inst = &self.function.insts[self.ssa.step(step).insts.range().start];
        let is_first_operand = inst.operands.range().next().is_some_and(|first| {
            let port = &self.ssa.ports[self.ssa.port_of[first]];
            self.ssa.writes(port) == [value] && !port.updates
        });
        opcode.operands.first().filter(|_| is_first_operand)?.class(self.machine.setup.mode)?;
        let constraint = &self.machine.constraints
            [self.ssa.ports[self.ssa.port_of[inst.operands.range().start]].constraint];
        let reg = &self.machine.target.regs[constraint.reg_at(constraint.order[0])];
        let can_extend = opcode.extended.is_some()
            && self.ssa.values[value].recipe.is_none()
            && constraint.whole_bank;
        (reg.offset == 0
            && !opcode.traits.contains(Traits::MAY_NOT_WRITE)
            && (reg.clears || can_extend))
            .then_some(reg.bytes)
    }

    /// Gives the extended form to each def that reaches `value` and has one.
    fn extend_defs(&mut self, value: Value) {
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            match self.ssa.values[value].def {
                Def::Step(step) => {
                    let has_form =
                        self.opcode(step).is_some_and(|opcode| opcode.extended.is_some());
                    self.ssa.steps.items[step].is_extended = has_form;
                }
                _ if core::mem::take(&mut self.of_phi[value]) == 0 => {}
                _ => pending.extend(self.ssa.inputs(self.cfg, value)),
            }
        }
    }
}

impl Ssa {
    /// Leaves a step with no instruction and no ports.
    fn remove_step(&mut self, id: StepId) {
        let step = &mut self.steps.items[id];
        for port in &mut self.ports[step.ports.range()] {
            (port.reads, port.writes) = (Span::default(), Span::default());
        }
        let (inst, port) = (step.insts.range().end, step.ports.range().end);
        (step.insts, step.ports) = (Span::new(inst, inst), Span::new(port, port));
    }
}
