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
use palette::Palette;

/// A web's choices are the bits of one word, and a masked bank has no place for most moves.
pub(crate) fn is_possible(cx: &Context) -> bool {
    let suits = |bank: &Bank| bank.order.is_empty() || bank.len < 64 && bank.mask.is_none();
    cx.uses(Technique::Recolouring) && cx.machine.target.banks.iter().all(suits)
}

pub(crate) fn recolour(cx: &Context, plan: &Plan, stores: &Stores, colouring: &mut Colouring) {
    if !is_possible(cx) || colouring.is_free_of_moves(cx) && cx.frame.frequency == 1.0 {
        return;
    }
    let (mut graph, places) = webs::find(cx, plan, stores, colouring);
    let mut palette = Palette::new(cx, &graph);
    search::improve(cx, &mut graph, &mut palette);
    colouring.used = palette.used();
    apply::apply(cx, &graph, &places, colouring);
}
