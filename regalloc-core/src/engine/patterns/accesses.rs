//! What the description says about an instruction's virtual operands: their lanes, their ties and
//! their classes.

use core::ops::Range;

use smallvec::SmallVec;

use super::{Kind, Pattern, Sample};
use crate::engine::machine::{ConstraintId, Shape, Wanted};
use crate::ir::{Flags, Operand, RegOperand, Register, VReg};
use crate::prelude::*;
use crate::tables::{BankId, ClassId, OperandInfo, Role, Traits};
use crate::{Conflict, ErrorKind};

/// A virtual operand.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    /// Its place among the instruction's operands.
    position: u32,
    /// Meaningless in a copy that needs no port.
    pub constraint: ConstraintId,
    /// If it is tied, the position of the first use that shares its register, maybe its own.
    pub tie: Option<u32>,
    /// In an undescribed instruction, the position of an earlier use of the same register.
    pub twin: Option<u16>,
    pub bank: BankId,
    /// Its bank is under an execution mask.
    pub masked: bool,
    /// The first lane that it names, and the end of the last.
    named: [u8; 2],
    /// Likewise for the lanes that it affects or depends on.
    touched: [u8; 2],
    /// How many bytes of each lane a use reads.
    pub bytes: u8,
    pub is_def: bool,
    /// It depends on what its lanes hold: a defined use, or a def of part of a lane.
    pub reads: bool,
    /// A use that does not care what it reads, or a def that ends the register's other lanes.
    pub is_undefined: bool,
    /// A def that is written while the uses are still being read.
    pub early: bool,
    /// The position of a use that a slot might stand in for.
    pub sole_use: Option<u8>,
}

impl Access {
    #[inline]
    pub fn position(&self) -> usize {
        self.position as usize
    }

    /// The lanes that it names, if its register's are numbered from `first`.
    #[inline]
    pub fn named(&self, first: usize) -> Range<usize> {
        first + usize::from(self.named[0])..first + usize::from(self.named[1])
    }

    #[inline]
    pub fn touched(&self, first: usize) -> Range<usize> {
        first + usize::from(self.touched[0])..first + usize::from(self.touched[1])
    }

    #[inline]
    pub fn vreg(&self, operands: &[Operand]) -> VReg {
        match operands[self.position()] {
            Operand::Reg(RegOperand { reg: Register::Virtual(vreg), .. }) => vreg,
            _ => unreachable!("an instruction matches its pattern"),
        }
    }
}

/// An operand that names another's register in part, or that register's whole unit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub position: usize,
    /// The position of that other operand.
    pub partner: usize,
    pub constraint: ConstraintId,
    pub lane: usize,
    pub is_def: bool,
    pub is_tied: bool,
}

/// The virtual register operands, each with its position.
#[inline]
pub(crate) fn virtual_operands(
    operands: &[Operand],
) -> impl Iterator<Item = (usize, VReg, &RegOperand)> {
    operands.iter().enumerate().filter_map(|(position, operand)| match operand {
        Operand::Reg(operand @ RegOperand { reg: Register::Virtual(vreg), .. }) => {
            Some((position, *vreg, operand))
        }
        _ => None,
    })
}

/// The classes that neighbour rules impose, each with the operand that is exempt.
type Imposed = SmallVec<[(ClassId, usize); 2]>;

