//! On a machine where fewer registers mean more waves, chooses how many registers to allow.
//!
//! The engine's phases take the number of registers as given. So the first attempt gets the
//! occupancy *tier* that holds the peak of live lanes, or a better one if recomputing a few constants
//! reaches that. A bank that then spills gets more, up to its budget.

use crate::engine::collections::UnitSet;
use crate::engine::machine::Machine;
use crate::engine::techniques::Technique;
use crate::ir::{Function, Slot};
use crate::prelude::*;
use crate::tables::{BankId, OccupancyStep, RegInfo, Setup, Target, Unit};
use crate::{Conflict, Error, ErrorKind};

/// The most constants to do without for the sake of a wave.
const MAX_RECOMPUTED: usize = 8;

#[derive(Clone, Debug)]
struct BankLimit {
    bank: BankId,
    /// The register counts at which waves are lost, from the one being aimed at to the budget.
    tiers: Vec<usize>,
    /// The units that could be held back, counted from the start of the bank.
    usable: Vec<usize>,
    /// The units of the tier that are left free for another bank's slots.
    held_back: usize,
    times_loosened: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Limits<'a> {
    target: &'static Target,
    setup: &'a Setup,
    banks: Vec<BankLimit>,
    /// The units that the input names, which are always allowed.
    named: UnitSet,
}

impl<'a> Limits<'a> {
    /// `peaks` has an entry for each bank.
    pub fn new(machine: &'a Machine, function: &Function, peaks: &[Peak]) -> Self {
        let (target, setup) = (machine.target, &machine.setup);
        let named: UnitSet =
            function.physical_regs().flat_map(|reg| target.regs[reg].units()).collect();
        let banks = setup.occupancy.chunk_by(|a, b| a.bank == b.bank).map(|tiers| {
            let (bank, budget) = (tiers[0].bank, usize::from(tiers[tiers.len() - 1].registers));
            let peak = peaks[bank];
            let least = units_for(machine, &named, bank, peak.least(), budget);
            let tiers = tiers.iter().map(|tier| usize::from(tier.registers));
            let tiers: Vec<usize> = tiers.filter(|&registers| registers >= least).collect();
            let first = target.banks[bank].first.index();
            let usable = (machine.bank(bank).units - named)
                .iter()
                .map(|unit| unit.index() - first)
                .collect();
            BankLimit { bank, tiers, usable, held_back: 0, times_loosened: 0 }
        });
        let mut limits = Self { target, setup, banks: banks.collect(), named };
        // To foresee this spares an attempt.
        let is_short = |bank: BankId| peaks[bank].without_constants > machine.bank(bank).len;
        limits.hold_back(|bank| usize::from(is_short(bank)));
        limits
    }

    /// The units between each bank's limit and its budget.
    pub fn withheld(&self) -> UnitSet {
        let past = |limit: &BankLimit| {
            let (first, budget) =
                (self.target.banks[limit.bank].first, limit.tiers[limit.tiers.len() - 1]);
            (limit.allowed()..budget).map(move |unit| first.plus(unit))
        };
        self.banks.iter().flat_map(past).collect::<UnitSet>() - self.named
    }

    /// Allows a bank its next tier. Returns false if it has its budget.
    pub fn relax(&mut self, bank: BankId) -> bool {
        let limit = self.banks.iter_mut().find(|it| it.bank == bank && it.tiers.len() > 1);
        limit.map(|it| it.tiers.remove(0)).is_some()
    }

    /// Changes the limits if an attempt failed, or its slots show the need. Returns whether to try
    /// again.
    pub fn revise(&mut self, attempt: Option<&[Slot]>) -> bool {
        let spilled = |bank| attempt.map(|slots| spilled_bytes(slots, bank));
        let mut changed = false;
        for limit in self.banks.iter_mut().filter(|limit| spilled(limit.bank) != Some(0)) {
            changed |= limit.loosen();
        }
        changed || self.hold_back(|bank| spilled(bank).unwrap_or(0))
    }

    /// Leaves units free for the slots that a later pass puts there. Returns whether that is news.
    fn hold_back(&mut self, spilled_bytes: impl Fn(BankId) -> usize) -> bool {
        let Some(lanes) = self.setup.spill_lanes else { return false };
        let limit = self.banks.iter_mut().find(|limit| limit.bank == lanes.to);
        let (Some(limit), bytes @ 1..) = (limit, spilled_bytes(lanes.from)) else { return false };
        // The prologue's saves are put in lanes first, and in units of their own.
        let saved = self.setup.callee_saved.iter().map(|&reg| &self.target.regs[reg]);
        let saved: UnitSet =
            saved.filter(|reg| reg.bank == lanes.from).flat_map(RegInfo::units).collect();
        let saved = saved.len() * usize::from(self.target.banks[lanes.from].lane_bytes);
        let units = |bytes: usize| bytes.div_ceil(lanes.bytes_per_unit.into());
        let before = limit.allowed();
        limit.held_back = limit.held_back.max(units(bytes) + units(saved));
        limit.allowed() != before
    }
}

