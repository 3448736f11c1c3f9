//! Chooses the attempts: for the frame, then for the affinities, dearest first, then for shorter
//! code.
//!
//! Each attempt has a budget, and an affinity that has failed is tried again only if one of its own
//! webs has changed since. The search therefore takes linear time.

use core::cmp::Reverse;
use core::mem::take;

use super::cycles;
use super::painter::Painter;
use super::palette::{self, Palette};
use crate::engine::analyse::Context;
use crate::engine::assign::colouring::{Action, Colouring};
use crate::engine::assign::cost::Cost;
use crate::engine::assign::webs::{AffinityId, Colour, Graph, Web, WebAffinity};
use crate::engine::collections::{Refill, ones_in};
use crate::engine::techniques::Technique;
use crate::prelude::*;

/// How often an affinity may be tried.
const ROUNDS: usize = 3;
/// What an attempt may spend on the frame, on shorter code, and at least on an affinity.
const FRAME_BUDGET: usize = 100;
const SHORT_BUDGET: usize = 60;
const AFFINITY_BUDGET: usize = 30;
/// Where lengths matter: the budget, and how many taken colours are tried for each instruction that
/// would be shorter.
const THOROUGH_SHORT_BUDGET: usize = 120;
const TRIES_FOR_A_NAMING: usize = 2;
/// How many of a round's affinities may spend more. In a huge nest or tangle of loops, all seem
/// dear.
const FAVOURED: usize = 4096;
/// How many colours are tried for a web that would widen the frame.
const FRAME_TRIES: usize = 2;

#[derive(Debug, Default)]
pub(crate) struct Recolourer {
    agenda: Agenda,
    palette: Palette,
    journal: Vec<(Web, Colour)>,
    pending: Vec<(Web, Cost)>,
}

impl Recolourer {
    pub fn recolour(&mut self, cx: &Context, graph: &mut Graph, colouring: &mut Colouring) {
        graph.resolve_leaders();
        if graph.sections.len() > cx.machine.target.banks.len() {
            graph.confine_affinities();
        }
        if cx.frame.frequency >= 1.0 && !has_moves(graph, colouring) && !cx.machine.minds_lengths()
        {
            return;
        }
        graph.index();
        self.palette.reset(cx, graph);
        let (palette, journal, pending) =
            (take(&mut self.palette), take(&mut self.journal), take(&mut self.pending));
        let mut painter = Painter { cx, graph: take(graph), palette, journal, pending, budget: 0 };
        self.agenda.work_through(&mut painter);
        if !cx.machine.has_masks() {
            cycles::open(&mut painter, &colouring.on_edges);
        }
        colouring.used = painter.palette.used(cx, &painter.graph);
        (*graph, self.palette, self.journal, self.pending) =
            (painter.graph, painter.palette, painter.journal, painter.pending);
    }
}

/// Whether a step has moves or reloads ahead of it, or a value changes units on an edge.
fn has_moves(graph: &Graph, colouring: &Colouring) -> bool {
    let is_reload = |action| matches!(action, Action::Move(it) if it.from.register().is_none());
    !graph.affinities.iter().all(|it| graph.is_met(it))
        || colouring.actions.iter().any(|&(_, action)| is_reload(action))
}

/// What an attempt to meet an affinity may spend. It grows slowly with what is at stake.
fn budget_for(cost: Cost) -> usize {
    let digits = (Cost::BITS - cost.leading_zeros()) as usize;
    AFFINITY_BUDGET + digits * digits * 3 / 8
}

#[derive(Debug, Default)]
struct Agenda {
    /// The affinities to try in this round and in the next, each with its cost.
    round: Vec<(Reverse<Cost>, AffinityId)>,
    queue: Vec<(Reverse<Cost>, AffinityId)>,
    /// For each affinity, whether it is still to come.
    is_queued: Vec<bool>,
}

