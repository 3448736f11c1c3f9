//! All that only a machine with an execution mask needs. None of it depends on the phases.

mod divergence;
mod occupancy;
mod whole_wave;

pub(crate) use divergence::{Awake, Banks, Divergence};
pub(crate) use occupancy::{Limits, Peak, blame_budget};
pub(crate) use whole_wave::set_aside;
