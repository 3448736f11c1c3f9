//! What names and places hold, in terms of what they held when the block began.
//!
//! Names and places are both *cells* of one table. A block's last write to each cell is kept as
//! its summary. Call masks are not applied to the hundreds of cells that they touch: they are
//! noted with their time, and applied to whatever is read later and was written earlier.

use super::derived::{AddressId, InputId};
use super::machine::{Bytes, WHOLE, byte_range, bytes_of};
use super::subject::Subject;
use crate::entity::entity;
use crate::ir::{BlockId, InstId, MaskId, Register, SlotId, Span};
use crate::prelude::*;
use crate::tables::{MAX_UNITS, Unit};
use core::ops::Range;
use smallvec::SmallVec;

entity! {
    /// A name or a place. First come the units as places, then the units as names, the lanes of
    /// virtual registers, any spare names and the lanes of slots.
    pub(super) struct Cell(u32);
}

impl Cell {
    pub fn register(unit: Unit) -> Self {
        Self::new(unit.index())
    }

    /// The cell so many lanes further on.
    pub fn lane(self, lane: u8) -> Self {
        Self::new(self.index() + usize::from(lane))
    }
}

/// Where some bytes come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// What the cell held when the block began.
    Entry(Cell),
    /// What this instruction wrote in this block. The number tells its results apart.
    Result(InstId, u16),
    /// What this instruction wrote in a block that control reaches later. It equals nothing.
    Stale(InstId),
    /// This lane of what a rematerialisable instruction always makes.
    Constant(InstId, u8),
    /// A known address.
    Address(AddressId),
    /// Zeros that a def has left above its result.
    Zero,
    /// This lane of what the repeat at this position of the allocation made from its registers.
    Repeat(u32, u8),
    /// What an instruction read when it made what a name held at the start of the block.
    Input(InputId),
    /// In a name, anything will do. In a place, nothing of use.
    Undefined,
    /// A place was overwritten by the instruction at this position of the allocation.
    Clobbered(u32),
    /// The instruction at this position of the allocation wrote a place, but not these bytes.
    NotCarried(u32),
    /// A register is not among the live-ins of this block.
    Unlisted(BlockId),
}

/// Results are told apart by the unit that they are written to. The numbers here are no unit's.
impl Source {
    pub const IN_SLOT: u16 = MAX_UNITS as u16;
    const DERIVED: u16 = 2 * Self::IN_SLOT;

    /// A lane of a result that may also be had from the instruction's inputs.
    pub fn derived(inst: InstId, lane: u8) -> Self {
        Self::Result(inst, Self::DERIVED + u16::from(lane))
    }

    /// A result that no place has.
    pub fn dropped(inst: InstId) -> Self {
        Self::Result(inst, u16::MAX)
    }

    /// Whether it means the same in every block.
    pub fn is_constant(self) -> bool {
        matches!(self, Self::Constant(..) | Self::Address(_) | Self::Zero)
    }
}

/// Bytes of a cell that have one source.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub bytes: Bytes,
    pub source: Source,
    /// The virtual register or slot that the bytes were last read from.
    pub via: Option<Cell>,
}

pub(super) type Pieces = SmallVec<[Piece; 4]>;

#[derive(Clone, Copy)]
struct Write {
    pieces: Span,
    /// The source of the bytes that no piece covers.
    rest: Source,
    time: u32,
}

/// The latest use of a mask in a block.
#[derive(Clone, Copy)]
struct Call {
    mask: MaskId,
    position: u32,
    time: u32,
}

#[derive(Clone, Copy, Default)]
struct Summary {
    writes: Span,
    calls: Span,
}

#[derive(Default)]
pub(super) struct Contents {
    units: usize,
    /// The first cell of each virtual register, and then the end of the last.
    vreg_cells: Vec<Cell>,
    /// The first cell of each slot.
    slot_cells: Vec<Cell>,
    /// For each mask and unit, the bytes that do not survive.
    clobbered: Vec<Bytes>,

    time: u32,
    block_start: u32,
    last_call: u32,
    latest: Vec<Write>,
    /// The cells that the current block has written.
    written: Vec<Cell>,
    /// Where the current block's calls begin.
    first_call: usize,

    pieces: Vec<Piece>,
    calls: Vec<Call>,
    /// The last writes of each block, sorted by cell.
    writes: Vec<(Cell, Write)>,
    summaries: Vec<Summary>,
}

