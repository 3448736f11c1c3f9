//! What the allocator promises, shown on small functions. Every allocation goes through the checker.

mod amdgpu;
mod case;
mod classes;
mod colouring;
mod control_flow;
mod errors;
mod random;
mod recomputing;
mod shapes;
mod slots;
mod tuples;
mod undefined;
