//! Finds the form that moves, swaps, spills or reloads a given value.

use crate::prelude::*;
use crate::tables::{BankId, Form, MAX_LANE_BYTES, ModeId, RegId, RegInfo, Target, Unit};

/// The exponent of each power of two up to a unit's size, and a larger one for all other numbers.
const POWERS: [u8; 256] = {
    let (mut powers, mut power) = ([7; 256], 0);
    while 1 << power <= MAX_LANE_BYTES {
        powers[1 << power] = power;
        power += 1;
    }
    powers
};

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

/// A move between two banks. It lets a value of the first live in the second.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Crossing {
    pub from: BankId,
    pub to: BankId,
    pub form: &'static Form,
}

impl Crossing {
    /// One that overwrites anything else could not go everywhere.
    fn of(target: &Target, form: &'static Form) -> Option<Self> {
        let mut banks = target.classes[form.class].regs.iter().map(|&reg| target.regs[reg].bank);
        let from = banks
            .next()
            .filter(|_| target.opcodes[form.code[0].opcode].implicit_defs.is_empty())?;
        Some(Self { from, to: banks.find(|&it| it != from)?, form })
    }
}

/// One mode's forms, by kind and bank.
#[derive(Debug)]
pub(crate) struct Forms {
    pub crossing: Option<Crossing>,
    /// For each bank, whether the upper half of a unit has a name. Later passes then follow each half.
    pub is_halved: Vec<bool>,
    /// For each bank, whether it has slot forms of several lanes, on a machine without masks.
    pub spills_plain_tuples: Vec<bool>,
    families: [Vec<Family>; 4],
    regs: &'static [RegInfo],
    bank_of: Vec<BankId>,
    /// For each unit, [`Self::enclosing`] of each power of two, where a move names that.
    enclosing: Vec<[Option<RegId>; 8]>,
}

#[derive(Debug)]
struct Family {
    /// Narrowest first.
    single: Vec<IndexedForm>,
    /// The forms of several lanes, likewise.
    several: Vec<IndexedForm>,
    /// For each number of bytes, how many of `single` are too narrow.
    too_narrow: [u8; MAX_LANE_BYTES + 1],
}

impl Forms {
    pub fn new(target: &'static Target, mode: ModeId, bank_of: &[BankId]) -> Self {
        let mode = &target.modes[mode];
        let families: [Vec<Family>; 4] =
            [mode.moves, mode.swaps, mode.spills, mode.reloads].map(|forms| {
                (0..target.banks.len())
                    .map(|bank| Family::new(target, forms, BankId::new(bank)))
                    .collect()
            });
        let mut is_halved = vec![false; target.banks.len()];
        for reg in target.regs.iter().filter(|it| it.offset == it.bytes) {
            is_halved[reg.bank] |= 2 * reg.bytes == target.banks[reg.bank].lane_bytes;
        }
        let has_masks = target.banks.iter().any(|it| it.mask.is_some());
        let spills = families[FormKind::Spill as usize].iter();
        let spills_plain_tuples = spills.map(|it| !has_masks && !it.several.is_empty()).collect();
        let mut forms = Self {
            crossing: mode.moves.iter().rev().find_map(|form| Crossing::of(target, form)),
            is_halved,
            spills_plain_tuples,
            families,
            regs: target.regs,
            bank_of: bank_of.to_owned(),
            enclosing: Vec::new(),
        };
        let of_unit = |(unit, &bank): (usize, &BankId)| {
            let sizes = (0..8)
                .map(|power| 1 << power)
                .take_while(|&it| it <= target.banks[bank].lane_bytes);
            let mut regs = sizes.map(|bytes| forms.moved(Unit::new(unit), bytes));
            core::array::from_fn(|_| regs.next().flatten())
        };
        forms.enclosing = bank_of.iter().enumerate().map(of_unit).collect();
        forms
    }

    /// The one-lane forms that carry at least `bytes`, narrowest first.
    #[inline]
    fn single(&self, kind: FormKind, bank: BankId, bytes: u8) -> &[IndexedForm] {
        let family = &self.families[kind as usize][bank];
        &family.single[family.too_narrow[usize::from(bytes)].into()..]
    }

