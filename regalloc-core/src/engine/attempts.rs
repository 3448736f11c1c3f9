//! On a machine where fewer registers mean more waves, looks for the best of a few attempts.
//!
//! Most functions are done with the first. Where tuples leave so little room that values must keep
//! making way for them, the next plans a home for every value. After that, a bank is either given
//! the next tier, if that spares more instructions than the waves are worth, or it has more spilled.
//! The local search comes last, if enough moves are left to be worth its time.

use super::analyse::{Analyser, Context, Memo};
use super::assign::Effort;
use super::collections::UnitSet;
use super::edits::{self, Cost, Edits};
use super::machine::Machine;
use super::phases::Phases;
use super::spill::Plan;
use super::techniques::Technique;
use super::threads::{Limits, Peak};
use crate::ir::Function;
use crate::prelude::*;
use crate::tables::BankId;
use crate::{Error, ErrorKind};

// These are shares of what the input executes. An attempt takes as long as the first, so the
// thresholds are where one starts to gain about a percent.

/// What one more tier of waves is worth.
const WAVE_WORTH: f32 = 0.02;
/// The displaced values from which on it pays to plan everything, and to spill more.
const CROWDED: f32 = 0.02;
const OVERCROWDED: f32 = 0.06;
/// The moves from which on it pays to recolour.
const MANY_MOVES: f32 = 0.1;

/// How many units the spiller may be asked to keep free, for each 64 of a bank.
const RESERVES: [usize; 2] = [1, 4];

/// Makes a result of the edits.
pub(super) trait Finish<T>: FnMut(&Context, &Plan, &Edits) -> Result<T, Error> {}
impl<T, F: FnMut(&Context, &Plan, &Edits) -> Result<T, Error>> Finish<T> for F {}

#[derive(Clone)]
struct Settings<'a> {
    limits: Limits<'a>,
    /// For each bank, the units that the spiller keeps free.
    reserves: Vec<usize>,
    effort: Effort,
}

/// Its costs are shares of what the input executes.
struct Attempt<'a, T> {
    settings: Settings<'a>,
    result: T,
    executed: f32,
    cost: Cost,
    /// For each bank, that of the values which had to leave their units.
    displaced: Vec<f32>,
    has_evicted: bool,
}

/// A result, with how many instructions it adds to one call, and how many steps that takes without.
/// Both are zero on a machine that makes only one attempt.
pub(super) struct Outcome<T> {
    pub result: T,
    pub added: f32,
    pub executed: f32,
}

pub(super) struct Search<'a, F> {
    pub machine: &'a Machine,
    pub memo: &'a Memo,
    pub function: &'a Function,
    pub analyser: &'a mut Analyser,
    pub phases: &'a mut Phases,
    pub finish: F,
    /// The units withheld and the reserves that the phases' plan is for.
    pub planned: Option<(UnitSet, Vec<usize>)>,
}

impl<'a, F> Search<'a, F> {
    pub fn run<T>(mut self, peaks: &[Peak]) -> Result<Outcome<T>, Error>
    where
        F: Finish<T>,
    {
        let limits = Limits::new(self.machine, self.function, peaks);
        let effort = Effort { plans_everything: false, recolours: false };
        let first = self
            .attempt(Settings { limits, reserves: vec![0; peaks.len()], effort }, f32::INFINITY)?;
        let mut best = first.expect("any cost is low enough");
        if best.displaced.iter().any(|&it| it > CROWDED) {
            self.try_harder(&mut best, Effort { plans_everything: true, ..effort })?;
        }
        for bank in self.machine.registers.bank_ids() {
            self.make_room(&mut best, bank, peaks[bank])?;
        }
        if best.cost.moves > MANY_MOVES && self.machine.techniques.has(Technique::Recolouring) {
            let effort = Effort { recolours: true, ..best.settings.effort };
            self.try_harder(&mut best, effort)?;
        }
        Ok(Outcome {
            result: best.result,
            added: best.cost.all * best.executed,
            executed: best.executed,
        })
    }

