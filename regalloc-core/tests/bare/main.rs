//! Allocation from bare constraints, through its public interface.

mod behaviours;
mod checker;
mod errors;
mod model;
mod properties;
mod runtimes;
mod simulation;
mod vocabulary;
