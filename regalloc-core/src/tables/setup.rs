//! What a target's policy makes of one function.

use super::evaluator::Evaluator;
use super::{BankId, Expr, Facts, Guarded, ModeId, RegId, Target};
use crate::prelude::*;

/// The part of the machine that one function may use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Setup {
    /// The variant of the machine.
    pub mode: ModeId,
    /// Registers that this function must leave alone, besides those that its mode lacks. They
    /// include all that lie past a budget.
    pub reserved: Vec<RegId>,
    /// Reserved registers that hold one value throughout, so that what reads them can be repeated.
    pub pinned: Vec<RegId>,
    /// Registers that cost a save and a restore if the function writes them.
    pub callee_saved: Vec<RegId>,
    /// Bank after bank, by rising `registers` and falling `waves`. A bank's last step is its
    /// budget; the units that no budget counts, at the bank's end, are free to use.
    pub occupancy: Vec<OccupancyStep>,
    /// Where slots go that do not go to memory.
    pub spill_lanes: Option<SpillLanes>,
    /// What the prologue or the epilogue may overwrite.
    pub frame_scratch: Vec<FrameScratch>,
    /// The most alignment that a slot can have: a power of two.
    pub stack_align: Option<u8>,
    /// Short code matters more than fast code.
    pub for_size: bool,
    /// Allocating quickly matters more than either.
    pub is_hurried: bool,
}

/// A register that the prologue or the epilogue overwrites if the frame is large. A later pass decides
/// where those go, so it may then hold no value anywhere. If it is callee-saved, it is marked as
/// written at the function's start, so that the same pass saves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameScratch {
    /// The register.
    pub reg: RegId,
    /// The frame is large if its slots take more bytes than this, or if the register is reserved.
    pub slots_over: u32,
}

impl Setup {
    /// Whether a register holds one value throughout the function.
    pub(crate) fn is_constant(&self, target: &Target, reg: RegId) -> bool {
        let reg = &target.regs[reg];
        let is_pinned =
            |unit| self.pinned.iter().any(|&it| target.regs[it].units().any(|it| it == unit));
        reg.constant || !self.pinned.is_empty() && reg.units().all(is_pinned)
    }

    /// The alignment of a slot whose form asks for `wanted`.
    #[inline]
    pub(crate) fn slot_align(&self, wanted: u8) -> u8 {
        self.stack_align.map_or(wanted, |most| wanted.min(most))
    }

    /// The registers that a frame with so many bytes of slots overwrites.
    pub(crate) fn scratch_for(&self, slot_bytes: u64) -> impl Iterator<Item = RegId> {
        let is_taken = move |it: &&FrameScratch| {
            slot_bytes > it.slots_over.into() || self.reserved.contains(&it.reg)
        };
        self.frame_scratch.iter().filter(is_taken).map(|it| it.reg)
    }
}

/// Using only the first `registers` units of `bank` lets `waves` waves run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OccupancyStep {
    /// The bank.
    pub bank: BankId,
    /// How many of its units may be used.
    pub registers: u16,
    /// The waves that this allows, as far as anything else about the function does.
    pub waves: u8,
}

/// A later pass puts the slots of one bank into unused units of another, which must be left free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpillLanes {
    /// The bank that is spilled.
    pub from: BankId,
    /// The bank that holds the slots.
    pub to: BankId,
    /// How many bytes of slots each of its units holds.
    pub bytes_per_unit: u16,
}

impl Target {
    /// Applies the description's rules to a function's facts. An error says why it is refused.
    pub fn setup(&self, facts: &dyn Facts) -> Result<Setup, String> {
        let policy = &self.policy;
        let mut evaluator = Evaluator::new(policy, facts);
        let goes_by_cpu =
            !facts.knows_every_feature() || self.llvm.as_ref().is_some_and(|it| it.needs_cpu);
        if goes_by_cpu && !policy.cpus.is_empty() && !policy.cpus.contains(&evaluator.cpu) {
            let (cpu, known) = (evaluator.cpu, policy.cpus.join(", "));
            return Err(format!("unknown CPU `{cpu}`; {} knows {known}", self.name));
        }
        if let Some(reason) = evaluator.first(policy.refusals)? {
            return Err(evaluator.join(reason)?);
        }

        let mut setup = Setup {
            mode: evaluator.first(policy.modes)?.unwrap_or_default(),
            reserved: self.reserved_by_fields(facts)?,
            callee_saved: evaluator.first(policy.callee_saved)?.unwrap_or_default().to_vec(),
            for_size: ["optsize", "minsize"].iter().any(|it| facts.attribute(it).is_some()),
            ..Setup::default()
        };
        for rule in policy.reserved {
            if evaluator.holds(&rule.when)? {
                setup.reserved.extend(rule.then);
            }
        }
        self.apply_frame_rules(&mut evaluator, &mut setup)?;
        self.apply_budgets(&mut evaluator, &mut setup)?;
        if let Some((from, to, ref bytes)) = policy.spill_lanes {
            let bytes_per_unit = evaluator.count(bytes, &[])?.max(1);
            setup.spill_lanes = Some(SpillLanes { from, to, bytes_per_unit });
        }
        Ok(setup)
    }

