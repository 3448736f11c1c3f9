//! Checks an instruction's operands: each on its own, and then all against the opcode.

use super::declarations::exists;
use crate::engine::machine::Shape;
use crate::ir::{BlockId, Function, InstId, Operand, RegOperand, Register, VReg};
use crate::prelude::*;
use crate::tables::{OpcodeInfo, RegId, Role, Target, Traits};
use crate::{Conflict, Entity, Error, ErrorKind, Expected, Malformed};

#[cold]
pub(super) fn validate(
    target: &Target,
    function: &Function,
    id: InstId,
    may_lead_to: impl Fn(BlockId) -> bool,
) -> Result<(), Error> {
    let operands = function.operands_of(id);
    each(target, function, id, operands, may_lead_to)?;
    let opcode = function.insts[id].opcode.map(|opcode| {
        target.opcodes.get(opcode.index()).ok_or_else(|| Malformed::Unknown(Entity::Opcode).at(id))
    });
    let opcode = opcode.transpose()?;
    match opcode {
        Some(opcode) => against_description(opcode, id, operands)?,
        None => undescribed(target, operands).map_err(|kind| kind.at(id))?,
    }
    located(target, function, opcode, operands).map_err(|(position, cause)| {
        ErrorKind::Unsupported(cause.to_owned()).at_operand(id, position)
    })?;
    ties(target, opcode, id, operands)
}

/// A slot must be able to stand for a located operand, and for both ends of a root.
fn located(
    target: &Target,
    function: &Function,
    opcode: Option<&OpcodeInfo>,
    operands: &[Operand],
) -> Result<(), (usize, &'static str)> {
    let regs = || operands.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_reg()?)));
    for (position, operand) in regs() {
        let def = operand.tied_to.and_then(|def| operands[usize::from(def)].as_reg());
        if def.is_some_and(|def| def.is_located() != operand.is_located()) {
            return Err((position, "a tie of which only one end is located"));
        }
        if !operand.is_located() {
            continue;
        }
        let fits_a_slot = |vreg: VReg| {
            let shape = Shape::of_operand(target, function.vregs[vreg].class, None);
            let offset = operand.sub.map_or(0, |sub| target.sub_regs[sub].offset);
            (shape.lanes, offset) == (1, 0) && target.banks[shape.bank].mask.is_none()
        };
        let is_its_use = |it: &RegOperand| match it.tied_to {
            Some(def) => usize::from(def) == position,
            None => it.is_located() && !it.is_def() && (it.reg, it.sub) == (operand.reg, None),
        };
        let is_tied = || regs().any(|(_, it)| is_its_use(it));
        let is_extra = opcode.is_none_or(|it| position >= it.operands.len());
        let cause = match operand.reg {
            _ if !is_extra || operand.is_implicit() => {
                "a located operand that is described or implicit"
            }
            Register::Virtual(vreg) if !fits_a_slot(vreg) => {
                "a located operand that no one slot holds"
            }
            Register::Physical(_) => "a physical register that is located",
            _ if operand.is_def() && (operand.sub.is_some() || !is_tied()) => {
                "a root that is a part, or has no tie"
            }
            _ => continue,
        };
        return Err((position, cause));
    }
    Ok(())
}

fn undescribed(target: &Target, operands: &[Operand]) -> Result<(), ErrorKind> {
    if operands.iter().filter_map(Operand::as_reg).any(|reg| reg.writes_mask(target)) {
        let cause = "an undescribed opcode that writes an execution mask";
        return Err(ErrorKind::Unsupported(cause.to_owned()));
    }
    Ok(())
}

fn each(
    target: &Target,
    function: &Function,
    id: InstId,
    operands: &[Operand],
    may_lead_to: impl Fn(BlockId) -> bool,
) -> Result<(), Error> {
    for (position, operand) in operands.iter().enumerate() {
        let fault = match *operand {
            Operand::Reg(ref reg) => match register(target, function, reg, operands) {
                Ok(()) => continue,
                Err(kind) => return Err(kind.at_operand(id, position)),
            },
            Operand::Block(to) if to.index() >= function.blocks.len() => {
                Malformed::Unknown(Entity::Block)
            }
            Operand::Block(to) if !may_lead_to(to) => Malformed::NotASuccessor(to),
            Operand::Mask(mask) if mask.index() >= function.masks.len() => {
                Malformed::Unknown(Entity::Mask)
            }
            Operand::Symbol(symbol) if !function.has_symbol(symbol) => {
                Malformed::Unknown(Entity::Symbol)
            }
            Operand::Slot(_) | Operand::Displaced(..) | Operand::Constant(_) => {
                Malformed::AllocatedOperand
            }
            _ => continue,
        };
        return Err(fault.at_operand(id, position));
    }
    Ok(())
}

