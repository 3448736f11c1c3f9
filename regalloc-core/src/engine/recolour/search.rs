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

/// One gain makes way for another, so wishes this frequent are tried a second time.
const HOT: f32 = 0.1;
/// How many changes one attempt may try, for a hot wish and for any other purpose.
const HOT_BUDGET: usize = 40;
const COLD_BUDGET: usize = 10;

pub(super) fn improve(cx: &Context, graph: &mut Graph) {
    let mut search = Search {
        palette: Palette::new(cx, graph),
        is_changed: vec![false; graph.webs.len()],
        graph,
        journal: Vec::new(),
        budget: 0,
    };
    let webs = || (cx.machine.target.unit_count()..).map(Web::new);
    let count = search.graph.webs.len() - cx.machine.target.unit_count();
    if cx.frame.frequency < 1.0 {
        webs().take(count).for_each(|web| search.clear_frameless_path(web));
    }
    if search.grant_all(0) {
        search.grant_all(cost_of(HOT));
    }
    if cx.uses(Technique::ShortEncodings) {
        webs().take(count).for_each(|web| search.shorten(web));
    }
}

struct Search<'a> {
    graph: &'a mut Graph,
    palette: Palette<'a>,
    /// The webs that this attempt has changed, each with the colour that it had.
    journal: Vec<(Web, Colour)>,
    is_changed: Vec<bool>,
    /// How many more changes this attempt may try.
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
        if self.graph.interfere(a, b) {
            return false;
        }
        if self.attempt(a, theirs, budget) || self.attempt(b, ours, budget) {
            return true;
        }
        let third =
            self.graph.webs[a].allowed & self.graph.webs[b].allowed & !(1 << ours | 1 << theirs);
        let third = if third == 0 { 0 } else { third & self.graph.free(a) & self.graph.free(b) };
        self.palette.best(self.graph.webs[a].bank, third).is_some_and(|colour| {
            self.budget = budget;
            let first = self.shift(a, colour, Cost::MAX / 2);
            let both = first.and_then(|first| self.shift(b, colour, -first));
            self.conclude(both.is_some())
        })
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
            let free = others & self.graph.free(web);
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
        if let Some(colour) = self.palette.best(info.bank, compact & self.graph.free(web)) {
            self.attempt(web, colour, COLD_BUDGET);
        }
    }

    fn attempt(&mut self, web: Web, colour: Colour, budget: usize) -> bool {
        self.budget = budget;
        let gains = self.shift(web, colour, 0).is_some();
        self.conclude(gains)
    }

    fn conclude(&mut self, gains: bool) -> bool {
        if gains {
            self.journal.drain(..).for_each(|(web, _)| self.is_changed[web] = false);
        } else {
            self.rewind(0);
        }
        gains
    }

    /// Gives `web` a colour, with all that follows from it, and returns the change in cost. If that
    /// would not stay below `limit`, it changes nothing.
    fn shift(&mut self, web: Web, to: Colour, limit: Cost) -> Option<Cost> {
        if self.is_changed[web] || self.graph.webs[web].allowed >> to & 1 == 0 {
            return None;
        }
        self.budget = self.budget.checked_sub(1)?;
        let start = self.journal.len();
        let change = self.shift_unguarded(web, to, limit);
        if change.is_none() {
            self.rewind(start);
        }
        change
    }

    #[inline]
    fn shift_unguarded(&mut self, web: Web, to: Colour, limit: Cost) -> Option<Cost> {
        let from = self.graph.colours[web];
        self.journal.push((web, from));
        self.is_changed[web] = true;
        // Until the friends that are left behind have been asked, they are expected to follow.
        let mut change = self.palette.paint(self.graph, web, to);
        let mut left = SmallVec::<[(Web, Cost); 8]>::new();
        for bond in self.graph.bonds.of(web.index()) {
            let Some(colours) = bond.wanted(&self.graph.colours) else { continue };
            match (colours.iter().position(|&it| it == from), colours.contains(&to)) {
                (None, true) => change -= bond.cost,
                (Some(friend), false) => left.push((bond.friends[friend], bond.cost)),
                _ => {}
            }
        }
        if change >= limit {
            return None;
        }
        let neighbours = self.graph.neighbours.of(web.index()).iter().copied();
        let rivals: SmallVec<[Web; 8]> =
            neighbours.filter(|&it| self.graph.colours[it] == to).collect();
        if rivals.len() > self.budget || rivals.iter().any(|&rival| self.is_changed[rival]) {
            return None;
        }
        for rival in rivals {
            if self.graph.colours[rival] == to {
                change += self.dislodge(rival, from, limit - change)?;
            }
        }
        for (friend, cost) in left {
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
        let free = self.graph.free(web) & !(1 << self.graph.colours[web]);
        let unwished = || match free >> vacated & 1 {
            1 => Some(vacated),
            _ => self.palette.best(self.graph.webs[web].bank, free),
        };
        self.shift(web, self.favourite(web, free).or_else(unwished).unwrap_or(vacated), limit)
    }

    /// The colour among `colours` that would grant the web's dearest wish.
    fn favourite(&self, web: Web, colours: Colours) -> Option<Colour> {
        let mut best = None;
        for bond in self.graph.bonds.of(web.index()).iter().filter(|_| colours != 0) {
            for colour in bond.wanted(&self.graph.colours).into_iter().flatten() {
                best = best.max((colours >> colour & 1 != 0).then_some((bond.cost, colour)));
            }
        }
        best.map(|(_, colour)| colour)
    }

    fn rewind(&mut self, length: usize) {
        for (web, colour) in self.journal.drain(length..).rev() {
            self.palette.paint(self.graph, web, colour);
            self.is_changed[web] = false;
        }
    }
}
