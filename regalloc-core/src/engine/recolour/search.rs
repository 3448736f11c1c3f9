//! Grants wishes, the dearest first, wherever that costs less than it saves.
//!
//! To give a web a colour, the neighbours that have it are sent to a free colour, or to the one
//! that the web leaves. The webs that shared its old colour by a wish follow it where that pays. A
//! web is changed at most once in an attempt, and an attempt that cannot gain is undone.

use core::ops::Range;

use super::graph::{Colour, Colours, Graph, Web, Wish, each_bit};
use super::palette::Palette;
use crate::Technique;
use crate::engine::colour::{Cost, cost_of};
use crate::engine::context::Context;
use crate::prelude::*;

/// One gain makes way for another, so wishes this frequent are tried a second time.
const HOT: f32 = 0.1;
/// How many pieces and bonds one attempt may look at, for a hot wish and for any other.
const HOT_BUDGET: usize = 600;
const COLD_BUDGET: usize = 80;
/// What a change takes from that besides.
const CHANGE_EFFORT: usize = 4;

pub(super) fn improve(cx: &Context, graph: &mut Graph, palette: &mut Palette) {
    let wishes = core::mem::take(&mut graph.wishes);
    let (frameless, short) = (graph.values(), graph.values());
    let mut search = Search {
        graph,
        palette,
        journal: Vec::with_capacity(64),
        pending: Vec::with_capacity(64),
        budget: 0,
    };
    if cx.frame.frequency < 1.0 {
        frameless.for_each(|web| search.clear_frameless_path(web));
    }
    if search.grant_all(&wishes, 0) {
        search.grant_all(&wishes, cost_of(HOT));
    }
    if cx.uses(Technique::ShortEncodings) {
        short.for_each(|web| search.shorten(web));
    }
}

struct Search<'a, 'cx> {
    graph: &'a mut Graph,
    palette: &'a mut Palette<'cx>,
    /// The webs that this attempt has changed, each with the colour that it had.
    journal: Vec<(Web, Colour)>,
    /// A stack of the webs that the changes under way have yet to ask: friends, each with what its
    /// wish costs, and rivals.
    pending: Vec<(Web, Cost)>,
    /// What this attempt may still spend.
    budget: usize,
}

impl Search<'_, '_> {
    /// Tries the open wishes that cost at least `least`. Returns whether anything was gained.
    fn grant_all(&mut self, wishes: &[Wish], least: Cost) -> bool {
        let is_open = |wish: &&Wish| (wish.cost >= least) & !self.graph.is_granted(wish);
        let mut open: Vec<&Wish> = wishes.iter().filter(is_open).collect();
        open.sort_by_key(|wish| core::cmp::Reverse(wish.cost));
        open.into_iter().filter(|wish| self.grant(wish)).count() > 0
    }

    fn grant(&mut self, wish: &Wish) -> bool {
        let ([first, second], web) = (wish.others, wish.web);
        let budget = if wish.cost >= cost_of(HOT) { HOT_BUDGET } else { COLD_BUDGET };
        !self.graph.is_granted(wish)
            && (self.unite(web, first, budget)
                || second != first && self.unite(web, second, budget))
    }

    fn unite(&mut self, a: Web, b: Web, budget: usize) -> bool {
        self.approach(a, b, budget) || self.approach(b, a, budget)
    }

    /// Gives `web` the colour of `goal`, which stays where it is.
    fn approach(&mut self, web: Web, goal: Web, budget: usize) -> bool {
        self.graph.webs[goal].is_locked = true;
        let gains = self.attempt(web, self.graph.webs[goal].colour, budget);
        self.graph.webs[goal].is_locked = false;
        gains
    }

    /// Takes a web that would widen the frame out of its callee-saved register.
    #[inline]
    fn clear_frameless_path(&mut self, web: Web) {
        let info = self.graph.webs[web];
        let saved = self.palette.saved(info.bank);
        if info.is_frameless && saved >> info.colour & 1 != 0 && info.leader == web {
            let others = info.allowed & !saved;
            let free = self.graph.free_among(web, others);
            let colours = self.favourite(web, free).into_iter().chain(each_bit(free));
            colours.chain(each_bit(others & !free)).any(|it| self.attempt(web, it, HOT_BUDGET));
        }
    }

    /// Moves a web to a free register that makes its instructions shorter.
    #[inline]
    fn shorten(&mut self, web: Web) {
        let info = &self.graph.webs[web];
        let compact = self.palette.compact(info.bank);
        if (info.namings != 0) & (compact >> info.colour & 1 == 0) & (compact & info.allowed != 0)
            && let Some(colour) = self.palette.best(info.bank, self.graph.free_among(web, compact))
        {
            self.attempt(web, colour, COLD_BUDGET);
        }
    }

    fn attempt(&mut self, web: Web, colour: Colour, budget: usize) -> bool {
        self.budget = budget;
        let gains = self.shift(web, colour, 0).is_some();
        self.journal.drain(..).for_each(|(web, _)| self.graph.webs[web].is_locked = false);
        gains
    }

