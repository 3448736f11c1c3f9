//! Why a function could not be allocated: a cause that a program can match, and its place.

mod causes;
mod limits;

use core::fmt;

use crate::CheckError;
use crate::ir::{BlockId, InstId};
use crate::prelude::*;
pub use causes::{Conflict, Entity, Expected, Malformed};
pub use limits::Limit;

/// A function that cannot be allocated, and where the cause is.
///
/// It is displayed with its place, as in ``instruction 7 (ADD), operand 2 (`b`): ...``.
#[derive(Clone, Debug, PartialEq, Eq)]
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
    /// The name of that instruction's opcode. Only the [typed](crate::typed) API fills it in.
    pub opcode_name: Option<&'static str>,
    /// The name of that operand, likewise.
    pub operand_name: Option<&'static str>,
}

/// The cause of an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The function breaks a rule of the IR or of its target's description.
    #[error(transparent)]
    Malformed(#[from] Malformed),
    /// No choice of registers meets an instruction's constraints.
    #[error("impossible constraints: {0}")]
    Conflict(Conflict),
    /// The function is valid, but needs something that the allocator or the target lacks.
    #[error("not supported: {0}")]
    Unsupported(String),
    /// The function is past one of the limits on size.
    #[error("too large: {0}")]
    TooLarge(Limit),
    /// A fault in the allocator itself.
    #[error("internal error: {0}")]
    Internal(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.inst, self.block) {
            (Some(inst), _) => write!(f, "instruction {}", inst.index())?,
            (None, Some(block)) => write!(f, "block {}", block.index())?,
            (None, None) => return self.kind.fmt(f),
        }
        self.opcode_name.map_or(Ok(()), |name| write!(f, " ({name})"))?;
        self.operand.map_or(Ok(()), |position| write!(f, ", operand {position}"))?;
        self.operand_name.map_or(Ok(()), |name| write!(f, " (`{name}`)"))?;
        write!(f, ": {}", self.kind)
    }
}

impl core::error::Error for Error {}

impl Error {
    /// The same, about the value at this position among those that its instruction locates.
    pub(crate) fn of_located(self, position: usize) -> Self {
        Self { operand: Some(position), operand_name: Some(LOCATED), ..self }
    }

    pub(crate) fn is_of_located(&self) -> bool {
        self.operand_name == Some(LOCATED)
    }
}

/// No described operand can have this name.
const LOCATED: &str = "located value";

impl From<Conflict> for ErrorKind {
    fn from(conflict: Conflict) -> Self {
        Self::Conflict(conflict)
    }
}

impl Limit {
    /// Fails if `count` is past the limit.
    #[inline]
    pub(crate) fn admit(self, count: usize) -> Result<(), Error> {
        if count > self.most() { Err(ErrorKind::TooLarge(self).into()) } else { Ok(()) }
    }
}

/// Lets a cause become an error, with or without a place.
macro_rules! locatable {
    ($($cause:ty),*) => {$(
        #[allow(dead_code, reason = "not every cause occurs at every kind of place")]
        impl $cause {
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

        impl From<$cause> for Error {
            fn from(cause: $cause) -> Self {
                let (opcode_name, operand_name) = (None, None);
                let kind = cause.into();
                Self { kind, block: None, inst: None, operand: None, opcode_name, operand_name }
            }
        }
    )*};
}
locatable!(ErrorKind, Malformed, Conflict);

impl From<CheckError> for Error {
    fn from(error: CheckError) -> Self {
        let kind = ErrorKind::Internal(format!("the checker rejects the allocation: {error}"));
        Self { inst: error.inst, ..kind.in_block(error.block) }
    }
}
