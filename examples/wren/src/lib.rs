//! Wren, a 16-bit machine with an accumulator and overlapping register pairs.

regalloc_macros::target!("target.toml");
