//! Pairs the operands of one instruction with their places, and applies the rules that hold
//! whatever values those have.

pub(crate) mod constraints;
pub(crate) mod located;
pub(crate) mod pairing;
pub(crate) mod replaced;
pub(crate) mod rewrites;
pub(crate) mod site;
mod zeros;
