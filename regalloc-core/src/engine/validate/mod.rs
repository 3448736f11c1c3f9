//! The boundary: after this, the engine trusts the function's numbering and structure.
//!
//! Every field of a [`Function`] is public, so nothing is assumed here: a table is indexed only by
//! a number that has been checked against it. An instruction is valid if its pattern is known, so
//! the one walk over the operands also gives each instruction its pattern.

mod definitions;
mod operands;

pub(crate) use definitions::every_use_is_defined;

use super::machine::Machine;
use super::patterns::{Code, Key, PatternId, virtual_operands};
use crate::ir::{BlockId, Function, InstId, Mask, Operand};
use crate::prelude::*;
use crate::tables::{OccupancyStep, Setup, Target, Traits};
use crate::{Entity, Error, ErrorKind, Limit, Malformed};

/// The machine must be that of the function's [`setup`].
pub(crate) fn validate(machine: &mut Machine, function: &Function) -> Result<Code, Error> {
    Limit::Instructions.admit(function.insts.len())?;
    declarations(machine.target, function)?;
    let masks = function.masks.iter().map(|it| mask(machine, it)).collect::<Result<_, _>>()?;
    let patterns = Vec::with_capacity(function.insts.len());
    let mut scan =
        Scan { machine, function, key: Key::new(masks), patterns, seen: Traits::empty() };
    let mut listed_by = vec![None; function.blocks.len()];
    for block in (0..function.blocks.len()).map(BlockId::new) {
        for successor in &function.blocks[block].successors {
            let listed = listed_by.get_mut(successor.block.index());
            let listed = listed.ok_or_else(|| Malformed::Unknown(Entity::Block).in_block(block))?;
            if listed.replace(block) == Some(block) {
                return Err(Malformed::RepeatedSuccessor(successor.block).in_block(block));
            }
        }
        scan.block(block, |to| listed_by[to] == Some(block))?;
    }
    let blocks = function.blocks.iter().map(|block| block.insts.range());
    let insts = function.insts.iter().map(|inst| inst.operands.range());
    if !cover(blocks, function.insts.len()) || !cover(insts, function.operands.len()) {
        return Err(Malformed::BadSpan.into());
    }
    Ok(scan.machine.patterns.code(scan.patterns, scan.seen))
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
    let mut regs = (function.blocks.iter().flat_map(|block| &block.live_ins))
        .chain(function.vregs.iter().filter_map(|vreg| vreg.preferred.as_ref()));
    exists(regs.all(|reg| reg.index() < target.regs.len()), Entity::Register)?;
    exists(function.vregs.iter().all(|it| it.class.index() < target.classes.len()), Entity::Class)
}

/// Returns the machine's number for it.
fn mask(machine: &mut Machine, mask: &Mask) -> Result<u32, Malformed> {
    if let Some(number) = machine.masks.number(mask) {
        return Ok(number);
    }
    let count = machine.target.regs.len();
    exists(mask.preserved.iter().all(|reg| reg.index() < count), Entity::Register)?;
    Ok(machine.add_mask(mask))
}

pub(crate) fn setup(target: &Target, setup: &Setup) -> Result<(), Malformed> {
    exists(setup.mode.index() < target.modes.len(), Entity::Mode)?;
    let scratch = setup.frame_scratch.iter().map(|scratch| &scratch.reg);
    let mut regs = setup.reserved.iter().chain(&setup.callee_saved).chain(scratch);
    exists(regs.all(|reg| reg.index() < target.regs.len()), Entity::Register)?;
    let mut banks = (setup.occupancy.iter().map(|step| step.bank))
        .chain(setup.spill_lanes.iter().flat_map(|lanes| [lanes.from, lanes.to]));
    exists(banks.all(|bank| bank.index() < target.banks.len()), Entity::Bank)?;

    let fits = |step: &OccupancyStep| {
        step.waves > 0 && (1..=target.banks[step.bank].len).contains(&step.registers)
    };
    let rise = setup.occupancy.is_sorted_by(|a, b| a.bank != b.bank || a.registers < b.registers);
    if !rise || !setup.occupancy.iter().all(fits) {
        return Err(Malformed::Setup(
            "occupancy steps must rise within their bank, and each allow a wave".to_owned(),
        ));
    }
    if setup.stack_align.is_some_and(|align| !align.is_power_of_two()) {
        return Err(Malformed::Setup("the stack's alignment must be a power of two".to_owned()));
    }
    if setup.spill_lanes.is_some_and(|lanes| lanes.bytes_per_unit == 0 || lanes.from == lanes.to) {
        return Err(Malformed::Setup("spill lanes need room in another bank".to_owned()));
    }
    Ok(())
}

