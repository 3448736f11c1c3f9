//! The target as one function sees it: one mode, with its reserved registers taken out.
//!
//! Functions with the same [`Setup`] share a `Machine`, so what it works out is worked out once.

mod constraints;
mod fixed;
mod forms;
mod prices;
mod registers;

pub(crate) use constraints::{Constraint, ConstraintId, Constraints, Shape, Wanted};
pub(crate) use fixed::{Fixed, FixedId, FixedTable, FixedUnits};
pub(crate) use forms::{Crossing, FormKind, Forms};
pub(crate) use registers::{BankUnits, Registers};

use alloc::sync::Arc;
use core::ops::Range;

use super::collections::UnitSet;
use super::techniques::Techniques;
use crate::ir::Slot;
use crate::prelude::*;
use crate::tables::{BankId, ClassId, Prices, RegId, Setup, SubRegId, SubRegInfo, Target, Unit};
use crate::{Error, ErrorKind};

#[derive(Debug)]
pub(crate) struct Machine {
    pub target: &'static Target,
    pub setup: Arc<Setup>,
    pub techniques: Techniques,
    /// In moves.
    pub prices: Prices,
    /// No opcode says that compact registers make it shorter.
    pub guesses_lengths: bool,
    pub registers: Registers,
    pub forms: Arc<Forms>,
    pub constraints: Constraints,
    pub fixed: FixedTable,
    /// The shape of a virtual register of each class.
    pub shapes: Arc<[Shape]>,
    spanning: Arc<[bool]>,
}

impl Machine {
    pub fn new(target: &'static Target, setup: &Setup, techniques: Techniques) -> Self {
        let registers = Registers::new(target, setup);
        let shape = |class| Shape::of_operand(target, ClassId::new(class), None);
        Self {
            target,
            setup: Arc::new(setup.clone()),
            techniques: if setup.is_hurried { techniques.in_a_hurry() } else { techniques },
            guesses_lengths: !target
                .opcodes
                .iter()
                .any(|it| it.shorter.is_some_and(|it| it.compact)),
            prices: prices::in_moves(&target.costs, setup),
            forms: Arc::new(Forms::new(target, setup.mode, &registers.bank_of)),
            constraints: Constraints::default(),
            fixed: FixedTable::new(&registers),
            shapes: (0..target.classes.len()).map(shape).collect(),
            spanning: target
                .classes
                .iter()
                .map(|it| registers.are_spanned_by(target, it.regs))
                .collect(),
            registers,
        }
    }

    /// The same machine with fewer units. Constraints and fixed sets keep their numbers.
    pub fn without(&self, withheld: UnitSet) -> Self {
        let registers = self.registers.without(withheld);
        Self {
            setup: Arc::clone(&self.setup),
            forms: Arc::clone(&self.forms),
            constraints: self.constraints.within(&registers),
            fixed: self.fixed.within(&registers),
            shapes: Arc::clone(&self.shapes),
            spanning: Arc::clone(&self.spanning),
            registers,
            ..*self
        }
    }

    /// The constraint that `wanted` stands for. It is empty if no register qualifies.
    #[inline]
    pub fn constraint(&mut self, wanted: Wanted) -> ConstraintId {
        self.constraints.intern(self.target, &self.registers, wanted)
    }

    #[inline]
    pub fn bank(&self, bank: BankId) -> &BankUnits {
        &self.registers.banks[bank]
    }

    #[inline]
    pub fn is_masked(&self, bank: BankId) -> bool {
        self.target.banks[bank].mask.is_some()
    }

    #[inline]
    pub fn is_scalable(&self, bank: BankId) -> bool {
        self.target.banks[bank].scalable.is_some()
    }

    /// Whether short encodings are worth a thorough search.
    pub fn minds_lengths(&self) -> bool {
        self.setup.for_size || !self.guesses_lengths
    }

    pub fn has_masks(&self) -> bool {
        self.target.banks.iter().any(|bank| bank.mask.is_some())
    }

    /// Whether a class has a register in every allocatable unit of its first one's bank.
    #[inline]
    pub fn spans_bank(&self, class: ClassId) -> bool {
        self.spanning[class]
    }

    /// The index that names some lanes of a register, if there is a way to. All of them need none.
    pub fn index_of(&self, whole: Shape, lanes: Range<usize>) -> Option<Option<SubRegId>> {
        let is_it = |it: &SubRegInfo| {
            (it.lane.into(), it.lanes.into(), it.bytes) == (lanes.start, lanes.len(), whole.bytes)
        };
        match lanes.len() == usize::from(whole.lanes) {
            true => Some(None),
            false => self.target.sub_regs.iter().position(is_it).map(|it| Some(SubRegId::new(it))),
        }
    }

    pub fn is_allocatable(&self, reg: RegId) -> bool {
        self.target.regs[reg].units().all(|unit| self.registers.allocatable.contains(unit))
    }

    /// The size and alignment that the slot of a value `bytes` wide has at least.
    #[inline]
    pub fn slot_for(&self, bank: BankId, bytes: u8) -> Option<Slot> {
        let form = self.forms.spill_of(bank, bytes)?;
        let align = self.setup.slot_align(form.align).into();
        Some(Slot { bytes: form.bytes.into(), align, bank })
    }

    /// The size of the narrowest slot for `bytes` that every unit of a bank has forms for.
    #[cold]
    pub fn whole_slot(&self, bank: BankId, bytes: u8) -> u8 {
        let own = |&unit: &Unit| self.forms.find(FormKind::Spill, bank, bytes, [unit; 2]);
        let forms = self.target.banks[bank].order.iter().filter_map(own);
        forms.map(|it| it.form.bytes).fold(bytes, u8::max)
    }

    /// The error for a value that the mode has no form for.
    #[cold]
    pub fn cannot(&self, action: &str, bank: BankId, bytes: u8) -> Error {
        let (mode, bank) = (self.target.modes[self.setup.mode].name, self.target.banks[bank].name);
        let cause = format!("mode {mode} has no way to {action} {bytes} bytes of bank {bank}");
        ErrorKind::Unsupported(cause).into()
    }
}
