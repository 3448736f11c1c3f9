//! Groups of values that would like to sit in one place, or side by side.
//!
//! A set has a row of lanes, and each member has an offset in that row. Two sets merge only if no
//! lane ends up with two values that are live at once. The test is pure and symmetric, and a merge
//! happens for all lanes or none. A function without tuples that will be recoloured skips the test.

#[cfg(test)]
mod tests;

use smallvec::{SmallVec, smallvec};

use super::cfg::Frequency;
use super::context::Context;
use super::ranges::{LiveRange, register_ranges};
use super::recolour;
use super::spill::Plan;
use super::ssa::Value;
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

/// Each phi with each of its inputs.
pub(crate) fn phi_affinities<'a>(cx: &'a Context) -> impl Iterator<Item = Affinity> + 'a {
    cx.cfg.edges.iter().flat_map(|edge| {
        let phis = cx.ssa.phis.of(edge.to.index()).iter();
        phis.map(|&b| Affinity {
            a: cx.ssa.source(b, edge),
            b,
            distance: 0,
            frequency: edge.frequency,
        })
    })
}

/// Those of phis, ties and tuples.
fn register_affinities(cx: &Context) -> Vec<Affinity> {
    let mut affinities = Vec::with_capacity(cx.ssa.phi_inputs.len() + cx.ssa.ports.len() / 2);
    phi_affinities(cx).for_each(|affinity| affinities.push(affinity));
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
        let affinities = register_affinities(cx);
        if cx.ssa.max_lanes == 1 && recolour::is_possible(cx) {
            // A set is only advice, and the recolourer mends what follows from ignoring ranges.
            let ranges = cx.ssa.values.iter().map(|_| LiveRange::default());
            return Self::new(ranges.collect(), affinities, 1);
        }
        // Among tuples every value needs its range, to keep clear of their homes.
        let mut wanted = vec![cx.ssa.max_lanes > 1; cx.ssa.values.len()];
        affinities
            .iter()
            .for_each(|affinity| (wanted[affinity.a], wanted[affinity.b]) = (true, true));
        Self::new(register_ranges(cx, plan, &wanted), affinities, cx.ssa.max_lanes)
    }

    /// Merges along `affinities`, hottest first, into sets at most `max_lanes` wide.
    pub fn new(ranges: Vec<LiveRange>, mut affinities: Vec<Affinity>, max_lanes: usize) -> Self {
        let alone = |value| Member { leader: value, offset: 0, next: value };
        let mut sets = Self {
            members: (0..ranges.len()).map(Value::new).map(alone).collect(),
            sizes: vec![1; ranges.len()],
            lanes: ranges.into_iter().map(|range| smallvec![range]).collect(),
            max_lanes,
        };
        affinities.retain(|affinity| affinity.a.is_defined() && affinity.a != affinity.b);
        affinities.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
        for Affinity { a, b, distance, .. } in affinities {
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

    /// When each lane of the value's set is in use.
    #[inline]
    pub fn lanes(&self, value: Value) -> &[LiveRange] {
        &self.lanes[self.leader(value)]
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
        let b_leads = shift < 0 || shift == 0 && self.sizes[a] < self.sizes[b];
        let (kept, joining) = if b_leads { (b, a) } else { (a, b) };
        self.move_members(joining, kept, shift.unsigned_abs());
        true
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
        if shift == 0 && matches!(&self.lanes[from][..], [only] if only.start().is_none()) {
            return;
        }
        let joining = core::mem::take(&mut self.lanes[from]);
        let lanes = &mut self.lanes[to];
        lanes.resize(lanes.len().max(shift + joining.len()), LiveRange::default());
        lanes[shift..].iter_mut().zip(joining).for_each(|(lane, range)| lane.absorb(range));
    }
}
