//! Where each value loses its register.

use super::explanation::{Cause, Eviction};
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::Node;
use crate::engine::analyse::ssa::{StepFlags, StepId, StepKind, Value};
use crate::engine::spill::{NoteKind, Plan};
use crate::ir::BlockId;
use crate::prelude::*;

pub(super) struct Evictions(FxHashMap<Value, Vec<(StepId, BlockId, Cause)>>);

impl Evictions {
    /// `pressure` has a count for each bank and step.
    pub fn find(cx: &Context, plan: &Plan, pressure: &[Vec<u32>]) -> Self {
        let mut places = FxHashMap::<_, Vec<_>>::default();
        for node in cx.cfg.node_ids() {
            let Some(block) = block_at(cx, node) else { continue };
            for value in left_out_of(cx, plan, node) {
                places.entry(value).or_default().push((
                    cx.ssa.first_step(node),
                    block,
                    Cause::Join,
                ));
            }
            for note in
                plan.notes.of(node).iter().filter(|it| matches!(it.event, NoteKind::Evicted { .. }))
            {
                places.entry(note.value).or_default().push((
                    note.step,
                    block,
                    cause(cx, note.step, note.value, pressure),
                ));
            }
        }
        Self(places)
    }

    /// The nearest in the order of the nodes: the next if one `looks_ahead`, and else the last.
    pub fn nearest(&self, value: Value, step: StepId, looks_ahead: bool) -> Option<Eviction> {
        let places = self.0.get(&value)?;
        let next = places.partition_point(|&(other, ..)| other < step);
        let position =
            if looks_ahead { next.min(places.len() - 1) } else { next.saturating_sub(1) };
        let (_, block, cause) = places[position];
        Some(Eviction { block, cause, others: places.len() - 1 })
    }
}

/// A hub goes by the first block behind it.
pub(super) fn block_at(cx: &Context, node: Node) -> Option<BlockId> {
    cx.cfg.nodes[node]
        .block
        .or_else(|| cx.cfg.succs(node).find_map(|edge| cx.cfg.edges[edge].target))
}

/// The values that a node starts without, although they are its phis or an edge brings them.
fn left_out_of(cx: &Context, plan: &Plan, node: Node) -> Vec<Value> {
    let absent = cx.liveness.values(node, |plane| {
        let (at, preds) = ((node.index(), plane), cx.cfg.preds(node).iter());
        let brought =
            preds.fold(0, |all, edge| all | plan.borders.exit[(edge.index(), plane)].in_register);
        (brought | cx.liveness.words[at].phis)
            & cx.liveness.words[at].live_in
            & !plan.borders.entry[at].in_register
    });
    absent.collect()
}

fn cause(cx: &Context, step: StepId, value: Value, pressure: &[Vec<u32>]) -> Cause {
    let (info, bank) = (cx.ssa.step(step), cx.ssa.values[value].bank);
    match info.kind {
        _ if info.insts.is_empty() => Cause::Join,
        _ if info.is(StepFlags::CALL) => Cause::Call(info.inst()),
        StepKind::Deliver if cx.ssa.values_in(info.reads()).any(|it| it == value) => {
            Cause::Delivery
        }
        _ => {
            let limit = cx.machine.bank(bank).len;
            Cause::Crowding { inst: info.inst(), live: pressure[bank][step], limit }
        }
    }
}
