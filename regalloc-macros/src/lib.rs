//! Turns a target description into tables and typed instructions, at compile time.
//!
//! All the work is done by `regalloc-description`, a plain library that tests can call.

use proc_macro::TokenStream;
use regalloc_description::Output;

/// Reads a `target.toml`, named relative to the invoking file, and the rule files that it lists.
///
/// Declares `static TARGET` and the typed API in the invoking module, whose crate must depend on
/// `regalloc-core`. The language is explained in `docs/descriptions.md`.
///
/// Opcodes may follow the path, as in `target!("target.toml", ADD, SUB)`. Then only those are
/// declared, with the forms that the allocator may give them and its own moves, spills and jumps.
#[proc_macro]
pub fn target(input: TokenStream) -> TokenStream {
    invoke(input, Output::TablesAndTypes)
}

/// Like [`target!`], but declares only `static TARGET`, which compiles several times faster.
#[proc_macro]
pub fn tables(input: TokenStream) -> TokenStream {
    invoke(input, Output::Tables)
}

/// The bytes of the shared library that cargo has built of the crate with this name, for a program that
/// installs it. They are empty in a mere check, which builds none.
///
/// Stable cargo does not say where that library is, but it lies beside the one that rustc is given.
#[doc(hidden)]
#[proc_macro]
pub fn shared_library(name: TokenStream) -> TokenStream {
    let prefix = format!("{name}=");
    let given = std::env::args().find_map(|it| it.strip_prefix(&prefix).map(str::to_owned));
    let code = match given.as_deref().map(|path| path.rsplit_once('.')) {
        Some(Some((_, "rmeta"))) => "&[]".to_owned(),
        Some(Some((stem, _))) => format!("include_bytes!({:?})", format!("{stem}.so")),
        _ => format!("compile_error!(\"`{name}` is not among the crates that rustc is given\")"),
    };
    code.parse().expect("it is an expression")
}

fn invoke(input: TokenStream, output: Output) -> TokenStream {
    // Not CARGO_MANIFEST_DIR, which tools that build a file outside its package will move.
    let invoking_file = proc_macro::Span::call_site().local_file();
    regalloc_description::invoke(input.into(), invoking_file.as_deref(), output).into()
}
