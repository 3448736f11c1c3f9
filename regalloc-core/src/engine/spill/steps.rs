//! Takes the spiller through one step: loads or folds what it reads, and evicts until it fits.

use smallvec::SmallVec;

use super::{Folded, Residence, Spiller};
use crate::engine::liveness::NextUse;
use crate::engine::machine::FixedId;
use crate::engine::placement::plain_room;
use crate::engine::ssa::{Port, PortId, StepId, StepKind, Value};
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
        let (ssa, info) = (self.cx.ssa, self.cx.ssa.step(step));
        let ports = ssa.ports_of(step);
        if info.fixed != FixedId::NONE || ports.is_empty() {
            return info.fixed == FixedId::NONE;
        }
        let (room, mut lanes) = (&self.cx.machine.fixed[FixedId::NONE].room, 0);
        let is_easy = |port: &Port| {
            lanes += port.lane_count();
            self.resident[port.bank].len() + lanes + self.unwanted[port.bank] <= room[port.bank]
                && ssa.reads(port).iter().all(|&value| self.residence[value].in_register)
        };
        if !ports.iter().all(is_easy) {
            return false;
        }
        for port in ports {
            for (lane, value) in ssa.defined(port.reads.range()) {
                self.next_use[value] = self.cx.liveness.next_use[lane];
                if self.next_use[value] == NextUse::NEVER && self.residence[value].in_register {
                    self.release(value);
                }
            }
        }
        true
    }

    pub(super) fn step(&mut self, step: StepId) -> Result<(), Error> {
        let cx = self.cx;
        let may_fold = self.is_short_of_registers && cx.uses(Technique::Folding);
        let folded = may_fold.then(|| self.choose_fold(step)).flatten();
        self.plan.folds[step] = folded;
        let folded = folded.map(|folded| folded.port);
        self.read_operands(step, folded);
        self.evict_truncated(step);
        let (ports, fixed) = (cx.ssa.ports_of(step), cx.fixed(step));
        let lanes: usize = ports.iter().map(Port::lane_count).sum();
        for bank in cx.machine.registers.bank_ids() {
            let resident = self.resident[bank].len();
            if resident > 0 && resident + lanes + self.unwanted[bank] > fixed.room[bank] {
                self.make_room(step, folded, bank)?;
            }
        }
        self.supply_missing(step, folded);
        Ok(())
    }

    /// Leaves in `resident` the values that would be in registers after the step, results aside.
    fn read_operands(&mut self, step: StepId, folded: Option<PortId>) {
        let (ssa, liveness) = (&self.cx.ssa, &self.cx.liveness);
        let delivers = ssa.step(step).kind == StepKind::Deliver;
        for port in ssa.port_ids(step) {
            for (lane, value) in ssa.defined(ssa.ports[port].reads.range()) {
                self.next_use[value] = liveness.next_use[lane];
                let (was_resident, dies) =
                    (self.residence[value].in_register, self.next_use[value] == NextUse::NEVER);
                if !was_resident
                    && !self.missing.contains(&value)
                    && !self.has_been_read(step, lane)
                {
                    self.missing.push(value);
                }
                if was_resident && dies {
                    self.release(value);
                } else if !was_resident && !dies && Some(port) != folded {
                    // A reload straight into an argument register would need a second one to stay.
                    if delivers { self.plan.evicted.push(value) } else { self.admit(value) }
                }
            }
        }
    }

    /// Whether an earlier lane of the step reads the same value.
    fn has_been_read(&self, step: StepId, lane: usize) -> bool {
        let ssa = self.cx.ssa;
        let lanes = ssa.ports_of(step).iter().flat_map(|port| port.reads.range());
        lanes.take_while(|&other| other != lane).any(|other| ssa.lanes[other] == ssa.lanes[lane])
    }

    #[inline]
    pub(super) fn finish_step(&mut self, step: StepId) {
        let cx = self.cx;
        let info = cx.ssa.step(step);
        if info.kind == StepKind::Deliver
            || info.fixed != FixedId::NONE && !cx.fixed(step).written.items.is_empty()
        {
            self.resident
                .iter()
                .for_each(|values| self.plan.crossing.items.extend_from_slice(values));
        }
        self.plan.crossing.close();
        self.plan.evicted.close();
        for port in cx.ssa.ports_of(step) {
            for lane in port.writes.range() {
                let (value, next) = (cx.ssa.lanes[lane], cx.liveness.next_use[lane]);
                let (in_register, in_slot) =
                    (next != NextUse::NEVER, cx.ssa.values[value].recipe.is_some());
                (self.residence[value], self.next_use[value]) =
                    (Residence { in_register, in_slot }, next);
                if in_register {
                    self.resident[port.bank].push(value);
                }
            }
        }
    }

    pub(super) fn admit(&mut self, value: Value) {
        self.residence[value].in_register = true;
        self.resident[self.cx.ssa.values[value].bank].push(value);
    }

    fn release(&mut self, value: Value) {
        self.residence[value].in_register = false;
        let resident = &mut self.resident[self.cx.ssa.values[value].bank];
        let position = resident.iter().rposition(|&other| other == value);
        resident.swap_remove(position.expect("a value in a register is listed as resident"));
    }

    pub(super) fn evict(&mut self, value: Value) {
        self.release(value);
        self.record_eviction(value);
    }

    fn record_eviction(&mut self, value: Value) {
        self.is_short_of_registers = true;
        self.plan.evicted.push(value);
        if !core::mem::replace(&mut self.residence[value].in_slot, true) {
            self.plan.unsaved.push((value, self.node));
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
                while let Some(&value) = self.resident[bank].iter().find(is_wide) {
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
        let is_read =
            |value| cx.ssa.ports_of(step).iter().any(|port| cx.ssa.reads(port).contains(&value));
        let mut room = self.room(step, folded, bank)?;
        // An operand has a register during the step whatever happens, so evicting it may not help.
        let mut useless = SmallVec::<[Value; 4]>::new();
        while self.resident[bank].len() > room {
            let useful = self.cheapest(step, bank, |value| !useless.contains(&value));
            let victim = useful.map_or(self.resident[bank][0], |(value, _)| value);
            self.release(victim);
            if is_read(victim) {
                let new_room = self.room(step, folded, bank)?;
                if new_room < room && useful.is_some() {
                    self.admit(victim);
                    useless.push(victim);
                    continue;
                }
                room = new_room;
            }
            self.record_eviction(victim);
        }
        Ok(())
    }

    /// How many values of `bank` should stay in registers through the step.
    fn room(&mut self, step: StepId, folded: Option<PortId>, bank: BankId) -> Result<usize, Error> {
        Ok(self.full_room(step, folded, bank)?.saturating_sub(self.unwanted[bank]))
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
        let survives = |value: Value| self.residence[value].in_register;
        if let Some(room) = plain_room(cx, step, folded, bank, &survives) {
            return Ok(room);
        }
        self.claims.solve(cx, step, folded, &survives)?;
        Ok(self.claims.room(cx, step, bank, &survives))
    }

    /// The resident value that costs least to evict among the `eligible`, and that cost.
    pub(super) fn cheapest(
        &mut self,
        step: StepId,
        bank: BankId,
        eligible: impl Fn(Value) -> bool,
    ) -> Option<(Value, f32)> {
        let mut best: Option<(Value, f32)> = None;
        for position in 0..self.resident[bank].len() {
            let value = self.resident[bank][position];
            if eligible(value) {
                let cost = self.eviction_cost(step, value);
                best = best.filter(|&(_, least)| least <= cost).or(Some((value, cost)));
            }
        }
        best
    }

    /// Per execution of this node, and per unit of time for which the register is gained.
    fn eviction_cost(&mut self, step: StepId, value: Value) -> f32 {
        let heat = self.heat.at_step(self.node, step, value, self.next_use[value]);
        if self.cx.ssa.values[value].recipe.is_some() {
            heat * if self.cx.ssa.values[value].masked { MASKED_RECIPE_COST } else { RECIPE_COST }
        } else if self.is_cheap_to_derive(value) {
            heat * RECIPE_COST
        } else if self.residence[value].in_slot {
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
                && !self.residence[value].in_register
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
        let slot = cx.machine.forms.spill_of(info.bank, info.width)?;
        let suits = |fold: &Fold| {
            fold.store.or(fold.tie).is_none()
                && cx.loads_port(cx.inst(step), fold, id)
                && fold.bytes <= info.width
                && fold.align <= slot.align
        };
        cx.opcode(cx.inst(step))?.folds.iter().position(suits).map(|form| form as u8)
    }

    fn deserves_a_register(&mut self, step: StepId, port: &Port, value: Value) -> bool {
        let next = self.cx.liveness.next_use[port.reads.range().start];
        if next == NextUse::NEVER {
            return false;
        }
        let heat = self.heat.at_step(self.node, step, value, next);
        let is_free = self.resident[port.bank].len() + self.unwanted[port.bank] + 1
            < self.cx.fixed(step).room[port.bank];
        heat > KEEP_HEAT
            && (is_free
                || self
                    .cheapest(step, port.bank, |_| true)
                    .is_some_and(|(_, cost)| cost < heat - KEEP_HEAT))
    }
}
