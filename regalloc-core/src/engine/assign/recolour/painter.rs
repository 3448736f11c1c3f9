//! One attempt to give a web another colour.
//!
//! The webs that have that colour and interfere with it are sent to a free one, or to the one that
//! the web leaves. Its partners, which shared its old colour by an affinity, follow it where that
//! pays. Both may send others on in turn. A web is changed at most once in an attempt, and whatever
//! cannot gain is undone.

use core::ops::Range;

use super::palette::{self, Palette};
use crate::engine::analyse::Context;
use crate::engine::assign::cost::Cost;
use crate::engine::assign::webs::{Colour, Colours, Graph, Web};
use crate::prelude::*;

/// What a change takes from the budget, besides one for each piece and incidence of its web.
const CHANGE_EFFORT: usize = 4;

pub(super) struct Painter<'a> {
    pub cx: &'a Context<'a>,
    pub graph: Graph,
    pub palette: Palette,
    /// The webs that the latest attempt has changed, each with the colour that it had.
    pub journal: Vec<(Web, Colour)>,
    /// A stack of the webs that the changes under way have yet to ask: partners, each with what its
    /// affinity costs, and interfering webs.
    pub pending: Vec<(Web, Cost)>,
    /// What this attempt may still spend.
    pub budget: usize,
}

impl<'a> Painter<'a> {
    /// Returns whether `web` has been given the colour, which it is only if that is a gain.
    #[inline]
    pub fn attempt(&mut self, web: Web, colour: Colour, budget: usize) -> bool {
        self.attempt_within(web, colour, 0, budget)
    }

    /// Likewise where the colour brings a `bonus` that the graph does not know of.
    #[inline]
    pub fn attempt_within(&mut self, web: Web, colour: Colour, bonus: Cost, budget: usize) -> bool {
        self.budget = budget;
        self.journal.clear();
        let gains = self.shift(web, colour, bonus).is_some();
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

    fn shift_among(
        &mut self,
        web: Web,
        to: Colour,
        limit: Cost,
        may_interfere: bool,
    ) -> Option<Cost> {
        let (partners, changes) = (self.pending.len(), self.journal.len());
        let from = self.graph.webs[web].colour;
        let change = self.weigh(web, to);
        let interfering = self.pending.len();
        let mut rest = None;
        if change < limit && (!may_interfere || self.list_interfering(web, to)) {
            self.journal.push((web, from));
            self.graph.webs[web].is_locked = true;
            self.paint(web, to);
            rest = self.follow_up([from, to], partners..interfering, limit - change);
            if rest.is_none() {
                self.rewind(changes);
            }
        }
        self.pending.truncate(partners);
        Some(change + rest?)
    }

    /// The change in cost if `web` had a colour and the partners that may follow did. Lists those.
    #[inline]
    fn weigh(&mut self, web: Web, to: Colour) -> Cost {
        let webs = &self.graph.webs[..];
        let (mut change, from) = (self.palette.price(&webs[web], to), webs[web].colour);
        let (old, new): (Colours, Colours) = (1 << from, 1 << to);
        for incidence in self.graph.incidences_of(web) {
            let wanted = incidence.wanted(webs) & (old | new);
            if wanted == old {
                let partner =
                    incidence.partners[usize::from(webs[incidence.partners[0]].colour != from)];
                if !webs[partner].is_locked & webs[partner].allows(to) {
                    self.pending.push((partner, incidence.cost));
                } else {
                    change += incidence.cost;
                }
            }
            change -= if wanted == new { incidence.cost } else { 0 };
        }
        change
    }

    /// Lists the webs that keep `web` from a colour. Returns false if they cannot all give way.
    #[inline]
    fn list_interfering(&mut self, web: Web, colour: Colour) -> bool {
        let mut effort = 0;
        self.graph.windows.all_interfering(&self.graph.webs[web], colour, |other| {
            let info = &self.graph.webs[other];
            self.pending.push((other, 0));
            effort += CHANGE_EFFORT;
            !info.is_locked & !info.allowed.is_power_of_two() & (effort <= self.budget)
        })
    }

    /// Sends what interferes with a web away from its new colour, and fetches its partners from the
    /// old one.
    #[inline]
    fn follow_up(
        &mut self,
        [from, to]: [Colour; 2],
        partners: Range<usize>,
        limit: Cost,
    ) -> Option<Cost> {
        let mut change = 0;
        for position in partners.end..self.pending.len() {
            let (other, _) = self.pending[position];
            if self.graph.webs[other].colour == to {
                change += self.dislodge(other, from, limit - change)?;
            }
        }
        for position in partners {
            let (partner, cost) = self.pending[position];
            change += cost;
            change += self.shift(partner, to, (limit - change).min(0)).unwrap_or(0);
            // One that has already followed by another path has been credited there.
            if change >= limit && self.graph.webs[partner].colour != to {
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
        let free = self.graph.windows.free_among(&info, !(1 << info.colour));
        if free == 0 {
            return info.allows(vacated).then(|| self.shift_among(web, vacated, limit, true))?;
        }
        let colour = (free.is_power_of_two().then_some(free.trailing_zeros() as Colour))
            .or_else(|| self.favourite(web, free))
            .or((free >> vacated & 1 != 0).then_some(vacated))
            .or_else(|| palette::best(self.cx, &self.graph.sections[info.section], free))?;
        self.shift_among(web, colour, limit, false)
    }

    /// The colour among `colours` that would meet the web's dearest affinity.
    pub fn favourite(&self, web: Web, colours: Colours) -> Option<Colour> {
        let mut best = (0, 0);
        for incidence in self.graph.incidences_of(web) {
            let wanted = incidence.wanted(&self.graph.webs) & colours;
            if (wanted != 0) & (incidence.cost >= best.0) {
                best = (incidence.cost, wanted);
            }
        }
        (best.1 != 0).then(|| best.1.trailing_zeros() as Colour)
    }

    #[inline]
    fn paint(&mut self, web: Web, colour: Colour) {
        self.palette.repaint(&self.graph.webs[web], colour);
        self.graph.windows.paint(&mut self.graph.webs[web], colour);
    }

    fn rewind(&mut self, length: usize) {
        while self.journal.len() > length
            && let Some((web, colour)) = self.journal.pop()
        {
            self.paint(web, colour);
            self.graph.webs[web].is_locked = false;
        }
    }
}
