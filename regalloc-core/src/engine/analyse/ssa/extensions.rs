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

use super::flows::Flows;
use super::form::Ssa;
use super::phis::resolve;
use super::records::{Def, StepFlags, StepId, Value};
use crate::engine::analyse::cfg::Cfg;
use crate::engine::collections::{Partition, Refill};
use crate::engine::machine::Machine;
use crate::ir::{Flags, Function, Operand, Span};
use crate::prelude::*;
use crate::tables::{OpcodeInfo, Traits};

/// Stands for a value of which no byte is known to be zero.
const ALL_BYTES: u8 = u8::MAX;

type Input<'a> = (&'a Function, &'a Machine, &'a Cfg);

#[derive(Debug, Default)]
pub(super) struct Extensions {
    /// In order.
    found: Vec<Extension>,
    /// How many low bytes of a value may be other than zero, if its defs are extended where needed.
    /// It is 0 for a value that no extension depends on, and once its defs have been extended.
    known: Vec<u8>,
    pending: Vec<Value>,
}

#[derive(Clone, Copy, Debug)]
struct Extension {
    step: StepId,
    source: Value,
    result: Value,
    /// How many of the source's bytes it keeps.
    bytes: u8,
}

impl Extensions {
    /// Makes the result of each needless extension an alias of its source. Returns whether any was.
    pub fn drop_needless(
        &mut self,
        input: Input,
        ssa: &mut Ssa,
        steps: impl Iterator<Item = StepId>,
        aliases: &mut Partition,
        flows: &mut Flows,
    ) -> bool {
        self.found.refill_from(steps.filter_map(|step| extension(input.1, ssa, step)));
        if self.found.is_empty() {
            return false;
        }
        self.found.iter_mut().for_each(|it| it.source = resolve(aliases, it.source));
        self.solve(input, ssa, flows);
        self.found.retain(|it| self.known[it.source] <= it.bytes);
        self.extend_defs(input, ssa);
        for &Extension { step, source, result, .. } in &self.found {
            aliases.unite(source.index(), result.index());
            let info = &mut ssa.steps.items[step];
            let (lanes, end) = (info.lanes(), info.insts.range().end);
            (info.insts, info.port_count) = (Span::new(end, end), 0);
            ssa.tidy(step, lanes, &input.1.constraints);
        }
        !self.found.is_empty()
    }

    /// Looks at the sources and all that reaches them through phis. Starts from the hope that phis
    /// add nothing, so that loops do not stand in the way.
    fn solve(&mut self, input @ (.., cfg): Input, ssa: &Ssa, flows: &mut Flows) {
        self.known.refill(ssa.values.len(), 0);
        self.pending.refill_from(self.found.iter().map(|it| it.source));
        while let Some(value) = self.pending.pop() {
            self.known[value] = match ssa.values[value].def() {
                _ if self.known[value] != 0 => continue,
                Def::Nowhere => ALL_BYTES,
                Def::Step(step) => match self.found.binary_search_by_key(&step, |it| it.step) {
                    Ok(position) => self.found[position].bytes,
                    Err(_) => bytes_written(input, ssa, step, value).unwrap_or(ALL_BYTES),
                },
                Def::Phi => {
                    self.pending.extend(ssa.inputs(cfg, value));
                    ssa.inputs(cfg, value).iter().for_each(|&from| flows.add(from, value));
                    1
                }
            };
        }
        flows.list.reverse();
        flows.settle(self.known.len(), |flow| {
            let (arriving, bytes) = (self.known[flow.from], &mut self.known[flow.to]);
            core::mem::replace(bytes, arriving.max(*bytes)) < arriving
        });
    }

    /// Gives the extended form to each def that reaches a source and has one.
    fn extend_defs(&mut self, input @ (.., cfg): Input, ssa: &mut Ssa) {
        self.pending.refill_from(self.found.iter().map(|it| it.source));
        while let Some(value) = self.pending.pop() {
            match ssa.values[value].def() {
                Def::Step(step) => {
                    let has_form = opcode(input, ssa, step).is_some_and(|it| it.extended.is_some())
                        && !ssa.locates(ssa.step(step));
                    ssa.steps.items[step].flags.set(StepFlags::EXTENDED, has_form);
                }
                _ if core::mem::take(&mut self.known[value]) == 0 => {}
                _ => self.pending.extend(ssa.inputs(cfg, value)),
            }
        }
    }
}

fn opcode((function, machine, _): Input, ssa: &Ssa, step: StepId) -> Option<&'static OpcodeInfo> {
    Some(&machine.target.opcodes[function.insts[ssa.step(step).sole_instruction()?].opcode?])
}

fn extension(machine: &Machine, ssa: &Ssa, id: StepId) -> Option<Extension> {
    let step = ssa.step(id);
    let [from, to] = ssa.ports_of(step) else { return None };
    let is_plain = step.sole_instruction().is_some()
        && machine.constraints[from.constraint].shape.offset == 0
        && (from.read_count, to.read_count, to.write_count) == (1, 0, 1);
    is_plain.then(|| Extension {
        step: id,
        source: ssa.read(from, 0),
        result: ssa.written(to, 0),
        bytes: from.bytes,
    })
}

/// How many bytes of `value` its step writes, if it clears the others or has a form that does.
fn bytes_written(
    input @ (function, machine, _): Input,
    ssa: &Ssa,
    step: StepId,
    value: Value,
) -> Option<u8> {
    let opcode = opcode(input, ssa, step)?;
    let port = &ssa.ports[ssa.port_at(function, ssa.step(step).inst(), 0)?];
    opcode.operands.first()?.class(machine.setup.mode)?;
    let constraint = &machine.constraints[port.constraint];
    let reg = &machine.target.regs[constraint.reg_at(constraint.lowest)];
    let can_extend =
        opcode.extended.is_some() && !ssa.values[value].has_recipe() && constraint.whole_bank;
    (ssa.values_in(port.writes()).eq([value])
        && !port.updates
        && !keeps_the_rest(function.operands_of(ssa.step(step).inst()))
        && reg.offset == 0
        && !opcode.traits.contains(Traits::MAY_NOT_WRITE)
        && (reg.clears || can_extend))
        .then_some(reg.bytes)
}

/// Whether the first operand is a part whose other bytes are said to stay. Its port does not show
/// that if they are undefined.
fn keeps_the_rest(operands: &[Operand]) -> bool {
    let mut defs = operands.iter().filter_map(Operand::as_reg).filter(|it| it.is_def());
    defs.next().is_some_and(|first| {
        first.sub.is_some()
            && !first.flags.contains(Flags::UNDEF)
            && !defs.any(|it| it.reg == first.reg && it.sub.is_none())
    })
}
