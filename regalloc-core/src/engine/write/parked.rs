//! The transfers that wait to be written ahead of the next instruction, where lanes can be moved
//! together or threads parked.
//!
//! Those of masked banks wait longer at the start of a block whose threads are still parked: until
//! the instruction that wakes them. Banks are independent, so the others need not wait with them.

use super::inserted;
use super::output::Output;
use crate::engine::analyse::ssa::{Step, StepKind};
use crate::engine::analyse::{Context, error_at};
use crate::engine::edits::Transfer;
use crate::engine::threads::Awake;
use crate::prelude::*;
use crate::{Error, ErrorKind};

#[derive(Default)]
pub(super) struct Queue {
    /// The state of the block being written.
    pub awake: Awake,
    /// Each with whether it must spare the flags.
    waiting: Vec<(Transfer, bool)>,
}

impl Queue {
    #[inline]
    pub fn push(
        &mut self,
        cx: &Context,
        out: &mut Output,
        transfer: Transfer,
        flags_live: bool,
    ) -> Result<(), Error> {
        if self.awake == Awake::Throughout && !cx.ssa.has_tuples() {
            return inserted::transfer(cx, out, transfer, flags_live);
        }
        self.waiting.push((transfer, flags_live));
        Ok(())
    }

    #[inline]
    pub fn flush_ahead_of(
        &mut self,
        cx: &Context,
        step: &Step,
        out: &mut Output,
    ) -> Result<(), Error> {
        if self.waiting.is_empty() { Ok(()) } else { self.flush_what_can_be(cx, step, out) }
    }

    #[inline(never)]
    fn flush_what_can_be(
        &mut self,
        cx: &Context,
        step: &Step,
        out: &mut Output,
    ) -> Result<(), Error> {
        if self.awake.ahead_of(step.inst()) {
            return self.flush(cx, out);
        }
        let is_masked =
            |(transfer, _): &mut (Transfer, bool)| cx.machine.is_masked(transfer.bank());
        let mut parked: Vec<_> = self.waiting.extract_if(.., is_masked).collect();
        if step.kind == StepKind::Leave {
            parked.retain(|(transfer, _)| !transfer.is_mark());
        }
        let cannot_wait = step.kind == StepKind::Leave
            || cx.ssa.ports_of(step).iter().any(|port| cx.machine.is_masked(port.bank));
        if cannot_wait && !parked.is_empty() {
            let cause = "a masked bank needs code where its threads are still parked";
            return Err(error_at(step, ErrorKind::Unsupported(cause.to_owned())));
        }
        self.flush(cx, out)?;
        // They will be written after instructions that may set the flags.
        self.waiting.extend(parked.into_iter().map(|(transfer, _)| (transfer, true)));
        Ok(())
    }

    pub fn flush(&mut self, cx: &Context, out: &mut Output) -> Result<(), Error> {
        let mut waiting = &self.waiting[..];
        while let [(transfer, flags_live), ref rest @ ..] = *waiting {
            let count = match rest {
                [(next, _), ..] if cx.ssa.has_tuples() => {
                    match inserted::paired_repeat(cx, out, transfer, *next) {
                        true => 2,
                        false => inserted::wide_move(cx, out, waiting.iter().map(|it| it.0)),
                    }
                }
                _ => 0,
            };
            if count == 0 {
                inserted::transfer(cx, out, transfer, flags_live)?;
            }
            waiting = &waiting[count.max(1)..];
        }
        self.waiting.clear();
        Ok(())
    }
}
