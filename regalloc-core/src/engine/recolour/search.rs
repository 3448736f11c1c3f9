//! Grants wishes, the dearest first, wherever that costs less than it saves.
//!
//! To give a web a colour, the neighbours that have it are sent to a free colour, or to the one
//! that the web leaves. The webs that shared its old colour by a wish follow it where that pays. A
//! web is changed at most once in an attempt, and an attempt that cannot gain is undone.

use smallvec::SmallVec;

use super::graph::{Colour, Colours, Graph, Web, Wish, each_colour};
use super::palette::Palette;
use crate::Technique;
use crate::engine::colour::{Cost, cost_of};
use crate::engine::context::Context;
use crate::prelude::*;

/// One gain makes way for another, so wishes this frequent are tried a second time.
const HOT: f32 = 0.1;
/// How many neighbours and wishes one attempt may look at, for a hot wish and for any other.
const HOT_BUDGET: usize = 1200;
const COLD_BUDGET: usize = 150;
/// What a change takes from that besides.
const CHANGE_EFFORT: usize = 10;

pub(super) fn improve(cx: &Context, graph: &mut Graph) {
    let mut search = Search {
        palette: Palette::new(cx, graph),
        is_changed: vec![false; graph.webs.len()],
        graph,
        journal: Vec::new(),
        budget: 0,
    };
    let webs = (cx.machine.target.unit_count()..search.graph.webs.len()).map(Web::new);
    if cx.frame.frequency < 1.0 {
        webs.clone().for_each(|web| search.clear_frameless_path(web));
    }
    if search.grant_all(0) {
        search.grant_all(cost_of(HOT));
    }
    if cx.uses(Technique::ShortEncodings) {
        webs.for_each(|web| search.shorten(web));
    }
}

/// The webs that share a colour with another by a wish, and what each wish costs.
type Friends = SmallVec<[(Web, Cost); 8]>;

struct Search<'a> {
    graph: &'a mut Graph,
    palette: Palette<'a>,
    /// The webs that this attempt has changed, each with the colour that it had.
    journal: Vec<(Web, Colour)>,
    is_changed: Vec<bool>,
    /// What this attempt may still spend.
    budget: usize,
}

