//! All that only a machine with an execution mask needs. None of it depends on the phases.

mod divergence;
mod occupancy;
mod whole_wave;

pub(crate) use divergence::{Awake, Banks, Divergence};
pub(crate) use occupancy::{
    Limits, Peak, blame_budget, copies_are_dear, excess, spills_masked_bank,
};
pub(crate) use whole_wave::set_aside;

/// An access to a masked bank's slot, in instructions. It is slow, and is mostly waited for.
pub(crate) const MASKED_ACCESS: f32 = 1.5;
