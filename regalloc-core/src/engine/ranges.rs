//! Live ranges, for asking whether two values can share a place.
//!
//! Step `s` reads at point `2s` and writes at `2s + 1`.

use smallvec::SmallVec;

use super::cfg::{EdgeId, Node};
use super::context::Context;
use super::liveness::{NextUse, columns, for_differences};
use super::spill::Plan;
use super::ssa::{StepId, Value};
use crate::prelude::*;

/// Half-open intervals of points, in order and apart.
#[derive(Clone, Debug, Default)]
pub(crate) struct LiveRange(SmallVec<[(u32, u32); 2]>);

fn reads_at(step: StepId) -> u32 {
    2 * step.index() as u32
}

impl LiveRange {
    /// Cloning an empty range would take several times as long.
    pub fn empties(count: usize) -> Vec<Self> {
        (0..count).map(|_| Self::default()).collect()
    }

    pub fn start(&self) -> Option<u32> {
        self.0.first().map(|&(start, _)| start)
    }

    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.0[..], &other.0[..]);
        let (few, many) = if ours.len() < theirs.len() { (ours, theirs) } else { (theirs, ours) };
        few.iter().any(|&(start, end)| {
            let next = many.partition_point(|&(_, other_end)| other_end <= start);
            many.get(next).is_some_and(|&(other_start, _)| other_start < end)
        })
    }

    /// Goes through its points as bits, 64 to a word, until `is_it` says so for a word.
    #[inline]
    pub fn any_word(&self, mut is_it: impl FnMut(usize, u64) -> bool) -> bool {
        self.0.iter().any(|&(start, end)| {
            let (first, last) = (start as usize / 64, (end - 1) as usize / 64);
            let mut bits = !0 << (start % 64);
            (first..last).any(|word| is_it(word, core::mem::replace(&mut bits, !0)))
                || is_it(last, bits & !0 >> (63 - (end - 1) % 64))
        })
    }

    /// The range with these intervals, which are in order.
    #[cfg(test)]
    pub fn of(intervals: impl Iterator<Item = (u32, u32)>) -> Self {
        let mut range = Self::default();
        intervals.for_each(|(start, end)| range.append(start, end));
        range
    }

    /// Adds a range that does not overlap this one.
    pub fn absorb(&mut self, mut other: Self) {
        if self.0.len() < other.0.len() {
            core::mem::swap(self, &mut other);
        }
        other.0.iter().for_each(|&(start, end)| self.insert(start, end));
    }

    fn insert(&mut self, start: u32, end: u32) {
        let position = self.0.partition_point(|&(other, _)| other < start);
        let joins_previous = position > 0 && self.0[position - 1].1 == start;
        let joins_next = self.0.get(position).is_some_and(|&(next, _)| next == end);
        match (joins_previous, joins_next) {
            (true, true) => self.0[position - 1].1 = self.0.remove(position).1,
            (true, false) => self.0[position - 1].1 = end,
            (false, true) => self.0[position].0 = start,
            (false, false) => self.0.insert(position, (start, end)),
        }
    }

    /// Adds an interval that starts no earlier than any so far.
    #[inline]
    fn append(&mut self, start: u32, end: u32) {
        match self.0.last_mut() {
            Some(last) if last.1 >= start => last.1 = last.1.max(end),
            _ => self.0.push((start, end)),
        }
    }
}

/// When each of `count` values is live. `number` gives them from 1 up, and 0 for all others.
pub(crate) fn live_ranges(cx: &Context, number: &[u32], count: usize) -> Vec<LiveRange> {
    Walk::new(cx, None, number, count).run()
}

/// Likewise, when each is in a register.
pub(crate) fn register_ranges(
    cx: &Context,
    plan: &Plan,
    number: &[u32],
    count: usize,
) -> Vec<LiveRange> {
    Walk::new(cx, Some(plan).filter(|plan| !plan.keeps_everything), number, count).run()
}

/// An interval stays open from one node into the next, so only what differs there is looked at.
struct Walk<'a> {
    cx: &'a Context<'a>,
    /// If given, an interval ends where the value is evicted and starts again where it is read.
    plan: Option<&'a Plan>,
    number: &'a [u32],
    ranges: Vec<LiveRange>,
    /// By number, where the open interval starts.
    since: Vec<Option<u32>>,
    /// By column, the value whose interval is open, if it is one of those wanted.
    open: Vec<Value>,
    /// By column, the values that are present on entry to the node at hand.
    present: Vec<Value>,
}

impl<'a> Walk<'a> {
    fn new(cx: &'a Context<'a>, plan: Option<&'a Plan>, number: &'a [u32], count: usize) -> Self {
        let (ranges, since) = (LiveRange::empties(count + 1), vec![None; count + 1]);
        Self { cx, plan, number, ranges, since, open: Vec::new(), present: Vec::new() }
    }

