//! Live ranges, for asking whether two values can share a place.
//!
//! Step `s` reads at point `2s` and writes at `2s + 1`.

use smallvec::SmallVec;

use super::cfg::{Banks, Node};
use super::context::Context;
use super::liveness::NextUse;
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
    pub fn start(&self) -> Option<u32> {
        self.0.first().map(|&(start, _)| start)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let (few, many) = if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        few.0.iter().any(|&(start, end)| {
            let next = many.0.partition_point(|&(_, other_end)| other_end <= start);
            many.0.get(next).is_some_and(|&(other_start, _)| other_start < end)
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
        other.0.into_iter().for_each(|(start, end)| self.insert(start, end));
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

/// When each `wanted` value is live.
pub(crate) fn live_ranges(cx: &Context, wanted: &[bool]) -> Vec<LiveRange> {
    ranges(cx, wanted, |_| true, |_| &[])
}

/// When each `wanted` value is in a register.
pub(crate) fn register_ranges(cx: &Context, plan: &Plan, wanted: &[bool]) -> Vec<LiveRange> {
    ranges(
        cx,
        wanted,
        |position| plan.entry[position].in_register,
        |step| plan.evicted.of(step.index()),
    )
}

/// A range starts at a def, at an entry where the value `is_present`, or at a read. It ends at the
/// last read, or where the value is `dropped`.
fn ranges<'a>(
    cx: &Context,
    wanted: &[bool],
    is_present: impl Fn(usize) -> bool,
    dropped: impl Fn(StepId) -> &'a [Value],
) -> Vec<LiveRange> {
    let mut ranges: Vec<LiveRange> = wanted.iter().map(|_| LiveRange::default()).collect();
    // Where the open interval of each value starts.
    let since = &mut vec![None; wanted.len()][..];
    for node in cx.cfg.node_ids() {
        let start = reads_at(cx.ssa.first_step(node));
        for (position, value) in cx.liveness.at_entry(node) {
            if wanted[value] {
                since[value] = is_present(position).then_some(start);
            }
        }
        for step in cx.ssa.steps_of(node) {
            let point = reads_at(step);
            for port in cx.ssa.ports_of(step) {
                for (lane, &value) in port
                    .reads
                    .range()
                    .zip(cx.ssa.reads(port))
                    .filter(|&(_, &v)| wanted[v] && v.is_defined())
                {
                    let start = *since[value].get_or_insert(point);
                    if cx.liveness.next_use[lane] == NextUse::NEVER {
                        ranges[value].append(start, point + 1);
                    }
                }
                for &value in cx.ssa.writes(port).iter().filter(|&&value| wanted[value]) {
                    since[value] = Some(point + 1);
                    ranges[value].append(point + 1, point + 2);
                }
            }
            for &value in dropped(step) {
                since[value]
                    .take()
                    .into_iter()
                    .for_each(|start| ranges[value].append(start, point + 1));
            }
        }
        extend_to_exits(cx, node, since, &mut ranges);
    }
    ranges
}

fn extend_to_exits(cx: &Context, node: Node, since: &[Option<u32>], ranges: &mut [LiveRange]) {
    let last = reads_at(cx.ssa.leaving_step(node));
    let mut early_phis = Vec::<Value>::new();
    for edge in cx.cfg.succs(node) {
        if cx.cfg.edges[edge].rigid == Banks::None {
            for &source in cx.liveness.sources.of(edge.index()) {
                since[source].into_iter().for_each(|start| ranges[source].append(start, last + 2));
            }
            continue;
        }
        for crossing in cx.across(edge).filter(|crossing| crossing.source.is_defined()) {
            // The phis behind a rigid edge take over from their inputs ahead of the terminators.
            let hands_over = crossing.source != crossing.value && cx.is_rigid(edge, &crossing);
            early_phis.extend(hands_over.then_some(crossing.value));
            if let Some(start) = since[crossing.source] {
                ranges[crossing.source].append(start, if hands_over { last + 1 } else { last + 2 });
            }
        }
    }
    early_phis.into_iter().for_each(|phi| ranges[phi].append(last + 1, last + 2));
}
