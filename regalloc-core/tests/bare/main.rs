//! Allocation from bare constraints, through its public interface.

mod behaviours;
mod checker;
mod errors;
mod generator;
mod interpreter;
mod model;
mod properties;
