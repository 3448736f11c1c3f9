//! The 64-bit RISC-V register allocator.

// The system allocator is slow with the many short-lived tables of each function.
#[global_allocator]
static HEAP: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    regalloc_core::cli::main(&regalloc_targets::riscv64::TARGET)
}
