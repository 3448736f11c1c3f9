//! The function and the allocation under test, and the questions that every rule asks of them.

use super::bytes::byte_range;
use super::machine::{Machine, Standing};
use super::view::View;
use crate::ir::{
    AllocatedInst, Allocation, Flags, Function, InstId, Operand, Origin, RegOperand, Register,
};
use crate::prelude::*;
use crate::tables::{ModeInfo, OpcodeId, OpcodeInfo, RegId, RegInfo, Target, Traits};

pub(crate) struct Subject<'a> {
    pub machine: &'a Machine<'a>,
    pub target: &'a Target,
    pub mode: &'a ModeInfo,
    pub function: &'a Function,
    pub allocation: &'a Allocation,
    /// Some rule asks which values came by way of a slot.
    pub follows_slots: bool,
    /// Those that any instruction of the input has.
    pub traits: Traits,
    /// Indexed by unit.
    standings: Vec<Standing>,
    /// For each virtual register, or for none if each is as its class says.
    views: Vec<View>,
}

impl<'a> Subject<'a> {
    pub fn new(
        machine: &'a Machine<'a>,
        function: &'a Function,
        allocation: &'a Allocation,
    ) -> Self {
        let target = machine.target;
        let mode = &target.modes[function.setup.mode];
        let mut standings = machine.standings.clone();
        let scratch = function.setup.scratch_for(allocation.slot_bytes());
        for reg in mode.reserved.iter().chain(&function.setup.reserved).copied().chain(scratch) {
            target.regs[reg].units().for_each(|unit| standings[unit] = Standing::Reserved);
        }
        let traits: Traits = function.insts.iter().map(|inst| inst.traits).collect();
        let follows_slots = function.returns_twice || traits.contains(Traits::NEVER_STORED);
        let views = views(machine, function, allocation);
        Self {
            machine,
            target,
            mode,
            function,
            allocation,
            follows_slots,
            traits,
            standings,
            views,
        }
    }

    pub fn reg(&self, reg: RegId) -> &'a RegInfo {
        &self.target.regs[reg]
    }

    pub fn opcode(&self, opcode: Option<OpcodeId>) -> Option<&'a OpcodeInfo> {
        opcode.map(|opcode| &self.target.opcodes[opcode])
    }

    #[inline]
    fn standings(&self, reg: RegId) -> &[Standing] {
        let reg = self.reg(reg);
        &self.standings[reg.unit.index()..][..reg.lanes.into()]
    }

    pub fn is_reserved(&self, reg: RegId) -> bool {
        self.standings(reg).contains(&Standing::Reserved)
    }

    /// Whether it is a physical register of which no lane is ever followed.
    #[inline]
    pub fn is_wholly_reserved(&self, reg: Register) -> bool {
        let is_reserved = |&standing: &Standing| standing == Standing::Reserved;
        matches!(reg, Register::Physical(reg) if self.standings(reg).iter().all(is_reserved))
    }

    #[inline]
    pub fn is_allocatable(&self, reg: RegId) -> bool {
        self.standings(reg).iter().all(|&standing| standing == Standing::Allocatable)
    }

    pub fn is_allocatable_unit(&self, unit: usize) -> bool {
        self.standings[unit] == Standing::Allocatable
    }

    /// Whether this lane of a register of the input is a reserved unit.
    #[inline]
    pub fn is_reserved_lane(&self, reg: Register, lane: u8) -> bool {
        let standing = |reg| self.standings(reg)[usize::from(lane)];
        matches!(reg, Register::Physical(reg) if standing(reg) == Standing::Reserved)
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
        self.whole(reg).masked
    }

    /// Whether it is a physical register that the function may only use as the input does.
    pub fn names_reserved(&self, operand: &RegOperand) -> bool {
        matches!(operand.reg, Register::Physical(reg) if self.is_reserved(reg))
    }

    #[inline]
    pub fn view(&self, operand: &RegOperand) -> View {
        let whole = self.whole(operand.reg);
        match (operand.reg, operand.sub) {
            (Register::Virtual(_), Some(sub)) => {
                whole.part(&self.target.sub_regs[sub], operand.flags.contains(Flags::UNDEF))
            }
            _ => whole,
        }
    }

    #[inline]
    pub fn whole(&self, reg: Register) -> View {
        match reg {
            Register::Virtual(vreg) if !self.views.is_empty() => self.views[vreg],
            Register::Virtual(vreg) => self.machine.class_views[self.function.vregs[vreg].class],
            Register::Physical(reg) => self.machine.reg_views[reg],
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
            Operand::Constant(inst) => format!("the constant of instruction {}", inst.index()),
            Operand::Displaced(symbol, by) => format!("symbol {} {by:+}", symbol.index()),
        }
    }

    pub fn show_inst(&self, inst: &AllocatedInst) -> String {
        let operands = self.allocation.operands_of(inst).iter();
        let operands: Vec<_> = operands.map(|operand| self.show_operand(operand)).collect();
        format!("`{} {}`", self.show_opcode(inst.opcode), operands.join(", "))
    }
}

/// A virtual register that has half a lane is read and written as a physical one is. Where a
/// register lies is the allocation's choice, so the bounds rule only sees that its class
/// has such a half.
fn views(machine: &Machine, function: &Function, allocation: &Allocation) -> Vec<View> {
    let vregs = function.vregs.iter().filter(|_| !allocation.halves.is_empty());
    let mut views = Vec::from_iter(vregs.map(|it| machine.class_views[it.class]));
    for &(vreg, like) in &allocation.halves {
        if let (Some(view), Some(like)) =
            (views.get_mut(vreg.index()), machine.reg_views.get(like.index()))
        {
            *view = *like;
        }
    }
    views
}

/// The instruction of the input that `inst` runs again, in whatever form.
pub(crate) fn repeated_by(inst: &AllocatedInst) -> Option<InstId> {
    match inst.origin {
        Origin::Remat(id) | Origin::RematToSlot(id, _) | Origin::Displaced(id) => Some(id),
        _ => None,
    }
}

/// The register of an operand of the allocation, and how it is used.
pub(crate) fn physical(operand: &Operand) -> Option<(RegId, Flags)> {
    match *operand {
        Operand::Reg(RegOperand { reg: Register::Physical(reg), flags, .. }) => Some((reg, flags)),
        _ => None,
    }
}

/// Whether an instruction that names a slot loads from it, and whether it stores to it.
pub(crate) fn accesses(subject: &Subject, inst: &AllocatedInst) -> (bool, bool) {
    match inst.origin {
        Origin::Spill(_) | Origin::RematToSlot(..) => (false, true),
        Origin::Folded(id, form) => {
            let opcode = subject.opcode(subject.function.insts[id].opcode);
            let fold = opcode.and_then(|opcode| opcode.folds.get(usize::from(form)));
            fold.map_or((true, false), |fold| (fold.load.is_some(), fold.store.is_some()))
        }
        _ => (true, false),
    }
}
