//! Groups of values that would like to sit in one place, or side by side.
//!
//! A set has a row of lanes, and each member has an offset in that row. Two sets merge only if no
//! lane ends up with two values that are live at once, and both can be aligned. The test is pure and symmetric, and a merge
//! happens for all lanes or none.

#[cfg(test)]
mod tests;

use core::cmp::Reverse;

use smallvec::SmallVec;

use super::ranges::LiveRange;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::Frequency;
use crate::engine::analyse::ssa::Value;
use crate::engine::collections::{Alignment, Refill};
use crate::prelude::*;

/// It saves a move if `b` sits `distance` lanes after `a`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Affinity {
    pub a: Value,
    pub b: Value,
    pub distance: u8,
    pub frequency: Frequency,
}

#[derive(Clone, Copy, Debug)]
struct Member {
    /// The set is kept under this member's number.
    leader: Value,
    offset: u8,
    /// The members of a set form a ring.
    next: Value,
}

#[derive(Debug, Default)]
pub(crate) struct MergeSets {
    members: Vec<Member>,
    sizes: Vec<u32>,
    lanes: Vec<SmallVec<[LiveRange; 1]>>,
    /// Under each leader, that of the set's first lane.
    alignments: Vec<Alignment>,
    max_lanes: usize,
}

/// A phi with each of its inputs.
#[inline]
pub(crate) fn phi_affinities<'a>(cx: &'a Context, b: Value) -> impl Iterator<Item = Affinity> + 'a {
    let edges = cx.cfg.preds(cx.ssa.values[b].node).iter().map(|&edge| &cx.cfg.edges[edge]);
    edges.map(move |edge| Affinity {
        a: cx.ssa.source(b, edge),
        b,
        distance: 0,
        frequency: edge.frequency,
    })
}

impl MergeSets {
    /// Puts the value with each range in a set of its own. No set will be over `max_lanes` wide.
    pub fn reset(&mut self, ranges: impl Iterator<Item = LiveRange>, max_lanes: usize) {
        self.lanes.refill_from(ranges.map(|range| SmallVec::from_buf([range])));
        let alone = |value| Member { leader: value, offset: 0, next: value };
        self.members.refill_from((0..self.lanes.len()).map(Value::new).map(alone));
        self.sizes.refill(self.lanes.len(), 1);
        self.alignments.refill(self.lanes.len(), Alignment::ANY);
        self.max_lanes = max_lanes;
    }

    /// Adds a set with one member, and returns that.
    pub fn add(&mut self, range: LiveRange) -> Value {
        let value = Value::new(self.members.len());
        self.members.push(Member { leader: value, offset: 0, next: value });
        self.lanes.push(SmallVec::from_buf([range]));
        self.sizes.push(1);
        self.alignments.push(Alignment::ANY);
        value
    }

    /// How many members all the sets have.
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Holds a member to an alignment, unless its set has another. Returns whether it does.
    #[inline]
    pub fn align(&mut self, value: Value, alignment: Alignment) -> bool {
        let (leader, wanted) = (self.leader(value), alignment.plus(-(self.offset(value) as isize)));
        self.alignments[leader].and(wanted).inspect(|&it| self.alignments[leader] = it).is_some()
    }

    /// That of the first lane of the value's set.
    pub fn alignment(&self, value: Value) -> Alignment {
        self.alignments[self.leader(value)]
    }

    /// Merges along `affinities`, hottest first.
    pub fn merge_along(&mut self, affinities: &mut Vec<Affinity>) {
        affinities.retain(|affinity| affinity.a.is_defined() && affinity.a != affinity.b);
        // Those of one node or edge are in a row, so there is little to sort.
        let mut runs: SmallVec<[_; 32]> =
            affinities.chunk_by(|a, b| a.frequency == b.frequency).collect();
        runs.sort_by_key(|run| Reverse(run[0].frequency.to_bits()));
        for &Affinity { a, b, distance, .. } in runs.into_iter().flatten() {
            self.merge(a, b, distance.into());
        }
    }

    #[inline]
    pub fn leader(&self, value: Value) -> Value {
        self.members[value].leader
    }

    #[inline]
    pub fn offset(&self, value: Value) -> usize {
        self.members[value].offset.into()
    }

    /// How many members the set of a leader has.
    pub fn size(&self, leader: Value) -> u32 {
        self.sizes[leader]
    }

    /// When each lane of the value's set is in use.
    #[inline]
    pub fn lanes(&self, value: Value) -> &[LiveRange] {
        &self.lanes[self.leader(value)]
    }

    /// That of a set of one lane.
    pub fn range_mut(&mut self, value: Value) -> &mut LiveRange {
        let leader = self.leader(value);
        &mut self.lanes[leader][0]
    }

    /// Empties a set of one lane of its range.
    pub fn take_range(&mut self, leader: Value) -> LiveRange {
        core::mem::take(&mut self.lanes[leader][0])
    }

    /// Where the first lane of `b`'s set would lie in `a`'s, if `b` is to be `distance` after `a`.
    fn shift(&self, a: Value, b: Value, distance: isize) -> isize {
        self.offset(a) as isize + distance - self.offset(b) as isize
    }

    pub fn can_merge(&self, a: Value, b: Value, distance: isize) -> bool {
        let Ok(shift) = usize::try_from(self.shift(a, b, distance)) else {
            return self.can_merge(b, a, -distance);
        };
        let (ours, theirs) = (&self.lanes[self.leader(a)], &self.lanes[self.leader(b)]);
        self.leader(a) != self.leader(b)
            && shift + theirs.len() <= self.max_lanes
            && self.alignment(a).plus(shift as isize).and(self.alignment(b)).is_some()
            && !ours.iter().skip(shift).zip(theirs).any(|(ours, theirs)| ours.overlaps(theirs))
    }

    /// Returns whether the sets were merged.
    pub fn merge(&mut self, a: Value, b: Value, distance: isize) -> bool {
        if !self.can_merge(a, b, distance) {
            return false;
        }
        let shift = self.shift(a, b, distance);
        let (a, b) = (self.leader(a), self.leader(b));
        // The set that starts first keeps its offsets; with a choice, the larger does.
        let (kept, joining) = match shift {
            0 => self.by_size(a, b),
            1.. => (a, b),
            _ => (b, a),
        };
        self.align(kept, self.alignments[joining].plus(-shift.abs()));
        self.move_members(joining, kept, shift.unsigned_abs());
        self.move_lanes(joining, kept, shift.unsigned_abs());
        true
    }

    /// Two leaders, that of the larger set first.
    fn by_size(&self, a: Value, b: Value) -> (Value, Value) {
        if self.sizes[a] < self.sizes[b] { (b, a) } else { (a, b) }
    }

    fn move_members(&mut self, from: Value, to: Value, shift: usize) {
        let mut value = from;
        for _ in 0..self.sizes[from] {
            let member = &mut self.members[value];
            (member.leader, member.offset) = (to, member.offset + shift as u8);
            value = member.next;
        }
        let next = self.members[from].next;
        self.members[from].next = core::mem::replace(&mut self.members[to].next, next);
        self.sizes[to] += self.sizes[from];
    }

    fn move_lanes(&mut self, from: Value, to: Value, shift: usize) {
        let joining = core::mem::take(&mut self.lanes[from]);
        let lanes = &mut self.lanes[to];
        lanes.resize_with(lanes.len().max(shift + joining.len()), LiveRange::default);
        lanes[shift..].iter_mut().zip(joining).for_each(|(lane, range)| lane.absorb(range));
    }
}
