//! The time and memory that one run of a program takes.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};

use crate::{Printed, Tool};

impl Tool {
    /// Runs the command, and returns the seconds from its start to its end.
    pub fn seconds(&self, directory: &Path) -> Result<f64> {
        let start = Instant::now();
        self.run(directory)?;
        Ok(start.elapsed().as_secs_f64())
    }

    /// Runs the command, and returns what it printed and its peak resident memory in bytes.
    pub fn with_peak(self, directory: &Path) -> Result<(Printed, f64)> {
        let time = Tool::new("time").args(["--format=%M", "--output=peak"]);
        let printed = self.under(time).run(directory)?;
        let kibibytes: f64 = fs::read_to_string(directory.join("peak"))?.trim().parse()?;
        Ok((printed, kibibytes * 1024.0))
    }
}

/// The totals of `alloc --stats`.
#[derive(Clone, Copy)]
pub struct Totals {
    /// Those of the input.
    pub instructions: f64,
    /// The seconds in the allocator.
    pub alloc: f64,
    /// The seconds in the checker.
    pub check: f64,
}

impl Totals {
    /// The arguments that make `alloc` write them.
    pub const FLAGS: [&str; 2] = ["--stats", "stats.json"];

    /// Reads what the last run in `directory` wrote.
    pub fn read(directory: &Path) -> Result<Self> {
        let stats: serde_json::Value =
            serde_json::from_slice(&fs::read(directory.join(Self::FLAGS[1]))?)?;
        let total =
            |key| stats["total"][key].as_f64().with_context(|| format!("--stats gave no {key}"));
        Ok(Self {
            instructions: total("instructions")?,
            alloc: total("alloc_ns")? / 1e9,
            check: total("check_ns")? / 1e9,
        })
    }
}
