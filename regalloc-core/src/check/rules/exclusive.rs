//! Nothing is stored to a slot between an exclusive load and the instruction that ends its access.

use crate::check::error::{CheckErrorKind::Slot, Checked};
use crate::check::model::subject::{Subject, accesses};
use crate::ir::{AllocatedInst, BlockId, Operand};
use crate::prelude::*;
use crate::tables::Traits;

/// The worst that may hold of the access at some point.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
    Closed,
    Open,
    /// It is open, and something has been stored since.
    Disturbed,
}

pub(crate) fn check(subject: &Subject, blocks: &[BlockId]) -> Checked {
    if !subject.traits.contains(Traits::OPENS_EXCLUSIVE) {
        return Ok(());
    }
    let mut at_entry = vec![Access::Closed; subject.allocation.blocks.len()];
    let mut stale = blocks.to_vec();
    while let Some(block) = stale.pop() {
        let mut insts = subject.allocation.insts_of(block).iter();
        let access = insts.try_fold(at_entry[block], |it, inst| after(subject, block, inst, it))?;
        for edge in &subject.allocation.blocks[block].successors {
            if at_entry[edge.block] < access {
                at_entry[edge.block] = access;
                stale.push(edge.block);
            }
        }
    }
    Ok(())
}

fn after(
    subject: &Subject,
    block: BlockId,
    inst: &AllocatedInst,
    access: Access,
) -> Checked<Access> {
    let original = inst.origin.in_place_of();
    let is = |it| original.is_some_and(|id| subject.function.insts[id].traits.contains(it));
    let has = |kind: fn(&Operand) -> bool| subject.allocation.operands_of(inst).iter().any(kind);
    if is(Traits::CLOSES_EXCLUSIVE) && access == Access::Disturbed {
        let message = "a slot is written between the exclusive load and this".to_owned();
        return Err(Slot.at(block, original, message));
    }
    Ok(if is(Traits::OPENS_EXCLUSIVE) {
        Access::Open
    } else if is(Traits::CLOSES_EXCLUSIVE) || has(|it| matches!(it, Operand::Mask(_))) {
        Access::Closed
    } else if access == Access::Open
        && has(|it| matches!(it, Operand::Slot(_)))
        && accesses(subject, inst).1
    {
        Access::Disturbed
    } else {
        access
    })
}
