//! Counts the values of a bank that can live through a step.

use smallvec::SmallVec;

use super::claims::Claims;
use crate::engine::analyse::Context;
use crate::engine::analyse::ssa::{PortId, Step, StepFlags, Value};
use crate::engine::machine::FixedId;
use crate::tables::{BankId, Unit};

/// The room around the claims made.
pub(crate) fn room(
    cx: &Context,
    claims: &Claims,
    step: &Step,
    bank: BankId,
    survives: &impl Fn(Value) -> bool,
) -> usize {
    let (fixed, mut kept) = (cx.fixed(step), SmallVec::<[Value; 8]>::new());
    let counts =
        |&unit: &Unit| cx.machine.registers.bank_of[unit] == bank && fixed.safe.contains(unit);
    let lost = claims.units().filter(counts).filter(|&unit| {
        let claim = &claims[unit];
        let keeps_value = !claim.is_lost(survives) && !kept.contains(&claim.value);
        kept.extend(Some(claim.value).filter(|value| keeps_value && value.is_defined()));
        !keeps_value
    });
    fixed.banks[bank].room - lost.count()
}

/// No more than [`room`] would say after solving: as if no two lanes could share a unit.
#[inline]
pub(crate) fn least_room(
    cx: &Context,
    step: &Step,
    bank: BankId,
    survives: &impl Fn(Value) -> bool,
) -> usize {
    let mut lost = 0;
    for port in cx.ssa.ports_of(step).iter().filter(|port| port.bank == bank) {
        let lanes = if port.is_written() { &[] } else { &cx.ssa.lanes[port.reads()] };
        lost +=
            port.lane_count() - lanes.iter().filter(|it| !it.is_idle && survives(it.value)).count();
    }
    cx.fixed(step).banks[bank].room.saturating_sub(lost)
}

/// What [`room`] would say after solving, for the common step whose ports in `bank` can go
/// anywhere: each untied def takes the unit of a dying use while there are any.
#[inline]
pub(crate) fn plain_room(
    cx: &Context,
    step: &Step,
    folded: Option<PortId>,
    bank: BankId,
    survives: &impl Fn(Value) -> bool,
) -> Option<usize> {
    let (mut count, mut tied, mut dying, mut defs) = (0, 0, 0, 0);
    for (id, port) in step.ports().map(PortId::new).zip(cx.ssa.ports_of(step)) {
        if Some(id) == folded || port.bank != bank || port.is_located {
            continue;
        }
        let read = cx.ssa.lanes[port.reads()].first();
        let is_easy =
            || !port.early && cx.constraint(port).whole_bank && read.is_none_or(|it| !it.is_idle);
        match read {
            _ if !step.is(StepFlags::PLAIN) && !is_easy() => return None,
            None => defs += 1,
            Some(_) if port.is_written() => tied += 1,
            Some(lane) => dying += usize::from(!survives(lane.value)),
        }
        count += 1;
    }
    let units = cx.fixed(step).banks[bank].room;
    // With fewer units than ports, only a search can tell whether there is a placement at all.
    (count == 0 || step.fixed == FixedId::NONE && units > count)
        .then(|| units - tied - dying.max(defs))
}
