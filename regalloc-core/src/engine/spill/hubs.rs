//! Rigid edges: the hub's state is reached ahead of the terminators, and must survive them.

use super::borders::Borders;
use super::costs::Costs;
use super::residence::{Residence, Residences};
use super::steps::Walker;
use crate::engine::analyse::cfg::{Edge, EdgeId, Node};
use crate::engine::analyse::ssa::{Def, Value};
use crate::engine::analyse::{Context, error_at};
use crate::engine::collections::UnitSet;
use crate::engine::placement::{self, Claims};
use crate::engine::threads::Banks;
use crate::prelude::*;
use crate::tables::BankId;
use crate::{Error, ErrorKind};

/// The units that no predecessor's terminators need. With its state kept to these, every
/// predecessor can reach the hub.
pub(super) fn units_of(cx: &Context, claims: &mut Claims, hub: Node) -> Result<UnitSet, Error> {
    let (registers, edges) =
        (&cx.machine.registers, cx.cfg.preds(hub).iter().map(|&edge| &cx.cfg.edges[edge]));
    let mut members = cx.cfg.edges_from(hub).iter().filter_map(|edge| edge.target);
    if members.any(|block| cx.function.blocks[block].is_cleared) {
        return Ok(UnitSet::EMPTY);
    }
    let mut units = registers.allocatable - *cx.pinned_at_entry(hub);
    for edge in edges.filter(|edge| edge.rigid != Banks::None) {
        let step = cx.ssa.step(cx.ssa.leaving_step(edge.from));
        placement::solve(cx, claims, step, None, &|_| false)?;
        let needed = (units - cx.fixed(step).safe)
            | cx.fixed(step).units.truncated
            | claims.units().collect();
        for bank in
            registers.bank_ids().filter(|&bank| edge.rigid.include(cx.machine.is_masked(bank)))
        {
            units = units - (needed & registers.banks[bank].units);
        }
    }
    Ok(units)
}

fn rigid_banks(cx: &Context, edge: &Edge) -> impl Iterator<Item = BankId> {
    cx.liveness.banks.iter().copied().filter(|&bank| edge.rigid.include(cx.machine.is_masked(bank)))
}

/// For a node that was skipped: whether it brings all that the hub wants, and leaves room.
#[inline(never)]
pub(super) fn is_in_state(
    cx: &Context,
    borders: &mut Borders,
    costs: &mut Costs,
    id: EdgeId,
    at_end: &[Residences],
) -> bool {
    let edge = &cx.cfg.edges[id];
    borders.record_exit(cx, id, at_end, Banks::None);
    borders.decide_entry(cx, costs, edge.to);
    let brings_all = cx.liveness.planes(edge.to).all(|plane| {
        borders.entry[(edge.to.index(), plane)].in_register
            & !borders.exit[(id.index(), plane)].in_register
            == 0
    });
    // Each phi may need a unit of its own besides that of its input.
    let phis = cx.ssa.phis.of(edge.to.index()).len();
    let fits = |bank| {
        cx.liveness.demand(edge.from, bank) + phis <= borders.room_at_entry(cx, edge.to, bank)
    };
    brings_all && !defines_for(cx, edge) && rigid_banks(cx, edge).all(fits)
}

/// Whether a terminator's result would have to be in the hub's state.
fn defines_for(cx: &Context, edge: &Edge) -> bool {
    let step = cx.ssa.leaving_step(edge.from);
    let rigid = |plane| {
        cx.liveness.words[(edge.to.index(), plane)].live_in
            & cx.liveness.of_banks(edge.rigid, plane)
    };
    cx.ssa
        .values_in(cx.ssa.step(step).writes())
        .any(|it| edge.rigid.include(cx.ssa.values[it].is_masked()))
        && cx.across(edge, rigid).any(|it| cx.ssa.values[it.source].def() == Def::Step(step))
}

/// Makes room for the hub's state, once the walk has passed the terminators.
#[inline(never)]
pub(super) fn reach_state(
    cx: &Context,
    borders: &mut Borders,
    walker: &mut Walker,
    id: EdgeId,
    at_end: &mut [Residences],
) -> Result<(), Error> {
    let (edge, step) = (&cx.cfg.edges[id], cx.ssa.step(walker.step));
    if defines_for(cx, edge) {
        let cause = "a terminator's result is live on an edge that cannot be split";
        return Err(error_at(step, ErrorKind::Unsupported(cause.to_owned())));
    }
    walker.registers.store(cx, edge.from, at_end);
    for result in cx.ssa.values_in(step.writes()).map(|it| &cx.ssa.values[it]) {
        at_end
            .get_mut(result.column.plane())
            .into_iter()
            .for_each(|it| it.set(result.column, Residence::at_birth(result)));
    }
    borders.record_exit(cx, id, at_end, Banks::None);
    borders.decide_entry(cx, &mut walker.costs, edge.to);
    let wanted = |plane| {
        borders.entry[(edge.to.index(), plane)].in_register
            & cx.liveness.of_banks(edge.rigid, plane)
    };
    let mut held: Vec<Value> =
        cx.across(edge, wanted).map(|it| it.source).filter(|it| it.is_defined()).collect();
    held.sort_unstable();
    for bank in rigid_banks(cx, edge) {
        let taken = held.iter().filter(|&&value| cx.ssa.values[value].bank == bank).count();
        let staying = borders.room_at_entry(cx, edge.to, bank).saturating_sub(taken);
        walker.thin_out(cx, bank, |value| held.binary_search(&value).is_ok(), staying);
    }
    Ok(())
}
