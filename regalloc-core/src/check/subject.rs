//! The function and the allocation under test, and the questions that every rule asks of them.

use super::machine::{Bytes, Machine, WHOLE, byte_range, bytes_of};
use crate::ir::{
    AllocatedInst, Allocation, Flags, Function, InstId, Operand, Origin, RegOperand, Register,
};
use crate::prelude::*;
use crate::tables::{ModeInfo, OpcodeId, OpcodeInfo, RegId, RegInfo, Target};
use fixedbitset::FixedBitSet;

pub(super) struct Subject<'a> {
    pub machine: &'a Machine<'a>,
    pub target: &'a Target,
    pub mode: &'a ModeInfo,
    pub function: &'a Function,
    pub allocation: &'a Allocation,
    reserved: FixedBitSet,
}

/// The part of its register that an operand of the input means.
#[derive(Clone, Copy)]
pub(super) struct View {
    /// The first lane, counted from the start of the register.
    pub lane: u8,
    pub lanes: u8,
    pub offset: u8,
    /// The width of the physical register that stands for it.
    pub width: u8,
    /// The bytes of each lane that a use needs.
    pub read: Bytes,
    /// The bytes of each lane that a def replaces.
    pub written: Bytes,
}

impl<'a> Subject<'a> {
    pub fn new(
        machine: &'a Machine<'a>,
        function: &'a Function,
        allocation: &'a Allocation,
    ) -> Self {
        let target = machine.target;
        let mode = &target.modes[function.setup.mode];
        let mut reserved = FixedBitSet::with_capacity(target.unit_count());
        for &reg in mode.reserved.iter().chain(&function.setup.reserved) {
            reserved.extend(target.regs[reg].units().map(|unit| unit.index()));
        }
        Self { machine, target, mode, function, allocation, reserved }
    }

