//! Walks each node backwards, linking every lane to the next use of its value and counting how
//! many values are live.

use super::{Column, FirstUse, Liveness, NextUse};
use crate::engine::cfg::{Cfg, Node};
use crate::engine::lists::Lists;
use crate::engine::machine::{FixedId, Machine};
use crate::engine::physical::Physical;
use crate::engine::ssa::{Ssa, Step, StepId, StepKind, Value};
use crate::prelude::*;
use crate::tables::BankId;

pub(super) fn link(
    out: &mut Liveness,
    machine: &Machine,
    cfg: &Cfg,
    physical: &Physical,
    ssa: &Ssa,
) {
    out.next_use = vec![NextUse::NEVER; ssa.lanes.len()];
    out.first_uses = Lists::with_capacity(cfg.nodes.len(), ssa.lanes.len() / 2);
    out.demand = vec![0; cfg.nodes.len() * out.bank_count];
    out.has_crossings = vec![false; cfg.nodes.len()];
    out.is_covered = ssa.values.iter().map(|value| value.is_derivable).collect();
    let mut walk = Walk {
        machine,
        cfg,
        physical,
        ssa,
        next: vec![NextUse::NEVER; ssa.values.len()],
        live_out: vec![0; out.plane_count() + 1],
        pressure: vec![Pressure::default(); out.bank_count],
        last: StepId::default(),
        out,
    };
    cfg.node_ids().rev().for_each(|node| walk.node(node));
}

/// Whether a step writes physical registers of `bank`, and no call follows to write more of them.
#[inline]
pub(crate) fn overwrites(machine: &Machine, ssa: &Ssa, id: StepId, bank: BankId) -> bool {
    match ssa.step(id).kind {
        StepKind::Deliver => {
            !ssa.step(id.next()).is_call && ssa.ports_of(id).iter().any(|port| port.bank == bank)
        }
        _ => !machine.fixed[ssa.step(id).fixed].written.of(bank.index()).is_empty(),
    }
}

#[derive(Clone, Copy, Default)]
struct Pressure {
    now: u32,
    peak: u32,
}

struct Walk<'a> {
    machine: &'a Machine,
    cfg: &'a Cfg,
    physical: &'a Physical,
    ssa: &'a Ssa,
    out: &'a mut Liveness,
    /// For each value. A step after `last` is left over from another node.
    next: Vec<NextUse>,
    /// Its last word stays empty, for the values without a column.
    live_out: Vec<u64>,
    pressure: Vec<Pressure>,
    /// The last step of the node at hand.
    last: StepId,
}

