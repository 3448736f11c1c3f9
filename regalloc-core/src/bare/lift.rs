//! Reads locations and edits off the engine's events.

use core::cmp::Reverse;

use super::RegSet;
use super::allocation::{self, Allocation, Edit, Location, Point};
use super::function::Function;
use super::lower::{Lowered, Site, exchanged};
use super::machine::Tables;
use super::opcodes::{FIND, GOTO, STASH, is_callers};
use crate::Error;
use crate::engine::{Event, Events, Located, Move, Place, Source, Transfer};
use crate::ir::{BlockId, InstId, Operand, Register, SlotId, Span};
use crate::prelude::*;
use crate::tables::Unit;

/// The memory that lifting works in.
#[derive(Debug, Default)]
pub(super) struct LiftBuffers {
    /// For each block. Empty if no edge has a stub.
    entries: Vec<Entries>,
    /// For each slot, how often it has been named, and in the end its offset.
    namings: Vec<u32>,
    /// The slots that stand for homes, and their offsets.
    homes: Vec<(SlotId, u32)>,
    /// The slots that have been named, as they lie in the frame.
    order: Vec<usize>,
}

/// The ways into a block.
#[derive(Clone, Copy, Debug, Default)]
struct Entries {
    count: u32,
    /// The stub on the last of them, if it has one.
    stub: Option<BlockId>,
}

pub(super) fn lift(
    machine: &'static Tables,
    input: &Function,
    lowered: &Lowered,
    events: &Events,
    buffers: &mut LiftBuffers,
    out: &mut Allocation,
) {
    out.insts.clear();
    out.insts.resize(input.insts.len(), None);
    out.locations.clear();
    out.edits.clear();
    out.places.clear();
    out.locating.clear();
    out.whereabouts.clear();
    out.callee_saved = machine.callee_saved;
    out.clobbered = input.clobbers.iter().fold(RegSet::EMPTY, |all, &it| all | it);
    let LiftBuffers { entries, namings, homes, order } = buffers;
    homes.clear();
    count_entries(input, lowered, events, entries);
    namings.clear();
    namings.resize(events.slots().len(), 0);
    let mut lifter = Lifter { machine, input, lowered, events, namings, homes, unplaced: 0, out };
    (0..input.blocks.len()).for_each(|block| lifter.block(BlockId::new(block), entries));
    lifter.lay_out_frame(order);
}

fn count_entries(input: &Function, lowered: &Lowered, events: &Events, entries: &mut Vec<Entries>) {
    entries.clear();
    if lowered.function.blocks.len() == input.blocks.len() {
        return;
    }
    entries.resize(input.blocks.len(), Entries::default());
    entries[0].count = 1;
    let blocks = (0..input.blocks.len()).map(BlockId::new);
    for from in blocks.filter(|&it| events.can_be_reached(lowered.block_for(it))) {
        let successors = &lowered.function.blocks[lowered.block_for(from)].successors;
        for (edge, first) in input.edges_of(from).iter().zip(successors) {
            entries[edge.to].count += 1;
            entries[edge.to].stub =
                Some(first.block).filter(|&it| it != lowered.block_for(edge.to));
        }
    }
}

/// Where the operand at this position among the lowered function's is.
#[inline(always)]
fn location(machine: &Tables, events: &Events, position: usize, operand: &Operand) -> Location {
    let unit = match operand {
        Operand::Reg(operand) => match operand.reg {
            Register::Virtual(_) => events.unit_of(position),
            Register::Physical(reg) => Unit::new(reg.index()),
        },
        Operand::Imm(offset) => return Location::Stack(*offset as u32),
        _ => unreachable!("lowering puts all other operands last"),
    };
    Location::Reg(machine.regs[unit])
}

struct Lifter<'a> {
    machine: &'static Tables,
    input: &'a Function,
    lowered: &'a Lowered,
    events: &'a Events<'a>,
    /// How often each slot has been named.
    namings: &'a mut [u32],
    homes: &'a mut Vec<(SlotId, u32)>,
    /// The edits from here on wait for the next instruction that is kept.
    unplaced: usize,
    out: &'a mut Allocation,
}

