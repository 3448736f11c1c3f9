//! Does the moves of a parallel move one after another.
//!
//! A move is ready once nothing still reads its destination. What remains after all ready moves is
//! cycles, which are done by exchanges or through a free register, whichever is cheaper, and else
//! through a scratch slot. A move from memory to memory borrows a register if none is free, so nothing here can fail
//! for want of one.

use core::cmp::Reverse;

use smallvec::SmallVec;

use super::list::Transfer;
use crate::Error;
use crate::engine::analyse::{Context, variants};
use crate::engine::assign::{Move, Place, Source};
use crate::engine::collections::{Refill, UnitSet};
use crate::engine::machine::FormKind;
use crate::ir::{Slot, SlotId};
use crate::prelude::*;
use crate::tables::{BankId, Unit};

/// With how many others a reload, or a move in a cycle, is compared. The bound keeps wide moves linear.
const LOOK_BACK: usize = 16;

/// The position of each move among the pending ones, with its destination and its source.
type Cycle = SmallVec<[(usize, [Unit; 2]); 8]>;

/// The state around a parallel move.
#[derive(Clone, Copy, Debug)]
pub(super) struct Surroundings<'a> {
    /// The units that matter before or after it.
    pub busy: UnitSet,
    /// Those among them that hold the input's physical registers.
    pub pinned: &'a UnitSet,
    pub flags_live: bool,
}

#[derive(Debug, Default)]
pub(super) struct Sequencer {
    /// The function's slots; scratch slots are added at the end.
    pub slots: Vec<Slot>,
    /// The sequence so far.
    pub out: Vec<Transfer>,
    /// The units that can be used in passing at no cost in saves.
    cheap: UnitSet,
    /// Slots that hold a value during a cycle (0) or a borrowed register (1).
    scratch_slots: Vec<(usize, SlotId)>,
    pending: Vec<Move>,
    /// Derived values come last, and so do further copies of what has just been reloaded.
    last: Vec<Move>,
    ready: Vec<usize>,
    /// For each unit and then each slot. It is blank between parallel moves.
    uses: Vec<Uses>,
    unit_count: usize,
}

/// How many pending moves read a place, and which one writes it.
#[derive(Clone, Copy, Debug, Default)]
struct Uses {
    readers: u32,
    writer: Option<u32>,
}

/// Among tuples, reloads are kept in a row so that they can become one.
fn is_from_slot(next: &Move) -> bool {
    matches!(next.from, Source::Place(Place::Slot(_)))
}

impl Sequencer {
    pub fn reset(&mut self, cx: &Context, slots: &[Slot], used: &UnitSet) {
        self.slots.refill_from(slots.iter().copied());
        self.cheap = cx.machine.registers.allocatable - (cx.machine.registers.callee_saved - *used);
        self.scratch_slots.clear();
        self.uses.clear();
        self.unit_count = cx.machine.target.unit_count();
    }

