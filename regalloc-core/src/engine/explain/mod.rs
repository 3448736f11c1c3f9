//! What the phases decided and why, as plain data for a report.
//!
//! It reads the decisions once they are all made, so an allocation is the same with or without it.

mod evictions;
mod explanation;
mod matching;
mod names;
mod purposes;
mod walk;

pub(crate) use explanation::{Cause, Eviction, Explanation, Name, Pressure, Reason, Tenancy, Why};
pub(super) use walk::explain;
