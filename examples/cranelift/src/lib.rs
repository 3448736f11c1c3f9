//! Unmodified wasmtime and Cranelift, on our allocator or on one of regalloc2's.

mod compiler;
mod wasi;

pub use compiler::{Checks, Compiled, compile, engine, with_allocator};
pub use wasi::run;

use regalloc_harness::{PROGRAMS, Program};

/// The programs of the corpus that need no more than [`run`] offers. Lua needs `setjmp`.
pub fn programs() -> impl Iterator<Item = &'static Program> {
    let names = ["bzip2", "zlib", "zstd", "sqlite", "opus"];
    PROGRAMS.iter().filter(move |program| names.contains(&program.name))
}
