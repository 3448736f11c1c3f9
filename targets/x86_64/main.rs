//! The x86-64 register allocator.

fn main() -> std::process::ExitCode {
    regalloc_core::cli::main(&regalloc_targets::x86_64::TARGET)
}
