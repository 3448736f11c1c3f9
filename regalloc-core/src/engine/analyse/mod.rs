//! Everything that can be known about a function before a register is chosen.
//!
//! In order: the scan, the control-flow graph, the physical registers, SSA, liveness, the frame and
//! the exclusive accesses. The later phases see the results through a [`Context`].

mod analyser;
pub(crate) mod cfg;
mod context;
mod exclusive;
mod frame;
pub(crate) mod liveness;
mod memo;
mod ordinals;
pub(crate) mod patterns;
mod physical;
pub(crate) mod pressure;
mod scan;
pub(crate) mod ssa;
pub(crate) mod variants;

pub(crate) use analyser::Analyser;
pub(crate) use context::{Context, error_at};
pub(crate) use memo::Memo;
pub(crate) use ordinals::ordinals;
pub(crate) use scan::{every_use_is_defined, validate_setup};
