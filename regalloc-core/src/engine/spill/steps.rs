//! Takes the spiller through one step: loads, folds or derives what it reads, and evicts until it
//! fits.
//!
//! A derived value takes the register that its reload would have, so pressure is as it was. One
//! that is derived wherever it is missed is never stored.

use core::ops::Range;

use super::costs::{Candidate, Costs};
use super::crowding::Crowding;
use super::folds::{load_form, update_form};
use super::notes::{Fate, Note, NoteKind, Notes, Supply};
use super::register_set::{LastRead, RegisterSet, State};
use crate::Error;
use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::Node;
use crate::engine::analyse::liveness::overwrites;
use crate::engine::analyse::ssa::{
    Lane, NextUse, Port, PortId, Step, StepFlags, StepId, StepKind, Value, ValueFlags,
};
use crate::engine::collections::Refill;
use crate::engine::machine::FixedId;
use crate::engine::placement::{self, Claims};
use crate::engine::techniques::Technique;
use crate::prelude::*;
use crate::tables::BankId;

/// A value that is still this hot after a use is reloaded rather than folded, if there is room.
const KEEP_HEAT: f32 = 0.5;

#[derive(Debug, Default)]
pub(super) struct Walker {
    pub registers: RegisterSet,
    pub claims: Claims,
    pub costs: Costs,
    pub notes: Notes,
    pub node: Node,
    pub step: StepId,
    /// Some value has lost its register in some pass.
    pub has_evicted: bool,
    /// A result can be sure to get the slot of the value that it replaces.
    pub may_update_slots: bool,
    /// The port that the step reads from a slot.
    folded: Option<PortId>,
    /// The room at the step has been found by a search, which the colourer may have to repeat.
    has_solved: bool,
    /// The lanes whose values were in no register.
    missing: Vec<usize>,
    /// Values that might be evicted, each with what that costs.
    offers: Vec<(Value, f32)>,
}

impl Walker {
    /// The common step finds its operands in registers, and room to spare. Returns false, having
    /// changed nothing, for any other.
    #[inline(always)]
    pub fn fit_freely(&mut self, cx: &Context, step: &Step) -> bool {
        let (lanes, registers) = (&cx.ssa.lanes[step.lanes()], &mut self.registers);
        let (reads, writes) = lanes.split_at(step.read_count.into());
        let has_room = |lane: &Lane, count: usize| {
            registers.members[lane.bank].len() + count + self.costs.saves.unused[lane.bank]
                <= cx.machine.bank(lane.bank).len
        };
        let fits = match step.is(StepFlags::PLAIN) {
            true => writes.first().is_none_or(|it| has_room(it, 1)),
            false => {
                step.fixed == FixedId::NONE
                    && step.kind.executes()
                    && !cx.ssa.locates(step)
                    && lanes.iter().all(|it| has_room(it, lanes.len()))
            }
        };
        if !(fits && reads.iter().all(|it| registers.holds(it.value))) {
            return false;
        }
        for (position, lane) in step.reads().zip(reads).filter(|(_, lane)| !lane.is_idle) {
            if lane.is_last() {
                registers.release(lane.value, lane.bank);
            } else {
                let state = &mut registers.states[lane.value];
                (state.last_read, state.next_use) = (LastRead(position as u32), lane.next_use);
            }
        }
        true
    }