    pub fn reg(&self, reg: RegId) -> &'a RegInfo {
        &self.target.regs[reg]
    }

    pub fn opcode(&self, opcode: Option<OpcodeId>) -> Option<&'a OpcodeInfo> {
        opcode.map(|opcode| &self.target.opcodes[opcode])
    }

    pub fn is_reserved(&self, reg: RegId) -> bool {
        self.reg(reg).units().any(|unit| self.reserved[unit.index()])
    }

    pub fn is_allocatable(&self, reg: RegId) -> bool {
        self.reg(reg).units().all(|unit| self.is_allocatable_unit(unit.index()))
    }

    pub fn is_allocatable_unit(&self, unit: usize) -> bool {
        self.machine.allocatable[unit] && !self.reserved[unit]
    }

    /// Whether this lane of a register of the input is a reserved unit.
    pub fn is_reserved_lane(&self, reg: Register, lane: u8) -> bool {
        let unit = |reg| self.reg(reg).unit.index() + usize::from(lane);
        matches!(reg, Register::Physical(reg) if self.reserved[unit(reg)])
    }

    /// A physical register with the bank and shape of `reg`.
    pub fn shape(&self, reg: Register) -> &'a RegInfo {
        self.reg(match reg {
            Register::Virtual(vreg) => self.target.classes[self.function.vregs[vreg].class].regs[0],
            Register::Physical(reg) => reg,
        })
    }

    /// Whether each thread has its own copy of `reg`.
    pub fn is_masked(&self, reg: Register) -> bool {
        self.target.banks[self.shape(reg).bank].mask.is_some()
    }

    /// Whether it is a physical register that the function may only use as the input does.
    pub fn names_reserved(&self, operand: &RegOperand) -> bool {
        matches!(operand.reg, Register::Physical(reg) if self.is_reserved(reg))
    }

    pub fn view(&self, operand: &RegOperand) -> View {
        let whole = |reg: &RegInfo, read, written| View {
            lane: 0,
            lanes: reg.lanes,
            offset: reg.offset,
            width: reg.bytes,
            read,
            written,
        };
        let vreg = match operand.reg {
            Register::Virtual(vreg) => vreg,
            Register::Physical(reg) => {
                let reg = self.reg(reg);
                return whole(reg, bytes_of(reg), self.machine.extent(reg));
            }
        };
        let class = &self.target.classes[self.function.vregs[vreg].class];
        let shape = self.reg(class.regs[0]);
        let Some(sub) = operand.sub else {
            return whole(shape, byte_range(shape.offset, class.bytes), WHOLE);
        };
        let sub = &self.target.sub_regs[sub];
        let read = byte_range(sub.offset, sub.bytes);
        let updates = sub.bytes < shape.bytes && !operand.flags.contains(Flags::UNDEF);
        let written = if updates { read } else { WHOLE };
        View {
            lane: sub.lane,
            lanes: sub.lanes,
            offset: sub.offset,
            width: sub.bytes,
            read,
            written,
        }
    }

    /// Whether an operand is all of one lane that belongs to the wave, as an address is.
    pub fn is_one_scalar_lane(&self, operand: &RegOperand) -> bool {
        let (view, bank) = (self.view(operand), &self.target.banks[self.shape(operand.reg).bank]);
        view.lanes == 1 && view.read == byte_range(0, bank.lane_bytes) && bank.mask.is_none()
    }

    pub fn show_opcode(&self, opcode: Option<OpcodeId>) -> &'a str {
        self.opcode(opcode).map_or("an undescribed opcode", |opcode| opcode.name)
    }

    pub fn show_reg(&self, reg: RegId) -> String {
        format!("${}", self.reg(reg).name)
    }

    pub fn show_operand(&self, operand: &Operand) -> String {
        match *operand {
            Operand::Reg(RegOperand { reg: Register::Physical(reg), .. }) => self.show_reg(reg),
            Operand::Reg(RegOperand { reg: Register::Virtual(vreg), sub, .. }) => match sub {
                Some(sub) => format!("%{}.{}", vreg.index(), self.target.sub_regs[sub].name),
                None => format!("%{}", vreg.index()),
            },
            Operand::NoReg => "no register".to_owned(),
            Operand::Imm(number) => number.to_string(),
            Operand::Block(block) => format!("block {}", block.index()),
            Operand::Mask(mask) => self.function.masks[mask].text.clone(),
            Operand::Slot(slot) => format!("slot {}", slot.index()),
            Operand::Symbol(symbol) => format!("symbol {}", symbol.index()),
            Operand::Displaced(symbol, by) => format!("symbol {} {by:+}", symbol.index()),
        }
    }

    pub fn show_inst(&self, inst: &AllocatedInst) -> String {
        let operands = self.allocation.operands_of(inst).iter();
        let operands: Vec<_> = operands.map(|operand| self.show_operand(operand)).collect();
        format!("`{} {}`", self.show_opcode(inst.opcode), operands.join(", "))
    }
}

/// The instruction of the input in whose place `inst` stands, in whatever form.
pub(super) fn original_of(inst: &AllocatedInst) -> Option<InstId> {
    match inst.origin {
        Origin::Kept(id)
        | Origin::Folded(id, _)
        | Origin::Variant(id, _)
        | Origin::Extended(id) => Some(id),
        _ => None,
    }
}

/// The instruction of the input that `inst` runs again, in whatever form.
pub(super) fn repeated_by(inst: &AllocatedInst) -> Option<InstId> {
    match inst.origin {
        Origin::Remat(id) | Origin::RematToSlot(id, _) | Origin::Displaced(id) => Some(id),
        _ => None,
    }
}

/// The register of an operand of the allocation, and how it is used.
pub(super) fn physical(operand: &Operand) -> Option<(RegId, Flags)> {
    match *operand {
        Operand::Reg(RegOperand { reg: Register::Physical(reg), flags, .. }) => Some((reg, flags)),
        _ => None,
    }
}
