//! The runs of operands that fields are encoded into and decoded from.

use core::slice;

use super::fields::{Block, Owner};
use crate::Malformed;
use crate::ir::Operand;
use crate::prelude::*;

/// A field of an instruction, as it is pushed or printed.
pub trait Encode {
    /// Appends its operands. Which of them are defs is left to the opcode.
    fn encode(&self, writer: &mut Writer);
}

/// Collects the operands of a builder's instructions.
pub struct Writer {
    pub(super) owner: Owner,
    pub(super) operands: Vec<Operand>,
    /// The first operand that is at fault, by its position in `operands`.
    pub(super) fault: Option<(usize, Malformed)>,
}

impl Writer {
    pub(super) fn new(owner: Owner) -> Self {
        Self { owner, operands: Vec::new(), fault: None }
    }

    pub(super) fn push(&mut self, operand: Result<Operand, Malformed>) {
        let operand = operand.unwrap_or_else(|fault| {
            self.fault.get_or_insert((self.operands.len(), fault));
            Operand::NoReg
        });
        self.operands.push(operand);
    }
}

/// The operands of an allocated instruction that are yet to be decoded.
pub struct Reader<'a> {
    pub(super) operands: slice::Iter<'a, Operand>,
    /// The label of each block of the allocation.
    pub(super) labels: &'a [Block],
}
