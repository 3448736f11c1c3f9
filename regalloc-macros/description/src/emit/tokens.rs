//! Spells names, numbers and indices as Rust tokens.

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{format_ident, quote};

/// A name from the description, which may well be a Rust keyword.
pub(super) fn ident(name: &str) -> Ident {
    Ident::new_raw(name, Span::call_site())
}

/// A number whose type is left to its place.
pub(super) fn number(value: impl Into<usize>) -> Literal {
    Literal::usize_unsuffixed(value.into())
}

/// An index of the type `kind`, such as `RegId`.
pub(super) fn id(kind: &str, index: usize) -> TokenStream {
    let (kind, index) = (format_ident!("{kind}"), number(index));
    quote!(#kind::new(#index))
}

/// A slice of such indices.
pub(super) fn ids(kind: &str, indices: &[usize]) -> TokenStream {
    let ids = indices.iter().map(|&index| id(kind, index));
    quote!(&[#(#ids),*])
}

pub(super) fn option(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(None), |value| quote!(Some(#value)))
}
