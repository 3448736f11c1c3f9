//! What added code costs in one function.

use crate::tables::{Costs, Prices, Setup};

/// What the bytes of a long encoding count for in a function that is to be fast: only as a
/// tie-breaker. The search finds fewer of the short ones if it may pay for them with moves.
const LONG_WHEN_FAST: f32 = 0.0002;

/// The description's prices for what the function is compiled for, with that of a move as the unit.
pub(super) fn in_moves(costs: &Costs, setup: &Setup) -> Prices {
    let (stated, share) =
        if setup.for_size { (costs.bytes, 1.0) } else { (costs.time, LONG_WHEN_FAST) };
    let Prices { moving, jump, spill, reload, constant, load, save, frame, .. } = stated;
    let [jump, spill, reload, constant, load, save, frame] =
        [jump, spill, reload, constant, load, save, frame].map(|price| price / moving);
    let long = share * costs.bytes.long / costs.bytes.moving;
    Prices { moving: 1.0, jump, spill, reload, constant, load, save, frame, long }
}