    /// How many waves of a function can run at once if it uses the first `used[bank]` units of each
    /// bank. This is exact where banks share storage, which the steps of a [`Setup`] cannot be.
    pub fn occupancy(&self, facts: &dyn Facts, used: &[u16]) -> Result<Option<u16>, String> {
        let occupancy = self.policy.occupancy.as_ref();
        occupancy.map(|waves| Evaluator::new(&self.policy, facts).count(waves, used)).transpose()
    }

    /// What MIR text cannot carry of a function, if anything.
    #[doc(hidden)]
    pub fn lost_in_text(&self, facts: &dyn Facts) -> Result<Option<String>, String> {
        let mut evaluator = Evaluator::new(&self.policy, facts);
        evaluator.first(self.policy.lost_in_text)?.map(|it| evaluator.join(it)).transpose()
    }

    /// The header fields to set in a function's output, and their values.
    #[doc(hidden)]
    pub fn amendments(&self, facts: &dyn Facts) -> Result<Vec<(&'static str, String)>, String> {
        let mut evaluator = Evaluator::new(&self.policy, facts);
        let mut fields = Vec::new();
        for Guarded { when, then } in self.policy.amendments {
            if evaluator.holds(when)? {
                fields.push((then.field, evaluator.join(then.value)?));
            }
        }
        Ok(fields)
    }

    fn reserved_by_fields(&self, facts: &dyn Facts) -> Result<Vec<RegId>, String> {
        let texts = self.policy.reserving_fields.iter().flat_map(|path| facts.field(path));
        let reg = |text: &str| {
            let reg = text.strip_prefix('$').and_then(|name| self.reg_named(name));
            reg.ok_or_else(|| format!("{} has no register `{text}`", self.name))
        };
        texts.filter(|text| !text.is_empty() && *text != "$noreg").map(reg).collect()
    }

    fn apply_frame_rules(
        &self,
        evaluator: &mut Evaluator,
        setup: &mut Setup,
    ) -> Result<(), String> {
        for Guarded { when, then: (regs, slots_over) } in self.policy.frame_scratch {
            if !evaluator.holds(when)? {
                continue;
            }
            let slots_over = slots_over.as_ref().map(|bytes| evaluator.size(bytes)).transpose()?;
            setup.reserved.extend(regs.iter().filter(|_| slots_over.is_none()));
            let slots_over = slots_over.unwrap_or(0);
            setup.frame_scratch.extend(regs.iter().map(|&reg| FrameScratch { reg, slots_over }));
        }
        if let Some(bytes) = &self.policy.stack_align {
            setup.stack_align = Some(1 << evaluator.size(bytes)?.clamp(1, 128).ilog2());
        }
        Ok(())
    }

    fn apply_budgets(&self, evaluator: &mut Evaluator, setup: &mut Setup) -> Result<(), String> {
        for budget in self.policy.budgets {
            let allowed = evaluator.count(&budget.at_most, &[])?.min(budget.regs.len() as u16);
            setup.reserved.extend(&budget.regs[allowed.into()..]);
            if let Some(waves) = &self.policy.occupancy {
                let bank = self.regs[budget.regs[0]].bank;
                setup.occupancy.extend(steps(evaluator, waves, bank, allowed)?);
            }
        }
        Ok(())
    }
}

/// The steps of one bank while the others are unused. The waves never rise with the registers, so
/// a range that has the same at both ends has no step in it, and any other is halved.
fn steps(
    evaluator: &mut Evaluator,
    occupancy: &Expr,
    bank: BankId,
    budget: u16,
) -> Result<Vec<OccupancyStep>, String> {
    let mut used = vec![0; bank.index() + 1];
    let mut waves_with = |registers| {
        used[bank] = registers;
        evaluator.count(occupancy, &used)
    };
    let mut steps = Vec::new();
    if budget == 0 {
        return Ok(steps);
    }
    let mut step = |registers, waves: u16| {
        steps.push(OccupancyStep {
            bank,
            registers,
            waves: waves.max(1).try_into().unwrap_or(u8::MAX),
        });
    };
    let (mut registers, mut waves) = (1, waves_with(1)?);
    // The ends of the ranges that are still to be searched, the nearest last.
    let mut ends = vec![(budget, waves_with(budget)?)];
    while let Some(&(end, waves_at_end)) = ends.last() {
        if waves_at_end != waves && end > registers + 1 {
            let middle = registers.midpoint(end);
            ends.push((middle, waves_with(middle)?));
            continue;
        }
        if waves_at_end != waves {
            step(registers, waves);
        }
        (registers, waves) = (end, waves_at_end);
        ends.pop();
    }
    step(budget, waves);
    Ok(steps)
}
