//! The merge sets for registers: values that a phi, a tie or a tuple joins, and that share their
//! hints.

use core::cmp::Reverse;
use core::ops::Range;

use super::effort::Effort;
use super::stays::Stays;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::{Edge, Frequency, Node};
use crate::engine::analyse::liveness::Crossing;
use crate::engine::analyse::ssa::{Port, StepId, Value};
use crate::engine::collections::{Alignment, Partition, Refill};
use crate::engine::spill::{Affinity, LiveRange, MergeSets, Plan, RangeFinder, phi_affinities};
use crate::engine::techniques::Technique;
use crate::engine::threads::Banks;
use crate::prelude::*;
use crate::tables::BankId;

#[derive(Debug, Default)]
pub(super) struct Sets {
    /// For each value, the member that stands for its set, and its lane there. The stays of reloads
    /// and the copies that ports need are members too, with numbers after those of the values.
    members: Vec<(Value, u8)>,
    partition: Partition,
    finder: RangeFinder,
    affinities: Vec<Affinity>,
    checked: MergeSets,
    stays: Stays,
    /// The hottest first.
    joining: Vec<Joining>,
}

/// A port with several lanes, a tie or an early result.
#[derive(Clone, Copy, Debug)]
struct Joining {
    port: Port,
    step: StepId,
    frequency: Frequency,
}

impl Sets {
    pub fn form(&mut self, cx: &Context, plan: &Plan, effort: Effort) {
        // A set is only advice, and the recolourer mends what follows from ignoring ranges, as far
        // as there are places for moves.
        let is_careful =
            (!effort.recolours || cx.machine.has_masks()) && cx.uses(Technique::CarefulMerging);
        if cx.ssa.has_tuples() || is_careful {
            self.merge_carefully(cx, plan)
        } else {
            self.merge_all(cx)
        }
    }

    #[inline]
    pub fn member(&self, value: Value) -> (Value, usize) {
        (self.members[value].0, self.members[value].1.into())
    }

    /// When each lane of the value's set is in use, in a function with tuples.
    #[inline]
    pub fn lanes(&self, value: Value) -> &[LiveRange] {
        self.checked.lanes(self.members[value].0)
    }

    /// How many members there are.
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// The sets of a function with tuples, each by its leader and with its bank.
    pub fn leaders<'a>(&'a self, cx: &'a Context) -> impl Iterator<Item = (Value, BankId)> + 'a {
        let values = (0..cx.ssa.values.len()).map(Value::new);
        let members =
            (0..).map(Value::new).zip(values.chain(self.stays.reloads.iter().map(|it| it.0)));
        let mut is_seen = vec![false; self.members.len()];
        members.skip(1).filter_map(move |(member, value)| {
            let leader = self.checked.leader(member);
            (!core::mem::replace(&mut is_seen[leader], true))
                .then(|| (leader, cx.ssa.values[value].bank))
        })
    }

    /// Under each leader, whether its set must keep its place: a phi in registers is in it, or some
    /// port names only a part of it. Only tuples that are spilled whole, with no mask, are ever found not to.
    pub fn find_bound(&self, cx: &Context, plan: &Plan, is_bound: &mut Vec<bool>) {
        is_bound.refill(self.members.len(), true);
        if !cx.machine.forms.spills_plain_tuples.contains(&true) {
            return;
        }
        for (leader, bank) in self.leaders(cx) {
            is_bound[leader] = !cx.machine.forms.spills_plain_tuples[bank];
        }
        for &phi in &cx.ssa.phis.items {
            let info = &cx.ssa.values[phi];
            is_bound[self.checked.leader(phi)] |=
                plan.residents.columns.contains(info.node.index(), info.column);
        }
        for port in &cx.ssa.ports {
            for member in port.reads().chain(port.writes()).map(|lane| self.stays.of(cx, lane)) {
                is_bound[self.checked.leader(member)] |=
                    self.checked.lanes(member).len() > port.lane_count();
            }
        }
    }

    pub fn alignment(&self, leader: Value) -> Alignment {
        self.checked.alignment(leader)
    }

