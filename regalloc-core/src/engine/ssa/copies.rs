//! Copies and undefined values, which need no instruction of their own.
//!
//! Between virtual registers a copy only gives a value another name. A run of copies to or from
//! physical registers becomes one step, so that it is done as one parallel move, with reloads and
//! constants going straight to their place.

use smallvec::SmallVec;

use super::import::Importer;
use super::{Port, StepKind, Value};
use crate::engine::machine::{Shape, Wanted};
use crate::ir::{Flags, InstId, Operand, RegOperand, Register, Span, VReg};
use crate::tables::{RegId, Traits};

impl Importer<'_> {
    /// Returns whether the instruction has been dealt with.
    pub(super) fn absorb_copy(&mut self, id: InstId) -> bool {
        let traits = self.function.insts[id].traits;
        match self.function.operands_of(id) {
            [Operand::Reg(def), Operand::Reg(source), rest @ ..]
                if traits.contains(Traits::COPY) =>
            {
                rest.iter().all(|operand| self.reads_machine_state(operand))
                    && self.is_plain_copy(def, source)
                    && self.copy(id, def, source)
            }
            [Operand::Reg(def)] if traits.contains(Traits::UNDEFINED) => {
                let Register::Virtual(vreg) = def.reg else { return false };
                if !self.variables.updates(vreg, def) {
                    self.assign(vreg, def, core::iter::repeat(Value::UNDEFINED));
                }
                true
            }
            _ => false,
        }
    }

    fn reads_machine_state(&self, operand: &Operand) -> bool {
        operand.as_reg().is_some_and(|operand| {
            matches!(operand.reg, Register::Physical(reg) if !self.machine.is_allocatable(reg))
                && !operand.is_def()
        })
    }

    /// Whether it copies whole lanes, or their low ends, between allocatable places of one bank.
    fn is_plain_copy(&self, def: &RegOperand, source: &RegOperand) -> bool {
        let target = self.machine.target;
        let shape = |operand: &RegOperand| match operand.reg {
            Register::Virtual(vreg) => {
                Some(Shape::of_operand(target, self.function.vregs[vreg].class, operand.sub))
            }
            Register::Physical(reg) => {
                self.machine.is_allocatable(reg).then(|| Shape::of_reg(&target.regs[reg]))
            }
        };
        let (Some(to), Some(from)) = (shape(def), shape(source)) else { return false };
        let updates = matches!(def.reg, Register::Virtual(v) if self.variables.updates(v, def));
        !updates && (to.bank, to.lanes, to.offset, from.offset) == (from.bank, from.lanes, 0, 0)
    }

    fn copy(&mut self, id: InstId, def: &RegOperand, source: &RegOperand) -> bool {
        match (def.reg, source.reg) {
            (Register::Virtual(to), _) if source.flags.contains(Flags::UNDEF) => {
                self.assign(to, def, core::iter::repeat(Value::UNDEFINED));
            }
            (Register::Virtual(to), Register::Virtual(from)) => {
                let values = &self.current[self.variables.named(from, source)];
                self.assign(to, def, SmallVec::<[Value; 4]>::from_slice(values).into_iter());
            }
            (Register::Virtual(to), Register::Physical(from)) => self.receive(id, to, def, from),
            (Register::Physical(to), Register::Virtual(from)) => {
                return self.deliver(id, to, from, source);
            }
            (Register::Physical(_), Register::Physical(_)) => return false,
        }
        true
    }

    pub(super) fn assign(
        &mut self,
        vreg: VReg,
        def: &RegOperand,
        values: impl Iterator<Item = Value>,
    ) {
        if def.flags.contains(Flags::UNDEF) {
            self.current[self.variables.all_of(vreg)].fill(Value::UNDEFINED);
        }
        for (variable, value) in self.variables.named(vreg, def).zip(values) {
            self.current[variable] = value;
        }
    }

    fn receive(&mut self, id: InstId, to: VReg, def: &RegOperand, from: RegId) {
        if !self.continues(StepKind::Receive, id) {
            self.start_step(StepKind::Receive, id.index());
        }
        let values = self.new_values(to, def);
        let from = &self.machine.target.regs[from];
        let anywhere = self.machine.constraint(Wanted::Anywhere(from.bank));
        for (lane, source) in values.range().zip(from.units()) {
            let writes = Span::new(lane, lane + 1);
            self.ssa.ports.push(Port {
                writes,
                source: Some(source),
                ..Port::new(anywhere, from.bank)
            });
        }
        self.assign_lanes(to, def, values);
    }

    fn deliver(&mut self, id: InstId, to: RegId, from: VReg, source: &RegOperand) -> bool {
        let reg = &self.machine.target.regs[to];
        // A move may be wider than `to`, so the rest of its units must not be in use.
        let pinned = self.physical.pinned(self.physical.before[id]);
        if reg.units().any(|unit| pinned.contains(unit)) {
            return false;
        }
        if self.overwrites_delivery(to) || !self.continues(StepKind::Deliver, id) {
            self.start_step(StepKind::Deliver, id.index());
        }
        let constraint = self.machine.constraint(Wanted::Exactly(to));
        let reads = self.read_values(from, source);
        let bytes = self.bytes_read(from, source);
        self.ssa.ports.push(Port { reads, bytes, ..Port::new(constraint, reg.bank) });
        true
    }

    fn overwrites_delivery(&self, to: RegId) -> bool {
        let Some(step) = self.open.filter(|step| step.kind == StepKind::Deliver) else {
            return false;
        };
        let reg = &self.machine.target.regs[to];
        self.ssa.ports[step.ports.range().start..].iter().any(|port| {
            let base = self.machine.constraints[port.constraint].order[0];
            reg.units().any(|unit| (base..base.plus(port.lane_count())).contains(&unit))
        })
    }
}
