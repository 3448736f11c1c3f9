//! Chooses the attempts: for the frame, then for the wishes, dearest first, then for shorter code.
//!
//! Each attempt has a budget, and a wish that has failed is tried again only if one of its own webs
//! has changed since. The search therefore takes linear time.

use core::cmp::Reverse;

use super::graph::{Web, Wish, WishId, each_bit};
use super::painter::Painter;
use crate::Technique;
use crate::engine::colour::Cost;
use crate::engine::context::Context;
use crate::prelude::*;

/// How often a wish may be tried.
const ROUNDS: usize = 3;
/// What an attempt may spend on the frame, on shorter code, and at least on a wish.
const FRAME_BUDGET: usize = 100;
const SHORT_BUDGET: usize = 60;
const WISH_BUDGET: usize = 30;
/// How many of a round's wishes may spend more. In a huge nest or tangle of loops, all seem dear.
const FAVOURED: usize = 4096;
/// How many colours are tried for a web that would widen the frame.
const FRAME_TRIES: usize = 2;

pub(super) fn improve(cx: &Context, painter: &mut Painter) {
    let webs = painter.graph.values();
    let mut search = Search::new(painter);
    if cx.frame.frequency < 1.0 {
        webs.clone().for_each(|web| search.clear_frameless_path(web));
    }
    (0..ROUNDS).for_each(|_| search.grant_queued());
    if cx.uses(Technique::ShortEncodings) {
        webs.for_each(|web| shorten(painter, web));
    }
}

/// What an attempt to grant a wish may spend. It grows slowly with what is at stake.
fn budget_for(cost: Cost) -> usize {
    let digits = (Cost::BITS - cost.leading_zeros()) as usize;
    WISH_BUDGET + digits * digits * 3 / 8
}

struct Search<'a, 'cx> {
    painter: &'a mut Painter<'cx>,
    /// The wishes to try in the next round, each with its cost.
    queue: Vec<(Reverse<Cost>, WishId)>,
    /// For each wish, whether it is there or still to come in this round.
    is_queued: Vec<bool>,
}

impl<'a, 'cx> Search<'a, 'cx> {
    fn new(painter: &'a mut Painter<'cx>) -> Self {
        let graph = &painter.graph;
        let mut is_queued = vec![false; graph.wishes.len()];
        let mut queue = Vec::with_capacity(graph.wishes.len() / 2);
        for (id, wish) in graph.wishes.iter().enumerate().filter(|(_, it)| !graph.is_granted(it)) {
            is_queued[id] = true;
            queue.push((Reverse(wish.cost), WishId::new(id)));
        }
        Self { painter, queue, is_queued }
    }

    fn grant_queued(&mut self) {
        let mut round = core::mem::take(&mut self.queue);
        round.sort_unstable();
        for (rank, (_, id)) in round.into_iter().enumerate() {
            let wish = self.painter.graph.wishes[id];
            let budget = if rank < FAVOURED { budget_for(wish.cost) } else { WISH_BUDGET };
            if !self.painter.graph.is_granted(&wish) && self.grant(wish, budget) {
                self.queue_open_wishes();
            }
            self.is_queued[id] = false;
        }
    }

    fn grant(&mut self, Wish { web, others: [first, second], .. }: Wish, budget: usize) -> bool {
        self.unite(web, first, budget) || second != first && self.unite(web, second, budget)
    }

    /// The smaller web is the easier to move.
    #[inline]
    fn unite(&mut self, a: Web, b: Web, budget: usize) -> bool {
        let webs = &self.painter.graph.webs;
        let (a, b) = if webs[a].size > webs[b].size { (b, a) } else { (a, b) };
        self.painter.approach(a, b, budget) || self.painter.approach(b, a, budget)
    }

    /// Queues those of the webs that the latest attempt has changed.
    fn queue_open_wishes(&mut self) {
        let graph = &self.painter.graph;
        for web in self.painter.changed() {
            let colour = 1 << graph.webs[web].colour;
            for bond in graph.bonds_of(web) {
                let wanted = bond.wanted(&graph.webs);
                if (wanted != 0) & (wanted & colour == 0)
                    && !core::mem::replace(&mut self.is_queued[bond.wish], true)
                {
                    self.queue.push((Reverse(bond.cost), bond.wish));
                }
            }
        }
    }

    /// Takes a web that would widen the frame out of its callee-saved register.
    #[inline]
    fn clear_frameless_path(&mut self, web: Web) {
        let (painter, info) = (&*self.painter, &self.painter.graph.webs[web]);
        let saved = painter.palette.saved(info.bank);
        if !(info.is_frameless && saved >> info.colour & 1 != 0 && info.leader == web) {
            return;
        }
        let others = info.allowed & !saved;
        let free = painter.graph.free_among(web, others);
        let colours = painter.favourite(web, free).into_iter().chain(each_bit(free));
        let mut colours = colours.chain(each_bit(others & !free)).take(FRAME_TRIES);
        if colours.any(|colour| self.painter.attempt(web, colour, FRAME_BUDGET)) {
            self.queue_open_wishes();
        }
    }
}

/// Moves a web to a free register that makes its instructions shorter.
#[inline]
fn shorten(painter: &mut Painter, web: Web) {
    let Painter { graph, palette, .. } = &*painter;
    let info = &graph.webs[web];
    let compact = palette.compact(info.bank);
    if (info.namings != 0) & (compact >> info.colour & 1 == 0) & (compact & info.allowed != 0)
        && let Some(colour) = palette.best(info.bank, graph.free_among(web, compact))
    {
        painter.attempt(web, colour, SHORT_BUDGET);
    }
}