    pub fn has_stays(&self) -> bool {
        !self.stays.reloads.is_empty()
    }

    /// Makes the values in these lanes stand for the stays that they are in there.
    pub fn turn_to(&mut self, cx: &Context, lanes: Range<usize>) {
        lanes.for_each(|lane| self.stand_for(cx.ssa.lanes[lane].value, self.stays.of(cx, lane)));
    }

    /// Makes them stand for themselves again.
    pub fn turn_back(&mut self, cx: &Context, lanes: Range<usize>) {
        cx.ssa.values_in(lanes).for_each(|value| self.stand_for(value, value));
    }

    fn stand_for(&mut self, value: Value, stay: Value) {
        self.members[value] = (self.checked.leader(stay), self.checked.offset(stay) as u8);
    }

    fn merge_all(&mut self, cx: &Context) {
        let (ssa, sets) = (&cx.ssa, &mut self.partition);
        self.stays.reloads.clear();
        sets.reset(ssa.values.len());
        for &phi in &ssa.phis.items {
            let inputs = ssa.inputs(&cx.cfg, phi).iter().filter(|it| it.is_defined());
            inputs.for_each(|input| sets.unite(input.index(), phi.index()));
        }
        // A value that outlives its tie can never share the result's unit.
        let hands_over = |port: &&Port| {
            let lane = || &ssa.lanes[port.reads().start];
            port.is_read() & port.is_written() && lane().value.is_defined() && lane().is_last()
        };
        for port in ssa.ports.iter().filter(hands_over) {
            sets.unite(ssa.read(port, 0).index(), ssa.written(port, 0).index());
        }
        self.members
            .refill_from((0..ssa.values.len()).map(|value| (Value::new(sets.leader(value)), 0)));
    }

    fn merge_carefully(&mut self, cx: &Context, plan: &Plan) {
        let Self { finder, stays, .. } = self;
        stays.find(cx, plan);
        finder.numbers.refill_from(0..cx.ssa.values.len() as u32);
        let present = |node: Node, plane| plan.residents.columns[(node.index(), plane)];
        let is_own = |lane| stays.of(cx, lane).index() < cx.ssa.values.len();
        let ends = |lane| is_own(lane).then(|| plan.notes.fates[lane].frees);
        finder.find(cx, cx.ssa.values.len() - 1, present, ends);
        self.list_joining(cx);
        self.start_early_results(cx);
        let Self { finder, checked, stays, .. } = self;
        let reloads = stays.reloads.iter_mut().map(|(_, range)| core::mem::take(range));
        checked.reset(finder.ranges.drain(..).chain(reloads), cx.ssa.max_lanes);
        self.list_affinities(cx, plan);
        self.checked.merge_along(&mut self.affinities);
        (0..self.joining.len()).for_each(|position| self.fill_gaps(cx, self.joining[position]));
        cx.cfg
            .edges
            .iter()
            .filter(|it| it.rigid != Banks::None)
            .for_each(|it| self.hand_over(cx, plan, it));
        let checked = &self.checked;
        let member = |it| (checked.leader(it), checked.offset(it) as u8);
        self.members.refill_from((0..checked.len()).map(Value::new).map(member));
    }

    fn list_joining(&mut self, cx: &Context) {
        self.joining.clear();
        for (node, info) in cx.cfg.node_ids().zip(&cx.cfg.nodes) {
            for (step, record) in cx.ssa.steps_of(node) {
                let joins = |it: &&Port| it.read_count + it.write_count > 1 || it.early;
                let ports = cx.ssa.ports_of(record).iter().filter(joins);
                let joining = |&port| Joining { port, step, frequency: info.frequency };
                self.joining.extend(ports.map(joining));
            }
        }
        if cx.cfg.has_loops {
            self.joining.sort_by_key(|it| Reverse(it.frequency.to_bits()));
        }
    }

    /// An early result needs its unit while the operands are read.
    fn start_early_results(&mut self, cx: &Context) {
        for Joining { port, step, .. } in self.joining.iter().filter(|it| it.port.early) {
            for value in cx.ssa.values_in(port.writes()).filter(|_| cx.ssa.starts_afresh(port)) {
                let (range, reading) =
                    (&mut self.finder.ranges[value], LiveRange::reading(*step, *step));
                if !range.overlaps(&reading) {
                    range.absorb(reading);
                }
            }
        }
    }

