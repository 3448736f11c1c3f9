//! Chooses the units on entry to a join.

use super::cost::{Cost, cost_of};
use super::prices::Prices;
use super::webs::{Web, Webs};
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::{EdgeId, Node};
use crate::engine::analyse::ssa::Value;
use crate::engine::collections::{Refill, UnitSet};
use crate::engine::spill::Plan;
use crate::prelude::*;
use crate::tables::Unit;

/// No two of a node's residents have one unit.
#[derive(Debug, Default)]
pub(super) struct Entry {
    /// For each resident.
    pub units: Vec<Option<Unit>>,
    free: UnitSet,
    /// How many have none.
    missing: usize,
}

impl Entry {
    #[inline]
    pub fn start(&mut self, cx: &Context, plan: &Plan, node: Node) {
        self.missing = plan.residents.values.of(node.index()).len();
        self.units.refill(self.missing, None);
        self.free = match cx.cfg.nodes[node].is_hub {
            true => *plan.borders.units_of_hub(node),
            false if cx.physical.at_entry[node].has_pinned() => {
                cx.machine.registers.allocatable - *cx.pinned_at_entry(node)
            }
            false => cx.machine.registers.allocatable,
        };
    }

    /// A phi's home is kept free for it, which the unit of its input need not be.
    pub fn send_phis_home(
        &mut self,
        cx: &Context,
        prices: &mut Prices,
        node: Node,
        values: &[Value],
    ) {
        for (position, &value) in values.iter().enumerate().filter(|_| cx.ssa.has_tuples()) {
            let home = prices.home(value).filter(|&it| self.free.contains(it));
            if let Some(home) = home.filter(|_| value >= cx.ssa.nodes[node].first_value) {
                self.give(prices, position, home);
                self.missing -= 1;
            }
        }
    }

    /// Leaves values where an edge brings them, as far as possible. Where a phi's input lives on,
    /// it is the phi that moves: those are the values from `first_phi` on.
    #[inline(always)]
    pub fn inherit(&mut self, values: &[Value], first_phi: Value, brought: &[Web], webs: &Webs) {
        for takes_phis in [false, true] {
            for ((given, &value), &web) in self.units.iter_mut().zip(values).zip(brought) {
                if given.is_none() & ((value >= first_phi) == takes_phis) & (web != Web::NONE)
                    && self.free.contains(webs.unit(web))
                {
                    (*given, self.missing) = (Some(webs.unit(web)), self.missing - 1);
                    self.free.remove(webs.unit(web));
                }
            }
            if self.is_complete() {
                return;
            }
        }
    }

    #[inline]
    pub fn is_complete(&self) -> bool {
        self.missing == 0
    }

    /// Gives a unit to each value that no edge has brought. `edge` is the hottest way in so far.
    #[inline]
    pub fn complete(&mut self, cx: &Context, prices: &mut Prices, edge: EdgeId, values: &[Value]) {
        for (position, &value) in
            values.iter().enumerate().take(if self.missing == 0 { 0 } else { values.len() })
        {
            if self.units[position].is_none() {
                let best = prices.cheapest(cx, value, |word| self.free.word(word), Cost::MAX);
                self.give(prices, position, best.unit.expect("the spiller left room at the entry"));
            }
        }
        if cx.cfg.nodes[cx.cfg.edges[edge].to].is_header {
            (0..values.len()).for_each(|it| {
                self.improve(cx, prices, values, it, cost_of(cx.cfg.edges[edge].frequency))
            });
        }
    }

    fn give(&mut self, prices: &mut Prices, position: usize, unit: Unit) {
        self.units[position] = Some(unit);
        self.free.remove(unit);
        prices.used.insert(unit);
    }

    /// Makes, ahead of a loop, a move that would otherwise be made inside it.
    fn improve(
        &mut self,
        cx: &Context,
        prices: &mut Prices,
        values: &[Value],
        position: usize,
        move_cost: Cost,
    ) {
        let (value, Some(old)) = (values[position], self.units[position]) else { return };
        let staying = prices.at(cx, value, old) - move_cost;
        if staying <= 0 {
            return;
        }
        let best = prices.cheapest(cx, value, |word| self.free.word(word), staying);
        let to_beat = best.cost - move_cost;
        let exchanges =
            values.iter().zip(&self.units).enumerate().filter_map(|(position, (&other, &unit))| {
                let unit = unit.filter(|_| {
                    to_beat > 0 && cx.ssa.values[other].bank == cx.ssa.values[value].bank
                })?;
                let own = Some(prices.at(cx, value, unit)).filter(|&own| own < to_beat)?;
                Some((own + prices.at(cx, other, old) - prices.at(cx, other, unit), position))
            });
        if let Some((_, other)) = exchanges.min().filter(|&(cost, _)| cost < to_beat) {
            self.units.swap(position, other);
        } else if let Some(unit) = best.unit {
            self.free.insert(old);
            self.give(prices, position, unit);
        }
    }
}
