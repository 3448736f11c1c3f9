//! Every index in the allocation is in range and no virtual register is left, so that the other
//! rules may look things up freely.

use crate::check::error::{CheckErrorKind::*, Checked};
use crate::check::model::subject::{Subject, repeated_by};
use crate::ir::{AllocatedInst, BlockId, InstId, Operand, RegOperand, Register, VReg};
use crate::prelude::*;
use crate::tables::RegId;

pub(crate) fn check(subject: &Subject) -> Checked {
    let Subject { target, function, allocation, .. } = *subject;
    let blocks = allocation.blocks.len();
    if blocks < function.blocks.len() {
        return Err(ControlFlow.at(BlockId::new(blocks), None, "the block is missing".into()));
    }
    if let Some(&block) = allocation.layout.iter().find(|block| block.index() >= blocks) {
        return Err(ControlFlow.at(block, None, "it is laid out but does not exist".into()));
    }
    if allocation.whole_wave.iter().any(|reg| reg.index() >= target.regs.len()) {
        let message = "a register that does not exist is set aside";
        return Err(WholeWave.at(BlockId::new(0), None, message.into()));
    }
    let is_of_its_class = |&(vreg, like): &(VReg, RegId)| {
        let class = function.vregs.get(vreg.index()).map(|it| &target.classes[it.class]);
        class.is_some_and(|it| it.regs.contains(&like) && it.bytes == target.regs[like].bytes)
    };
    if !allocation.halves.iter().all(is_of_its_class) {
        let message = "a virtual register is given a half that its class does not have";
        return Err(Class.at(BlockId::new(0), None, message.into()));
    }
    for (id, block) in allocation.blocks.iter().enumerate() {
        let id = BlockId::new(id);
        let sound = block.successors.iter().all(|edge| edge.block.index() < blocks)
            && block.live_ins.iter().all(|reg| reg.index() < target.regs.len());
        let Some(insts) = allocation.insts.get(block.insts.range()).filter(|_| sound) else {
            return Err(Stream.at(id, None, "it refers to something that does not exist".into()));
        };
        insts.iter().try_for_each(|inst| check_inst(subject, id, inst))?;
    }
    Ok(())
}

fn check_inst(subject: &Subject, block: BlockId, inst: &AllocatedInst) -> Checked {
    let Subject { target, function, allocation, .. } = *subject;
    let mut sound = source_of(inst).is_none_or(|source| source.index() < function.insts.len())
        && inst.opcode.is_none_or(|opcode| opcode.index() < target.opcodes.len());
    let mut allocated = true;
    let operands = allocation.operands.get(inst.operands.range());
    for operand in operands.unwrap_or_default() {
        match *operand {
            Operand::Reg(RegOperand { reg: Register::Physical(reg), sub, .. }) => {
                sound &= reg.index() < target.regs.len();
                allocated &= sub.is_none();
            }
            Operand::Reg(_) => allocated = false,
            Operand::Slot(slot) => sound &= slot.index() < allocation.slots.len(),
            Operand::Constant(inst) => sound &= inst.index() < function.insts.len(),
            Operand::Mask(mask) => sound &= mask.index() < function.masks.len(),
            _ => {}
        }
    }
    if !sound || operands.is_none() {
        let message = "an instruction refers to something that does not exist";
        return Err(Stream.at(block, None, message.into()));
    }
    if !allocated {
        let message = format!("{} is not wholly in physical registers", subject.show_inst(inst));
        return Err(Stream.at(block, source_of(inst), message));
    }
    Ok(())
}

fn source_of(inst: &AllocatedInst) -> Option<InstId> {
    inst.origin.in_place_of().or(repeated_by(inst))
}
