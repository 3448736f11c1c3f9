//! Finds the rows that the operations of one block became.
//!
//! They are in order, except that masked code may wait, several transfers may have become one, and a swap
//! may take several instructions.

use crate::engine::assign::{Move, Place};
use crate::engine::edits::{SlotPlace, Transfer};
use crate::ir::{AllocatedInst, Allocation, BlockId, InstId, Operand, Origin, Register, Span};
use crate::prelude::*;
use crate::tables::{RegInfo, Target, Unit};
use core::ops::Range;

pub(super) struct Matcher<'a> {
    target: &'a Target,
    allocation: &'a Allocation,
    slot_places: &'a [SlotPlace],
    /// The rows after the last step that was found.
    ahead: Range<usize>,
    /// The inserted rows that are accounted for, and the place that each writes.
    claimed: FxHashSet<(usize, Place)>,
}

impl<'a> Matcher<'a> {
    pub fn new(
        target: &'a Target,
        (allocation, slot_places): (&'a Allocation, &'a [SlotPlace]),
        block: BlockId,
    ) -> Self {
        let ahead = allocation.blocks[block].insts.range();
        Self { target, allocation, slot_places, ahead, claimed: FxHashSet::default() }
    }

    /// The row after the last step that was found.
    pub fn position(&self) -> usize {
        self.ahead.start
    }

    /// The rows of these instructions of the input, if any of them is kept.
    pub fn step(&mut self, insts: Span) -> Option<Range<usize>> {
        let last = insts.range().next_back().map(InstId::new)?;
        let source = |row: usize| self.allocation.insts[row].origin.in_place_of();
        let end = self.ahead.clone().find(|&row| source(row) >= Some(last))?;
        let is_own =
            |row: &usize| source(*row).is_some_and(|it| insts.range().contains(&it.index()));
        let start = (self.ahead.start..=end).find(is_own).filter(|_| is_own(&end))?;
        self.ahead.start = end + 1;
        Some(start..end + 1)
    }

    pub fn transfer(&mut self, transfer: Transfer) -> Option<Range<usize>> {
        match transfer {
            Transfer::Move(Move { to, .. }) => self.writer_of(to).map(|row| row..row + 1),
            Transfer::Swap { units, .. } => {
                let swaps = |row: &usize| {
                    let inst = &self.allocation.insts[*row];
                    inst.origin == Origin::Swap
                        && units.iter().all(|&unit| self.names(inst, unit, false))
                };
                let start = self.ahead.clone().find(swaps)?;
                Some(start..start + (start..self.ahead.end).take_while(swaps).count())
            }
        }
    }

    /// The next inserted row that writes `place`.
    pub fn writer_of(&mut self, place: Place) -> Option<usize> {
        let writes = |inst: &AllocatedInst| match place {
            _ if inst.origin.in_place_of().is_some()
                || matches!(inst.origin, Origin::Swap | Origin::Undefined) =>
            {
                false
            }
            Place::Register(unit) => self.names(inst, unit, true),
            Place::Slot(slot) => {
                let slot = SlotPlace::of(self.slot_places, slot).slot;
                !matches!(inst.origin, Origin::Reload(_))
                    && self.allocation.operands_of(inst).contains(&Operand::Slot(slot))
            }
        };
        let is_it = |&row: &usize| {
            writes(&self.allocation.insts[row]) && !self.claimed.contains(&(row, place))
        };
        let row = self.ahead.clone().find(is_it)?;
        self.claimed.insert((row, place));
        Some(row)
    }

    fn names(&self, inst: &AllocatedInst, unit: Unit, as_def: bool) -> bool {
        let covers = |reg: &RegInfo| reg.units().any(|it| it == unit);
        self.allocation.operands_of(inst).iter().filter_map(Operand::as_reg).any(|operand| {
            (operand.is_def() || !as_def)
                && !operand.is_implicit()
                && matches!(operand.reg, Register::Physical(reg) if covers(&self.target.regs[reg]))
        })
    }
}
