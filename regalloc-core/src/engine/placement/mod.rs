//! Finds units for the ports of one step.
//!
//! Values may be permuted freely ahead of any step, so a step can be allocated if its ports can be
//! placed and the values that live through it fit in the room that is left. The spiller evicts
//! until [`Claims::solve`] says so. The colourer tries for something cheaper, and can always fall
//! back on the same answer.

mod search;

use smallvec::SmallVec;

use super::context::Context;
use super::machine::{Fixed, FixedId};
use super::ssa::{Port, PortId, StepId, Value};
use crate::prelude::*;
use crate::tables::{BankId, Unit};
use crate::{Conflict, Error};
use search::Search;

/// What a step does with one unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Claim {
    /// What must be in it as the step begins.
    pub value: Value,
    /// How much of that.
    pub bytes: u8,
    pub read: bool,
    pub written: bool,
    /// It is written while other ports are being read.
    pub early: bool,
    /// The value must still be there afterwards.
    pub held: bool,
}

pub(crate) type PortList = SmallVec<[PortId; 8]>;
pub(crate) type Placement = SmallVec<[(PortId, Unit); 8]>;

#[derive(Debug)]
pub(crate) struct Claims {
    by_unit: Vec<Claim>,
    /// Each change, with the claim that it replaced.
    undo: Vec<(Unit, Claim)>,
}

impl core::ops::Index<Unit> for Claims {
    type Output = Claim;

    #[inline]
    fn index(&self, unit: Unit) -> &Claim {
        &self.by_unit[unit]
    }
}

