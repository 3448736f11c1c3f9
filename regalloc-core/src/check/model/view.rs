//! Which lanes and bytes an operand means.

use super::bytes::{Bytes, WHOLE, byte_range};
use crate::tables::{RegInfo, SubRegInfo, Target};

/// The part of its register that an operand of the input means.
#[derive(Clone, Copy)]
pub(crate) struct View {
    /// The first lane, counted from the start of the register.
    pub lane: u8,
    pub lanes: u8,
    pub offset: u8,
    /// The width of the physical register that stands for it.
    pub width: u8,
    /// Whether each thread has its own copy.
    pub masked: bool,
    /// The bytes of each lane that a use needs.
    pub read: Bytes,
    /// The bytes of each lane that a def replaces.
    pub written: Bytes,
}

impl View {
    pub fn whole(target: &Target, reg: &RegInfo, read: Bytes, written: Bytes) -> Self {
        let RegInfo { lanes, offset, bytes, bank, .. } = *reg;
        let masked = target.banks[bank].mask.is_some();
        Self { lane: 0, lanes, offset, width: bytes, masked, read, written }
    }

    /// A part of a virtual register. A def of less than a lane may give up the rest of it.
    pub fn part(self, sub: &SubRegInfo, gives_up_rest: bool) -> Self {
        let SubRegInfo { lane, lanes, offset, bytes, .. } = *sub;
        let read = byte_range(offset, bytes);
        let written = if bytes < self.width && !gives_up_rest { read } else { WHOLE };
        Self { lane, lanes, offset, width: bytes, read, written, ..self }
    }
}
