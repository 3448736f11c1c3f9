//! The terms in which contents are given. Names and places are both *cells* of one table.

use crate::check::model::bytes::Bytes;
use crate::entity::entity;
use crate::ir::{BlockId, InstId};
use crate::tables::{MAX_UNITS, Unit};
use smallvec::SmallVec;

entity! {
    /// A name or a place. First come the units as places, then the units as names, the lanes of
    /// virtual registers, any spare names and the lanes of slots.
    pub(crate) struct Cell(u32);
}

entity! {
    /// Names a known address.
    pub(crate) struct AddressId(u32);
}
entity! {
    /// Names what an instruction read to make a result.
    pub(crate) struct InputId(u32);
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Source {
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
    #[default]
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
    const DERIVED: u16 = 1 << 15;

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
pub(crate) struct Piece {
    pub bytes: Bytes,
    pub source: Source,
    /// The virtual register or slot that the bytes were last read from.
    pub via: Option<Cell>,
}

pub(crate) type Pieces = SmallVec<[Piece; 4]>;