impl Contents {
    pub fn reset(&mut self, subject: &Subject, spare_names: usize) {
        self.units = subject.target.unit_count();
        let cells = self.number_cells(subject, spare_names);
        self.tabulate_masks(subject);
        (self.time, self.block_start, self.last_call, self.first_call) = (0, 0, 0, 0);
        self.latest.clear();
        self.latest
            .resize(cells, Write { pieces: Span::default(), rest: Source::Undefined, time: 0 });
        self.written.clear();
        self.pieces.clear();
        self.calls.clear();
        self.writes.clear();
        self.summaries.clear();
        self.summaries.resize(subject.allocation.blocks.len(), Summary::default());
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
    pub fn places(&self) -> [Range<usize>; 2] {
        let cells = self.latest.len();
        [0..self.units, self.slot_cells.first().map_or(cells, |first| first.index())..cells]
    }

    /// The first lane of a slot.
    pub fn slot(&self, slot: SlotId) -> Cell {
        self.slot_cells[slot]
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
    pub fn write(&mut self, cell: Cell, pieces: &[Piece], rest: Source) {
        if self.latest[cell].time <= self.block_start {
            self.written.push(cell);
        }
        self.time += 1;
        let pieces = Span::append(&mut self.pieces, pieces.iter().copied());
        self.latest[cell] = Write { pieces, rest, time: self.time };
    }

    /// Replaces some bytes of `cell`, and leaves the others.
    pub fn define(&mut self, cell: Cell, bytes: Bytes, source: Source) {
        if bytes == WHOLE {
            self.write(cell, &[], source);
        } else {
            self.write(cell, &self.read(cell, !bytes), source);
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
        self.last_call = self.time;
        let call = Call { mask, position, time: self.time };
        match self.calls[self.first_call..].iter_mut().find(|earlier| earlier.mask == mask) {
            Some(earlier) => *earlier = call,
            None => self.calls.push(call),
        }
    }

    /// What some bytes of `cell` hold now.
    pub fn read(&self, cell: Cell, bytes: Bytes) -> Pieces {
        let write = Some(self.latest[cell]).filter(|write| write.time > self.block_start);
        self.resolve(cell, bytes, write, &self.calls[self.first_call..])
    }

    /// The result or constant that this block has put into all these bytes of `cell`, if that is
    /// plain to see. Most reads are settled by this alone.
    #[inline]
    pub fn plain_result(&self, cell: Cell, bytes: Bytes) -> Option<Source> {
        let write = &self.latest[cell];
        let source = match &self.pieces[write.pieces.range()] {
            [] => write.rest,
            [piece] if bytes & !piece.bytes == 0 => piece.source,
            _ => return None,
        };
        let is_current = write.time > self.block_start
            && (cell.index() >= 2 * self.units || write.time > self.last_call);
        (is_current && (matches!(source, Source::Result(..)) || source.is_constant()))
            .then_some(source)
    }

    /// A moment for [`Self::is_written_since`].
    pub fn now(&self) -> u32 {
        self.time
    }

    pub fn is_written_since(&self, moment: u32, cell: Cell, bytes: Bytes) -> bool {
        let clobbers = |call: &Call| call.time > moment && self.lost_to(call, cell) & bytes != 0;
        self.latest[cell].time > moment || self.calls[self.first_call..].iter().any(clobbers)
    }

    /// Keeps the summary of `block`, and starts afresh for the next.
    pub fn finish_block(&mut self, block: BlockId) {
        self.written.sort_unstable();
        let writes = self.written.drain(..).map(|cell| (cell, self.latest[cell]));
        self.summaries[block] = Summary {
            writes: Span::append(&mut self.writes, writes),
            calls: Span::new(self.first_call, self.calls.len()),
        };
        (self.block_start, self.first_call) = (self.time, self.calls.len());
    }

    /// What some bytes of `cell` hold at the end of a finished block.
    pub fn read_at_exit(&self, block: BlockId, cell: Cell, bytes: Bytes) -> Pieces {
        let calls = &self.calls[self.summaries[block].calls.range()];
        self.resolve(cell, bytes, self.last_write(block, cell), calls)
    }

    /// Whether a finished block leaves these bytes of `cell` as it found them.
    pub fn passes_through(&self, block: BlockId, cell: Cell, bytes: Bytes) -> bool {
        let calls = &self.calls[self.summaries[block].calls.range()];
        calls.iter().all(|call| self.lost_to(call, cell) & bytes == 0)
            && self.last_write(block, cell).is_none()
    }

    /// The places that a finished block writes, other than by call masks.
    pub fn places_written_by(&self, block: BlockId) -> impl Iterator<Item = Cell> {
        let writes = &self.writes[self.summaries[block].writes.range()];
        let first_from = |cell| writes.partition_point(|write| write.0.index() < cell);
        let runs = self.places().map(|run| &writes[first_from(run.start)..first_from(run.end)]);
        runs.into_iter().flatten().map(|write| write.0)
    }

    fn last_write(&self, block: BlockId, cell: Cell) -> Option<Write> {
        let writes = &self.writes[self.summaries[block].writes.range()];
        writes.binary_search_by_key(&cell, |write| write.0).ok().map(|found| writes[found].1)
    }

    fn lost_to(&self, call: &Call, cell: Cell) -> Bytes {
        let unit = self.as_register(cell).or_else(|| self.as_physical_name(cell));
        unit.map_or(0, |unit| self.clobbered[call.mask.index() * self.units + unit.index()])
    }

    fn resolve(
        &self,
        cell: Cell,
        mut bytes: Bytes,
        write: Option<Write>,
        calls: &[Call],
    ) -> Pieces {
        let unwritten = Write { pieces: Span::default(), rest: Source::Entry(cell), time: 0 };
        let write = write.unwrap_or(unwritten);
        let own = (cell.index() >= 2 * self.units).then_some(cell);
        let mut found = Pieces::new();
        let mut take = |from: Bytes, source, via: Option<Cell>| {
            if bytes & from != 0 {
                found.push(Piece { bytes: bytes & from, source, via: own.or(via) });
                bytes &= !from;
            }
        };
        for call in calls.iter().filter(|call| call.time > write.time) {
            let left = self.as_register(cell).map(|_| Source::Clobbered(call.position));
            take(self.lost_to(call, cell), left.unwrap_or(Source::Undefined), None);
        }
        for piece in &self.pieces[write.pieces.range()] {
            take(piece.bytes, piece.source, piece.via);
        }
        take(WHOLE, write.rest, None);
        found
    }
}