    /// Carries out `moves`, which have distinct destinations, as if all at once.
    #[inline]
    pub fn sequence<'a>(
        &mut self,
        cx: &Context,
        moves: &[Move],
        around: impl FnOnce() -> Surroundings<'a>,
    ) -> Result<(), Error> {
        self.out.clear();
        if let [only] = *moves
            && only.names_a_register()
        {
            self.out.push(Transfer::Move(only));
            return Ok(());
        }
        self.sort_out(moves);
        if self.are_independent() {
            if cx.ssa.has_tuples() {
                self.pending.sort_by_key(is_from_slot);
            }
            self.out.extend(self.pending.iter().copied().map(Transfer::Move));
        } else {
            self.run(cx, &around())?;
        }
        self.last.sort_by_key(|next| matches!(next.from, Source::Derived(..)));
        self.out.extend(self.last.iter().copied().map(Transfer::Move));
        Ok(())
    }

    fn sort_out(&mut self, moves: &[Move]) {
        self.pending.clear();
        self.last.clear();
        for &next in moves {
            let is_reload =
                matches!((next.to, next.from), (Place::Register(_), Source::Place(Place::Slot(_))));
            let supplies = |it: &&Move| {
                it.from == next.from && it.bytes >= next.bytes && it.to.register().is_some()
            };
            match self
                .pending
                .iter()
                .rev()
                .take(if is_reload { LOOK_BACK } else { 0 })
                .find(supplies)
            {
                Some(reload) => self.last.push(Move { from: Source::Place(reload.to), ..next }),
                None if matches!(next.from, Source::Derived(..)) => self.last.push(next),
                None => self.pending.push(next),
            }
        }
    }

    /// Whether the pending moves plainly write only registers, and none that they read.
    fn are_independent(&self) -> bool {
        let (bit, mut written, mut read) = (|unit: Unit| 1_u64 << (unit.index() % 64), 0, 0);
        for next in &self.pending {
            let Some(to) = next.to.register() else { return false };
            (written, read) = (written | bit(to), read | next.from.register().map_or(0, bit));
        }
        written & read == 0
    }

    #[inline]
    fn position(&self, place: Place) -> usize {
        match place {
            Place::Register(unit) => unit.index(),
            Place::Slot(slot) => self.unit_count + slot.index(),
        }
    }

    #[inline]
    fn uses(&mut self, place: Place) -> &mut Uses {
        let position = self.position(place);
        &mut self.uses[position]
    }

    #[inline(never)]
    fn run(&mut self, cx: &Context, around: &Surroundings) -> Result<(), Error> {
        self.index(cx.ssa.has_tuples());
        let (mut busy, mut next_in_cycle) = (around.busy, 0);
        loop {
            while let Some(position) = self.ready.pop() {
                self.single(cx, self.pending[position], &busy, around.pinned)?;
                let unblocked = self.retire(position);
                self.ready.extend(unblocked);
            }
            let is_pending =
                |&it: &usize| self.uses[self.position(self.pending[it].to)].writer.is_some();
            let Some(position) = (next_in_cycle..self.pending.len()).find(is_pending) else {
                return Ok(());
            };
            (busy, next_in_cycle) = (around.busy, position);
            let cycle = self.cycle_of_registers(position);
            if !cycle.is_some_and(|it| self.read_a_copy(cx, &it) || self.rotate(cx, &it, around)) {
                self.open_cycle(cx, position, &mut busy, around.pinned)?;
            }
        }
    }

    fn index(&mut self, groups_reloads: bool) {
        self.uses.resize(self.unit_count + self.slots.len(), Uses::default());
        for position in 0..self.pending.len() {
            self.uses(self.pending[position].to).writer = Some(position as u32);
            if let Source::Place(from) = self.pending[position].from {
                self.uses(from).readers += 1;
            }
        }
        let mut ready = core::mem::take(&mut self.ready);
        ready.refill_from(
            (0..self.pending.len())
                .filter(|&it| self.uses[self.position(self.pending[it].to)].readers == 0),
        );
        // Slots are written first, while the registers that are about to be written can help.
        ready.sort_unstable_by_key(|&it| {
            let next = &self.pending[it];
            (matches!(next.to, Place::Slot(_)), groups_reloads && is_from_slot(next), Reverse(it))
        });
        self.ready = ready;
    }

    /// Marks a move as done. Returns the move that this makes ready.
    fn retire(&mut self, position: usize) -> Option<usize> {
        self.uses(self.pending[position].to).writer = None;
        self.stop_reading(self.pending[position].from)
    }

    fn stop_reading(&mut self, source: Source) -> Option<usize> {
        let Source::Place(from) = source else { return None };
        let uses = self.uses(from);
        uses.readers -= 1;
        uses.writer.filter(|_| uses.readers == 0).map(|it| it as usize)
    }

    /// The cycle through a move, if it is all registers.
    fn cycle_of_registers(&self, start: usize) -> Option<Cycle> {
        let (mut cycle, mut position) = (Cycle::new(), start);
        while cycle.is_empty() || position != start {
            let next = &self.pending[position];
            let units = [next.to.register()?, next.from.register()?];
            cycle.push((position, units));
            position = self.uses[units[1]].writer.expect("only cycles are left") as usize;
        }
        Some(cycle)
    }

    /// Opens a cycle at no cost, if a move that is done has copied one of its values.
    fn read_a_copy(&mut self, cx: &Context, cycle: &Cycle) -> bool {
        let bank = self.pending[cycle[0].0].bank;
        let copy_for = |&(position, _): &(usize, [Unit; 2])| {
            let Move { from, bytes, .. } = self.pending[position];
            let mut done = self
                .pending
                .iter()
                .take(LOOK_BACK)
                .filter(|it| it.to.register().is_some_and(|to| self.uses[to].writer.is_none()));
            Some((position, done.find(|it| it.from == from && it.bytes >= bytes)?.to))
        };
        let is_dear = cx.machine.forms.cost_of_cycle(bank, cycle.len()) > cycle.len();
        let found = cycle.iter().filter(|_| is_dear).find_map(copy_for);
        found.map(|(position, copy)| self.redirect(position, copy)).is_some()
    }

    /// Does a cycle by exchanges, if the bank has them and there is no cheaper way.
    fn rotate(&mut self, cx: &Context, cycle: &Cycle, around: &Surroundings) -> bool {
        let bank = self.pending[cycle[0].0].bank;
        let bytes = cycle.iter().fold(0, |most, &(it, _)| self.pending[it].bytes.max(most));
        let can_swap = |&(_, units): &(usize, [Unit; 2])| {
            cx.machine.forms.find(FormKind::Swap, bank, bytes, units).is_some_and(|swap| {
                let mut opcodes =
                    swap.form.code.iter().map(|code| &cx.machine.target.opcodes[code.opcode]);
                !around.flags_live || opcodes.all(|opcode| opcode.implicit_defs.is_empty())
            })
        };
        let swaps = cx.machine.forms.cost_of_swap(bank).unwrap_or(0) * (cycle.len() - 1);
        if swaps > cycle.len() && self.free_unit(cx, bank, &around.busy).is_some()
            || !cycle.iter().all(can_swap)
        {
            return false;
        }
        self.out.extend(cycle[..cycle.len() - 1].iter().map(|&(_, units)| Transfer::Swap {
            units,
            bank,
            bytes,
        }));
        cycle.iter().for_each(|&(position, _)| _ = self.retire(position));
        true
    }

    /// Sets a move's source aside, which makes the move that overwrites it ready.
    fn open_cycle(
        &mut self,
        cx: &Context,
        position: usize,
        busy: &mut UnitSet,
        pinned: &UnitSet,
    ) -> Result<(), Error> {
        let blocked = self.pending[position];
        let aside = match self.free_unit(cx, blocked.bank, busy) {
            Some(unit) => Place::Register(unit),
            None => Place::Slot(self.scratch_slot(cx, 0, blocked.bank, blocked.bytes)?),
        };
        busy.extend(aside.register());
        self.single(cx, Move { to: aside, ..blocked }, busy, pinned)?;
        self.redirect(position, aside);
        Ok(())
    }

    /// Has a move read its value from another place.
    fn redirect(&mut self, position: usize, place: Place) {
        let old = core::mem::replace(&mut self.pending[position].from, Source::Place(place));
        self.uses(place).readers += 1;
        let unblocked = self.stop_reading(old);
        self.ready.extend(unblocked);
    }

    fn single(
        &mut self,
        cx: &Context,
        next: Move,
        busy: &UnitSet,
        pinned: &UnitSet,
    ) -> Result<(), Error> {
        let (bank, is_direct) =
            (next.bank, |value| variants::direct_store(cx, value, next.bytes).is_some());
        if next.names_a_register() || matches!(next.from, Source::Recipe(value) if is_direct(value))
        {
            self.out.push(Transfer::Move(next));
            return Ok(());
        }
        let free = self.free_unit(cx, bank, busy);
        let borrowed = || {
            cx.machine
                .bank(bank)
                .among(|_| !0)
                .min_by_key(|&it| (pinned.contains(it), !busy.contains(it)))
        };
        let unit = free
            .or_else(borrowed)
            .ok_or_else(|| cx.machine.cannot("copy between slots", bank, next.bytes))?;
        let through = Place::Register(unit);
        let both = [Move { to: through, ..next }, Move { from: Source::Place(through), ..next }];
        if free.is_some() || !busy.contains(unit) && !pinned.contains(unit) {
            self.out.extend(both.map(Transfer::Move));
            return Ok(());
        }
        let bytes = if pinned.contains(unit) {
            cx.machine.forms.widest_spill(bank)
        } else {
            cx.ssa.widest[bank]
        };
        let slot = Place::Slot(self.scratch_slot(cx, 1, bank, bytes)?);
        let [save, restore] = [(slot, through), (through, slot)].map(|(to, from)| Move {
            to,
            from: Source::Place(from),
            bank,
            bytes,
        });
        self.out.extend([save, both[0], both[1], restore].map(Transfer::Move));
        Ok(())
    }

    fn free_unit(&self, cx: &Context, bank: BankId, busy: &UnitSet) -> Option<Unit> {
        let is_doomed =
            |unit: Unit| self.uses[unit].writer.is_some() && self.uses[unit].readers == 0;
        cx.machine
            .bank(bank)
            .among(|_| !0)
            .find(|&it| self.cheap.contains(it) && !busy.contains(it) || is_doomed(it))
    }

    fn scratch_slot(
        &mut self,
        cx: &Context,
        purpose: usize,
        bank: BankId,
        bytes: u8,
    ) -> Result<SlotId, Error> {
        let shape = cx
            .machine
            .slot_for(bank, bytes)
            .ok_or_else(|| cx.machine.cannot("spill", bank, bytes))?;
        let known = self
            .scratch_slots
            .iter()
            .find(|&&(other, slot)| other == purpose && self.slots[slot] == shape);
        Ok(known.map(|&(_, slot)| slot).unwrap_or_else(|| {
            self.scratch_slots.push((purpose, SlotId::new(self.slots.len())));
            self.slots.push(shape);
            self.uses.push(Uses::default());
            SlotId::new(self.slots.len() - 1)
        }))
    }
}
