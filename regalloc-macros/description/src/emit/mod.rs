//! Writes a checked machine out as Rust.

mod enums;
mod instructions;
mod kinds;
mod packed;
mod policy;
mod tables;
mod tokens;

use proc_macro2::TokenStream;

use crate::model::Machine;

/// What to generate from a description.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// `static TARGET`.
    Tables,
    /// `static TARGET` and the typed API.
    TablesAndTypes,
}

pub fn emit(machine: &Machine, output: Output) -> TokenStream {
    let mut tokens = tables::target(machine);
    if output == Output::TablesAndTypes {
        let kinds = kinds::Kinds::new(&machine.registers);
        tokens.extend([enums::all(machine), kinds.module(), instructions::all(machine, &kinds)]);
    }
    tokens
}