    /// Lists those of phis in registers, of the lanes of tuples, and of ties. Each lane takes the
    /// alignment of its hottest port.
    fn list_affinities(&mut self, cx: &Context, plan: &Plan) {
        let Self { affinities, checked, stays, joining, .. } = self;
        let is_resident = |&&phi: &&Value| {
            let info = &cx.ssa.values[phi];
            plan.residents.columns.contains(info.node.index(), info.column)
        };
        let phis = cx.ssa.phis.items.iter().filter(is_resident);
        affinities.refill_from(phis.flat_map(|&phi| phi_affinities(cx, phi)));
        for &Joining { ref port, frequency, .. } in joining.iter() {
            let [reads, writes] =
                [port.reads(), port.writes()].map(|it| it.map(|it| stays.of(cx, it)));
            for tuple in [writes.clone(), reads.clone()] {
                let mut first = None;
                for (lane, b) in (0..).zip(tuple).filter(|(_, value)| value.is_defined()) {
                    if checked.align(b, cx.constraint(port).alignment.plus(lane as isize)) {
                        let (start, a) = *first.get_or_insert((lane, b));
                        affinities.push(Affinity { a, b, distance: lane - start, frequency });
                    }
                }
            }
            affinities.extend(reads.zip(writes).map(|(a, b)| Affinity {
                a,
                b,
                distance: 0,
                frequency,
            }));
        }
    }

    /// A phi behind a rigid edge is written ahead of the terminators, unless its input is there already.
    fn hand_over(&mut self, cx: &Context, plan: &Plan, edge: &Edge) {
        let step = cx.ssa.leaving_step(edge.from);
        let place = |sets: &MergeSets, value| (sets.leader(value), sets.offset(value));
        let phis = |plane| {
            let at = (edge.to.index(), plane);
            plan.residents.columns[at]
                & cx.liveness.words[at].phis
                & cx.liveness.of_banks(edge.rigid, plane)
        };
        for Crossing { source, value } in cx.across(edge, phis) {
            if source.is_defined() && place(&self.checked, source) != place(&self.checked, value) {
                let copy = self.checked.add(LiveRange::reading(step, step));
                self.checked.merge(value, copy, 0);
            }
        }
    }

    /// A lane that could not join the others of its port will be copied there, and needs the room.
    fn fill_gaps(&mut self, cx: &Context, Joining { port, step, .. }: Joining) {
        let Self { checked, stays, .. } = self;
        let lanes = |lanes: Range<usize>| {
            (0..).zip(lanes.map(|it| stays.of(cx, it))).filter(|(_, value)| value.is_defined())
        };
        let start = |sets: &MergeSets, (lane, value): (isize, Value)| {
            (sets.leader(value), sets.offset(value) as isize - lane)
        };
        let mut all = lanes(port.writes()).chain(lanes(port.reads())).map(|it| start(checked, it));
        if all.next().is_none_or(|first| all.all(|it| it == first)) {
            return;
        }
        let company = |&it: &(isize, Value)| {
            let fits = checked
                .alignment(it.1)
                .plus(start(checked, it).1)
                .and(cx.constraint(&port).alignment);
            let together =
                lanes(port.reads()).filter(|&other| start(checked, other) == start(checked, it));
            // A constant is as well made again as moved.
            (
                fits.is_some(),
                together.count(),
                !cx.ssa.values[cx.ssa.read(&port, it.0 as usize)].has_recipe(),
            )
        };
        let anchor =
            lanes(port.writes()).next().or_else(|| lanes(port.reads()).max_by_key(company));
        let Some(anchor @ (position, value)) = anchor else { return };
        for it in lanes(port.reads()) {
            if start(checked, it) != start(checked, anchor) {
                let copy = checked.add(LiveRange::reading(step, step));
                checked.merge(value, copy, it.0 - position);
            }
        }
    }
}
