//! Finds a place for each edge's code, splitting the edge only as a last resort.

use super::Decisions;
use super::code::{Code, Op};
use super::prune::LiveUnits;
use crate::engine::cfg::{EdgeId, Node};
use crate::engine::context::Context;
use crate::engine::moves::{Move, Place, Transfer};
use crate::engine::unit_set::UnitSet;
use crate::prelude::*;

/// A new block's jump can often be laid out as a fall-through.
const JUMP_COST: f32 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Site {
    /// The edge has no code.
    Nowhere,
    /// Ahead of the predecessor's terminators.
    Exit,
    /// At the start of the successor.
    Entry,
    /// In a block of its own.
    Split,
}

pub(super) fn choose_sites(
    cx: &Context,
    decisions: &Decisions,
    code: &mut Code,
    live: &LiveUnits,
) -> Vec<Site> {
    let mut sites = vec![Site::Nowhere; cx.cfg.edges.len()];
    for node in cx.cfg.node_ids().skip(1) {
        let mut exit_is_taken = false;
        for edge in cx.cfg.succs(node) {
            let range = code.edges.range(edge.index());
            let ops = &mut code.edges.items[range];
            if transfers(ops).next().is_none() {
                continue;
            }
            let (info, only_marks) =
                (&cx.cfg.edges[edge], transfers(ops).all(|transfer| transfer.is_mark()));
            if cx.cfg.preds(info.to).len() == 1 && !cx.cfg.nodes[info.to].is_hub {
                sites[edge] = Site::Entry;
                continue;
            }
            let others_pay = transfers(ops).filter(|t| !t.is_mark()).count() as f32
                * (cx.cfg.nodes[node].frequency - info.frequency);
            let is_worthwhile =
                !cx.cfg.is_critical(edge) || others_pay <= JUMP_COST * info.frequency;
            sites[edge] = if !exit_is_taken
                && is_worthwhile
                && is_harmless_at_exit(cx, decisions, live, edge, ops)
            {
                exit_is_taken = true;
                Site::Exit
            } else if only_marks {
                Site::Nowhere
            } else {
                Site::Split
            };
        }
    }
    sites
}

pub(crate) fn transfers(ops: &[Op]) -> impl Iterator<Item = Transfer> {
    ops.iter().filter_map(|op| match op {
        Op::Transfer(transfer) => Some(*transfer),
        _ => None,
    })
}

/// Whether the terminators and the other edges would not notice the edge's code.
fn is_harmless_at_exit(
    cx: &Context,
    decisions: &Decisions,
    live: &LiveUnits,
    edge: EdgeId,
    ops: &[Op],
) -> bool {
    let node = cx.cfg.edges[edge].from;
    let Some(mut needed) = read_by_terminators(cx, decisions, node) else { return false };
    let others = cx.cfg.succs(node).filter(|&other| other != edge);
    others.for_each(|other| needed |= live.at_edge_start[other]);
    transfers(ops).all(|transfer| match transfer {
        Transfer::Move(Move { to: Place::Unit(unit), .. }) => !needed.contains(unit),
        Transfer::Move(Move { to: Place::Slot(_), .. }) => cx.cfg.succs(node).len() == 1,
        Transfer::Swap { units, .. } => units.iter().all(|&unit| !needed.contains(unit)),
    })
}

/// The units that the node's terminators read, if they write none.
fn read_by_terminators(cx: &Context, decisions: &Decisions, node: Node) -> Option<UnitSet> {
    let step = cx.ssa.leaving_step(node);
    let fixed = cx.fixed(step);
    if !fixed.written.items.is_empty() {
        return None;
    }
    let mut read = fixed.units.closed_before;
    for id in cx.ssa.port_ids(step) {
        let port = Some(&cx.ssa.ports[id]).filter(|port| !port.is_written())?;
        read.extend((0..port.lane_count()).map(|lane| decisions.colouring.bases[id].plus(lane)));
    }
    Some(read)
}
