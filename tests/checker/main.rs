//! Mutation tests for the checker. Each allocates a small function, sees the checker accept the
//! result, breaks one thing, and expects to be told which rule that was. Those
//! about threads and rewrites spell out both the right allocation and the wrong one.

mod addresses;
mod assumptions;
mod case;
mod constraints;
mod control_flow;
mod distances;
mod forms;
mod located;
mod locations;
mod matrices;
mod parking;
mod repeats;
mod scalable;
mod slots;
mod stream;
mod tuples;
mod unwinding;
mod values;
mod variants;
mod vectors;
mod whole_wave;
mod written;
mod zeros;
