//! Why a function could not be allocated.

use crate::ir::{BlockId, InstId};
use crate::prelude::*;

/// A function that cannot be allocated, and where the cause is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}")]
#[non_exhaustive]
pub struct Error {
    /// The cause.
    pub kind: ErrorKind,
    /// The block at fault, when no single instruction is.
    pub block: Option<BlockId>,
    /// The instruction at fault.
    pub inst: Option<InstId>,
    /// The position of the operand at fault among the instruction's operands.
    pub operand: Option<usize>,
}

/// The cause of an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The function breaks a rule of the IR or of its target's description.
    #[error("{0}")]
    Malformed(String),
    /// No choice of registers meets an instruction's constraints.
    #[error("impossible constraints: {0}")]
    Unsatisfiable(String),
    /// The function is valid, but needs something that the allocator or the target lacks.
    #[error("not supported: {0}")]
    Unsupported(String),
    /// A fault in the allocator itself.
    #[error("internal error: {0}")]
    Internal(String),
}

impl ErrorKind {
    pub(crate) fn at(self, inst: InstId) -> Error {
        Error { inst: Some(inst), ..self.into() }
    }

    pub(crate) fn at_operand(self, inst: InstId, operand: usize) -> Error {
        Error { operand: Some(operand), ..self.at(inst) }
    }

    pub(crate) fn in_block(self, block: BlockId) -> Error {
        Error { block: Some(block), ..self.into() }
    }
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self { kind, block: None, inst: None, operand: None }
    }
}
