//! Does the moves of a parallel move one after another.
//!
//! A move is ready once nothing still reads its destination. What remains after all ready moves is
//! cycles, which are done by exchanges or through a free register, whichever is cheaper, and else
//! through a scratch slot. A move from memory to memory borrows a register if none is free, so nothing here can fail
//! for want of one.
//!
//! Where a tuple's lanes had better stay together, moves between neighbouring places form a *row*,
//! which takes each of those steps as a whole.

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

/// The most moves in a row.
const ROW_LANES: usize = 8;

type Row = SmallVec<[Move; ROW_LANES]>;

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
    scratch_slots: Vec<(Scratch, SlotId)>,
    pending: Vec<Move>,
    /// Derived values come last, and so do further copies of what has just been reloaded.
    last: Vec<Move>,
    ready: Vec<usize>,
    /// For each unit and then each slot. It is blank between parallel moves.
    uses: Vec<Uses>,
    unit_count: usize,
}

/// What a scratch slot is for.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Scratch {
    /// It holds what a borrowed register did, and not a value of a cycle.
    is_for_loan: bool,
    lane: usize,
    lanes: usize,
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

/// Where a row of so many lanes could lie so that one access serves it, the most welcome first.
fn bases(cx: &Context, bank: BankId, lanes: usize) -> impl Iterator<Item = Unit> {
    let (units, first) = (cx.machine.bank(bank), cx.machine.target.banks[bank].first.index());
    let fits = move |base: &Unit| {
        (base.index() - first).is_multiple_of(lanes.next_power_of_two())
            && (1..lanes).all(|lane| units.units.contains(base.plus(lane)))
    };
    units.among(|_| !0).filter(fits)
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
                let row = self.row_at(cx, position, |this, next| {
                    this.ready.pop_if(|it| *it == next).is_some()
                });
                self.carry_out(cx, &row, &busy, around.pinned)?;
                for position in position..position + row.len() {
                    let unblocked = self.retire(position);
                    self.unblock(cx, unblocked);
                }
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

    /// A move and those behind it that are its neighbours, for as long as they `may_join`.
    #[inline]
    fn row_at(
        &mut self,
        cx: &Context,
        start: usize,
        mut may_join: impl FnMut(&mut Self, usize) -> bool,
    ) -> Row {
        let mut row = Row::from_slice(&self.pending[start..=start]);
        let most = if cx.machine.forms.spills_plain_tuples[row[0].bank] { ROW_LANES } else { 1 };
        for position in (start..self.pending.len()).take(most).skip(1) {
            let ends = |it: &Move| match it.from {
                Source::Place(from) => Some([from, it.to].map(|it| self.position(it))),
                _ => None,
            };
            let wanted = ends(&row[0]).map(|it| it.map(|it| it + row.len()));
            if wanted.is_none()
                || ends(&self.pending[position]) != wanted
                || self.pending[position].bank != row[0].bank
                || !may_join(self, position)
            {
                break;
            }
            row.push(self.pending[position]);
        }
        row
    }

    /// A lane of a row waits for its turn, so that the others are ready by then.
    #[inline]
    fn unblock(&mut self, cx: &Context, position: Option<usize>) {
        match position {
            Some(it) if cx.machine.forms.spills_plain_tuples[self.pending[it].bank] => {
                self.ready.insert(0, it)
            }
            _ => self.ready.extend(position),
        }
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
        found.map(|(position, copy)| self.redirect(cx, position, copy)).is_some()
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
        if swaps > cycle.len() && self.free_units(cx, bank, 1, &around.busy).is_some()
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

    /// Sets the sources of a row aside, which makes the moves that overwrite them ready.
    fn open_cycle(
        &mut self,
        cx: &Context,
        start: usize,
        busy: &mut UnitSet,
        pinned: &UnitSet,
    ) -> Result<(), Error> {
        let mut row =
            self.row_at(cx, start, |this, next| this.uses(this.pending[next].to).writer.is_some());
        let (lanes, free) = (row.len(), self.free_units(cx, row[0].bank, row.len(), busy));
        for (lane, next) in row.iter_mut().enumerate() {
            let purpose = Scratch { is_for_loan: false, lane, lanes };
            next.to = match free {
                Some(base) => Place::Register(base.plus(lane)),
                None => Place::Slot(self.scratch_slot(cx, purpose, next.bank, next.bytes)?),
            };
            busy.extend(next.to.register());
        }
        self.carry_out(cx, &row, busy, pinned)?;
        (start..).zip(row).for_each(|(position, aside)| self.redirect(cx, position, aside.to));
        Ok(())
    }

    /// Has a move read its value from another place.
    fn redirect(&mut self, cx: &Context, position: usize, place: Place) {
        let old = core::mem::replace(&mut self.pending[position].from, Source::Place(place));
        self.uses(place).readers += 1;
        let unblocked = self.stop_reading(old);
        self.unblock(cx, unblocked);
    }

    fn carry_out(
        &mut self,
        cx: &Context,
        row: &[Move],
        busy: &UnitSet,
        pinned: &UnitSet,
    ) -> Result<(), Error> {
        let (Move { bank, bytes, from, .. }, lanes) = (row[0], row.len());
        let is_direct =
            matches!(from, Source::Recipe(it) if variants::direct_store(cx, it, bytes).is_some());
        if row[0].names_a_register() || is_direct {
            self.out.extend(row.iter().copied().map(Transfer::Move));
            return Ok(());
        }
        let free = self.free_units(cx, bank, lanes, busy);
        let borrowed =
            || bases(cx, bank, lanes).min_by_key(|&it| (pinned.contains(it), !busy.contains(it)));
        let Some(base) = free.or_else(borrowed) else {
            return match row {
                [_] => Err(cx.machine.cannot("copy between slots", bank, bytes)),
                _ => row.chunks(1).try_for_each(|it| self.carry_out(cx, it, busy, pinned)),
            };
        };
        let units = (0..lanes).map(|lane| base.plus(lane));
        let mut loans = Row::new();
        let is_borrowed = |unit| free.is_none() && (busy.contains(unit) || pinned.contains(unit));
        for (lane, unit) in units.clone().enumerate().filter(|&(_, it)| is_borrowed(it)) {
            let bytes = if pinned.contains(unit) {
                cx.machine.forms.widest_spill(bank)
            } else {
                cx.ssa.widest[bank]
            };
            let slot =
                self.scratch_slot(cx, Scratch { is_for_loan: true, lane, lanes }, bank, bytes)?;
            loans.push(Move {
                to: Place::Slot(slot),
                from: Source::Place(Place::Register(unit)),
                bank,
                bytes,
            });
        }
        let through = || row.iter().zip(units.clone().map(Place::Register));
        let loads = through().map(|(&next, to)| Move { to, ..next });
        let stores = through().map(|(&next, from)| Move { from: Source::Place(from), ..next });
        let returns = loans.iter().filter_map(|it| {
            Some(Move {
                to: Place::Register(it.from.register()?),
                from: Source::Place(it.to),
                ..*it
            })
        });
        self.out.extend(
            loans.iter().copied().chain(loads).chain(stores).chain(returns).map(Transfer::Move),
        );
        Ok(())
    }

    /// The first of so many free units in a row.
    fn free_units(&self, cx: &Context, bank: BankId, lanes: usize, busy: &UnitSet) -> Option<Unit> {
        let is_doomed =
            |unit: Unit| self.uses[unit].writer.is_some() && self.uses[unit].readers == 0;
        let is_free =
            |unit: Unit| self.cheap.contains(unit) && !busy.contains(unit) || is_doomed(unit);
        bases(cx, bank, lanes).find(|base| (0..lanes).all(|lane| is_free(base.plus(lane))))
    }

    fn scratch_slot(
        &mut self,
        cx: &Context,
        purpose: Scratch,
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