/// Adds the budgets to an error that more registers might have avoided.
pub(crate) fn blame_budget(target: &Target, setup: &Setup, mut error: Error) -> Error {
    if let ErrorKind::Conflict(Conflict::TooFewRegisters { budget }) = &mut error.kind {
        let tiers = setup.occupancy.chunk_by(|a, b| a.bank == b.bank).filter_map(<[_]>::last);
        *budget = tiers.map(|tier| (target.banks[tier.bank].name, tier.registers)).collect();
    }
    error
}

impl BankLimit {
    fn allowed(&self) -> usize {
        let within_tier = self.usable.partition_point(|&unit| unit < self.tiers[0]);
        let first_held = self.usable.get(within_tier.saturating_sub(self.held_back));
        self.tiers[0].min(first_held.copied().unwrap_or(usize::MAX))
    }

    /// Allows the next tier, and then the budget. Returns whether that is more.
    fn loosen(&mut self) -> bool {
        let (before, last) = (self.allowed(), self.tiers.len() - 1);
        self.tiers.drain(..if self.times_loosened == 0 { last.min(1) } else { last });
        self.times_loosened += 1;
        self.allowed() != before
    }
}

fn spilled_bytes(slots: &[Slot], bank: BankId) -> usize {
    slots.iter().filter(|slot| slot.bank == bank).map(|slot| usize::from(slot.bytes)).sum()
}

/// How far into the bank to go to have `count` allocatable units, and all that the input names.
fn units_for(
    machine: &Machine,
    named: &UnitSet,
    bank: BankId,
    count: usize,
    budget: usize,
) -> usize {
    let (target, allocatable) = (machine.target, &machine.bank(bank).units);
    let end_of = |unit: Unit| unit.index() + 1 - target.banks[bank].first.index();
    let enough =
        count.checked_sub(1).map_or(0, |last| allocatable.iter().nth(last).map_or(budget, end_of));
    let named = named
        .iter()
        .filter(|&unit| allocatable.contains(unit))
        .map(end_of)
        .filter(|&end| end <= budget);
    named.fold(enough.min(budget), usize::max)
}

/// The most units of one bank that values and pinned registers need at once.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Peak {
    pub all: usize,
    pub without_constants: usize,
    /// Without the copies into tuples whose sources live on.
    pub without_copies: usize,
}

/// Whether to keep the copies into tuples may cost a wave, or cause spills. A bank that spills
/// in any case has no say.
pub(crate) fn copies_are_dear(setup: &Setup, peaks: &[Peak]) -> bool {
    let waves = |units: fn(Peak) -> usize| {
        let of_bank = |tiers: &[OccupancyStep]| {
            let fitting = tiers.iter().find(|it| units(peaks[it.bank]) <= it.registers.into());
            fitting.map_or(0, |it| it.waves)
        };
        setup
            .occupancy
            .chunk_by(|a, b| a.bank == b.bank)
            .filter(|tiers| {
                peaks[tiers[0].bank].without_copies <= tiers[tiers.len() - 1].registers.into()
            })
            .map(of_bank)
            .min()
    };
    waves(|it| it.all) < waves(|it| it.without_copies)
}

/// How far the peaks are from allowing all waves: the units past the budgets, and the tiers passed.
pub(crate) fn excess(setup: &Setup, peaks: &[Peak]) -> (usize, usize) {
    let banks = setup.occupancy.chunk_by(|a, b| a.bank == b.bank).filter_map(<[_]>::last);
    let past = |tier: &OccupancyStep| peaks[tier.bank].all.saturating_sub(tier.registers.into());
    (banks.map(past).sum(), setup.occupancy.iter().filter(|it| past(it) > 0).count())
}

/// Whether a masked bank has too few units, and is to spill its tuples whole.
pub(crate) fn spills_masked_bank(machine: &Machine, peaks: &[Peak]) -> bool {
    let is_short =
        |bank| machine.is_masked(bank) && peaks[bank].without_constants > machine.bank(bank).len;
    machine.techniques.has(Technique::WholeTuples) && machine.registers.bank_ids().any(is_short)
}

impl Peak {
    /// The fewest units that are worth trying.
    pub fn least(self) -> usize {
        self.without_constants.max(self.all.saturating_sub(MAX_RECOMPUTED))
    }
}
