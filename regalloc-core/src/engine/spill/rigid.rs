//! Rigid edges: the hub's state is reached ahead of the terminators, and must survive them.

use super::Spiller;
use super::plan::Residence;
use super::steps::take_cheapest;
use crate::engine::cfg::{Banks, EdgeId, Node};
use crate::engine::context::Context;
use crate::engine::liveness::Crossing;
use crate::engine::placement::Claims;
use crate::engine::ssa::{Def, StepId, Value};
use crate::engine::unit_set::UnitSet;
use crate::prelude::*;
use crate::tables::BankId;
use crate::{Error, ErrorKind};

/// For each hub, the units that no predecessor's terminators need. With its state kept to these,
/// every predecessor can reach it.
pub(super) fn hub_units(cx: &Context, claims: &mut Claims) -> Result<Vec<(Node, UnitSet)>, Error> {
    let mut hubs = Vec::new();
    for hub in cx.cfg.node_ids().filter(|&node| cx.cfg.nodes[node].is_hub) {
        let mut units = cx.machine.registers.allocatable - *cx.pinned_at_entry(hub);
        let edges = cx.cfg.preds(hub).iter().map(|&edge| &cx.cfg.edges[edge]);
        for edge in edges.filter(|edge| edge.rigid != Banks::None) {
            let step = cx.ssa.leaving_step(edge.from);
            claims.solve(cx, step, None, &|_| false)?;
            let (fixed, registers) = (cx.fixed(step), &cx.machine.registers);
            let needed = (units - fixed.safe) | fixed.units.truncated | claims.units().collect();
            for bank in registers.bank_ids().filter(|&bank| edge.rigid.include(cx.is_masked(bank)))
            {
                units = units - (needed & registers.banks[bank]);
            }
        }
        hubs.push((hub, units));
    }
    Ok(hubs)
}

impl Spiller<'_> {
    /// For a node that was passed over: whether it brings all that the hub wants, and leaves room.
    pub(super) fn is_in_hub_state(&mut self, edge: EdgeId) -> bool {
        let (cx, liveness, info) = (self.cx, self.cx.liveness, &self.cx.cfg.edges[edge]);
        self.record_exit(edge, Banks::None);
        self.decide_entry(info.to);
        let brings_all = liveness.planes(info.to).all(|plane| {
            let wanted = self.plan.entry[(info.to.index(), plane)].in_register;
            wanted & !self.plan.exit[(edge.index(), plane)].in_register == 0
        });
        // Each phi may need a unit of its own besides that of its input.
        let phis = cx.ssa.phis.of(info.to.index()).len();
        let fits = |&bank: &BankId| {
            liveness.demand(info.from, bank) + phis <= self.room_at_entry(info.to, bank)
        };
        brings_all
            && !self.defines_for(edge)
            && liveness.banks.iter().filter(|&&it| info.rigid.include(cx.is_masked(it))).all(fits)
    }

    /// Whether a terminator's result would have to be in the hub's state.
    fn defines_for(&self, edge: EdgeId) -> bool {
        let (cx, step) = (self.cx, self.cx.ssa.leaving_step(self.node));
        let is_result = |it: Crossing| cx.ssa.values[it.source].def == Def::Step(step);
        let is_rigid = |&it: &Value| cx.cfg.edges[edge].rigid.include(cx.ssa.values[it].masked);
        cx.ssa.lanes[cx.ssa.step(step).writes.range()].iter().any(is_rigid)
            && cx.rigidly_across(edge).any(is_result)
    }

    pub(super) fn reach_hub_state(&mut self, step: StepId, edge: EdgeId) -> Result<(), Error> {
        let (cx, hub, rigid) = (self.cx, self.cx.cfg.edges[edge].to, self.cx.cfg.edges[edge].rigid);
        if self.defines_for(edge) {
            let cause = "a terminator's result is live on an edge that cannot be split";
            return Err(cx.error_at(step, ErrorKind::Unsupported(cause.to_owned())));
        }
        self.registers.store(cx, self.node, &mut self.at_end);
        for &result in &cx.ssa.lanes[cx.ssa.step(step).writes.range()] {
            let (column, residence) = (cx.liveness.column[result], Residence::at_birth(cx, result));
            self.at_end
                .get_mut(column.plane())
                .into_iter()
                .for_each(|it| it.set(column, residence));
        }
        self.record_exit(edge, Banks::None);
        self.decide_entry(hub);
        let wanted = cx.some_across(edge, |plane| {
            self.plan.entry[(hub.index(), plane)].in_register & cx.liveness.of_banks(rigid, plane)
        });
        let mut held: Vec<Value> =
            wanted.map(|it| it.source).filter(|it| it.is_defined()).collect();
        held.sort_unstable();
        for &bank in cx.liveness.banks.iter().filter(|&&bank| rigid.include(cx.is_masked(bank))) {
            self.make_room_for_hub(step, hub, bank, &held);
        }
        // What is loaded for the hub alone is of no use on the other edges.
        self.evicted.extend(held.iter().filter(|&&value| !self.registers.hold(value)));
        Ok(())
    }

    fn make_room_for_hub(&mut self, step: StepId, hub: Node, bank: BankId, held: &[Value]) {
        let is_other = |value: &Value| held.binary_search(value).is_err();
        let taken = held.iter().filter(|&&value| self.cx.ssa.values[value].bank == bank).count();
        let others = self.registers.resident[bank].iter().filter(|it| is_other(it)).count();
        let staying = self.room_at_entry(hub, bank).saturating_sub(taken);
        if others > staying {
            let mut offers = self.offers(step, bank, staying);
            offers.retain(|(value, _)| is_other(value));
            for (victim, _) in
                core::iter::from_fn(|| take_cheapest(&mut offers)).take(others - staying)
            {
                self.evict(victim);
            }
        }
    }
}
