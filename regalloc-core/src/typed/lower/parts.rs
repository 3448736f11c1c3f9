//! Refuses the parts of values that the machine does not treat as parts.
//!
//! The engine takes a def of a part to keep the rest of its value. Where a write to the narrower
//! register overwrites that, no general instruction could put it back. That is harmless only if
//! the function never writes the rest, or never reads it.

use crate::ir::{Flags, Function, InstId, RegOperand, Register, VReg};
use crate::prelude::*;
use crate::tables::{RegInfo, Rest, SubRegInfo, Target, Traits};
use crate::{Error, Malformed};

/// The bytes of a value's lanes that any instruction touches, as bits.
#[derive(Clone, Copy, Default)]
struct Touched {
    written: u64,
    read: u64,
}

struct Parts<'a> {
    target: &'a Target,
    function: &'a Function,
    /// For each virtual register.
    touched: Vec<Touched>,
}

pub(super) fn check(target: &Target, function: &Function) -> Result<(), Error> {
    if !function.operands.iter().any(|it| it.as_reg().is_some_and(|it| it.sub.is_some())) {
        return Ok(());
    }
    let mut parts =
        Parts { target, function, touched: vec![Touched::default(); function.vregs.len()] };
    operands(function).for_each(|(.., vreg, operand)| parts.note(vreg, operand));
    operands(function).try_for_each(|(inst, position, vreg, operand)| {
        parts.fault(vreg, operand).map_or(Ok(()), |fault| Err(fault.at_operand(inst, position)))
    })
}

/// The virtual operands of the instructions that do anything, with their positions.
fn operands(function: &Function) -> impl Iterator<Item = (InstId, usize, VReg, RegOperand)> {
    let insts = (0..function.insts.len()).map(InstId::new);
    insts.filter(|&inst| !function.insts[inst].traits.contains(Traits::UNDEFINED)).flat_map(
        |inst| {
            function.operands_of(inst).iter().enumerate().filter_map(move |(position, operand)| {
                let operand = *operand.as_reg()?;
                let Register::Virtual(vreg) = operand.reg else { return None };
                Some((inst, position, vreg, operand))
            })
        },
    )
}

fn bytes(offset: u8, count: u8) -> u64 {
    u64::MAX >> (u64::BITS - u32::from(count)) << offset
}

impl Parts<'_> {
    fn whole(&self, vreg: VReg) -> &RegInfo {
        &self.target.regs[self.target.classes[self.function.vregs[vreg].class].regs[0]]
    }

    fn note(&mut self, vreg: VReg, operand: RegOperand) {
        let named = match operand.sub.map(|sub| &self.target.sub_regs[sub]) {
            Some(part) => bytes(part.offset, part.bytes),
            None => bytes(0, self.whole(vreg).bytes),
        };
        if operand.is_def() {
            self.touched[vreg].written |= named;
        } else if !operand.flags.contains(Flags::UNDEF) {
            self.touched[vreg].read |= named;
        }
    }

    fn fault(&self, vreg: VReg, operand: RegOperand) -> Option<Malformed> {
        let sub = operand.sub.filter(|_| !operand.flags.contains(Flags::UNDEF))?;
        let SubRegInfo { name: index, offset, bytes: count, .. } = self.target.sub_regs[sub];
        let mut views = self.target.banks[self.whole(vreg).bank].views.iter();
        let view = views.find(|view| (view.offset, view.bytes) == (offset, count))?;
        let (Touched { written, read }, rest) = (self.touched[vreg], !bytes(offset, count));
        match (view.rest, operand.is_def()) {
            (Rest::Lost | Rest::Boxed, true) if written & read & rest != 0 => {
                Some(Malformed::RestNotKept { index })
            }
            (Rest::Boxed, false) if written & rest != 0 => Some(Malformed::NotBoxed { index }),
            _ => None,
        }
    }
}
