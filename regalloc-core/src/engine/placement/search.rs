//! Looks for the placement that leaves the most room: greedily, and where that fails, exhaustively.

use core::cmp::Reverse;

use smallvec::SmallVec;

use super::claims::{Claim, Claims};
use crate::engine::analyse::ssa::{Port, PortId, Step, StepFlags, Value};
use crate::engine::analyse::{Context, error_at};
use crate::engine::machine::Fixed;
use crate::prelude::*;
use crate::tables::Unit;
use crate::{Conflict, Error};

/// The search gives up after this many dead ends, each counted once for every port that was left.
/// Real instructions meet a handful at most.
const MAX_DEAD_ENDS: usize = 200_000;

type Ports = SmallVec<[PortId; 8]>;
type Placement = SmallVec<[(PortId, Unit); 8]>;

/// Places the ports so as to leave as much room as it can for the values that `survive`. The answer
/// depends on the arguments alone.
pub(crate) fn solve(
    cx: &Context,
    claims: &mut Claims,
    step: &Step,
    folded: Option<PortId>,
    survives: &impl Fn(Value) -> bool,
) -> Result<Placement, Error> {
    claims.clear();
    let (mut ports, mut placement) = (hardest_first(cx, step, folded), Placement::new());
    let mut solver = Solver { cx, fixed: cx.fixed(step), survives, dead_ends: 0 };
    if ports.iter().all(|&port| solver.place_greedily(claims, port, &mut placement)) {
        return Ok(placement);
    }
    claims.clear();
    placement.clear();
    ports.sort_by_key(|&port| cx.ssa.ports[port].bank);
    let mut banks = ports.chunk_by_mut(|&a, &b| cx.ssa.ports[a].bank == cx.ssa.ports[b].bank);
    if banks.all(|ports| solver.place_all(claims, ports, &mut placement)) {
        return Ok(placement);
    }
    Err(error_at(step, Conflict::TooFewRegisters { budget: Vec::new() }.into()))
}

/// The ports in the order to place them: reads before plain writes, and narrow choices first.
#[inline]
pub(crate) fn hardest_first(cx: &Context, step: &Step, folded: Option<PortId>) -> Ports {
    let needs_unit = |&port: &PortId| Some(port) != folded && !cx.ssa.ports[port].is_located;
    let mut ports: Ports = step.ports().map(PortId::new).filter(needs_unit).collect();
    let is_narrow = |&port: &PortId| !cx.constraint(&cx.ssa.ports[port]).whole_bank;
    if ports.len() > 1 && !step.is(StepFlags::PLAIN) && ports.iter().any(is_narrow) {
        ports.sort_by_key(|&port| {
            let port = &cx.ssa.ports[port];
            (!port.is_read() && !port.early, Reverse(port.lane_count()), cx.constraint(port).count)
        });
    }
    ports
}

struct Solver<'a, F> {
    cx: &'a Context<'a>,
    fixed: &'a Fixed,
    survives: &'a F,
    dead_ends: usize,
}

impl<F: Fn(Value) -> bool> Solver<'_, F> {
    #[inline]
    fn place_greedily(&self, claims: &mut Claims, id: PortId, placement: &mut Placement) -> bool {
        let port = &self.cx.ssa.ports[id];
        let Some(base) = self.thriftiest(claims, port) else { return false };
        claims.claim(&self.cx.ssa, port, base);
        placement.push((id, base));
        true
    }

    /// Backtracks over the ports of one bank, always taking the one with the fewest choices left.
    fn place_all(
        &mut self,
        claims: &mut Claims,
        ports: &mut [PortId],
        placement: &mut Placement,
    ) -> bool {
        let (cx, mut choices) = (self.cx, SmallVec::<[Unit; 16]>::new());
        let urgency = |&position: &usize| {
            let port = &cx.ssa.ports[ports[position]];
            let count = self.bases(claims, port).count();
            (count > 0 && cx.constraint(port).whole_bank, count)
        };
        let Some(position) = (0..ports.len()).min_by_key(urgency) else { return true };
        ports.swap(0, position);
        let (id, port) = (ports[0], &cx.ssa.ports[ports[0]]);
        // Once only ports that can go anywhere are left, one unit is as good as another like it.
        let state = |unit: Unit| {
            let units = &self.fixed.units;
            (claims[unit], [units.closed_before, units.closed_after].map(|it| it.contains(unit)))
        };
        for base in self.thriftiest(claims, port).into_iter().chain(self.bases(claims, port)) {
            let is_like = |&other: &Unit| {
                other == base || cx.constraint(port).whole_bank && state(other) == state(base)
            };
            if !choices.iter().any(is_like) {
                choices.push(base);
            }
        }
        for base in choices {
            let changes = claims.changes();
            claims.claim(&cx.ssa, port, base);
            if self.place_all(claims, &mut ports[1..], placement) {
                placement.push((id, base));
                return true;
            }
            claims.rewind(changes);
            self.dead_ends += ports.len();
            if self.dead_ends > MAX_DEAD_ENDS {
                break;
            }
        }
        false
    }

    fn bases(&self, claims: &Claims, port: &Port) -> impl Iterator<Item = Unit> {
        let bases = &self.cx.constraint(port).bases;
        let order = self.cx.machine.bank(port.bank).among(|word| bases.word(word));
        order.filter(move |&base| claims.admits(&self.cx.ssa, self.fixed, port, base, false))
    }

    /// The first base that takes the least room from surviving values.
    fn thriftiest(&self, claims: &Claims, port: &Port) -> Option<Unit> {
        let mut best: Option<(usize, Unit)> = None;
        let floor = self.least_taken(claims, port);
        for base in self.bases(claims, port) {
            let lanes = 0..port.lane_count();
            let cost = lanes.filter(|&lane| self.takes_room(claims, port, base, lane)).count();
            if cost <= floor {
                return Some(base);
            }
            best = best.filter(|&(least, _)| least <= cost).or(Some((cost, base)));
        }
        best.map(|(_, base)| base)
    }

    /// A lane takes no room only if it houses a survivor, or finds a unit that is lost already.
    fn least_taken(&self, claims: &Claims, port: &Port) -> usize {
        let registers = &self.cx.machine.registers;
        let could_share = |unit: &Unit| {
            let claim = &claims[*unit];
            let is_wanted = || {
                port.is_written() || self.cx.ssa.values_in(port.reads()).any(|it| it == claim.value)
            };
            registers.bank_of[*unit] == port.bank && claim.is_lost(self.survives) && is_wanted()
        };
        let unsafe_units = registers.banks[port.bank].len - self.fixed.banks[port.bank].room;
        let lost = (0..port.lane_count()).filter(|&lane| self.loses(port, lane)).count();
        lost.saturating_sub(claims.units().filter(could_share).count() + unsafe_units)
    }

    fn takes_room(&self, claims: &Claims, port: &Port, base: Unit, lane: usize) -> bool {
        let unit = base.plus(lane);
        self.fixed.safe.contains(unit)
            && self.loses(port, lane)
            && !claims[unit].is_lost(self.survives)
    }

    fn loses(&self, port: &Port, lane: usize) -> bool {
        let value = self.cx.ssa.read(port, lane);
        Claim { value, written: port.is_written(), ..Claim::default() }.is_lost(self.survives)
    }
}