impl Lifter<'_> {
    fn block(&mut self, block: BlockId, entries: &[Entries]) {
        let (input, events, own) = (self.input, self.events, self.lowered.block_for(block));
        if !events.can_be_reached(own) {
            return;
        }
        // A stub on the only way into a block counts as the start of that block.
        let sole_stub =
            |block: BlockId| entries.get(block.index()).filter(|it| it.count == 1)?.stub;
        // Until the next instruction that is kept is known, edits are taken to precede the last.
        let branch = InstId::new(input.blocks[block].insts.range().end - 1);
        self.unplaced = self.out.edits.len();
        for part in sole_stub(block).into_iter().chain([own]) {
            events.in_block(part, |event| self.event(event, Point::Before(branch)));
        }

        let successors = &self.lowered.function.blocks[own].successors;
        if !successors.is_empty() {
            self.out.insts[branch].get_or_insert_default();
        }
        for (position, (edge, first)) in input.edges_of(block).iter().zip(successors).enumerate() {
            let point = Point::Edge(block, position);
            events.on_edge(own, position, |event| self.event(event, point));
            if first.block != self.lowered.block_for(edge.to) && sole_stub(edge.to).is_none() {
                events.in_block(first.block, |event| self.event(event, point));
                events.on_edge(first.block, 0, |event| self.event(event, point));
            }
        }
    }

    #[inline]
    fn event(&mut self, event: Event, point: Point) {
        let edit = match event {
            Event::Inst(inst, slot) if is_callers(self.lowered.function.insts[inst].opcode) => {
                return self.locate(inst, slot);
            }
            Event::Inst(inst, _) => self.copy(inst),
            Event::Transfer(transfer) => self.transfer(transfer),
        };
        self.out.edits.extend(edit.map(|edit| (point, edit)));
    }

    #[inline]
    fn locate(&mut self, inst: InstId, slot: Option<SlotId>) {
        let (site, first) =
            (self.lowered.sites[inst], self.lowered.function.insts[inst].operands.range().start);
        self.out.edits[self.unplaced..]
            .iter_mut()
            .for_each(|edit| edit.0 = Point::Before(site.inst));
        self.unplaced = self.out.edits.len();
        let (start, count) = (self.out.locations.len(), self.input.insts[site.inst].operands.len());
        let operands = self.lowered.function.operands[first..first + count].iter().enumerate();
        let (machine, events) = (self.machine, self.events);
        let locations = operands.map(|(nth, it)| location(machine, events, first + nth, it));
        self.out.locations.extend(locations);
        if let Some(slot) = slot {
            self.out.locations[start] = self.place(Place::Slot(slot));
        }
        if let Some(foldable) = site.operand {
            self.out.locations[start..].swap(0, foldable.into());
        }
        self.out.insts[site.inst] = Some(Span::new(start, start + count));
        if self.input.insts[site.inst].locates {
            self.place_located(inst, site.inst);
        }
    }

    /// The located uses are the last operands of the lowered instruction.
    #[cold]
    fn place_located(&mut self, lowered: InstId, inst: InstId) {
        let (end, start) =
            (self.lowered.function.insts[lowered].operands.range().end, self.out.places.len());
        for operand in end - self.input.located_by(inst).len()..end {
            let place = match self.events.located(operand) {
                Located::Unit(unit) => allocation::Place::In(self.place(Place::Register(unit))),
                Located::Slot(slot) => allocation::Place::In(self.place(Place::Slot(slot))),
                Located::Constant(it) => allocation::Place::Constant(self.lowered.sites[it].inst),
                Located::Nowhere => unreachable!("every use is defined"),
            };
            self.out.places.push(place);
        }
        self.out.locating.push((inst, Span::new(start, self.out.places.len())));
    }

    /// One of the instructions that lowering added.
    fn copy(&mut self, inst: InstId) -> Option<Edit> {
        let inst = self.lowered.function.insts[inst];
        let first = Some(inst.operands.range().start).filter(|_| inst.opcode != Some(GOTO))?;
        let operands = &self.lowered.function.operands;
        if inst.opcode == Some(FIND) {
            let (Located::Slot(slot), Operand::Imm(offset)) =
                (self.events.located(first), operands[first + 2])
            else {
                unreachable!("a root is in a slot")
            };
            self.homes.push((slot, offset as u32));
            return None;
        }
        let [own, other] =
            [first, first + 1].map(|at| location(self.machine, self.events, at, &operands[at]));
        let Location::Reg(reg) = own else { unreachable!("a register comes first") };
        let bank = self.machine.target.regs[self.machine.id_of(reg)?].bank;
        let (from, to) = if inst.opcode == Some(STASH) { (own, other) } else { (other, own) };
        (from != to).then_some(Edit::Move { from, to, bank })
    }

    fn transfer(&mut self, transfer: Transfer) -> Option<Edit> {
        match transfer {
            Transfer::Move(Move { to, from: Source::Place(from), bank, .. }) => {
                Some(Edit::Move { from: self.place(from), to: self.place(to), bank })
            }
            Transfer::Move(Move {
                to: Place::Register(unit), from: Source::Recipe(value), ..
            }) => {
                let inst = self.lowered.sites[self.events.repeated(value)].inst;
                Some(Edit::Repeat { inst, to: self.machine.regs[unit] })
            }
            _ if transfer.is_mark() => None,
            _ => unreachable!("the machine has no form for {transfer:?}"),
        }
    }

    /// Until the frame is laid out, a slot goes by its number, counted from the operands' end.
    #[inline]
    fn place(&mut self, place: Place) -> Location {
        match place {
            Place::Register(unit) => Location::Reg(self.machine.regs[unit]),
            Place::Slot(slot) => {
                self.namings[slot] += 1;
                Location::Stack(self.lowered.operand_area + slot.index() as u32)
            }
        }
    }

    /// The slots that are named most often come first, since small offsets have short encodings.
    fn lay_out_frame(self, order: &mut Vec<usize>) {
        let Self {
            namings, homes, out, events, lowered: &Lowered { operand_area: start, .. }, ..
        } = self;
        homes.iter().for_each(|&(slot, _)| namings[slot] = 0);
        order.clear();
        order.extend((0..namings.len()).filter(|&slot| namings[slot] > 0));
        order.sort_unstable_by_key(|&slot| (Reverse(namings[slot]), slot));
        let offsets = namings;
        out.frame_bytes = start;
        for &slot in &*order {
            let bytes = events.slots()[slot].bytes.into();
            offsets[slot] = out.frame_bytes.next_multiple_of(bytes);
            out.frame_bytes = offsets[slot] + bytes;
        }
        homes.iter().for_each(|&(slot, offset)| offsets[slot] = offset);
        let settle = |location: &mut Location| match location {
            Location::Stack(offset) if *offset >= start => {
                *offset = offsets[(*offset - start) as usize]
            }
            _ => {}
        };
        if !order.is_empty() || !homes.is_empty() {
            out.locations.iter_mut().for_each(settle);
            for place in &mut out.places {
                if let allocation::Place::In(location) = place {
                    settle(location);
                }
            }
            for (_, edit) in &mut out.edits {
                if let Edit::Move { from, to, .. } = edit {
                    [from, to].into_iter().for_each(settle);
                }
            }
        }
    }
}

/// Puts an error of the engine's in the caller's terms.
#[cold]
pub(super) fn relocate(input: &Function, lowered: &Lowered, error: Error) -> Error {
    let block = error.block.map(|it| if it == lowered.first_block { BlockId::new(0) } else { it });
    let block = block.filter(|block| block.index() < input.blocks.len());
    let Some(id) = error.inst else { return Error { block, ..error } };
    let Site { inst, operand } = lowered.sites[id];
    if let Some(position) = error.operand.and_then(|it| lowered.function.rank_of_located(id, it)) {
        return Error { block, inst: Some(inst), ..error }.of_located(position);
    }
    let operand = match is_callers(lowered.function.insts[id].opcode) {
        true => error.operand.map(|position| exchanged(position, operand)),
        false => operand.map(usize::from),
    };
    let operand = operand.filter(|&position| position < input.operands_of(inst).len());
    Error { block, inst: Some(inst), operand, ..error }
}