struct Scan<'a> {
    machine: &'a mut Machine,
    function: &'a Function,
    key: Key,
    patterns: Vec<PatternId>,
    /// What any instruction so far has had.
    seen: Traits,
}

impl Scan<'_> {
    #[inline(never)]
    fn block(
        &mut self,
        block: BlockId,
        is_successor: impl Fn(BlockId) -> bool,
    ) -> Result<(), Error> {
        let (function, range) = (self.function, self.function.blocks[block].insts.range());
        let insts = function.insts.get(range.clone());
        let insts = insts.ok_or_else(|| Malformed::BadSpan.in_block(block))?;
        let (mut terminated, mut in_whole_wave) = (false, false);
        for (id, inst) in range.map(InstId::new).zip(insts) {
            if terminated && !inst.is_terminator() && !inst.traits.contains(Traits::DEBUG) {
                return Err(Malformed::AfterTerminator.at(id));
            }
            terminated |= inst.is_terminator();
            let operands = function.operands.get(inst.operands.range());
            let operands = operands.ok_or_else(|| Malformed::BadSpan.at(id))?;
            if operands.len() > Limit::Operands.most() {
                let count = virtual_operands(operands).count();
                Limit::Operands.admit(count).map_err(|error| error.kind.at(id))?;
            }
            let may_lead_to = |to| !inst.is_terminator() || is_successor(to);
            self.key.describe(function, (inst, operands), in_whole_wave, may_lead_to);
            let pattern = match self.machine.patterns.find(&self.key) {
                Some(pattern) => pattern,
                None => {
                    instruction(self.machine.target, function, id, may_lead_to)?;
                    self.machine.add_pattern(function, id, &self.key)
                }
            };
            self.patterns.push(pattern);
            if inst.traits.intersects(Traits::WHOLE_WAVE_BEGIN | Traits::WHOLE_WAVE_END) {
                in_whole_wave = !inst.traits.contains(Traits::WHOLE_WAVE_END);
            }
            self.seen |= inst.traits;
        }
        Ok(())
    }
}

#[cold]
fn instruction(
    target: &Target,
    function: &Function,
    id: InstId,
    may_lead_to: impl Fn(BlockId) -> bool,
) -> Result<(), Error> {
    let operands = function.operands_of(id);
    operands::each(target, function, id, operands, may_lead_to)?;
    let opcode = function.insts[id].opcode.map(|opcode| {
        target.opcodes.get(opcode.index()).ok_or_else(|| Malformed::Unknown(Entity::Opcode).at(id))
    });
    let opcode = opcode.transpose()?;
    match opcode {
        Some(opcode) => operands::against_description(opcode, id, operands)?,
        None => undescribed(target, operands).map_err(|kind| kind.at(id))?,
    }
    operands::ties(target, opcode, id, operands)
}

fn undescribed(target: &Target, operands: &[Operand]) -> Result<(), ErrorKind> {
    if operands.iter().filter_map(Operand::as_reg).any(|reg| reg.writes_mask(target)) {
        let cause = "an undescribed opcode that writes an execution mask";
        return Err(ErrorKind::Unsupported(cause.to_owned()));
    }
    Ok(())
}
