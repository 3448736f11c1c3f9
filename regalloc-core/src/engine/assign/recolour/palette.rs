//! What a colour costs in itself: a save, a wider frame, or longer instructions.

use crate::engine::analyse::Context;
use crate::engine::assign::cost::{Cost, cost_of, saving_cost};
use crate::engine::assign::webs::{Colour, Colours, Graph, WebInfo, at};
use crate::engine::collections::{Refill, UnitSet, ones_in};
use crate::prelude::*;
use crate::tables::BankId;

/// What it costs to name a register that is not compact. Even the coldest move costs more.
const NAMING_COST: Cost = 6;

#[derive(Debug, Default)]
pub(super) struct Palette {
    banks: Vec<Bank>,
    /// For the first web in a callee-saved register.
    saving: Cost,
    /// For each web there that is live where there should be no frame.
    widening: Cost,
}

#[derive(Clone, Debug)]
struct Bank {
    saved: Colours,
    compact: Colours,
    /// How many webs have each colour.
    users: [u32; Colours::BITS as usize],
}

impl Palette {
    pub fn reset(&mut self, cx: &Context, graph: &Graph) {
        let registers = &cx.machine.registers;
        (self.saving, self.widening) =
            (saving_cost(cost_of(cx.frame.frequency)), cost_of(cx.frame.cost_of_widening()));
        let last = graph.values().map(|web| graph.webs[web].bank.index() + 1).max();
        let banks = cx.machine.target.banks.iter().zip(&registers.banks).take(last.unwrap_or(0));
        self.banks.refill_from(banks.map(|(info, bank)| {
            let [saved, compact] = [&registers.callee_saved, &registers.compact]
                .map(|it| it.word_from(info.first) & bank.units.word_from(info.first));
            Bank { saved, compact, users: [0; _] }
        }));
        for web in graph.values() {
            let info = &graph.webs[web];
            self.banks[info.bank].users[at(info.colour)] += u32::from(info.leader == web);
        }
    }

    #[inline]
    pub fn saved(&self, bank: BankId) -> Colours {
        self.banks[bank].saved
    }

    #[inline]
    pub fn compact(&self, bank: BankId) -> Colours {
        self.banks[bank].compact
    }

    /// The units that some web has.
    pub fn used(&self, cx: &Context) -> UnitSet {
        let mut used = UnitSet::EMPTY;
        for ((bank, info), units) in
            self.banks.iter().zip(cx.machine.target.banks).zip(&cx.machine.registers.banks)
        {
            let colours =
                ones_in(units.units.word_from(info.first)).filter(|&it| bank.users[it] > 0);
            used.extend(colours.map(|colour| info.first.plus(colour)));
        }
        used
    }

    /// The change in cost, moves aside, if a web were given a new colour.
    #[inline]
    pub fn price(&self, web: &WebInfo, new: Colour) -> Cost {
        let bank = &self.banks[web.bank];
        let cost = |colour: Colour, own: u32| {
            let saving = self.widening * Cost::from(web.is_frameless)
                + self.saving * Cost::from(bank.users[at(colour)] == own);
            let has = |colours: Colours| (colours >> at(colour) & 1) as Cost;
            has(!bank.compact) * NAMING_COST * Cost::from(web.namings) + has(bank.saved) * saving
        };
        cost(new, 0) - cost(web.colour, 1)
    }

    #[inline]
    pub fn repaint(&mut self, web: &WebInfo, new: Colour) {
        let users = &mut self.banks[web.bank].users;
        users[at(web.colour)] -= 1;
        users[at(new)] += 1;
    }
}

/// The first of `colours` in the bank's order.
pub(super) fn best(cx: &Context, bank: BankId, colours: Colours) -> Option<Colour> {
    let first = cx.machine.target.banks[bank].first.index();
    let in_word = |word: usize| {
        if 64 * word <= first { colours << (first % 64) } else { colours >> (64 * word - first) }
    };
    cx.machine.bank(bank).among(in_word).next().map(|unit| (unit.index() - first) as Colour)
}
