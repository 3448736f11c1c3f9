//! What a colour costs in itself: a save, a wider frame, or longer instructions.

use super::graph::{Colour, Colours, Graph, Web};
use crate::engine::colour::{Cost, cost_of, saving_cost};
use crate::engine::context::Context;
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
    /// How many webs have each of the saved colours.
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

    /// Gives a web a colour. Returns the change in cost, moves aside.
    #[inline]
    pub fn paint(&mut self, graph: &mut Graph, web: Web, new: Colour) -> Cost {
        let (info, old) = (&graph.webs[web], core::mem::replace(&mut graph.colours[web], new));
        let Bank { saved, compact, tenants } = &mut self.banks[info.bank];
        let is = |colours: Colours, colour: Colour| (colours >> colour & 1) as Cost;
        let mut change =
            (is(*compact, old) - is(*compact, new)) * Cost::from(info.namings) * NAMING_COST;
        if *saved & (1 << old | 1 << new) != 0 {
            let widening = Cost::from(info.is_frameless) * self.widening_cost;
            let price = |tenants: u32| widening + Cost::from(tenants == 0) * self.saving_cost;
            tenants[usize::from(old)] -= is(*saved, old) as u32;
            change += is(*saved, new) * price(tenants[usize::from(new)]);
            change -= is(*saved, old) * price(tenants[usize::from(old)]);
            tenants[usize::from(new)] += is(*saved, new) as u32;
        }
        change
    }
}
