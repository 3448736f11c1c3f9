//! A root that reads nothing finds its value in a slot, which stands for the caller's own memory.
//! Nothing else may write that.

use crate::check::error::{CheckErrorKind::Overlap, Checked};
use crate::check::model::subject::Subject;
use crate::ir::{AllocatedInst, BlockId, Flags, InstId, Operand, Origin, RegOperand, SlotId};
use crate::prelude::*;

pub(crate) fn check(subject: &Subject, blocks: &[BlockId]) -> Checked {
    let insts = || {
        let of =
            |&block: &BlockId| subject.allocation.insts_of(block).iter().map(move |it| (block, it));
        blocks.iter().flat_map(of)
    };
    let is_blank = |it: &RegOperand| it.flags.contains(Flags::LOCATED | Flags::UNDEF);
    if !subject.function.operands.iter().filter_map(Operand::as_reg).any(is_blank) {
        return Ok(());
    }
    let mut finders = FxHashMap::<SlotId, InstId>::default();
    for (_, inst) in insts() {
        let (Some(id), written) = (inst.origin.in_place_of(), written(subject, inst)) else {
            continue;
        };
        let homes = located(subject, inst, is_blank).filter(|it| written.contains(it));
        finders.extend(homes.map(|slot| (slot, id)));
    }
    for (block, inst) in insts() {
        let id = inst.origin.in_place_of();
        let is_home = |slot: &SlotId| finders.get(slot).is_some_and(|&it| Some(it) != id);
        if let Some(slot) = written(subject, inst).into_iter().find(is_home) {
            let (inst, slot) = (subject.show_inst(inst), slot.index());
            return Err(Overlap.at(
                block,
                id,
                format!("{inst} writes slot {slot}, which is a home"),
            ));
        }
    }
    Ok(())
}

fn written(subject: &Subject, inst: &AllocatedInst) -> Vec<SlotId> {
    let stores = match inst.origin {
        Origin::Spill(_) | Origin::RematToSlot(..) => true,
        Origin::Folded(id, form) => {
            let opcode = subject.opcode(subject.function.insts[id].opcode);
            opcode.is_some_and(|it| it.folds[usize::from(form)].store.is_some())
        }
        _ => return located(subject, inst, RegOperand::is_def).collect(),
    };
    subject.allocation.operands_of(inst).iter().filter_map(slot).filter(|_| stores).collect()
}

/// The slots of the located operands that `suit`.
fn located(
    subject: &Subject,
    inst: &AllocatedInst,
    suit: impl Fn(&RegOperand) -> bool,
) -> impl Iterator<Item = SlotId> {
    let input =
        if let Origin::Kept(id) = inst.origin { subject.function.operands_of(id) } else { &[] };
    let pairs = input.iter().zip(subject.allocation.operands_of(inst));
    pairs.filter(move |(old, _)| old.as_reg().is_some_and(&suit)).filter_map(|(_, new)| slot(new))
}

fn slot(operand: &Operand) -> Option<SlotId> {
    if let Operand::Slot(slot) = *operand { Some(slot) } else { None }
}
