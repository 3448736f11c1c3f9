//! One row for each cross target.

use anyhow::{Context, Result};
use regalloc_harness::{CROSS, Platform};

use crate::features::Feature;

pub struct Target {
    /// Of its row in [`CROSS`].
    pub name: &'static str,
    pub allocator: &'static str,
    /// Its own programs, and the portable ones whose evidence names its opcodes.
    pub features: &'static [Feature],
}

impl Target {
    pub fn platform(&self) -> Result<Platform> {
        let cross = CROSS.iter().find(|cross| cross.name == self.name);
        cross.map(Platform::Cross).context("the harness has no row for this target")
    }
}

pub static TARGETS: &[Target] = &[];
