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

use super::flows::{Flow, settle};
use super::simplify::resolve;
use super::{Def, Ssa, StepId, Value};
use crate::engine::cfg::Cfg;
use crate::engine::machine::Machine;
use crate::engine::patterns::Notes;
use crate::ir::{Function, Span};
use crate::prelude::*;
use crate::tables::{OpcodeInfo, Traits};

/// Stands for a value of which no byte is known to be zero.
const ALL_BYTES: u8 = u8::MAX;

/// Makes the result of each needless extension an alias of its source. Returns whether any was.
pub(super) fn drop_needless(
    (function, machine, cfg): (&Function, &Machine, &Cfg),
    ssa: &mut Ssa,
    alias: &mut [Value],
) -> bool {
    let steps = ssa.steps_with(Notes::EXTENDS).into_iter();
    let mut finder = Finder { function, machine, cfg, ssa, known: Vec::new() };
    let mut extensions: Vec<_> = steps.filter_map(|step| finder.extension(step)).collect();
    if extensions.is_empty() {
        return false;
    }
    extensions.iter_mut().for_each(|it| it.source = resolve(alias, it.source));
    finder.solve(extensions.iter().map(|extension| extension.source).collect());
    extensions.retain(|extension| finder.known[extension.source] <= extension.bytes);
    for extension in &extensions {
        finder.extend_defs(extension.source);
    }
    for &Extension { step, source, result, .. } in &extensions {
        alias[result] = source;
        ssa.remove_step(step);
        ssa.tidy(step, &machine.constraints);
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
    /// How many low bytes of a value may be other than zero, if its defs are extended where needed.
    /// It is 0 for a value that no extension depends on, and once its defs have been extended.
    known: Vec<u8>,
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
        let is_plain = self.ssa.step_notes[step].contains(Notes::EXTENDS)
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

    /// Looks at the `pending` values and all that reaches them through phis. Starts from the hope
    /// that phis add nothing, so that loops do not stand in the way.
    fn solve(&mut self, mut pending: Vec<Value>) {
        self.known = vec![0; self.ssa.values.len()];
        let mut flows: Vec<Flow> = Vec::new();
        while let Some(value) = pending.pop() {
            self.known[value] = match self.ssa.values[value].def {
                _ if self.known[value] != 0 => continue,
                Def::Nowhere => ALL_BYTES,
                Def::Step(step) => self.written_by(step, value).unwrap_or(ALL_BYTES),
                Def::Phi(_) => {
                    pending.extend(self.ssa.inputs(self.cfg, value));
                    flows.extend(self.ssa.inflows(self.cfg, value));
                    1
                }
            };
        }
        flows.reverse();
        settle(self.known.len(), &flows, |flow| {
            let (arriving, bytes) = (self.known[flow.from], &mut self.known[flow.to]);
            core::mem::replace(bytes, arriving.max(*bytes)) < arriving
        });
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
                _ if core::mem::take(&mut self.known[value]) == 0 => {}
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
