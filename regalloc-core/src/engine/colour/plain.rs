//! The short way through the common step, which reads its values where they are and writes at most
//! one unit that is free. Its ports cannot be in each other's way, so it needs no claims.

use super::penalties::Cost;
use super::{Colourer, Fresh};
use crate::Technique;
use crate::engine::liveness::NextUse;
use crate::engine::ssa::{Port, PortId, Value};
use crate::tables::Unit;

impl Colourer<'_> {
    /// Returns false, having moved nothing, if the step is not of that kind.
    #[inline]
    pub(super) fn place_plainly(&mut self) -> bool {
        let (ssa, next_use) = (self.cx.ssa, &self.cx.liveness.next_use);
        let step = ssa.step(self.step);
        if !(step.is_plain && self.plan.is_uneventful(self.step)) {
            return false;
        }
        let (mut result, ports) = (None, ssa.ports_of(self.step));
        for (id, port) in ssa.port_ids(self.step).zip(ports) {
            let mut base = None;
            if let &[value] = ssa.reads(port) {
                let (status, dies) =
                    (&mut self.status[value], next_use[port.reads.range().start] == NextUse::NEVER);
                status.read_at = self.clock;
                status.released_at = if dies { self.clock } else { 0 };
                base = status.unit.filter(|_| dies || !port.is_written());
            }
            let Some(base) = base.or_else(|| self.vacant_base(port)) else { return false };
            self.out.bases[id] = base;
            result = if port.is_written() { Some((id, port, base)) } else { result };
        }
        ssa.lanes[step.reads.range()].iter().for_each(|&value| self.let_go(value));
        if let Some((id, port, base)) = result {
            self.define(id, port, 0, base);
        }
        true
    }

    /// Puts a result in its unit.
    #[inline]
    pub(super) fn define(&mut self, id: PortId, port: &Port, lane: usize, unit: Unit) {
        let lane = port.writes.range().start + lane;
        self.occupy(unit, self.cx.ssa.lanes[lane]);
        if self.cx.liveness.next_use[lane] == NextUse::NEVER {
            self.vacate(unit);
            self.free_since[unit] = self.clock + 1;
        } else if port.writes.len() == 1 && !port.is_read() && !port.early {
            self.fresh[unit] = Fresh { port: id, time: self.clock };
            self.fresh_units.insert(unit);
        }
    }

    /// The best unit for a def that is not tied, unless it might pay to displace a value.
    #[inline]
    fn vacant_base(&mut self, port: &Port) -> Option<Unit> {
        let (&[], &[value]) = (self.cx.ssa.reads(port), self.cx.ssa.writes(port)) else {
            return None;
        };
        if self.cx.ssa.max_lanes > 1 {
            self.claims.clear();
            return self.cheapest_base(port).filter(|&unit| !self.survives(self.holder[unit]));
        }
        let order = &self.cx.machine.registers.order[port.bank];
        let is_vacant = |unit: Unit| !self.survives(self.holder[unit]);
        let costs_nothing =
            |unit| self.penalties.demand(unit) == 0 && self.first_use_cost(unit) == 0;
        let unbiased = if self.penalties.speak_of(value) { &[][..] } else { order };
        let first = unbiased.iter().copied().find(|&unit| is_vacant(unit) && costs_nothing(unit));
        first.or_else(|| self.cheapest_vacancy(value, order))
    }

    fn cheapest_vacancy(&self, value: Value, order: &[Unit]) -> Option<Unit> {
        let vector = self.penalties.of(value);
        let (mut best, mut best_taken) = ((Cost::MAX, None), Cost::MAX);
        for &unit in order {
            let own = vector.at(unit);
            if own >= best.0 {
                continue;
            }
            let cost = own + self.toll(unit);
            if self.survives(self.holder[unit]) {
                best_taken = best_taken.min(cost + self.least_displacement(unit));
            } else if cost < best.0 {
                best = (cost, Some(unit));
            }
        }
        best.1.filter(|_| best.0 <= best_taken || !self.cx.uses(Technique::OptimisticMoves))
    }
}
