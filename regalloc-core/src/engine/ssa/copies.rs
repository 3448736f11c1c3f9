//! Copies and undefined values, which need no instruction of their own.
//!
//! Between virtual registers a copy only gives a value another name. A run of copies to or from
//! physical registers becomes one step, so that it is done as one parallel move, with reloads and
//! constants going straight to their place.

use smallvec::SmallVec;

use super::import::Importer;
use super::{Port, StepKind, Value};
use crate::engine::machine::ConstraintId;
use crate::engine::patterns::{Access, Kind, Pattern};
use crate::ir::{InstId, Span, VReg};
use crate::tables::RegId;

impl Importer<'_> {
    /// Returns whether the instruction has been dealt with.
    #[inline]
    pub(super) fn absorb_copy(&mut self, id: InstId, pattern: &Pattern) -> bool {
        let operands = self.function.operands_of(id);
        let found = |access: &Access| (access.vreg(operands), *access);
        match (pattern.kind, &pattern.accesses[..]) {
            (Kind::Nothing, _) => {}
            (Kind::Undefine, [.., def]) => {
                let first = self.variables.first_of(def.vreg(operands));
                self.current[def.touched(first)].fill(Value::UNDEFINED);
            }
            (Kind::Rename, [source, def]) => self.rename(found(def), found(source)),
            (Kind::Receive(from), [def]) => self.receive(id, found(def), from),
            (Kind::Deliver(to, constraint), [source]) => {
                return self.deliver(id, (to, constraint), found(source));
            }
            _ => return false,
        }
        true
    }

    #[inline]
    fn rename(&mut self, (to, def): (VReg, Access), (from, source): (VReg, Access)) {
        match self.current[source.named(self.variables.first_of(from))] {
            [value] => self.assign(to, &def, core::iter::once(value)),
            ref values => self.assign(to, &def, SmallVec::<[_; 8]>::from_slice(values).into_iter()),
        }
    }

    #[inline]
    pub(super) fn assign(&mut self, vreg: VReg, def: &Access, values: impl Iterator<Item = Value>) {
        if def.is_undefined {
            self.current[self.variables.all_of(vreg)].fill(Value::UNDEFINED);
        }
        for (variable, value) in def.named(self.variables.first_of(vreg)).zip(values) {
            self.current[variable] = value;
        }
    }

    fn receive(&mut self, id: InstId, (to, def): (VReg, Access), from: RegId) {
        // Each further result of a run must free a register, or the run could need more than any
        // of its copies.
        let pinned = self.physical.pinned(self.point_before(id.index() + 1));
        let is_last_read =
            self.machine.target.regs[from].units().all(|unit| !pinned.contains(unit));
        self.add_to_step(StepKind::Receive, id, is_last_read);
        let values = self.new_values(to, &def);
        for (lane, source) in values.range().zip(self.machine.target.regs[from].units()) {
            let writes = Span::new(lane, lane + 1);
            self.ssa.ports.push(Port { writes, source: Some(source), ..Port::new(&def) });
        }
        self.assign_lanes(to, &def, values);
    }

    fn deliver(
        &mut self,
        id: InstId,
        (to, constraint): (RegId, ConstraintId),
        (from, source): (VReg, Access),
    ) -> bool {
        // A move may be wider than `to`, so the rest of its units must not be in use.
        let pinned = self.physical.pinned(self.physical.before[id]);
        if self.machine.target.regs[to].units().any(|unit| pinned.contains(unit)) {
            return false;
        }
        self.add_to_step(StepKind::Deliver, id, !self.overwrites_delivery(to));
        let reads = self.read_values(from, &source);
        self.ssa.max_lanes = self.ssa.max_lanes.max(reads.len());
        self.ssa.ports.push(Port { constraint, reads, bytes: source.bytes, ..Port::new(&source) });
        true
    }

    fn overwrites_delivery(&self, to: RegId) -> bool {
        let reg = &self.machine.target.regs[to];
        self.open.kind == Some(StepKind::Deliver)
            && self.ssa.ports[self.open.first_port..].iter().any(|port| {
                let base = self.machine.constraints[port.constraint].order[0];
                base < reg.unit.plus(reg.lanes.into()) && reg.unit < base.plus(port.lane_count())
            })
    }
}
