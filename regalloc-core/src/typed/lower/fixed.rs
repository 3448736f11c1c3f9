//! Checks what the caller did with physical registers.
//!
//! The engine takes one that is read before it is written for an argument of the function, which
//! would turn a forgotten input into wrong code. So a register that could be allocated is never a
//! value, and an instruction reads one only after its own block has written it.

use fixedbitset::FixedBitSet;

use crate::Malformed;
use crate::ir::{Function, Operand, RegOperand, Register};
use crate::tables::{ClassId, RegId, Target};

pub(super) struct Fixed {
    target: &'static Target,
    allocatable: FixedBitSet,
    /// The allocatable units that hold nothing of the caller's at the point reached.
    unwritten: FixedBitSet,
}

impl Fixed {
    pub fn new(target: &'static Target, function: &Function) -> Self {
        let mut units = FixedBitSet::with_capacity(target.unit_count());
        units.extend(target.banks.iter().flat_map(|bank| bank.order).map(|unit| unit.index()));
        let setup = &function.setup;
        for &reg in setup.reserved.iter().chain(target.modes[setup.mode].reserved) {
            target.regs[reg].units().for_each(|unit| units.remove(unit.index()));
        }
        Self { target, unwritten: units.clone(), allocatable: units }
    }

    pub fn forget_all(&mut self) {
        self.unwritten.clone_from(&self.allocatable);
    }

    pub fn write(&mut self, reg: RegId) {
        self.target.regs[reg].units().for_each(|unit| self.unwritten.remove(unit.index()));
    }

    /// Follows an instruction. An error is the position and register of a read with no def.
    pub fn step(&mut self, implicit: &[Operand]) -> Result<(), (usize, RegId)> {
        for (position, operand) in implicit.iter().enumerate() {
            match physical(operand) {
                Some((reg, false)) if self.touches(reg, &self.unwritten) => {
                    return Err((position, reg));
                }
                _ => {}
            }
        }
        if implicit.iter().any(|operand| matches!(operand, Operand::Mask(_))) {
            self.forget_all();
        }
        let defs = implicit.iter().filter_map(physical).filter(|&(_, is_def)| is_def);
        defs.for_each(|(reg, _)| self.write(reg));
        Ok(())
    }

    /// Checks a value that the caller gave for an operand of `class`, if it is a fixed register.
    pub fn admit(&self, value: RegOperand, class: Option<ClassId>) -> Result<(), Malformed> {
        let Register::Physical(id) = value.reg else { return Ok(()) };
        let reg = self.target.regs[id].name;
        match class.map(|class| &self.target.classes[class]) {
            _ if self.touches(id, &self.allocatable) => Err(Malformed::NotReserved { reg }),
            Some(class) if !class.regs.contains(&id) => {
                Err(Malformed::NotInClass { reg, class: class.name })
            }
            _ => Ok(()),
        }
    }

    fn touches(&self, reg: RegId, units: &FixedBitSet) -> bool {
        self.target.regs[reg].units().any(|unit| units.contains(unit.index()))
    }
}

/// The physical register that an operand is, and whether it is written.
fn physical(operand: &Operand) -> Option<(RegId, bool)> {
    match operand.as_reg()? {
        operand @ &RegOperand { reg: Register::Physical(reg), .. } => Some((reg, operand.is_def())),
        _ => None,
    }
}
