//! Compiles the shim against the headers of LLVM 22, and links it with LLVM's shared library.

use std::env;
use std::error::Error;
use std::process::{Command, ExitCode};

const VERSION: &str = "22";

fn main() -> ExitCode {
    if let Err(error) = build() {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn build() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=shim");
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    let program = env::var("LLVM_CONFIG").unwrap_or(format!("llvm-config-{VERSION}"));
    let ask = |question| ask(&program, question);
    let version = ask("--version")?;
    if version.split('.').next() != Some(VERSION) {
        return Err(format!("the plug-in needs LLVM {VERSION}, but {program} is {version}").into());
    }

    let mut compiler = cc::Build::new();
    compiler.cpp(true).file("shim/shim.cpp").debug(false).flag("-fvisibility=hidden");
    // As a system header, LLVM is spared our warnings.
    compiler.flag("-isystem").flag(ask("--includedir")?);
    compiler.flags(ask("--cxxflags")?.split_whitespace());
    if ask("--assertion-mode")? == "OFF" {
        compiler.define("NDEBUG", None);
    }
    // Nothing refers to the shim: it announces itself to LLVM when it is loaded.
    compiler.link_lib_modifier("+whole-archive").try_compile("shim")?;

    let libraries = ask("--libdir")?;
    println!("cargo::rustc-link-search=native={libraries}");
    println!("cargo::rustc-link-arg=-Wl,-rpath,{libraries}");
    println!("cargo::rustc-link-lib=dylib=LLVM-{VERSION}");
    Ok(())
}

fn ask(program: &str, question: &str) -> Result<String, String> {
    match Command::new(program).arg(question).output() {
        Ok(output) if output.status.success() => {
            Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
        }
        _ => Err(format!(
            "cannot run `{program} {question}`. Install LLVM {VERSION}'s headers (on Debian or \
             Ubuntu: apt-get install llvm-{VERSION}-dev), or name its llvm-config in LLVM_CONFIG"
        )),
    }
}
