//! The target as one function sees it: one mode, with its reserved registers taken out.
//!
//! Functions with the same [`Setup`] share a `Machine`, so what it works out is worked out once.

mod constraints;
mod fixed;
mod forms;

pub(crate) use constraints::{Constraint, ConstraintId, Constraints, Shape, Wanted};
pub(crate) use fixed::{Fixed, FixedId, FixedTable, FixedUnits};
pub(crate) use forms::{FormKind, Forms};

use alloc::sync::Arc;

use super::patterns::Patterns;
use super::physical::{Masks, Points};
use super::techniques::Techniques;
use super::unit_set::UnitSet;
use crate::ir::Slot;
use crate::prelude::*;
use crate::tables::{BankId, ClassId, OpcodeInfo, RegId, RegInfo, Setup, Target, Unit};

/// Far more patterns and points than any program has.
const MAX_REMEMBERED: usize = 1 << 16;

#[derive(Debug)]
pub(crate) struct Machine {
    pub target: &'static Target,
    pub setup: Setup,
    pub techniques: Techniques,
    pub registers: Registers,
    pub forms: Arc<Forms>,
    pub constraints: Constraints,
    pub fixed: FixedTable,
    pub patterns: Patterns,
    pub points: Points,
    pub masks: Masks,
    /// For each neighbour rule, the shapes of virtual operands that set it off.
    pub triggers: Arc<[Vec<Shape>]>,
    /// The shape of a virtual register of each class.
    pub shapes: Arc<[Shape]>,
    /// For each class, whether it has a register in every allocatable unit of its first one's bank.
    pub spans_bank: Arc<[bool]>,
}

/// Which units may be allocated, and at what price.
#[derive(Debug)]
pub(crate) struct Registers {
    pub allocatable: UnitSet,
    pub callee_saved: UnitSet,
    pub compact: UnitSet,
    /// The units that code of the allocator's own may overwrite in passing: condition flags.
    pub flags: UnitSet,
    /// The allocatable units of each bank, best first.
    pub order: Vec<Vec<Unit>>,
    /// The allocatable units of each bank.
    pub banks: Vec<UnitSet>,
    pub bank_of: Vec<BankId>,
}

impl Machine {
    pub fn new(target: &'static Target, setup: &Setup, techniques: Techniques) -> Self {
        let registers = Registers::new(target, setup);
        Self {
            target,
            setup: setup.clone(),
            techniques,
            forms: Arc::new(Forms::new(target, setup.mode)),
            constraints: Constraints::default(),
            fixed: FixedTable::new(&registers),
            patterns: Patterns::default(),
            points: Points::default(),
            masks: Masks::default(),
            triggers: target
                .neighbour_rules
                .iter()
                .map(|rule| shapes_within(target, rule.when))
                .collect(),
            shapes: (0..target.classes.len())
                .map(|class| Shape::of_operand(target, ClassId::new(class), None))
                .collect(),
            spans_bank: target
                .classes
                .iter()
                .map(|class| registers.are_spanned_by(target, class.regs))
                .collect(),
            registers,
        }
    }

    /// The same machine with fewer units. Constraints and fixed sets keep their numbers.
    pub fn without(&self, withheld: UnitSet) -> Self {
        let registers = self.registers.without(withheld);
        Self {
            target: self.target,
            setup: self.setup.clone(),
            techniques: self.techniques,
            forms: Arc::clone(&self.forms),
            constraints: self.constraints.within(&registers, &withheld),
            fixed: self.fixed.within(&registers),
            patterns: Patterns::default(),
            points: Points::default(),
            masks: Masks::default(),
            triggers: Arc::clone(&self.triggers),
            shapes: Arc::clone(&self.shapes),
            spans_bank: Arc::clone(&self.spans_bank),
            registers,
        }
    }

    /// Whether it is time to start afresh, so that a long-lived allocator does not grow for ever.
    pub fn is_overgrown(&self) -> bool {
        self.patterns.len() + self.points.len() > MAX_REMEMBERED
    }

