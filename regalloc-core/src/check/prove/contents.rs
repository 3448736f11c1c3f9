//! What names and places hold, in terms of what they held when the block began.
//!
//! Call masks are not applied to the hundreds of cells that they touch: they are noted with their
//! time, and applied to whatever is read later and was written earlier.

use super::sources::{Cell, Piece, Pieces, Source};
use super::summaries::{Call, Summaries, Write};
use crate::check::model::bytes::{Bytes, WHOLE, byte_range, bytes_of};
use crate::check::model::subject::Subject;
use crate::ir::{BlockId, MaskId, Register, SlotId, Span};
use crate::prelude::*;
use crate::tables::Unit;

/// Where in a block a cell is read.
#[derive(Clone, Copy)]
pub(crate) enum At {
    /// As far as the block in hand has been run.
    Now,
    /// At the end of a block that has successors, once all have been summarised.
    Exit(BlockId),
}

#[derive(Default)]
pub(crate) struct Contents {
    units: usize,
    /// The first cell of each virtual register, and then the end of the last.
    vreg_cells: Vec<Cell>,
    /// The first cell of each slot.
    slot_cells: Vec<Cell>,
    /// For each mask and unit, the bytes that do not survive.
    clobbered: Vec<Bytes>,

    time: u32,
    block_start: u32,
    latest: Vec<Write>,
    /// The cells that the current block has written.
    written: Vec<Cell>,
    /// Its latest use of each mask.
    calls: Vec<Call>,
    pieces: Vec<Piece>,
    summaries: Summaries,
}

impl Contents {
    pub fn reset(&mut self, subject: &Subject, spare_names: usize) {
        self.units = subject.target.unit_count();
        let cells = self.number_cells(subject, spare_names);
        self.tabulate_masks(subject);
        (self.time, self.block_start) = (0, 0);
        self.latest.clear();
        self.latest.resize(cells, Write::default());
        self.written.clear();
        self.pieces.clear();
        self.calls.clear();
        self.summaries.reset(subject);
    }

    fn number_cells(&mut self, subject: &Subject, spare_names: usize) -> usize {
        let Subject { target, function, allocation, .. } = *subject;
        let mut cells = 2 * self.units;
        let mut take = |lanes: usize| {
            cells += lanes;
            Cell::new(cells - lanes)
        };
        let shapes = function.vregs.iter().map(|vreg| target.classes[vreg.class].regs[0]);
        self.vreg_cells.clear();
        self.vreg_cells.extend(shapes.map(|reg| take(target.regs[reg].lanes.into())));
        self.vreg_cells.push(take(spare_names));
        self.slot_cells.clear();
        self.slot_cells.extend(allocation.slots.iter().map(|slot| {
            let lane = target.banks.get(slot.bank.index()).map_or(1, |bank| bank.lane_bytes);
            take(slot.bytes.div_ceil(lane.into()).into())
        }));
        cells
    }

    fn tabulate_masks(&mut self, subject: &Subject) {
        self.clobbered.clear();
        self.clobbered.resize(subject.function.masks.len() * self.units, WHOLE);
        for (mask, row) in subject.function.masks.iter().zip(self.clobbered.chunks_mut(self.units))
        {
            for reg in mask.preserved.iter().map(|&reg| subject.reg(reg)) {
                let lane = byte_range(0, subject.target.banks[reg.bank].lane_bytes);
                reg.units().for_each(|unit| row[unit] &= lane & !bytes_of(reg));
            }
        }
    }

    /// The first lane of a register of the input.
    #[inline]
    pub fn name(&self, subject: &Subject, reg: Register) -> Cell {
        match reg {
            Register::Virtual(vreg) => self.vreg_cells[vreg],
            Register::Physical(reg) => self.physical_name(subject.reg(reg).unit),
        }
    }

    pub fn physical_name(&self, unit: Unit) -> Cell {
        Cell::new(self.units + unit.index())
    }

