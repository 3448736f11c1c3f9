//! A callee-saved register that the prologue overwrites is seen to be written, so that it is saved.

use crate::check::error::{CheckErrorKind::Reserved, Checked};
use crate::check::model::subject::{Subject, physical};
use crate::ir::{BlockId, Flags};
use crate::prelude::*;
use crate::tables::RegId;

pub(crate) fn needs_saving(subject: &Subject) -> impl Iterator<Item = RegId> {
    let setup = &subject.function.setup;
    let scratch = setup.scratch_for(subject.allocation.slot_bytes());
    // Without the mark, there is no way to have it saved.
    scratch.filter(|reg| setup.callee_saved.contains(reg) && subject.target.undefined.is_some())
}

pub(crate) fn check(subject: &Subject) -> Checked {
    let (allocation, entry) = (subject.allocation, BlockId::new(0));
    let is_written = |reg| {
        let operands = allocation.insts_of(entry).iter().flat_map(|it| allocation.operands_of(it));
        operands.filter_map(physical).any(|(it, flags)| it == reg && flags.contains(Flags::DEF))
    };
    needs_saving(subject).find(|&reg| !is_written(reg)).map_or(Ok(()), |reg| {
        let reg = subject.show_reg(reg);
        Err(Reserved.at(
            entry,
            None,
            format!("the prologue overwrites {reg}, and would not save it"),
        ))
    })
}
