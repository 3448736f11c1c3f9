//! Functions that change the size of their scalable registers for the length of a call.
//!
//! A *switch* reads and writes the register that holds the scale. From one to the next the function
//! is *rescaled*: a scalable slot would be sought in the wrong place, and instructions that the rest
//! of the function may use can be illegal. LLVM leaves only copies of narrow values there, and the
//! call. So the allocator is kept from widening those or repeating anything, and the result is
//! refused if it has put something there all the same.

use crate::ir::{
    AllocatedInst, Allocation, BlockId, Function, InstId, Operand, Origin, RegOperand, Register,
};
use crate::tables::{RegId, Target, Traits};

/// The registers that hold a scale.
fn scales(target: &Target) -> impl Iterator<Item = RegId> + Clone {
    target.banks.iter().filter_map(|bank| bank.scalable?.by)
}

fn names(operands: &[Operand], reg: RegId, is_def: bool) -> bool {
    let mut regs = operands.iter().filter_map(Operand::as_reg);
    regs.any(|it| it.reg == Register::Physical(reg) && it.is_def() == is_def)
}

fn is_switch(target: &Target, operands: &[Operand]) -> bool {
    scales(target).any(|scale| names(operands, scale, true) && names(operands, scale, false))
}

/// Takes from the instructions of a function with switches what would not hold across one. Returns
/// whether it has any.
pub fn confine(target: &Target, function: &mut Function) -> bool {
    let operands_of = |inst| function.operands_of(InstId::new(inst));
    if scales(target).next().is_none()
        || !(0..function.insts.len()).any(|it| is_switch(target, operands_of(it)))
    {
        return false;
    }
    for inst in (0..function.insts.len()).map(InstId::new) {
        let operands = function.operands_of(inst);
        // For each virtual register of a scalable bank, whether it is scalable itself.
        let mut kinds = operands.iter().filter_map(|operand| {
            let RegOperand { reg: Register::Virtual(vreg), .. } = operand.as_reg()? else {
                return None;
            };
            let class = &target.classes[function.vregs[*vreg].class];
            let bank = &target.banks[target.regs[class.regs[0]].bank];
            bank.scalable.map(|_| bank.scaled(class.bytes.into()).is_some())
        });
        let (first, mut lost) = (kinds.next(), Traits::empty());
        lost.set(Traits::COPY, kinds.any(|it| Some(it) != first));
        lost.set(
            Traits::REMAT,
            first.is_some() || scales(target).any(|it| names(operands, it, false)),
        );
        function.insts[inst].traits -= lost;
    }
    true
}

/// Finds a block in which the allocator has added what cannot run while it is rescaled. With
/// `starts_rescaled`, the first switch leads into the function's own scale.
pub fn find_misplaced(
    target: &Target,
    allocation: &Allocation,
    starts_rescaled: bool,
) -> Option<BlockId> {
    let mut is_seen = vec![[false; 2]; allocation.blocks.len()];
    let mut open = vec![(BlockId::new(0), starts_rescaled)];
    while let Some((block, mut is_rescaled)) = open.pop() {
        if core::mem::replace(&mut is_seen[block][usize::from(is_rescaled)], true) {
            continue;
        }
        for inst in allocation.insts_of(block) {
            if is_rescaled && needs_own_scale(target, allocation, inst) {
                return Some(block);
            }
            is_rescaled ^= is_switch(target, allocation.operands_of(inst));
        }
        open.extend(allocation.blocks[block].successors.iter().map(|it| (it.block, is_rescaled)));
    }
    None
}

fn needs_own_scale(target: &Target, allocation: &Allocation, inst: &AllocatedInst) -> bool {
    allocation.operands_of(inst).iter().any(|operand| match *operand {
        Operand::Slot(slot) => {
            let slot = allocation.slots[slot];
            target.banks[slot.bank].scaled(slot.bytes).is_some()
        }
        Operand::Reg(RegOperand { reg: Register::Physical(reg), .. }) => {
            inst.origin == Origin::Swap && target.banks[target.regs[reg].bank].scalable.is_some()
        }
        _ => false,
    })
}
