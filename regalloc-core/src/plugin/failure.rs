//! Why a function cannot be allocated.

use crate::ir::InstId;
use crate::{CheckError, Error, ErrorKind};

pub struct Failure {
    pub cause: String,
    pub inst: Option<InstId>,
    /// It is a fault of the allocator's.
    pub is_ours: bool,
    /// An instruction's operands do not all get registers.
    pub is_crowded: bool,
}

impl Failure {
    pub fn at(inst: InstId, cause: String) -> Self {
        Self { inst: Some(inst), ..cause.into() }
    }

    pub fn ours(cause: &str) -> Self {
        Self { is_ours: true, ..format!("internal error: {cause}").into() }
    }
}

impl From<String> for Failure {
    fn from(cause: String) -> Self {
        Self { cause, inst: None, is_ours: false, is_crowded: false }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let is_ours = matches!(error.kind, ErrorKind::Internal(_));
        let is_crowded = matches!(error.kind, ErrorKind::Conflict(_));
        Self { cause: error.kind.to_string(), inst: error.inst, is_ours, is_crowded }
    }
}

impl From<CheckError> for Failure {
    fn from(error: CheckError) -> Self {
        Self {
            inst: error.inst,
            ..Self::ours(&format!("the checker rejects the allocation: {error}"))
        }
    }
}
