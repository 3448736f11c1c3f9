//! Walks each node backwards, linking every lane to the next use of its value and counting how
//! many values are live.

use super::rows::{FirstUse, Liveness};
use crate::engine::analyse::cfg::{Cfg, Node};
use crate::engine::analyse::physical::{Physical, Points};
use crate::engine::analyse::ssa::{
    NextUse, Ssa, Step, StepFlags, StepId, StepKind, Value, ValueFlags,
};
use crate::engine::collections::{Column, Refill};
use crate::engine::machine::Machine;
use crate::prelude::*;
use crate::tables::BankId;

/// Whether a step writes physical registers of `bank`, and no call follows to write more of them.
#[inline]
pub(crate) fn overwrites(machine: &Machine, ssa: &Ssa, id: StepId, bank: BankId) -> bool {
    let step = ssa.step(id);
    match step.kind {
        StepKind::Deliver => {
            !ssa.step(id.next()).is(StepFlags::CALL)
                && ssa.ports_of(step).iter().any(|port| port.bank == bank)
        }
        _ => machine.fixed[step.fixed].banks[bank].is_written,
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Pressure {
    now: u32,
    peak: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Uses {
    /// For each value. A step after `last` is left over from another node.
    next: Vec<NextUse>,
    /// Its last word stays empty, for the values without a column.
    live_out: Vec<u64>,
    /// For each bank.
    pressure: Vec<Pressure>,
    /// The last step of the node at hand.
    last: StepId,
}

impl Uses {
    pub fn link(
        &mut self,
        machine: &Machine,
        cfg: &Cfg,
        (physical, points): (&Physical, &Points),
        ssa: &mut Ssa,
        out: &mut Liveness,
    ) {
        out.first_uses.reset(0);
        out.demand.refill(cfg.nodes.len() * out.bank_count, 0);
        out.is_clobbered.refill(cfg.nodes.len(), false);
        self.next.refill(ssa.values.len(), NextUse::NEVER);
        self.live_out.refill(out.plane_count() + 1, 0);
        self.pressure.refill(out.bank_count, Pressure::default());
        for node in cfg.node_ids().rev() {
            self.gather_exits(cfg, ssa, out, node);
            self.walk(machine, ssa, out, node);
            let point = physical.at_entry[node];
            for &bank in &out.banks {
                let pinned = if point.has_pinned() {
                    machine.bank(bank).count(points.pinned(point))
                } else {
                    0
                };
                let Pressure { now, peak } = self.pressure[bank];
                out.demand[node.index() * out.bank_count + bank.index()] =
                    peak.max(now + pinned as u32);
            }
        }
    }

    #[inline]
    fn gather_exits(&mut self, cfg: &Cfg, ssa: &mut Ssa, out: &Liveness, node: Node) {
        let edges = cfg.edges_from(node);
        for plane in out.planes(node) {
            self.live_out[plane] = edges.iter().fold(0, |live, edge| {
                let at = (edge.to.index(), plane);
                live | out.words[at].live_in
                    & !out.words[at].phis
                    & out.of_banks(edge.carries, plane)
            });
        }
        for edge in edges {
            for &phi in ssa.phis.of(edge.to.index()) {
                let source = ssa.source(phi, edge);
                let info = &mut ssa.values[source];
                if source.is_defined() {
                    self.live_out[info.column.plane()] |= info.column.bit();
                    info.flags -= ValueFlags::COVERED;
                }
            }
        }
        for &bank in &out.banks {
            self.pressure[bank] =
                Pressure { now: out.count(node, bank, |it| self.live_out[it]) as u32, peak: 0 };
        }
    }

    #[inline]
    fn walk(&mut self, machine: &Machine, ssa: &mut Ssa, out: &mut Liveness, node: Node) {
        let (steps, first) = (ssa.steps.range(node.index()), out.first_uses.items.len());
        self.last = StepId::new(steps.end - 1);
        for id in steps.rev().map(StepId::new) {
            let step = ssa.steps.items[id];
            let mut written = None;
            for lane in &mut ssa.lanes[step.writes()] {
                lane.next_use = self.next_use(lane.value, ssa.values[lane.value].column);
                self.pressure[lane.bank].now -= u32::from(!lane.is_last());
                written = Some(lane.bank);
            }
            if !step.is(StepFlags::PLAIN) {
                self.make_room_for_ports(machine, ssa, out, node, id);
            }
            if step.read_count > 0 {
                self.reads(ssa, out, node, id, &step);
            }
            if let Some(bank) = written.filter(|_| step.is(StepFlags::PLAIN)) {
                self.pressure[bank].peak =
                    self.pressure[bank].peak.max(self.pressure[bank].now + 1);
            }
        }
        for found in &mut out.first_uses.items[first..] {
            found.step = StepId::new(self.next[found.value].0 as usize);
            out.words[(node.index(), found.column.plane())].read |= found.column.bit();
        }
        out.first_uses.close();
    }

    #[inline(always)]
    fn next_use(&self, value: Value, column: Column) -> NextUse {
        if self.next[value].0 as usize <= self.last.index() {
            return self.next[value];
        }
        let word = self.live_out[column.plane().min(self.live_out.len() - 1)];
        if word & column.bit() != 0 { NextUse::BEYOND } else { NextUse::NEVER }
    }

    #[inline(always)]
    fn reads(&mut self, ssa: &mut Ssa, out: &mut Liveness, node: Node, id: StepId, step: &Step) {
        let (mut flags, mut has_idle) = (ValueFlags::empty(), false);
        for lane in &mut ssa.lanes[step.reads()] {
            let (value, info) = (lane.value, &ssa.values[lane.value]);
            let next = self.next_use(value, info.column);
            if (next == NextUse::at(id)) | !value.is_defined() {
                (lane.is_idle, has_idle) = (true, true);
                continue;
            }
            lane.next_use = next;
            self.pressure[lane.bank].now += u32::from(next == NextUse::NEVER);
            if next.step().is_none() & ((info.node != node) | info.is(ValueFlags::PHI)) {
                out.first_uses.push(FirstUse { value, column: info.column, step: id });
            }
            self.next[value] = NextUse::at(id);
            flags |= info.flags;
        }
        if has_idle {
            self.repeat_next_uses(ssa, id, step);
        }
        if flags.contains(ValueFlags::COVERED) {
            self.check_ingredients(ssa, out, node, step);
        }
    }

    /// For a step that reads a value twice, or an undefined one. It is not plain after all.
    #[inline(never)]
    fn repeat_next_uses(&mut self, ssa: &mut Ssa, id: StepId, step: &Step) {
        let lanes = &mut ssa.lanes[step.reads()];
        for position in 0..lanes.len() {
            if lanes[position].is_idle && lanes[position].value.is_defined() {
                let first = lanes.iter().find(|it| it.value == lanes[position].value);
                lanes[position].next_use = first.map_or(NextUse::NEVER, |it| it.next_use);
            }
        }
        for lane in ssa.lanes[step.lanes()].iter().filter(|_| step.is(StepFlags::PLAIN)) {
            let pressure = &mut self.pressure[lane.bank];
            pressure.peak = pressure.peak.max(pressure.now + u32::from(step.port_count));
        }
        ssa.steps.items[id].flags -= StepFlags::PLAIN;
    }

    #[inline(never)]
    fn check_ingredients(&self, ssa: &mut Ssa, out: &Liveness, node: Node, step: &Step) {
        for lane in step.reads() {
            // The column of a value that is not in this node may be another's.
            let is_here =
                |it: Value| ssa.values[it].node == node || out.is_live_into(ssa, node, it);
            let is_live =
                |it| is_here(it) && self.next_use(it, ssa.values[it].column) != NextUse::NEVER;
            let value = ssa.lanes[lane].value;
            if ssa.values[value].is(ValueFlags::COVERED) && !ssa.ingredients(value).all(is_live) {
                ssa.values[value].flags -= ValueFlags::COVERED;
            }
        }
    }

    /// At worst no port shares a unit with another, or with a value that lives through the step.
    #[inline]
    fn make_room_for_ports(
        &mut self,
        machine: &Machine,
        ssa: &Ssa,
        out: &mut Liveness,
        node: Node,
        id: StepId,
    ) {
        let (fixed, ports) = (&machine.fixed[ssa.step(id).fixed], ssa.ports_of(ssa.step(id)));
        out.is_clobbered[node] |= ssa.locates(ssa.step(id));
        for &bank in &out.banks {
            let lanes = ports.iter().filter(|port| port.bank == bank).map(|port| port.lane_count());
            let room = if fixed.banks[bank].is_truncated { 0 } else { fixed.banks[bank].room };
            let taken = machine.bank(bank).len - room + lanes.sum::<usize>();
            let pressure = &mut self.pressure[bank];
            pressure.peak = pressure.peak.max(pressure.now + taken as u32);
            out.is_clobbered[node] |= pressure.now > 0 && overwrites(machine, ssa, id, bank);
        }
    }
}
