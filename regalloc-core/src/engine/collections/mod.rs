//! Small containers that keep their memory from one function to the next.

mod alignment;
mod bits;
mod columns;
mod lists;
mod partition;
mod refill;
mod unit_set;

pub(crate) use alignment::Alignment;
pub(crate) use bits::{ones, ones_in};
pub(crate) use columns::{Column, Plane, Planes, columns, columns_in};
pub(crate) use lists::Lists;
pub(crate) use partition::Partition;
pub(crate) use refill::Refill;
pub(crate) use unit_set::UnitSet;
