//! The four x86-64 feature levels.

use std::fmt;

use clap::ValueEnum;

/// An x86-64 feature level, displayed as clang's `-march` spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Level {
    /// SSE2.
    V1,
    /// SSE4.2.
    V2,
    /// AVX2, BMI and FMA.
    V3,
    /// AVX-512.
    V4,
}

impl Level {
    /// Every level, in order.
    pub const ALL: [Level; 4] = [Level::V1, Level::V2, Level::V3, Level::V4];

    /// Whether this machine executes code of this level.
    pub fn runs_here(self) -> bool {
        Self::ALL.into_iter().filter(|&level| level <= self).all(Self::host_has_additions)
    }

    #[cfg(target_arch = "x86_64")]
    fn host_has_additions(self) -> bool {
        macro_rules! has {
            ($($feature:tt)*) => { $(std::is_x86_feature_detected!($feature))&&* };
        }
        match self {
            Level::V1 => true,
            Level::V2 => has!("cmpxchg16b" "popcnt" "ssse3" "sse4.1" "sse4.2"),
            Level::V3 => has!("avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe"),
            Level::V4 => has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl"),
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn host_has_additions(self) -> bool {
        false
    }
}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Level::V1 => "x86-64",
            Level::V2 => "x86-64-v2",
            Level::V3 => "x86-64-v3",
            Level::V4 => "x86-64-v4",
        })
    }
}
