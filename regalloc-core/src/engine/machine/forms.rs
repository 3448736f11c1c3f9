//! Finds the form that moves, swaps, spills or reloads a given value.

use crate::prelude::*;
use crate::tables::{BankId, Form, ModeId, RegId, Target, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FormKind {
    Move,
    Swap,
    Spill,
    Reload,
}

impl FormKind {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Move => "move",
            Self::Swap => "swap",
            Self::Spill => "spill",
            Self::Reload => "reload",
        }
    }
}

#[derive(Debug)]
pub(crate) struct IndexedForm {
    pub form: &'static Form,
    lanes: u8,
    regs: Vec<Option<RegId>>,
}

impl IndexedForm {
    /// The register by which the form names the lanes from `unit` on.
    #[inline]
    pub fn reg_at(&self, unit: Unit) -> Option<RegId> {
        self.regs[unit]
    }
}

/// One mode's forms by kind and bank, narrowest first.
#[derive(Debug)]
pub(crate) struct Forms([Vec<Vec<IndexedForm>>; 4]);

impl Forms {
    pub fn new(target: &'static Target, mode: ModeId) -> Self {
        let mode = &target.modes[mode];
        Self(
            [mode.moves, mode.swaps, mode.spills, mode.reloads].map(|forms| by_bank(target, forms)),
        )
    }

    /// The forms that carry `lanes` lanes and at least `bytes` of each, narrowest first.
    pub fn carrying(
        &self,
        kind: FormKind,
        bank: BankId,
        lanes: u8,
        bytes: u8,
    ) -> impl Iterator<Item = &IndexedForm> {
        let forms = self.0[kind as usize][bank].iter();
        forms.filter(move |form| form.lanes == lanes && form.form.bytes >= bytes)
    }

    /// The narrowest one-lane form that can name both units.
    pub fn find(
        &self,
        kind: FormKind,
        bank: BankId,
        bytes: u8,
        units: [Unit; 2],
    ) -> Option<&IndexedForm> {
        self.carrying(kind, bank, 1, bytes)
            .find(|form| units.iter().all(|&unit| form.reg_at(unit).is_some()))
    }

    /// The form whose size and alignment the slot of a value `bytes` wide has at least.
    pub fn spill_of(&self, bank: BankId, bytes: u8) -> Option<&'static Form> {
        self.carrying(FormKind::Spill, bank, 1, bytes).next().map(|form| form.form)
    }

    /// The narrowest register that covers the first `bytes` of `unit`.
    pub fn enclosing(&self, bank: BankId, unit: Unit, bytes: u8) -> Option<RegId> {
        self.carrying(FormKind::Move, bank, 1, bytes).find_map(|form| form.reg_at(unit))
    }
}

fn by_bank(target: &Target, forms: &'static [Form]) -> Vec<Vec<IndexedForm>> {
    let mut banks: Vec<Vec<IndexedForm>> = target.banks.iter().map(|_| Vec::new()).collect();
    for form in forms {
        let members = target.classes[form.class].regs;
        let mut regs = vec![None; target.unit_count()];
        for &reg in members.iter().filter(|&&reg| target.regs[reg].offset == 0) {
            regs[target.regs[reg].unit] = Some(reg);
        }
        let first = &target.regs[members[0]];
        banks[first.bank].push(IndexedForm { form, lanes: first.lanes, regs });
    }
    banks
}
