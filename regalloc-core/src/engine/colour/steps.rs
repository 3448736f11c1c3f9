//! Takes the colourer through one step: claims units for its ports, finds homes for the values
//! that they displace, and records the parallel move that brings it all about.

use smallvec::SmallVec;

use super::{Colourer, Shuffle};
use crate::engine::cfg::{Banks, EdgeId};
use crate::engine::liveness::NextUse;
use crate::engine::machine::FixedId;
use crate::engine::moves::{Move, Place, Source};
use crate::engine::placement::hardest_first;
use crate::engine::ssa::{PortId, StepKind, Value};
use crate::engine::unit_set::UnitSet;
use crate::ir::Span;
use crate::prelude::*;
use crate::tables::Unit;
use crate::{Error, ErrorKind};

impl Colourer<'_> {
    pub(super) fn place_step(&mut self, rigid_exit: Option<EdgeId>) -> Result<(), Error> {
        let folded = self.plan.folds[self.step].map(|folded| folded.port);
        self.mark_fates(folded);
        self.claims.clear();
        self.rehoused.clear();
        if rigid_exit.is_none()
            && (self.overwrites_nothing() || folded.is_none() && self.place_without_moves())
        {
            self.advance();
            return Ok(());
        }
        for ingredient in
            self.plan.derived(self.step).iter().flat_map(|&it| self.cx.ssa.ingredients(it))
        {
            self.status[ingredient].unit.into_iter().for_each(|unit| self.fresh_units.remove(unit));
        }
        if !(self.claim_cheaply(folded, rigid_exit) && self.house_survivors(false)) {
            self.claim_canonically(folded, rigid_exit)?;
            if !self.house_survivors(true) {
                let cause = "the spiller left too many values in registers";
                return Err(self.cx.error_at(self.step, ErrorKind::Internal(cause.to_owned())));
            }
        }
        self.retarget_defs();
        self.record_moves(rigid_exit);
        self.advance();
        Ok(())
    }

    fn mark_fates(&mut self, folded: Option<PortId>) {
        let (cx, now) = (self.cx, self.clock);
        for port in cx.ssa.port_ids(self.step).filter(|&port| Some(port) != folded) {
            for (lane, value) in cx.ssa.defined(cx.ssa.ports[port].reads.range()) {
                self.status[value].read_at = now;
                if cx.liveness.next_use[lane] == NextUse::NEVER {
                    self.status[value].released_at = now;
                }
            }
        }
        for &value in self.plan.evicted(self.step) {
            self.status[value].released_at = now;
        }
    }

    /// Whether the step has no ports, and overwrites nothing that survives it: most calls.
    #[inline]
    fn overwrites_nothing(&self) -> bool {
        let written = &self.cx.fixed(self.step).written.items;
        self.cx.ssa.step(self.step).ports.is_empty()
            && !written.iter().any(|&unit| self.survives(self.holder[unit]))
    }

    /// The common step reads single lanes where they are, and writes at most one unit that is
    /// free. Its ports cannot be in each other's way. Returns false for any other.
    #[inline]
    fn place_without_moves(&mut self) -> bool {
        let (cx, step) = (self.cx, self.cx.ssa.step(self.step));
        let mut has_written = false;
        step.fixed == FixedId::NONE
            && matches!(step.kind, StepKind::Execute | StepKind::Leave)
            && cx.ssa.port_ids(self.step).all(|id| {
                let port = &cx.ssa.ports[id];
                let base = match *cx.ssa.reads(port) {
                    _ if port.early || has_written && port.is_written() => None,
                    [value] => self.status[value]
                        .unit
                        .filter(|&unit| cx.constraint(port).bases.contains(unit)),
                    [] if port.writes.len() == 1 => self.cheapest_base(port),
                    _ => None,
                };
                has_written |= port.is_written();
                let base =
                    base.filter(|&base| !(port.is_written() && self.survives(self.holder[base])));
                base.inspect(|&base| self.out.bases[id] = base).is_some()
            })
    }

    /// Gives each port in turn its cheapest base. Returns false if that leads to a dead end.
    fn claim_cheaply(&mut self, folded: Option<PortId>, rigid_exit: Option<EdgeId>) -> bool {
        let cx = self.cx;
        rigid_exit.into_iter().for_each(|edge| self.hold_hub_state(edge));
        let mut ports = hardest_first(cx, self.step, folded);
        // Operands that are fine where they are go first, so that no other port takes their units.
        let mut may_jump_queue = true;
        ports.retain(|id| {
            let port = &cx.ssa.ports[*id];
            let base = may_jump_queue.then(|| self.in_place(port)).flatten();
            may_jump_queue &= base.is_some() || cx.constraint(port).whole_bank;
            base.inspect(|&base| self.assign(*id, base)).is_none()
        });
        ports.into_iter().all(|id| {
            let port = &cx.ssa.ports[id];
            let base = self.in_place(port).or_else(|| self.cheapest_base(port));
            base.inspect(|&base| self.assign(id, base)).is_some()
        })
    }

    /// Takes the placement that the spiller made room for.
    #[cold]
    fn claim_canonically(
        &mut self,
        folded: Option<PortId>,
        rigid_exit: Option<EdgeId>,
    ) -> Result<(), Error> {
        let (status, step, now) = (&self.status, self.step, self.clock);
        let rigid = rigid_exit.map_or(Banks::None, |edge| self.cx.cfg.edges[edge].rigid);
        let values = &self.cx.ssa.values;
        let survives =
            |value: Value| !rigid.include(values[value].masked) && status[value].released_at != now;
        for (port, base) in self.claims.solve(self.cx, step, folded, &survives)? {
            self.out.bases[port] = base;
        }
        self.rehoused.clear();
        rigid_exit.into_iter().for_each(|edge| self.hold_hub_state(edge));
        Ok(())
    }

    #[inline]
    fn assign(&mut self, port: PortId, base: Unit) {
        self.claims.claim(self.cx, &self.cx.ssa.ports[port], base);
        self.out.bases[port] = base;
    }

    fn hold_hub_state(&mut self, edge: EdgeId) {
        for crossing in self.cx.rigidly_across(edge) {
            if let Some(unit) = self.out.entry[crossing.entry] {
                self.claims.hold(unit, crossing.source, self.cx.ssa.values[crossing.value].width);
            }
        }
    }

    /// Finds a home for each survivor that is loaded or displaced. When `thrifty`, a survivor
    /// that a port needs elsewhere moves there, which leaves as much room as the spiller counted on.
    fn house_survivors(&mut self, thrifty: bool) -> bool {
        let fixed = self.cx.fixed(self.step);
        let mut homeless = SmallVec::<[Value; 8]>::new();
        let mut copies = SmallVec::<[(Value, Unit); 4]>::new();
        for unit in self.claims.units() {
            let (claim, holder) = (self.claims[unit], self.holder[unit]);
            if self.survives(holder)
                && self.is_displaced(unit)
                && !fixed.units.written.contains(unit)
            {
                homeless.push(holder);
            }
            if claim.value != holder && self.survives(claim.value) {
                if self.status[claim.value].unit.is_none() && !homeless.contains(&claim.value) {
                    homeless.push(claim.value);
                }
                if !claim.written && fixed.safe.contains(unit) {
                    copies.push((claim.value, unit));
                }
            }
        }
        homeless.extend(
            fixed.written.items.iter().map(|&unit| self.holder[unit]).filter(|&v| self.survives(v)),
        );
        for (value, unit) in copies {
            let is_better = |old| self.prices(value).at(unit) <= self.prices(value).at(old);
            let old = self.status[value].unit.filter(|_| !homeless.contains(&value));
            let is_new = self.rehoused.iter().all(|&(other, _)| other != value);
            if is_new && (thrifty || old.is_some_and(is_better)) {
                homeless.retain(|other| *other != value);
                self.rehoused.push((value, unit));
            }
        }
        homeless.into_iter().all(|value| {
            let is_unpromised = |unit| self.rehoused.iter().all(|&(_, other)| other != unit);
            let home = self.cheapest_home(value, is_unpromised);
            home.inspect(|&(_, unit)| self.rehoused.push((value, unit))).is_some()
        })
    }

    /// Saves the move of each rehoused value whose def can write the new unit instead.
    #[inline]
    fn retarget_defs(&mut self) {
        for position in 0..self.rehoused.len() {
            let (value, unit) = self.rehoused[position];
            if let Some(old) = self.status[value].unit
                && let Some(fresh) = self.fresh(old)
                && self.can_retarget(value, unit)
            {
                self.out.bases[fresh.port] = unit;
                self.vacate(old);
                self.occupy(unit, value);
            }
        }
    }

    #[inline]
    fn record_moves(&mut self, rigid_exit: Option<EdgeId>) {
        let mut moves = core::mem::take(&mut self.out.moves);
        let start = moves.len();
        for unit in self.claims.units() {
            let claim = &self.claims[unit];
            if claim.value.is_defined() && !self.rehoused.contains(&(claim.value, unit)) {
                moves.extend(self.fetch(claim.value, unit, claim.bytes));
            }
        }
        for &(value, unit) in &self.rehoused {
            moves.extend(self.fetch(value, unit, self.cx.ssa.values[value].width));
        }
        self.add_physical_moves(&mut moves);
        for crossing in rigid_exit.into_iter().flat_map(|edge| self.cx.rigidly_across(edge)) {
            let unit = self.status[crossing.source].unit;
            moves.extend(Move::into_phi_slot(self.cx, self.plan, self.slots, crossing, unit));
        }
        if moves.len() > start {
            self.record_shuffle(&moves, start);
        }
        self.out.moves = moves;
    }

    #[inline]
    fn fetch(&self, value: Value, unit: Unit, bytes: u8) -> Option<Move> {
        (self.holder[unit] != value).then(|| Move {
            to: Place::Unit(unit),
            from: match self.cx.ssa.values[value].is_derivable
                && self.plan.derived(self.step).contains(&value)
            {
                true => Source::derived(self.cx, value, |it| self.unit_during_step(it)),
                false => Source::of(self.cx, self.slots, value, self.status[value].unit),
            },
            bank: self.cx.ssa.values[value].bank,
            bytes,
        })
    }

    /// Where most of a value is once the step's moves are done.
    fn unit_during_step(&self, value: Value) -> Option<Unit> {
        if self.survives(value) {
            let moved = self.rehoused.iter().find(|&&(other, _)| other == value);
            return moved.map(|&(_, unit)| unit).or(self.status[value].unit);
        }
        let claimed = self.claims.units().filter(|&unit| self.claims[unit].value == value);
        claimed.max_by_key(|&unit| self.claims[unit].bytes)
    }

    /// The moves that stand for copies from physical registers, or of nothing to them.
    #[inline]
    fn add_physical_moves(&self, moves: &mut Vec<Move>) {
        let ssa = &self.cx.ssa;
        let kind = ssa.step(self.step).kind;
        for id in ssa
            .port_ids(self.step)
            .filter(|_| matches!(kind, StepKind::Receive | StepKind::Deliver))
        {
            let (port, base) = (&ssa.ports[id], self.out.bases[id]);
            if let Some(source) = port.source {
                let bytes = ssa.values[ssa.writes(port)[0]].width;
                let from = Source::Place(Place::Unit(source));
                let is_needed = source != base && bytes > 0;
                moves.extend(is_needed.then_some(Move {
                    to: Place::Unit(base),
                    from,
                    bank: port.bank,
                    bytes,
                }));
            }
            for (lane, _) in
                ssa.reads(port).iter().enumerate().filter(|(_, value)| !value.is_defined())
            {
                let unit = base.plus(lane);
                let mark = Move {
                    to: Place::Unit(unit),
                    from: Source::Undefined,
                    bank: port.bank,
                    bytes: port.bytes,
                };
                // If nothing reads the unit, a value may be on its way into it.
                let is_read = self.cx.fixed(self.step).units.closed_after.contains(unit);
                moves.extend((is_read && !self.holder[unit].is_defined()).then_some(mark));
            }
        }
    }

    fn record_shuffle(&mut self, moves: &[Move], start: usize) {
        let mut busy = self.occupied | self.cx.fixed(self.step).units.closed_before;
        for next in &moves[start..] {
            if let Place::Unit(unit) = next.to {
                busy.insert(unit);
                self.take_into_use(unit);
                self.free_since[unit] = self.clock;
            }
        }
        if moves.len() - start > 1 {
            // Any free unit may end up breaking a cycle here.
            self.fresh_units = UnitSet::EMPTY;
        }
        self.out.shuffle_of[self.step] = Some(self.out.shuffles.len() as u32);
        self.out.shuffles.push(Shuffle { moves: Span::new(start, moves.len()), busy });
    }

    /// Frees the unit of a value that the step has read or evicted, unless the value survives.
    #[inline]
    pub(super) fn let_go(&mut self, value: Value) {
        match self.status[value].unit {
            Some(unit) if self.survives(value) => self.fresh_units.remove(unit),
            Some(unit) => self.vacate(unit),
            None => {}
        }
    }

    fn move_house(&mut self) {
        let rehoused = core::mem::take(&mut self.rehoused);
        for &(value, _) in &rehoused {
            self.status[value].unit.into_iter().for_each(|old| self.vacate(old));
        }
        rehoused.iter().for_each(|&(value, unit)| self.occupy(unit, value));
        self.rehoused = rehoused;
    }

    /// Brings the map from units to values to the point after the step.
    #[inline]
    fn advance(&mut self) {
        let cx = self.cx;
        let step = cx.ssa.step(self.step);
        let leaving = cx.ssa.lanes[step.reads.range()].iter().chain(self.plan.evicted(self.step));
        leaving.for_each(|&value| self.let_go(value));
        if !self.rehoused.is_empty() {
            self.move_house();
        }
        for id in cx.ssa.port_ids(self.step).filter(|_| !step.writes.is_empty()) {
            let (port, base) = (&cx.ssa.ports[id], self.out.bases[id]);
            (0..port.writes.len()).for_each(|lane| self.define(id, port, lane, base.plus(lane)));
        }
        if step.fixed != FixedId::NONE || step.kind != StepKind::Execute {
            self.fresh_units = UnitSet::EMPTY;
        }
    }
}
