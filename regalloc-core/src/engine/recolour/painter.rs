//! One attempt to give a web another colour.
//!
//! Its *rivals*, which have that colour and interfere with it, are sent to a free one, or to the one
//! that the web leaves. Its *friends*, which shared its old colour by a wish, follow it where that
//! pays. Both may have rivals and friends in turn. A web is changed at most once in an attempt, and
//! whatever cannot gain is undone.

use core::ops::Range;

use super::graph::{Colour, Colours, Graph, Web, each_bit};
use super::palette::Palette;
use crate::engine::colour::Cost;
use crate::prelude::*;

/// What a change takes from the budget, besides one for each piece and bond of its web.
const CHANGE_EFFORT: usize = 4;

pub(super) struct Painter<'a> {
    pub graph: Graph,
    pub palette: Palette<'a>,
    /// The webs that the latest attempt has changed, each with the colour that it had.
    journal: Vec<(Web, Colour)>,
    /// A stack of the webs that the changes under way have yet to ask: friends, each with what its
    /// wish costs, and rivals.
    pending: Vec<(Web, Cost)>,
    /// What this attempt may still spend.
    budget: usize,
}

impl<'a> Painter<'a> {
    pub fn new(graph: Graph, palette: Palette<'a>) -> Self {
        let (journal, pending) = (Vec::with_capacity(64), Vec::with_capacity(64));
        Self { graph, palette, journal, pending, budget: 0 }
    }

    /// Returns whether `web` has been given the colour, which it is only if that is a gain.
    #[inline]
    pub fn attempt(&mut self, web: Web, colour: Colour, budget: usize) -> bool {
        self.budget = budget;
        self.journal.clear();
        let gains = self.shift(web, colour, 0).is_some();
        self.journal.iter().for_each(|&(web, _)| self.graph.webs[web].is_locked = false);
        gains
    }

    /// Likewise for the colour of `goal`, which stays where it is.
    #[inline]
    pub fn approach(&mut self, web: Web, goal: Web, budget: usize) -> bool {
        self.graph.webs[goal].is_locked = true;
        let gains = self.attempt(web, self.graph.webs[goal].colour, budget);
        self.graph.webs[goal].is_locked = false;
        gains
    }

    /// The webs that the latest attempt has changed.
    pub fn changed(&self) -> impl Iterator<Item = Web> {
        self.journal.iter().map(|&(web, _)| web)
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
            self.palette.paint(&mut self.graph, web, to);
            rest = self.follow_up([from, to], friends..rivals, limit - change);
            if rest.is_none() {
                self.rewind(changes);
            }
        }
        self.pending.truncate(friends);
        Some(change + rest?)
    }

    /// The change in cost if `web` had a colour and the friends that may follow did. Lists those.
    #[inline]
    fn weigh(&mut self, web: Web, to: Colour) -> Cost {
        let webs = &self.graph.webs[..];
        let (mut change, from) = (self.palette.price(&webs[web], to), webs[web].colour);
        let (old, new): (Colours, Colours) = (1 << from, 1 << to);
        for bond in self.graph.bonds_of(web) {
            let wanted = bond.wanted(webs) & (old | new);
            if wanted == old {
                let friend = bond.friends[usize::from(webs[bond.friends[0]].colour != from)];
                if !webs[friend].is_locked & webs[friend].allows(to) {
                    self.pending.push((friend, bond.cost));
                } else {
                    change += bond.cost;
                }
            }
            change -= if wanted == new { bond.cost } else { 0 };
        }
        change
    }

    /// Lists the webs that keep `web` from a colour. Returns false if they cannot all give way.
    #[inline]
    fn list_rivals(&mut self, web: Web, colour: Colour) -> bool {
        let mut effort = 0;
        self.graph.all_rivals(web, colour, |rival| {
            let info = &self.graph.webs[rival];
            self.pending.push((rival, 0));
            effort += CHANGE_EFFORT;
            !info.is_locked & !info.allowed.is_power_of_two() & (effort <= self.budget)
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
    pub fn favourite(&self, web: Web, colours: Colours) -> Option<Colour> {
        let mut best = (0, 0);
        for bond in self.graph.bonds_of(web) {
            let wanted = bond.wanted(&self.graph.webs) & colours;
            if (wanted != 0) & (bond.cost >= best.0) {
                best = (bond.cost, wanted);
            }
        }
        each_bit(best.1).next()
    }

    fn rewind(&mut self, length: usize) {
        while self.journal.len() > length
            && let Some((web, colour)) = self.journal.pop()
        {
            self.palette.paint(&mut self.graph, web, colour);
            self.graph.webs[web].is_locked = false;
        }
    }
}