impl Walk<'_> {
    fn node(&mut self, node: Node) {
        let ssa = self.ssa;
        self.last = ssa.leaving_step(node);
        self.gather_exits(node);
        let first = self.out.first_uses.items.len();
        for id in ssa.steps_of(node).rev() {
            let step = ssa.step(id);
            self.writes(step);
            if !step.is_plain {
                self.make_room_for_ports(node, id, step);
            }
            self.reads(node, id, step);
            if step.is_plain && !step.writes.is_empty() {
                let pressure =
                    &mut self.pressure[ssa.values[ssa.lanes[step.writes.range().start]].bank];
                pressure.peak = pressure.peak.max(pressure.now + 1);
            }
        }
        for found in &mut self.out.first_uses.items[first..] {
            found.step = StepId::new(self.next[found.value].0 as usize);
        }
        self.out.first_uses.close();
        self.note_demand(node);
    }

    fn gather_exits(&mut self, node: Node) {
        let (out, live_out) = (&mut *self.out, &mut self.live_out[..]);
        let planes = out.planes(node);
        planes.clone().for_each(|plane| live_out[plane] = 0);
        for edge in self.cfg.succs(node).map(|edge| &self.cfg.edges[edge]) {
            for plane in planes.clone() {
                let at = (edge.to.index(), plane);
                live_out[plane] |=
                    out.live_in[at] & !out.phis[at] & out.of_banks(edge.carries, plane);
            }
            for &phi in self.ssa.phis.of(edge.to.index()) {
                let source = self.ssa.source(phi, edge);
                if source.is_defined() {
                    live_out[out.column[source].plane()] |= out.column[source].bit();
                    out.is_covered[source] = false;
                }
            }
        }
        for &bank in &out.banks {
            let now = out.count(node, bank, |plane| live_out[plane]) as u32;
            self.pressure[bank] = Pressure { now, peak: 0 };
        }
    }

    #[inline]
    fn is_met(&self, value: Value) -> bool {
        self.next[value].0 as usize <= self.last.index()
    }

    #[inline]
    fn use_beyond(&self, column: Column) -> NextUse {
        let word = self.live_out[column.plane().min(self.live_out.len() - 1)];
        if word & column.bit() != 0 { NextUse::BEYOND } else { NextUse::NEVER }
    }

    #[inline]
    fn next_use(&self, value: Value) -> NextUse {
        let beyond = self.use_beyond(self.out.column[value]);
        if self.is_met(value) { self.next[value] } else { beyond }
    }

    #[inline]
    fn writes(&mut self, step: &Step) {
        for lane in step.writes.range() {
            let value = self.ssa.lanes[lane];
            let next = self.next_use(value);
            self.out.next_use[lane] = next;
            self.pressure[self.ssa.values[value].bank].now -= u32::from(next != NextUse::NEVER);
        }
    }

    #[inline]
    fn reads(&mut self, node: Node, id: StepId, step: &Step) {
        let (ssa, mut reads_covered) = (self.ssa, false);
        for (lane, value) in ssa.defined(step.reads.range()) {
            let (next, info) = (self.next_use(value), &ssa.values[value]);
            if next == NextUse::at(id) {
                self.repeat_next_use(step, lane);
                continue;
            }
            self.out.next_use[lane] = next;
            self.pressure[info.bank].now += u32::from(next == NextUse::NEVER);
            if next.step().is_none() && (info.node != node || ssa.is_phi_of(value, node)) {
                let column = self.out.column[value];
                self.out.first_uses.push(FirstUse { value, column, step: id });
            }
            self.next[value] = NextUse::at(id);
            reads_covered |= info.is_derivable;
        }
        if reads_covered {
            self.check_ingredients(node, step);
        }
    }

    /// For a lane whose value an earlier lane of the step reads too.
    fn repeat_next_use(&mut self, step: &Step, lane: usize) {
        let lanes = &self.ssa.lanes;
        let first = step.reads.range().find(|&other| lanes[other] == lanes[lane]).unwrap_or(lane);
        self.out.next_use[lane] = self.out.next_use[first];
    }

    fn check_ingredients(&mut self, node: Node, step: &Step) {
        for &value in &self.ssa.lanes[step.reads.range()] {
            // The column of a value that is not in this node may be another's.
            let is_here = |it: Value| {
                self.ssa.values[it].node == node || self.out.find_at_entry(node, it).is_some()
            };
            let is_live = |it| is_here(it) && self.next_use(it) != NextUse::NEVER;
            if self.out.is_covered[value] && !self.ssa.ingredients(value).all(is_live) {
                self.out.is_covered[value] = false;
            }
        }
    }

    /// At worst no port shares a unit with another, or with a value that lives through the step.
    fn make_room_for_ports(&mut self, node: Node, id: StepId, step: &Step) {
        let (fixed, registers) = (&self.machine.fixed[step.fixed], &self.machine.registers);
        let ports = &self.ssa.ports[step.ports.range()];
        for &bank in &self.out.banks {
            let lanes = ports.iter().filter(|port| port.bank == bank).map(|port| port.lane_count());
            let is_truncated = step.fixed != FixedId::NONE
                && step.is_call
                && !(fixed.units.truncated & registers.banks[bank]).is_empty();
            let room = if is_truncated { 0 } else { fixed.room[bank] };
            let taken = registers.order[bank].len() - room + lanes.sum::<usize>();
            let pressure = &mut self.pressure[bank];
            pressure.peak = pressure.peak.max(pressure.now + taken as u32);
            self.out.has_crossings[node] |=
                pressure.now > 0 && overwrites(self.machine, self.ssa, id, bank);
        }
    }

    fn note_demand(&mut self, node: Node) {
        let point = self.physical.at_entry[node];
        let pinned = |bank: BankId| match point.has_pinned() {
            true => {
                (*self.physical.pinned(point) & self.machine.registers.banks[bank]).len() as u32
            }
            false => 0,
        };
        for &bank in &self.out.banks {
            let Pressure { now, peak } = self.pressure[bank];
            self.out.demand[node.index() * self.out.bank_count + bank.index()] =
                peak.max(now + pinned(bank));
        }
    }
}
