//! The options. They are environment variables, which reach every compiler that a build starts.

use std::env;
use std::ffi::OsString;
use std::num::NonZeroU16;

#[derive(Default)]
pub struct Options {
    pub checks: bool,
    pub falls_back: bool,
    pub reports: bool,
    pub max_registers: Option<NonZeroU16>,
    /// The folder for the MIR of functions that fail, or empty.
    pub save_in: OsString,
}

impl Options {
    pub fn from_environment() -> Result<Self, String> {
        Ok(Self {
            checks: switch("REGALLOC_CHECK", true)?,
            falls_back: switch("REGALLOC_FALLBACK", false)?,
            reports: switch("REGALLOC_REPORT", false)?,
            max_registers: count("REGALLOC_MAX_REGISTERS")?,
            save_in: env::var_os("REGALLOC_SAVE").unwrap_or_default(),
        })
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
