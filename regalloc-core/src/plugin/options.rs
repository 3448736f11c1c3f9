//! The options. They come from the environment, which reaches every compiler that a build starts, and
//! from LLVM's command line, which a compiler's cache can see.

use std::env;
use std::num::NonZeroU16;

use regalloc_shim::{Facts, Plan};

/// As the command line spells them, after `-regalloc-`.
const NAMES: [&str; 5] = ["check", "fallback", "report", "max-registers", "save"];

/// How a [`Session`](super::Session) goes about its work.
#[derive(Clone, Default)]
pub struct Options {
    pub(crate) checks: bool,
    pub(crate) falls_back: bool,
    /// We allocate even without optimisation, and no option changes `checks` or `falls_back`.
    pub(crate) insists: bool,
    pub(crate) reports: bool,
    pub(crate) max_registers: Option<NonZeroU16>,
    /// The processor that every function must be for.
    pub(crate) only_cpu: Option<String>,
    /// The folder for the MIR of functions that fail, or empty.
    pub(crate) save_in: Vec<u8>,
}

impl Options {
    /// An error names the variable that is wrong.
    pub fn from_environment() -> Result<Self, String> {
        let mut options = Self { checks: true, falls_back: true, ..Self::default() };
        for name in NAMES {
            let variable = format!("REGALLOC_{}", name.to_uppercase().replace('-', "_"));
            if let Some(value) = env::var_os(&variable).filter(|value| !value.is_empty()) {
                let set = options.set(name, value.as_encoded_bytes());
                set.map_err(|problem| format!("{variable} {problem}"))?;
            }
        }
        Ok(options)
    }

    /// With those of the command line in place of its own.
    pub(super) fn overridden(mut self, given: &[(&str, &[u8])]) -> Result<Self, String> {
        for &(name, value) in given {
            self.set(name, value).map_err(|problem| format!("-regalloc-{name} {problem}"))?;
        }
        Ok(self)
    }

    fn set(&mut self, name: &str, value: &[u8]) -> Result<(), String> {
        let text = String::from_utf8_lossy(value);
        let switch = || match &*text {
            "0" | "false" => Ok(false),
            "1" | "true" => Ok(true),
            _ => Err(format!("must be 0 or 1, not `{text}`")),
        };
        let not_a_count = |_| format!("must be from 1 to 65535, not `{text}`");
        match name {
            "check" | "fallback" if self.insists => {}
            "check" => self.checks = switch()?,
            "fallback" => self.falls_back = switch()?,
            "report" => self.reports = switch()?,
            "max-registers" => self.max_registers = Some(text.parse().map_err(not_a_count)?),
            "save" => self.save_in = value.to_vec(),
            _ => return Err("is no option".to_owned()),
        }
        Ok(())
    }

    pub(super) fn plan(&self) -> Plan<'_> {
        let Self { falls_back, insists, reports, .. } = *self;
        let (save_in, version) = (&self.save_in, concat!("regalloc ", env!("CARGO_PKG_VERSION")));
        Plan { save_in, version, falls_back, insists, reports, ..Plan::default() }
    }

    /// LLVM would label the object for one processor, and fill it with code for another.
    pub(super) fn admit_cpu(&self, facts: &Facts) -> Result<(), String> {
        let own = facts.attributes.iter().rfind(|(name, _)| *name == "target-cpu");
        match self.only_cpu.as_deref().zip(own) {
            Some((only, (_, own))) if only != *own => {
                Err(format!("it is for {own}, which --mcpu must name"))
            }
            _ => Ok(()),
        }
    }
}
