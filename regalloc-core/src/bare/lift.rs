//! Reads locations and edits off the engine's final instruction stream.

use core::cmp::Reverse;

use super::lower::{Lowered, Site};
use super::machine::Tables;
use super::opcodes::{ASSIGN, FETCH, GOTO, RELOAD, SPILL, STASH, TRANSFER, is_callers};
use super::operands::{exchanged, physical};
use super::{Allocation, Edit, Function, Location, Machine, Point, Reg};
use crate::ir::{self, AllocatedInst, BlockId, InstId, Origin, Span};
use crate::prelude::*;
use crate::{Error, ErrorKind};

pub(super) fn lift(
    machine: Machine,
    input: &Function,
    lowered: &Lowered,
    stream: &ir::Allocation,
    out: &mut Allocation,
) -> Result<(), Error> {
    out.insts.clear();
    out.insts.resize(input.insts.len(), None);
    out.locations.clear();
    out.edits.clear();
    let offsets;
    (offsets, out.frame_bytes) = lay_out_frame(stream, lowered.operand_area);
    let sole_entries = sole_entries(input, stream);
    let places = Places { regs: &machine.0.regs, offsets };
    let mut lifter = Lifter { machine: machine.0, input, lowered, stream, places, out };
    (0..input.blocks.len()).try_for_each(|block| lifter.block(BlockId::new(block), &sole_entries))
}

/// The offset of each slot, and the frame's size. The slots that are named most often come first,
/// since small offsets have short encodings.
fn lay_out_frame(stream: &ir::Allocation, start: u32) -> (Vec<u32>, u32) {
    let mut namings = vec![0u32; stream.slots.len()];
    for operand in if namings.is_empty() { &[] } else { &stream.operands[..] } {
        if let ir::Operand::Slot(slot) = *operand {
            namings[slot] += 1;
        }
    }
    let mut order: Vec<usize> = (0..namings.len()).filter(|&slot| namings[slot] > 0).collect();
    order.sort_unstable_by_key(|&slot| (Reverse(namings[slot]), slot));
    let (mut offsets, mut end) = (namings, start);
    for slot in order {
        let bytes = stream.slots[slot].bytes.into();
        offsets[slot] = end.next_multiple_of(bytes);
        end = offsets[slot] + bytes;
    }
    (offsets, end)
}

/// For each block that has just one way in, where that edge starts out in the stream. Empty if no
/// edge has a block of its own.
fn sole_entries(input: &Function, stream: &ir::Allocation) -> Vec<Option<BlockId>> {
    if stream.blocks.len() == input.blocks.len() {
        return Vec::new();
    }
    let mut entries = vec![(0u32, None); input.blocks.len()];
    entries[0].0 = 1;
    for (from, block) in stream.blocks[..input.blocks.len()].iter().enumerate() {
        for (edge, first) in input.edges_of(BlockId::new(from)).iter().zip(&block.successors) {
            entries[edge.to] = (entries[edge.to].0 + 1, Some(first.block));
        }
    }
    entries.into_iter().map(|(count, first)| first.filter(|_| count == 1)).collect()
}

struct Lifter<'a> {
    machine: &'static Tables,
    input: &'a Function,
    lowered: &'a Lowered,
    stream: &'a ir::Allocation,
    places: Places,
    out: &'a mut Allocation,
}

