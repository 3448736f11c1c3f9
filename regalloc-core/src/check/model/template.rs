//! Recognises the target's templates in allocated code.

use super::machine::share_unit;
use super::subject::{Subject, physical};
use crate::ir::{AllocatedInst, BlockId, Flags, Operand, SlotId};
use crate::tables::{Arg, RegId, Role, Template};

/// What fills the holes of a template.
#[derive(Clone, Copy, Default)]
pub(crate) struct Holes {
    pub dest: Option<RegId>,
    pub source: Option<RegId>,
    pub slot: Option<SlotId>,
    pub block: Option<BlockId>,
}

impl Holes {
    /// Whether `inst` is `template` with these holes, and fills those that are still empty. An
    /// operand that comes from the input is the caller's to compare, and so are the implicit ones.
    pub fn fit(&mut self, subject: &Subject, template: &Template, inst: &AllocatedInst) -> bool {
        let operands = subject.allocation.operands_of(inst);
        let described = subject.target.opcodes[template.opcode].operands;
        inst.opcode == Some(template.opcode)
            && operands.len() >= template.args.len()
            && template.args.iter().zip(operands).zip(described).all(|((&arg, operand), info)| {
                let is_def = matches!(info.role, Role::Def | Role::EarlyDef);
                operand.as_reg().is_none_or(|reg| reg.is_def() == is_def) && self.fill(arg, operand)
            })
    }

    fn fill(&mut self, arg: Arg, operand: &Operand) -> bool {
        match (arg, *operand, physical(operand)) {
            (Arg::Dest, _, Some((reg, _))) => *self.dest.get_or_insert(reg) == reg,
            (Arg::Source, _, Some((reg, _))) => *self.source.get_or_insert(reg) == reg,
            (Arg::Slot, Operand::Slot(slot), _) => *self.slot.get_or_insert(slot) == slot,
            (Arg::Block, Operand::Block(block), _) => *self.block.get_or_insert(block) == block,
            (Arg::Operand(_) | Arg::Flipped(..), ..) => true,
            _ => is_literally(arg, operand),
        }
    }
}

/// Whether `arg` is no hole, and `operand` is what it says.
pub(crate) fn is_literally(arg: Arg, operand: &Operand) -> bool {
    match arg {
        Arg::Reg(fixed) => physical(operand).is_some_and(|(reg, _)| reg == fixed),
        Arg::Imm(number) => *operand == Operand::Imm(number),
        Arg::NoReg => *operand == Operand::NoReg,
        _ => false,
    }
}

/// Whether every operand from position `from` on is implicit and tells nothing new: the opcode
/// always has it, it reads a mask, or it is a wider view of what an earlier operand writes.
pub(crate) fn ends_harmlessly(subject: &Subject, inst: &AllocatedInst, from: usize) -> bool {
    let (known, extra) = subject.allocation.operands_of(inst).split_at(from);
    let opcode = subject.opcode(inst.opcode);
    extra.iter().all(|operand| {
        physical(operand).is_some_and(|(reg, flags)| {
            let is_def = flags.contains(Flags::DEF);
            let reads_mask = !is_def && subject.machine.is_mask(reg);
            let always = opcode.is_some_and(|opcode| {
                (if is_def { opcode.implicit_defs } else { opcode.implicit_uses }).contains(&reg)
            });
            let encloses = |(part, flags): (RegId, Flags)| {
                let (part, whole) = (subject.reg(part), subject.reg(reg));
                // Later passes would take a def of a longer tuple to end its other lanes.
                let no_longer = !is_def || (part.unit, part.lanes) == (whole.unit, whole.lanes);
                flags.contains(Flags::DEF) && share_unit(part, whole) && no_longer
            };
            flags.contains(Flags::IMPLICIT)
                && (always || reads_mask || known.iter().filter_map(physical).any(encloses))
        })
    })
}
