//! What a seed decides: a target, flags, a limit on registers, and a program to suit them.

use std::fmt;

use super::dice::Dice;
use super::target::Target;
use super::{catalogue, program};
use crate::{Level, Platform};

pub struct Combination {
    pub seed: u64,
    pub settings: Settings,
    pub source: String,
}

/// How a program is built and run.
pub struct Settings {
    pub target: Target,
    /// The baseline, on targets other than x86-64.
    pub level: Level,
    pub max_registers: Option<usize>,
    /// Whether all functions are streaming-compatible, and run in AArch64's streaming mode.
    pub is_streaming: bool,
    pub flags: Vec<&'static str>,
}

impl Combination {
    pub fn new(seed: u64) -> Self {
        let settings = Settings::new(seed);
        // The program has dice of its own, so that its choices do not echo those of the flags.
        let source = program::generate(Dice::new(!seed), &settings, seed);
        Self { seed, settings, source }
    }

    pub fn source_file(&self) -> String {
        format!("{}.c", self.seed)
    }
}

impl Settings {
    /// The targets take turns, and odd seeds have few registers.
    pub fn new(seed: u64) -> Self {
        let dice = &mut Dice::new(seed);
        let target = Target::ALL[seed as usize % Target::ALL.len()];
        // Many processors cannot run the last level.
        let levels = [(8, Level::V1), (3, Level::V2), (8, Level::V3), (1, Level::V4)];
        let level = if target == Target::X86_64 { dice.weighted(&levels) } else { Level::V1 };
        let few = match target {
            Target::X86_64 => 5..=8,
            Target::AArch64 | Target::RiscV64 => 6..=12,
        };
        let max_registers = (seed % 2 == 1).then(|| dice.within(few));
        let is_streaming = target == Target::AArch64 && dice.percent(12);
        let flags = catalogue::choose(dice, target, is_streaming);
        Self { target, level, max_registers, is_streaming, flags }
    }

    pub fn platform(&self) -> Platform {
        if self.target == Target::X86_64 { self.level.into() } else { self.target.baseline() }
    }

    pub fn runs_here(&self) -> bool {
        self.target != Target::X86_64 || self.level.runs_here()
    }

    pub fn has_vectors(&self) -> bool {
        self.target != Target::RiscV64 && !self.is_streaming
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }

    pub fn has_any(&self, prefix: &str) -> bool {
        self.flags.iter().any(|flag| flag.starts_with(prefix))
    }

    /// Whether a flag takes this register for itself.
    pub fn reserves(&self, register: &str) -> bool {
        self.has(&format!("-ffixed-{register}"))
            || register == "x16" && self.has("-mspeculative-load-hardening")
    }

    /// The flag that links a runtime which the driver does not stand in for.
    pub fn runtime(&self) -> Option<&'static str> {
        Some("-fsanitize=address").filter(|flag| self.has(flag))
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.platform(), self.flags.join(" "))?;
        self.max_registers.map_or(Ok(()), |most| write!(out, " with {most} registers"))
    }
}
