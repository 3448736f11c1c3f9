//! What is wrong with an allocation.

use crate::ir::{BlockId, InstId};
use crate::prelude::*;
use core::fmt;

/// A fault in an allocation, and where it shows.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct CheckError {
    /// The kind of rule that is broken.
    pub kind: CheckErrorKind,
    /// The block of the allocation, which may be one that was made on an edge.
    pub block: BlockId,
    /// The instruction of the input, if the fault shows at one.
    pub inst: Option<InstId>,
    /// What was expected, and what was found.
    pub message: String,
}

/// The kind of rule that a [`CheckError`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CheckErrorKind {
    /// An operand is read from a place that does not hold its value.
    Value,
    /// A register carries a value into a block that does not list it.
    LiveIn,
    /// A register is not in its operand's class, or is the wrong view of its unit.
    Class,
    /// Tied operands are in different registers.
    Tie,
    /// A def overlaps another def, or an early def overlaps a use or is not marked as early.
    Overlap,
    /// A register that may not be allocated is used.
    Reserved,
    /// Inserted, folded or repeated code is not what the target allows.
    Form,
    /// A slot is too small, misaligned, of another bank, shared or written where it must not be,
    /// or left without the registers that are to hold it.
    Slot,
    /// An instruction is missing, repeated, changed or out of place.
    Stream,
    /// The blocks and edges are not the input's.
    ControlFlow,
    /// Code for a masked bank is inserted where it would miss some threads.
    Divergence,
    /// Whole-wave code or its registers are disturbed, or it writes other registers.
    WholeWave,
}

impl CheckErrorKind {
    #[cold]
    pub(super) fn at(self, block: BlockId, inst: Option<InstId>, message: String) -> CheckError {
        CheckError { kind: self, block, inst, message }
    }
}

impl fmt::Display for CheckError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "block {}", self.block.index())?;
        if let Some(inst) = self.inst {
            write!(f, ", instruction {}", inst.index())?;
        }
        write!(f, ": {}", self.message)
    }
}

pub(crate) type Checked<T = ()> = Result<T, CheckError>;
