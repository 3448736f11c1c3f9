//! Compiles the shim against the headers of LLVM, and links it with LLVM's shared library.

use std::env;
use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use regalloc_shim::{LINKED, LLVM_VERSION, Llvm, write_source};

fn main() -> ExitCode {
    if let Err(error) = build() {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn build() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    let program =
        env::var_os("LLVM_CONFIG").unwrap_or(format!("llvm-config-{LLVM_VERSION}").into());
    let llvm = Llvm::ask(program.as_ref())
        .map_err(|problem| format!("{problem}, or name its llvm-config in LLVM_CONFIG"))?;
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    write_source(&folder)?;

    let mut compiler = cc::Build::new();
    compiler.cpp(true).file(folder.join(LINKED)).debug(false).flags(&llvm.flags);
    // Nothing refers to the shim: it announces itself to LLVM when it is loaded.
    compiler.link_lib_modifier("+whole-archive").try_compile("shim")?;
    println!("cargo::rustc-link-search=native={}", llvm.libraries.display());
    println!("cargo::rustc-link-lib=dylib={}", llvm.library);
    Ok(())
}
