//! Writes a checked machine out as Rust.

mod enums;
mod instructions;
mod kinds;
mod packed;
mod policy;
mod tables;

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{format_ident, quote};

use crate::Output;
use crate::model::Machine;

pub fn emit(machine: &Machine, output: Output) -> TokenStream {
    let mut tokens = tables::target(machine);
    if output == Output::TablesAndTypes {
        let kinds = kinds::Kinds::new(&machine.registers);
        tokens.extend([enums::all(machine), kinds.module(), instructions::all(machine, &kinds)]);
    }
    tokens
}

/// A name from the description, which may well be a Rust keyword.
fn ident(name: &str) -> Ident {
    Ident::new_raw(name, Span::call_site())
}

/// A number whose type is left to its place.
fn number(value: impl Into<usize>) -> Literal {
    Literal::usize_unsuffixed(value.into())
}

/// An index of the type `kind`, such as `RegId`.
fn id(kind: &str, index: usize) -> TokenStream {
    let (kind, index) = (format_ident!("{kind}"), number(index));
    quote!(#kind::new(#index))
}

/// A slice of such indices.
fn ids(kind: &str, indices: &[usize]) -> TokenStream {
    let ids = indices.iter().map(|&index| id(kind, index));
    quote!(&[#(#ids),*])
}

fn option(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(None), |value| quote!(Some(#value)))
}
