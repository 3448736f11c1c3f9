//! From an operand's class to the units where it may start.

use alloc::sync::Arc;

use super::{Machine, Registers};
use crate::engine::unit_set::UnitSet;
use crate::entity::entity;
use crate::prelude::*;
use crate::tables::{BankId, ClassId, RegId, RegInfo, SubRegId, Target, Unit};

entity! {
    pub(crate) struct ConstraintId(u32);
}

/// What an operand covers, wherever it is put.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub bank: BankId,
    pub lanes: u8,
    pub offset: u8,
    pub bytes: u8,
}

impl Shape {
    pub fn of_reg(reg: &RegInfo) -> Self {
        Self { bank: reg.bank, lanes: reg.lanes, offset: reg.offset, bytes: reg.bytes }
    }

    /// A whole unit.
    pub fn of_unit(target: &Target, bank: BankId) -> Self {
        Self { bank, lanes: 1, offset: 0, bytes: target.banks[bank].lane_bytes }
    }

    /// The shape of a virtual register of `class`, or of its part `sub`.
    #[inline]
    pub fn of_operand(target: &Target, class: ClassId, sub: Option<SubRegId>) -> Self {
        let whole = Self::of_reg(&target.regs[target.classes[class].regs[0]]);
        sub.map(|sub| &target.sub_regs[sub]).map_or(whole, |sub| Self {
            bank: whole.bank,
            lanes: sub.lanes,
            offset: sub.offset,
            bytes: sub.bytes,
        })
    }
}

/// The registers that an operand may be given.
#[derive(Debug)]
pub(crate) struct Constraint {
    pub shape: Shape,
    /// Their first units.
    pub bases: UnitSet,
    /// The same, best first.
    pub order: Vec<Unit>,
    /// The bank's other allocatable units.
    pub excluded: Vec<Unit>,
    /// Any allocatable unit of the bank will do.
    pub whole_bank: bool,
    /// Indexed by first unit.
    regs: Arc<[RegId]>,
}

impl Constraint {
    fn new(registers: &Registers, shape: Shape, bases: UnitSet, regs: Arc<[RegId]>) -> Self {
        let bank = &registers.order[shape.bank];
        let (mut order, mut excluded) =
            (Vec::with_capacity(bank.len()), Vec::with_capacity(bank.len()));
        for &unit in bank {
            if bases.contains(unit) { order.push(unit) } else { excluded.push(unit) }
        }
        Self {
            shape,
            bases,
            whole_bank: shape.lanes == 1 && excluded.is_empty(),
            order,
            excluded,
            regs,
        }
    }

    /// Whether all the registers of one are among those of the other.
    pub fn nests_with(&self, other: &Self) -> bool {
        self.shape == other.shape && [self.bases, other.bases].contains(&(self.bases & other.bases))
    }

    /// The register that starts at `base`, which must be one of `bases`.
    #[inline]
    pub fn reg_at(&self, base: Unit) -> RegId {
        self.regs[base]
    }
}

/// A way to ask for a constraint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Wanted {
    /// The members of a class that have a shape.
    Members(ClassId, Shape),
    /// One part of each member of a class.
    Parts(ClassId, SubRegId),
    /// A part of one lane, in any lane of any member: alone, it need not lie as it would in a tuple.
    AnyLane(ClassId, SubRegId),
    /// What is left of a constraint within a class.
    Within(ConstraintId, ClassId),
    /// What two constraints of one shape have in common.
    Both(ConstraintId, ConstraintId),
    /// What is left of a constraint without the callee-saved registers.
    Unsaved(ConstraintId),
    /// Any register that has a shape.
    Like(Shape),
    /// One register.
    Exactly(RegId),
}

