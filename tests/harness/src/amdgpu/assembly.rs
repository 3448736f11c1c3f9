//! What llc's assembly says about each kernel.

use anyhow::{Context, Result};

/// A kernel's part of an assembly file, from its label to the summary in comments.
pub struct Kernel<'a> {
    /// Its name.
    pub name: &'a str,
    text: &'a str,
}

/// The kernels of an assembly file. Functions that are only called have no descriptor.
pub fn kernels(assembly: &str) -> Vec<Kernel<'_>> {
    let functions = assembly.split("; -- Begin function ").skip(1);
    let functions = functions.filter_map(|text| Some(Kernel { name: text.lines().next()?, text }));
    functions.filter(|function| function.descriptor().next().is_some()).collect()
}

impl<'a> Kernel<'a> {
    /// Its lines, without indentation.
    pub fn lines(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.text.lines().map(str::trim)
    }

    /// The fields of its descriptor, such as `("user_sgpr_count", "6")`.
    pub fn descriptor(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let fields = self.lines().skip_while(|line| !line.starts_with(".amdhsa_kernel ")).skip(1);
        fields.map_while(|line| line.strip_prefix(".amdhsa_")?.split_once(' '))
    }

    /// The number in a comment such as `; Occupancy: 8`.
    pub fn figure(&self, name: &str) -> Result<u64> {
        let value = self.lines().find_map(|line| line.strip_prefix("; ")?.strip_prefix(name));
        let value = value.and_then(|value| value.trim_start_matches([':', '=', ' ']).parse().ok());
        value.with_context(|| format!("the assembly of {} gives no number for {name}", self.name))
    }
}
