//! Takes the spiller through one step: loads or folds what it reads, and evicts until it fits.

use smallvec::SmallVec;

use super::plan::{Note, Residence};
use super::{Folded, Plan, Spiller, heat::Outlook};
use crate::engine::liveness::{NextUse, overwrites};
use crate::engine::machine::FixedId;
use crate::engine::placement::{least_room, plain_room};
use crate::engine::ssa::{Port, PortId, StepId, StepKind, Value};
use crate::ir::Span;
use crate::tables::{BankId, Fold};
use crate::{Error, Technique};

/// Recomputing a value takes an instruction, like a reload, but mostly no memory access.
const RECIPE_COST: f32 = 0.6;
/// A masked bank's slots are in memory for every thread, which is far slower still.
const MASKED_RECIPE_COST: f32 = 0.02;
/// A store is paid whether or not the value is read soon.
const STORE_HEAT: f32 = 0.03;
/// A value that is still this hot after a use is reloaded rather than folded, if there is room.
const KEEP_HEAT: f32 = 0.5;

impl Spiller<'_> {
    /// The common step finds its operands in registers, and room to spare. Returns false, having
    /// changed nothing, for any other.
    #[inline]
    pub(super) fn pass_freely(&mut self, step: StepId) -> bool {
        let (cx, ssa, info) = (self.cx, self.cx.ssa, self.cx.ssa.step(step));
        let has_room = |port: &Port, lanes: usize| {
            self.registers.resident[port.bank].len() + lanes + self.unwanted[port.bank]
                <= cx.machine.registers.order[port.bank].len()
        };
        let ports = ssa.ports_of(step);
        let fits = match info.is_plain {
            true => {
                info.writes.is_empty() || ports.iter().all(|it| !it.is_written() || has_room(it, 1))
            }
            false => {
                info.fixed == FixedId::NONE
                    && ports.iter().all(|port| has_room(port, info.reads.len() + info.writes.len()))
            }
        };
        if !(fits && ssa.lanes[info.reads.range()].iter().all(|&it| self.registers.hold(it))) {
            return false;
        }
        for (lane, value) in ssa.defined(info.reads.range()) {
            let next = cx.liveness.next_use[lane];
            self.registers.states[value].next_use = next;
            if next == NextUse::NEVER && self.registers.hold(value) {
                self.release(value);
            }
        }
        true
    }

    pub(super) fn step(&mut self, step: StepId) -> Result<(), Error> {
        let (cx, info) = (self.cx, self.cx.ssa.step(step));
        for &value in &cx.ssa.lanes[info.reads.range()] {
            if !self.registers.hold(value) && !self.missing.contains(&value) {
                self.missing.push(value);
            }
        }
        let may_fold = !self.missing.is_empty() && cx.uses(Technique::Folding);
        self.plan.folds[step] = may_fold.then(|| self.choose_fold(step)).flatten();
        let folded = self.plan.folds[step].map(|folded| folded.port);
        self.read_operands(step, folded);
        if info.is_call {
            self.evict_truncated(step);
        }
        let (lanes, fixed) = (info.reads.len() + info.writes.len(), cx.fixed(step));
        for &bank in &cx.liveness.banks {
            let resident = self.registers.resident[bank].len();
            if resident > 0 && resident + lanes + self.unwanted[bank] > fixed.room[bank] {
                self.make_room(step, folded, bank)?;
            }
        }
        self.supply_missing(step, folded);
        Ok(())
    }

    /// Leaves resident the values that would be in registers after the step, results aside.
    #[inline]
    fn read_operands(&mut self, step: StepId, folded: Option<PortId>) {
        let (ssa, info) = (self.cx.ssa, self.cx.ssa.step(step));
        let folded = folded.map(|port| ssa.ports[port].reads.range().start);
        for (lane, value) in ssa.defined(info.reads.range()) {
            let next = self.cx.liveness.next_use[lane];
            self.registers.states[value].next_use = next;
            match (self.registers.hold(value), next == NextUse::NEVER || Some(lane) == folded) {
                (true, true) => _ = self.release(value),
                // A reload straight into an argument register would need a second one to stay.
                (false, false) if info.kind == StepKind::Deliver => self.evicted.push(value),
                (false, false) => self.admit(value, true),
                _ => {}
            }
        }
    }

    /// Writes down what the step has done, if anything.
    #[inline]
    pub(super) fn take_note(&mut self, step: StepId) {
        let (cx, Plan { note_of, notes, noted, .. }) = (self.cx, &mut self.plan);
        let start = noted.len();
        for &bank in cx.liveness.banks.iter().filter(|_| !cx.ssa.step(step).is_plain) {
            if overwrites(cx.machine, cx.ssa, step, bank) {
                noted.extend(&self.registers.resident[bank]);
            }
        }
        if noted.len() > start || !(self.evicted.is_empty() && self.missing.is_empty()) {
            note_of[step] = notes.len() as u32;
            notes.push(Note {
                crossing: Span::new(start, noted.len()),
                evicted: Span::append(noted, self.evicted.drain(..)),
                derived: Span::append(noted, self.derived.drain(..)),
            });
            self.missing.clear();
        }
    }

    #[inline]
    pub(super) fn define_results(&mut self, step: StepId) {
        let cx = self.cx;
        for lane in cx.ssa.step(step).writes.range() {
            let (value, next) = (cx.ssa.lanes[lane], cx.liveness.next_use[lane]);
            if next != NextUse::NEVER {
                let in_slot = Residence::at_birth(cx, value).in_slot;
                self.registers.admit(value, cx.ssa.values[value].bank, in_slot, next);
            }
        }
    }

    fn admit(&mut self, value: Value, in_slot: bool) {
        let next_use = self.registers.states[value].next_use;
        self.registers.admit(value, self.cx.ssa.values[value].bank, in_slot, next_use);
    }

    /// Returns whether the value's slot was valid.
    #[inline]
    fn release(&mut self, value: Value) -> bool {
        self.registers.release(value, self.cx.ssa.values[value].bank)
    }

    pub(super) fn evict(&mut self, value: Value) {
        let was_saved = self.release(value);
        self.record_eviction(value, was_saved);
    }

    fn record_eviction(&mut self, value: Value, was_saved: bool) {
        self.plan.keeps_everything = false;
        self.evicted.push(value);
        if !was_saved {
            self.unsaved.push(value);
        }
    }

    /// Evicts the values that are too wide for the registers that a call keeps only in part.
    fn evict_truncated(&mut self, step: StepId) {
        let cx = self.cx;
        let units = &cx.fixed(step).units;
        if cx.ssa.step(step).fixed == FixedId::NONE || units.truncated.is_empty() {
            return;
        }
        for bank in cx.machine.registers.bank_ids() {
            if !(units.truncated & cx.machine.registers.banks[bank]).is_empty() {
                let is_wide = |value: &&Value| cx.ssa.values[**value].width > units.kept_bytes;
                while let Some(&value) = self.registers.resident[bank].iter().find(is_wide) {
                    self.evict(value);
                }
            }
        }
    }

    fn make_room(
        &mut self,
        step: StepId,
        folded: Option<PortId>,
        bank: BankId,
    ) -> Result<(), Error> {
        let cx = self.cx;
        let (reads, unwanted) =
            (&cx.ssa.lanes[cx.ssa.step(step).reads.range()], self.unwanted[bank]);
        let survives = |value: Value| self.registers.hold(value);
        if self.registers.resident[bank].len() + unwanted <= least_room(cx, step, bank, &survives) {
            return Ok(());
        }
        let mut room = self.room(step, folded, bank)?;
        if self.registers.resident[bank].len() <= room {
            return Ok(());
        }
        let mut offers = self.offers(step, bank, room);
        // An operand has a register during the step whatever happens, so evicting it may not help.
        while self.registers.resident[bank].len() > room {
            let useful = take_cheapest(&mut offers);
            let victim = useful.map_or(self.registers.resident[bank][0], |(value, _)| value);
            let was_saved = self.release(victim);
            if reads.contains(&victim) {
                let new_room = self.room(step, folded, bank)?;
                if new_room < room && useful.is_some() {
                    self.admit(victim, was_saved);
                    continue;
                }
                room = new_room;
            }
            self.record_eviction(victim, was_saved);
        }
        Ok(())
    }

    /// How many values of `bank` should stay in registers through the step.
    fn room(&mut self, step: StepId, folded: Option<PortId>, bank: BankId) -> Result<usize, Error> {
        let must_stay = |&value: &Value| self.cannot_be_stored(step, value);
        let needs_all = self.cx.exclusive.ahead_of(step).is_some()
            && self.registers.resident[bank].iter().any(must_stay);
        let unwanted = if needs_all { 0 } else { self.unwanted[bank] };
        Ok(self.full_room(step, folded, bank)?.saturating_sub(unwanted))
    }

    /// Whether a value was defined during an exclusive access that is still under way.
    fn cannot_be_stored(&self, step: StepId, value: Value) -> bool {
        let (exclusive, access) = (self.cx.exclusive, self.cx.exclusive.ahead_of(step));
        access.is_some() && exclusive.at_def(self.cx.ssa, value) == access
    }

    /// How many could.
    fn full_room(
        &mut self,
        step: StepId,
        folded: Option<PortId>,
        bank: BankId,
    ) -> Result<usize, Error> {
        let cx = self.cx;
        if cx.ssa.ports_of(step).iter().all(|port| port.bank != bank) {
            return Ok(cx.fixed(step).room[bank]);
        }
        let survives = |value: Value| self.registers.hold(value);
        if let Some(room) = plain_room(cx, step, folded, bank, &survives) {
            return Ok(room);
        }
        self.claims.solve(cx, step, folded, &survives)?;
        Ok(self.claims.room(cx, step, bank, &survives))
    }

    /// The resident values of `bank`, each with what it costs to evict if any are to stay.
    pub(super) fn offers(&mut self, step: StepId, bank: BankId, staying: usize) -> Offers {
        if staying == 0 {
            return self.registers.resident[bank].iter().map(|&value| (value, 0.0)).collect();
        }
        self.heat.look_out_of(self.node);
        let outlook = self.heat.outlook(self.node, step);
        let resident = self.registers.resident[bank].iter();
        let mut offers: Offers =
            resident.map(|&value| (value, self.eviction_cost(&outlook, value))).collect();
        if self.cx.exclusive.ahead_of(step).is_some() {
            let bound = offers.iter_mut().filter(|offer| self.cannot_be_stored(step, offer.0));
            bound.for_each(|offer| offer.1 = f32::MAX);
        }
        offers
    }

    /// Per execution of this node, and per unit of time for which the register is gained.
    #[inline]
    fn eviction_cost(&self, outlook: &Outlook, value: Value) -> f32 {
        let state = self.registers.states[value];
        let heat = outlook.of(self.cx.liveness.column[value], state.next_use);
        if self.cx.ssa.values[value].recipe.is_some() {
            heat * if self.cx.ssa.values[value].masked { MASKED_RECIPE_COST } else { RECIPE_COST }
        } else if self.is_cheap_to_derive(value) {
            heat * RECIPE_COST
        } else if state.residence.in_slot {
            heat
        } else {
            let frequency = self.cx.cfg.nodes[self.node].frequency;
            heat + (heat + STORE_HEAT) * self.extra_store_cost(value, frequency) / frequency
        }
    }

    /// Picks a use that should read its slot directly, and so needs no register.
    #[inline]
    fn choose_fold(&mut self, step: StepId) -> Option<Folded> {
        let cx = self.cx;
        for id in cx.ssa.port_ids(step) {
            let port = &cx.ssa.ports[id];
            if let &[value] = cx.ssa.reads(port)
                && !self.registers.hold(value)
                && let Some(form) = self.load_form(step, id, value)
                && !self.is_cheap_to_derive(value)
                && !self.deserves_a_register(step, port, value)
            {
                return Some(Folded { port: id, form });
            }
        }
        None
    }

    fn load_form(&self, step: StepId, id: PortId, value: Value) -> Option<u8> {
        let (cx, port) = (self.cx, &self.cx.ssa.ports[id]);
        let info = &cx.ssa.values[value];
        let readers =
            cx.ssa.ports_of(step).iter().filter(|port| cx.ssa.reads(port).contains(&value));
        if !cx.ssa.step(step).is_single_instruction()
            || port.is_written()
            || info.recipe.is_some()
            || readers.count() > 1
        {
            return None;
        }
        let slot = cx.machine.slot_for(info.bank, info.width)?;
        let suits = |fold: &Fold| {
            fold.store.or(fold.tie).is_none()
                && cx.loads_port(cx.inst(step), fold, id)
                && fold.bytes <= info.width
                && u16::from(fold.align) <= slot.align
        };
        cx.opcode(cx.inst(step))?.folds.iter().position(suits).map(|form| form as u8)
    }

    fn deserves_a_register(&mut self, step: StepId, port: &Port, value: Value) -> bool {
        let next = self.cx.liveness.next_use[port.reads.range().start];
        if next == NextUse::NEVER {
            return false;
        }
        self.heat.look_out_of(self.node);
        let heat = self.heat.outlook(self.node, step).of(self.cx.liveness.column[value], next);
        let is_free = self.registers.resident[port.bank].len() + self.unwanted[port.bank] + 1
            < self.cx.fixed(step).room[port.bank];
        let is_cheaper = |&(_, cost): &(Value, f32)| cost < heat - KEEP_HEAT;
        heat > KEEP_HEAT && (is_free || self.offers(step, port.bank, 1).iter().any(is_cheaper))
    }
}

pub(super) type Offers = SmallVec<[(Value, f32); 32]>;

/// Among equals, the oldest value goes first.
pub(super) fn take_cheapest(offers: &mut Offers) -> Option<(Value, f32)> {
    // Costs are never negative, so their bits are in the same order.
    let rank =
        |&(value, cost): &(Value, f32)| u64::from(cost.to_bits()) << 32 | value.index() as u64;
    let (position, _) = offers.iter().enumerate().min_by_key(|(_, offer)| rank(offer))?;
    Some(offers.swap_remove(position))
}
