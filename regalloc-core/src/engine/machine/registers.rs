//! The units that may be allocated, bank by bank.

use core::ops::Range;

use crate::engine::collections::UnitSet;
use crate::prelude::*;
use crate::tables::{BankId, OpcodeInfo, RegId, Setup, Target, Unit};

#[derive(Clone, Debug)]
pub(crate) struct Registers {
    pub allocatable: UnitSet,
    pub callee_saved: UnitSet,
    pub compact: UnitSet,
    /// The units that code of the allocator's own may overwrite in passing: condition flags.
    pub flags: UnitSet,
    /// The words of a [`UnitSet`] that the allocatable units lie in.
    pub words: Range<usize>,
    pub banks: Vec<BankUnits>,
    pub bank_of: Vec<BankId>,
}

/// The allocatable units of one bank.
#[derive(Clone, Debug, Default)]
pub(crate) struct BankUnits {
    pub units: UnitSet,
    pub len: usize,
    /// How many are callee-saved.
    pub saved: usize,
    /// The words of a [`UnitSet`] that they lie in.
    pub words: Range<usize>,
    /// The order of allocation.
    pub stretches: Vec<Stretch>,
}

/// Units of one word that follow each other in the order of allocation.
#[derive(Clone, Debug)]
pub(crate) struct Stretch {
    pub word: usize,
    pub units: u64,
    /// The same in parts, within each of which the lowest unit is the best.
    runs: Vec<u64>,
}

impl Stretch {
    /// The bit of the best of some of its units.
    #[inline(always)]
    pub fn best_of(&self, units: u64) -> u64 {
        let first = self.runs.iter().map(|run| run & units).find(|&it| it != 0).unwrap_or(0);
        first & first.wrapping_neg()
    }
}

impl BankUnits {
    fn new(order: impl Iterator<Item = Unit>, callee_saved: UnitSet) -> Self {
        let mut stretches: Vec<Stretch> = Vec::new();
        let units = order.inspect(|unit| {
            let (word, bit) = (unit.index() / 64, 1 << (unit.index() % 64));
            let stretch = match stretches.last_mut() {
                Some(last) if last.word == word => last,
                _ => stretches.push_mut(Stretch { word, units: 0, runs: Vec::new() }),
            };
            stretch.units |= bit;
            match stretch.runs.last_mut() {
                Some(run) if *run < bit => *run |= bit,
                _ => stretch.runs.push(bit),
            }
        });
        Self::of(units.collect(), stretches, callee_saved)
    }

    fn of(units: UnitSet, stretches: Vec<Stretch>, callee_saved: UnitSet) -> Self {
        let words = || stretches.iter().map(|it| it.word);
        let words = words().min().unwrap_or(0)..words().max().map_or(0, |last| last + 1);
        Self { units, len: units.len(), saved: (units & callee_saved).len(), words, stretches }
    }

    /// Those among the set whose words `word` gives, best first.
    #[inline]
    pub fn among(&self, word: impl Fn(usize) -> u64) -> impl Iterator<Item = Unit> {
        let (mut stretches, mut at, mut left) = (self.stretches.iter(), None, 0);
        core::iter::from_fn(move || {
            while left == 0 {
                at = Some(stretches.next()?);
                left = at?.units & word(at?.word);
            }
            let bit = at?.best_of(left);
            left ^= bit;
            Some(Unit::new(64 * at?.word + bit.trailing_zeros() as usize))
        })
    }

    /// How many of them are in `set`.
    pub fn count(&self, set: &UnitSet) -> usize {
        let in_word = |word| (self.units.word(word) & set.word(word)).count_ones() as usize;
        self.words.clone().map(in_word).sum()
    }
}

fn words_of(banks: &[BankUnits]) -> Range<usize> {
    0..banks.iter().map(|bank| bank.words.end).max().unwrap_or(0)
}

impl Registers {
    pub fn new(target: &Target, setup: &Setup) -> Self {
        let units = |regs: &[RegId]| -> UnitSet {
            regs.iter().flat_map(|&reg| target.regs[reg].units()).collect()
        };
        let mode = &target.modes[setup.mode];
        let (reserved, callee_saved) =
            (units(mode.reserved) | units(&setup.reserved), units(&setup.callee_saved));
        let banks = Vec::from_iter(target.banks.iter().map(|bank| {
            let order = bank.order.iter().copied().filter(|&unit| !reserved.contains(unit));
            BankUnits::new(order, callee_saved)
        }));
        let swaps = mode.swaps.iter().flat_map(|form| form.code);
        // The forms that leave an opcode's clobbers out need to know whether those are read, too.
        let has_spare_form = |opcode: &&OpcodeInfo| {
            opcode.flagless.is_some()
                || opcode.sum.is_some()
                || opcode.variants.iter().any(|variant| variant.tie.is_none())
        };
        let mut flags = UnitSet::EMPTY;
        for opcode in (target.opcodes.iter().filter(has_spare_form))
            .chain(swaps.map(|template| &target.opcodes[template.opcode]))
        {
            flags.extend(opcode.implicit_defs.iter().flat_map(|&reg| target.regs[reg].units()));
        }
        Self {
            allocatable: banks.iter().fold(UnitSet::EMPTY, |all, bank| all | bank.units),
            callee_saved,
            compact: target.banks.iter().flat_map(|bank| bank.compact).copied().collect(),
            flags,
            words: words_of(&banks),
            banks,
            bank_of: (target.banks.iter().enumerate())
                .flat_map(|(id, bank)| bank.units().map(move |_| BankId::new(id)))
                .collect(),
        }
    }

    pub fn without(&self, withheld: UnitSet) -> Self {
        let narrowed = |bank: &BankUnits| {
            let kept = |it: &Stretch| {
                let units = it.units & !withheld.word(it.word);
                (units != 0).then(|| Stretch { units, ..it.clone() })
            };
            BankUnits::of(
                bank.units - withheld,
                bank.stretches.iter().filter_map(kept).collect(),
                self.callee_saved,
            )
        };
        let banks = Vec::from_iter(self.banks.iter().map(narrowed));
        Self {
            allocatable: self.allocatable - withheld,
            words: words_of(&banks),
            banks,
            bank_of: self.bank_of.clone(),
            ..*self
        }
    }

    pub fn are_spanned_by(&self, target: &Target, regs: &[RegId]) -> bool {
        let (first, units) = (&target.regs[regs[0]], regs.iter().map(|&reg| target.regs[reg].unit));
        let bank = &self.banks[first.bank];
        first.lanes == 1 && regs.len() >= bank.len && (bank.units - units.collect()).is_empty()
    }

    pub fn bank_ids(&self) -> impl Iterator<Item = BankId> + use<> {
        (0..self.banks.len()).map(BankId::new)
    }
}
