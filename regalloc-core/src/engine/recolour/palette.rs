//! What a colour costs in itself: a save, a wider frame, or longer instructions.

use super::graph::{Colour, Colours, Graph, Web, WebInfo, each_bit};
use super::windows::at;
use crate::engine::colour::{Cost, cost_of, saving_cost};
use crate::engine::context::Context;
use crate::engine::unit_set::UnitSet;
use crate::prelude::*;
use crate::tables::{BankId, Unit};

/// What it costs to name a register that is not compact. Even the coldest move costs more.
const NAMING_COST: u32 = 6;

pub(super) struct Palette<'a> {
    cx: &'a Context<'a>,
    banks: Vec<Bank>,
}

struct Bank {
    saved: Colours,
    compact: Colours,
    shades: [Shade; Colours::BITS as usize],
}

/// What one colour costs.
#[derive(Clone, Copy, Default)]
struct Shade {
    /// How many webs have it.
    tenants: u32,
    /// For each instruction that could be shorter.
    naming: u32,
    /// For the first tenant.
    saving: u32,
    /// For each tenant that is live where there should be no frame.
    widening: u32,
}

impl Shade {
    /// What it costs `web`, which is alone in it if it has `own` tenants.
    #[inline]
    fn price(&self, web: &WebInfo, own: u32) -> Cost {
        Cost::from(
            self.naming * u32::from(web.namings)
                + self.widening * u32::from(web.is_frameless)
                + self.saving * u32::from(self.tenants == own),
        )
    }
}

impl<'a> Palette<'a> {
    pub fn new(cx: &'a Context<'a>, graph: &Graph) -> Self {
        let registers = &cx.machine.registers;
        let saving = saving_cost(cost_of(cx.frame.frequency)) as u32;
        let widening = cost_of(cx.frame.cost_of_widening()) as u32;
        let mut banks = Vec::with_capacity(registers.banks.len());
        for (info, units) in super::graph::banks(cx).iter().zip(&registers.banks) {
            let all = units.word_from(info.first);
            let saved = all & registers.callee_saved.word_from(info.first);
            let compact = all & registers.compact.word_from(info.first);
            let mut shades = [Shade::default(); Colours::BITS as usize];
            each_bit(all & !compact).for_each(|colour| shades[at(colour)].naming = NAMING_COST);
            for colour in each_bit(saved) {
                (shades[at(colour)].saving, shades[at(colour)].widening) = (saving, widening);
            }
            banks.push(Bank { saved, compact, shades });
        }
        for web in graph.values() {
            let info = &graph.webs[web];
            banks[info.bank].shades[at(info.colour)].tenants += u32::from(info.leader == web);
        }
        Self { cx, banks }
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
            let units = info.units().zip(&bank.shades).filter(|(_, shade)| shade.tenants > 0);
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
        let shades = &self.banks[web.bank].shades;
        shades[at(new)].price(web, 0) - shades[at(web.colour)].price(web, 1)
    }

    #[inline]
    pub fn paint(&mut self, graph: &mut Graph, web: Web, new: Colour) {
        let info = &graph.webs[web];
        let shades = &mut self.banks[info.bank].shades;
        shades[at(info.colour)].tenants -= 1;
        shades[at(new)].tenants += 1;
        graph.paint(web, new);
    }
}
