//! The place in the function that a rule is applied to, and that its faults name.

use crate::check::error::{CheckError, CheckErrorKind, CheckErrorKind::Stream, Checked};
use crate::check::model::recipes::Recipes;
use crate::check::model::subject::Subject;
use crate::ir::{AllocatedInst, BlockId, InstId};
use crate::prelude::*;

pub(crate) struct Site<'a> {
    pub subject: &'a Subject<'a>,
    pub recipes: &'a Recipes,
    pub block: BlockId,
    /// The instruction of the input that is in hand, if any.
    pub inst: Option<InstId>,
}

impl Site<'_> {
    #[cold]
    pub fn fault(&self, kind: CheckErrorKind, message: String) -> CheckError {
        kind.at(self.block, self.inst, message)
    }

    pub fn same_opcode(&self, id: InstId, inst: &AllocatedInst) -> Checked {
        let expected = self.subject.function.insts[id].opcode;
        if inst.opcode == expected {
            return Ok(());
        }
        let (expected, found) = (self.subject.show_opcode(expected), self.subject.show_inst(inst));
        Err(self.fault(Stream, format!("expected {expected}, found {found}")))
    }
}