    fn try_harder<T>(&mut self, best: &mut Attempt<'a, T>, effort: Effort) -> Result<(), Error>
    where
        F: Finish<T>,
    {
        self.challenge(best, Settings { effort, ..best.settings.clone() }, 0.0)
    }

    /// Tries the bank's next tier or, if it has its budget, to have more of it spilled.
    fn make_room<T>(
        &mut self,
        best: &mut Attempt<'a, T>,
        bank: BankId,
        peak: Peak,
    ) -> Result<(), Error>
    where
        F: Finish<T>,
    {
        let mut settings = best.settings.clone();
        let is_short =
            best.displaced[bank] > WAVE_WORTH / 4.0 || best.has_evicted && peak.all > peak.least();
        if best.cost.all > WAVE_WORTH && is_short && settings.limits.relax(bank) {
            return self.challenge(best, settings, WAVE_WORTH);
        }
        for reserve in RESERVES {
            if best.displaced[bank] > OVERCROWDED {
                settings.reserves[bank] = (self.machine.bank(bank).len / 64).max(1) * reserve;
                self.challenge(best, settings.clone(), 0.0)?;
            }
        }
        Ok(())
    }

    /// Replaces `best` if other settings cost less by more than `margin`.
    fn challenge<T>(
        &mut self,
        best: &mut Attempt<'a, T>,
        settings: Settings<'a>,
        margin: f32,
    ) -> Result<(), Error>
    where
        F: Finish<T>,
    {
        match self.attempt(settings, best.cost.all - margin) {
            Ok(Some(other)) => *best = other,
            Err(error) if matches!(error.kind, ErrorKind::Internal(_)) => return Err(error),
            _ => {}
        }
        Ok(())
    }

    /// Starts from `settings`, and allows more registers for as long as that avoids a slot or an
    /// error. There is no result unless it costs less than `limit`.
    fn attempt<T>(
        &mut self,
        mut settings: Settings<'a>,
        limit: f32,
    ) -> Result<Option<Attempt<'a, T>>, Error>
    where
        F: Finish<T>,
    {
        let Self { machine, memo, function, analyser, phases, finish, planned } = self;
        loop {
            let inputs = (settings.limits.withheld(), settings.reserves.clone());
            let narrowed = machine.without(inputs.0);
            let outcome: Result<_, Error> = analyser.lend(&narrowed, memo, function, |cx| {
                if planned.take().as_ref() != Some(&inputs) {
                    phases.spill(cx, &settings.reserves)?;
                }
                *planned = Some(inputs);
                if settings.limits.revise(Some(&phases.plan.slots.slots)) {
                    return Ok(None);
                }
                phases.assign_and_edit(cx, settings.effort)?;
                if settings.limits.revise(Some(&phases.edits.slots)) {
                    return Ok(None);
                }
                Attempt::judge(cx, phases, &settings, limit, finish).map(Some)
            });
            match outcome {
                Ok(Some(attempt)) => return Ok(attempt),
                Err(error) if matches!(error.kind, ErrorKind::Internal(_)) => return Err(error),
                Err(error) if !settings.limits.revise(None) => return Err(error),
                _ => {}
            }
        }
    }
}

impl<'a, T> Attempt<'a, T> {
    /// Finishes what the phases have decided, unless that costs `limit` or more.
    fn judge(
        cx: &Context,
        phases: &Phases,
        settings: &Settings<'a>,
        limit: f32,
        finish: &mut impl Finish<T>,
    ) -> Result<Option<Self>, Error> {
        let steps = |node: usize| cx.ssa.steps.range(node).len() as f32;
        let nodes = cx.cfg.nodes.iter().enumerate();
        let executed: f32 = nodes.map(|(node, info)| info.frequency * steps(node)).sum();
        let Cost { all, moves } = edits::cost(cx, &phases.edits);
        if all / executed >= limit && limit.is_finite() {
            return Ok(None);
        }
        Ok(Some(Self {
            settings: settings.clone(),
            result: finish(cx, &phases.plan, &phases.edits)?,
            executed,
            cost: Cost { all: all / executed, moves: moves / executed },
            displaced: phases.displaced.iter().map(|it| it / executed).collect(),
            has_evicted: !phases.plan.keeps_everything,
        }))
    }
}
