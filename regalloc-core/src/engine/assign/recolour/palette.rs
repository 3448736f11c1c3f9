//! What a colour costs in itself: a save, a wider frame, or longer instructions.

use crate::engine::analyse::Context;
use crate::engine::assign::cost::{Cost, cost_of, cost_of_size, saving_cost};
use crate::engine::assign::webs::{Colour, Colours, Graph, Section, SectionId, WebInfo, at};
use crate::engine::collections::{Refill, UnitSet, ones_in};
use crate::prelude::*;

#[derive(Debug, Default)]
pub(super) struct Palette {
    sections: Vec<Usage>,
    /// For each instruction that names a register which is not compact.
    naming: Cost,
    /// For the first web in a callee-saved register.
    saving: Cost,
    /// For each web there that is live where there should be no frame.
    widening: Cost,
}

#[derive(Clone, Debug)]
struct Usage {
    saved: Colours,
    compact: Colours,
    /// How many webs have each colour.
    users: [u32; Colours::BITS as usize],
}

impl Palette {
    pub fn reset(&mut self, cx: &Context, graph: &Graph) {
        let registers = &cx.machine.registers;
        (self.saving, self.widening) =
            (saving_cost(cx, cost_of(cx.frame.frequency)), cost_of(cx.frame.cost_of_widening()));
        // An instruction mostly has another operand that must be compact too.
        self.naming = cost_of_size(cx.machine.prices.long / 2.0).max(1);
        let last = graph.values().map(|web| graph.webs[web].section.index() + 1).max();
        self.sections.refill_from(graph.sections.iter().take(last.unwrap_or(0)).map(|section| {
            let [saved, compact] = [&registers.callee_saved, &registers.compact]
                .map(|it| section.colours(it) & section.colours(&registers.allocatable));
            Usage { saved, compact, users: [0; _] }
        }));
        for web in graph.values() {
            let info = &graph.webs[web];
            self.sections[info.section].users[at(info.colour)] += u32::from(info.leader == web);
        }
    }

    #[inline]
    pub fn saved(&self, section: SectionId) -> Colours {
        self.sections[section].saved
    }

    #[inline]
    pub fn compact(&self, section: SectionId) -> Colours {
        self.sections[section].compact
    }

    /// The colours that no web has.
    pub fn unused(&self, section: SectionId) -> Colours {
        let users = self.sections[section].users.iter().rev();
        users.fold(0, |unused, &users| unused << 1 | Colours::from(users == 0))
    }

    /// The units that some web has.
    pub fn used(&self, cx: &Context, graph: &Graph) -> UnitSet {
        let mut used = UnitSet::EMPTY;
        for (usage, section) in self.sections.iter().zip(&graph.sections) {
            let colours = ones_in(section.colours(&cx.machine.registers.allocatable));
            used.extend(colours.filter(|&it| usage.users[it] > 0).map(|it| section.first.plus(it)));
        }
        used
    }

    /// The change in cost, moves aside, if a web were given a new colour.
    #[inline]
    pub fn price(&self, web: &WebInfo, new: Colour) -> Cost {
        let usage = &self.sections[web.section];
        let cost = |colour: Colour, own: u32| {
            let saving = self.widening * Cost::from(web.is_frameless)
                + self.saving * Cost::from(usage.users[at(colour)] == own);
            let has = |colours: Colours| (colours >> at(colour) & 1) as Cost;
            has(!usage.compact) * self.naming * Cost::from(web.namings) + has(usage.saved) * saving
        };
        cost(new, 0) - cost(web.colour, 1)
    }

    #[inline]
    pub fn repaint(&mut self, web: &WebInfo, new: Colour) {
        let users = &mut self.sections[web.section].users;
        users[at(web.colour)] -= 1;
        users[at(new)] += 1;
    }
}

/// The first of `colours` in the bank's order.
pub(super) fn best(cx: &Context, section: &Section, colours: Colours) -> Option<Colour> {
    let (first, bank) = (section.first.index(), section.bank);
    let in_word = |word: usize| {
        let both = u128::from(colours) << (first % 64);
        match word.wrapping_sub(first / 64) {
            0 => both as u64,
            1 => (both >> 64) as u64,
            _ => 0,
        }
    };
    cx.machine.bank(bank).among(in_word).next().map(|unit| (unit.index() - first) as Colour)
}
