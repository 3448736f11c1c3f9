//! Chooses the units on entry to a node.

use smallvec::SmallVec;

use super::Colourer;
use super::penalties::{Cost, cost_of};
use crate::engine::cfg::{EdgeId, Node};
use crate::engine::ssa::Value;
use crate::engine::unit_set::UnitSet;
use crate::prelude::*;
use crate::tables::Unit;

impl Colourer<'_> {
    /// Decides the node at the end of `edge`, the hottest way into it so far, and returns it.
    pub(super) fn decide_entry(&mut self, edge: EdgeId) -> Node {
        let cx = self.cx;
        let node = cx.cfg.edges[edge].to;
        if core::mem::replace(&mut self.entered[node], true) {
            return node;
        }
        let info = &cx.cfg.nodes[node];
        if cx.continues(node) {
            let brought = &self.out.exit[cx.liveness.edge_row(edge)];
            self.out.entry[cx.liveness.entries.range(node.index())].copy_from_slice(brought);
            return node;
        }
        let mut free = match info.is_hub {
            true => *self.plan.units_of_hub(node),
            false => cx.machine.registers.allocatable - *cx.pinned_at_entry(node),
        };
        let (walked, waiting): (SmallVec<[EdgeId; 4]>, SmallVec<[EdgeId; 4]>) = cx
            .cfg
            .preds(node)
            .iter()
            .copied()
            .partition(|&other| self.walked[cx.cfg.edges[other].from]);
        core::iter::once(edge).chain(walked).for_each(|edge| self.inherit(edge, &mut free));
        self.seat_the_rest(node, &mut free);
        if info.is_header {
            self.improve_for_loop(node, cost_of(cx.cfg.edges[edge].frequency), &mut free);
        }
        waiting.into_iter().for_each(|edge| self.penalties.expect_edge(edge, &self.out.entry));
        node
    }

    /// Leaves values where `edge` brings them, as far as possible.
    fn inherit(&mut self, edge: EdgeId, free: &mut UnitSet) {
        for crossing in self.cx.across(edge) {
            if let Some(unit) = self.out.exit[crossing.exit]
                && self.is_unseated(crossing.entry)
                && free.contains(unit)
            {
                self.seat(crossing.entry, unit, free);
            }
        }
    }

    fn seat_the_rest(&mut self, node: Node, free: &mut UnitSet) {
        for (position, value) in self.cx.liveness.at_entry(node) {
            if self.is_unseated(position) {
                let (_, unit) =
                    self.cheapest_of(value, free).expect("the spiller left room at the entry");
                self.seat(position, unit, free);
            }
        }
    }

    /// Makes, ahead of a loop, the moves that would otherwise be made inside it.
    fn improve_for_loop(&mut self, node: Node, move_cost: Cost, free: &mut UnitSet) {
        let seated = self
            .cx
            .liveness
            .at_entry(node)
            .filter(|&(position, _)| self.out.entry[position].is_some());
        let seated: Vec<(usize, Value)> = seated.collect();
        for &(position, value) in &seated {
            let Some(old) = self.out.entry[position] else { continue };
            let staying = self.prices(value).at(old) - move_cost;
            if staying <= self.prices(value).floor() {
                continue;
            }
            let best_free = self.cheapest_of(value, free).filter(|&(cost, _)| cost < staying);
            let to_beat = best_free.map_or(staying, |(cost, _)| cost);
            if let Some((other, unit)) =
                self.best_exchange(value, old, &seated, to_beat - move_cost)
            {
                (self.out.entry[position], self.out.entry[other]) = (Some(unit), Some(old));
            } else if let Some((_, unit)) = best_free {
                free.insert(old);
                self.seat(position, unit, free);
            }
        }
    }

    /// The seated value to change places with, and its unit, if that costs less than `to_beat`.
    fn best_exchange(
        &self,
        value: Value,
        old: Unit,
        seated: &[(usize, Value)],
        to_beat: Cost,
    ) -> Option<(usize, Unit)> {
        let (values, prices) = (&self.cx.ssa.values, self.prices(value));
        let offers = seated.iter().filter_map(|&(position, other)| {
            let unit =
                self.out.entry[position].filter(|_| values[other].bank == values[value].bank)?;
            let own = Some(prices.at(unit)).filter(|&own| own < to_beat)?;
            Some((own + self.prices(other).at(old) - self.prices(other).at(unit), position, unit))
        });
        offers
            .min()
            .filter(|&(cost, ..)| cost < to_beat)
            .map(|(_, position, unit)| (position, unit))
    }

    fn cheapest_of(&self, value: Value, free: &UnitSet) -> Option<(Cost, Unit)> {
        let prices = self.prices(value);
        let order = self.cx.machine.registers.order[self.cx.ssa.values[value].bank].iter();
        order
            .filter(|&&unit| free.contains(unit))
            .map(|&unit| (prices.at(unit), unit))
            .min_by_key(|&(cost, _)| cost)
    }

    fn is_unseated(&self, position: usize) -> bool {
        self.plan.entry[position].in_register && self.out.entry[position].is_none()
    }

    fn seat(&mut self, position: usize, unit: Unit, free: &mut UnitSet) {
        self.out.entry[position] = Some(unit);
        self.out.used.insert(unit);
        free.remove(unit);
    }
}
