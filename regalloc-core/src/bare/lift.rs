//! Reads locations and edits off the engine's events.

use core::cmp::Reverse;

use super::allocation::{Allocation, Edit, Location, Point};
use super::function::Function;
use super::lower::{Lowered, Site};
use super::machine::Tables;
use super::opcodes::{GOTO, STASH, is_callers};
use super::operands::exchanged;
use crate::Error;
use crate::engine::{Event, Events, Move, Place, Source, Transfer};
use crate::ir::{BlockId, InstId, Operand, Register, SlotId, Span};
use crate::prelude::*;
use crate::tables::Unit;

pub(super) fn lift(
    machine: &'static Tables,
    input: &Function,
    lowered: &Lowered,
    events: &Events,
    out: &mut Allocation,
) {
    out.insts.clear();
    out.insts.resize(input.insts.len(), None);
    out.locations.clear();
    out.edits.clear();
    let sole_stubs = sole_stubs(input, lowered, events);
    let namings = vec![0; events.slots().len()];
    let mut lifter = Lifter { machine, input, lowered, events, namings, unplaced: 0, out };
    (0..input.blocks.len()).for_each(|block| lifter.block(BlockId::new(block), &sole_stubs));
    lifter.lay_out_frame();
}

/// For each block that has just one way in, the stub on that edge. Empty if no edge has one.
fn sole_stubs(input: &Function, lowered: &Lowered, events: &Events) -> Vec<Option<BlockId>> {
    if lowered.function.blocks.len() == input.blocks.len() {
        return Vec::new();
    }
    let mut entries = vec![(0u32, None); input.blocks.len()];
    entries[0].0 = 1;
    for from in (0..input.blocks.len()).map(BlockId::new).filter(|&it| events.can_be_reached(it)) {
        for (edge, first) in
            input.edges_of(from).iter().zip(&lowered.function.blocks[from].successors)
        {
            entries[edge.to] =
                (entries[edge.to].0 + 1, Some(first.block).filter(|&it| it != edge.to));
        }
    }
    entries.into_iter().map(|(count, stub)| stub.filter(|_| count == 1)).collect()
}

struct Lifter<'a> {
    machine: &'static Tables,
    input: &'a Function,
    lowered: &'a Lowered,
    events: &'a Events<'a>,
    /// How often each slot has been named.
    namings: Vec<u32>,
    /// The edits from here on wait for the next instruction that is kept.
    unplaced: usize,
    out: &'a mut Allocation,
}

impl Lifter<'_> {
    fn block(&mut self, block: BlockId, sole_stubs: &[Option<BlockId>]) {
        let (input, events) = (self.input, self.events);
        if !events.can_be_reached(block) {
            return;
        }
        let sole_stub = |block: BlockId| sole_stubs.get(block.index()).copied().flatten();
        // Until the next instruction that is kept is known, edits are taken to precede the last.
        let branch = InstId::new(input.blocks[block].insts.range().end - 1);
        self.unplaced = self.out.edits.len();
        for part in sole_stub(block).into_iter().chain([block]) {
            events.in_block(part, |event| self.event(event, Point::Before(branch)));
        }

        let successors = &self.lowered.function.blocks[block].successors;
        if !successors.is_empty() {
            self.out.insts[branch].get_or_insert_default();
        }
        for (position, (edge, first)) in input.edges_of(block).iter().zip(successors).enumerate() {
            let point = Point::Edge(block, position);
            events.on_edge(block, position, |event| self.event(event, point));
            if first.block != edge.to && sole_stub(edge.to).is_none() {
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
        for operand in first..first + count {
            let location = self.location(operand);
            self.out.locations.push(location);
        }
        if let Some(slot) = slot {
            self.out.locations[start] = self.place(Place::Slot(slot));
        }
        if let Some(foldable) = site.operand {
            self.out.locations[start..].swap(0, foldable.into());
        }
        self.out.insts[site.inst] = Some(Span::new(start, start + count));
    }

    /// One of the instructions that lowering added.
    fn copy(&self, inst: InstId) -> Option<Edit> {
        let inst = self.lowered.function.insts[inst];
        let first = Some(inst.operands.range().start).filter(|_| inst.opcode != Some(GOTO))?;
        let (own, other) = (self.location(first), self.location(first + 1));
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
            Transfer::Move(Move { to: Place::Unit(unit), from: Source::Recipe(value), .. }) => {
                let inst = self.lowered.sites[self.events.repeated(value)].inst;
                Some(Edit::Repeat { inst, to: self.machine.regs[unit] })
            }
            _ if transfer.is_mark() => None,
            _ => unreachable!("the machine has no form for {transfer:?}"),
        }
    }

    #[inline]
    fn location(&self, position: usize) -> Location {
        let unit = match self.lowered.function.operands[position] {
            Operand::Reg(operand) => match operand.reg {
                Register::Virtual(_) => self.events.unit_of(position),
                Register::Physical(reg) => Unit::new(reg.index()),
            },
            Operand::Imm(offset) => return Location::Stack(offset as u32),
            _ => unreachable!("lowering puts all other operands last"),
        };
        Location::Reg(self.machine.regs[unit])
    }

    /// Until the frame is laid out, a slot goes by its number, counted from the operands' end.
    #[inline]
    fn place(&mut self, place: Place) -> Location {
        match place {
            Place::Unit(unit) => Location::Reg(self.machine.regs[unit]),
            Place::Slot(slot) => {
                self.namings[slot] += 1;
                Location::Stack(self.lowered.operand_area + slot.index() as u32)
            }
        }
    }

    /// The slots that are named most often come first, since small offsets have short encodings.
    fn lay_out_frame(self) {
        let Self { namings, out, events, lowered: &Lowered { operand_area: start, .. }, .. } = self;
        let mut order: Vec<usize> = (0..namings.len()).filter(|&slot| namings[slot] > 0).collect();
        order.sort_unstable_by_key(|&slot| (Reverse(namings[slot]), slot));
        let mut offsets = namings;
        out.frame_bytes = start;
        for &slot in &order {
            let bytes = events.slots()[slot].bytes.into();
            offsets[slot] = out.frame_bytes.next_multiple_of(bytes);
            out.frame_bytes = offsets[slot] + bytes;
        }
        let settle = |location: &mut Location| match location {
            Location::Stack(offset) if *offset >= start => {
                *offset = offsets[(*offset - start) as usize]
            }
            _ => {}
        };
        if !order.is_empty() {
            out.locations.iter_mut().for_each(settle);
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
    let block = error.block.filter(|block| block.index() < input.blocks.len());
    let Some(id) = error.inst else { return Error { block, ..error } };
    let Site { inst, operand } = lowered.sites[id];
    let operand = match is_callers(lowered.function.insts[id].opcode) {
        true => error.operand.map(|position| exchanged(position, operand)),
        false => operand.map(usize::from),
    };
    let operand = operand.filter(|&position| position < input.operands_of(inst).len());
    Error { block, inst: Some(inst), operand, ..error }
}
