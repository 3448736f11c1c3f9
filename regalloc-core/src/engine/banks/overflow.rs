//! How each operand would get at a register of the overflow bank.

use crate::engine::analyse::Context;
use crate::engine::machine::{Crossing, Shape};
use crate::ir::{InstId, Operand, RegOperand, Register, VReg};
use crate::prelude::*;
use crate::tables::{BankId, ClassId, OpcodeInfo, RegId, Traits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Direct,
    /// In the opcode's rebanked form, which all such operands of the instruction must then take.
    Rebanked,
    /// The instruction copies it from or to this register, so it depends on the bank of that.
    Copy(VReg),
    Temporary,
}

pub(super) struct Overflow<'a> {
    pub cx: &'a Context<'a>,
    pub crossing: Crossing,
    /// For each class, whether it has registers in the overflow bank.
    admits: Vec<bool>,
}

impl<'a> Overflow<'a> {
    pub fn new(cx: &'a Context<'a>, crossing: Crossing) -> Self {
        let target = cx.machine.target;
        let is_there = |&reg: &RegId| target.regs[reg].bank == crossing.to;
        let admits = target.classes.iter().map(|it| it.regs.iter().rev().any(is_there)).collect();
        Self { cx, crossing, admits }
    }

    pub fn bank_of(&self, vreg: VReg) -> BankId {
        self.whole_shape(vreg).bank
    }

    pub fn whole_shape(&self, vreg: VReg) -> Shape {
        self.cx.machine.shapes[self.cx.function.vregs[vreg].class]
    }

    pub fn shape(&self, vreg: VReg, operand: &RegOperand) -> Shape {
        Shape::of_operand(self.cx.machine.target, self.cx.function.vregs[vreg].class, operand.sub)
    }

    pub fn is_admitted(&self, vreg: VReg) -> bool {
        self.admits[self.cx.function.vregs[vreg].class]
    }

    /// The class of the overflow bank whose registers lie there as those of `class` do in their bank.
    pub fn twin(&self, class: ClassId) -> Option<ClassId> {
        let target = self.cx.machine.target;
        let places = |class: ClassId, bank: BankId| {
            let regs = target.classes[class].regs.iter().map(|&reg| &target.regs[reg]);
            let regs = regs.filter(move |reg| reg.bank == bank);
            regs.map(move |reg| reg.unit.index() - target.banks[bank].first.index())
        };
        let (Crossing { from, to, .. }, shape) = (self.crossing, self.cx.machine.shapes[class]);
        (0..target.classes.len()).map(ClassId::new).find(|&other| {
            self.cx.machine.shapes[other] == Shape { bank: to, ..shape }
                && places(class, from).eq(places(other, to))
        })
    }

    /// For a virtual operand of the ordinary bank.
    pub fn reach(&self, inst: InstId, (position, vreg): (usize, VReg)) -> Reach {
        let (cx, opcode) = (self.cx, self.cx.opcode(inst));
        let class_in =
            |opcode: &OpcodeInfo| opcode.operands.get(position)?.class(cx.machine.setup.mode);
        let traits = cx.function.insts[inst].traits;
        match opcode.and_then(class_in) {
            Some(class) if self.admits[class] => Reach::Direct,
            Some(_) => {
                let form = self.rebanked(inst).and_then(class_in);
                if form.is_some_and(|it| self.admits[it]) {
                    Reach::Rebanked
                } else {
                    Reach::Temporary
                }
            }
            None if traits.contains(Traits::UNDEFINED) => Reach::Direct,
            None if traits.contains(Traits::COPY) => self.other_end(inst, position),
            None if self.is_admitted(vreg) => Reach::Direct,
            None => Reach::Temporary,
        }
    }

    fn other_end(&self, copy: InstId, position: usize) -> Reach {
        match self.cx.function.operands_of(copy).get(position ^ 1) {
            Some(Operand::Reg(RegOperand { reg: Register::Virtual(it), .. })) if position < 2 => {
                Reach::Copy(*it)
            }
            _ => Reach::Temporary,
        }
    }

    /// The rebanked form, unless the instruction names a physical register among its own operands.
    fn rebanked(&self, inst: InstId) -> Option<&'static OpcodeInfo> {
        let form = &self.cx.machine.target.opcodes[self.cx.opcode(inst)?.rebanked?];
        let operands = self.cx.function.operands_of(inst).iter().filter_map(Operand::as_reg);
        let mut explicit = operands.filter(|it| !it.is_implicit());
        explicit.all(|it| matches!(it.reg, Register::Virtual(_))).then_some(form)
    }
}
