//! Writes a checked machine out as Rust.

mod policy;
mod tables;

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use crate::model::Machine;

pub fn emit(machine: &Machine) -> TokenStream {
    tables::target(machine)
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
