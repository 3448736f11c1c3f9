//! The boundary: after this, the engine trusts the function's numbering and structure.

use super::machine::Shape;
use crate::ir::{BlockId, Function, InstId, Operand, RegOperand, Register};
use crate::prelude::*;
use crate::tables::{OpcodeInfo, Role, Target, Traits};
use crate::{Error, ErrorKind};

fn malformed(cause: impl Into<String>) -> ErrorKind {
    ErrorKind::Malformed(cause.into())
}

pub(crate) fn validate(target: &Target, function: &Function) -> Result<(), Error> {
    declarations(target, function)?;
    let mut listed_by = vec![None; function.blocks.len()];
    for block in (0..function.blocks.len()).map(BlockId::new) {
        for successor in &function.blocks[block].successors {
            let cause = match listed_by.get_mut(successor.block.index()) {
                None => "a successor does not exist",
                Some(last) if *last == Some(block) => "a successor is listed twice",
                Some(last) => {
                    *last = Some(block);
                    continue;
                }
            };
            return Err(malformed(cause).in_block(block));
        }
        let is_successor = |to: BlockId| listed_by.get(to.index()) == Some(&Some(block));
        instructions(target, function, block, is_successor)?;
    }
    Ok(())
}

fn declarations(target: &Target, function: &Function) -> Result<(), ErrorKind> {
    let setup = &function.setup;
    let mut regs = (setup.reserved.iter().chain(&setup.callee_saved))
        .chain(function.masks.iter().flat_map(|mask| &mask.preserved))
        .chain(function.blocks.iter().flat_map(|block| &block.live_ins))
        .chain(function.vregs.iter().filter_map(|vreg| vreg.preferred.as_ref()));
    if function.blocks.is_empty() {
        Err(malformed("the function has no blocks"))
    } else if setup.mode.index() >= target.modes.len()
        || regs.any(|reg| reg.index() >= target.regs.len())
        || function.vregs.iter().any(|vreg| vreg.class.index() >= target.classes.len())
    {
        Err(malformed(format!("it names a mode, register or class that {} lacks", target.name)))
    } else {
        Ok(())
    }
}

fn instructions(
    target: &Target,
    function: &Function,
    block: BlockId,
    is_successor: impl Fn(BlockId) -> bool,
) -> Result<(), Error> {
    let mut terminated = false;
    for id in function.insts_of(block) {
        let inst = &function.insts[id];
        if terminated && !inst.is_terminator() && !inst.traits.contains(Traits::DEBUG) {
            return Err(malformed("an ordinary instruction follows a terminator").at(id));
        }
        terminated |= inst.is_terminator();
        let operands = function.operands_of(id);
        for (position, operand) in operands.iter().enumerate() {
            match operand {
                Operand::Reg(reg) => register(target, function, reg, operands),
                Operand::Block(to) if inst.is_terminator() && !is_successor(*to) => {
                    Err(malformed("the branch target is not among the block's successors"))
                }
                Operand::Mask(mask) if mask.index() >= function.masks.len() => {
                    Err(malformed("the call mask does not exist"))
                }
                Operand::Symbol(symbol) if !function.has_symbol(*symbol) => {
                    Err(malformed("the symbol does not exist"))
                }
                Operand::Slot(_) => Err(malformed("only allocated code has spill slots")),
                Operand::Displaced(..) => {
                    Err(malformed("only allocated code has displaced symbols"))
                }
                _ => Ok(()),
            }
            .map_err(|kind| kind.at_operand(id, position))?;
        }
        match inst.opcode {
            Some(opcode) => against_description(&target.opcodes[opcode], id, operands)?,
            None if operands
                .iter()
                .filter_map(Operand::as_reg)
                .any(|reg| function.is_under_mask(target, reg)) =>
            {
                let cause =
                    "an undescribed opcode that involves an execution mask or a bank under one";
                return Err(ErrorKind::Unsupported(cause.to_owned()).at(id));
            }
            None => {}
        }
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
            return Err(malformed("a tie must lead from a use to a register def"));
        }
    }
    let vreg = match operand.reg {
        Register::Physical(reg) if reg.index() >= target.regs.len() => {
            return Err(malformed(format!("{} has no such register", target.name)));
        }
        Register::Physical(_) if operand.sub.is_some() => {
            return Err(malformed("a physical register takes no sub-register index"));
        }
        Register::Physical(_) => return Ok(()),
        Register::Virtual(vreg) => function.vregs.get(vreg.index()),
    };
    let class = vreg.ok_or_else(|| malformed("the virtual register is not declared"))?.class;
    let (whole, class) = (Shape::of_operand(target, class, None), target.classes[class].name);
    if whole.offset != 0 {
        let cause = format!("a virtual register of class {class}, which starts inside a register");
        return Err(ErrorKind::Unsupported(cause));
    }
    let Some(sub) = operand.sub else { return Ok(()) };
    let sub = target.sub_regs.get(sub.index());
    let sub = sub.ok_or_else(|| malformed("the sub-register index does not exist"))?;
    if sub.lane + sub.lanes > whole.lanes || sub.offset + sub.bytes > whole.bytes {
        return Err(malformed(format!("class {class} has no sub-register {}", sub.name)));
    }
    Ok(())
}

fn against_description(opcode: &OpcodeInfo, id: InstId, operands: &[Operand]) -> Result<(), Error> {
    let name = opcode.name;
    if let Some(reason) = opcode.refusal {
        return Err(ErrorKind::Unsupported(format!("{name}: {reason}")).at(id));
    }
    if opcode.traits.contains(Traits::DEBUG) {
        return Ok(());
    }
    let is_implicit = |operand: &&Operand| {
        matches!(operand, Operand::Mask(_)) || operand.as_reg().is_some_and(RegOperand::is_implicit)
    };
    let explicit = operands.len() - operands.iter().rev().take_while(is_implicit).count();
    let expected = opcode.operands.len();
    if explicit < expected || (explicit > expected && !opcode.traits.contains(Traits::VARIADIC)) {
        return Err(malformed(format!("{name} takes {expected} operands, not {explicit}")).at(id));
    }
    for (position, (described, operand)) in opcode.operands.iter().zip(operands).enumerate() {
        let must_be = match (described.role, operand.as_reg()) {
            (Role::Def | Role::EarlyDef, reg) if !reg.is_some_and(RegOperand::is_def) => "a def",
            (Role::Use, Some(reg)) if reg.is_def() => "a use",
            (Role::Use, None) if described.tied_to.is_some() => "a register",
            (Role::Other, Some(_)) => "something other than a register",
            _ => continue,
        };
        let cause = format!("operand `{}` of {name} must be {must_be}", described.name);
        return Err(malformed(cause).at_operand(id, position));
    }
    Ok(())
}
