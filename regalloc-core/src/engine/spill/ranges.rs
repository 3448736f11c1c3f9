//! Live ranges, for asking whether two values can share a place.
//!
//! Step `s` reads at point `2s` and writes at `2s + 1`.

use smallvec::{SmallVec, smallvec};

use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::{Cfg, Edge, Node};
use crate::engine::analyse::ssa::{StepId, Value};
use crate::engine::collections::{Plane, Refill};
use crate::prelude::*;

/// Half-open intervals of points, in order and apart.
#[derive(Clone, Debug, Default)]
pub(crate) struct LiveRange(SmallVec<[(u32, u32); 2]>);

fn reads_at(step: StepId) -> u32 {
    2 * step.index() as u32
}

impl LiveRange {
    /// From just ahead of one step to where another has read its operands.
    pub fn reading(first: StepId, last: StepId) -> Self {
        Self(smallvec![(reads_at(first), reads_at(last) + 1)])
    }

    /// The points that any of `ranges` has.
    pub fn union<'a>(ranges: impl Iterator<Item = &'a Self>) -> Self {
        let (mut all, mut union) =
            (Vec::from_iter(ranges.flat_map(Self::intervals)), Self::default());
        all.sort_unstable();
        all.into_iter().for_each(|&(start, end)| union.append(start, end));
        union
    }

    pub fn intervals(&self) -> &[(u32, u32)] {
        &self.0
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

    /// Takes out the point at which a step writes. Returns whether it was there.
    pub fn remove_write(&mut self, step: StepId) -> bool {
        let point = reads_at(step) + 1;
        let position = self.0.partition_point(|&(_, end)| end <= point);
        let Some(&(start, end)) = self.0.get(position).filter(|it| it.0 <= point) else {
            return false;
        };
        self.0.remove(position);
        let parts = [(start, point), (point + 1, end)].into_iter().filter(|it| it.0 < it.1);
        self.0.insert_many(position, parts);
        true
    }

    pub fn add_write(&mut self, step: StepId) {
        self.insert(reads_at(step) + 1, reads_at(step) + 2);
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
    pub fn append(&mut self, start: u32, end: u32) {
        match self.0.last_mut() {
            Some(last) if last.1 >= start => last.1 = last.1.max(end),
            _ => self.0.push((start, end)),
        }
    }
}

const CLOSED: u32 = u32::MAX;

/// An interval stays open from one node into the next, so only what differs there costs anything.
#[derive(Debug, Default)]
pub(crate) struct RangeFinder {
    /// For each value, its position among the ranges, or 0 if it is not wanted.
    pub numbers: Vec<u32>,
    pub ranges: Vec<LiveRange>,
    /// A slot that is shared wrongly loses a value, where a register that is costs only a move.
    pub is_for_slots: bool,
    /// By number, where the open interval starts.
    since: Vec<u32>,
    /// For each plane, the columns of the node at hand whose values may have an open interval.
    open: Vec<u64>,
    /// The same for its values that have no column, by number.
    open_within: Vec<u32>,
}

impl RangeFinder {
    /// Finds the ranges numbered up to `count`. `present` gives the columns to look at on entry to
    /// a node, and `ends` tells whether the value in a lane is absent after its step, or
    /// gives `None` for a lane that does not count.
    #[inline]
    pub fn find(
        &mut self,
        cx: &Context,
        count: usize,
        present: impl Fn(Node, Plane) -> u64,
        ends: impl Fn(usize) -> Option<bool>,
    ) {
        self.ranges.refill_from((0..=count).map(|_| LiveRange::default()));
        self.since.refill(count + 1, CLOSED);
        self.open.refill(cx.liveness.plane_count(), 0);
        self.open_within.clear();
        let mut previous = Cfg::ROOT;
        for node in cx.cfg.node_ids() {
            self.cross(cx, [previous, node], reads_at(cx.ssa.first_step(node)), |plane| {
                present(node, plane)
            });
            self.walk(cx, node, &ends);
            if self.is_for_slots && cx.cfg.nodes[node].rigid_exit.is_some() {
                cx.cfg.edges_from(node).iter().for_each(|edge| self.hand_over(cx, edge));
            }
            previous = node;
        }
        self.cross(cx, [previous; 2], reads_at(StepId::new(cx.ssa.steps.items.len())), |_| 0);
    }

    #[inline(always)]
    fn cross(
        &mut self,
        cx: &Context,
        [from, to]: [Node; 2],
        point: u32,
        present: impl Fn(Plane) -> u64,
    ) {
        while let Some(number) = self.open_within.pop() {
            self.close(number, point);
        }
        for plane in 0..cx.liveness.width(from).max(cx.liveness.width(to)) {
            let after = present(plane);
            let before = core::mem::replace(&mut self.open[plane], after);
            cx.liveness.for_changes(plane, (from, before), (to, after), |value, comes| match self
                .numbers[value]
            {
                0 => {}
                number if comes => self.since[number as usize] = point,
                number => self.close(number, point),
            });
        }
    }

    #[inline(always)]
    fn walk(&mut self, cx: &Context, node: Node, ends: impl Fn(usize) -> Option<bool>) {
        let mut step = cx.ssa.first_step(node);
        for (lane, value) in cx.ssa.lanes_in(node).zip(cx.ssa.values_in(cx.ssa.lanes_in(node))) {
            let number @ 1.. = self.numbers[value] else { continue };
            let Some(is_last) = ends(lane) else { continue };
            while cx.ssa.step(step).lanes().end <= lane {
                step = step.next();
            }
            let point = reads_at(step) + u32::from(lane >= cx.ssa.step(step).reads().end);
            if self.since[number as usize] == CLOSED {
                self.since[number as usize] = point;
                let column = cx.ssa.values[value].column;
                match self.open.get_mut(column.plane()) {
                    Some(open) => *open |= column.bit(),
                    None => self.open_within.push(number),
                }
            }
            if is_last {
                // What is located must outlast the step's results.
                let lingers = cx.ssa.observed(cx.ssa.step(step)).any(|it| it == lane);
                self.end(cx, value, point + 1 + u32::from(lingers));
            }
        }
    }

    /// Closes the interval of a value within the node at hand.
    #[inline]
    fn end(&mut self, cx: &Context, value: Value, point: u32) {
        let column = cx.ssa.values[value].column;
        self.open.get_mut(column.plane()).into_iter().for_each(|open| *open &= !column.bit());
        self.close(self.numbers[value], point);
    }

    #[inline]
    fn close(&mut self, number: u32, point: u32) {
        let start = core::mem::replace(&mut self.since[number as usize], CLOSED);
        if start != CLOSED {
            self.ranges[number as usize].append(start, point);
        }
    }

    /// The phis behind a rigid edge take over from their inputs ahead of the terminators.
    fn hand_over(&mut self, cx: &Context, edge: &Edge) {
        let point = reads_at(cx.ssa.leaving_step(edge.from)) + 1;
        let rigid_phis = |plane| {
            cx.liveness.of_banks(edge.rigid, plane)
                & cx.liveness.words[(edge.to.index(), plane)].phis
        };
        let crossings = cx
            .across(edge, rigid_phis)
            .filter(|it| it.source.is_defined() && it.source != it.value);
        for source in crossings.clone().map(|it| it.source) {
            if self.numbers[source] != 0 && !outlives_terminators_anywhere(cx, edge.from, source) {
                self.end(cx, source, point);
            }
        }
        for number in crossings.map(|it| self.numbers[it.value] as usize) {
            if number != 0 && self.since[number] == CLOSED {
                self.ranges[number].append(point, point + 1);
            }
        }
    }
}

pub(super) fn outlives_terminators_anywhere(cx: &Context, node: Node, value: Value) -> bool {
    let mut located = cx.ssa.observed(cx.ssa.step(cx.ssa.leaving_step(node)));
    cx.cfg.edges_from(node).iter().any(|edge| outlives_terminators(cx, edge, value))
        || located.any(|lane| cx.ssa.lanes[lane].value == value)
}

/// Whether `edge` takes `value` as it is, or reads it in a move of its own.
fn outlives_terminators(cx: &Context, edge: &Edge, value: Value) -> bool {
    let feeds = |&phi: &Value| cx.ssa.source(phi, edge) == value;
    cx.liveness.is_live_into(&cx.ssa, edge.to, value) && feeds(&value)
        || !edge.rigid.include(cx.ssa.values[value].is_masked())
            && cx.ssa.phis.of(edge.to.index()).iter().any(feeds)
}
