//! Carries out an arrangement: records its parallel move, and takes values and webs past the step.
//!
//! ```text
//!     sources end, copies begin  |  operands are read, copies end  |  results begin
//!         the parallel move      |                    the instruction
//! ```
//!
//! A copy to or from a physical register is recorded even where it needs no move yet, since its web
//! may be given another unit.

use smallvec::SmallVec;

use super::arrangement::Arrangement;
use super::colouring::Action;
use super::encodings::{Reuse, likes_compact};
use super::located;
use super::moves::{Move, Place, Source};
use super::ties::Tie;
use super::walk::{Walk, derived, source};
use super::webs::{Web, WebAffinity};
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::EdgeId;
use crate::engine::analyse::ssa::{Port, PortId, Step, StepKind, Value, ValueFlags};
use crate::engine::collections::{UnitSet, ones};
use crate::engine::machine::FixedId;
use crate::engine::spill::{Plan, Supply};
use crate::prelude::*;
use crate::tables::Unit;

/// A value on its way into a unit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fetch {
    value: Value,
    unit: Unit,
    bytes: u8,
    /// Its web ahead of the step, if it has one.
    from: Option<Web>,
}

pub(super) struct Commit<'a> {
    pub cx: &'a Context<'a>,
    pub plan: &'a Plan,
    pub walk: &'a mut Walk,
    pub arrangement: &'a Arrangement,
    pub step: &'a Step,
    pub folded: Option<PortId>,
    pub fetches: &'a mut Vec<Fetch>,
}

impl<'a> Commit<'a> {
    /// `rigid_exit` is the edge whose moves go ahead of the step, if any.
    #[inline]
    pub fn run(&mut self, rigid_exit: Option<EdgeId>) {
        let (fixed, first_action) = (&self.cx.fixed(self.step).units, self.walk.out.actions.len());
        self.retarget_defs();
        rigid_exit.into_iter().for_each(|edge| self.fill_slots(edge));
        located::fill_roots(self.cx, self.plan, self.walk, self.step);
        self.list_fetches();
        self.leave_old_units();
        self.fetch();
        if self.step.kind == StepKind::Deliver {
            self.deliver();
        }
        self.note_bystanders(first_action);
        if self.step.kind.executes() {
            self.read();
        }
        let is_fixed = self.step.fixed != FixedId::NONE;
        if is_fixed {
            self.walk.webs.close([&fixed.closed_before]);
        }
        self.write();
        if let Some(reuse) = Reuse::at(self.cx, self.plan, self.walk, self.step) {
            reuse.note(self.walk, self.step);
        }
        if is_fixed {
            self.walk.webs.close([&fixed.closed_after, &fixed.truncated]);
        }
        for (_, port, base) in self.ports() {
            let dead =
                port.writes().enumerate().filter(|&(_, lane)| self.plan.notes.fates[lane].frees);
            dead.for_each(|(position, _)| self.walk.discard(base.plus(position)));
        }
        located::note_units(self.cx, self.plan, self.walk, self.step);
        if is_fixed || self.step.kind != StepKind::Execute {
            self.walk.file.settle_defs();
        }
    }

