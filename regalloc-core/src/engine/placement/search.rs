//! Looks for the placement that leaves the most room: greedily, and where that fails, exhaustively.

use smallvec::SmallVec;

use super::{Claim, Claims, Placement, is_lost};
use crate::engine::context::Context;
use crate::engine::machine::Fixed;
use crate::engine::ssa::{Port, PortId, Value};
use crate::tables::Unit;

/// The search gives up after this many dead ends, each counted once for every port that was left.
/// Real instructions meet a handful at most.
const MAX_DEAD_ENDS: usize = 200_000;

pub(super) struct Search<'a, F> {
    pub cx: &'a Context<'a>,
    pub fixed: &'a Fixed,
    pub survives: &'a F,
    pub dead_ends: usize,
}

impl<F: Fn(Value) -> bool> Search<'_, F> {
    #[inline]
    pub fn place_greedily(
        &self,
        claims: &mut Claims,
        id: PortId,
        placement: &mut Placement,
    ) -> bool {
        let port = &self.cx.ssa.ports[id];
        let Some(base) = self.thriftiest(claims, port) else { return false };
        claims.claim(self.cx, port, base);
        placement.push((id, base));
        true
    }

    /// Backtracks over the ports of one bank, always taking the one with the fewest choices left.
    pub fn place_all(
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
            let changes = claims.undo.len();
            claims.claim(cx, port, base);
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
        let order = self.cx.constraint(port).order.iter().copied();
        order.filter(move |&base| claims.admits(self.cx, self.fixed, port, base, false))
    }

    /// The first base that takes the least room from surviving values.
    fn thriftiest(&self, claims: &Claims, port: &Port) -> Option<Unit> {
        let mut best: Option<(usize, Unit)> = None;
        let floor = self.least_taken(claims, port);
        for &base in &self.cx.constraint(port).order {
            if claims.admits(self.cx, self.fixed, port, base, false) {
                let lanes = 0..port.lane_count();
                let cost = lanes.filter(|&lane| self.takes_room(claims, port, base, lane)).count();
                if cost <= floor {
                    return Some(base);
                }
                best = best.filter(|&(least, _)| least <= cost).or(Some((cost, base)));
            }
        }
        best.map(|(_, base)| base)
    }

    /// A lane takes no room only if it houses a survivor, or finds a unit that is lost already.
    fn least_taken(&self, claims: &Claims, port: &Port) -> usize {
        let registers = &self.cx.machine.registers;
        let could_share = |unit: &Unit| {
            let claim = &claims[*unit];
            let is_wanted = || port.is_written() || self.cx.ssa.reads(port).contains(&claim.value);
            registers.bank_of[*unit] == port.bank && is_lost(claim, self.survives) && is_wanted()
        };
        let unsafe_units = registers.order[port.bank].len() - self.fixed.room[port.bank];
        let lost = (0..port.lane_count()).filter(|&lane| self.loses(port, lane)).count();
        lost.saturating_sub(claims.units().filter(could_share).count() + unsafe_units)
    }

    fn takes_room(&self, claims: &Claims, port: &Port, base: Unit, lane: usize) -> bool {
        let unit = base.plus(lane);
        self.fixed.safe.contains(unit)
            && self.loses(port, lane)
            && !is_lost(&claims[unit], self.survives)
    }

    fn loses(&self, port: &Port, lane: usize) -> bool {
        let value = self.cx.ssa.reads(port).get(lane).copied().unwrap_or_default();
        is_lost(&Claim { value, written: port.is_written(), ..Claim::default() }, self.survives)
    }
}
