//! What the description says about an instruction's operands: their ties and their classes.

use smallvec::SmallVec;

use super::import::Importer;
use super::variables::{Variables, virtual_operands};
use crate::engine::machine::{ConstraintId, Shape, Wanted};
use crate::ir::{InstId, Operand, RegOperand, Register, VReg};
use crate::prelude::*;
use crate::tables::{ClassId, OpcodeInfo, OperandInfo};
use crate::{Conflict, Error, ErrorKind};

/// The instruction being imported.
pub(super) struct Site<'a> {
    pub id: InstId,
    pub opcode: Option<&'static OpcodeInfo>,
    pub operands: &'a [Operand],
    /// Where its operands start among the function's.
    pub first_operand: usize,
    /// The classes that neighbour rules impose, each with the operand that is exempt.
    pub imposed: SmallVec<[(ClassId, usize); 2]>,
}

impl Site<'_> {
    pub fn described(&self, position: usize) -> Option<&'static OperandInfo> {
        self.opcode?.operands.get(position)
    }

    /// The position of the def that the use at `position` is tied to.
    pub fn tie(&self, position: usize, operand: &RegOperand) -> Option<usize> {
        if let Some(def) = operand.tied_to.or_else(|| self.described(position)?.tied_to) {
            return Some(usize::from(def));
        }
        let is_same = |other: &Operand| {
            other
                .as_reg()
                .is_some_and(|d| d.is_def() && (d.reg, d.sub) == (operand.reg, operand.sub))
        };
        self.opcode.is_none().then(|| self.operands.iter().position(is_same))?
    }

    /// If `operand` is an implicit def of a whole lane, the explicit def of a part of it.
    #[inline]
    pub fn enclosed_def(
        &self,
        vreg: VReg,
        operand: &RegOperand,
        variables: &Variables,
    ) -> Option<usize> {
        if !(operand.is_def() && operand.is_implicit() && operand.sub.is_none()) {
            return None;
        }
        let is_part =
            |other: &RegOperand| other.is_def() && !other.is_implicit() && other.sub.is_some();
        let mut parts =
            virtual_operands(self.operands).filter(|&(_, v, other)| v == vreg && is_part(other));
        parts.next().filter(|_| variables.all_of(vreg).len() == 1).map(|(position, ..)| position)
    }

    pub fn error(&self, position: usize, kind: fn(String) -> ErrorKind, cause: &str) -> Error {
        kind(cause.to_owned()).at_operand(self.id, position)
    }
}

impl Importer<'_> {
    pub(super) fn apply_neighbour_rules(&self, site: &mut Site) {
        let target = self.machine.target;
        let operands = if target.neighbour_rules.is_empty() { &[] } else { site.operands };
        for (position, operand) in operands.iter().enumerate() {
            let Some(operand) = operand.as_reg().filter(|reg| !reg.is_implicit()) else { continue };
            for (rule, triggers) in target.neighbour_rules.iter().zip(&self.machine.triggers) {
                let fires = match operand.reg {
                    Register::Physical(reg) => target.classes[rule.when].regs.contains(&reg),
                    // A whole virtual register starts where its unit does.
                    Register::Virtual(_)
                        if operand.sub.is_none()
                            && triggers.iter().all(|shape| shape.offset > 0) =>
                    {
                        false
                    }
                    Register::Virtual(vreg) => {
                        let class = self.function.vregs[vreg].class;
                        triggers.contains(&Shape::of_operand(target, class, operand.sub))
                    }
                };
                site.imposed.extend(fires.then_some((rule.others, position)));
            }
        }
    }

    pub(super) fn constraint_of(
        &mut self,
        site: &Site,
        position: usize,
        vreg: VReg,
        operand: &RegOperand,
    ) -> Result<ConstraintId, Error> {
        let (target, mode) = (self.machine.target, self.machine.setup.mode);
        let described = site.described(position).and_then(|operand| operand.class(mode));
        let own = self.function.vregs[vreg].class;
        let mut id = self.machine.constraint(Wanted::Operand { described, own, sub: operand.sub });
        for &(class, _) in site.imposed.iter().filter(|&&(_, exempt)| exempt != position) {
            let bank = self.machine.constraints[id].shape.bank;
            if target.classes[class].regs.iter().any(|&reg| target.regs[reg].bank == bank) {
                id = self.machine.constraint(Wanted::Within(id, class));
            }
        }
        if self.machine.constraints[id].order.is_empty() {
            let name = |class: ClassId| target.classes[class].name;
            let conflict = Conflict::NoRegister {
                class: name(described.unwrap_or(own)),
                value: operand.sub.map_or(name(own), |sub| target.sub_regs[sub].name),
                mode: target.modes[mode].name,
            };
            return Err(conflict.at_operand(site.id, position));
        }
        Ok(id)
    }
}