    /// The forms that carry two or more `lanes` and at least `bytes` of each, narrowest first.
    pub fn carrying(
        &self,
        kind: FormKind,
        bank: BankId,
        lanes: u8,
        bytes: u8,
    ) -> impl Iterator<Item = &IndexedForm> {
        let forms = self.families[kind as usize][bank].several.iter();
        forms.filter(move |form| form.lanes == lanes && form.form.bytes >= bytes)
    }

    /// The narrowest one-lane form that can name both units.
    #[inline]
    pub fn find(
        &self,
        kind: FormKind,
        bank: BankId,
        bytes: u8,
        units: [Unit; 2],
    ) -> Option<&IndexedForm> {
        self.single(kind, bank, bytes)
            .iter()
            .find(|form| units.iter().all(|&unit| form.reg_at(unit).is_some()))
    }

    /// How many moves it costs to exchange two whole units of a bank, if there is a way to.
    pub fn cost_of_swap(&self, bank: BankId) -> Option<usize> {
        let widest = self.families[FormKind::Swap as usize][bank].single.last();
        widest.map(|it| it.form.cost.into())
    }

    /// Likewise for a cycle of so many moves, given a free unit.
    pub fn cost_of_cycle(&self, bank: BankId, length: usize) -> usize {
        (length + 1).min(self.cost_of_swap(bank).map_or(usize::MAX, |swap| swap * (length - 1)))
    }

    /// The narrowest form that saves a value `bytes` wide.
    #[inline]
    pub fn spill_of(&self, bank: BankId, bytes: u8) -> Option<&'static Form> {
        self.single(FormKind::Spill, bank, bytes).first().map(|form| form.form)
    }

    /// The most bytes of a unit that can be saved.
    pub fn widest_spill(&self, bank: BankId) -> u8 {
        self.families[FormKind::Spill as usize][bank]
            .single
            .last()
            .map_or(0, |form| form.form.bytes)
    }

    /// The narrowest register that covers the first `bytes` of `unit`.
    #[inline(always)]
    pub fn enclosing(&self, unit: Unit, bytes: u8) -> Option<RegId> {
        self.enclosing[unit][usize::from(POWERS[usize::from(bytes)] % 8)]
            .or_else(|| self.unusual(unit, bytes))
    }

    fn moved(&self, unit: Unit, bytes: u8) -> Option<RegId> {
        self.single(FormKind::Move, self.bank_of[unit], bytes)
            .iter()
            .find_map(|form| form.reg_at(unit))
    }

    /// More bytes than the mode can move are no fault while they stay in place.
    #[cold]
    fn unusual(&self, unit: Unit, bytes: u8) -> Option<RegId> {
        let covers =
            |it: &RegInfo| (it.unit, it.lanes, it.offset) == (unit, 1, 0) && it.bytes >= bytes;
        let covering = (0..).map(RegId::new).zip(self.regs).filter(|(_, it)| covers(it));
        self.moved(unit, bytes)
            .or_else(|| covering.min_by_key(|(_, it)| it.bytes).map(|(reg, _)| reg))
    }
}

impl Family {
    fn new(target: &Target, forms: &'static [Form], bank: BankId) -> Self {
        let first = |form: &Form| &target.regs[target.classes[form.class].regs[0]];
        let indexed = forms.iter().filter(|form| first(form).bank == bank).map(|form| {
            let mut regs = vec![None; target.unit_count()];
            for &reg in target.classes[form.class].regs {
                if target.regs[reg].offset == 0 {
                    regs[target.regs[reg].unit] = Some(reg);
                }
            }
            IndexedForm { form, lanes: first(form).lanes, regs }
        });
        let (single, several): (Vec<_>, _) = indexed.partition(|form| form.lanes == 1);
        let too_narrow = core::array::from_fn(|bytes| {
            single.partition_point(|form| usize::from(form.form.bytes) < bytes) as u8
        });
        Self { single, several, too_narrow }
    }
}