impl Agenda {
    fn work_through(&mut self, painter: &mut Painter) {
        let (cx, graph, webs) = (painter.cx, &painter.graph, painter.graph.values());
        self.is_queued.refill_from(graph.affinities.iter().map(|it| !graph.is_met(it)));
        let unmet = graph.affinities.iter().enumerate().filter(|&(id, _)| self.is_queued[id]);
        self.queue.refill_from(unmet.map(|(id, it)| (Reverse(it.cost), AffinityId::new(id))));
        if cx.frame.frequency < 1.0 {
            webs.clone().for_each(|web| self.clear_frameless_path(painter, web));
        }
        (0..ROUNDS).for_each(|_| self.meet_queued(painter));
        if cx.uses(Technique::ShortEncodings) {
            webs.for_each(|web| shorten(painter, web));
        }
    }

    fn meet_queued(&mut self, painter: &mut Painter) {
        self.round.refill_from(self.queue.drain(..));
        self.round.sort_unstable();
        for rank in 0..self.round.len() {
            let (id, affinity) = (self.round[rank].1, painter.graph.affinities[self.round[rank].1]);
            let budget = if rank < FAVOURED { budget_for(affinity.cost) } else { AFFINITY_BUDGET };
            if !painter.graph.is_met(&affinity) && meet(painter, affinity, budget) {
                self.queue_unmet(painter);
            }
            self.is_queued[id] = false;
        }
    }

    /// Queues the unmet affinities of the webs that the latest attempt has changed.
    fn queue_unmet(&mut self, painter: &Painter) {
        let graph = &painter.graph;
        for web in painter.changed() {
            let colour = 1 << graph.webs[web].colour;
            for incidence in graph.incidences_of(web) {
                let wanted = incidence.wanted(&graph.webs);
                if (wanted != 0) & (wanted & colour == 0)
                    && !core::mem::replace(&mut self.is_queued[incidence.affinity], true)
                {
                    self.queue.push((Reverse(incidence.cost), incidence.affinity));
                }
            }
        }
    }

    /// Takes a web that would widen the frame out of its callee-saved register.
    #[inline]
    fn clear_frameless_path(&mut self, painter: &mut Painter, web: Web) {
        let info = &painter.graph.webs[web];
        let saved = painter.palette.saved(info.section);
        if !(info.is_frameless && saved >> info.colour & 1 != 0 && info.leader == web) {
            return;
        }
        let others = info.allowed & !saved;
        let free = painter.graph.windows.free_among(info, others);
        let colours = ones_in(free).chain(ones_in(others & !free)).map(|it| it as Colour);
        let mut colours = painter.favourite(web, free).into_iter().chain(colours).take(FRAME_TRIES);
        if colours.any(|colour| painter.attempt(web, colour, FRAME_BUDGET)) {
            self.queue_unmet(painter);
        }
    }
}

fn meet(
    painter: &mut Painter,
    WebAffinity { web, others: [first, second], .. }: WebAffinity,
    budget: usize,
) -> bool {
    unite(painter, web, first, budget) || second != first && unite(painter, web, second, budget)
}

/// The smaller web is the easier to move.
#[inline]
fn unite(painter: &mut Painter, a: Web, b: Web, budget: usize) -> bool {
    let (a, b) =
        if painter.graph.webs[a].size > painter.graph.webs[b].size { (b, a) } else { (a, b) };
    painter.approach(a, b, budget) || painter.approach(b, a, budget)
}

/// Moves a web to a register that makes its instructions shorter: a free one or, where lengths
/// matter, one that others must leave.
#[inline]
fn shorten(painter: &mut Painter, web: Web) {
    let Painter { graph, palette, cx, .. } = &*painter;
    let info = &graph.webs[web];
    let compact = palette.compact(info.section);
    if (info.namings == 0) | (compact >> info.colour & 1 != 0) | (compact & info.allowed == 0) {
        return;
    }
    let free = graph.windows.free_among(info, compact);
    let taken = ones_in(compact & info.allowed & !free).map(|it| it as Colour);
    let (tries, budget) = match cx.machine.minds_lengths() {
        true => (TRIES_FOR_A_NAMING * usize::from(info.namings), THOROUGH_SHORT_BUDGET),
        false => (0, SHORT_BUDGET),
    };
    let best = palette::best(cx, &graph.sections[info.section], free);
    best.into_iter().chain(taken.take(tries)).any(|it| painter.attempt(web, it, budget));
}
