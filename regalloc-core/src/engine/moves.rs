//! Parallel moves, and how to do them one after another.
//!
//! A move is ready once nothing still reads its destination. What remains after all ready moves is
//! cycles, which are broken by an exchange, else through a free register, else through a scratch
//! slot. A move from memory to memory borrows a register if none is free, so nothing here can fail
//! for want of one.

use smallvec::SmallVec;

use super::context::Context;
use super::liveness::Crossing;
use super::machine::FormKind;
use super::slots::{Slots, no_form, slot_for};
use super::spill::Plan;
use super::ssa::{MAX_INGREDIENTS, Value};
use super::unit_set::UnitSet;
use crate::Error;
use crate::ir::{Slot, SlotId};
use crate::prelude::*;
use crate::tables::{BankId, Unit};

/// How many earlier moves a reload is compared with. The bound keeps wide moves linear.
const LOOK_BACK: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Unit(Unit),
    Slot(SlotId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Place(Place),
    Recipe(Value),
    /// The value's def is repeated after all other moves, with its ingredients in these units.
    Derived(Value, [Unit; MAX_INGREDIENTS]),
    Undefined,
}

impl Place {
    #[inline]
    pub fn unit(self) -> Option<Unit> {
        match self {
            Self::Unit(unit) => Some(unit),
            Self::Slot(_) => None,
        }
    }
}

impl Source {
    /// `unit_of` finds each of the value's ingredients once the other moves are done.
    pub fn derived(cx: &Context, value: Value, unit_of: impl Fn(Value) -> Option<Unit>) -> Self {
        let mut units = cx.ssa.ingredients(value).map(unit_of);
        let mut next = || units.next().map(|unit| unit.expect("an ingredient is in a register"));
        let first = next().unwrap_or_default();
        Self::Derived(value, [first, next().unwrap_or(first)])
    }

    #[inline]
    pub fn unit(self) -> Option<Unit> {
        match self {
            Self::Place(place) => place.unit(),
            _ => None,
        }
    }

    pub fn reads(self, unit: Unit) -> bool {
        self.unit() == Some(unit)
            || matches!(self, Self::Derived(_, units) if units.contains(&unit))
    }

    /// Where to get a value that is in `unit`, or in no register.
    #[inline]
    pub fn of(cx: &Context, slots: &Slots, value: Value, unit: Option<Unit>) -> Self {
        match (unit, slots.of(value)) {
            _ if !value.is_defined() => Self::Undefined,
            (Some(unit), _) => Self::Place(Place::Unit(unit)),
            (None, Some(slot)) => Self::Place(Place::Slot(slot)),
            (None, None) => {
                assert!(cx.ssa.values[value].recipe.is_some(), "a live value is nowhere");
                Self::Recipe(value)
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    pub to: Place,
    pub from: Source,
    pub bank: BankId,
    pub bytes: u8,
}

impl Move {
    /// Any other needs a register to go through, unless it stores a constant as such.
    #[inline]
    pub fn names_a_unit(&self) -> bool {
        self.to.unit().or(self.from.unit()).is_some()
    }

    /// The move that fills a phi's slot on an edge, unless its input has the same slot.
    #[inline]
    pub fn into_phi_slot(
        cx: &Context,
        plan: &Plan,
        slots: &Slots,
        crossing: Crossing,
        unit: Option<Unit>,
    ) -> Option<Self> {
        let (Crossing { source, value, column, .. }, phi) =
            (crossing, &cx.ssa.values[crossing.value]);
        if source == value || !source.is_defined() || !plan.at_entry(phi.node, column).in_slot {
            return None;
        }
        let to = slots.of(value).filter(|&slot| Some(slot) != slots.of(source))?;
        // A constant that can be stored as such may need no register at all.
        let unit = unit.filter(|_| cx.direct_store(source, phi.width).is_none());
        let from = Source::of(cx, slots, source, unit);
        Some(Self { to: Place::Slot(to), from, bank: phi.bank, bytes: phi.width })
    }
}

/// What one form can do.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Transfer {
    /// At least one end is a unit, unless a constant is stored as such.
    Move(Move),
    Swap {
        units: [Unit; 2],
        bank: BankId,
        bytes: u8,
    },
}

impl Transfer {
    pub fn bank(&self) -> BankId {
        match *self {
            Self::Move(Move { bank, .. }) | Self::Swap { bank, .. } => bank,
        }
    }

    /// Marking a register as undefined takes no instruction.
    pub fn is_mark(&self) -> bool {
        matches!(self, Self::Move(Move { from: Source::Undefined, .. }))
    }
}

/// The state around a parallel move.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Surroundings<'a> {
    /// The units that matter before or after it.
    pub busy: &'a UnitSet,
    /// Those among them that hold the input's physical registers.
    pub pinned: &'a UnitSet,
    pub flags_live: bool,
}

pub(crate) struct Sequencer<'a> {
    cx: &'a Context<'a>,
    /// The function's slots; scratch slots are added at the end.
    pub slots: Vec<Slot>,
    /// The units that can be used in passing at no cost in saves.
    cheap: UnitSet,
    /// Slots that hold a value during a cycle (0) or a borrowed register (1).
    scratch_slots: Vec<(usize, SlotId)>,
    pending: Vec<Move>,
    /// How many pending moves read each place, and which one writes it.
    readers: FxHashMap<Place, usize>,
    writer: FxHashMap<Place, usize>,
}