fn register(
    target: &Target,
    function: &Function,
    operand: &RegOperand,
    operands: &[Operand],
) -> Result<(), ErrorKind> {
    if let Some(def) = operand.tied_to {
        let def = operands.get(usize::from(def)).and_then(Operand::as_reg);
        if operand.is_def() || !def.is_some_and(RegOperand::is_def) {
            return Err(Malformed::BadTie.into());
        }
    }
    let vreg = match operand.reg {
        Register::Physical(reg) => {
            exists(reg.index() < target.regs.len(), Entity::Register)?;
            let is_written = |&&it: &&RegId| target.regs[it].overlaps(&target.regs[reg]);
            if let Some(&reg) =
                function.setup.pinned.iter().find(is_written).filter(|_| operand.is_def())
            {
                return Err(Malformed::WritesPinned { reg: target.regs[reg].name }.into());
            }
            return Ok(exists(operand.sub.is_none(), Entity::SubRegister)?);
        }
        Register::Virtual(vreg) => vreg,
    };
    exists(vreg.index() < function.vregs.len(), Entity::Value)?;
    let class = function.vregs[vreg].class;
    let (whole, class) = (Shape::of_operand(target, class, None), target.classes[class].name);
    if whole.offset != 0 {
        let cause = format!("a virtual register of class {class}, which starts inside a register");
        return Err(ErrorKind::Unsupported(cause));
    }
    let Some(sub) = operand.sub else { return Ok(()) };
    exists(sub.index() < target.sub_regs.len(), Entity::SubRegister)?;
    let sub = &target.sub_regs[sub];
    if sub.lane + sub.lanes > whole.lanes || sub.offset + sub.bytes > whole.bytes {
        return Err(Malformed::NoSuchPart { class, index: sub.name }.into());
    }
    Ok(())
}

fn against_description(info: &OpcodeInfo, id: InstId, operands: &[Operand]) -> Result<(), Error> {
    let opcode = info.name;
    if let Some(reason) = info.refusal {
        return Err(ErrorKind::Unsupported(format!("{opcode}: {reason}")).at(id));
    }
    if info.traits.intersects(Traits::SSA_ONLY) {
        return Err(ErrorKind::Unsupported(format!("{opcode}: only MIR text may have it")).at(id));
    }
    if info.traits.contains(Traits::DEBUG) {
        return Ok(());
    }
    // Behind its mask, a call may have a symbol for the linker.
    let mask = operands.iter().position(|it| matches!(it, Operand::Mask(_))).unwrap_or(usize::MAX);
    let is_implicit = |&(position, operand): &(usize, &Operand)| {
        operand.as_reg().map_or(position >= mask, |it| it.is_implicit() || it.is_located())
    };
    let found = operands.len() - operands.iter().enumerate().rev().take_while(is_implicit).count();
    let expected = info.operands.len();
    if found < expected || (found > expected && !info.traits.contains(Traits::VARIADIC)) {
        return Err(Malformed::OperandCount { opcode, expected, found }.at(id));
    }
    for (position, (described, operand)) in info.operands.iter().zip(operands).enumerate() {
        let expected = match (described.role, operand.as_reg()) {
            (Role::Def, None) if described.is_optional && matches!(operand, Operand::NoReg) => {
                continue;
            }
            (Role::Def | Role::EarlyDef, reg) if !reg.is_some_and(RegOperand::is_def) => {
                Expected::Def
            }
            (Role::Use, Some(reg)) if reg.is_def() => Expected::Use,
            // With no input, the result is free of its tie.
            (Role::Use, None)
                if matches!(operand, Operand::NoReg)
                    && info.folds.is_empty()
                    && info.variants.is_empty()
                    && info.sum.is_none() =>
            {
                continue;
            }
            (Role::Use, None) if described.tied_to.is_some() => Expected::Register,
            (Role::Other, Some(RegOperand { reg: Register::Virtual(_), .. })) => Expected::Other,
            _ => continue,
        };
        let fault = Malformed::WrongOperand { opcode, name: described.name, expected };
        return Err(fault.at_operand(id, position));
    }
    Ok(())
}

/// The allocator never moves a physical register, so it can grant no tie that has one at an end.
fn ties(
    target: &Target,
    opcode: Option<&OpcodeInfo>,
    id: InstId,
    operands: &[Operand],
) -> Result<(), Error> {
    let def_of = |position: usize, used: &RegOperand| {
        let def = used.tied_to.or_else(|| opcode?.operands.get(position)?.tied_to)?;
        operands.get(usize::from(def))?.as_reg()
    };
    for (position, operand) in operands.iter().enumerate() {
        let ends = operand.as_reg().and_then(|used| Some((def_of(position, used)?.reg, used.reg)));
        let fault = match ends {
            None | Some((Register::Virtual(_), Register::Virtual(_))) => continue,
            Some((Register::Physical(def), Register::Physical(used))) => {
                if target.regs[def].unit == target.regs[used].unit {
                    continue;
                }
                Conflict::Tie.into()
            }
            Some(_) => ErrorKind::Unsupported(
                "a virtual register tied to a physical one; copy between them instead".to_owned(),
            ),
        };
        return Err(fault.at_operand(id, position));
    }
    Ok(())
}
