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
mod select;
mod source;

use std::collections::{BTreeMap, HashSet};
use std::path::{self, Path};
use std::{fs, io};

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Ident, LitStr, Token};

pub use emit::Output;
use source::{Diagnostics, Sources};

/// Expands a macro whose `input` is the path of a `target.toml`, relative to `invoking_file`, and
/// perhaps the opcodes that are wanted.
pub fn invoke(input: TokenStream, invoking_file: Option<&Path>, output: Output) -> TokenStream {
    let (literal, wanted) = match arguments.parse2(input) {
        Ok(arguments) => arguments,
        Err(error) => return error.into_compile_error(),
    };
    let directory = invoking_file.and_then(Path::parent).unwrap_or(Path::new(""));

    // Naming each file in `include_bytes!` makes cargo rebuild when it changes.
    let mut inputs = Vec::new();
    let machine = machine(&directory.join(literal.value()), |file| {
        let text = fs::read_to_string(file)?;
        inputs.push(path::absolute(file)?.display().to_string());
        Ok(text)
    });
    let items = match machine {
        Ok(machine) if wanted.is_empty() => emit::emit(&machine, output),
        Ok(machine) => emit_only(machine, &wanted, output),
        Err(errors) => quote_spanned!(literal.span()=> #(compile_error!(#errors);)*),
    };
    quote!(#(const _: &[u8] = include_bytes!(#inputs);)* #items)
}

fn arguments(input: ParseStream) -> syn::Result<(LitStr, Vec<Ident>)> {
    let literal = input.parse()?;
    if !input.is_empty() {
        input.parse::<Token![,]>()?;
    }
    Ok((literal, input.parse_terminated(Ident::parse_any, Token![,])?.into_iter().collect()))
}

fn emit_only(mut machine: model::Machine, wanted: &[Ident], output: Output) -> TokenStream {
    let spans = BTreeMap::from_iter(wanted.iter().map(|it| (it.unraw().to_string(), it.span())));
    let unknown = select::keep_only(&mut machine, spans.keys().map(String::as_str));
    let errors = unknown.into_iter().map(|(name, message)| syn::Error::new(spans[name], message));
    errors.map(syn::Error::into_compile_error).chain([emit::emit(&machine, output)]).collect()
}

/// Compiles the description whose `target.toml` is at `path`, getting each file from `read`.
///
/// # Errors
///
/// Every mistake in the description, each rendered with its place, a snippet and a hint.
pub fn compile(
    path: &Path,
    output: Output,
    read: impl FnMut(&Path) -> io::Result<String>,
) -> Result<TokenStream, Vec<String>> {
    machine(path, read).map(|machine| emit::emit(&machine, output))
}

fn machine(
    path: &Path,
    mut read: impl FnMut(&Path) -> io::Result<String>,
) -> Result<model::Machine, Vec<String>> {
    let hint = "  = help: the path is relative to the source file that invokes the macro";
    let unreadable = |error| vec![format!("cannot read {}: {error}\n{hint}", path.display())];
    let mut sources = Sources::new(path, &read(path).map_err(unreadable)?);
    let errors = Diagnostics::default();
    match describe(&mut sources, read, &errors) {
        Some(machine) if errors.is_empty() => Ok(machine),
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
