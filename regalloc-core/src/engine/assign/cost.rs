//! The measure of all choices among units.

use crate::engine::analyse::Context;
use crate::engine::analyse::cfg::Frequency;
use crate::tables::Unit;

/// Executed instructions, in fixed point so that a term can be withdrawn exactly.
pub(super) type Cost = i64;

/// A move takes room however seldom it runs. That also keeps it dearer than any tie-breaker.
const SIZE_WEIGHT: f32 = 0.025;

#[inline]
pub(super) fn cost_of(frequency: Frequency) -> Cost {
    cost_of_size(frequency + SIZE_WEIGHT)
}

/// For a price that is paid once, however often the code runs.
#[inline]
pub(super) fn cost_of_size(price: f32) -> Cost {
    (price * 65536.0) as Cost
}

/// What a callee-saved register costs if code where a move costs `move_cost` is the hottest to
/// need a frame. The save and the restore can be wrapped around that code, but not put in a loop.
#[inline]
pub(super) fn saving_cost(cx: &Context, move_cost: Cost) -> Cost {
    (cx.machine.prices.save * move_cost.min(cost_of(1.0)) as f32) as Cost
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
