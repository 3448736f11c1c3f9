//! Live ranges, for asking whether two values can share a place.
//!
//! Step `s` reads at point `2s` and writes at `2s + 1`.

use smallvec::SmallVec;

use super::cfg::Node;
use super::context::Context;
use super::liveness::NextUse;
use super::ssa::{StepId, Value};

/// Half-open intervals of points, in order and apart.
#[derive(Clone, Debug, Default)]
pub(crate) struct LiveRange(SmallVec<[(u32, u32); 2]>);

fn reads_at(step: StepId) -> u32 {
    2 * step.index() as u32
}

impl LiveRange {
    pub fn overlaps(&self, other: &Self) -> bool {
        let (few, many) = if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        few.0.iter().any(|&(start, end)| {
            let next = many.0.partition_point(|&(_, other_end)| other_end <= start);
            many.0.get(next).is_some_and(|&(other_start, _)| other_start < end)
        })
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

/// The range of each value.
pub(crate) fn live_ranges(cx: &Context) -> Vec<LiveRange> {
    let mut ranges = vec![LiveRange::default(); cx.ssa.values.len()];
    // Where each value that is live at the point reached became so in this node.
    let mut since = vec![0; cx.ssa.values.len()];
    for node in cx.cfg.node_ids() {
        let start = reads_at(cx.ssa.first_step(node));
        cx.liveness.at_entry(node).for_each(|(_, value)| since[value] = start);
        for step in cx.ssa.steps_of(node) {
            let point = reads_at(step);
            for port in cx.ssa.ports_of(step) {
                for (lane, value) in cx.ssa.defined(port.reads.range()) {
                    if cx.liveness.next_use[lane] == NextUse::NEVER {
                        ranges[value].append(since[value], point + 1);
                    }
                }
                for &value in cx.ssa.writes(port) {
                    since[value] = point + 1;
                    ranges[value].append(point + 1, point + 2);
                }
            }
        }
        extend_to_exits(cx, node, &since, &mut ranges);
    }
    ranges
}

fn extend_to_exits(cx: &Context, node: Node, since: &[u32], ranges: &mut [LiveRange]) {
    let last = reads_at(cx.ssa.leaving_step(node));
    let mut early_phis = Vec::<Value>::new();
    for edge in cx.cfg.succs(node) {
        // The phis behind a rigid edge take over from their inputs ahead of the terminators.
        let is_rigid = cx.cfg.edges[edge].rigid;
        for crossing in cx.across(edge).filter(|crossing| crossing.source.is_defined()) {
            let hands_over = is_rigid && crossing.source != crossing.value;
            let end = if hands_over { last + 1 } else { last + 2 };
            ranges[crossing.source].append(since[crossing.source], end);
            early_phis.extend(hands_over.then_some(crossing.value));
        }
    }
    early_phis.into_iter().for_each(|phi| ranges[phi].append(last + 1, last + 2));
}