    /// One of the names that the input does not have.
    pub fn spare_name(&self, number: usize) -> Cell {
        Cell::new(self.vreg_cells[self.vreg_cells.len() - 1].index() + number)
    }

    /// All places: the units, and then the lanes of slots.
    pub fn places(&self) -> impl Iterator<Item = Cell> + use<> {
        let cells = self.latest.len();
        let first_slot = self.slot_cells.first().map_or(cells, |first| first.index());
        (0..self.units).chain(first_slot..cells).map(Cell::new)
    }

    /// The first lane of a slot.
    pub fn slot(&self, slot: SlotId) -> Cell {
        self.slot_cells[slot]
    }

    pub fn lanes_of(&self, slot: SlotId) -> impl Iterator<Item = Cell> {
        let end = self.slot_cells.get(slot.index() + 1).map_or(self.latest.len(), |it| it.index());
        (self.slot(slot).index()..end).map(Cell::new)
    }

    /// The unit that `cell` is, if it is a place in a register.
    pub fn as_register(&self, cell: Cell) -> Option<Unit> {
        (cell.index() < self.units).then(|| Unit::new(cell.index()))
    }

    /// The unit that `cell` is, if it is a physical name.
    pub fn as_physical_name(&self, cell: Cell) -> Option<Unit> {
        self.as_register(Cell::new(cell.index().checked_sub(self.units)?))
    }

    /// The number of the virtual register that has this cell.
    pub fn vreg_of(&self, cell: Cell) -> usize {
        self.vreg_cells.partition_point(|&first| first <= cell) - 1
    }

    /// The slot that has this cell.
    pub fn slot_of(&self, cell: Cell) -> SlotId {
        SlotId::new(self.slot_cells.partition_point(|&first| first <= cell) - 1)
    }

    /// Makes `cell` hold `pieces`, and `rest` in its other bytes.
    #[inline]
    pub fn write(&mut self, cell: Cell, pieces: &[Piece], rest: Source) {
        let latest = &mut self.latest[cell];
        if latest.time <= self.block_start {
            self.written.push(cell);
        }
        self.time += 1;
        let pieces = match pieces {
            [] => Span::default(),
            _ => Span::append(&mut self.pieces, pieces.iter().copied()),
        };
        *latest = Write { pieces, rest, time: self.time };
    }

    /// Replaces some bytes of `cell`, and leaves the others.
    #[inline]
    pub fn define(&mut self, cell: Cell, bytes: Bytes, source: Source) {
        if bytes == WHOLE {
            self.write(cell, &[], source);
        } else {
            self.update(cell, bytes, source);
        }
    }

    fn update(&mut self, cell: Cell, bytes: Bytes, source: Source) {
        match self.sole_piece(At::Now, cell, !bytes) {
            Some(others) => self.write(cell, &[others], source),
            None => self.write(cell, &self.read(At::Now, cell, !bytes), source),
        }
    }

    /// Makes some bytes of `cell` zero.
    pub fn clear(&mut self, cell: Cell, bytes: Bytes) {
        if bytes != 0 {
            self.define(cell, bytes, Source::Zero);
        }
    }

    /// Applies the mask of the instruction at this position of the allocation.
    pub fn call(&mut self, mask: MaskId, position: u32) {
        self.time += 1;
        let call = Call { mask, position, time: self.time };
        match self.calls.iter_mut().find(|earlier| earlier.mask == mask) {
            Some(earlier) => *earlier = call,
            None => self.calls.push(call),
        }
    }

    /// What some bytes of `cell` hold.
    pub fn read(&self, at: At, cell: Cell, mut bytes: Bytes) -> Pieces {
        let (write, calls) = self.history(at, cell);
        let own = self.as_carrier(cell);
        let mut found = Pieces::new();
        let mut take = |from: Bytes, source, via: Option<Cell>| {
            if bytes & from != 0 {
                found.push(Piece { bytes: bytes & from, source, via: own.or(via) });
                bytes &= !from;
            }
        };
        for call in calls.iter().filter(|call| call.time > write.time) {
            let left = self.as_register(cell).map(|_| Source::Clobbered(call.position));
            take(self.lost_to(call.mask, cell), left.unwrap_or(Source::Undefined), None);
        }
        for piece in &self.pieces[write.pieces.range()] {
            take(piece.bytes, piece.source, piece.via);
        }
        take(WHOLE, write.rest, None);
        found
    }

