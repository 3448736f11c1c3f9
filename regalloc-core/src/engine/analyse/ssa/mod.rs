//! The function as the allocator thinks of it: values in SSA form, read and written by steps.
//!
//! A *value* is one lane of one definition. Copies within a bank disappear, since both names stand
//! for the same value. A *step* is what no code can be inserted into: an instruction, the
//! terminators of a block, or a run of copies to or from physical registers. It needs a register,
//! or a run of them, at each of its *ports*. A use and the def tied to it are one port.
//!
//! ```text
//!     %0 = COPY $rdi                 receive   v1 from rdi, v2 from rsi
//!     %1 = COPY $rsi
//!     %2 = COPY %0                   (nothing)
//!     %2 = ADD64rr %2, %1            execute   v1 -> v3, v2
//!     $rax = COPY %2                 deliver   v3 to rax
//!     RET 0, $rax                    leave
//! ```

mod addresses;
mod builder;
mod copies;
mod extensions;
mod flows;
mod form;
mod import;
mod lane_runs;
mod located;
mod phis;
mod ports;
mod records;
mod simplify;
mod stored_loads;
mod variables;

pub(crate) use form::Ssa;
pub(crate) use import::{Importer, TupleSteps};
pub(crate) use lane_runs::RUN_LANES;
pub(crate) use records::{
    Def, Lane, MAX_INGREDIENTS, NextUse, Port, PortId, Recipe, Step, StepFlags, StepId, StepKind,
    Value, ValueFlags, ValueInfo,
};
pub(crate) use stored_loads::store_hot_loads;