impl<'a> Sequencer<'a> {
    pub fn new(cx: &'a Context<'a>, slots: &Slots, used: &UnitSet) -> Self {
        let registers = &cx.machine.registers;
        Self {
            cx,
            slots: slots.slots.clone(),
            cheap: registers.allocatable - (registers.callee_saved - *used),
            scratch_slots: Vec::new(),
            pending: Vec::new(),
            readers: FxHashMap::default(),
            writer: FxHashMap::default(),
        }
    }

    /// Carries out `moves`, which have distinct destinations, as if all at once.
    pub fn sequence(
        &mut self,
        moves: &[Move],
        around: Surroundings,
        out: &mut impl FnMut(Transfer),
    ) -> Result<(), Error> {
        if let &[only] = moves {
            return self.single(only, around.busy, around.pinned, out);
        }
        // Derived values come last, and so do further copies of what has just been reloaded.
        let mut last = SmallVec::<[Move; 2]>::new();
        self.pending.clear();
        for &next in moves {
            let is_reload =
                matches!((next.to, next.from), (Place::Unit(_), Source::Place(Place::Slot(_))));
            let supplies = |it: &&Move| {
                it.from == next.from && it.bytes >= next.bytes && it.to.unit().is_some()
            };
            match self
                .pending
                .iter()
                .rev()
                .take(if is_reload { LOOK_BACK } else { 0 })
                .find(supplies)
            {
                Some(reload) => last.push(Move { from: Source::Place(reload.to), ..next }),
                None if matches!(next.from, Source::Derived(..)) => last.push(next),
                None => self.pending.push(next),
            }
        }
        self.index();
        self.run(around, out)?;
        last.sort_by_key(|next| matches!(next.from, Source::Derived(..)));
        last.into_iter().map(Transfer::Move).for_each(out);
        Ok(())
    }

    fn run(&mut self, around: Surroundings, out: &mut impl FnMut(Transfer)) -> Result<(), Error> {
        let (mut busy, moves, count) = (*around.busy, &self.pending, self.pending.len());
        let mut ready: Vec<usize> = (0..count).filter(|&m| !self.is_read(moves[m].to)).collect();
        // Slots are written first, while the registers that are about to be written can help.
        ready.sort_by_key(|&m| (matches!(moves[m].to, Place::Slot(_)), core::cmp::Reverse(m)));
        let mut next_in_cycle = 0;
        loop {
            while let Some(position) = ready.pop() {
                let next = self.pending[position];
                self.single(next, &busy, around.pinned, out)?;
                ready.extend(self.retire(position));
            }
            busy = *around.busy;
            let is_pending = |m: &usize| self.writer.contains_key(&self.pending[*m].to);
            let Some(position) = (next_in_cycle..count).find(is_pending) else {
                return Ok(());
            };
            next_in_cycle = position;
            if !self.rotate(position, around.flags_live, out) {
                ready.extend(self.open_cycle(position, &mut busy, around.pinned, out)?);
            }
        }
    }

    fn index(&mut self) {
        self.readers.clear();
        for (position, next) in self.pending.iter().enumerate() {
            self.writer.insert(next.to, position);
            if let Source::Place(from) = next.from {
                *self.readers.entry(from).or_default() += 1;
            }
        }
    }

    fn is_read(&self, place: Place) -> bool {
        self.readers.get(&place).is_some_and(|&count| count > 0)
    }

    /// Marks a move as done. Returns the move that this makes ready.
    fn retire(&mut self, position: usize) -> Option<usize> {
        self.writer.remove(&self.pending[position].to);
        self.stop_reading(self.pending[position].from)
    }

    fn stop_reading(&mut self, source: Source) -> Option<usize> {
        let Source::Place(from) = source else { return None };
        let readers = self.readers.get_mut(&from)?;
        *readers -= 1;
        self.writer.get(&from).copied().filter(|_| *readers == 0)
    }

