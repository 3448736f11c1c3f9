//! Proves the locations and edits that the caller gets, against the function that the caller gave.
//!
//! It sees nothing of the engine or of the lowered function, so it also answers for the way there
//! and back, and for the layout of the frame. [`rules`] judges each operand and edit on its own.
//! [`values`] then shows that every use finds its value, on every path.

mod demands;
mod rules;
mod subject;
mod values;
mod whereabouts;

use super::{Allocation, Function, Machine, Whereabouts};
use crate::CheckError;
use crate::prelude::*;
use subject::Subject;

/// Proves that `allocation` is right for `function`, which must be one that the allocator accepts.
#[doc(hidden)]
pub fn check(
    machine: Machine,
    function: &Function,
    allocation: &Allocation,
) -> Result<(), CheckError> {
    let subject = Subject::new(machine, function, allocation);
    rules::check(&subject)?;
    values::check(&subject).map(drop)
}

pub(super) fn whereabouts(
    machine: Machine,
    function: &Function,
    allocation: &Allocation,
) -> Result<Vec<Whereabouts>, CheckError> {
    let subject = Subject::new(machine, function, allocation);
    whereabouts::find(&subject, &values::check(&subject)?)
}
