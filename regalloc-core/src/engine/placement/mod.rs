//! Finds units for the ports of one step.
//!
//! Values may be permuted freely ahead of any step, so a step can be allocated if its ports can be
//! placed and the values that live through it fit in the room that is left. The spiller evicts
//! until [`solve`] says so. The colourer tries for something cheaper, and can always fall
//! back on the same answer.

mod claims;
mod room;
mod search;

pub(crate) use claims::Claims;
pub(crate) use room::{least_room, plain_room, room};
pub(crate) use search::{hardest_first, solve};