    /// What [`Self::read`] gives, if that is plainly one piece. It nearly always is.
    #[inline(always)]
    pub fn sole_piece(&self, at: At, cell: Cell, bytes: Bytes) -> Option<Piece> {
        let (write, calls) = self.history(at, cell);
        let clobbers = |it: &Call| it.time > write.time && self.lost_to(it.mask, cell) & bytes != 0;
        if bytes == 0 || calls.iter().any(clobbers) {
            return None;
        }
        let own = self.as_carrier(cell);
        match self.pieces[write.pieces.range()].iter().find(|piece| piece.bytes & bytes != 0) {
            None => Some(Piece { bytes, source: write.rest, via: own }),
            Some(piece) if bytes & !piece.bytes != 0 => None,
            Some(piece) => Some(Piece { bytes, source: piece.source, via: own.or(piece.via) }),
        }
    }

    /// The last write to `cell` in a block, and the block's calls.
    #[inline(always)]
    fn history(&self, at: At, cell: Cell) -> (Write, &[Call]) {
        let (write, calls) = match at {
            At::Now => {
                (Some(self.latest[cell]).filter(|it| it.time > self.block_start), &self.calls[..])
            }
            At::Exit(block) => (self.summaries.write(block, cell), self.summaries.calls(block)),
        };
        (write.unwrap_or(Write { rest: Source::Entry(cell), ..Write::default() }), calls)
    }

    /// The cell, if it is of a virtual register or a slot.
    fn as_carrier(&self, cell: Cell) -> Option<Cell> {
        (cell.index() >= 2 * self.units).then_some(cell)
    }

    #[inline]
    fn lost_to(&self, mask: MaskId, cell: Cell) -> Bytes {
        let unit = self.as_register(cell).or_else(|| self.as_physical_name(cell));
        unit.map_or(0, |unit| self.clobbered[mask.index() * self.units + unit.index()])
    }

    /// A moment for [`Self::is_written_since`].
    pub fn now(&self) -> u32 {
        self.time
    }

    pub fn is_written_since(&self, moment: u32, cell: Cell, bytes: Bytes) -> bool {
        let clobbers = |it: &Call| it.time > moment && self.lost_to(it.mask, cell) & bytes != 0;
        self.latest[cell].time > moment || self.calls.iter().any(clobbers)
    }

    /// Keeps the summary of `block`, and starts afresh for the next.
    pub fn finish_block(&mut self, block: BlockId) {
        let writes = self.written.iter().map(|&cell| (cell, self.latest[cell]));
        self.summaries.add(block, writes, &self.calls);
        self.forget_block();
    }

    /// Starts afresh for the next block.
    pub fn forget_block(&mut self) {
        self.written.clear();
        self.calls.clear();
        self.block_start = self.time;
    }

    /// Makes the ends of blocks readable.
    pub fn finish_function(&mut self, subject: &Subject) {
        self.summaries.index(subject, self.latest.len());
    }

    /// The blocks of a group that may not leave these bytes of `cell` as they found them.
    pub fn disturbers(&self, group: u32, cell: Cell, bytes: Bytes) -> u64 {
        let mut members = self.summaries.writers(group, cell);
        if self.as_carrier(cell).is_none() {
            for (mask, callers) in self.summaries.callers(group) {
                members |= if self.lost_to(mask, cell) & bytes == 0 { 0 } else { callers };
            }
        }
        members
    }

    /// The units that the block in hand has written, other than by call masks.
    pub fn written_registers(&self) -> impl Iterator<Item = Cell> {
        self.written.iter().copied().filter(|&cell| self.as_register(cell).is_some())
    }
}