    /// Gives `web` a colour, with all that follows from it, and returns the change in cost. If that
    /// would not stay below `limit`, it changes nothing.
    #[inline]
    fn shift(&mut self, web: Web, to: Colour, limit: Cost) -> Option<Cost> {
        let info = &self.graph.webs[web];
        if !info.is_locked && info.allows(to) && self.can_afford(web) {
            self.shift_among(web, to, limit, true)
        } else {
            None
        }
    }

    #[inline]
    fn can_afford(&mut self, web: Web) -> bool {
        let effort = CHANGE_EFFORT + usize::from(self.graph.webs[web].size);
        self.budget.checked_sub(effort).inspect(|&left| self.budget = left).is_some()
    }

    fn shift_among(&mut self, web: Web, to: Colour, limit: Cost, has_rivals: bool) -> Option<Cost> {
        let (friends, changes) = (self.pending.len(), self.journal.len());
        let from = self.graph.webs[web].colour;
        let change = self.weigh(web, to);
        let rivals = self.pending.len();
        let mut rest = None;
        if change < limit && (!has_rivals || self.list_rivals(web, to)) {
            self.journal.push((web, from));
            self.graph.webs[web].is_locked = true;
            self.palette.paint(self.graph, web, to);
            rest = self.follow_up([from, to], friends..rivals, limit - change);
            if rest.is_none() {
                self.rewind(changes);
            }
        }
        self.pending.truncate(friends);
        Some(change + rest?)
    }

    /// The change in cost if `web` had a colour, and all its friends followed that might. Lists those.
    #[inline]
    fn weigh(&mut self, web: Web, to: Colour) -> Cost {
        let webs = &self.graph.webs[..];
        let (mut change, from) = (self.palette.price(&webs[web], to), webs[web].colour);
        for bond in self.graph.bonds_of(web) {
            let Some([first, second]) = bond.wanted(webs) else { continue };
            let (was, will_be) =
                ((first == from) | (second == from), (first == to) | (second == to));
            if was & !will_be {
                let friend = bond.friends[usize::from(first != from)];
                if !webs[friend].is_locked & webs[friend].allows(to) {
                    self.pending.push((friend, bond.cost));
                } else {
                    change += bond.cost;
                }
            }
            change -= Cost::from(will_be & !was) * bond.cost;
        }
        change
    }

    /// Lists the webs that keep `web` from a colour. Returns false if they cannot all give way.
    #[inline]
    fn list_rivals(&mut self, web: Web, colour: Colour) -> bool {
        let most = self.pending.len() + self.budget / CHANGE_EFFORT;
        self.graph.all_rivals(web, colour, |rival| {
            self.pending.push((rival, 0));
            !self.graph.webs[rival].is_locked && self.pending.len() <= most
        })
    }

    /// Sends a web's rivals away from its new colour, and fetches its friends from the old one.
    #[inline]
    fn follow_up(
        &mut self,
        [from, to]: [Colour; 2],
        friends: Range<usize>,
        limit: Cost,
    ) -> Option<Cost> {
        let mut change = 0;
        for position in friends.end..self.pending.len() {
            let (rival, _) = self.pending[position];
            if self.graph.webs[rival].colour == to {
                change += self.dislodge(rival, from, limit - change)?;
            }
        }
        for position in friends {
            let (friend, cost) = self.pending[position];
            change += cost;
            change += self.shift(friend, to, (limit - change).min(0)).unwrap_or(0);
            // One that has already followed by another path has been credited there.
            if change >= limit && self.graph.webs[friend].colour != to {
                return None;
            }
        }
        (change < limit).then_some(change)
    }

    fn dislodge(&mut self, web: Web, vacated: Colour, limit: Cost) -> Option<Cost> {
        let info = self.graph.webs[web];
        if info.is_locked || !self.can_afford(web) {
            return None;
        }
        let free = self.graph.free_among(web, !(1 << info.colour));
        if free == 0 {
            return info.allows(vacated).then(|| self.shift_among(web, vacated, limit, true))?;
        }
        let colour = (free.is_power_of_two().then_some(free.trailing_zeros() as Colour))
            .or_else(|| self.favourite(web, free))
            .or((free >> vacated & 1 != 0).then_some(vacated))
            .or_else(|| self.palette.best(info.bank, free))?;
        self.shift_among(web, colour, limit, false)
    }

    /// The colour among `colours` that would grant the web's dearest wish.
    fn favourite(&self, web: Web, colours: Colours) -> Option<Colour> {
        let mut best = (0, None);
        for bond in self.graph.bonds_of(web) {
            let Some(wanted) = bond.wanted(&self.graph.webs) else { continue };
            if let Some(colour) = wanted.into_iter().find(|colour| colours >> colour & 1 != 0)
                && bond.cost >= best.0
            {
                best = (bond.cost, Some(colour));
            }
        }
        best.1
    }

    fn rewind(&mut self, length: usize) {
        for (web, colour) in self.journal.drain(length..).rev() {
            self.palette.paint(self.graph, web, colour);
            self.graph.webs[web].is_locked = false;
        }
    }
}
