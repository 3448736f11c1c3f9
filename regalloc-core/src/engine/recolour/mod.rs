//! Improves a colouring with the whole function in view.
//!
//! The colourer chooses each unit knowing only what it has passed. This phase cuts its result into
//! *webs*, the stretches in which a value stays in one unit, and notes which webs interfere and
//! which are joined by a move. It then gives webs other units wherever that makes moves vanish.
//! Every state of the search is a valid colouring, and each is cheaper than the last.
//!
//! ```text
//!     rcx = copy rax                 rax and rcx change places from here on
//!     rax = load                =>   rcx = load
//!     rax, rcx = swap
//! ```
//!
//! A tie is one more wish that two webs share a unit. Where it is not granted, the instruction is
//! commuted, takes its three-address form, or has a move ahead of it.

mod apply;
mod edges;
mod graph;
mod painter;
mod palette;
mod search;
mod shuffles;
mod steps;
mod ties;
mod track;
mod webs;
mod windows;

pub(crate) use ties::Untying;

use super::colour::Colouring;
use super::context::Context;
use super::spill::Plan;
use super::stores::Stores;
use crate::Technique;
use crate::tables::Bank;
use painter::Painter;
use palette::Palette;

/// A bank's live webs must leave room in a window, and a masked bank has no place for most moves.
pub(crate) fn is_possible(cx: &Context) -> bool {
    let suits = |bank: &Bank| bank.order.is_empty() || bank.len < 64 && bank.mask.is_none();
    cx.uses(Technique::Recolouring) && cx.machine.target.banks.iter().all(suits)
}

pub(crate) fn recolour(cx: &Context, plan: &Plan, stores: &Stores, colouring: &mut Colouring) {
    if !is_possible(cx) || colouring.is_free_of_moves(cx) && cx.frame.frequency == 1.0 {
        return;
    }
    let (graph, places) = webs::find(cx, plan, stores, colouring);
    let palette = Palette::new(cx, &graph);
    let mut painter = Painter::new(graph, palette);
    search::improve(cx, &mut painter);
    colouring.used = painter.palette.used();
    apply::apply(cx, &painter.graph, &places, colouring);
}