    fn run(mut self) -> Vec<LiveRange> {
        let (cx, mut has_defs) = (self.cx, vec![false; self.cx.cfg.nodes.len()]);
        cx.ssa
            .values
            .iter()
            .zip(self.number)
            .for_each(|(it, &number)| has_defs[it.node] |= number != 0);
        for node in cx.cfg.node_ids() {
            self.enter(node);
            if self.plan.is_some()
                || has_defs[node]
                || cx.liveness.first_uses(node).iter().any(|it| self.number[it.value] != 0)
            {
                cx.ssa.steps_of(node).for_each(|step| self.step(step));
            }
            for edge in cx.cfg.succs(node).filter(|_| cx.cfg.nodes[node].rigid_exit.is_some()) {
                self.hand_over(node, edge);
            }
        }
        let end = reads_at(StepId::new(cx.ssa.steps.items.len()));
        core::mem::take(&mut self.open).into_iter().for_each(|value| self.close(value, end));
        self.ranges
    }

    fn enter(&mut self, node: Node) {
        let (liveness, point) = (self.cx.liveness, reads_at(self.cx.ssa.first_step(node)));
        let mut present = core::mem::take(&mut self.present);
        present.clear();
        present.extend_from_slice(liveness.entries.of(node.index()));
        if let Some(plan) = self.plan {
            let row = node.index();
            let absent =
                |plane| liveness.live_in[(row, plane)] & !plan.entry[(row, plane)].in_register;
            columns(liveness.planes(node), absent).for_each(|it| present[it] = Value::UNDEFINED);
        }
        let width = present.len();
        present.resize(width.max(self.open.len()), Value::UNDEFINED);
        self.open.resize(present.len(), Value::UNDEFINED);
        let before = core::mem::take(&mut self.open);
        for_differences(&before, &present, |column| {
            self.close(before[column], point);
            self.since[self.number[present[column]] as usize] = Some(point);
        });
        present.truncate(width);
        (self.open, self.present) = (present, before);
    }

    #[inline]
    fn step(&mut self, id: StepId) {
        let (ssa, next_use, point) = (self.cx.ssa, &self.cx.liveness.next_use, reads_at(id));
        let step = ssa.step(id);
        let lanes = step.reads.range().start..step.writes.range().end;
        for (lane, &value) in lanes.clone().zip(&ssa.lanes[lanes]) {
            let point = point + u32::from(lane >= step.reads.range().end);
            if self.number[value] != 0 {
                self.start(value, point);
                if next_use[lane] == NextUse::NEVER {
                    self.close(value, point + 1);
                }
            }
        }
        if let Some(plan) = self.plan {
            plan.evicted(id).iter().for_each(|&value| self.close(value, point + 1));
        }
    }

    #[inline]
    fn start(&mut self, value: Value, point: u32) {
        self.since[self.number[value] as usize].get_or_insert(point);
        if let Some(open) = self.open.get_mut(self.cx.liveness.column[value].index()) {
            *open = value;
        }
    }

    #[inline]
    fn close(&mut self, value: Value, point: u32) {
        let number = self.number[value] as usize;
        if let Some(start) = self.since[number].take().filter(|_| number != 0) {
            self.ranges[number].append(start, point);
            if let Some(open) = self.open.get_mut(self.cx.liveness.column[value].index()) {
                *open = Value::UNDEFINED;
            }
        }
    }

    /// The phis behind a rigid edge take over from their inputs ahead of the terminators.
    fn hand_over(&mut self, node: Node, edge: EdgeId) {
        let (cx, to) = (self.cx, self.cx.cfg.edges[edge].to.index());
        let point = reads_at(cx.ssa.leaving_step(node)) + 1;
        let rigid_phis = |plane| cx.rigid_columns(edge, plane) & cx.liveness.phis[(to, plane)];
        let crossings = cx.some_across(edge, rigid_phis);
        let crossings = crossings.filter(|it| it.source.is_defined() && it.source != it.value);
        for source in crossings.clone().map(|it| it.source).filter(|&it| self.number[it] != 0) {
            if !cx.cfg.succs(node).any(|other| outlives_terminators(cx, other, source)) {
                self.close(source, point);
            }
        }
        for number in crossings.map(|it| self.number[it.value] as usize) {
            if number != 0 && self.since[number].is_none() {
                self.ranges[number].append(point, point + 1);
            }
        }
    }
}

/// Whether `edge` takes `value` as it is, or reads it in a move of its own.
fn outlives_terminators(cx: &Context, edge: EdgeId, value: Value) -> bool {
    let info = &cx.cfg.edges[edge];
    let keeps_it = || cx.ssa.source(value, info) == value;
    let feeds = |&phi: &Value| cx.ssa.source(phi, info) == value;
    cx.liveness.find_at_entry(info.to, value).is_some() && keeps_it()
        || !info.rigid.include(cx.ssa.values[value].masked)
            && cx.ssa.phis.of(info.to.index()).iter().any(feeds)
}