impl Claims {
    pub fn new(cx: &Context) -> Self {
        Self {
            by_unit: vec![Claim::default(); cx.machine.target.unit_count()],
            undo: Vec::with_capacity(16),
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.rewind(0);
    }

    #[inline]
    fn rewind(&mut self, changes: usize) {
        for (unit, claim) in self.undo.drain(changes..).rev() {
            self.by_unit[unit] = claim;
        }
    }

    /// Every claimed unit, once.
    #[inline]
    pub fn units(&self) -> impl Iterator<Item = Unit> {
        self.undo.iter().filter(|(_, old)| !old.read && !old.written).map(|&(unit, _)| unit)
    }

    /// Whether `port` can start at `base`. A read that is `in_place` needs no move, so it may
    /// share a unit with a live physical register that has the same contents.
    #[inline]
    pub fn admits(
        &self,
        cx: &Context,
        fixed: &Fixed,
        port: &Port,
        base: Unit,
        in_place: bool,
    ) -> bool {
        (0..port.lane_count()).all(|lane| {
            let unit = base.plus(lane);
            let claim = &self.by_unit[unit];
            let is_closed = || fixed.units.closed_before.contains(unit);
            let can_read = |value: Value| {
                let agrees =
                    claim.value == value || !claim.value.is_defined() || !value.is_defined();
                agrees
                    && !claim.early
                    && (!is_closed() || in_place && !fixed.units.written.contains(unit))
            };
            let can_write = || {
                let is_taken =
                    claim.written || claim.held || fixed.units.closed_after.contains(unit);
                !(is_taken || port.early && (claim.read || is_closed()))
            };
            (!port.is_read() || can_read(cx.ssa.reads(port)[lane]))
                && (!port.is_written() || can_write())
        })
    }

    #[inline]
    pub fn claim(&mut self, cx: &Context, port: &Port, base: Unit) {
        for lane in 0..port.lane_count() {
            let claim = self.change(base.plus(lane));
            if let Some(&value) = cx.ssa.reads(port).get(lane) {
                claim.read = true;
                if value.is_defined() {
                    claim.value = value;
                    claim.bytes = claim.bytes.max(cx.ssa.bytes_needed(port, lane));
                }
            }
            claim.written |= port.is_written();
            claim.early |= port.early;
        }
    }

    /// Demands that `value` be in `unit` throughout the step.
    pub fn hold(&mut self, unit: Unit, value: Value, bytes: u8) {
        let claim = self.change(unit);
        *claim = Claim { value, bytes: claim.bytes.max(bytes), read: true, held: true, ..*claim };
    }

    #[inline]
    fn change(&mut self, unit: Unit) -> &mut Claim {
        self.undo.push((unit, self.by_unit[unit]));
        &mut self.by_unit[unit]
    }

    /// Places the ports so as to leave as much room as it can for the values that `survive`.
    /// The answer depends on the arguments alone.
    pub fn solve(
        &mut self,
        cx: &Context,
        step: StepId,
        folded: Option<PortId>,
        survives: &impl Fn(Value) -> bool,
    ) -> Result<Placement, Error> {
        self.clear();
        let mut ports = hardest_first(cx, step, folded);
        let mut search = Search { cx, fixed: cx.fixed(step), survives, dead_ends: 0 };
        let mut placement = Placement::new();
        if ports.iter().all(|&port| search.place_greedily(self, port, &mut placement)) {
            return Ok(placement);
        }
        self.clear();
        placement.clear();
        ports.sort_by_key(|&port| cx.ssa.ports[port].bank);
        let mut banks = ports.chunk_by_mut(|&a, &b| cx.ssa.ports[a].bank == cx.ssa.ports[b].bank);
        if banks.all(|ports| search.place_all(self, ports, &mut placement)) {
            return Ok(placement);
        }
        Err(cx.error_at(step, Conflict::TooFewRegisters { budget: Vec::new() }.into()))
    }

    /// How many values of `bank` can live through the step, around the claims made.
    pub fn room(
        &self,
        cx: &Context,
        step: StepId,
        bank: BankId,
        survives: &impl Fn(Value) -> bool,
    ) -> usize {
        let fixed = cx.fixed(step);
        let in_bank = |unit: &Unit| cx.machine.registers.bank_of[*unit] == bank;
        let mut housed = SmallVec::<[Value; 8]>::new();
        let lost = self.units().filter(in_bank).filter(|&unit| fixed.safe.contains(unit)).filter(
            |&unit| {
                let claim = &self.by_unit[unit];
                let is_home = !is_lost(claim, survives) && !housed.contains(&claim.value);
                housed.extend(Some(claim.value).filter(|value| is_home && value.is_defined()));
                !is_home
            },
        );
        fixed.room[bank] - lost.count()
    }
}

/// No more than [`Claims::room`] would say after solving: as if no two lanes could share a unit.
#[inline]
pub(crate) fn least_room(
    cx: &Context,
    step: StepId,
    bank: BankId,
    survives: &impl Fn(Value) -> bool,
) -> usize {
    let (ssa, info) = (cx.ssa, cx.ssa.step(step));
    let mut lost = 0;
    for port in ssa.ports_of(step).iter().filter(|port| port.bank == bank) {
        let is_home = |lane: usize| {
            let earlier = &ssa.lanes[info.reads.range().start..lane];
            survives(ssa.lanes[lane]) && !earlier.contains(&ssa.lanes[lane])
        };
        let homes = if port.is_written() { 0..0 } else { port.reads.range() };
        lost += port.lane_count() - homes.filter(|&lane| is_home(lane)).count();
    }
    cx.fixed(step).room[bank].saturating_sub(lost)
}

/// What [`Claims::room`] would say after solving, for the common step whose ports in `bank` can go
/// anywhere: each untied def takes the unit of a dying use while there are any.
#[inline]
pub(crate) fn plain_room(
    cx: &Context,
    step: StepId,
    folded: Option<PortId>,
    bank: BankId,
    survives: &impl Fn(Value) -> bool,
) -> Option<usize> {
    let ssa = &cx.ssa;
    let ports = || {
        ssa.port_ids(step)
            .filter(|&id| Some(id) != folded)
            .map(|id| &ssa.ports[id])
            .filter(|port| port.bank == bank)
    };
    let (mut tied, mut dying, mut defs) = (0, 0, 0);
    for (position, port) in ports().enumerate() {
        let read = ssa.reads(port).first().copied();
        let is_repeated = read.is_some()
            && ports().take(position).any(|other| ssa.reads(other).first().copied() == read);
        if port.early
            || !cx.constraint(port).whole_bank
            || is_repeated
            || read == Some(Value::UNDEFINED)
        {
            return None;
        }
        match read {
            None => defs += 1,
            Some(_) if port.is_written() => tied += 1,
            Some(value) => dying += usize::from(!survives(value)),
        }
    }
    let units = cx.fixed(step).room[bank];
    // With fewer units than ports, only a search can tell whether there is a placement at all.
    (ssa.step(step).fixed == FixedId::NONE && units > ports().count())
        .then(|| units - tied - dying.max(defs))
}

/// Whether the claim keeps its unit from being the home of a surviving value.
#[inline]
fn is_lost(claim: &Claim, survives: &impl Fn(Value) -> bool) -> bool {
    claim.written || claim.value.is_defined() && !survives(claim.value)
}

/// The ports in the order to place them: reads before plain writes, and narrow choices first.
#[inline]
pub(crate) fn hardest_first(cx: &Context, step: StepId, folded: Option<PortId>) -> PortList {
    let mut ports: PortList = cx.ssa.port_ids(step).filter(|&port| Some(port) != folded).collect();
    if ports.iter().any(|&port| !cx.constraint(&cx.ssa.ports[port]).whole_bank) {
        ports.sort_by_key(|&port| {
            let port = &cx.ssa.ports[port];
            let choices = cx.constraint(port).order.len();
            (!port.is_read() && !port.early, core::cmp::Reverse(port.lane_count()), choices)
        });
    }
    ports
}
