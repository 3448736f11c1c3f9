//! The types of instructions' fields, other than registers.

use core::fmt;
use core::sync::atomic::{AtomicU32, Ordering};

use crate::ir::{BlockId, SlotId, SymbolId};

/// Tells one builder's values and blocks from another's. It never reaches the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Owner(u32);

impl Owner {
    /// For printing, where any value will do.
    pub const ANYONE: Self = Self(0);

    pub fn unique() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    #[inline]
    pub fn admits(self, other: Self) -> bool {
        self == other || self == Self::ANYONE
    }
}

/// The label of a basic block. It is the same before and after allocation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block {
    pub(super) owner: Owner,
    pub(super) id: BlockId,
}

impl Block {
    /// Its number, by which errors name it. The entry is 0, and the others count on in the order
    /// in which they were made, first by the builder and then by the allocator.
    pub fn id(self) -> BlockId {
        self.id
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "block {}", self.id.index())
    }
}

/// An `imm` operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Imm {
    /// A number. One that the operand cannot encode is refused as
    /// [`NotEncodable`](crate::Malformed::NotEncodable).
    Int(i64),
    /// Something that becomes a number later, from [`Builder::symbol`](super::Builder::symbol).
    Symbol(SymbolId),
}

impl From<i64> for Imm {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<SymbolId> for Imm {
    fn from(symbol: SymbolId) -> Self {
        Self::Symbol(symbol)
    }
}

/// An operand whose class is marked `?`: a register `R`, or what stands in for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Optional<R> {
    /// A register.
    Reg(R),
    /// No register.
    Absent,
    /// A spill slot, which [`Frame::offset`](super::Frame::offset) locates. Only allocated code
    /// has these.
    Slot(SlotId),
    /// A number, or a symbol such as a frame object.
    Imm(Imm),
}
