//! Chooses the units on entry to a node.

use smallvec::SmallVec;

use super::penalties::{Cost, cost_of};
use super::{Colourer, Colouring};
use crate::engine::cfg::{EdgeId, Node};
use crate::engine::liveness::columns_in;
use crate::engine::ssa::Value;
use crate::engine::unit_set::UnitSet;
use crate::prelude::*;
use crate::tables::Unit;

/// The columns that want a register and have none yet, by plane.
type Unseated = SmallVec<[u64; 4]>;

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
            self.out.entry[cx.liveness.entry_row(node)].copy_from_slice(brought);
            return node;
        }
        let mut free = match info.is_hub {
            true => *self.plan.units_of_hub(node),
            false => cx.machine.registers.allocatable - *cx.pinned_at_entry(node),
        };
        let planes = cx.liveness.planes(node);
        let mut unseated: Unseated =
            planes.map(|it| self.plan.entry[(node.index(), it)].in_register).collect();
        self.inherit(edge, &mut unseated, &mut free);
        for &other in cx.cfg.preds(node) {
            if self.walked[cx.cfg.edges[other].from] && unseated.iter().any(|&word| word != 0) {
                self.inherit(other, &mut unseated, &mut free);
            }
        }
        for (position, value) in cx.liveness.some_at_entry(node, |plane| unseated[plane]) {
            let (_, unit) =
                self.cheapest_of(value, &free).expect("the spiller left room at the entry");
            self.seat(position, unit, &mut free);
        }
        if info.is_header {
            self.improve_for_loop(node, cost_of(cx.cfg.edges[edge].frequency), &mut free);
        }
        for &waiting in cx.cfg.preds(node).iter().filter(|&&it| !self.walked[cx.cfg.edges[it].from])
        {
            self.penalties.expect_edge(waiting, &self.out.entry);
        }
        node
    }

    /// Leaves values where `edge` brings them, as far as possible.
    #[inline]
    fn inherit(&mut self, edge: EdgeId, unseated: &mut Unseated, free: &mut UnitSet) {
        let (cx, Colouring { entry, exit, .. }) = (self.cx, &mut self.out);
        let brought = &exit[cx.liveness.edge_row(edge)];
        let seats = &mut entry[cx.liveness.entry_row(cx.cfg.edges[edge].to)];
        let to = cx.cfg.edges[edge].to.index();
        for (plane, word) in unseated.iter_mut().enumerate() {
            // Where a phi's input lives on, it is the phi that moves.
            let phis = cx.liveness.phis[(to, plane)];
            for column in columns_in(plane, *word & !phis).chain(columns_in(plane, *word & phis)) {
                if let Some(unit) = brought[column].filter(|&unit| free.contains(unit)) {
                    seats[column] = Some(unit);
                    free.remove(unit);
                    *word &= !column.bit();
                }
            }
        }
    }

    /// Makes, ahead of a loop, the moves that would otherwise be made inside it.
    fn improve_for_loop(&mut self, node: Node, move_cost: Cost, free: &mut UnitSet) {
        let in_register = |plane| self.plan.entry[(node.index(), plane)].in_register;
        let seated: Vec<(usize, Value)> =
            self.cx.liveness.some_at_entry(node, in_register).collect();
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

    fn seat(&mut self, position: usize, unit: Unit, free: &mut UnitSet) {
        self.out.entry[position] = Some(unit);
        self.take_into_use(unit);
        free.remove(unit);
    }
}
