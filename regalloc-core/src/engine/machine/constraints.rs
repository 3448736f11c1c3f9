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
    /// What is left of a constraint within a class.
    Within(ConstraintId, ClassId),
    /// What two constraints of one shape have in common.
    Both(ConstraintId, ConstraintId),
    /// Any register that has the shape of a class.
    Like(ClassId),
    /// Any whole unit of a bank.
    Anywhere(BankId),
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
            let blocked =
                (1..wide.shape.lanes).fold(*withheld, |blocked, _| blocked | blocked.one_lower());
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
        let (shape, members) = self.members(wanted);
        let id = ConstraintId::new(self.constraints.table.len());
        self.constraints.table.push(tabulate(self.target, &self.registers, shape, &members));
        self.constraints.known.insert(wanted, id);
        id
    }

    fn members(&self, wanted: Wanted) -> (Shape, Vec<RegId>) {
        let target = self.target;
        let narrowed = |id: ConstraintId, keep: &dyn Fn(Unit, RegId) -> bool| {
            let wide = &self.constraints[id];
            let regs = wide.order.iter().map(|&base| (base, wide.reg_at(base)));
            (wide.shape, regs.filter(|&(base, reg)| keep(base, reg)).map(|(_, reg)| reg).collect())
        };
        match wanted {
            Wanted::Members(class, shape) => (shape, target.classes[class].regs.to_vec()),
            Wanted::Parts(class, sub) => {
                let shape = Shape::of_operand(target, class, Some(sub));
                (shape, parts_of_members(target, class, sub, shape))
            }
            Wanted::Within(id, class) => {
                narrowed(id, &|_, reg| target.classes[class].regs.contains(&reg))
            }
            Wanted::Both(a, b) => narrowed(a, &|base, _| self.constraints[b].bases.contains(base)),
            Wanted::Like(class) => (
                Shape::of_operand(target, class, None),
                (0..target.regs.len()).map(RegId::new).collect(),
            ),
            Wanted::Anywhere(bank) => {
                let shape =
                    Shape { bank, lanes: 1, offset: 0, bytes: target.banks[bank].lane_bytes };
                (shape, (0..target.regs.len()).map(RegId::new).collect())
            }
            Wanted::Exactly(reg) => (Shape::of_reg(&target.regs[reg]), vec![reg]),
        }
    }
}

/// The part `sub` of each member of `class`.
fn parts_of_members(target: &Target, class: ClassId, sub: SubRegId, shape: Shape) -> Vec<RegId> {
    let lane = usize::from(target.sub_regs[sub].lane);
    let members = target.classes[class].regs.iter();
    let bases: UnitSet = members.map(|&reg| target.regs[reg].unit.plus(lane)).collect();
    (target.regs.iter().enumerate())
        .filter(|(_, reg)| Shape::of_reg(reg) == shape && bases.contains(reg.unit))
        .map(|(id, _)| RegId::new(id))
        .collect()
}

fn tabulate(target: &Target, registers: &Registers, shape: Shape, members: &[RegId]) -> Constraint {
    let mut regs = vec![RegId::default(); target.unit_count()];
    let mut bases = UnitSet::EMPTY;
    for &id in members {
        let reg = &target.regs[id];
        if Shape::of_reg(reg) == shape && reg.units().all(|u| registers.allocatable.contains(u)) {
            regs[reg.unit] = id;
            bases.insert(reg.unit);
        }
    }
    Constraint::new(registers, shape, bases, regs.into())
}
