//! The boundary: after this, the engine trusts the function's numbering and structure.
//!
//! Every field of a [`Function`] is public, so nothing is assumed here: a table is indexed only by
//! a number that has been checked against it.

#[allow(dead_code)]
mod definitions;
mod operands;

#[allow(unused_imports)]
pub(crate) use definitions::every_use_is_defined;

use crate::ir::{BlockId, Function, InstId, Operand};
use crate::prelude::*;
use crate::tables::{OccupancyStep, Setup, Target, Traits};
use crate::{Entity, Error, ErrorKind, Malformed};

pub(crate) fn validate(target: &Target, function: &Function) -> Result<(), Error> {
    declarations(target, function)?;
    let mut listed_by = vec![None; function.blocks.len()];
    for block in (0..function.blocks.len()).map(BlockId::new) {
        for successor in &function.blocks[block].successors {
            let listed = listed_by.get_mut(successor.block.index());
            let listed = listed.ok_or_else(|| Malformed::Unknown(Entity::Block).in_block(block))?;
            if listed.replace(block) == Some(block) {
                return Err(Malformed::RepeatedSuccessor(successor.block).in_block(block));
            }
        }
        instructions(target, function, block, |to| listed_by[to] == Some(block))?;
    }
    let blocks = function.blocks.iter().map(|block| block.insts.range());
    let insts = function.insts.iter().map(|inst| inst.operands.range());
    match cover(blocks, function.insts.len()) && cover(insts, function.operands.len()) {
        true => Ok(()),
        false => Err(Malformed::BadSpan.into()),
    }
}

/// Whether each range starts where the last ended, from 0 to `end`.
fn cover(mut ranges: impl Iterator<Item = core::ops::Range<usize>>, end: usize) -> bool {
    ranges.try_fold(0, |reached, range| (range.start == reached).then_some(range.end)) == Some(end)
}

fn exists(found: bool, entity: Entity) -> Result<(), Malformed> {
    if found { Ok(()) } else { Err(Malformed::Unknown(entity)) }
}

fn declarations(target: &Target, function: &Function) -> Result<(), Malformed> {
    if function.blocks.is_empty() {
        return Err(Malformed::NoBlocks);
    }
    setup(target, &function.setup)?;
    let mut regs = (function.masks.iter().flat_map(|mask| &mask.preserved))
        .chain(function.blocks.iter().flat_map(|block| &block.live_ins))
        .chain(function.vregs.iter().filter_map(|vreg| vreg.preferred.as_ref()));
    exists(regs.all(|reg| reg.index() < target.regs.len()), Entity::Register)?;
    exists(function.vregs.iter().all(|it| it.class.index() < target.classes.len()), Entity::Class)
}

pub(crate) fn setup(target: &Target, setup: &Setup) -> Result<(), Malformed> {
    exists(setup.mode.index() < target.modes.len(), Entity::Mode)?;
    let mut regs = setup.reserved.iter().chain(&setup.callee_saved);
    exists(regs.all(|reg| reg.index() < target.regs.len()), Entity::Register)?;
    let mut banks = (setup.occupancy.iter().map(|step| step.bank))
        .chain(setup.spill_lanes.iter().flat_map(|lanes| [lanes.from, lanes.to]));
    exists(banks.all(|bank| bank.index() < target.banks.len()), Entity::Bank)?;

    let fits = |step: &OccupancyStep| (1..=target.banks[step.bank].len).contains(&step.registers);
    let rise = setup.occupancy.is_sorted_by(|a, b| a.bank != b.bank || a.registers < b.registers);
    if !rise || !setup.occupancy.iter().all(fits) {
        return Err(Malformed::Setup("occupancy steps must rise, within their bank".to_owned()));
    }
    if setup.spill_lanes.is_some_and(|lanes| lanes.bytes_per_unit == 0 || lanes.from == lanes.to) {
        return Err(Malformed::Setup("spill lanes need room in another bank".to_owned()));
    }
    Ok(())
}

fn instructions(
    target: &Target,
    function: &Function,
    block: BlockId,
    is_successor: impl Fn(BlockId) -> bool,
) -> Result<(), Error> {
    let range = function.blocks[block].insts.range();
    let insts = function.insts.get(range.clone());
    let insts = insts.ok_or_else(|| Malformed::BadSpan.in_block(block))?;
    let mut terminated = false;
    for (id, inst) in range.map(InstId::new).zip(insts) {
        if terminated && !inst.is_terminator() && !inst.traits.contains(Traits::DEBUG) {
            return Err(Malformed::AfterTerminator.at(id));
        }
        terminated |= inst.is_terminator();
        let operands = function.operands.get(inst.operands.range());
        let operands = operands.ok_or_else(|| Malformed::BadSpan.at(id))?;
        let may_lead_to = |to| !inst.is_terminator() || is_successor(to);
        operands::each(target, function, id, operands, may_lead_to)?;
        match inst.opcode.map(|opcode| target.opcodes.get(opcode.index())) {
            Some(Some(opcode)) => operands::against_description(opcode, id, operands)?,
            Some(None) => return Err(Malformed::Unknown(Entity::Opcode).at(id)),
            None => undescribed(target, function, operands).map_err(|kind| kind.at(id))?,
        }
    }
    Ok(())
}

fn undescribed(
    target: &Target,
    function: &Function,
    operands: &[Operand],
) -> Result<(), ErrorKind> {
    if operands.iter().filter_map(Operand::as_reg).any(|reg| function.is_under_mask(target, reg)) {
        let cause = "an undescribed opcode that involves an execution mask or a bank under one";
        return Err(ErrorKind::Unsupported(cause.to_owned()));
    }
    Ok(())
}
