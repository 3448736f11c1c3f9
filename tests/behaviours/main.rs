//! What the allocator promises, shown on small functions. Every allocation goes through the checker.

mod addresses;
mod amdgpu;
mod case;
mod classes;
mod colouring;
mod control_flow;
mod costs;
mod errors;
mod extensions;
mod folding;
mod frames;
mod located;
mod loops;
mod matrices;
mod random;
mod recomputing;
mod scalable;
mod scarcity;
mod shapes;
mod slots;
mod ties;
mod tuples;
mod undefined;
