//! What a colour costs in itself: a save, a wider frame, or longer instructions.

use super::graph::{Colour, Colours, Graph, Web};
use crate::engine::colour::{Cost, cost_of, saving_cost};
use crate::engine::context::Context;
use crate::prelude::*;
use crate::tables::BankId;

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
        let bank = |bank: BankId| Bank {
            saved: graph.colours_of(bank, &(registers.callee_saved & registers.banks[bank])),
            compact: graph.colours_of(bank, &(registers.compact & registers.banks[bank])),
            tenants: [0; Colours::BITS as usize],
        };
        let mut banks: Vec<Bank> = registers.bank_ids().map(bank).collect();
        for web in (cx.machine.target.unit_count()..graph.webs.len()).map(Web::new) {
            let tenants = &mut banks[graph.webs[web].bank].tenants;
            tenants[usize::from(graph.colours[web])] += u32::from(graph.is_leader(web));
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

    /// The first of `colours` in the bank's order.
    pub fn best(&self, bank: BankId, colours: Colours) -> Option<Colour> {
        let first = self.cx.machine.target.banks[bank].first.index();
        let order = if colours == 0 { &[][..] } else { &self.cx.machine.registers.order[bank] };
        let mut order = order.iter().map(|unit| (unit.index() - first) as Colour);
        order.find(|&colour| colours >> colour & 1 != 0)
    }

    /// The change in cost, moves aside, if a web were given a new colour.
    #[inline]
    pub fn price(&self, graph: &Graph, web: Web, new: Colour) -> Cost {
        let (info, old) = (&graph.webs[web], graph.colours[web]);
        let Bank { saved, compact, tenants } = &self.banks[info.bank];
        let is = |colours: &Colours, colour: Colour| (colours >> colour & 1) as Cost;
        let naming = (is(compact, old) - is(compact, new)) * Cost::from(info.namings) * NAMING_COST;
        let widening = Cost::from(info.is_frameless) * self.widening_cost;
        let frame = |colour: Colour, own: u32| {
            let is_alone = tenants[usize::from(colour) % tenants.len()] == own;
            is(saved, colour) * (widening + Cost::from(is_alone) * self.saving_cost)
        };
        naming + frame(new, 0) - frame(old, 1)
    }

    #[inline]
    pub fn paint(&mut self, graph: &mut Graph, web: Web, new: Colour) {
        let old = core::mem::replace(&mut graph.colours[web], new);
        let tenants = &mut self.banks[graph.webs[web].bank].tenants;
        tenants[usize::from(old)] -= 1;
        tenants[usize::from(new)] += 1;
    }
}
