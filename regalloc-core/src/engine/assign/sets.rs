//! The merge sets for registers: values that a phi, a tie or a tuple joins, and that share their
//! hints.

use super::recolour;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::{Frequency, Node};
use crate::engine::analyse::ssa::{Port, Value};
use crate::engine::collections::{Partition, Refill};
use crate::engine::spill::{Affinity, LiveRange, MergeSets, Plan, RangeFinder, phi_affinities};
use crate::engine::techniques::Technique;
use crate::prelude::*;

#[derive(Debug, Default)]
pub(super) struct Sets {
    /// For each value, the member that stands for its set, and its lane there.
    members: Vec<(Value, u8)>,
    partition: Partition,
    finder: RangeFinder,
    affinities: Vec<Affinity>,
    checked: MergeSets,
}

impl Sets {
    pub fn form(&mut self, cx: &Context, plan: &Plan) {
        // A set is only advice, and the recolourer mends what follows from ignoring ranges.
        let is_careful = !recolour::is_possible(cx) && cx.uses(Technique::CarefulMerging);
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
        self.checked.lanes(value)
    }

    fn merge_all(&mut self, cx: &Context) {
        let (ssa, sets) = (&cx.ssa, &mut self.partition);
        sets.reset(ssa.values.len());
        for &phi in &ssa.phis.items {
            let inputs = ssa.inputs(&cx.cfg, phi).iter().filter(|it| it.is_defined());
            inputs.for_each(|input| sets.unite(input.index(), phi.index()));
        }
        for port in ssa
            .ports
            .iter()
            .filter(|it| it.is_read() & it.is_written() && ssa.read(it, 0).is_defined())
        {
            sets.unite(ssa.read(port, 0).index(), ssa.written(port, 0).index());
        }
        self.members
            .refill_from((0..ssa.values.len()).map(|value| (Value::new(sets.leader(value)), 0)));
    }

    fn merge_carefully(&mut self, cx: &Context, plan: &Plan) {
        let (Self { members, finder, affinities, checked, .. }, count) =
            (self, cx.ssa.values.len());
        affinities.refill_from(cx.ssa.phis.items.iter().flat_map(|&phi| phi_affinities(cx, phi)));
        for (node, info) in cx.cfg.node_ids().zip(&cx.cfg.nodes) {
            let ports = cx.ssa.steps_of(node).flat_map(|(_, step)| cx.ssa.ports_of(step));
            let joining = ports.filter(|port| port.reads().len() + port.writes().len() > 1);
            joining.for_each(|port| add_affinities(cx, port, info.frequency, affinities));
        }
        finder.numbers.refill_from(0..count as u32);
        let present = |node: Node, plane| plan.residents.columns[(node.index(), plane)];
        finder.find(cx, count - 1, present, |lane| plan.notes.fates[lane].frees);
        checked.form(finder.ranges.drain(..), affinities, cx.ssa.max_lanes);
        members.refill_from(
            (0..count).map(Value::new).map(|it| (checked.leader(it), checked.offset(it) as u8)),
        );
    }
}

/// Adds those between the lanes of a tuple, and between the ends of a tie.
fn add_affinities(cx: &Context, port: &Port, frequency: Frequency, out: &mut Vec<Affinity>) {
    let [reads, writes] = [port.reads(), port.writes()].map(|lanes| cx.ssa.values_in(lanes));
    for tuple in [writes.clone(), reads.clone()] {
        let mut lanes = (0..).zip(tuple).filter(|(_, value)| value.is_defined());
        let Some((first, a)) = lanes.next() else { continue };
        out.extend(lanes.map(|(lane, b)| Affinity { a, b, distance: lane - first, frequency }));
    }
    out.extend(reads.zip(writes).map(|(a, b)| Affinity { a, b, distance: 0, frequency }));
}
