//! From an operand's class to the units where it may start.

use alloc::sync::Arc;

use super::registers::Registers;
use crate::engine::collections::{Alignment, UnitSet};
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
    pub count: usize,
    /// The lowest of them, if there are any.
    pub lowest: Unit,
    pub alignment: Alignment,
    /// Any allocatable unit of the bank will do.
    pub whole_bank: bool,
    /// Indexed by first unit.
    regs: Arc<[RegId]>,
}

impl Constraint {
    fn new(registers: &Registers, shape: Shape, bases: UnitSet, regs: Arc<[RegId]>) -> Self {
        let (count, lowest) = (bases.len(), bases.iter().next().unwrap_or_default());
        let whole_bank = shape.lanes == 1 && count == registers.banks[shape.bank].len;
        let alignment = if shape.lanes > 1 { Alignment::of(&bases) } else { Alignment::ANY };
        Self { shape, bases, count, lowest, alignment, whole_bank, regs }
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
    /// A part of one lane, in any lane of any member: alone, it need not lie as it would in a
    /// tuple.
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

impl core::ops::Index<ConstraintId> for Constraints {
    type Output = Constraint;

    #[inline]
    fn index(&self, id: ConstraintId) -> &Constraint {
        &self.table[id]
    }
}

impl Constraints {
    /// The same constraints for fewer registers. Nothing can be added to the result.
    pub fn within(&self, registers: &Registers) -> Self {
        let mut starts = FxHashMap::default();
        let narrowed = |wide: &Constraint| {
            let starts = starts.entry(wide.shape.lanes);
            let starts =
                starts.or_insert_with_key(|&it| registers.allocatable.starts_of_runs(it.into()));
            Constraint::new(registers, wide.shape, wide.bases & *starts, Arc::clone(&wide.regs))
        };
        Self { table: self.table.iter().map(narrowed).collect(), known: FxHashMap::default() }
    }

    #[inline]
    pub fn intern(
        &mut self,
        target: &Target,
        registers: &Registers,
        wanted: Wanted,
    ) -> ConstraintId {
        if let Some(&id) = self.known.get(&wanted) {
            return id;
        }
        let constraint = self.work_out(target, registers, wanted);
        self.known.insert(wanted, ConstraintId::new(self.table.len()));
        self.table.push(constraint);
        ConstraintId::new(self.table.len() - 1)
    }

    #[cold]
    fn work_out(&mut self, target: &Target, registers: &Registers, wanted: Wanted) -> Constraint {
        let members = |class: ClassId| target.classes[class].regs.iter().copied();
        let (id, bases) = match wanted {
            Wanted::Members(class, shape) => {
                return tabulate(target, registers, shape, members(class));
            }
            Wanted::Like(shape) => {
                return tabulate(target, registers, shape, (0..target.regs.len()).map(RegId::new));
            }
            Wanted::Exactly(reg) => {
                return tabulate(
                    target,
                    registers,
                    Shape::of_reg(&target.regs[reg]),
                    [reg].into_iter(),
                );
            }
            Wanted::Parts(class, sub) | Wanted::AnyLane(class, sub) => {
                let (lane, members) =
                    (target.sub_regs[sub].lane, members(class).map(|it| &target.regs[it]));
                let bases = match wanted {
                    Wanted::AnyLane(..) => members.flat_map(RegInfo::units).collect(),
                    _ => members.map(|it| it.unit.plus(lane.into())).collect(),
                };
                let shape = Shape::of_operand(target, class, Some(sub));
                let names = target.sub_regs[sub].class;
                let like = names.map_or(Wanted::Like(shape), |it| Wanted::Members(it, shape));
                (self.intern(target, registers, like), bases)
            }
            Wanted::Within(id, class) => {
                let common = members(class).map(|reg| (reg, target.regs[reg].unit));
                let common = common.filter(|&(reg, unit)| self[id].reg_at(unit) == reg);
                (id, common.map(|(_, unit)| unit).collect())
            }
            Wanted::Both(a, b) => (a, self[b].bases),
            Wanted::Unsaved(id) => {
                let lanes = usize::from(self[id].shape.lanes);
                (id, self[id].bases - registers.callee_saved.and_lower(lanes - 1))
            }
        };
        let wide = &self[id];
        Constraint::new(registers, wide.shape, wide.bases & bases, Arc::clone(&wide.regs))
    }
}

fn tabulate(
    target: &Target,
    registers: &Registers,
    shape: Shape,
    members: impl Iterator<Item = RegId>,
) -> Constraint {
    let mut regs = vec![RegId::default(); target.unit_count()];
    let mut bases = UnitSet::EMPTY;
    for id in members.filter(|&id| Shape::of_reg(&target.regs[id]) == shape) {
        let unit = target.regs[id].unit;
        regs[unit] = id;
        bases.insert(unit);
    }
    let runs = registers.allocatable.starts_of_runs(shape.lanes.into());
    Constraint::new(registers, shape, bases & runs, regs.into())
}