impl Sample<'_> {
    pub(super) fn add_accesses(&mut self, pattern: &mut Pattern) {
        let (operands, imposed) = (self.operands, self.neighbour_rules());
        for is_def in [false, true] {
            pattern.use_count = pattern.accesses.len();
            for found in virtual_operands(operands).filter(|(.., it)| it.is_def() == is_def) {
                self.add_access(pattern, &imposed, found);
            }
        }
    }

    fn add_access(
        &mut self,
        pattern: &mut Pattern,
        imposed: &Imposed,
        (position, vreg, operand): (usize, VReg, &RegOperand),
    ) {
        let mut access = self.access(position, vreg, operand);
        let class = self.function.vregs[vreg].class;
        let enclosed = self.enclosed_def(vreg, operand);
        access.constraint = match pattern.kind {
            Kind::Nothing | Kind::Undefine | Kind::Rename => return pattern.accesses.push(access),
            Kind::Receive(_) => self
                .machine
                .constraint(Wanted::Like(Shape::of_unit(self.machine.target, access.bank))),
            _ if enclosed.is_some() => {
                self.machine.constraint(Wanted::Like(self.whole_shape(vreg)))
            }
            _ => self.constraint(pattern, imposed, position, class, operand),
        };
        let tie = if operand.is_def() { Some(position) } else { self.tie(position, operand) };
        if let Some(partner) = enclosed.or_else(|| self.enclosing_use(vreg, operand)) {
            let Access { constraint, is_def, named: [lane, _], .. } = access;
            let (lane, is_tied) = (lane.into(), tie.is_some());
            return pattern.parts.push(Part {
                position,
                partner,
                constraint,
                lane,
                is_def,
                is_tied,
            });
        }
        if tie.is_some() {
            let is_tied_to_it = |it: &&Access| {
                let operand = self.operands[it.position()].as_reg();
                !it.is_def && operand.is_some_and(|reg| self.tie(it.position(), reg) == tie)
            };
            let first = pattern.accesses.iter().chain([&access]).find(is_tied_to_it);
            access.tie = first.map(|first| first.position);
        }
        if access.is_def && self.is_defined_already(pattern, vreg, &access) {
            let cause = "two defs of one virtual register, which overlap";
            pattern.fault.get_or_insert((position, ErrorKind::Unsupported(cause.to_owned())));
        }
        access.sole_use = access.sole_use.filter(|_| imposed.is_empty());
        pattern.accesses.push(access);
    }

    fn is_defined_already(&self, pattern: &Pattern, vreg: VReg, def: &Access) -> bool {
        let overlaps = |[start, end]: [u8; 2]| start < def.named[1] && def.named[0] < end;
        pattern.defs().iter().any(|it| it.vreg(self.operands) == vreg && overlaps(it.named))
    }

    /// All but its constraint and its tie.
    fn access(&self, position: usize, vreg: VReg, operand: &RegOperand) -> Access {
        let (target, class) = (self.machine.target, self.function.vregs[vreg].class);
        let whole = self.whole_shape(vreg);
        let sub = operand.sub.map(|sub| &target.sub_regs[sub]);
        let named = sub.map_or([0, whole.lanes], |sub| [sub.lane, sub.lane + sub.lanes]);
        let (is_def, is_undefined) = (operand.is_def(), operand.flags.contains(Flags::UNDEF));
        let updates = is_def && self.updates(vreg, operand) && !self.defines_whole(vreg);
        let early = operand.flags.contains(Flags::EARLY_CLOBBER)
            || self.described(position).is_some_and(|operand| operand.role == Role::EarlyDef);
        Access {
            position: position as u32,
            constraint: ConstraintId::default(),
            tie: None,
            twin: self.twin(position, vreg, operand),
            bank: whole.bank,
            masked: target.banks[whole.bank].mask.is_some(),
            named,
            touched: if is_undefined { [0, if is_def { whole.lanes } else { 0 }] } else { named },
            bytes: sub.map_or(target.classes[class].bytes, |sub| sub.offset + sub.bytes),
            is_def,
            reads: updates || !is_def && !is_undefined,
            is_undefined,
            early: is_def && early,
            sole_use: u8::try_from(position).ok(),
        }
    }

    fn described(&self, position: usize) -> Option<&'static OperandInfo> {
        self.opcode?.operands.get(position)
    }

    pub(super) fn shape(&self, vreg: VReg, operand: &RegOperand) -> Shape {
        Shape::of_operand(self.machine.target, self.function.vregs[vreg].class, operand.sub)
    }

    fn whole_shape(&self, vreg: VReg) -> Shape {
        self.machine.shapes[self.function.vregs[vreg].class]
    }

    /// Whether a def writes part of a lane and keeps the rest.
    pub(super) fn updates(&self, vreg: VReg, def: &RegOperand) -> bool {
        !def.flags.contains(Flags::UNDEF)
            && self.shape(vreg, def).bytes < self.whole_shape(vreg).bytes
    }

    /// Whether the instruction says that it defines all of `vreg`, whichever part it writes.
    fn defines_whole(&self, vreg: VReg) -> bool {
        self.find(vreg, |it| it.is_def() && it.is_implicit() && it.sub.is_none()).is_some()
    }

    /// The position of the first such operand that names `vreg`.
    fn find(&self, vreg: VReg, suits: impl Fn(&RegOperand) -> bool) -> Option<usize> {
        let found = virtual_operands(self.operands).find(|&(_, v, it)| v == vreg && suits(it));
        found.map(|(position, ..)| position)
    }

    /// The position of the def that the use at `position` is tied to.
    fn tie(&self, position: usize, operand: &RegOperand) -> Option<usize> {
        if let Some(def) = operand.tied_to.or_else(|| self.described(position)?.tied_to) {
            return Some(usize::from(def));
        }
        let (Register::Virtual(vreg), None) = (operand.reg, self.opcode) else { return None };
        self.find(vreg, |other| other.is_def() && other.sub == operand.sub)
    }

    /// Nothing says whether an undescribed opcode needs two such uses in one register, so it gets that.
    fn twin(&self, position: usize, vreg: VReg, operand: &RegOperand) -> Option<u16> {
        let manner = |it: &RegOperand| (it.sub, it.flags & (Flags::DEF | Flags::UNDEF));
        let first = self.find(vreg, |other| manner(other) == manner(operand))?;
        first.try_into().ok().filter(|_| self.opcode.is_none() && first < position)
    }

    /// The position of an implicit use of the whole tuple that `part` is part of. An instruction
    /// that indexes registers names its base this way, so the part cannot be a copy.
    fn enclosing_use(&self, vreg: VReg, part: &RegOperand) -> Option<usize> {
        if part.is_def() || self.shape(vreg, part).lanes == self.whole_shape(vreg).lanes {
            return None;
        }
        self.find(vreg, |other| other.is_implicit() && !other.is_def() && other.sub.is_none())
    }

    /// If `operand` is an implicit def of a whole lane, the explicit def of it or of a part.
    fn enclosed_def(&self, vreg: VReg, operand: &RegOperand) -> Option<usize> {
        let is_whole = operand.is_def() && operand.is_implicit() && operand.sub.is_none();
        if !is_whole || self.whole_shape(vreg).lanes > 1 {
            return None;
        }
        self.find(vreg, |other| other.is_def() && !other.is_implicit())
    }

    /// Whether the class of a virtual register may be all that keeps an operand encodable. It is so for
    /// an undescribed opcode, and for inline assembly, which has numbers among its free operands.
    fn is_encoded(&self) -> bool {
        self.opcode.is_none()
            || self.operands.iter().any(|it| matches!(it, Operand::Imm(_) | Operand::NoReg))
    }

    fn neighbour_rules(&self) -> Imposed {
        let (target, mut imposed) = (self.machine.target, Imposed::new());
        for (rule, triggers) in target.neighbour_rules.iter().zip(&*self.machine.triggers) {
            for (position, operand) in self.operands.iter().enumerate() {
                let operand = operand.as_reg().filter(|reg| !reg.is_implicit());
                let fires = operand.is_some_and(|operand| match operand.reg {
                    Register::Physical(reg) => target.classes[rule.when].regs.contains(&reg),
                    Register::Virtual(vreg) => triggers.contains(&self.shape(vreg, operand)),
                });
                imposed.extend(fires.then_some((rule.others, position)));
            }
        }
        imposed
    }

    fn constraint(
        &mut self,
        pattern: &mut Pattern,
        imposed: &Imposed,
        position: usize,
        own: ClassId,
        operand: &RegOperand,
    ) -> ConstraintId {
        let (target, mode) = (self.machine.target, self.machine.setup.mode);
        let described = self.described(position).and_then(|operand| operand.class(mode));
        let mut id =
            self.machine.constraint(match Wanted::operand(target, described, own, operand.sub) {
                Wanted::Parts(class, sub)
                    if !self.is_encoded() && target.sub_regs[sub].lanes == 1 =>
                {
                    Wanted::AnyLane(class, sub)
                }
                exact => exact,
            });
        for &(class, _) in imposed.iter().filter(|&&(_, exempt)| exempt != position) {
            let bank = self.machine.constraints[id].shape.bank;
            if target.classes[class].regs.iter().any(|&reg| target.regs[reg].bank == bank) {
                id = self.machine.constraint(Wanted::Within(id, class));
            }
        }
        if self.traits.contains(Traits::TAIL_CALL) && !self.machine.constraints[id].order.is_empty()
        {
            id = self.machine.constraint(Wanted::Unsaved(id));
            if self.machine.constraints[id].order.is_empty() {
                let cause =
                    "a tail call, where the epilogue restores every register that it could read";
                pattern.fault.get_or_insert((position, ErrorKind::Unsupported(cause.to_owned())));
            }
        }
        if self.machine.constraints[id].order.is_empty() {
            let name = |class: ClassId| target.classes[class].name;
            let conflict = Conflict::NoRegister {
                class: name(described.unwrap_or(own)),
                value: operand.sub.map_or(name(own), |sub| target.sub_regs[sub].name),
                mode: target.modes[mode].name,
            };
            let shape = self.machine.constraints[id].shape;
            let mut members = target.classes[described.unwrap_or(own)].regs.iter();
            let is_past_budget = !self.machine.setup.occupancy.is_empty()
                && members.any(|&reg| Shape::of_reg(&target.regs[reg]) == shape);
            let conflict = if is_past_budget {
                Conflict::TooFewRegisters { budget: Vec::new() }
            } else {
                conflict
            };
            pattern.fault.get_or_insert((position, conflict.into()));
        }
        id
    }
}
