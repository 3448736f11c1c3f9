//! The decisions that are made by rewriting the function, ahead of the phases. Most are for GPUs.
//!
//! Each stage may hand the next a function of its own making, and then puts the result back in terms
//! of the one that it was given. What a stage adds may be what does not fit, and an error must speak of
//! the input. So a stage whose function is refused goes on without its rewrite.

use core::borrow::BorrowMut;

use super::attempts::Finish;
use super::banks::{self, Restate};
use super::halves;
use super::pipeline::Pipeline;
use super::threads::{excess, set_aside};
use crate::ir::{Allocation, Function};
use crate::tables::Traits;
use crate::{Error, ErrorKind};

/// The share of added instructions from which on it is worth trying to spill tuples everywhere.
const HEAVY: f32 = 0.1;

/// Allocates a function by way of all stages. The first gives the registers of whole-wave code units
/// of their own.
pub(super) fn run<T: BorrowMut<Allocation> + Restate>(
    pipeline: &mut Pipeline,
    function: &Function,
    finish: impl Finish<T> + Copy,
) -> Result<T, Error> {
    if pipeline.scan(function)?.contains(Traits::WHOLE_WAVE_BEGIN)
        && let Some((function, whole_wave)) = set_aside(function, pipeline.machine())?
    {
        pipeline.prepare(&function)?;
        let mut result = with_halves(pipeline, &function, finish)?;
        result.borrow_mut().whole_wave = whole_wave;
        return Ok(result);
    }
    pipeline.analyse(function)?;
    with_halves(pipeline, function, finish)
}

/// Lets narrow values share lanes. As in the later stages, the function has been analysed.
fn with_halves<T: BorrowMut<Allocation> + Restate>(
    pipeline: &mut Pipeline,
    function: &Function,
    finish: impl Finish<T> + Copy,
) -> Result<T, Error> {
    let has_budgets = !function.setup.occupancy.is_empty();
    let shared = match has_budgets {
        true => pipeline.inspect(function, halves::share),
        false if !pipeline.machine().forms.is_halved.contains(&true) => None,
        false => pipeline.look(function, halves::share_if_crowded),
    };
    if let Some(shared) = shared {
        let before = excess(&function.setup, pipeline.peaks());
        if unless_refused(pipeline.prepare(&shared.function))?.is_some()
            && (!has_budgets || excess(&function.setup, pipeline.peaks()) < before)
            && let Some(mut result) =
                unless_refused(with_banks(pipeline, &shared.function, finish))?
        {
            result.borrow_mut().halves = shared.halves;
            return Ok(result);
        }
        pipeline.prepare(function)?;
    }
    with_banks(pipeline, function, finish)
}

/// Sends registers to the overflow bank.
fn with_banks<T: Restate>(
    pipeline: &mut Pipeline,
    function: &Function,
    finish: impl Finish<T> + Copy,
) -> Result<T, Error> {
    if let Some(rebanked) = pipeline.inspect(function, banks::choose) {
        if unless_refused(pipeline.prepare(&rebanked.function))?.is_some()
            && let Some(mut result) =
                unless_refused(with_refuges(pipeline, &rebanked.function, finish))?
        {
            result.restate(&rebanked);
            return Ok(result);
        }
        pipeline.prepare(function)?;
    }
    with_refuges(pipeline, function, finish)
}

/// Spills tuples everywhere, if the spiller does worse on its own.
fn with_refuges<T: Restate>(
    pipeline: &mut Pipeline,
    function: &Function,
    finish: impl Finish<T> + Copy,
) -> Result<T, Error> {
    let plain = pipeline.decide(function, finish)?;
    if plain.added > HEAVY * plain.executed
        && let Some((rival, accesses)) =
            pipeline.recall(function)?.inspect(function, banks::spill_everywhere)
        && accesses < plain.added
        && unless_refused(pipeline.prepare(&rival.function))?.is_some()
        && let Some(mut other) = unless_refused(pipeline.decide(&rival.function, finish))?
        && other.added + accesses < plain.added
    {
        other.result.restate(&rival);
        return Ok(other.result);
    }
    Ok(plain.result)
}

/// A fault of the allocator's is passed on, without its place in a function that nobody has seen.
fn unless_refused<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    match outcome {
        Err(error) if matches!(error.kind, ErrorKind::Internal(_)) => Err(error.kind.into()),
        other => Ok(other.ok()),
    }
}
