//! The options. They are environment variables, which reach every compiler that a build starts.

use std::env;
use std::ffi::OsString;
use std::num::NonZeroU16;

use regalloc_shim::{Facts, Plan};

/// How a [`Session`](super::Session) goes about its work.
#[derive(Default)]
pub struct Options {
    pub(crate) checks: bool,
    pub(crate) falls_back: bool,
    /// No function may go to an allocator of LLVM's, not even without optimisation.
    pub(crate) insists: bool,
    pub(crate) reports: bool,
    pub(crate) max_registers: Option<NonZeroU16>,
    /// The processor that every function must be for.
    pub(crate) only_cpu: Option<String>,
    /// The folder for the MIR of functions that fail, or empty.
    pub(crate) save_in: OsString,
}

impl Options {
    /// An error names the variable that is wrong.
    pub fn from_environment() -> Result<Self, String> {
        Ok(Self {
            checks: switch("REGALLOC_CHECK", true)?,
            falls_back: switch("REGALLOC_FALLBACK", false)?,
            reports: switch("REGALLOC_REPORT", false)?,
            max_registers: count("REGALLOC_MAX_REGISTERS")?,
            save_in: env::var_os("REGALLOC_SAVE").unwrap_or_default(),
            ..Self::default()
        })
    }

    pub(super) fn plan(&self) -> Plan<'_> {
        let Self { falls_back, insists, reports, .. } = *self;
        let save_in = self.save_in.as_encoded_bytes();
        Plan { save_in, falls_back, insists, reports, ..Plan::default() }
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

fn switch(name: &str, default: bool) -> Result<bool, String> {
    let value = env::var_os(name).unwrap_or_default();
    match value.as_encoded_bytes() {
        b"" => Ok(default),
        b"0" => Ok(false),
        b"1" => Ok(true),
        _ => Err(format!("{name} must be 0 or 1, not `{}`", value.display())),
    }
}

fn count(name: &str) -> Result<Option<NonZeroU16>, String> {
    let Some(value) = env::var_os(name).filter(|value| !value.is_empty()) else { return Ok(None) };
    let count = value.to_str().and_then(|text| text.parse().ok());
    count
        .map(Some)
        .ok_or_else(|| format!("{name} must be from 1 to 65535, not `{}`", value.display()))
}