    /// Leaves in registers the values that stay there through the step.
    #[inline(never)]
    pub fn fit(&mut self, cx: &Context, step: &Step) -> Result<(), Error> {
        (self.folded, self.has_solved) = (None, false);
        self.missing.clear();
        if cx.ssa.locates(step) {
            self.read_with_located(cx, step);
        } else if step.read_count > 0 {
            self.read_operands(cx, step);
        }
        if self.folded.is_some_and(|it| cx.ssa.ports[it].is_written()) {
            return Ok(());
        }
        let fixed = cx.fixed(step);
        for &bank in &cx.liveness.banks {
            if fixed.banks[bank].is_truncated {
                self.evict_truncated(cx, bank, fixed.units.kept_bytes);
            }
            let count = self.registers.members[bank].len();
            if count > 0
                && count + step.lanes().len() + self.costs.saves.unused[bank]
                    > fixed.banks[bank].room
            {
                self.make_room(cx, step, bank)?;
            }
        }
        for lane in if self.has_solved { step.reads() } else { 0..0 } {
            self.notes.fates[lane].was_to_survive = self.registers.holds(cx.ssa.lanes[lane].value);
        }
        for position in 0..self.missing.len() {
            if cx.ssa.values[cx.ssa.lanes[self.missing[position]].value].is(ValueFlags::DERIVABLE) {
                self.supply_derivable(cx, step, self.missing[position]);
            }
        }
        Ok(())
    }

    #[inline]
    fn read_operands(&mut self, cx: &Context, step: &Step) {
        let lanes = &cx.ssa.lanes[step.reads()];
        if !lanes.iter().all(|it| self.registers.holds(it.value)) && cx.uses(Technique::Folding) {
            self.choose_fold(cx, step);
        }
        self.read_lanes(cx, step, step.reads());
    }

    #[inline]
    pub fn read_lanes(&mut self, cx: &Context, step: &Step, lanes: Range<usize>) {
        for (position, lane) in
            lanes.clone().zip(&cx.ssa.lanes[lanes]).filter(|(_, lane)| !lane.is_idle)
        {
            let (value, uses) = (lane.value, (LastRead(position as u32), lane.next_use));
            let state = &mut self.registers.states[value];
            (state.last_read, state.next_use) = uses;
            if state.residence.in_register {
                if lane.is_last() {
                    self.registers.release(value, lane.bank);
                }
                continue;
            }
            self.missing.push(position);
            if lane.is_last() || self.notes.fates[position].supply != Supply::Usual {
                self.notes.fates[position].frees = true;
            } else if step.kind == StepKind::Deliver && !is_dear_operand(cx, self.step, lane.bank) {
                // A reload straight into an argument register would need a second one to stay.
                let state = *state;
                self.record_eviction(cx, value, state);
            } else {
                self.registers.admit(value, lane.bank, true, uses);
            }
        }
    }

    #[inline]
    pub fn note_what_lives_through(&mut self, cx: &Context) {
        for &bank in
            cx.liveness.banks.iter().filter(|&&it| overwrites(cx.machine, &cx.ssa, self.step, it))
        {
            let note = |&value| Note { step: self.step, value, event: NoteKind::LivesThrough };
            self.notes.list.extend(self.registers.members[bank].iter().map(note));
        }
    }

    #[inline(always)]
    pub fn define_results(&mut self, cx: &Context, step: &Step) {
        for (position, lane) in
            step.writes().zip(&cx.ssa.lanes[step.writes()]).filter(|(_, it)| !it.is_last())
        {
            if self.notes.fates[position].supply != Supply::Usual {
                continue;
            }
            let in_slot = cx.ssa.values[lane.value].has_recipe();
            self.registers.admit(
                lane.value,
                lane.bank,
                in_slot,
                (LastRead(position as u32), lane.next_use),
            );
        }
    }

    pub fn evict(&mut self, cx: &Context, value: Value) {
        let state = self.registers.release(value, cx.ssa.values[value].bank);
        self.record_eviction(cx, value, state);
    }

