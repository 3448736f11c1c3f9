//! The groups of virtual registers that change banks together, and what that would cost each.

use super::overflow::{Overflow, Reach};
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::Node;
use crate::engine::analyse::patterns::{Kind, PatternFlags};
use crate::engine::analyse::ssa::{StepKind, Value};
use crate::engine::collections::Partition;
use crate::ir::{InstId, VReg, virtual_operands};
use crate::prelude::*;
use crate::tables::Traits;

pub(super) struct Groups {
    /// For each virtual register, the one that stands for its group.
    pub leaders: Vec<VReg>,
    /// Under each leader, the moves that would be executed less those that would be spared. It is
    /// infinite for a group that must stay.
    pub costs: Vec<f32>,
}

/// The instructions that can be reached and have virtual operands.
pub(super) fn instructions<'a>(cx: &'a Context) -> impl Iterator<Item = (Node, InstId)> + 'a {
    let of_node =
        |node: Node| cx.cfg.nodes[node].insts.range().map(move |it| (node, InstId::new(it)));
    cx.cfg.node_ids().flat_map(of_node).filter(|&(_, it)| !cx.pattern(it).accesses.is_empty())
}

impl Groups {
    pub fn new(overflow: &Overflow) -> Self {
        let (function, mut partition) = (overflow.cx.function, Partition::default());
        partition.reset(function.vregs.len());
        instructions(overflow.cx)
            .for_each(|(node, inst)| unite(overflow, node, inst, &mut partition));
        let leaders = (0..function.vregs.len()).map(|it| VReg::new(partition.leader(it))).collect();
        let mut groups = Self { leaders, costs: vec![0.0; function.vregs.len()] };
        let mut has_twin = FxHashMap::default();
        for (node, inst) in instructions(overflow.cx) {
            groups.charge(overflow, node, inst);
            for (_, vreg, _) in virtual_operands(function.operands_of(inst)) {
                let class = function.vregs[vreg].class;
                let can_move = || {
                    overflow.bank_of(vreg) == overflow.crossing.from
                        && overflow.twin(class).is_some()
                };
                if !*has_twin.entry(class).or_insert_with(can_move) {
                    groups.costs[groups.leaders[vreg]] = f32::INFINITY;
                }
            }
        }
        groups
    }

    fn charge(&mut self, overflow: &Overflow, node: Node, inst: InstId) {
        let (cx, operands) = (overflow.cx, overflow.cx.function.operands_of(inst));
        let has_forms = cx.opcode(inst).is_some_and(|it| it.folds.len() + it.variants.len() > 0);
        let has_room = has_room_around(cx, node, inst);
        for (position, vreg, operand) in virtual_operands(operands) {
            let shape = overflow.shape(vreg, operand);
            let is_partial = shape.bytes < cx.machine.target.banks[shape.bank].lane_bytes;
            let moves = cx.cfg.nodes[node].frequency * f32::from(shape.lanes);
            self.costs[self.leaders[vreg]] += match overflow.reach(inst, (position, vreg)) {
                _ if has_forms || is_partial => f32::INFINITY,
                Reach::Direct | Reach::Rebanked => 0.0,
                Reach::Copy(other) if self.leaders[other] == self.leaders[vreg] => 0.0,
                Reach::Copy(other) if overflow.bank_of(other) == overflow.crossing.to => -moves,
                _ if has_room => moves,
                _ => f32::INFINITY,
            };
        }
    }
}

/// For each value, the leader of the group that it is mostly read by.
pub(super) fn owners(cx: &Context, leader: impl Fn(VReg) -> VReg) -> Vec<Option<VReg>> {
    let ssa = &cx.ssa;
    let mut owners = vec![(-1.0, None); ssa.values.len()];
    let mut offer = |value: Value, (weight, group): (f32, Option<VReg>)| {
        owners[value] = if weight > owners[value].0 { (weight, group) } else { owners[value] };
        owners[value]
    };
    for node in cx.cfg.node_ids() {
        let steps = ssa.steps_of(node).filter(|(_, step)| step.kind == StepKind::Execute);
        for inst in steps
            .filter_map(|(_, step)| step.sole_instruction())
            .filter(|&it| cx.pattern(it).kind == Kind::Execute)
        {
            let (first, operands) =
                (cx.function.insts[inst].operands.range().start, cx.function.operands_of(inst));
            for access in &cx.pattern(inst).accesses {
                let port = &ssa.ports[ssa.port_of[first + access.position()]];
                let group = Some(leader(access.vreg(operands)));
                let (lanes, weight) = match access.is_def {
                    true => (port.writes(), 0.0),
                    false => (port.reads(), cx.cfg.nodes[node].frequency),
                };
                ssa.values_in(lanes).for_each(|value| _ = offer(value, (weight, group)));
            }
        }
    }
    // A phi that only other phis read goes with its inputs, or else with those phis.
    for &phi in &ssa.phis.items {
        for &input in ssa.inputs(&cx.cfg, phi) {
            let (_, group) = offer(input, (-1.0, None));
            offer(phi, (if group.is_some() { 0.0 } else { -1.0 }, group));
        }
    }
    owners.into_iter().map(|(_, group)| group).collect()
}

/// Joins the registers that an instruction needs in one bank, and the ends of a copy that would be
/// dear between two.
fn unite(overflow: &Overflow, node: Node, inst: InstId, partition: &mut Partition) {
    let (cx, operands) = (overflow.cx, overflow.cx.function.operands_of(inst));
    let (pattern, mut rebanked) = (cx.pattern(inst), None);
    let is_tuple = |vreg: VReg| overflow.whole_shape(vreg).lanes > 1;
    for access in &pattern.accesses {
        let vreg = access.vreg(operands);
        let partner = match overflow.reach(inst, (access.position(), vreg)) {
            Reach::Rebanked => Some(*rebanked.get_or_insert(vreg)),
            // Outside loops, one tuple of zeros is copied to all the sums.
            Reach::Copy(other) if pattern.kind == Kind::Rename && cx.cfg.nodes[node].is_in_loop => {
                let both = |test: &dyn Fn(VReg) -> bool| test(vreg) && test(other);
                (both(&is_tuple) || both(&|it| overflow.is_admitted(it))).then_some(other)
            }
            _ => None,
        };
        let tied = pattern.uses().iter().find(|it| Some(it.position() as u32) == access.tie);
        for other in partner.into_iter().chain(tied.map(|it| it.vreg(operands))) {
            partition.unite(other.index(), vreg.index());
        }
    }
}

/// Whether copies for the instruction's operands can go ahead of it and behind it.
pub(super) fn has_room_around(cx: &Context, node: Node, inst: InstId) -> bool {
    let info = &cx.function.insts[inst];
    let mut operands = virtual_operands(cx.function.operands_of(inst));
    cx.cfg.nodes[node].awake.ahead_of(inst)
        && !cx.pattern(inst).notes.contains(PatternFlags::CONTINUES_STEP)
        && !info.traits.intersects(Traits::WHOLE_WAVE_BEGIN | Traits::LANDS)
        && !operands.any(|(.., it)| it.is_implicit())
}
