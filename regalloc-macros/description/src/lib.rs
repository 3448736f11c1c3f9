//! Compiles a target description to Rust, in four stages:
//!
//! 1. `parse` reads `target.toml` and the rule files;
//! 2. `expand` unrolls families, conditions and shapes into flat declarations;
//! 3. `check` resolves names into a `model`, and verifies everything that the engine trusts;
//! 4. `emit` writes the tables and the typed API.
//!
//! A stage reports a mistake and carries on, so that one run shows them all. Only text that does
//! not parse stops the later stages, since everything that it declares would seem to be missing.

#![forbid(unsafe_code)]

mod check;
mod emit;
mod expand;
mod model;
mod names;
mod nesting;
mod parse;
mod source;

use std::collections::HashSet;
use std::path::{self, Path};
use std::{fs, io};

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

pub use emit::Output;
use source::{Diagnostics, Sources};

/// Expands a macro whose `input` is the path of a `target.toml`, relative to `invoking_file`.
pub fn invoke(input: TokenStream, invoking_file: Option<&Path>, output: Output) -> TokenStream {
    let literal = match syn::parse2::<syn::LitStr>(input) {
        Ok(literal) => literal,
        Err(error) => return error.into_compile_error(),
    };
    let directory = invoking_file.and_then(Path::parent).unwrap_or(Path::new(""));

    // Naming each file in `include_bytes!` makes cargo rebuild when it changes.
    let mut inputs = Vec::new();
    let compiled = compile(&directory.join(literal.value()), output, |file| {
        let text = fs::read_to_string(file)?;
        inputs.push(path::absolute(file)?.display().to_string());
        Ok(text)
    });
    let items = compiled
        .unwrap_or_else(|errors| quote_spanned!(literal.span()=> #(compile_error!(#errors);)*));
    quote!(#(const _: &[u8] = include_bytes!(#inputs);)* #items)
}

/// Compiles the description whose `target.toml` is at `path`, getting each file from `read`.
///
/// # Errors
///
/// Every mistake in the description, each rendered with its place, a snippet and a hint.
pub fn compile(
    path: &Path,
    output: Output,
    mut read: impl FnMut(&Path) -> io::Result<String>,
) -> Result<TokenStream, Vec<String>> {
    let hint = "  = help: the path is relative to the source file that invokes the macro";
    let unreadable = |error| vec![format!("cannot read {}: {error}\n{hint}", path.display())];
    let mut sources = Sources::new(path, &read(path).map_err(unreadable)?);
    let errors = Diagnostics::default();
    match describe(&mut sources, read, &errors) {
        Some(machine) if errors.is_empty() => Ok(emit::emit(&machine, output)),
        _ => Err(sources.render(&errors)),
    }
}

fn describe(
    sources: &mut Sources,
    read: impl FnMut(&Path) -> io::Result<String>,
    errors: &Diagnostics,
) -> Option<model::Machine> {
    let mut manifest = parse::manifest(sources.manifest(), errors)?;
    expand::families(&mut manifest, errors);
    let all_read = sources.load(&manifest.rules, read, errors);
    let trees: Vec<_> = sources.rule_files().map(|file| parse::rules(file, errors)).collect();
    let trees = trees.into_iter().collect::<Option<_>>().filter(|_| all_read)?;
    let mut rules = expand::expand(trees, errors)?;
    let own = rules.instructions.iter().filter(|it| !sources.is_built_in(it.name.span));
    let own = HashSet::<_>::from_iter(own.map(|it| it.name.text.clone()));
    rules
        .instructions
        .retain(|it| !(sources.is_built_in(it.name.span) && own.contains(&it.name.text)));

    let mut machine = check::check(&manifest, &rules, errors)?;
    let (files, lines) = sources.lines(machine.declarations());
    if let Some(llvm) = &mut machine.llvm {
        llvm.places = model::Places { files, lines };
    }
    Some(machine)
}