    #[inline]
    fn record_eviction(
        &mut self,
        cx: &Context,
        value: Value,
        State { last_read, residence, .. }: State,
    ) {
        // A store that waits for the end of an exclusive access needs the register until then.
        let is_read = cx.ssa.step(self.step).reads().contains(&(last_read.0 as usize));
        let last_read =
            if cx.exclusive.is_absent() || is_read { last_read } else { LastRead::HIDDEN };
        match last_read {
            LastRead::NONE => {
                self.notes.unread.insert(self.node.index(), cx.ssa.values[value].column)
            }
            LastRead::HIDDEN => {}
            LastRead(lane) => self.notes.fates[lane as usize].frees = true,
        }
        let event = NoteKind::Evicted {
            was_in_slot: residence.in_slot,
            lingers: last_read == LastRead::HIDDEN,
        };
        self.notes.list.push(Note { step: self.step, value, event });
        self.has_evicted = true;
    }

    /// Evicts the values that are too wide for the registers that a call keeps only in part.
    fn evict_truncated(&mut self, cx: &Context, bank: BankId, kept_bytes: u8) {
        let is_wide = |value: &&Value| cx.ssa.values[**value].width > kept_bytes;
        while let Some(&value) = self.registers.members[bank].iter().find(is_wide) {
            self.evict(cx, value);
        }
    }

    #[inline]
    fn make_room(&mut self, cx: &Context, step: &Step, bank: BankId) -> Result<(), Error> {
        let (count, survives) =
            (self.registers.members[bank].len(), |value| self.registers.holds(value));
        if count + self.costs.saves.unused[bank] <= placement::least_room(cx, step, bank, &survives)
        {
            return Ok(());
        }
        let mut room = self.room(cx, step, bank)?;
        if count > room {
            self.gather_offers(cx, bank, room);
        }
        // An operand has a register during the step whatever happens, so evicting it may not help.
        while self.registers.members[bank].len() > room {
            let useful = self.take_cheapest();
            let victim = useful.unwrap_or(self.registers.members[bank][0]);
            let state = self.registers.release(victim, bank);
            if step.reads().contains(&(state.last_read.0 as usize)) {
                let new_room = self.room(cx, step, bank)?;
                if new_room < room && useful.is_some() {
                    self.registers.admit(
                        victim,
                        bank,
                        state.residence.in_slot,
                        (state.last_read, state.next_use),
                    );
                    continue;
                }
                room = new_room;
            }
            self.record_eviction(cx, victim, state);
            if !step.reads().contains(&(state.last_read.0 as usize)) {
                self.evict_rest_of_bundle(cx, step.reads(), victim, state.next_use);
            } else if cx.machine.is_scalable(bank) {
                // The rest of a group would only be in the way, even if the step reads it too.
                self.evict_rest_of_bundle(cx, 0..0, victim, state.next_use);
                room = self.room(cx, step, bank)?;
            }
        }
        Ok(())
    }

    /// Evicts the values that will next be wanted together with a victim, but those last read in `spared`.
    fn evict_rest_of_bundle(
        &mut self,
        cx: &Context,
        spared: Range<usize>,
        victim: Value,
        next_use: NextUse,
    ) {
        let Some(bundle) = self.costs.bundles.of(victim) else { return };
        for position in (0..self.offers.len()).rev() {
            let (value, state) =
                (self.offers[position].0, self.registers.states[self.offers[position].0]);
            if (self.costs.bundles.of(value), state.next_use) == (Some(bundle), next_use)
                && !spared.contains(&(state.last_read.0 as usize))
            {
                self.offers.swap_remove(position);
                self.evict(cx, value);
            }
        }
    }

    /// Evicts values that are not to be `spared`, until only so many of them are left in `bank`.
    pub fn thin_out(
        &mut self,
        cx: &Context,
        bank: BankId,
        spared: impl Fn(Value) -> bool,
        staying: usize,
    ) {
        let others = self.registers.members[bank].iter().filter(|&&it| !spared(it)).count();
        if others > staying {
            self.gather_offers(cx, bank, staying);
            self.offers.retain(|&(value, _)| !spared(value));
            for _ in staying..others {
                self.take_cheapest().into_iter().for_each(|victim| self.evict(cx, victim));
            }
        }
    }

