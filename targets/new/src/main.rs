//! Makes a crate that allocates for one of LLVM's triples, with a description drawn from LLVM's tables.
//!
//! `subject` asks clang and LLVM about the machine. `layout` fits its registers into banks, `forms`
//! finds what moves and spills them, and `manifest` and `rules` write that down. `package` adds the Rust.

mod forms;
mod layout;
mod manifest;
mod names;
mod package;
mod rules;
mod subject;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use regalloc_core::cli::failure::{Blame, Failure};
use regalloc_description::Output;

use layout::Layout;
use package::Files;
use subject::Subject;

/// Each time, the families that the compiler of descriptions has refused are left out.
const MOST_DRAFTS: usize = 8;

/// Make a crate that allocates registers for one of LLVM's targets
#[derive(Parser)]
#[command(version)]
struct Options {
    /// The machine, as clang's --target takes it
    triple: String,
    /// The folder to make. It must not exist, or be empty
    folder: PathBuf,
    /// The target's name [default: the start of the triple]
    #[arg(long)]
    name: Option<String>,
    /// A checkout of the allocator for the crate to depend on [default: the one that this was built from]
    #[arg(long, value_name = "FOLDER")]
    checkout: Option<PathBuf>,
    /// The folder of LLVM's programs [default: search PATH]
    #[arg(long, value_name = "FOLDER")]
    llvm: Option<PathBuf>,
    /// Flags that choose the processor and its features, such as -march=z13
    #[arg(last = true, value_name = "CLANG_FLAGS")]
    clang_flags: Vec<String>,
}

fn main() -> ExitCode {
    run(&Options::parse()).map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn run(options: &Options) -> Result<(), Failure> {
    let Options { triple, folder, .. } = options;
    let name = package::name(options.name.as_deref(), triple)?;
    package::check_vacant(folder)?;
    let mut files = package::rust(&name, options.checkout.as_deref())?;
    let subject = Subject::ask(triple, &options.clang_flags, options.llvm.as_deref())?;
    files.extend(describe(&name, &subject)?);
    package::write(folder, &files)?;
    println!(
        "{} has a draft for {} ({}). Try it there:",
        folder.display(),
        subject.probe.triple,
        subject.probe.cpu
    );
    println!(
        "    cargo run --release -- lint\n    cargo run --release -- compile program.c -o program.o"
    );
    Ok(())
}

/// The files of a description that compiles.
fn describe(name: &str, subject: &Subject) -> Result<Files, Failure> {
    let layout = Layout::of(subject);
    if layout.banks.is_empty() {
        let message =
            format!("{} has no registers to allocate that LLVM can spill", subject.probe.triple);
        return Err(Failure::new(Blame::Input, message));
    }
    let mut families = rules::families(subject, &layout);
    let mut mistakes = Vec::new();
    for _ in 0..MOST_DRAFTS {
        let (mut files, lines) = rules::write(&families);
        let manifest = manifest::write(name, subject, &layout, &families, &files)?;
        files.insert("target.toml".into(), manifest);
        let read = |path: &Path| files.get(path).cloned().ok_or(io::ErrorKind::NotFound.into());
        match regalloc_description::compile("target.toml".as_ref(), Output::Tables, read) {
            Ok(_) => {
                return Ok(files
                    .into_iter()
                    .map(|(path, text)| (Path::new("src").join(path), text))
                    .collect());
            }
            Err(found) => mistakes = found,
        }
        let refused = BTreeSet::from_iter(
            mistakes.iter().filter_map(|it| lines.get(&place_of(it)?).copied()),
        );
        if refused.is_empty() {
            break;
        }
        refused.into_iter().rev().for_each(|family| _ = families.remove(family));
    }
    let first = mistakes.first().map_or("", String::as_str);
    Err(Failure::new(
        Blame::Input,
        format!("no description could be drafted for this machine:\n{first}"),
    ))
}

/// The file and the line of a mistake.
fn place_of(mistake: &str) -> Option<(PathBuf, usize)> {
    let mut parts = mistake.split_once("--> ")?.1.split(':');
    Some((parts.next()?.into(), parts.next()?.parse().ok()?))
}
