//! Grants wishes, the dearest first, wherever that costs less than it saves.
//!
//! To give a web a colour, the neighbours that have it are sent to a free colour, or to the one
//! that the web leaves. The webs that shared its old colour by a wish follow it where that pays. A
//! web is changed at most once in an attempt, and an attempt that gains nothing is undone.

use super::graph::{Colour, Colours, Graph, Web, Wish, each_colour};
use crate::engine::colour::{Cost, cost_of, saving_cost};
use crate::engine::context::Context;
use crate::tables::BankId;

/// One gain makes way for another, but a third round finds few.
const ROUNDS: usize = 2;
/// How many changes one attempt may try.
const BUDGET: usize = 40;

pub(super) fn improve(cx: &Context, graph: &mut Graph) {
    let mut search = Search::new(cx, graph);
    search.clear_frameless_paths();
    for _ in 0..ROUNDS {
        let graph = &*search.graph;
        let mut open: Vec<Wish> =
            graph.wishes.iter().copied().filter(|wish| !graph.is_granted(wish)).collect();
        open.sort_by_key(|wish| core::cmp::Reverse(wish.cost));
        if open.iter().filter(|wish| search.grant(wish)).count() == 0 {
            break;
        }
    }
}

struct Search<'a> {
    cx: &'a Context<'a>,
    graph: &'a mut Graph,
    /// The webs that this attempt has changed, each with the colour that it had.
    journal: Vec<(Web, Colour)>,
    is_changed: Vec<bool>,
    /// How many more changes this attempt may try.
    budget: usize,
    /// How many webs each unit has.
    tenants: Vec<u32>,
    saving_cost: Cost,
    widening_cost: Cost,
}

impl<'a> Search<'a> {
    fn new(cx: &'a Context<'a>, graph: &'a mut Graph) -> Self {
        let mut tenants = vec![0; cx.machine.target.unit_count()];
        for web in (tenants.len()..graph.webs.len()).map(Web::new) {
            tenants[graph.unit_of(web)] += u32::from(graph.is_leader(web));
        }
        let is_changed = vec![false; graph.webs.len()];
        Self {
            cx,
            graph,
            journal: Vec::new(),
            is_changed,
            budget: 0,
            tenants,
            saving_cost: saving_cost(cost_of(cx.frame.frequency)),
            widening_cost: cost_of(cx.frame.cost_of_widening()),
        }
    }

    /// Takes the webs that would widen the frame out of callee-saved registers.
    fn clear_frameless_paths(&mut self) {
        let saved = &self.cx.machine.registers.callee_saved;
        for web in (0..self.graph.webs.len()).map(Web::new) {
            let info = self.graph.webs[web];
            if info.is_frameless
                && self.graph.is_leader(web)
                && saved.contains(self.graph.unit_of(web))
            {
                let others = info.allowed & !self.graph.colours_of(info.bank, saved);
                let free = others & self.free_colours(web);
                let mut colours = self
                    .favourite(web, free)
                    .into_iter()
                    .chain(each_colour(free))
                    .chain(each_colour(others & !free));
                colours.any(|colour| self.attempt(&[web], colour));
            }
        }
    }

    /// Returns whether anything was gained.
    fn grant(&mut self, wish: &Wish) -> bool {
        let [first, second] = wish.others;
        !self.graph.is_granted(wish)
            && (self.unite(wish.web, first) || second != first && self.unite(wish.web, second))
    }

    fn unite(&mut self, a: Web, b: Web) -> bool {
        let (ours, theirs) = (self.graph.webs[a], self.graph.webs[b]);
        let common = ours.allowed & theirs.allowed;
        if common == 0 || self.interfere(a, b) {
            return false;
        }
        if self.attempt(&[a], theirs.colour) || self.attempt(&[b], ours.colour) {
            return true;
        }
        let third = common & !(1 << ours.colour | 1 << theirs.colour);
        let third =
            if third == 0 { 0 } else { third & self.free_colours(a) & self.free_colours(b) };
        self.cheapest(ours.bank, third).is_some_and(|colour| self.attempt(&[a, b], colour))
    }

    fn interfere(&self, a: Web, b: Web) -> bool {
        let [ours, theirs] = [a, b].map(|web| self.graph.neighbours.of(web.index()));
        if ours.len() < theirs.len() { ours.contains(&b) } else { theirs.contains(&a) }
    }

    fn attempt(&mut self, webs: &[Web], colour: Colour) -> bool {
        self.budget = BUDGET;
        let mut change = Some(0);
        for &web in webs {
            if self.graph.webs[web].colour != colour {
                change = change.and_then(|so_far| Some(so_far + self.shift(web, colour)?));
            }
        }
        let gains = change.is_some_and(|change| change < 0);
        if gains {
            self.journal.drain(..).for_each(|(web, _)| self.is_changed[web] = false);
        } else {
            self.rewind(0);
        }
        gains
    }