    /// Does the cycle through a move by exchanges, if it is all registers and the bank has them.
    fn rotate(&mut self, start: usize, flags_live: bool, out: &mut impl FnMut(Transfer)) -> bool {
        let (mut cycle, mut position) = (Vec::new(), start);
        while cycle.is_empty() || position != start {
            let Move { to: Place::Unit(to), from: Source::Place(from @ Place::Unit(unit)), .. } =
                self.pending[position]
            else {
                return false;
            };
            cycle.push((position, [to, unit]));
            position = self.writer[&from];
        }
        let bank = self.pending[start].bank;
        let bytes = cycle.iter().map(|&(m, _)| self.pending[m].bytes).max().unwrap_or(0);
        let machine = self.cx.machine;
        let can_swap = |&(_, units): &(usize, [Unit; 2])| {
            machine.forms.find(FormKind::Swap, bank, bytes, units).is_some_and(|swap| {
                let mut opcodes =
                    swap.form.code.iter().map(|code| &machine.target.opcodes[code.opcode]);
                !flags_live || opcodes.all(|opcode| opcode.implicit_defs.is_empty())
            })
        };
        if !cycle.iter().all(can_swap) {
            return false;
        }
        cycle[..cycle.len() - 1]
            .iter()
            .for_each(|&(_, units)| out(Transfer::Swap { units, bank, bytes }));
        for (position, _) in cycle {
            self.retire(position);
        }
        true
    }

    /// Sets a move's source aside, which makes the move that overwrites it ready.
    fn open_cycle(
        &mut self,
        position: usize,
        busy: &mut UnitSet,
        pinned: &UnitSet,
        out: &mut impl FnMut(Transfer),
    ) -> Result<Option<usize>, Error> {
        let blocked = self.pending[position];
        let aside = match self.free_unit(blocked.bank, busy) {
            Some(unit) => {
                busy.insert(unit);
                Place::Unit(unit)
            }
            None => Place::Slot(self.scratch_slot(0, blocked.bank, blocked.bytes)?),
        };
        self.single(Move { to: aside, ..blocked }, busy, pinned, out)?;
        self.pending[position].from = Source::Place(aside);
        Ok(self.stop_reading(blocked.from))
    }

    fn single(
        &mut self,
        next: Move,
        busy: &UnitSet,
        pinned: &UnitSet,
        out: &mut impl FnMut(Transfer),
    ) -> Result<(), Error> {
        let is_direct = |value| self.cx.direct_store(value, next.bytes).is_some();
        if next.names_a_unit() || matches!(next.from, Source::Recipe(value) if is_direct(value)) {
            out(Transfer::Move(next));
            return Ok(());
        }
        let through = |unit| {
            let unit = Place::Unit(unit);
            [Move { to: unit, ..next }, Move { from: Source::Place(unit), ..next }]
                .map(Transfer::Move)
        };
        if let Some(unit) = self.free_unit(next.bank, busy) {
            through(unit).into_iter().for_each(out);
            return Ok(());
        }
        let (cx, bank) = (self.cx, next.bank);
        let order = cx.machine.registers.order[bank].iter().copied();
        let borrowed = order.min_by_key(|&unit| (pinned.contains(unit), !busy.contains(unit)));
        let borrowed =
            borrowed.ok_or_else(|| no_form(cx, "copy between slots", bank, next.bytes))?;
        if !busy.contains(borrowed) && !pinned.contains(borrowed) {
            through(borrowed).into_iter().for_each(out);
            return Ok(());
        }
        let bytes = match pinned.contains(borrowed) {
            true => cx.machine.forms.widest_spill(bank),
            false => cx.ssa.widest[bank],
        };
        let (unit, slot) = (Place::Unit(borrowed), Place::Slot(self.scratch_slot(1, bank, bytes)?));
        out(Transfer::Move(Move { to: slot, from: Source::Place(unit), bank, bytes }));
        through(borrowed).into_iter().for_each(&mut *out);
        out(Transfer::Move(Move { to: unit, from: Source::Place(slot), bank, bytes }));
        Ok(())
    }

    fn free_unit(&self, bank: BankId, busy: &UnitSet) -> Option<Unit> {
        let mut order = self.cx.machine.registers.order[bank].iter().copied();
        let is_doomed =
            |unit| self.writer.contains_key(&Place::Unit(unit)) && !self.is_read(Place::Unit(unit));
        order.find(|&unit| self.cheap.contains(unit) && !busy.contains(unit) || is_doomed(unit))
    }

    fn scratch_slot(&mut self, purpose: usize, bank: BankId, bytes: u8) -> Result<SlotId, Error> {
        let shape = slot_for(self.cx, bank, bytes)?;
        let mut known = self.scratch_slots.iter();
        if let Some(&(_, slot)) =
            known.find(|&&(other, slot)| other == purpose && self.slots[slot] == shape)
        {
            return Ok(slot);
        }
        self.scratch_slots.push((purpose, SlotId::new(self.slots.len())));
        self.slots.push(shape);
        Ok(SlotId::new(self.slots.len() - 1))
    }
}