impl Lifter<'_> {
    fn block(&mut self, block: BlockId, sole_entries: &[Option<BlockId>]) -> Result<(), Error> {
        let sole_entry = |block: BlockId| sole_entries.get(block.index()).copied().flatten();
        // Until the next instruction that is kept is known, edits are taken to precede the last.
        let branch = InstId::new(self.input.blocks[block].insts.range().end - 1);
        let point = Point::Before(branch);
        let mut unplaced = self.out.edits.len();
        if let Some(first) = sole_entry(block) {
            self.edge(first, point)?;
        }
        for inst in self.stream.insts_of(block) {
            match self.kept(inst) {
                Some(site) => {
                    let edits = self.out.edits[unplaced..].iter_mut();
                    edits.for_each(|(point, _)| *point = Point::Before(site.inst));
                    unplaced = self.out.edits.len();
                    self.locate(inst, site);
                }
                None => self.edit(inst, point)?,
            }
        }
        let successors = &self.stream.blocks[block].successors;
        if !successors.is_empty() {
            self.out.insts[branch].get_or_insert_default();
        }
        let edges = self.input.edges_of(block).iter().zip(successors);
        for (position, (edge, first)) in edges.enumerate() {
            if sole_entry(edge.to).is_none() {
                self.edge(first.block, Point::Edge(block, position))?;
            }
        }
        Ok(())
    }

    /// Takes the code of the stubs and new blocks that lie on an edge, from `block` on.
    #[inline]
    fn edge(&mut self, mut block: BlockId, point: Point) -> Result<(), Error> {
        while block.index() >= self.input.blocks.len() {
            self.stream.insts_of(block).iter().try_for_each(|inst| self.edit(inst, point))?;
            block = self.stream.blocks[block].successors[0].block;
        }
        Ok(())
    }

    /// What `inst` stands for, if that is one of the caller's instructions in its own place.
    #[inline]
    fn kept(&self, inst: &AllocatedInst) -> Option<Site> {
        match inst.origin {
            Origin::Kept(id) | Origin::Folded(id, _) if is_callers(inst.opcode) => {
                Some(self.lowered.sites[id])
            }
            _ => None,
        }
    }

    #[inline]
    fn locate(&mut self, inst: &AllocatedInst, site: Site) {
        let (start, count) = (self.out.locations.len(), self.input.insts[site.inst].operands.len());
        let operands = self.stream.operands_of(inst)[..count].iter();
        self.out.locations.extend(operands.map(|operand| self.places.of(operand)));
        if let Some(foldable) = site.operand {
            self.out.locations[start..].swap(0, foldable.into());
        }
        self.out.insts[site.inst] = Some(Span::new(start, start + count));
    }

    fn edit(&mut self, inst: &AllocatedInst, point: Point) -> Result<(), Error> {
        if inst.opcode == Some(GOTO) {
            return Ok(());
        }
        let operands = self.stream.operands_of(inst);
        let first = operands.first().and_then(physical).ok_or_else(|| unexpected(inst))?;
        let (reg, bank) = (self.machine.regs[first], self.machine.target.regs[first].bank);
        let other = operands.get(1).map(|operand| self.places.of(operand));
        let edit = match (inst.origin, inst.opcode, other) {
            (Origin::Remat(id), ..) => Edit::Repeat { inst: self.lowered.sites[id].inst, to: reg },
            (.., Some(same)) if same == Location::Reg(reg) => return Ok(()),
            (_, Some(ASSIGN | TRANSFER | RELOAD | FETCH), Some(from)) => {
                Edit::Move { from, to: Location::Reg(reg), bank }
            }
            (_, Some(SPILL | STASH), Some(to)) => Edit::Move { from: Location::Reg(reg), to, bank },
            _ => return Err(unexpected(inst)),
        };
        self.out.edits.push((point, edit));
        Ok(())
    }
}

struct Places {
    regs: &'static [Reg],
    /// For each slot.
    offsets: Vec<u32>,
}

impl Places {
    #[inline]
    fn of(&self, operand: &ir::Operand) -> Location {
        match (physical(operand), *operand) {
            (Some(id), _) => Location::Reg(self.regs[id]),
            (_, ir::Operand::Slot(slot)) => Location::Stack(self.offsets[slot]),
            (_, ir::Operand::Imm(offset)) => Location::Stack(offset as u32),
            _ => unreachable!("lowering puts all other operands last"),
        }
    }
}

#[cold]
fn unexpected(inst: &AllocatedInst) -> Error {
    ErrorKind::Internal(format!("the engine wrote {inst:?}, which is no edit")).into()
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