    /// How many values of `bank` should stay in registers through the step.
    fn room(&mut self, cx: &Context, step: &Step, bank: BankId) -> Result<usize, Error> {
        let survives = |value: Value| self.registers.holds(value);
        let room = match placement::plain_room(cx, step, self.folded, bank, &survives) {
            Some(room) => room,
            None => {
                self.has_solved = true;
                placement::solve(cx, &mut self.claims, step, self.folded, &survives)?;
                placement::room(cx, &self.claims, step, bank, &survives)
            }
        };
        let needs_all = cx.exclusive.ahead_of(self.step).is_some()
            && self.registers.members[bank].iter().any(|&it| cannot_be_stored(cx, self.step, it));
        Ok(room.saturating_sub(if needs_all { 0 } else { self.costs.saves.unused[bank] }))
    }

    /// Lists the values of `bank` in registers, with what each costs to evict if any are `staying`.
    fn gather_offers(&mut self, cx: &Context, bank: BankId, staying: usize) {
        let (registers, members) = (&self.registers, self.registers.members[bank].iter());
        if staying == 0 {
            return self.offers.refill_from(members.map(|&value| (value, 0.0)));
        }
        self.costs.heat.look_out_of(cx, self.node);
        if cx.spills_tuples_whole(bank) {
            self.costs.bundles.prepare(cx);
        }
        let (outlook, frequency) =
            (self.costs.heat.outlook(cx, self.node, self.step), cx.cfg.nodes[self.node].frequency);
        let crowding = Crowding::at(cx, (self.node, self.step), bank);
        self.offers.refill_from(members.map(|&value| {
            let State { next_use, residence, .. } = registers.states[value];
            let next_use = cx.ssa.next_need(value, next_use);
            let candidate = Candidate { value, next_use, is_in_slot: residence.in_slot, frequency };
            let cost = self.costs.of_eviction(cx, &outlook, candidate, |it| registers.holds(it));
            (value, cost * next_use.step().map_or(1.0, |next| crowding.factor(cx, next, value)))
        }));
        if cx.exclusive.ahead_of(self.step).is_some() {
            let bound =
                self.offers.iter_mut().filter(|offer| cannot_be_stored(cx, self.step, offer.0));
            bound.for_each(|offer| offer.1 = f32::MAX);
        }
    }

    /// Among equals, the oldest value goes first.
    #[inline]
    fn take_cheapest(&mut self) -> Option<Value> {
        // Costs are never negative, so their bits are in the same order.
        let rank =
            |&(value, cost): &(Value, f32)| u64::from(cost.to_bits()) << 32 | value.index() as u64;
        let (position, _) = self.offers.iter().enumerate().min_by_key(|(_, offer)| rank(offer))?;
        Some(self.offers.swap_remove(position).0)
    }

    /// Picks a use that should read its slot directly, and so needs no register.
    fn choose_fold(&mut self, cx: &Context, step: &Step) {
        for (id, port) in step.ports().map(PortId::new).zip(cx.ssa.ports_of(step)) {
            if let [lane] = &cx.ssa.lanes[port.reads()]
                && !self.registers.holds(lane.value)
                && let Some(form) = load_form(cx, step, id, lane.value)
                && !(self.costs.needs_no_slot(cx, lane.value)
                    && cx.ssa.ingredients(lane.value).all(|it| self.registers.holds(it)))
                && !self.deserves_a_register(cx, step, lane)
            {
                (self.folded, self.notes.fates[port.reads().start].supply) =
                    (Some(id), Supply::Folded(form));
                return;
            }
        }
        if self.may_update_slots {
            self.choose_update(cx, step);
        }
    }