    /// Gives `web` a colour, with all that follows from it. Returns the change in cost, or changes
    /// nothing.
    fn shift(&mut self, web: Web, to: Colour) -> Option<Cost> {
        let info = self.graph.webs[web];
        if self.is_changed[web] || info.allowed >> to & 1 == 0 {
            return None;
        }
        self.budget = self.budget.checked_sub(1)?;
        let start = self.journal.len();
        self.journal.push((web, info.colour));
        self.is_changed[web] = true;
        let before = self.open_cost(web);
        let mut change = self.paint(web, to) + self.open_cost(web) - before;
        for position in self.graph.neighbours.range(web.index()) {
            let neighbour = self.graph.neighbours.items[position];
            if self.graph.webs[neighbour].colour == to {
                let Some(cost) = self.dislodge(neighbour, info.colour) else {
                    self.rewind(start);
                    return None;
                };
                change += cost;
            }
        }
        Some(change + self.bring_friends(web, info.colour, to))
    }

    fn dislodge(&mut self, web: Web, vacated: Colour) -> Option<Cost> {
        if self.is_changed[web] {
            return None;
        }
        let info = self.graph.webs[web];
        let free = self.free_colours(web) & !(1 << info.colour);
        let favourite = self.favourite(web, free);
        let unwished = || match free >> vacated & 1 {
            1 => Some(vacated),
            _ => self.cheapest(info.bank, free),
        };
        self.shift(web, favourite.or_else(unwished).unwrap_or(vacated))
    }

    /// Takes along the webs that would otherwise be left a move behind.
    fn bring_friends(&mut self, web: Web, from: Colour, to: Colour) -> Cost {
        let mut change = 0;
        for position in self.graph.wishes_of.range(web.index()) {
            let wish = self.graph.wishes[self.graph.wishes_of.items[position] as usize];
            let friends = if wish.web == web { wish.others } else { [wish.web; 2] };
            let left = friends.into_iter().find(|&friend| self.graph.webs[friend].colour == from);
            if let Some(friend) = left.filter(|_| !self.graph.is_granted(&wish)) {
                let start = self.journal.len();
                match self.shift(friend, to) {
                    Some(cost) if cost < 0 => change += cost,
                    _ => self.rewind(start),
                }
            }
        }
        change
    }

    /// The colour among `colours` that would grant the web's dearest open wish.
    fn favourite(&self, web: Web, colours: Colours) -> Option<Colour> {
        let graph = &*self.graph;
        let offers = self.wishes(web).flat_map(|wish| {
            let friends = if wish.web == web { wish.others } else { [wish.web; 2] };
            friends.map(|friend| (wish.cost, graph.webs[friend].colour))
        });
        offers.filter(|&(_, colour)| colours >> colour & 1 != 0).max().map(|(_, colour)| colour)
    }

    fn cheapest(&self, bank: BankId, colours: Colours) -> Option<Colour> {
        let order = self.cx.machine.registers.order[bank].iter().filter(|_| colours != 0);
        order
            .map(|&unit| self.graph.colour_of(bank, unit))
            .find(|&colour| colours >> colour & 1 != 0)
    }

    #[inline]
    fn free_colours(&self, web: Web) -> Colours {
        let neighbours = self.graph.neighbours.of(web.index()).iter();
        neighbours.fold(self.graph.webs[web].allowed, |free, &other| {
            free & !(1 << self.graph.webs[other].colour)
        })
    }

    #[inline]
    fn wishes(&self, web: Web) -> impl Iterator<Item = &Wish> {
        let positions = self.graph.wishes_of.of(web.index()).iter();
        positions.map(|&position| &self.graph.wishes[position as usize])
    }

    #[inline]
    fn open_cost(&self, web: Web) -> Cost {
        self.wishes(web).filter(|wish| !self.graph.is_granted(wish)).map(|wish| wish.cost).sum()
    }

    /// Returns the change in the cost of saving callee-saved registers.
    #[inline]
    fn paint(&mut self, web: Web, colour: Colour) -> Cost {
        let old = self.graph.unit_of(web);
        self.graph.webs[web].colour = colour;
        let new = self.graph.unit_of(web);
        self.tenants[old] -= 1;
        self.tenants[new] += 1;
        let saved = &self.cx.machine.registers.callee_saved;
        let (is_freed, is_taken) = (
            self.tenants[old] == 0 && saved.contains(old),
            self.tenants[new] == 1 && saved.contains(new),
        );
        let change = (Cost::from(is_taken) - Cost::from(is_freed)) * self.saving_cost;
        let widens = Cost::from(saved.contains(new)) - Cost::from(saved.contains(old));
        change + widens * Cost::from(self.graph.webs[web].is_frameless) * self.widening_cost
    }

    fn rewind(&mut self, length: usize) {
        while self.journal.len() > length
            && let Some((web, colour)) = self.journal.pop()
        {
            self.paint(web, colour);
            self.is_changed[web] = false;
        }
    }
}
