//! Takes the colourer into and out of a node.
//!
//! The walk may jump anywhere, but most values are in the same unit there as here. So the map from
//! units to values is never rebuilt: only the columns that differ are changed.

use smallvec::SmallVec;

use super::{Colourer, Colouring, cost_of};
use crate::engine::cfg::{Banks, EdgeId, Node};
use crate::engine::liveness::{Column, columns_in, for_differences};
use crate::engine::unit_set::UnitSet;

impl Colourer<'_> {
    #[inline]
    pub(super) fn enter(&mut self, node: Node) {
        let (liveness, before) = (self.cx.liveness, core::mem::replace(&mut self.node, node));
        let (row, values) = (liveness.entry_row(node), liveness.entries.of(node.index()));
        let mut changes = SmallVec::<[Column; 32]>::new();
        let (seats, wanted) = (&self.seats, &self.out.entry[row.clone()]);
        for_differences(seats, wanted, |column| changes.push(column));
        for_differences(liveness.entries.of(before.index()), values, |column| {
            changes
                .extend(Some(column).filter(|&it| seats[it].is_some() && seats[it] == wanted[it]));
        });
        let beyond = (row.len()..liveness.entry_row(before).len()).map(Column::new);
        for column in changes.iter().copied().chain(beyond) {
            self.seats[column].into_iter().for_each(|unit| self.vacate(unit));
        }
        for &column in &changes {
            let unit = self.out.entry[row.start + column.index()];
            unit.into_iter().for_each(|unit| self.occupy(unit, values[column]));
        }
        self.move_cost = cost_of(self.cx.cfg.nodes[node].frequency);
        self.fresh_units = UnitSet::EMPTY;
    }

    /// Returns the rigid edge whose moves must go ahead of the terminators, if there may be any.
    #[inline]
    pub(super) fn prepare_to_leave(&mut self, node: Node) -> Option<EdgeId> {
        let cx = self.cx;
        self.walked[node] = true;
        for edge in cx.cfg.succs(node).filter(|&edge| self.entered[cx.cfg.edges[edge].to]) {
            self.penalties.pass_edge(edge, &self.out.entry);
        }
        let edge = cx.cfg.nodes[node].rigid_exit?;
        self.record_exit(edge);
        self.decide_entry(edge);
        (!self.is_in_hub_state(edge)).then_some(edge)
    }

    /// Whether everything is where the hub wants it, and the terminators will leave it there.
    fn is_in_hub_state(&self, id: EdgeId) -> bool {
        let (cx, liveness, edge) = (self.cx, self.cx.liveness, &self.cx.cfg.edges[id]);
        let (to, values) = (edge.to.index(), liveness.entries.of(edge.to.index()));
        let wanted = &self.out.entry[liveness.entry_row(edge.to)];
        let mut agrees = true;
        for_differences(&self.out.exit[liveness.edge_row(id)], wanted, |column| {
            agrees &= cx.rigid_columns(id, column.plane()) & column.bit() == 0
                || wanted[column].is_none()
                || !cx.ssa.source(values[column], edge).is_defined();
        });
        let fills_slots = |plane| {
            let in_slots = self.plan.entry[(to, plane)].in_slot;
            cx.rigid_columns(id, plane) & liveness.phis[(to, plane)] & in_slots != 0
        };
        let is_rigid = |bank| edge.rigid.include(cx.is_masked(bank));
        let mut overwritten = cx.fixed(self.step).written.items.iter();
        agrees
            && !liveness.planes(edge.to).any(fills_slots)
            && !cx.ssa.ports_of(self.step).iter().any(|port| is_rigid(port.bank))
            && !overwritten.any(|&unit| is_rigid(cx.machine.registers.bank_of[unit]))
    }

    #[inline]
    pub(super) fn leave(&mut self, node: Node) {
        let cx = self.cx;
        for edge in cx.cfg.succs(node) {
            self.record_exit(edge);
            if cx.cfg.edges[edge].rigid != Banks::None {
                self.record_hub_state(edge);
            }
        }
        let uses_saved = || !(self.occupied & cx.machine.registers.callee_saved).is_empty();
        if self.move_cost > self.frame_cost && (cx.ssa.calls(node) || uses_saved()) {
            self.frame_cost = self.move_cost;
        }
    }

    #[inline]
    fn record_exit(&mut self, id: EdgeId) {
        let (cx, liveness, edge) = (self.cx, self.cx.liveness, &self.cx.cfg.edges[id]);
        let (row, to) = (&mut self.out.exit[liveness.edge_row(id)], edge.to.index());
        let (width, values) = (row.len(), liveness.entries.of(to));
        row.copy_from_slice(&self.seats[..width]);
        let carried =
            |plane| liveness.live_in[(to, plane)] & liveness.of_banks(edge.carries, plane);
        for &value in liveness.exports.of(edge.from.index()) {
            let column = liveness.column[value];
            if column.index() < width && carried(column.plane()) & column.bit() == 0 {
                row[column] = None;
            }
        }
        for plane in liveness.planes(edge.to) {
            let left_behind = liveness.live_in[(edge.from.index(), plane)] & !carried(plane);
            let within = columns_in(plane, left_behind).take_while(|column| column.index() < width);
            within.for_each(|column| row[column] = None);
            for column in columns_in(plane, liveness.phis[(to, plane)]) {
                row[column] = self.status[cx.ssa.source(values[column], edge)].unit;
            }
        }
    }

    /// What is rigid on an edge has been moved to where its end wants it.
    fn record_hub_state(&mut self, id: EdgeId) {
        let (cx, edge, Colouring { entry, exit, .. }) =
            (self.cx, &self.cx.cfg.edges[id], &mut self.out);
        let (row, wanted) =
            (&mut exit[cx.liveness.edge_row(id)], &entry[cx.liveness.entry_row(edge.to)]);
        let (values, mut moved) =
            (cx.liveness.entries.of(edge.to.index()), SmallVec::<[Column; 16]>::new());
        for_differences(row, wanted, |column| moved.push(column));
        for column in moved {
            if cx.rigid_columns(id, column.plane()) & column.bit() != 0
                && cx.ssa.source(values[column], edge).is_defined()
            {
                row[column] = wanted[column];
            }
        }
    }
}
