//! What names and places hold, the demands on them, and their way backwards through the blocks.

pub(crate) mod contents;
pub(crate) mod demands;
pub(crate) mod derived;
pub(crate) mod entries;
mod report;
pub(crate) mod sharing;
pub(crate) mod sources;
mod summaries;
pub(crate) mod sweeps;
