//! Finds a place for each edge's code, splitting the edge only as a last resort.

use super::list::{Edits, Site, SlotPlace};
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::{Cfg, Edge, EdgeId, JUMPS_THAT_STAY};
use crate::engine::assign::Place;
use crate::engine::collections::Refill;
use crate::engine::spill::Plan;
use crate::ir::{InstId, Operand, SlotId};
use crate::tables::Traits;

/// An edge that runs less often than this share of its end would not be laid out so anyway.
const COLD_SHARE: f32 = 0.1;
/// With how many other edges into its end an edge's code is compared.
const MOST_COMPARED: usize = 16;

pub(super) fn choose(cx: &Context, plan: &Plan, edits: &mut Edits) {
    edits.sites.refill(cx.cfg.edges.len(), Site::Nowhere);
    edits.shared.clear();
    // The last node to have put an edge's code ahead of its terminators. The root can hold none.
    let mut taken = Cfg::ROOT;
    for (id, edge) in cx.cfg.edge_ids().zip(&cx.cfg.edges) {
        let code = edits.on_edges.of(id.index());
        if code.is_empty() || edge.from == Cfg::ROOT {
            continue;
        }
        let length = code.iter().filter(|it| !it.is_mark()).count();
        let others_pay = length as f32 * (cx.cfg.nodes[edge.from].frequency - edge.frequency);
        let is_worthwhile = !cx.cfg.is_critical(id)
            || others_pay <= JUMPS_THAT_STAY * cx.machine.prices.jump * edge.frequency;
        edits.sites[id] = if cx.cfg.preds(edge.to).len() == 1 && !cx.cfg.nodes[edge.to].is_hub {
            Site::Entry
        } else if taken != edge.from && is_worthwhile && is_harmless_at_exit(cx, plan, edits, id) {
            taken = edge.from;
            Site::Exit
        } else if length == 0 {
            Site::Nowhere
        } else {
            share_block(cx, edits, id);
            Site::Split
        };
    }
}

/// Lets an edge that is to be split share the block of an earlier one with the same end and the same
/// code, if it is cold.
fn share_block(cx: &Context, edits: &mut Edits, id: EdgeId) {
    let (edge, code) = (&cx.cfg.edges[id], edits.on_edges.of(id.index()));
    let is_cold = edge.frequency < COLD_SHARE * cx.cfg.nodes[edge.to].frequency;
    // The edges into a hub lead to different blocks.
    let is_alike = |&&other: &&EdgeId| {
        edits.sites[other] == Site::Split
            && cx.cfg.edges[other].target == edge.target
            && edits.on_edges.of(other.index()) == code
            && is_plain_branch(cx, other)
    };
    let earlier = cx.cfg.preds(edge.to)[..edge.position as usize].iter().rev();
    if (is_cold || cx.machine.setup.for_size)
        && !cx.machine.has_masks()
        && let Some(&other) = earlier.take(MOST_COMPARED).find(is_alike)
        && is_plain_branch(cx, id)
    {
        edits.shared.push((id, edits.owner_of(other)));
    }
}

/// Whether an edge is taken by naming its end in an ordinary branch, and in no other way.
fn is_plain_branch(cx: &Context, edge: EdgeId) -> bool {
    let Edge { from, target: Some(target), .. } = cx.cfg.edges[edge] else { return false };
    let terminators = cx.ssa.step(cx.ssa.leaving_step(from)).insts.range().map(InstId::new);
    let names_it = |inst| cx.function.operands_of(inst).contains(&Operand::Block(target));
    cx.cfg.nodes[from].block.is_some_and(|block| block.index() + 1 != target.index())
        && terminators.clone().all(|it| !cx.function.insts[it].traits.contains(Traits::LEAVES))
        && terminators.clone().any(names_it)
}

/// Whether the terminators and the other edges would not notice the edge's code.
fn is_harmless_at_exit(cx: &Context, plan: &Plan, edits: &Edits, edge: EdgeId) -> bool {
    let node = cx.cfg.edges[edge].from;
    let (step, fixed) =
        (cx.ssa.step(cx.ssa.leaving_step(node)), cx.fixed(cx.ssa.step(cx.ssa.leaving_step(node))));
    if step.write_count > 0 || fixed.banks.iter().any(|bank| bank.is_written) {
        return false;
    }
    let mut needed = fixed.units.closed_before;
    needed.extend(edits.units[step.reads()].iter().copied());
    let others = || cx.cfg.succs(node).filter(|&other| other != edge);
    for other in others() {
        needed.extend(edits.at_start(cx, plan, other).map(|(unit, _)| unit));
    }
    let is_located_in =
        |slot| cx.ssa.observed(step).any(|it| plan.slots.of(cx.ssa.lanes[it].value) == Some(slot));
    edits.on_edges.of(edge.index()).iter().flat_map(|it| it.written()).all(|place| match place {
        Place::Register(unit) => !needed.contains(unit),
        Place::Slot(slot) => {
            (others().next().is_none() || !cx.is_frameless(node) && cx.exclusive.is_absent())
                && !is_located_in(slot)
                && others().all(|other| !is_slot_needed(cx, plan, edits, other, slot))
        }
    })
}

/// Whether some value that crosses an edge may be in `slot` at its start.
fn is_slot_needed(cx: &Context, plan: &Plan, edits: &Edits, edge: EdgeId, slot: SlotId) -> bool {
    // Slots that differ in the plan may have been made one since.
    let merged = |slot| SlotPlace::of(&edits.slot_places, slot).slot;
    let edge = &cx.cfg.edges[edge];
    let live = |plane| cx.liveness.words[(edge.to.index(), plane)].live_in;
    cx.machine.has_masks()
        || cx.function.returns_twice
        || cx
            .across(edge, live)
            .any(|it| plan.slots.of(it.source).map(merged) == Some(merged(slot)))
}