    /// The size and alignment that the slot of a value `bytes` wide has at least.
    #[inline]
    pub fn slot_for(&self, bank: BankId, bytes: u8) -> Option<Slot> {
        let form = self.forms.spill_of(bank, bytes)?;
        Some(Slot {
            bytes: form.bytes.into(),
            align: self.setup.slot_align(form.align).into(),
            bank,
        })
    }

    pub fn is_allocatable(&self, reg: RegId) -> bool {
        self.target.regs[reg].units().all(|unit| self.registers.allocatable.contains(unit))
    }
}

/// The shapes whose every register is in `class`.
fn shapes_within(target: &Target, class: ClassId) -> Vec<Shape> {
    let members = target.classes[class].regs;
    let mut shapes: Vec<Shape> =
        members.iter().map(|&reg| Shape::of_reg(&target.regs[reg])).collect();
    shapes.dedup();
    let is_allocated = |reg: &RegInfo| target.banks[reg.bank].order.contains(&reg.unit);
    for (id, reg) in target.regs.iter().enumerate() {
        if is_allocated(reg) && !members.contains(&RegId::new(id)) {
            shapes.retain(|&shape| shape != Shape::of_reg(reg));
        }
    }
    shapes
}

impl Registers {
    fn new(target: &Target, setup: &Setup) -> Self {
        let units = |regs: &[RegId]| -> UnitSet {
            regs.iter().flat_map(|&reg| target.regs[reg].units()).collect()
        };
        let mode = &target.modes[setup.mode];
        let reserved = units(mode.reserved) | units(&setup.reserved);
        let order: Vec<Vec<Unit>> = (target.banks.iter())
            .map(|bank| bank.order.iter().copied().filter(|&u| !reserved.contains(u)).collect())
            .collect();
        let swaps = mode.swaps.iter().flat_map(|form| form.code);
        // The forms that leave an opcode's clobbers out need to know whether those are read, too.
        let has_spare_form = |opcode: &&OpcodeInfo| {
            opcode.flagless.is_some()
                || opcode.sum.is_some()
                || opcode.variants.iter().any(|variant| variant.tie.is_none())
        };
        let flags = (target.opcodes.iter().filter(has_spare_form))
            .chain(swaps.map(|template| &target.opcodes[template.opcode]))
            .fold(UnitSet::EMPTY, |flags, opcode| flags | units(opcode.implicit_defs));
        Self {
            allocatable: order.iter().flatten().copied().collect(),
            callee_saved: units(&setup.callee_saved),
            compact: target.banks.iter().flat_map(|bank| bank.compact).copied().collect(),
            flags,
            banks: order.iter().map(|units| units.iter().copied().collect()).collect(),
            order,
            bank_of: (target.banks.iter().enumerate())
                .flat_map(|(id, bank)| bank.units().map(move |_| BankId::new(id)))
                .collect(),
        }
    }

    fn without(&self, withheld: UnitSet) -> Self {
        let kept = |order: &Vec<Unit>| {
            order.iter().copied().filter(|&unit| !withheld.contains(unit)).collect()
        };
        Self {
            allocatable: self.allocatable - withheld,
            order: self.order.iter().map(kept).collect(),
            banks: self.banks.iter().map(|&bank| bank - withheld).collect(),
            bank_of: self.bank_of.clone(),
            ..*self
        }
    }

    fn are_spanned_by(&self, target: &Target, regs: &[RegId]) -> bool {
        let first = &target.regs[regs[0]];
        let units = || regs.iter().map(|&reg| target.regs[reg].unit).collect::<UnitSet>();
        first.lanes == 1 && (self.banks[first.bank] - units()).is_empty()
    }

    pub fn bank_ids(&self) -> impl Iterator<Item = BankId> + use<> {
        (0..self.banks.len()).map(BankId::new)
    }

    /// How many of `units` each bank can allocate.
    pub fn count_by_bank(&self, units: UnitSet) -> Vec<usize> {
        self.banks.iter().map(|&bank| (bank & units).len()).collect()
    }
}
