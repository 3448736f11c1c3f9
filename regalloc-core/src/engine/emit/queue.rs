//! The transfers that wait to be written ahead of the next instruction.
//!
//! Those of masked banks wait longer at the start of a block whose threads are still parked: until
//! the instruction that wakes them. Banks are independent, so the others need not wait with them.

use super::rewrite::Rewriter;
use crate::engine::cfg::Awake;
use crate::engine::context::Context;
use crate::engine::moves::Transfer;
use crate::engine::ssa::{StepId, StepKind};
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
    pub fn push(&mut self, transfer: Transfer, flags_live: bool) {
        self.waiting.push((transfer, flags_live));
    }

    #[inline]
    pub fn flush_ahead_of(
        &mut self,
        cx: &Context,
        id: StepId,
        out: &mut Rewriter,
    ) -> Result<(), Error> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let step = cx.ssa.step(id);
        let is_parked = match self.awake {
            Awake::Throughout => false,
            Awake::After(waking) => step.insts.range().start <= waking.index(),
            Awake::Never => true,
        };
        if !is_parked {
            return self.flush(cx, out);
        }
        let is_masked = |(transfer, _): &mut (Transfer, bool)| cx.is_masked(transfer.bank());
        let mut parked: Vec<_> = self.waiting.extract_if(.., is_masked).collect();
        if step.kind == StepKind::Leave {
            parked.retain(|(transfer, _)| !transfer.is_mark());
        }
        let cannot_wait = step.kind == StepKind::Leave
            || cx.ssa.ports_of(id).iter().any(|port| cx.is_masked(port.bank));
        if cannot_wait && !parked.is_empty() {
            let cause = "a masked bank needs code where its threads are still parked";
            return Err(cx.error_at(id, ErrorKind::Unsupported(cause.to_owned())));
        }
        self.flush(cx, out)?;
        // They will be written after instructions that may set the flags.
        self.waiting.extend(parked.into_iter().map(|(transfer, _)| (transfer, true)));
        Ok(())
    }

    pub fn flush(&mut self, cx: &Context, out: &mut Rewriter) -> Result<(), Error> {
        let has_tuples = cx.ssa.max_lanes > 1;
        let mut waiting = self.waiting.drain(..).peekable();
        while let Some((transfer, flags_live)) = waiting.next() {
            if waiting.next_if(|&(next, _)| has_tuples && out.paired_move(transfer, next)).is_none()
            {
                out.transfer(transfer, flags_live)?;
            }
        }
        Ok(())
    }
}