    /// Has a tied step compute in the slot of its one missing value, if registers are short.
    fn choose_update(&mut self, cx: &Context, step: &Step) {
        let ports = step.ports().map(PortId::new).zip(cx.ssa.ports_of(step));
        let mut missing = ports.filter(|(_, it)| !self.registers.holds(cx.ssa.read(it, 0)));
        if let (Some((id, port)), None) = (missing.next(), missing.next())
            && self.registers.members[port.bank].len() + self.costs.saves.unused[port.bank] + 1
                >= cx.machine.bank(port.bank).len
            && let Some(form) = update_form(cx, step, id, cx.ssa.read(port, 0))
        {
            self.notes.fates[port.reads().start].supply = Supply::Folded(form);
            self.notes.fates[port.writes().start] =
                Fate { supply: Supply::Folded(form), frees: true, ..Fate::default() };
            self.notes.list.push(Note {
                step: self.step,
                value: cx.ssa.read(port, 0),
                event: NoteKind::UpdatedInSlot,
            });
            self.folded = Some(id);
        }
    }

    fn deserves_a_register(&mut self, cx: &Context, step: &Step, lane: &Lane) -> bool {
        if lane.is_last() {
            return false;
        }
        self.costs.heat.look_out_of(cx, self.node);
        let heat = self
            .costs
            .heat
            .outlook(cx, self.node, self.step)
            .of(cx.ssa.values[lane.value].column, lane.next_use);
        let taken = self.registers.members[lane.bank].len() + self.costs.saves.unused[lane.bank];
        heat > KEEP_HEAT
            && (taken + 1 < cx.fixed(step).banks[lane.bank].room || {
                self.gather_offers(cx, lane.bank, 1);
                self.offers.iter().any(|&(_, cost)| cost < heat - KEEP_HEAT)
            })
    }

    /// Decides how the step gets a derivable value that was in no register, once its evictions are
    /// known. An ingredient must have been in a register, and either stay there or be read by the
    /// step.
    fn supply_derivable(&mut self, cx: &Context, step: &Step, lane: usize) {
        let (ssa, value) = (&cx.ssa, cx.ssa.lanes[lane].value);
        let is_at_hand = |input: &Port| {
            let ingredient = ssa.read(input, 0);
            let reads_it = |port: &Port| {
                ssa.values_in(port.reads()).eq([ingredient]) && port.bytes >= input.bytes
            };
            !self.missing.iter().any(|&it| ssa.lanes[it].value == ingredient)
                && (self.registers.holds(ingredient) || ssa.ports_of(step).iter().any(reads_it))
        };
        let inputs =
            &ssa.ports_of(ssa.derivation(value))[..ssa.derivation(value).read_count.into()];
        // A root among the ingredients has left its register by then.
        if step.kind == StepKind::Leave
            || ssa.locates(step)
            || self.notes.fates[lane].supply != Supply::Usual
            || !inputs.iter().all(is_at_hand)
        {
            return self.notes.list.push(Note { step: self.step, value, event: NoteKind::Loaded });
        }
        self.notes.fates[lane].supply = Supply::Derived;
        for ingredient in ssa.ingredients(value) {
            let (state, column) =
                (&mut self.registers.states[ingredient], ssa.values[ingredient].column);
            if !step.reads().contains(&(state.last_read.0 as usize)) {
                state.last_read = LastRead::HIDDEN;
                if column.plane() < cx.liveness.width(self.node) {
                    self.notes.held.insert(self.node.index(), column);
                }
            }
        }
    }
}

/// Whether a value was defined during an exclusive access that is still under way.
fn cannot_be_stored(cx: &Context, step: StepId, value: Value) -> bool {
    let access = cx.exclusive.ahead_of(step);
    access.is_some() && cx.exclusive.at_def(&cx.ssa, value) == access
}

/// Whether a step delivers to an ordinary instruction, as it does a mask, what would be dear to reload
/// for the next one: a scalable slot's address must be worked out.
fn is_dear_operand(cx: &Context, step: StepId, bank: BankId) -> bool {
    cx.machine.is_scalable(bank) && !cx.ssa.step(step.next()).is(StepFlags::CALL)
}
