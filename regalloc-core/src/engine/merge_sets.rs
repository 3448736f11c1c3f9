//! Groups of values that would like to sit in one place, or side by side.
//!
//! A set has a row of lanes, and each member has an offset in that row. Two sets merge only if no
//! lane ends up with two values that are live at once. The test is pure and symmetric, and a merge
//! happens for all lanes or none. A function without tuples that will be recoloured skips the test.

#[cfg(test)]
mod tests;

use smallvec::SmallVec;

use super::cfg::Frequency;
use super::context::Context;
use super::ranges::{LiveRange, register_ranges};
use super::recolour;
use super::spill::Plan;
use super::ssa::Value;
use crate::Technique;
use crate::prelude::*;

/// The wish that `b` sit `distance` lanes after `a`.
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

#[derive(Debug)]
pub(crate) struct MergeSets {
    members: Vec<Member>,
    sizes: Vec<u32>,
    lanes: Vec<SmallVec<[LiveRange; 1]>>,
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

/// Those of phis, ties and tuples.
fn register_affinities(cx: &Context) -> Vec<Affinity> {
    let mut affinities = Vec::with_capacity(cx.ssa.phi_inputs.len() + cx.ssa.ports.len() / 2);
    cx.ssa.phis.items.iter().for_each(|&phi| affinities.extend(phi_affinities(cx, phi)));
    for node in cx.cfg.node_ids() {
        let frequency = cx.cfg.nodes[node].frequency;
        let ports = cx.ssa.ports_in(node).iter();
        for port in ports.filter(|port| port.reads.len() + port.writes.len() > 1) {
            let (reads, writes) = (cx.ssa.reads(port), cx.ssa.writes(port));
            for tuple in [writes, reads].into_iter().filter(|tuple| tuple.len() > 1) {
                let mut lanes = (0..).zip(tuple.iter().copied()).filter(|(_, v)| v.is_defined());
                let Some((first, a)) = lanes.next() else { continue };
                affinities.extend(lanes.map(|(lane, b)| Affinity {
                    a,
                    b,
                    distance: lane - first,
                    frequency,
                }));
            }
            let ties = reads.iter().zip(writes);
            affinities.extend(ties.map(|(&a, &b)| Affinity { a, b, distance: 0, frequency }));
        }
    }
    affinities
}

impl MergeSets {
    pub fn for_registers(cx: &Context, plan: &Plan) -> Self {
        if cx.ssa.max_lanes == 1
            && (recolour::is_possible(cx) || !cx.uses(Technique::CarefulMerging))
        {
            // A set is only advice, and the recolourer mends what follows from ignoring ranges.
            return Self::unchecked(cx);
        }
        let (affinities, count) = (register_affinities(cx), cx.ssa.values.len());
        // Among tuples every value needs its range, to keep clear of their homes.
        let own = |value: u32| if cx.ssa.max_lanes > 1 { value } else { 0 };
        let mut number: Vec<u32> = (0..count as u32).map(own).collect();
        for value in affinities.iter().flat_map(|affinity| [affinity.a, affinity.b]) {
            number[value] = value.index() as u32;
        }
        Self::new(register_ranges(cx, plan, &number, count - 1), affinities, cx.ssa.max_lanes)
    }

    fn singletons(count: usize, max_lanes: usize) -> Self {
        let alone = |value| Member { leader: value, offset: 0, next: value };
        let members = (0..count).map(Value::new).map(alone).collect();
        Self { members, sizes: vec![1; count], lanes: Vec::new(), max_lanes }
    }

    /// Joins all that a phi or a tie connects. The sets have no lanes.
    fn unchecked(cx: &Context) -> Self {
        let (ssa, mut sets) = (cx.ssa, Self::singletons(cx.ssa.values.len(), 1));
        let mut unite = |a: Value, b: Value| {
            if a.is_defined() && sets.leader(a) != sets.leader(b) {
                let (kept, joining) = sets.by_size(sets.leader(a), sets.leader(b));
                sets.move_members(joining, kept, 0);
            }
        };
        for &phi in &ssa.phis.items {
            ssa.inputs(cx.cfg, phi).iter().for_each(|&input| unite(input, phi));
        }
        for port in ssa.ports.iter().filter(|port| port.is_read() & port.is_written()) {
            unite(ssa.reads(port)[0], ssa.writes(port)[0]);
        }
        sets
    }

    /// Merges along `affinities`, hottest first, into sets at most `max_lanes` wide.
    pub fn new(ranges: Vec<LiveRange>, mut affinities: Vec<Affinity>, max_lanes: usize) -> Self {
        let mut sets = Self::singletons(ranges.len(), max_lanes);
        sets.lanes = ranges.into_iter().map(|range| SmallVec::from_buf([range])).collect();
        affinities.retain(|affinity| affinity.a.is_defined() && affinity.a != affinity.b);
        // Those of one node or edge are in a row, so there is little to sort.
        let mut runs: Vec<_> = affinities.chunk_by(|a, b| a.frequency == b.frequency).collect();
        runs.sort_by_key(|run| core::cmp::Reverse(run[0].frequency.to_bits()));
        for &Affinity { a, b, distance, .. } in runs.into_iter().flatten() {
            sets.merge(a, b, distance.into());
        }
        sets
    }

    #[inline]
    pub fn leader(&self, value: Value) -> Value {
        self.members[value].leader
    }

    #[inline]
    pub fn offset(&self, value: Value) -> usize {
        self.members[value].offset.into()
    }

    /// How many lanes the value's set has.
    #[inline]
    pub fn width(&self, value: Value) -> usize {
        if self.max_lanes == 1 { 1 } else { self.lanes(value).len() }
    }

    /// When each lane of the value's set is in use.
    #[inline]
    pub fn lanes(&self, value: Value) -> &[LiveRange] {
        &self.lanes[self.leader(value)]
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
