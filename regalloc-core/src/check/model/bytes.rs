//! Sets of the bytes of one lane.

use crate::tables::RegInfo;

/// A set of bytes of one lane, one bit each.
pub(crate) type Bytes = u64;

/// All of a lane, however wide it is.
pub(crate) const WHOLE: Bytes = Bytes::MAX;

/// The `len` bytes from `offset` on.
pub(crate) fn byte_range(offset: u8, len: u8) -> Bytes {
    (!WHOLE.unbounded_shl(len.into())).unbounded_shl(offset.into())
}

/// The bytes that a register covers in each of its units.
pub(crate) fn bytes_of(reg: &RegInfo) -> Bytes {
    byte_range(reg.offset, reg.bytes)
}
