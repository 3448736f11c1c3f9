//! The measure of all choices among units.

use crate::engine::analyse::cfg::Frequency;
use crate::tables::Unit;

/// Executed instructions, in fixed point so that a term can be withdrawn exactly.
pub(super) type Cost = i64;

/// Never so small that the tie-breakers in units of one outweigh it.
#[inline]
pub(super) fn cost_of(frequency: Frequency) -> Cost {
    (frequency * 65536.0) as Cost + 16
}

/// What a callee-saved register costs if code where a move costs `move_cost` is the hottest to
/// need a frame. The save and the restore can be wrapped around that code, but not put in a loop.
#[inline]
pub(super) fn saving_cost(move_cost: Cost) -> Cost {
    2 * move_cost.min(cost_of(1.0))
}

/// The cheapest unit so far.
#[derive(Clone, Copy, Debug)]
pub(super) struct Best {
    pub cost: Cost,
    pub unit: Option<Unit>,
}

impl Best {
    pub const NONE: Self = Self::below(Cost::MAX);

    pub const fn below(cost: Cost) -> Self {
        Self { cost, unit: None }
    }

    #[inline]
    pub fn offer(&mut self, cost: Cost, unit: Unit) {
        if cost < self.cost {
            *self = Self { cost, unit: Some(unit) };
        }
    }
}