impl Search<'_> {
    /// Tries the open wishes that cost at least `least`. Returns whether anything was gained.
    fn grant_all(&mut self, least: Cost) -> bool {
        let graph = &*self.graph;
        let open = graph.wishes.iter().filter(|wish| wish.cost >= least && !graph.is_granted(wish));
        let mut open: Vec<Wish> = open.copied().collect();
        open.sort_by_key(|wish| core::cmp::Reverse(wish.cost));
        open.iter().filter(|wish| self.grant(wish)).count() > 0
    }

    fn grant(&mut self, wish: &Wish) -> bool {
        let ([first, second], web) = (wish.others, wish.web);
        let budget = if wish.cost >= cost_of(HOT) { HOT_BUDGET } else { COLD_BUDGET };
        !self.graph.is_granted(wish)
            && (self.unite(web, first, budget)
                || second != first && self.unite(web, second, budget))
    }

    fn unite(&mut self, a: Web, b: Web, budget: usize) -> bool {
        let [ours, theirs] = [a, b].map(|web| self.graph.colours[web]);
        !self.graph.interfere(a, b)
            && (self.attempt(a, theirs, budget) || self.attempt(b, ours, budget))
    }

    /// Takes a web that would widen the frame out of its callee-saved register.
    #[inline]
    fn clear_frameless_path(&mut self, web: Web) {
        let info = self.graph.webs[web];
        let saved = self.palette.saved(info.bank);
        if info.is_frameless
            && saved >> self.graph.colours[web] & 1 != 0
            && self.graph.is_leader(web)
        {
            let others = info.allowed & !saved;
            let free = self.graph.free_among(web, others);
            let colours = self.favourite(web, free).into_iter().chain(each_colour(free));
            colours.chain(each_colour(others & !free)).any(|it| self.attempt(web, it, HOT_BUDGET));
        }
    }

    /// Moves a web to a free register that makes its instructions shorter.
    #[inline]
    fn shorten(&mut self, web: Web) {
        let info = self.graph.webs[web];
        let compact = self.palette.compact(info.bank);
        if info.namings == 0
            || compact >> self.graph.colours[web] & 1 != 0
            || compact & info.allowed == 0
        {
            return;
        }
        if let Some(colour) = self.palette.best(info.bank, self.graph.free_among(web, compact)) {
            self.attempt(web, colour, COLD_BUDGET);
        }
    }

    fn attempt(&mut self, web: Web, colour: Colour, budget: usize) -> bool {
        self.budget = budget;
        let gains = self.shift(web, colour, 0).is_some();
        self.journal.drain(..).for_each(|(web, _)| self.is_changed[web] = false);
        gains
    }

    /// Gives `web` a colour, with all that follows from it, and returns the change in cost. If that
    /// would not stay below `limit`, it changes nothing.
    #[inline]
    fn shift(&mut self, web: Web, to: Colour, limit: Cost) -> Option<Cost> {
        let may_change = !self.is_changed[web] && self.graph.webs[web].allowed >> to & 1 != 0;
        if may_change && self.can_afford(web) {
            self.shift_among(web, to, limit, true)
        } else {
            None
        }
    }

    #[inline]
    fn can_afford(&mut self, web: Web) -> bool {
        let Graph { neighbours, bonds, .. } = &*self.graph;
        let effort =
            CHANGE_EFFORT + neighbours.range(web.index()).len() + bonds.range(web.index()).len();
        self.budget.checked_sub(effort).inspect(|&left| self.budget = left).is_some()
    }

    fn shift_among(&mut self, web: Web, to: Colour, limit: Cost, has_rivals: bool) -> Option<Cost> {
        let (graph, from) = (&*self.graph, self.graph.colours[web]);
        // Until the friends that are left behind have been asked, they are expected to follow.
        let (mut change, mut left) = (self.palette.price(graph, web, to), Friends::new());
        for bond in graph.bonds.of(web.index()) {
            let Some([first, second]) = bond.wanted(&graph.colours) else { continue };
            match (first == from || second == from, first == to || second == to) {
                (false, true) => change -= bond.cost,
                (true, false) => left.push((bond.friends[usize::from(first != from)], bond.cost)),
                _ => {}
            }
        }
        if change >= limit {
            return None;
        }
        let mut rivals = SmallVec::<[Web; 8]>::new();
        for &other in if has_rivals { graph.neighbours.of(web.index()) } else { &[] } {
            if graph.colours[other] == to {
                if self.is_changed[other] || rivals.len() * CHANGE_EFFORT > self.budget {
                    return None;
                }
                rivals.push(other);
            }
        }
        let start = self.journal.len();
        self.journal.push((web, from));
        self.is_changed[web] = true;
        self.palette.paint(self.graph, web, to);
        let rest = self.follow_up([from, to], &rivals, &left, limit - change);
        if rest.is_none() {
            self.rewind(start);
        }
        Some(change + rest?)
    }

    /// Sends a web's rivals away from its new colour, and fetches its friends from the old one.
    fn follow_up(
        &mut self,
        [from, to]: [Colour; 2],
        rivals: &[Web],
        left: &Friends,
        limit: Cost,
    ) -> Option<Cost> {
        let mut change = 0;
        for &rival in rivals {
            if self.graph.colours[rival] == to {
                change += self.dislodge(rival, from, limit - change)?;
            }
        }
        for &(friend, cost) in left {
            change += cost;
            change += self.shift(friend, to, (limit - change).min(0)).unwrap_or(0);
            // One that has already followed by another path has been credited there.
            if change >= limit && self.graph.colours[friend] != to {
                return None;
            }
        }
        (change < limit).then_some(change)
    }

    fn dislodge(&mut self, web: Web, vacated: Colour, limit: Cost) -> Option<Cost> {
        if self.is_changed[web] || !self.can_afford(web) {
            return None;
        }
        let (info, free) =
            (self.graph.webs[web], self.graph.free_among(web, !(1 << self.graph.colours[web])));
        let unwished = || {
            if free >> vacated & 1 != 0 {
                Some(vacated)
            } else {
                self.palette.best(info.bank, free)
            }
        };
        match self.favourite(web, free).or_else(unwished) {
            Some(colour) => self.shift_among(web, colour, limit, false),
            None if info.allowed >> vacated & 1 != 0 => self.shift_among(web, vacated, limit, true),
            None => None,
        }
    }

    /// The colour among `colours` that would grant the web's dearest wish.
    fn favourite(&self, web: Web, colours: Colours) -> Option<Colour> {
        let mut best = (0, None);
        for bond in if colours == 0 { &[] } else { self.graph.bonds.of(web.index()) } {
            let Some(wanted) = bond.wanted(&self.graph.colours).filter(|_| bond.cost > best.0)
            else {
                continue;
            };
            if let Some(colour) = wanted.into_iter().find(|colour| colours >> colour & 1 != 0) {
                best = (bond.cost, Some(colour));
            }
        }
        best.1
    }

    fn rewind(&mut self, length: usize) {
        for (web, colour) in self.journal.drain(length..).rev() {
            self.palette.paint(self.graph, web, colour);
            self.is_changed[web] = false;
        }
    }
}
