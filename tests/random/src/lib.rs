//! The one generator of random programs, and the one interpreter that runs them before and after
//! allocation. Each way into the allocator gives the first a [`Vocabulary`], and the second blocks.

mod generator;
pub mod interpreter;
pub mod phrases;
mod program;

pub use generator::{Draw, Flow, Vocabulary};
pub use program::{Edge, Exit, Item, Program, Region};

/// The seeds that `REGALLOC_TEST_SEEDS` names, or else the `usual` number of them.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let Ok(text) = std::env::var("REGALLOC_TEST_SEEDS") else { return 0..usual };
    let ends = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    ends.filter(|seeds| !seeds.is_empty()).expect("REGALLOC_TEST_SEEDS is a range such as 0..500")
}
