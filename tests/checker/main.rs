//! Mutation tests for the checker. Each allocates a small function, sees the checker accept the
//! result, breaks one thing, and expects to be told which rule that was.

mod case;
mod constraints;
mod control_flow;
mod forms;
mod slots;
mod stream;
mod tuples;
mod values;