    #[inline(always)]
    fn ports(&self) -> impl Iterator<Item = (PortId, &'a Port, Unit)> + use<'a> {
        let ports = self.cx.ssa.ports_of(self.step).iter().zip(&self.arrangement.bases);
        let ports = self.step.ports().zip(ports).filter(|(_, (port, _))| !port.is_located);
        ports.map(|(id, (port, &base))| (PortId::new(id), port, base))
    }

    /// Saves the move of each relocated value whose def can write the new unit instead.
    #[inline]
    fn retarget_defs(&mut self) {
        for &(value, unit) in &self.arrangement.relocated {
            if let Some(port) = self.walk.file.def_to_retarget(self.cx, value, unit)
                && let Some(old) = self.walk.file.unit_of(value)
                && self.walk.webs.are_interchangeable(old, unit)
            {
                self.walk.file.vacate(old);
                self.walk.occupy(unit, value);
                self.walk.out.lanes[self.cx.ssa.ports[port].writes().start] =
                    self.walk.webs.retarget(old, unit);
            }
        }
    }

    fn fill_slots(&mut self, id: EdgeId) {
        let (cx, edge) = (self.cx, &self.cx.cfg.edges[id]);
        for &phi in cx
            .ssa
            .phis
            .of(edge.to.index())
            .iter()
            .filter(|&&it| edge.rigid.include(cx.ssa.values[it].is_masked()))
        {
            self.walk
                .fill_slot(cx, self.plan, id, phi)
                .into_iter()
                .for_each(|it| self.walk.act(Action::Move(it)));
        }
    }

    /// Lists what has to be in a unit that does not hold it: for ports first, and then for life.
    #[inline]
    fn list_fetches(&mut self) {
        let (Arrangement { claims, relocated, .. }, walk) = (self.arrangement, &*self.walk);
        let fetch = |value, unit, bytes| Fetch { value, unit, bytes, from: walk.web_of(value) };
        self.fetches.clear();
        for unit in claims.units() {
            let (value, is_delivered) = (claims[unit].value, self.step.kind == StepKind::Deliver);
            if value.is_defined()
                && (is_delivered || walk.file.holder(unit) != value)
                && !relocated.contains(&(value, unit))
            {
                self.fetches.push(fetch(value, unit, claims[unit].bytes));
            }
        }
        for &(value, unit) in
            relocated.iter().filter(|&&(value, unit)| walk.file.holder(unit) != value)
        {
            self.fetches.push(fetch(value, unit, self.cx.ssa.values[value].width));
        }
    }

    /// The web of a value that leaves a unit ends here, unless a port reads it there.
    #[inline]
    fn leave_old_units(&mut self) {
        let (Arrangement { claims, relocated, .. }, walk) = (self.arrangement, &mut *self.walk);
        let leave = |walk: &mut Walk, unit: Unit| {
            if claims[unit].value != walk.file.holder(unit) || self.step.kind == StepKind::Deliver {
                walk.webs.end(unit);
            }
            walk.file.vacate(unit);
        };
        for word in self.cx.machine.registers.words.clone() {
            let freed = walk.file.occupied().word(word) & !walk.file.staying().word(word);
            ones(word..word + 1, |_| freed).for_each(|unit| leave(walk, Unit::new(unit)));
        }
        for &(value, new) in relocated {
            walk.file
                .unit_of(value)
                .into_iter()
                .filter(|&old| old != new)
                .for_each(|old| leave(walk, old));
        }
    }

    #[inline]
    fn fetch(&mut self) {
        let is_delivered = |walk: &Walk, it: &Fetch| {
            self.step.kind == StepKind::Deliver && !walk.file.holder(it.unit).is_defined()
        };
        for &(value, unit) in &self.arrangement.relocated {
            if self.walk.file.holder(unit) != value {
                self.walk.webs.open(unit);
                self.walk.occupy(unit, value);
            }
        }
        for fetch in self.fetches.iter() {
            if !self.walk.file.holder(fetch.unit).is_defined() {
                self.walk.file.borrow(fetch.unit, false);
                self.walk.prices.used.insert(fetch.unit);
                if !is_delivered(self.walk, fetch) {
                    self.walk.webs.open(fetch.unit);
                }
            }
        }
        (0..self.fetches.len()).for_each(|position| self.record(self.fetches[position]));
    }

    /// The web that a unit's contents belong to once the moves are done.
    #[inline]
    fn web_in(&self, value: Value, unit: Unit) -> Web {
        let keeps_value = || self.arrangement.relocated.contains(&(value, unit));
        if self.step.kind == StepKind::Deliver && !keeps_value() {
            Web::of_unit(unit)
        } else {
            self.walk.webs.at(unit)
        }
    }

    #[inline]
    fn record(&mut self, Fetch { value, unit, bytes, from }: Fetch) {
        let (cx, to, info) = (self.cx, self.web_in(value, unit), &self.cx.ssa.values[value]);
        let is_derived = |lane: usize| self.plan.notes.fates[lane].supply == Supply::Derived;
        let is_unread = self.step.kind == StepKind::Deliver
            && self.walk.file.holder(unit) != value
            && !cx.fixed(self.step).units.closed_after.contains(unit);
        if is_unread && !self.step.reads().any(is_derived) {
            return;
        }
        let origin = match info.is(ValueFlags::DERIVABLE)
            && self.step.reads().any(|it| is_derived(it) && cx.ssa.lanes[it].value == value)
        {
            true => derived(cx, value, |it| self.ingredient(it)),
            false => source(cx, self.plan, value, from),
        };
        self.walk.add_move(Move { to: Place::Register(to), from: origin, bank: info.bank, bytes });
        // A copy and its source hold the same value. They do not interfere if one of them is there
        // only to be read by the step.
        if let Some(from) =
            from.filter(|_| self.walk.webs.are_recorded() && self.walk.webs.at(unit) == to)
        {
            let (file, old) = (&self.walk.file, self.walk.webs.unit(from));
            if self.walk.webs.at(old) == from
                && !(file.holder(old).is_defined() && file.holder(unit).is_defined())
            {
                self.walk.webs.reconcile(old, unit);
            }
        }
    }

    /// Where most of a value is once the step's moves are done.
    fn ingredient(&self, value: Value) -> Option<Web> {
        let claims = &self.arrangement.claims;
        let claimed = claims.units().filter(|&unit| claims[unit].value == value);
        self.walk
            .web_of(value)
            .or_else(|| Some(self.web_in(value, claimed.max_by_key(|&unit| claims[unit].bytes)?)))
    }

    /// Keeps all other webs out of the registers that are delivered.
    #[inline]
    fn deliver(&mut self) {
        let (cx, mut delivered) = (self.cx, UnitSet::EMPTY);
        for (_, port, base) in self.ports() {
            for (unit, lane) in (base.index()..).map(Unit::new).zip(port.reads()) {
                let value = cx.ssa.lanes[lane].value;
                delivered.insert(unit);
                self.walk.out.lanes[lane] = Web::of_unit(unit);
                let holder = self.walk.file.holder(unit);
                // A copy of nothing, or one that nothing reads, may leave its register to a value.
                if holder.is_defined()
                    && (holder != value || self.web_in(value, unit) != Web::of_unit(unit))
                {
                    self.walk.webs.pin(self.walk.webs.at(unit));
                } else if !value.is_defined()
                    && cx.fixed(self.step).units.closed_after.contains(unit)
                {
                    let to = Place::Register(Web::of_unit(unit));
                    self.walk.add_move(Move {
                        to,
                        from: Source::Undefined,
                        bank: port.bank,
                        bytes: port.bytes,
                    });
                }
            }
        }
        self.walk.webs.close([&delivered]);
    }

    /// A cycle, or a move from memory to memory, needs a unit that nothing else does.
    #[inline]
    fn note_bystanders(&mut self, first_action: usize) {
        let (walk, claims) = (&mut *self.walk, &self.arrangement.claims);
        let received =
            if self.step.kind == StepKind::Receive { self.step.write_count.into() } else { 0 };
        match &walk.out.actions[first_action..] {
            moves if moves.len() + received > 1 => {}
            [(_, Action::Move(only))] if !only.names_a_register() => {}
            _ => return,
        }
        let read = claims.units().filter(|&unit| claims[unit].value.is_defined());
        let read: SmallVec<[_; 8]> = read
            .map(|it| if self.step.kind.executes() { walk.webs.at(it) } else { Web::of_unit(it) })
            .collect();
        walk.note_bystanders(self.cx, read.into_iter());
    }

    #[inline]
    fn read(&mut self) {
        let folded = self.folded;
        for (_, port, base) in self.ports().filter(|&(id, ..)| Some(id) != folded) {
            for (lane, unit) in port.reads().zip((base.index()..).map(Unit::new)) {
                // Something undefined is read from a unit that may be anyone's, who must then stay
                // there.
                if !self.cx.ssa.lanes[lane].value.is_defined() {
                    self.walk.file.settle_defs();
                }
                let web = self.walk.webs.live(unit).unwrap_or_else(|| self.walk.webs.open(unit));
                self.walk.out.lanes[lane] = web;
                self.hold_to_class(port, web);
                self.walk.webs.name(web, likes_compact(self.cx, self.step) && !port.is_written());
            }
        }
    }

    /// Tuples stay where they are.
    #[inline]
    fn hold_to_class(&mut self, port: &Port, web: Web) {
        if port.lane_count() > 1 {
            self.walk.webs.pin(web);
        } else if !self.cx.constraint(port).whole_bank {
            self.walk.webs.restrict(web, &self.cx.constraint(port).bases);
        }
    }

    #[inline]
    fn write(&mut self) {
        let (cx, claims) = (self.cx, &self.arrangement.claims);
        for (id, port, base) in self.ports() {
            for (position, lane) in port.writes().enumerate() {
                self.walk.out.lanes[lane] = self.web_of_result(id, position, base.plus(position));
            }
        }
        for unit in claims.units().filter(|&unit| !claims[unit].held) {
            if !self.walk.file.holder(unit).is_defined() && self.walk.webs.live(unit).is_some() {
                self.walk.webs.end(unit);
            }
        }
        for (id, port, base) in self.ports() {
            let is_free = port.write_count == 1 && !port.is_read() && !port.early;
            for (lane, unit) in port.writes().zip((base.index()..).map(Unit::new)) {
                let (web, fate) = (self.walk.out.lanes[lane], self.plan.notes.fates[lane]);
                self.walk.webs.revive(unit, web);
                self.hold_to_class(port, web);
                self.walk.webs.name(web, self.step.kind.executes() && likes_compact(cx, self.step));
                if let Some(source) = port.source.filter(|_| !fate.frees || fate.is_stored) {
                    let (from, bytes) = (
                        Source::Place(Place::Register(Web::of_unit(source))),
                        cx.ssa.values[cx.ssa.lanes[lane].value].width,
                    );
                    self.walk.add_move(Move {
                        to: Place::Register(web),
                        from,
                        bank: port.bank,
                        bytes,
                    });
                }
                self.walk.define(cx, self.plan, lane, unit, is_free.then_some(id));
            }
        }
    }

    /// Creates the result's web while the operands are live. A tie that cannot be undone stays one
    /// web.
    #[inline]
    fn web_of_result(&mut self, id: PortId, position: usize, unit: Unit) -> Web {
        let (cx, port) = (self.cx, &self.cx.ssa.ports[id]);
        if !self.walk.webs.are_recorded() {
            return Web::of_unit(unit);
        }
        // A use may share its unit with a live physical register, but no move into that may be added.
        let can_untie = cx.ssa.read(port, position).is_defined()
            && !cx.fixed(self.step).units.closed_before.contains(unit);
        let tie = can_untie
            .then(|| {
                Tie::at(cx, self.walk.step, id, self.folded.is_some(), !self.fetches.is_empty())
            })
            .flatten();
        let web = if port.is_read() && tie.is_none() {
            self.walk.webs.at(unit)
        } else {
            self.walk.webs.create(unit)
        };
        if port.early || tie.is_some() {
            self.walk.webs.restrict(web, &cx.fixed(self.step).safe);
        }
        match tie {
            Some(tie) => self.untie(tie, web, unit),
            None if port.early => self.walk.webs.separate(web, [unit; 2]),
            None => {}
        }
        web
    }

    /// The result may have to be moved into ahead of the instruction, while the others are read.
    fn untie(&mut self, tie: Tie, result: Web, unit: Unit) {
        let (cx, walk, port) = (self.cx, &mut *self.walk, &self.cx.ssa.ports[tie.port]);
        let partner = tie.partner(cx).map(|lane| walk.out.lanes[lane]);
        walk.webs.separate(result, [unit, partner.map_or(unit, |web| walk.webs.unit(web))]);
        walk.out.lanes[port.writes().start] = result;
        walk.webs.add_affinity(tie.affinity(cx, &walk.out.lanes, walk.prices.move_cost));
        let is_reloaded = |it: &Fetch| {
            it.unit == unit && it.from.is_none() && self.plan.slots.of(it.value).is_some()
        };
        if let Some(partner) = partner.filter(|_| self.fetches.iter().any(is_reloaded)) {
            // Commuted, the instruction can read the slot itself.
            walk.webs.add_affinity(WebAffinity::new(result, partner, walk.prices.move_cost));
        }
        walk.act(Action::Untie(tie));
    }
}
