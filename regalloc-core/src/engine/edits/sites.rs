//! Finds a place for each edge's code, splitting the edge only as a last resort.

use super::list::{Edits, Site};
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::{Cfg, EdgeId};
use crate::engine::assign::Place;
use crate::engine::collections::Refill;
use crate::engine::spill::Plan;

/// A new block's jump can often be laid out as a fall-through.
const JUMP_COST: f32 = 0.5;

pub(super) fn choose(cx: &Context, plan: &Plan, edits: &mut Edits) {
    edits.sites.refill(cx.cfg.edges.len(), Site::Nowhere);
    // The last node to have put an edge's code ahead of its terminators. The root can hold none.
    let mut taken = Cfg::ROOT;
    for (id, edge) in cx.cfg.edge_ids().zip(&cx.cfg.edges) {
        let code = edits.on_edges.of(id.index());
        if code.is_empty() || edge.from == Cfg::ROOT {
            continue;
        }
        let length = code.iter().filter(|it| !it.is_mark()).count();
        let others_pay = length as f32 * (cx.cfg.nodes[edge.from].frequency - edge.frequency);
        let is_worthwhile = !cx.cfg.is_critical(id) || others_pay <= JUMP_COST * edge.frequency;
        edits.sites[id] = if cx.cfg.preds(edge.to).len() == 1 && !cx.cfg.nodes[edge.to].is_hub {
            Site::Entry
        } else if taken != edge.from && is_worthwhile && is_harmless_at_exit(cx, plan, edits, id) {
            taken = edge.from;
            Site::Exit
        } else if length == 0 {
            Site::Nowhere
        } else {
            Site::Split
        };
    }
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
    for other in cx.cfg.succs(node).filter(|&other| other != edge) {
        needed.extend(edits.at_start(cx, plan, other).map(|(unit, _)| unit));
    }
    edits.on_edges.of(edge.index()).iter().flat_map(|it| it.written()).all(|place| match place {
        Place::Register(unit) => !needed.contains(unit),
        Place::Slot(_) => cx.cfg.succs(node).len() == 1,
    })
}
