//! Wren's register allocator.

fn main() -> std::process::ExitCode {
    regalloc_core::cli::main(&regalloc_wren::TARGET)
}
