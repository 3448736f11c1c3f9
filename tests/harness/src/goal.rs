//! What clang is asked to optimise for.

use clap::ValueEnum;

/// How a C program is compiled.
#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum Goal {
    /// `-O2`
    #[default]
    Speed,
    /// `-Oz`
    Size,
    /// `-O2`, with a profile of the workload
    Profiled,
}

impl Goal {
    pub(crate) fn level(self) -> &'static str {
        if self == Self::Size { "-Oz" } else { "-O2" }
    }

    /// What it adds to the names of files and cache entries.
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::Speed => "",
            Self::Size => "-size",
            Self::Profiled => "-profiled",
        }
    }
}
