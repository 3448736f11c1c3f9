//! Runs a WebAssembly program in both tiers, with debug information and regalloc2's checker on.

#[path = "../src/wasi.rs"]
mod wasi;

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use wasmtime::{Config, Engine, Module, RegallocAlgorithm};

fn main() -> Result<()> {
    let paths = Vec::from_iter(env::args_os().skip(1).map(PathBuf::from));
    let wasm = std::fs::read(paths.first().context("usage: patched PROGRAM.wasm [INPUT]")?)?;
    let [default, fast] =
        [RegallocAlgorithm::Backtracking, RegallocAlgorithm::SinglePass].map(|algorithm| {
            let mut config = Config::new();
            config.cranelift_regalloc_algorithm(algorithm).debug_info(true);
            // SAFETY: the checker only reads what the allocator wrote.
            unsafe { config.cranelift_flag_enable("regalloc_checker") };
            wasi::run(
                &Module::new(&Engine::new(&config)?, &wasm)?,
                paths.get(1).map(PathBuf::as_path),
            )
        });
    let output = default?;
    ensure!(output == fast?, "the two tiers differ");
    print!("{output}");
    Ok(())
}
