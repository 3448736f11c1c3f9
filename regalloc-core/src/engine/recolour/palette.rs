//! What a colour costs in itself: a save, a wider frame, or longer instructions.

use super::graph::{Colour, Colours, Graph, Web, WebInfo};
use super::windows::at;
use crate::engine::colour::{Cost, cost_of, saving_cost};
use crate::engine::context::Context;
use crate::engine::unit_set::UnitSet;
use crate::prelude::*;
use crate::tables::{BankId, Unit};

/// What it costs to name a register that is not compact. Even the coldest move costs more.
const NAMING_COST: Cost = 6;

pub(super) struct Palette<'a> {
    cx: &'a Context<'a>,
    banks: Vec<Bank>,
    saving_cost: Cost,
    widening_cost: Cost,
}

struct Bank {
    saved: Colours,
    compact: Colours,
    /// How many webs have each colour.
    tenants: [u32; Colours::BITS as usize],
}

impl<'a> Palette<'a> {
    pub fn new(cx: &'a Context<'a>, graph: &Graph) -> Self {
        let registers = &cx.machine.registers;
        let bank = |bank: BankId| {
            let first = cx.machine.target.banks[bank].first;
            let all = registers.banks[bank].word_from(first);
            Bank {
                saved: all & registers.callee_saved.word_from(first),
                compact: all & registers.compact.word_from(first),
                tenants: [0; Colours::BITS as usize],
            }
        };
        let mut banks: Vec<Bank> = registers.bank_ids().map(bank).collect();
        for web in graph.values() {
            let info = &graph.webs[web];
            banks[info.bank].tenants[at(info.colour)] += u32::from(info.leader == web);
        }
        let saving_cost = saving_cost(cost_of(cx.frame.frequency));
        Self { cx, banks, saving_cost, widening_cost: cost_of(cx.frame.cost_of_widening()) }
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
    pub fn used(&self) -> UnitSet {
        let mut used = UnitSet::EMPTY;
        for (bank, info) in self.banks.iter().zip(self.cx.machine.target.banks) {
            let units = info.units().zip(bank.tenants).filter(|&(_, tenants)| tenants > 0);
            used.extend(units.map(|(unit, _)| Unit::new(unit)));
        }
        used
    }

    /// The first of `colours` in the bank's order.
    pub fn best(&self, bank: BankId, colours: Colours) -> Option<Colour> {
        let first = self.cx.machine.target.banks[bank].first.index();
        let order = if colours == 0 { &[][..] } else { &self.cx.machine.registers.order[bank] };
        let mut order = order.iter().map(|unit| (unit.index() - first) as Colour);
        order.find(|&colour| colours >> colour & 1 != 0)
    }

    /// The change in cost, moves aside, if a web were given a new colour.
    #[inline]
    pub fn price(&self, web: &WebInfo, new: Colour) -> Cost {
        let (Bank { saved, compact, tenants }, old) = (&self.banks[web.bank], web.colour);
        let is = |colours: &Colours, colour: Colour| (colours >> colour & 1) as Cost;
        let naming = (is(compact, old) - is(compact, new)) * Cost::from(web.namings) * NAMING_COST;
        let widening = Cost::from(web.is_frameless) * self.widening_cost;
        let frame = |colour: Colour, own: u32| {
            let is_alone = tenants[at(colour)] == own;
            is(saved, colour) * (widening + Cost::from(is_alone) * self.saving_cost)
        };
        naming + frame(new, 0) - frame(old, 1)
    }

    #[inline]
    pub fn paint(&mut self, graph: &mut Graph, web: Web, new: Colour) {
        let info = &graph.webs[web];
        let tenants = &mut self.banks[info.bank].tenants;
        tenants[at(info.colour)] -= 1;
        tenants[at(new)] += 1;
        graph.paint(web, new);
    }
}
