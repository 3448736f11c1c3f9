//! Turns a target description into tables and typed instructions, at compile time.
//!
//! All the work is done by `regalloc-description`, a plain library that tests can call.

use proc_macro::TokenStream;
use regalloc_description::Output;

/// Reads a `target.toml`, named relative to the invoking file, and the rule files that it lists.
///
/// Declares `static TARGET` and the typed API in the invoking module, whose crate must depend on
/// `regalloc-core`. The language is explained in `docs/descriptions.md`.
#[proc_macro]
pub fn target(input: TokenStream) -> TokenStream {
    invoke(input, Output::TablesAndTypes)
}

/// Like [`target!`], but declares only `static TARGET`, which compiles several times faster.
#[proc_macro]
pub fn tables(input: TokenStream) -> TokenStream {
    invoke(input, Output::Tables)
}

fn invoke(input: TokenStream, output: Output) -> TokenStream {
    // Not CARGO_MANIFEST_DIR, which tools that build a file outside its package will move.
    let invoking_file = proc_macro::Span::call_site().local_file();
    regalloc_description::invoke(input.into(), invoking_file.as_deref(), output).into()
}
