//! Rigid edges: the hub's state is reached ahead of the terminators, and must survive them.

use super::Spiller;
use crate::engine::cfg::{Banks, EdgeId, Node};
use crate::engine::context::Context;
use crate::engine::liveness::Crossing;
use crate::engine::placement::Claims;
use crate::engine::ssa::{Def, StepId, Value};
use crate::engine::unit_set::UnitSet;
use crate::prelude::*;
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
    pub(super) fn reach_hub_state(&mut self, step: StepId, edge: EdgeId) -> Result<(), Error> {
        let cx = self.cx;
        if cx
            .rigidly_across(edge)
            .any(|crossing| cx.ssa.values[crossing.source].def == Def::Step(step))
        {
            let cause = "a terminator's result is live on an edge that cannot be split";
            return Err(cx.error_at(step, ErrorKind::Unsupported(cause.to_owned())));
        }
        let hub = cx.cfg.edges[edge].to;
        let exists = |crossing: &Crossing| cx.ssa.values[crossing.source].def != Def::Step(step);
        self.record_exit(edge, cx.across(edge).filter(exists));
        self.decide_entry(hub);
        let in_register =
            cx.rigidly_across(edge).filter(|crossing| self.plan.entry[crossing.entry].in_register);
        let held: Vec<Value> = in_register.map(|crossing| crossing.source).collect();
        let room = cx.machine.registers.count_by_bank(*self.plan.units_of_hub(hub));
        let rigid = cx.cfg.edges[edge].rigid;
        for bank in
            cx.machine.registers.bank_ids().filter(|&bank| rigid.include(cx.is_masked(bank)))
        {
            let taken = held.iter().filter(|&&value| cx.ssa.values[value].bank == bank).count();
            let others = self.resident[bank].iter().filter(|value| !held.contains(value)).count();
            for _ in room[bank]..taken + others {
                if let Some((victim, _)) = self.cheapest(step, bank, |value| !held.contains(&value))
                {
                    self.evict(victim);
                }
            }
        }
        // What is loaded for the hub alone is of no use on the other edges.
        for value in held {
            if !self.residence[value].in_register {
                self.plan.evicted.push(value);
            }
        }
        Ok(())
    }
}
