//! Rules on the whole function that follow no value.

pub(crate) mod bounds;
pub(crate) mod cfg;
pub(crate) mod exclusive;
pub(crate) mod homes;
pub(crate) mod parking;
pub(crate) mod scratch;
pub(crate) mod spill_lanes;