impl Wanted {
    /// A virtual register of class `own`, where the description may ask for another class.
    pub fn operand(
        target: &Target,
        described: Option<ClassId>,
        own: ClassId,
        sub: Option<SubRegId>,
    ) -> Self {
        match (described, sub) {
            (None, Some(sub)) => Self::Parts(own, sub),
            _ => Self::Members(described.unwrap_or(own), Shape::of_operand(target, own, sub)),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Constraints {
    table: Vec<Constraint>,
    known: FxHashMap<Wanted, ConstraintId>,
}

impl Constraints {
    /// For `registers`, which lack the `withheld` units. Nothing can be added to the result.
    pub fn within(&self, registers: &Registers, withheld: &UnitSet) -> Self {
        let narrowed = |wide: &Constraint| {
            let blocked = withheld.and_lower(usize::from(wide.shape.lanes) - 1);
            Constraint::new(registers, wide.shape, wide.bases - blocked, Arc::clone(&wide.regs))
        };
        Self { table: self.table.iter().map(narrowed).collect(), known: FxHashMap::default() }
    }
}

impl core::ops::Index<ConstraintId> for Constraints {
    type Output = Constraint;

    #[inline]
    fn index(&self, id: ConstraintId) -> &Constraint {
        &self.table[id]
    }
}

impl Machine {
    /// The constraint that `wanted` stands for. It is empty if no register qualifies.
    #[inline]
    pub fn constraint(&mut self, wanted: Wanted) -> ConstraintId {
        match self.constraints.known.get(&wanted) {
            Some(&id) => id,
            None => self.add_constraint(wanted),
        }
    }

    #[cold]
    fn add_constraint(&mut self, wanted: Wanted) -> ConstraintId {
        let constraint = self.work_out(wanted);
        let id = ConstraintId::new(self.constraints.table.len());
        self.constraints.table.push(constraint);
        self.constraints.known.insert(wanted, id);
        id
    }

    fn work_out(&mut self, wanted: Wanted) -> Constraint {
        let target = self.target;
        let members = |class: ClassId| target.classes[class].regs.iter().copied();
        match wanted {
            Wanted::Members(class, shape) => self.tabulate(shape, members(class)),
            Wanted::Parts(class, sub) | Wanted::AnyLane(class, sub) => {
                let all =
                    self.constraint(Wanted::Like(Shape::of_operand(target, class, Some(sub))));
                let (lane, members) =
                    (target.sub_regs[sub].lane, members(class).map(|it| &target.regs[it]));
                let bases = match wanted {
                    Wanted::AnyLane(..) => members.flat_map(RegInfo::units).collect(),
                    _ => members.map(|it| it.unit.plus(lane.into())).collect(),
                };
                self.narrowed(all, bases)
            }
            Wanted::Within(id, class) => {
                let common = members(class).map(|reg| (reg, target.regs[reg].unit));
                let common = common.filter(|&(reg, unit)| self.constraints[id].reg_at(unit) == reg);
                self.narrowed(id, common.map(|(_, unit)| unit).collect())
            }
            Wanted::Both(a, b) => self.narrowed(a, self.constraints[b].bases),
            Wanted::Unsaved(id) => {
                let Constraint { shape, bases, .. } = self.constraints[id];
                let saved = self.registers.callee_saved.and_lower(usize::from(shape.lanes) - 1);
                self.narrowed(id, bases - saved)
            }
            Wanted::Like(shape) => self.tabulate(shape, (0..target.regs.len()).map(RegId::new)),
            Wanted::Exactly(reg) => {
                self.tabulate(Shape::of_reg(&target.regs[reg]), [reg].into_iter())
            }
        }
    }

    fn narrowed(&self, id: ConstraintId, bases: UnitSet) -> Constraint {
        let wide = &self.constraints[id];
        Constraint::new(&self.registers, wide.shape, wide.bases & bases, Arc::clone(&wide.regs))
    }

    fn tabulate(&self, shape: Shape, members: impl Iterator<Item = RegId>) -> Constraint {
        let mut regs = vec![RegId::default(); self.target.unit_count()];
        let mut bases = UnitSet::EMPTY;
        for id in members.filter(|&id| Shape::of_reg(&self.target.regs[id]) == shape) {
            let unit = self.target.regs[id].unit;
            regs[unit] = id;
            bases.insert(unit);
        }
        let runs = self.registers.allocatable.starts_of_runs(shape.lanes.into());
        Constraint::new(&self.registers, shape, bases & runs, regs.into())
    }
}
